/* A trace's stop in a queue. A message that is gone, with nothing in the ledger and no purge that
 * could have taken it, was deleted after one receive. */
#include "base/clock.h"
#include "broker/api/trace.h"
#include "broker/event/message.h"
#include "broker/state/queue.h"

#define PIPES_TOLD_MAX 4

struct whereabouts {
    bool is_alive;
    uint64_t place;
    struct lease_row lease;
    struct purge purge; /* Its count is 0 if there is none. */
    struct ledger_search search;
};

static void look(struct proposal *query, struct state *state) {
    struct trace *t = trace_of_query(query);
    struct whereabouts *w = t->examination;
    uint64_t number = t->stop->log->record.number;
    uint64_t id = t->stop->offset;
    struct queue *q = state_find_queue(state, number);
    if (q && !w->search.page) {
        const struct lease *lease = lease_find(q, id);
        w->place = place_of(q, id);
        w->is_alive = place_is_alive(q, w->place);
        if (lease)
            w->lease = lease->row;
        if (!ledger_find_purge(state, number, id, &w->purge))
            w->purge.count = 0;
    }
    if (!w->is_alive)
        ledger_search_on(state, t->stop->log, &w->search);
}

static void tell(struct trace_stop *view, const char *state, const char *detail, int64_t time_ms) {
    view->state = slice_from_string(state);
    view->detail = slice_from_string(detail);
    view->state_ms = (struct number){time_ms != 0, time_ms};
}

static void tell_alive(struct stop *stop, const struct lease_row *lease, const struct message *m) {
    int64_t now_ms = clock_wall_ms();
    int64_t due_ms = m->sent_ms + m->delay_s * SECOND_MS;
    int64_t end_ms = m->sent_ms + stop->log->record.queue.settings.retention_s.value * SECOND_MS;
    stop->view.receive_count = NUMBER((int64_t)lease->receive_count);
    if (m->body.data && end_ms <= now_ms) {
        tell(&stop->view, "EXPIRED", NULL, end_ms);
        return;
    }
    if (lease->received_ms && lease->visible_ms > now_ms)
        tell(&stop->view, "IN_FLIGHT", "received, and not yet deleted", lease->received_ms);
    else if (lease->receive_count > 0)
        tell(&stop->view, "WAITING", "its consumer did not delete it", lease->visible_ms);
    else
        tell(&stop->view, m->delay_s > 0 && due_ms > now_ms ? "DELAYED" : "WAITING", NULL, 0);
    if (stop->may_read)
        stop->view.event = m->body;
}

static void add_finding(struct trace *t, const struct ledger_entry *entry) {
    struct call *call = t->call;
    struct finding *f = t->stop->findings = ARENA_NEW(&call->arena, struct finding, 1);
    t->stop->finding_count = 1;
    *f = finding_of_entry(entry, &call->arena);
    f->view.kind = entry->carrier                ? SLICE("PIPE")
                   : entry->kind == LEDGER_MOVED ? SLICE("MOVE_TASK")
                                                 : SLICE("REDRIVE_POLICY");
    if (!entry->carrier)
        return;
    g_autoptr(Resource) pipe = catalog_find_number(call->on->api->catalog, entry->carrier);
    f->view.is_deleted = (struct number){!pipe, true};
    if (pipe && slice_equal(pipe->record.account, call->account)) {
        f->view.arn = call_hold(call, pipe)->record.arn;
        f->view.name = pipe->record.name;
    }
}

