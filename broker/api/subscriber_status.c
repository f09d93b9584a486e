/* A subscriber's lag and its stuck events. Only its own loop knows them, so these calls go there.
 */
#include "broker/api/dispatch.h"
#include "broker/api/handlers.h"
#include "broker/api/selection.h"
#include "broker/delivery/courier.h"
#include "broker/state/account.h"
#include "storage/log_keys.h"

#define RETRYING_SHOWN_MAX 100

struct inquiry {
    struct visit visit;
    struct call *call;
    bool is_elsewhere; /* The lead has moved, or the subscriber is gone. */
    struct subscriber_status status;
    uint64_t first_owed;
    struct list offsets; /* To skip. */
    struct selection_reply skipped;
};

static struct inquiry *inquiry_of(struct visit *visit) {
    return CONTAINER_OF(visit, struct inquiry, visit);
}

static void send_visit(struct inquiry *q) {
    const struct api *api = q->call->on->api;
    q->visit.loop = q->call->on->loop;
    courier_visit(api_courier_of(api, q->call->resource), q->call->resource, &q->visit);
}

static bool refuse_visit(struct inquiry *q, const struct subscription *s) {
    const struct api *api = q->call->on->api;
    q->is_elsewhere = !s && !committer_is_alone(api->committer);
    error_format(q->call->error, FAULT_THROTTLING, "The subscriber is busy; try again");
    return false;
}

/* In a FIFO group, only the first event is the one being retried. */
static GPtrArray *find_retrying(const struct subscription *s) {
    GPtrArray *found = g_ptr_array_new();
    for (const GList *link = s->dispatcher.window.parcels.head; link; link = link->next) {
        struct parcel *p = link->data;
        if (p->attempts.count > 0 && p == p->lane->first && p->listing != LISTING_FAILED)
            g_ptr_array_add(found, p);
    }
    g_ptr_array_sort(found, compare_parcels);
    return found;
}

static struct retrying_event describe_parcel(const struct subscription *s, const struct parcel *p,
                                             struct arena *arena) {
    AUTO_BUFFER group = {0};
    AUTO_READER reader = log_reader_at(s->reader.log, p->record.offset);
    reader.uses_cache = true;
    if (!parcel_is_light(p) || log_reader_next(&reader, &(struct error){0}) > 0) {
        struct event event;
        event_read(parcel_is_light(p) ? &reader.record : &p->record, &event);
        event_add_group_id(&group, &event, &s->view);
    }
    return (struct retrying_event){
        .event_id = event_id_text(s->view.ids, s->view.bus, p->record.offset, arena),
        .sequence_number = sequence_number_text(p->record.offset, arena),
        .group_id = arena_copy(arena, buffer_slice(&group)),
        .attempts = NUMBER(p->attempts.count),
        .events_behind = NUMBER((int64_t)(p->lane->count - 1 + p->lane->backlog)),
    };
}

/* The call's own loop leaves it alone meanwhile, so its arena can be used here. */
static bool inspect_status(struct visit *visit, struct subscription *s, int64_t now_ms) {
    struct inquiry *q = inquiry_of(visit);
    if (!s ||
        (!subscription_is_restored(s) && s->read_again_ms <= now_ms && !s->reader.log->is_locked))
        return refuse_visit(q, s);
    struct arena *arena = &q->call->arena;
    const struct pacer *pacer = &s->dispatcher.pacer;
    struct subscriber_status *status = &q->status;
    q->first_owed = subscription_first_owed(s);
    status->state = s->is_stopped ? SLICE("STOPPED") : SLICE("RUNNING");
    status->target_state = pacer->is_down ? SLICE("DOWN") : SLICE("UP");
    status->unread_events = NUMBER((int64_t)subscription_unread_count(s));
    status->pending_events = NUMBER((int64_t)subscription_pending_count(s));
    status->expired_events = NUMBER((int64_t)s->expired);
    status->concurrency = NUMBER(pacer->is_down ? 1 : (int64_t)pacer->limit);
    status->calls_in_flight = NUMBER(pacer->in_flight);
    struct error lock;
    const char *hold = account_hold(q->call->on->api->catalog, s->subscriber->record.account);
    if (bus_log_check_unlocked(s->reader.log, &lock) < 0) {
        status->last_error = arena_printf(arena, "KMS_INVALID_STATE: %s", lock.text);
        status->last_error_ms = NUMBER(now_ms);
    } else if (hold) {
        status->last_error = slice_from_string(hold);
        status->last_error_ms = NUMBER(now_ms);
    } else if (s->last_failure_ms) {
        status->last_error = arena_printf(arena, "%s: %s", s->last_code, s->last_error);
        status->last_error_ms = NUMBER(s->last_failure_ms);
    }

    g_autoptr(GPtrArray) retrying = find_retrying(s);
    size_t shown = MIN(retrying->len, RETRYING_SHOWN_MAX);
    struct retrying_event *events = ARENA_NEW(arena, struct retrying_event, shown);
    for (size_t i = 0; i < shown; i++)
        events[i] = describe_parcel(s, retrying->pdata[i], arena);
    status->retrying_events = NUMBER(retrying->len);
    status->retrying = LIST(events, shown);
    /* So that an event is never in between: no longer pending, and not yet on the list. */
    return s->failures->len > 0;
}

