#include "broker/api/trace_gathering.h"

#include "broker/delivery/subscription.h"
#include "broker/state/failure_list.h"

/* One step on the commit thread, in bytes of cursors and records, where a subscriber counts too. */
#define PAGE_BYTES (256 * KiB)
#define SUBSCRIBER_COST_BYTES 1024

static struct arena *arena_of(const struct gathering *g) {
    return &g->trace->call->arena;
}

struct gathering gathering_begin(struct trace *t, const struct event *event) {
    return (struct gathering){
        .trace = t,
        .lane_key = event_lane_key(event),
        .search = {t->stop->offset, .arena = &t->call->arena},
        .departed.end_offset = t->stop->offset + 1,
    };
}

/* NULL if it is left out. */
static struct dossier *open_dossier(struct gathering *g, struct resource *subscriber,
                                    struct slice cursor) {
    struct trace *t = g->trace;
    bool is_own = slice_equal(subscriber->record.account, t->call->account);
    g->page_bytes += SUBSCRIBER_COST_BYTES;
    if (!is_own && !t->stop->is_own)
        return NULL;
    if (t->subscribers_left == 0) {
        g->is_incomplete = t->is_truncated = true;
        return NULL;
    }
    t->subscribers_left--;
    if (g->count == g->room) {
        g->room = 2 * g->room + 16;
        struct dossier **larger = ARENA_NEW(arena_of(g), struct dossier *, g->room);
        for (size_t i = 0; i < g->count; i++)
            larger[i] = g->dossiers[i];
        g->dossiers = larger;
    }
    struct dossier *d = g->dossiers[g->count++] = ARENA_NEW(arena_of(g), struct dossier, 1);
    *d = (struct dossier){call_hold(t->call, subscriber), is_own, .stamp_ms = g->stamp_ms};
    g->page_bytes += passage_find(&subscriber->record.subscriber, cursor, t->stop->offset,
                                  g->lane_key, &d->passage);
    return d;
}

static void list_subscribers(struct gathering *g, const struct bus_state *bus) {
    g->numbers = ARENA_NEW(arena_of(g), uint64_t, g_hash_table_size(bus->debts));
    GHashTableIter debts;
    g_hash_table_iter_init(&debts, bus->debts);
    for (void *number; g_hash_table_iter_next(&debts, &number, NULL);)
        g->numbers[g->number_count++] = GPOINTER_TO_SIZE(number);
}

static void gather_subscriber(struct gathering *g, struct state *state, uint64_t number) {
    g_autoptr(Resource) r = catalog_find_number(state->catalog, number);
    struct dossier *d = r && r->log ? open_dossier(g, r, state_cursor(state, r)) : NULL;
    struct failure failure;
    if (d && failure_list_find(state, r, g->trace->stop->offset, &failure)) {
        d->failure = failure_copy(&failure, arena_of(g));
        d->failure.set = true;
    }
}

static bool gather_departed(void *context, const struct departed *departed) {
    struct gathering *g = context;
    struct dossier *d = open_dossier(g, departed->subscriber, departed->cursor);
    if (d) {
        d->departed_ms = departed->time_ms;
        d->may_have_failed = g->trace->stop->offset >= departed->listed_offset;
    }
    g->page_bytes += SUBSCRIBER_COST_BYTES + departed->subscriber->packed_bytes;
    return g->page_bytes < PAGE_BYTES;
}

void gathering_go_on(struct gathering *g, struct state *state) {
    struct trace *t = g->trace;
    uint64_t number = t->stop->log->record.number;
    const struct bus_state *bus = state_find_bus(state, number);
    g->page_bytes = 0;
    g->stamp_ms = state->stamp_ms;
    if (bus && !g->numbers)
        list_subscribers(g, bus);
    for (; g->at < g->number_count && g->page_bytes < PAGE_BYTES; g->at++)
        gather_subscriber(g, state, g->numbers[g->at]);
    if (g->page_bytes < PAGE_BYTES && !g->has_all_departed) {
        g->has_all_departed = departed_walk(state, number, &g->departed, gather_departed, g);
        g->is_incomplete |= !departed_are_all_known(state, number, t->stop->offset);
    }
    if (g->has_all_departed)
        ledger_search_on(state, t->stop->log, &g->search);
}

static uint64_t number_of(const void *dossier) {
    return (*(struct dossier *const *)dossier)->subscriber->record.number;
}

static int compare_to_number(const void *number, const void *dossier) {
    return COMPARE(*(const uint64_t *)number, number_of(dossier));
}

static int compare_dossiers(const void *a, const void *b) {
    return COMPARE(number_of(a), number_of(b))
               ?: COMPARE((*(struct dossier *const *)b)->departed_ms,
                          (*(struct dossier *const *)a)->departed_ms);
}

/* One that was deleted meanwhile is there twice, and its last state counts. */
void gathering_file_entries(struct gathering *g) {
    if (g->count == 0)
        return;
    qsort(g->dossiers, g->count, sizeof(struct dossier *), compare_dossiers);
    size_t count = 1;
    for (size_t i = 1; i < g->count; i++) {
        if (number_of(&g->dossiers[i]) != number_of(&g->dossiers[count - 1]))
            g->dossiers[count++] = g->dossiers[i];
    }
    g->count = count;
    for (struct ledger_found *found = g->search.found, *next; found; found = next) {
        next = g_steal_pointer(&found->next);
        struct dossier **d = bsearch(&found->entry.carrier, g->dossiers, count,
                                     sizeof(struct dossier *), compare_to_number);
        if (d) {
            *((*d)->last_entry ? &(*d)->last_entry->next : &(*d)->entries) = found;
            (*d)->last_entry = found;
        }
    }
}
