/* A trace's stop on a bus or in an archive. Once its dossiers are gathered, filters run on the
 * call's loop, and last of all runners are asked about what they still owe. */
#include "base/clock.h"
#include "base/varint.h"
#include "broker/api/away.h"
#include "broker/api/trace_gathering.h"
#include "broker/delivery/courier.h"
#include "broker/state/account.h"
#include "broker/state/contract.h"
#include "broker/state/failure_list.h"
#include "broker/trace/nearest.h"
#include "broker/trace/standing.h"

#define STEP_MS 2

struct inquest {
    struct trace *trace;
    struct event event;
    bool is_repeat;
    struct gathering found;
    size_t at; /* In whatever the present stage goes through. */
    struct nearest nearest;

    struct visit visit;
    bool is_stale;
};

static struct arena *arena_of(const struct inquest *q) {
    return &q->trace->call->arena;
}

static struct event_ids *ids_of(const struct inquest *q) {
    return q->trace->call->on->ids;
}

static struct event_view view_of(const struct trace *t, const struct stop *stop) {
    const struct resource_record *bus = &stop->log->record;
    return (struct event_view){t->call->on->ids, bus->number, bus->region, 0};
}

/* Takes `q->at` up to `count`, unless the trace runs out of time. False if it has yielded, after
 * which `again` runs. */
static bool run_through(struct inquest *q, size_t count, void (*step)(struct inquest *q),
                        void (*again)(struct trace *t)) {
    for (int64_t end_ms = clock_steady_ms() + STEP_MS; q->at < count; q->at++) {
        if (clock_steady_ms() >= end_ms) {
            if (trace_is_late(q->trace))
                break;
            trace_yield(q->trace, again);
            return false;
        }
        step(q);
    }
    q->at = 0;
    return true;
}

/* Its own loop leaves the call alone meanwhile. */
static bool inspect(struct visit *visit, struct subscription *s, int64_t now_ms) {
    struct inquest *q = CONTAINER_OF(visit, struct inquest, visit);
    struct finding *f = &q->trace->stop->findings[q->at];
    if (!s || !subscription_is_restored(s))
        return false;
    const char *hold =
        account_hold(q->trace->call->on->api->catalog, s->subscriber->record.account);
    if (standing_describe(s, &q->event, hold, arena_of(q), f))
        return false;
    f->state = TRACED_IN_FLIGHT;
    f->view.detail = SLICE("the outcome is being recorded");
    q->is_stale = true;
    return !q->is_repeat;
}

static void start_inquest(struct trace *t, const struct event *event, bool is_repeat);
static void on_visited(struct task *done);

static void visit_runners(struct inquest *q) {
    struct trace *t = q->trace;
    while (q->at < t->stop->finding_count && !t->stop->findings[q->at].is_owed)
        q->at++;
    if (q->at < t->stop->finding_count && !trace_is_late(t)) {
        struct resource *subscriber = t->stop->findings[q->at].subscriber;
        q->visit = (struct visit){inspect, t->call->on->loop, .done.run = on_visited};
        courier_visit(api_courier_of(t->call->on->api, subscriber), subscriber, &q->visit);
    } else if (q->is_stale && !q->is_repeat && !trace_is_late(t) &&
               t->subscribers_left >= q->found.count) {
        start_inquest(t, &q->event, true);
    } else {
        t->fates_left -= t->stop->finding_count;
        trace_go_on(t);
    }
}

static void on_visited(struct task *done) {
    struct inquest *q = CONTAINER_OF(done, struct inquest, visit.done);
    q->at++;
    visit_runners(q);
}

static void explain_finding(struct inquest *q) {
    struct finding *f = &q->trace->stop->findings[q->at];
    struct nearest own = {0};
    if (f->state != TRACED_FILTERED_OUT || !f->subscriber)
        return;
    nearest_consider(&own, f->subscriber, &q->event, ids_of(q), arena_of(q));
    f->view.detail = own.found.text;
}

static void explain_findings(struct trace *t) {
    struct inquest *q = t->examination;
    size_t count = t->stop->may_read ? t->stop->finding_count : 0;
    if (run_through(q, count, explain_finding, explain_findings))
        visit_runners(q);
}

static void consider_dossier(struct inquest *q) {
    const struct dossier *d = q->found.dossiers[q->at];
    if (d->is_own && d->is_judged && !d->why_not_offered &&
        subscriber_counts_as_match(&d->subscriber->record.subscriber))
        nearest_consider(&q->nearest, d->subscriber, &q->event, ids_of(q), arena_of(q));
}