static void read_debt(struct proposal *query, struct state *state) {
    struct call *call = call_of(query);
    struct subscriber_status *status = &((struct inquiry *)call->notes)->status;
    const struct subscriber_debt *debt = state_debt(state, call->resource);
    if (!debt) {
        resource_not_found(call->resource->record.arn, call->error);
        return;
    }
    status->failed_events = NUMBER((int64_t)debt->failed_count);
    status->expired_events.value += (int64_t)debt->expired_failures;
}

static void finish_status(struct call *call) {
    struct inquiry *q = call->notes;
    struct bus_log *log = call->resource->log;
    if (q->first_owed < log->end_offset) {
        AUTO_READER reader = log_reader_at(log, MAX(q->first_owed, log->kept_offset));
        q->status.oldest_owed_sequence_number = sequence_number_text(reader.offset, &call->arena);
        if (log_reader_next(&reader, call->error) > 0)
            q->status.oldest_owed_ms = NUMBER(reader.record.time_ms);
    }
    call_reply(call, &q->status);
}

static void on_status_inspected(struct task *done) {
    const struct inquiry *q = inquiry_of(CONTAINER_OF(done, struct visit, done));
    struct call *call = q->call;
    if (q->is_elsewhere)
        dispatch_to_leader(call);
    else if (call->error->code)
        call_fail(call);
    else
        call_query(call, read_debt, finish_status);
}

static struct inquiry *new_inquiry(struct call *call) {
    struct inquiry *q = call->notes = ARENA_NEW(&call->arena, struct inquiry, 1);
    q->call = call;
    return q;
}

static int describe_status(struct call *call) {
    const struct arn_request *in = call->input;
    int r = call_find(call, in->arn);
    if (r < 0)
        return r;
    struct inquiry *q = new_inquiry(call);
    q->visit = (struct visit){.inspect = inspect_status, .done.run = on_status_inspected};
    send_visit(q);
    return 0;
}

/* Narrows `retrying` to the events that were named, or fails. */
static int pick(struct inquiry *q, const struct subscription *s, GPtrArray *retrying) {
    const uint64_t *offsets = q->offsets.items;
    guint picked = 0;
    for (guint at = 0; picked < q->offsets.count && at < retrying->len; at++) {
        if (((const struct parcel *)retrying->pdata[at])->record.offset == offsets[picked])
            retrying->pdata[picked++] = retrying->pdata[at];
    }
    if (picked < q->offsets.count) {
        struct slice id = event_id_text(s->view.ids, s->view.bus, offsets[picked], &q->call->arena);
        return error_set(q->call->error, FAULT_NOT_FOUND, "The event %.*s is not being retried",
                         SLICE_ARGS(id));
    }
    g_ptr_array_set_size(retrying, (gint)picked);
    return 0;
}

/* Skipping all goes on by offset, so that it does not reach the events that take their places. */
static bool inspect_skip(struct visit *visit, struct subscription *s, int64_t now_ms) {
    struct inquiry *q = inquiry_of(visit);
    if (!s || !subscription_is_restored(s) || s->failures->len >= UNSAVED_FAILURES_MAX)
        return refuse_visit(q, s);
    g_autoptr(GPtrArray) retrying = find_retrying(s);
    if (q->offsets.set && pick(q, s, retrying) < 0)
        return false;

    int64_t count = 0;
    for (guint i = 0; i < retrying->len && !q->skipped.next_token.data; i++) {
        struct parcel *p = retrying->pdata[i];
        if (p->record.offset < q->first_owed)
            continue;
        if (count == EVENT_IDS_MAX) {
            q->skipped.next_token = sequence_number_text(p->record.offset, &q->call->arena);
        } else {
            subscription_skip(s, p, now_ms);
            count++;
        }
    }
    q->skipped.count = NUMBER(count);
    visit->is_saved = count == 0;
    return count > 0;
}

static void on_skipped(struct task *done) {
    struct inquiry *q = inquiry_of(CONTAINER_OF(done, struct visit, done));
    if (!q->call->error->code && !q->visit.is_saved)
        error_format(
            q->call->error, FAULT_UNAVAILABLE,
            "The skip could not be saved yet. The outcome is unknown: it may yet take effect.");
    if (q->is_elsewhere)
        dispatch_to_leader(q->call);
    else if (q->call->error->code)
        call_fail(q->call);
    else
        call_reply(q->call, &q->skipped);
}

static int skip_events(struct call *call) {
    struct selection selection;
    int r = call_select(call, true, &selection);
    if (r < 0)
        return r;
    struct inquiry *q = new_inquiry(call);
    q->offsets = selection.offsets;
    q->first_owed = selection.first_offset;
    q->visit = (struct visit){.inspect = inspect_skip, .done.run = on_skipped};
    send_visit(q);
    return 0;
}

const struct handler subscriber_status_handlers[] = {
    {&operation_describe_subscriber_status, describe_status, RUNS_ON_LEADER, FOR_OWNER, DESCRIBES},
    {&operation_skip_events, skip_events, RUNS_ON_LEADER_ONCE, FOR_OWNER},
    {0},
};
