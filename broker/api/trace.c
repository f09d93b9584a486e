/* TraceEvent: the walk from the stop that an id names, back to its origin and out to every copy. */
#include "broker/api/trace.h"

#include "base/clock.h"
#include "broker/api/authority.h"
#include "broker/api/handlers.h"
#include "storage/log_reader.h"

#define ACTION "events:TraceEvent"
#define TRACE_MS_MAX (10 * SECOND_MS)
#define SUBSCRIBERS_MAX 50000
#define FATES_MAX 4000
#define TRACE_BYTES (4 * MiB)
/* So that a long past leaves room for what followed. */
#define ORIGINS_MAX (TRACE_STOPS_MAX / 2)

struct walk {
    struct trace trace;
    struct stop *stops[TRACE_STOPS_MAX]; /* Those that are visible. */
    size_t count;

    /* On the way back, the first stop is the earliest found, and this its next origin to try. */
    size_t origin;
    /* On the way out: the finding to follow next, and the one being followed. */
    size_t at_stop;
    size_t at_finding;
    struct finding *followed;
};

static void resume(struct task *task) {
    struct trace *t = CONTAINER_OF(task, struct trace, task);
    t->then(t);
}

void trace_yield(struct trace *t, void (*then)(struct trace *t)) {
    t->then = then;
    t->task.run = resume;
    loop_post(t->call->on->loop, &t->task);
}

static void on_queried(struct call *call) {
    resume(&((struct trace *)call->notes)->task);
}

void trace_query(struct trace *t, void (*read)(struct proposal *query, struct state *state),
                 void (*then)(struct trace *t)) {
    t->then = then;
    call_query(t->call, read, on_queried);
}

bool trace_is_late(struct trace *t) {
    bool is_late = clock_steady_ms() >= t->end_ms || t->call->on->api->is_draining;
    t->is_truncated |= is_late;
    return is_late;
}

void trace_show_publisher(struct trace *t, struct slice stored) {
    struct publisher p = publisher_read(stored);
    bool is_caller = slice_equal(p.account, t->call->account);
    /* In place of a key, a forward has the ARN of its subscriber or pipe. */
    bool shows_all =
        is_caller || (t->stop->is_own && !slice_starts_with(p.access_key_id, SLICE("arn:")));
    t->stop->is_visible |= is_caller;
    t->stop->view.publisher = (struct trace_publisher){
        .set = is_caller || t->stop->is_own,
        .account = p.account,
        .access_key_id = shows_all ? slice_unless_empty(p.access_key_id) : (struct slice){0},
        .address = shows_all ? slice_unless_empty(p.address) : (struct slice){0},
    };
}

int trace_read_record(struct trace *t, uint64_t place) {
    struct stop *stop = t->stop;
    struct arena *arena = &t->call->arena;
    struct error error = {0};
    AUTO_READER reader = log_reader_at(stop->log->log, place);
    int r = log_reader_next(&reader, &error);
    if (r <= 0) {
        stop->view.state = SLICE("UNKNOWN");
        stop->view.detail = arena_printf(arena, "it cannot be read: %s", error.text);
        return r ?: -ERANGE;
    }
    stop->record = reader.record;
    stop->record.publisher = arena_copy(arena, reader.record.publisher);
    stop->record.body = arena_copy(arena, reader.record.body);
    stop->view.time_ms = NUMBER(reader.record.time_ms);
    trace_show_publisher(t, stop->record.publisher);
    return 0;
}

/* Of another account's log a caller sees only its own part, which no grant covers. */
static int check_key(struct call *call, const struct resource *log) {
    return slice_equal(log->record.account, call->account)
               ? call_authorize_also(call, ACTION, log->record.arn, log, FOR_OWNER)
               : call_authorize_elsewhere(call, ACTION, log->record.arn);
}

static bool is_allowed(struct call *call, int result) {
    call->error->code = 0;
    return result == 0;
}

