#include "broker/language/route.h"

#include "broker/language/expansion.h"

/* Beyond these, $ors and the broadest conditions are left to the judge. One $or may always have a
 * route for each branch, since that is no more than the pattern's own size. */
#define ROUTES_MAX 64
#define WAYPOINTS_MAX 512
#define ROUTE_WAYPOINTS_MIN 8

struct planner {
    struct listing *listing;
    const struct veto_tally *tally;
    struct veto veto;
    uint16_t part;
    size_t allowances[MATCHER_PARTS];
    size_t route_waypoints_max;
    struct buffer waypoints;
};

static const struct terms *terms_at(const struct listing *listing, const struct waypoint *w) {
    return &listing->patterns[w->part]->conditions[w->condition].terms;
}

static struct probe probe_at(const struct term *term, const struct waypoint *w) {
    return term_probe(term, w->probe % term_probe_count(term));
}

void waypoint_add_probes(struct buffer *out, const struct listing *listing,
                         const struct waypoint *waypoint) {
    const struct terms *terms = terms_at(listing, waypoint);
    for (size_t i = 0; i < terms->count; i++)
        *VECTOR_PUSH(out, struct probe) = probe_at(&terms->items[i], waypoint);
}

static void add_waypoints(struct planner *p, uint16_t index) {
    const struct condition *condition = &p->listing->patterns[p->part]->conditions[index];
    const struct terms *terms = &condition->terms;
    size_t count = 0;
    for (size_t i = 0; !condition->may_be_absent && i < terms->count; i++)
        count = MAX(count, term_probe_count(&terms->items[i]));
    for (size_t probe = 0; probe < MIN(count, p->route_waypoints_max); probe++) {
        struct waypoint w = {0, terms->count, p->part, condition->field, probe, index};
        /* Literals come first, and are the narrowest. */
        for (size_t i = terms->literal_count; i < terms->count; i++) {
            struct probe found = probe_at(&terms->items[i], &w);
            w.breadth = MAX(w.breadth, probe_breadth(&found));
        }
        *VECTOR_PUSH(&p->waypoints, struct waypoint) = w;
    }
}

static uint64_t rank(const struct waypoint *w) {
    return (uint64_t)w->breadth << 56 | (uint64_t)w->probe_count << 40 | (uint64_t)w->part << 32 |
           (uint64_t)w->field << 16 | w->probe;
}

static int compare_waypoints(const void *a, const void *b) {
    return COMPARE(rank(a), rank(b));
}

static void add_route(struct planner *p) {
    AUTO_BUFFER sorted = {0};
    buffer_add(&sorted, buffer_slice(&p->waypoints));
    vector_sort(&sorted, sizeof(struct waypoint), compare_waypoints);
    size_t count = MIN(VECTOR_COUNT(&sorted, struct waypoint), p->route_waypoints_max);
    struct route *route = g_malloc(sizeof *route + count * sizeof *route->waypoints);
    *route = (struct route){
        p->listing->routes, p->listing, {.data = route}, .veto = p->veto, .count = count};
    memcpy(route->waypoints, buffer_slice(&sorted).data, count * sizeof *route->waypoints);
    p->listing->routes = route;
}

static void plan_from(struct planner *p, uint16_t part);

static bool plan_combination(void *context, const uint16_t *conditions, size_t count) {
    struct planner *p = context;
    size_t mark = p->waypoints.size;
    uint16_t part = p->part;
    struct veto veto = p->veto;
    for (size_t i = 0; i < count; i++) {
        add_waypoints(p, conditions[i]);
        veto_consider(p->tally, p->listing, part, conditions[i], &p->veto);
    }
    plan_from(p, part + 1);
    p->part = part;
    p->veto = veto;
    p->waypoints.size = mark;
    return false;
}

static void plan_from(struct planner *p, uint16_t part) {
    while (part < MATCHER_PARTS && !p->listing->patterns[part])
        part++;
    if (part == MATCHER_PARTS) {
        add_route(p);
        return;
    }
    p->part = part;
    expansion_run(p->listing->patterns[part],
                  &(struct expansion){.visit = plan_combination,
                                      .context = p,
                                      .combinations_max = p->allowances[part]});
}

void routes_plan(struct listing *listing, const struct veto_tally *tally) {
    struct planner p = {.listing = listing, .tally = tally};
    size_t routes = 1;
    for (size_t i = 0; i < MATCHER_PARTS; i++) {
        const struct event_pattern *pattern = listing->patterns[i];
        if (!pattern)
            continue;
        p.allowances[i] = MAX(MAX(ROUTES_MAX, pattern->condition_count) / routes, 1);
        routes *= MIN(p.allowances[i], pattern->last->combinations);
    }
    p.route_waypoints_max = MAX(WAYPOINTS_MAX / routes, ROUTE_WAYPOINTS_MIN);
    plan_from(&p, 0);
    buffer_free(&p.waypoints);
}
