/* A trace's stop on a bus or in an archive. The commit thread gives what it has of the subscribers,
 * a page at a time, and then the ledger, which therefore has all that their cursors imply. Filters
 * run on the call's loop, and last of all runners are asked about what they still owe. */
#include "base/clock.h"
#include "base/varint.h"
#include "broker/api/away.h"
#include "broker/api/trace.h"
#include "broker/delivery/courier.h"
#include "broker/state/account.h"
#include "broker/state/contract.h"
#include "broker/state/departed.h"
#include "broker/state/failure_list.h"
#include "broker/trace/nearest.h"
#include "broker/trace/standing.h"

/* One step on the commit thread, in bytes of cursors and records, where a subscriber counts too. */
#define PAGE_BYTES (256 * KiB)
#define SUBSCRIBER_COST_BYTES 1024
#define STEP_MS 2

struct survey {
    struct trace *trace;
    struct event event;
    uint64_t lane_key;
    bool is_repeat;

    uint64_t *numbers; /* Of the bus's subscribers. */
    size_t number_count;
    struct departed_place departed;
    bool has_all_departed;
    bool is_incomplete;
    struct ledger_search search;
    int64_t stamp_ms;
    size_t page_bytes;

    struct dossier **dossiers;
    size_t count;
    size_t room;
    size_t at; /* In whatever the present stage goes through. */
    struct nearest nearest;

    struct visit visit;
    bool is_stale;
};

static struct arena *arena_of(const struct survey *v) {
    return &v->trace->call->arena;
}

static struct event_ids *ids_of(const struct survey *v) {
    return v->trace->call->on->ids;
}

static struct event_view view_of(const struct trace *t, const struct stop *stop) {
    const struct resource_record *bus = &stop->log->record;
    return (struct event_view){t->call->on->ids, bus->number, bus->region, 0};
}

/* NULL if it is left out. */
static struct dossier *open_dossier(struct survey *v, struct resource *subscriber,
                                    struct slice cursor) {
    struct trace *t = v->trace;
    bool is_own = slice_equal(subscriber->record.account, t->call->account);
    v->page_bytes += SUBSCRIBER_COST_BYTES;
    if (!is_own && !t->stop->is_own)
        return NULL;
    if (t->subscribers_left == 0) {
        v->is_incomplete = t->is_truncated = true;
        return NULL;
    }
    t->subscribers_left--;
    if (v->count == v->room) {
        v->room = 2 * v->room + 16;
        struct dossier **larger = ARENA_NEW(arena_of(v), struct dossier *, v->room);
        for (size_t i = 0; i < v->count; i++)
            larger[i] = v->dossiers[i];
        v->dossiers = larger;
    }
    struct dossier *d = v->dossiers[v->count++] = ARENA_NEW(arena_of(v), struct dossier, 1);
    *d = (struct dossier){call_hold(t->call, subscriber), is_own, .stamp_ms = v->stamp_ms};
    v->page_bytes += passage_find(&subscriber->record.subscriber, cursor, t->stop->offset,
                                  v->lane_key, &d->passage);
    return d;
}

static void list_subscribers(struct survey *v, const struct bus_state *bus) {
    v->numbers = ARENA_NEW(arena_of(v), uint64_t, g_hash_table_size(bus->debts));
    GHashTableIter debts;
    g_hash_table_iter_init(&debts, bus->debts);
    for (void *number; g_hash_table_iter_next(&debts, &number, NULL);)
        v->numbers[v->number_count++] = GPOINTER_TO_SIZE(number);
}

static void gather_subscriber(struct survey *v, struct state *state, uint64_t number) {
    g_autoptr(Resource) r = catalog_find_number(state->catalog, number);
    struct dossier *d = r && r->log ? open_dossier(v, r, state_cursor(state, r)) : NULL;
    struct failure failure;
    if (d && failure_list_find(state, r, v->trace->stop->offset, &failure)) {
        d->failure = failure_copy(&failure, arena_of(v));
        d->failure.set = true;
    }
}

