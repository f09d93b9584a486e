/* ReadSubscriberLog: one subscriber's records, out of the files that all on a node share. */
#include "base/text.h"
#include "broker/api/dispatch.h"
#include "broker/api/handlers.h"
#include "broker/delivery/delivery_log.h"
#include "broker/model/delivery.h"
#include "storage/log_keys.h"

/* A token is the base64 of this, sealed: a place tells how much other accounts have logged. */
struct bookmark {
    struct log_place place;
    int64_t since_ms;
    int64_t after_ms; /* Past the records so far, for going on where the place means nothing. */
};

static struct seal_place token_place(const struct call *call) {
    return (struct seal_place){SEALED_LOG_LINE, call->resource->record.number, 1};
}

static int read_token(struct call *call, struct slice token, struct bookmark *ret) {
    gsize size;
    g_autofree guchar *sealed = g_base64_decode(arena_copy(&call->arena, token).data, &size);
    AUTO_BUFFER plain = {0};
    if (bus_log_open_sealed(call->resource->log, token_place(call), slice_make(sealed, size),
                            &plain, call->error) < 0 ||
        plain.size != sizeof *ret)
        return refuse_next_token(call->error);
    memcpy(ret, plain.data, sizeof *ret);
    return 0;
}

static struct slice write_token(struct call *call, const struct bookmark *mark) {
    AUTO_BUFFER sealed = {0};
    AUTO_BUFFER text = {0};
    bus_log_seal_note(call->resource->log, token_place(call), slice_make(mark, sizeof *mark),
                      &sealed);
    text_add_base64(&text, buffer_slice(&sealed));
    return arena_copy(&call->arena, buffer_slice(&text));
}

static void collect(struct call *call, struct slice lines, struct bookmark *mark,
                    struct log_reply *reply) {
    AUTO_BUFFER records = {0};
    struct buffer *record = &call->on->scratch;
    while (lines.size > 0) {
        struct error ignored;
        int64_t time_ms;
        record->size = 0;
        int r = delivery_log_open_line(call->resource, slice_split(&lines, '\n'), mark->since_ms,
                                       record, &time_ms, &ignored);
        reply->unreadable.value += r < 0;
        if (r > 0) {
            struct slice kept = arena_copy(&call->arena, buffer_slice(record));
            buffer_add(&records, slice_make(&kept, sizeof kept));
            mark->after_ms = MAX(mark->after_ms, time_ms + 1);
        }
    }
    struct slice *items = arena_alloc(&call->arena, records.size);
    memcpy(items, buffer_slice(&records).data, records.size);
    reply->records = LIST(items, records.size / sizeof *items);
}

static int read_page(struct call *call, const struct log_request *in, struct log_reply *reply) {
    int64_t from_ms = number_or(in->from_ms, 0);
    struct bookmark mark = {.since_ms = from_ms, .after_ms = from_ms};
    int r = in->next_token.data ? read_token(call, in->next_token, &mark) : 0;
    if (r < 0)
        return r;
    struct log_reading reading = {0};
    r = log_file_read(call->on->api->subscriber_log, &mark.place, &reading, call->error);
    AUTO_BUFFER lines = reading.lines;
    if (r < 0)
        return r;
    mark.since_ms = MAX(from_ms, reading.began_anew ? mark.after_ms : mark.since_ms);
    collect(call, buffer_slice(&lines), &mark, reply);
    reply->is_at_end = NUMBER(reading.is_at_end);
    reply->next_token = write_token(call, &mark);
    return 0;
}

static int read_log(struct call *call) {
    const struct log_request *in = call->input;
    /* If this node leads, the call comes back here, and the notes then say so. */
    if (!in->is_this_node.value && !call->relay && !call->notes &&
        !committer_is_alone(call->on->api->committer)) {
        call->notes = call;
        dispatch_to_leader(call);
        return 0;
    }
    int r = call_find(call, in->arn);
    if (r < 0)
        return r;
    struct log_reply reply = {.unreadable = NUMBER(0)};
    r = read_page(call, in, &reply);
    /* Last, so that a key that has gone meanwhile does not pass for damage. */
    r = bus_log_check_unlocked(call->resource->log, call->error) ?: r;
    if (r == 0)
        call_reply(call, &reply);
    return r;
}

const struct handler subscriber_log_handlers[] = {
    {&operation_read_subscriber_log, read_log, RUNS_CAUGHT_UP, FOR_OWNER, REVEALS},
    {0},
};