static struct slice kind_of(const struct resource *log) {
    return log->kind == RESOURCE_QUEUE         ? SLICE("QUEUE")
           : log->kind == RESOURCE_ARCHIVE     ? SLICE("ARCHIVE")
           : log->kind == RESOURCE_CLASSIC_BUS ? SLICE("CLASSIC_BUS")
                                               : SLICE("BUS");
}

/* NULL if there is no such record. */
static struct stop *new_stop(struct call *call, uint64_t number, uint64_t offset) {
    g_autoptr(Resource) log = catalog_find_number(call->on->api->catalog, number);
    if (!log || !resource_owns_log(log) || offset >= log->log->end_offset)
        return NULL;
    const struct resource_record *record = &log->record;
    const char *reading = log->kind == RESOURCE_QUEUE ? "sqs:ReceiveMessage" : "events:ReadEvents";
    struct stop *stop = ARENA_NEW(&call->arena, struct stop, 1);
    stop->log = call_hold(call, log);
    stop->offset = offset;
    stop->is_visible = stop->is_own = slice_equal(record->account, call->account);
    stop->may_read =
        stop->is_own &&
        is_allowed(call, call_authorize_also(call, reading, record->arn, log, FOR_OWNER));
    stop->view = (struct trace_stop){
        .set = true,
        .kind = kind_of(log),
        .arn = record->arn,
        .name = record->name,
        .id = event_id_text(call->on->ids, number, offset, &call->arena),
        .sequence_number = sequence_number_text(offset, &call->arena),
    };
    return stop;
}

static void examine(struct trace *t, struct stop *stop) {
    t->stop = stop;
    trace_yield(t, stop->log->kind == RESOURCE_QUEUE ? trace_examine_queue : trace_examine_bus);
}

/* False if it cannot be examined. */
static bool try_stop(struct walk *w, uint64_t number, uint64_t offset) {
    struct trace *t = &w->trace;
    t->is_truncated |= w->count == TRACE_STOPS_MAX;
    if (w->count == TRACE_STOPS_MAX || trace_is_late(t))
        return false;
    struct stop *stop = new_stop(t->call, number, offset);
    if (!stop || !is_allowed(t->call, check_key(t->call, stop->log)))
        return false;
    examine(t, stop);
    return true;
}

static bool go_back(struct walk *w) {
    const struct stop *first = w->stops[0];
    while (w->origin < G_N_ELEMENTS(first->origins)) {
        size_t i = w->origin++;
        if (!first->origins[i].log)
            continue;
        w->trace.is_truncated |= w->count >= ORIGINS_MAX;
        if (w->count < ORIGINS_MAX && try_stop(w, first->origins[i].log, first->origins[i].offset))
            return true;
    }
    return false;
}

static struct stop *find_stop(const struct walk *w, const struct finding *f) {
    for (size_t i = 0; i < w->count; i++) {
        if (w->stops[i]->log->record.number == f->to_log && w->stops[i]->offset == f->to_offset)
            return w->stops[i];
    }
    return NULL;
}

static bool go_out(struct walk *w) {
    for (; w->at_stop < w->count; w->at_stop++, w->at_finding = 0) {
        const struct stop *from = w->stops[w->at_stop];
        while (w->at_finding < from->finding_count) {
            struct finding *f = w->followed = &from->findings[w->at_finding++];
            f->next_stop = find_stop(w, f);
            if (f->to_log && !f->next_stop && try_stop(w, f->to_log, f->to_offset))
                return true;
        }
    }
    return false;
}

static struct trace_fate show_finding(const struct finding *f, struct arena *arena) {
    struct trace_fate view = f->view;
    if (view.target_arn.data)
        view.target_arn = target_without_secrets(view.target_arn, arena);
    view.state = fate_state_name(f->state);
    if (f->next_stop) {
        view.next_stop = NUMBER((int64_t)f->next_stop->index);
        view.target_arn = f->next_stop->view.arn;
    } else if (f->to_log && !view.detail.data) {
        view.detail = SLICE("the copy is not shown: it is gone, out of reach or past the limits");
    }
    return view;
}