static bool gather_departed(void *context, const struct departed *departed) {
    struct survey *v = context;
    struct dossier *d = open_dossier(v, departed->subscriber, departed->cursor);
    if (d) {
        d->departed_ms = departed->time_ms;
        d->may_have_failed = v->trace->stop->offset >= departed->listed_offset;
    }
    v->page_bytes += SUBSCRIBER_COST_BYTES + departed->subscriber->packed_bytes;
    return v->page_bytes < PAGE_BYTES;
}

static void gather(struct proposal *query, struct state *state) {
    struct trace *t = trace_of_query(query);
    struct survey *v = t->examination;
    uint64_t number = t->stop->log->record.number;
    const struct bus_state *bus = state_find_bus(state, number);
    v->page_bytes = 0;
    v->stamp_ms = state->stamp_ms;
    if (bus && !v->numbers)
        list_subscribers(v, bus);
    for (; v->at < v->number_count && v->page_bytes < PAGE_BYTES; v->at++)
        gather_subscriber(v, state, v->numbers[v->at]);
    if (v->page_bytes < PAGE_BYTES && !v->has_all_departed) {
        v->has_all_departed = departed_walk(state, number, &v->departed, gather_departed, v);
        v->is_incomplete |= !departed_are_all_known(state, number, t->stop->offset);
    }
    if (v->has_all_departed)
        ledger_search_on(state, t->stop->log, &v->search);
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
static void file_entries(struct survey *v) {
    if (v->count == 0)
        return;
    qsort(v->dossiers, v->count, sizeof(struct dossier *), compare_dossiers);
    size_t count = 1;
    for (size_t i = 1; i < v->count; i++) {
        if (number_of(&v->dossiers[i]) != number_of(&v->dossiers[count - 1]))
            v->dossiers[count++] = v->dossiers[i];
    }
    v->count = count;
    for (struct ledger_found *found = v->search.found, *next; found; found = next) {
        next = g_steal_pointer(&found->next);
        struct dossier **d = bsearch(&found->entry.carrier, v->dossiers, count,
                                     sizeof(struct dossier *), compare_to_number);
        if (d) {
            *((*d)->last_entry ? &(*d)->last_entry->next : &(*d)->entries) = found;
            (*d)->last_entry = found;
        }
    }
}

/* Takes `v->at` up to `count`, unless the trace runs out of time. False if it has yielded, after
 * which `again` runs. */
static bool run_through(struct survey *v, size_t count, void (*step)(struct survey *v),
                        void (*again)(struct trace *t)) {
    for (int64_t end_ms = clock_steady_ms() + STEP_MS; v->at < count; v->at++) {
        if (clock_steady_ms() >= end_ms) {
            if (trace_is_late(v->trace))
                break;
            trace_yield(v->trace, again);
            return false;
        }
        step(v);
    }
    v->at = 0;
    return true;
}

/* Its own loop leaves the call alone meanwhile. */
static bool inspect(struct visit *visit, struct subscription *s, int64_t now_ms) {
    struct survey *v = CONTAINER_OF(visit, struct survey, visit);
    struct finding *f = &v->trace->stop->findings[v->at];
    if (!s || !subscription_is_restored(s))
        return false;
    const char *hold =
        account_hold(v->trace->call->on->api->catalog, s->subscriber->record.account);
    if (standing_describe(s, &v->event, hold, arena_of(v), f))
        return false;
    f->state = TRACED_IN_FLIGHT;
    f->view.detail = SLICE("the outcome is being recorded");
    v->is_stale = true;
    return !v->is_repeat;
}

static void start_survey(struct trace *t, const struct event *event, bool is_repeat);
static void on_visited(struct task *done);

static void visit_runners(struct survey *v) {
    struct trace *t = v->trace;
    while (v->at < t->stop->finding_count && !t->stop->findings[v->at].is_owed)
        v->at++;
    if (v->at < t->stop->finding_count && !trace_is_late(t)) {
        struct resource *subscriber = t->stop->findings[v->at].subscriber;
        v->visit = (struct visit){inspect, t->call->on->loop, .done.run = on_visited};
        courier_visit(api_courier_of(t->call->on->api, subscriber), subscriber, &v->visit);
    } else if (v->is_stale && !v->is_repeat && !trace_is_late(t) &&
               t->subscribers_left >= v->count) {
        start_survey(t, &v->event, true);
    } else {
        t->fates_left -= t->stop->finding_count;
        trace_go_on(t);
    }
}

static void on_visited(struct task *done) {
    struct survey *v = CONTAINER_OF(done, struct survey, visit.done);
    v->at++;
    visit_runners(v);
}

static void explain_finding(struct survey *v) {
    struct finding *f = &v->trace->stop->findings[v->at];
    struct nearest own = {0};
    if (f->state != TRACED_FILTERED_OUT || !f->subscriber)
        return;
    nearest_consider(&own, f->subscriber, &v->event, ids_of(v), arena_of(v));
    f->view.detail = own.found.text;
}

static void explain_findings(struct trace *t) {
    struct survey *v = t->examination;
    size_t count = t->stop->may_read ? t->stop->finding_count : 0;
    if (run_through(v, count, explain_finding, explain_findings))
        visit_runners(v);
}

static void consider_dossier(struct survey *v) {
    const struct dossier *d = v->dossiers[v->at];
    if (d->is_own && d->is_judged && !d->why_not_offered &&
        subscriber_counts_as_match(&d->subscriber->record.subscriber))
        nearest_consider(&v->nearest, d->subscriber, &v->event, ids_of(v), arena_of(v));
}

static void find_nearest(struct trace *t) {
    struct survey *v = t->examination;
    struct trace_stop *view = &t->stop->view;
    size_t count = slice_is(view->state, "UNMATCHED") ? v->count : 0;
    if (!run_through(v, count, consider_dossier, find_nearest))
        return;
    view->nearest = v->nearest.found;
    if (!t->stop->may_read)
        view->nearest.text = (struct slice){0};
    explain_findings(t);
}

static int compare_findings(const void *left, const void *right) {
    const struct finding *a = left, *b = right;
    return COMPARE(a->state, b->state) ?: COMPARE(a->order, b->order);
}

static bool is_asked_for(const struct trace *t, const struct resource_record *record) {
    struct slice name = ((const struct trace_request *)t->call->input)->name;
    return !name.data || t->stop != t->asked || slice_equal(name, record->name) ||
           (record->subscriber.part.set && slice_equal(name, part_owner_of(record->name)));
}

static void keep_findings(struct survey *v) {
    struct trace *t = v->trace;
    struct stop *stop = t->stop;
    const struct trace_request *in = t->call->input;
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct finding));
    for (size_t i = 0; i < v->count; i++) {
        const struct dossier *d = v->dossiers[i];
        if (d->is_judged && is_asked_for(t, &d->subscriber->record))
            dossier_conclude(d, stop->offset, arena_of(v), all);
    }
    g_array_sort(all, compare_findings);
    size_t count_max = MIN((size_t)number_or(in->max_fates, TRACE_FATES_DEFAULT), t->fates_left);
    stop->finding_count = MIN(all->len, count_max);
    stop->findings = ARENA_NEW(arena_of(v), struct finding, stop->finding_count);
    stop->view.fates_left_out = NUMBER((int64_t)(all->len - stop->finding_count));
    for (size_t i = 0; i < stop->finding_count; i++)
        stop->findings[i] = g_array_index(all, struct finding, i);
    for (size_t i = 0; i < stop->finding_count; i++) {
        struct finding *f = &stop->findings[i];
        if (f->failure)
            f->view.error_message = failure_explain(f->failure, f->subscriber, arena_of(v));
    }
}