static void tell_entry(struct trace *t, const struct ledger_entry *entry) {
    static const char *const states[LEDGER_ENRICHED + 1] = {
        [LEDGER_DEAD_LETTERED] = "DEAD_LETTERED",
        [LEDGER_MOVED] = "MOVED",
        [LEDGER_EXPIRED] = "EXPIRED",
        [LEDGER_PURGED] = "PURGED",
        [LEDGER_DELETED] = "DELETED",
        [LEDGER_FILTERED] = "FILTERED_OUT",
    };
    struct trace_stop *view = &t->stop->view;
    tell(view, states[entry->kind] ?: "PIPED", NULL, entry->time_ms);
    view->receive_count =
        (struct number){entry->attempts > 0 || !entry->carrier, (int64_t)entry->attempts};
    if (entry->carrier || entry->to_log)
        add_finding(t, entry);
}

static void tell_gone(struct trace *t, const struct whereabouts *w) {
    struct trace_stop *view = &t->stop->view;
    const struct purge *purge = &w->purge;
    if (w->search.is_forgotten) {
        tell(view, "UNKNOWN", "it has left the queue, too long ago to tell how", 0);
    } else if (w->search.found) {
        tell_entry(t, &w->search.found->entry);
    } else if (purge->count == 0) {
        tell(view, "DELETED", NULL, 0);
        view->receive_count = NUMBER(1);
    } else if (purge->count == purge->end_id - purge->first_id) {
        tell(view, "PURGED", NULL, purge->time_ms);
    } else {
        tell(view, "UNKNOWN", "it was purged, unless it had been deleted by then", purge->time_ms);
    }
}

/* A lease does not say who took it, and a pipe keeps only its last failure. */
static void tell_pipes(struct trace *t) {
    struct call *call = t->call;
    struct trace_stop *view = &t->stop->view;
    g_autoptr(GPtrArray) pipes = catalog_list(
        call->on->api->catalog,
        &(struct catalog_query){RESOURCE_PIPE, call->account, .source_arn = view->arn}, SIZE_MAX);
    AUTO_BUFFER text = {0};
    buffer_add(&text, view->detail);
    for (guint i = 0, told = 0; i < pipes->len && told < PIPES_TOLD_MAX; i++) {
        const struct resource_record *record = &((struct resource *)pipes->pdata[i])->record;
        const struct pipe_record *pipe = &record->pipe;
        if (!slice_equal(pipe_definition(pipe)->source_arn, view->arn))
            continue;
        told++;
        buffer_printf(&text, "%spipe %.*s %s", text.size > 0 ? "; " : "", SLICE_ARGS(record->name),
                      pipe_is_running(pipe) ? "reads this queue" : "is stopped");
        if (pipe->trouble.reason.size > 0)
            buffer_printf(&text, ", and its last failure, with this message or another, was %.*s",
                          SLICE_ARGS(pipe->trouble.reason));
    }
    view->detail = arena_copy(&call->arena, slice_unless_empty(buffer_slice(&text)));
}

static void conclude(struct trace *t) {
    const struct whereabouts *w = t->examination;
    struct stop *stop = t->stop;
    if (!w->is_alive && !w->search.is_done) {
        trace_query(t, look, conclude);
        return;
    }
    struct message m = {0};
    if (trace_read_record(t, w->place) == 0) {
        message_read(&stop->record, stop->log->record.number, &m);
        stop->view.id =
            event_id_text(t->call->on->ids, m.origin_queue, m.origin_id, &t->call->arena);
        if (w->place != stop->offset)
            stop->view.time_ms = NUMBER(m.sent_ms);
        trace_show_publisher(t, m.publisher);
    }
    if (stop->is_own && w->is_alive)
        tell_alive(stop, &w->lease, &m);
    else if (stop->is_own)
        tell_gone(t, w);
    if (stop->is_own && (w->is_alive || slice_is(stop->view.state, "DEAD_LETTERED")))
        tell_pipes(t);
    trace_go_on(t);
}

void trace_examine_queue(struct trace *t) {
    struct whereabouts *w = t->examination = ARENA_NEW(&t->call->arena, struct whereabouts, 1);
    w->place = t->stop->offset;
    w->search = (struct ledger_search){t->stop->offset, .arena = &t->call->arena};
    trace_query(t, look, conclude);
}