static void reply(struct walk *w) {
    struct trace *t = &w->trace;
    struct arena *arena = &t->call->arena;
    struct trace_stop *views = ARENA_NEW(arena, struct trace_stop, w->count);
    for (size_t i = 0; i < w->count; i++)
        w->stops[i]->index = i;
    for (size_t i = 0; i < w->count; i++) {
        const struct stop *stop = w->stops[i];
        struct trace_fate *fates = ARENA_NEW(arena, struct trace_fate, stop->finding_count);
        for (size_t j = 0; j < stop->finding_count; j++)
            fates[j] = show_finding(&stop->findings[j], arena);
        views[i] = stop->view;
        views[i].fates = LIST(fates, stop->finding_count);
        if (stop->previous)
            views[i].previous_stop = NUMBER((int64_t)stop->previous->index);
        if (i > 0 && stop != t->asked)
            views[i].event = (struct slice){0};
        else if (stop->log->kind != RESOURCE_QUEUE)
            views[i].event = trace_bus_payload(t, stop);
    }
    call_reply(t->call,
               &(struct trace_reply){true, LIST(views, w->count), NUMBER((int64_t)t->asked->index),
                                     NUMBER(t->is_truncated)});
}

static int refuse(struct call *call) {
    const struct trace_request *in = call->input;
    return error_set(
        call->error, FAULT_NOT_FOUND,
        "This account has no event or message with the id %.*s. An id is forgotten "
        "when the bus or queue that gave it is deleted, even if a copy still bears it. "
        "Look for a dead letter with 'trestle queue peek', and for an event's copy "
        "with 'trestle read --json', whose aws:EventId can be traced.",
        SLICE_ARGS(in->event_id));
}

static void keep_stop(struct walk *w, struct stop *stop) {
    if (!stop->is_own) {
        stop->view.state = SLICE("STORED");
        stop->view.detail = SLICE("in another account");
    }
    if (w->followed) {
        stop->previous = w->stops[w->at_stop];
        w->followed->next_stop = w->stops[w->count++] = stop;
        return;
    }
    if (w->count > 0)
        w->stops[0]->previous = stop;
    for (size_t i = w->count++; i > 0; i--)
        w->stops[i] = w->stops[i - 1];
    w->stops[0] = stop;
    w->origin = 0;
}

void trace_go_on(struct trace *t) {
    struct walk *w = CONTAINER_OF(t, struct walk, trace);
    struct call *call = t->call;
    if (t->stop == t->asked) {
        if ((t->stop->is_visible ? check_key(call, t->stop->log) : refuse(call)) < 0) {
            call_fail(call);
            return;
        }
        call_aim(call, t->stop->log);
        call->is_authorized = true;
    }
    if (t->stop->is_visible)
        keep_stop(w, t->stop);
    if (!go_back(w) && !go_out(w))
        reply(w);
}

static int trace_event(struct call *call) {
    const struct trace_request *in = call->input;
    uint64_t number, offset;
    struct stop *stop = event_ids_locate(call->on->ids, in->event_id, &number, &offset)
                            ? new_stop(call, number, offset)
                            : NULL;
    if (!stop)
        return refuse(call);
    int r = (stop->is_own ? check_key(call, stop->log) : 0) ?: call_reserve(call, TRACE_BYTES);
    if (r < 0)
        return r;
    struct walk *w = ARENA_NEW(&call->arena, struct walk, 1);
    w->trace = (struct trace){.call = call,
                              .asked = stop,
                              .fates_left = FATES_MAX,
                              .subscribers_left = SUBSCRIBERS_MAX,
                              .end_ms = clock_steady_ms() + TRACE_MS_MAX};
    call->notes = &w->trace;
    examine(&w->trace, stop);
    return 0;
}

const struct handler trace_handlers[] = {
    {&operation_trace_event, trace_event, RUNS_ON_LEADER, FOR_OWNER, REVEALS},
    {0},
};