static void judge_some(struct survey *v) {
    struct event_view view = view_of(v->trace, v->trace->stop);
    size_t first = v->at * JUDGED_AT_ONCE_MAX;
    dossiers_judge(v->dossiers + first, MIN(v->count - first, JUDGED_AT_ONCE_MAX), &v->event,
                   &view);
}

static void judge(struct trace *t) {
    struct survey *v = t->examination;
    struct stop *stop = t->stop;
    size_t steps = (v->count + JUDGED_AT_ONCE_MAX - 1) / JUDGED_AT_ONCE_MAX;
    if (!run_through(v, steps, judge_some, judge))
        return;
    bool is_matched = false;
    for (size_t i = 0; i < v->count; i++) {
        const struct dossier *d = v->dossiers[i];
        v->is_incomplete |= !d->is_judged;
        stop->is_visible |= d->is_judged && !d->why_not_offered;
        is_matched |=
            dossier_matches(d) && subscriber_counts_as_match(&d->subscriber->record.subscriber);
    }
    stop->view.state = stop->log->kind == RESOURCE_ARCHIVE ? SLICE("STORED")
                       : is_matched                        ? SLICE("MATCHED")
                       : v->is_incomplete                  ? SLICE("UNKNOWN")
                                                           : SLICE("UNMATCHED");
    if (v->is_incomplete)
        stop->view.detail = SLICE("there are, or were, more subscribers than could be looked at");
    keep_findings(v);
    if (stop->is_own)
        find_nearest(t);
    else
        visit_runners(v);
}