static void find_nearest(struct trace *t) {
    struct inquest *q = t->examination;
    struct trace_stop *view = &t->stop->view;
    size_t count = slice_is(view->state, "UNMATCHED") ? q->found.count : 0;
    if (!run_through(q, count, consider_dossier, find_nearest))
        return;
    view->nearest = q->nearest.found;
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

static void keep_findings(struct inquest *q) {
    struct trace *t = q->trace;
    struct stop *stop = t->stop;
    const struct trace_request *in = t->call->input;
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct finding));
    for (size_t i = 0; i < q->found.count; i++) {
        const struct dossier *d = q->found.dossiers[i];
        if (d->is_judged && is_asked_for(t, &d->subscriber->record))
            dossier_conclude(d, stop->offset, arena_of(q), all);
    }
    g_array_sort(all, compare_findings);
    size_t count_max = MIN((size_t)number_or(in->max_fates, TRACE_FATES_DEFAULT), t->fates_left);
    stop->finding_count = MIN(all->len, count_max);
    stop->findings = ARENA_NEW(arena_of(q), struct finding, stop->finding_count);
    stop->view.fates_left_out = NUMBER((int64_t)(all->len - stop->finding_count));
    for (size_t i = 0; i < stop->finding_count; i++)
        stop->findings[i] = g_array_index(all, struct finding, i);
    for (size_t i = 0; i < stop->finding_count; i++) {
        struct finding *f = &stop->findings[i];
        if (f->failure)
            f->view.error_message = failure_explain(f->failure, f->subscriber, arena_of(q));
    }
}

static void judge_some(struct inquest *q) {
    struct event_view view = view_of(q->trace, q->trace->stop);
    size_t first = q->at * JUDGED_AT_ONCE_MAX;
    dossiers_judge(q->found.dossiers + first, MIN(q->found.count - first, JUDGED_AT_ONCE_MAX),
                   &q->event, &view);
}

static void judge(struct trace *t) {
    struct inquest *q = t->examination;
    struct stop *stop = t->stop;
    size_t steps = (q->found.count + JUDGED_AT_ONCE_MAX - 1) / JUDGED_AT_ONCE_MAX;
    if (!run_through(q, steps, judge_some, judge))
        return;
    bool is_matched = false;
    for (size_t i = 0; i < q->found.count; i++) {
        const struct dossier *d = q->found.dossiers[i];
        q->found.is_incomplete |= !d->is_judged;
        stop->is_visible |= d->is_judged && !d->why_not_offered;
        is_matched |=
            dossier_matches(d) && subscriber_counts_as_match(&d->subscriber->record.subscriber);
    }
    stop->view.state = stop->log->kind == RESOURCE_ARCHIVE ? SLICE("STORED")
                       : is_matched                        ? SLICE("MATCHED")
                       : q->found.is_incomplete            ? SLICE("UNKNOWN")
                                                           : SLICE("UNMATCHED");
    if (q->found.is_incomplete)
        stop->view.detail = SLICE("there are, or were, more subscribers than could be looked at");
    keep_findings(q);
    if (stop->is_own)
        find_nearest(t);
    else
        visit_runners(q);
}

static void tell_expired(struct stop *stop) {
    stop->view.state = SLICE("EXPIRED");
    stop->view.detail =
        SLICE("retention has taken it, and the record of what became of it; a copy on another "
              "bus may remain, and 'trestle read --json' there gives an aws:EventId to trace");
    stop->finding_count = 0;
}

static void gather(struct proposal *query, struct state *state) {
    struct inquest *q = trace_of_query(query)->examination;
    gathering_go_on(&q->found, state);
}

static void on_gathered(struct trace *t) {
    struct inquest *q = t->examination;
    if (q->found.search.is_forgotten) {
        tell_expired(t->stop);
        trace_go_on(t);
    } else if (q->found.search.is_done) {
        gathering_file_entries(&q->found);
        trace_yield(t, judge);
    } else if (trace_is_late(t)) {
        t->stop->view.state = SLICE("UNKNOWN");
        t->stop->view.detail = SLICE("the trace ran out of time");
        trace_go_on(t);
    } else {
        trace_query(t, gather, on_gathered);
    }
}

static void start_inquest(struct trace *t, const struct event *event, bool is_repeat) {
    struct inquest *q = t->examination = ARENA_NEW(&t->call->arena, struct inquest, 1);
    *q = (struct inquest){
        .trace = t,
        .event = *event,
        .is_repeat = is_repeat,
        .found = gathering_begin(t, event),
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

static void inquire(struct call *call) {
    struct trace *t = call->notes;
    struct event event;
    event_read(&t->stop->record, &event);
    start_inquest(t, &event, false);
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
        call_work_away(t->call, TIER_CONTRACTS, find_violation, inquire);
    else
        inquire(t->call);
}