static void tell_expired(struct stop *stop) {
    stop->view.state = SLICE("EXPIRED");
    stop->view.detail = SLICE("retention has taken it, and the record of what became of it");
    stop->finding_count = 0;
}

static void on_gathered(struct trace *t) {
    struct survey *v = t->examination;
    if (v->search.is_forgotten) {
        tell_expired(t->stop);
        trace_go_on(t);
    } else if (v->search.is_done) {
        file_entries(v);
        v->at = 0;
        trace_yield(t, judge);
    } else if (trace_is_late(t)) {
        t->stop->view.state = SLICE("UNKNOWN");
        t->stop->view.detail = SLICE("the trace ran out of time");
        trace_go_on(t);
    } else {
        trace_query(t, gather, on_gathered);
    }
}

static void start_survey(struct trace *t, const struct event *event, bool is_repeat) {
    struct survey *v = t->examination = ARENA_NEW(&t->call->arena, struct survey, 1);
    *v = (struct survey){
        .trace = t,
        .event = *event,
        .lane_key = event_lane_key(event),
        .is_repeat = is_repeat,
        .departed.end_offset = t->stop->offset + 1,
        .search = {t->stop->offset, .arena = &t->call->arena},
    };
    t->stop->finding_count = 0;
    trace_query(t, gather, on_gathered);
}

static void show_event(struct trace *t, const struct event *event) {
    struct stop *stop = t->stop;
    const struct resource_record *bus = &stop->log->record;
    for (struct slice trail = event->trail; trail.size > 0;)
        stop->origins[0].log = varint_take(&trail);
    stop->origins[0].offset = event->origin_offset;
    stop->origins[1].log = event->history.first_bus;
    stop->origins[1].offset = event->history.first_offset;
    if (stop->is_own && event->history.publisher.size > 0)
        trace_show_publisher(t, event->history.publisher);
    stop->may_read &= stop->record.time_ms >= bus_retention_start_ms(bus, clock_wall_ms());
}

static void find_violation(struct call *call) {
    struct stop *stop = ((struct trace *)call->notes)->stop;
    struct event_ids ids;
    contract_init_ids(&ids);
    struct event_view view = view_of(call->notes, stop);
    view.ids = &ids;
    struct event event;
    event_read(&stop->record, &event);
    struct breach breach;
    if (contract_find_breach(stop->log->contract, &event, &view, CONTRACT_REPORT, NULL,
                             &call->arena, &breach))
        stop->view.violation = breach.text;
    event_ids_free(&ids);
}

static void survey_stop(struct call *call) {
    struct trace *t = call->notes;
    struct event event;
    event_read(&t->stop->record, &event);
    start_survey(t, &event, false);
}

struct slice trace_bus_payload(struct trace *t, const struct stop *stop) {
    struct event_view view = view_of(t, stop);
    if (!stop->may_read || !stop->record.body.data)
        return (struct slice){0};
    struct event event;
    event_read(&stop->record, &event);
    AUTO_BUFFER text = {0};
    event_add_with_metadata(&text, &event, &view);
    return arena_copy(&t->call->arena, buffer_slice(&text));
}

void trace_examine_bus(struct trace *t) {
    int r = trace_read_record(t, t->stop->offset);
    if (r == -ERANGE)
        tell_expired(t->stop);
    if (r < 0) {
        trace_go_on(t);
        return;
    }
    struct event event;
    event_read(&t->stop->record, &event);
    show_event(t, &event);
    if (t->stop->may_read && contract_reaches(t->stop->log->contract, CONTRACT_REPORT))
        call_work_away(t->call, TIER_CONTRACTS, find_violation, survey_stop);
    else
        survey_stop(t->call);
}
