#include "broker/delivery/runner.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "broker/delivery/dispatcher.h"
#include "broker/event/event_json.h"
#include "broker/targets/webhook.h"
#include "storage/log_reader.h"

#define CALLS_MAX 16
#define READ_AHEAD_EVENTS_MAX 8192
#define READ_AHEAD_BYTES_MAX (8 * MiB)
/* Past these totals, for a loop and for the process, a subscriber gets only enough to go on. */
#define LOOP_CALLS_MAX 512
#define SHARED_READ_AHEAD_BYTES_MAX (256 * MiB)

#define SAVE_EVERY_MS 100
/* Keeps a progress command well under COMMAND_BYTES_MAX. */
#define FAILURES_PER_SAVE_MAX 4096
#define READ_RETRY_MS (5 * SECOND_MS)
#define COMPLAIN_EVERY_MS (30 * SECOND_MS)

struct call {
    struct http_post post;
    struct runner *runner;
    struct batch *batch;
    struct buffer body;
    struct arena arena;
    GList link;
};

struct runner {
    struct runner_context *context;
    struct resource *subscriber;
    const struct subscriber_view *definition;
    struct webhook webhook;
    struct event_view view;
    bool is_fifo;
    bool with_metadata;
    uv_timer_t timer;

    struct cursor cursor;
    struct log_reader reader;
    int64_t read_again_ms; /* After a failed read. */
    bool reached_end_point;

    struct dispatcher dispatcher;
    size_t shared_bytes; /* Its part of the process's total. */
    GQueue calls;
    int64_t complain_again_ms;

    struct proposal save;
    GArray *failures; /* struct failure: not yet journaled. */
    guint failures_in_save;
    int64_t save_due_ms; /* NEVER while the journal is up to date. */
    bool saving;
    bool draining;
    bool freed;
};

static atomic_size_t shared_read_ahead_bytes;

static void advance(struct runner *r);

static int64_t now_of(const struct runner *r) {
    return clock_steady_ms() + r->context->clock_offset_ms;
}

static struct slice name_of(const struct runner *r) {
    return r->subscriber->record.name;
}

static void note_change(struct runner *r, int64_t now_ms) {
    r->save_due_ms = MIN(r->save_due_ms, now_ms + SAVE_EVERY_MS);
}

static void share_bytes(struct runner *r, size_t bytes) {
    shared_read_ahead_bytes += bytes - r->shared_bytes;
    r->shared_bytes = bytes;
}

static bool read_ahead_is_full(const struct runner *r) {
    const struct dispatcher *d = &r->dispatcher;
    return d->parcels.length >= READ_AHEAD_EVENTS_MAX || d->bytes >= READ_AHEAD_BYTES_MAX ||
           (d->parcels.length > 0 &&
            shared_read_ahead_bytes + d->bytes - r->shared_bytes >= SHARED_READ_AHEAD_BYTES_MAX);
}

static void add_record(struct runner *r, const struct record *record, int64_t now_ms) {
    struct event event;
    event_read(record, &event);

    /* | account | group id | payload |, of which the first two are the lane's key. */
    struct buffer *text = &r->context->scratch;
    text->size = 0;
    buffer_add(text, event.account);
    event_add_group_id(text, &event, &r->view);
    size_t key_size = text->size;
    (r->with_metadata ? event_add_with_metadata : event_add_data)(text, &event, &r->view);

    struct parcel parcel = {
        .offset = record->offset,
        .group_sequence = record->group_sequence,
        .group_id = slice_make(text->data + event.account.size, key_size - event.account.size),
        .payload = slice_make(text->data + key_size, text->size - key_size),
        .attempts = cursor_take(&r->cursor),
    };
    bool is_ordered = r->is_fifo && record->group_sequence > 0;
    dispatcher_add(&r->dispatcher, &parcel, slice_make(text->data, is_ordered ? key_size : 0),
                   now_ms);
}

static void skip_expired(struct runner *r, int64_t now_ms) {
    uint64_t first = cursor_peek(&r->cursor);
    uint64_t kept = r->reader.log->kept_offset;
    uint64_t lost = cursor_skip_to(&r->cursor, kept);
    log_error("subscriber %.*s: %" PRIu64 " events, from sequence number %llu to %llu, expired "
              "before they could be delivered",
              SLICE_ARGS(name_of(r)), lost, SEQUENCE_NUMBER_BASE + first,
              SEQUENCE_NUMBER_BASE + kept - 1);
    note_change(r, now_ms);
}

static void read_ahead(struct runner *r, int64_t now_ms) {
    if (r->read_again_ms > now_ms)
        return;
    r->read_again_ms = 0;
    const struct number *end_ms = &r->definition->point_in_time.end_ms;
    while (!r->reached_end_point && !read_ahead_is_full(r)) {
        struct error error;
        r->reader.offset = cursor_peek(&r->cursor);
        int result = log_reader_next(&r->reader, &error);
        if (result == -ERANGE && r->reader.log->kept_offset != OFFSET_NONE) {
            skip_expired(r, now_ms);
            continue;
        }
        if (result < 0 && result != -ERANGE) {
            log_error("subscriber %.*s is waiting: %s", SLICE_ARGS(name_of(r)), error.text);
            r->read_again_ms = now_ms + READ_RETRY_MS;
        }
        if (result <= 0)
            break;
        r->reached_end_point = end_ms->set && r->reader.record.time_ms > end_ms->value;
        if (r->reached_end_point)
            note_change(r, now_ms);
        else
            add_record(r, &r->reader.record, now_ms);
    }
}

static void call_free(struct call *call) {
    g_queue_unlink(&call->runner->calls, &call->link);
    buffer_free(&call->body);
    arena_free(&call->arena);
    g_free(call->batch);
    g_free(call);
}

struct ending {
    struct runner *runner;
    const struct call_result *result;
    int64_t now_ms;
};

static void on_exhausted(void *context, const struct parcel *p) {
    const struct ending *ending = context;
    struct runner *r = ending->runner;
    struct failure failure = {true, p->offset, p->attempts.count, ending->now_ms,
                              slice_from_string(g_intern_string(ending->result->cause))};
    g_array_append_val(r->failures, failure);

    char id[UUID_CHARS];
    event_ids_write(r->view.ids, ID_EVENT, r->view.bus, &p->offset, 1, &id);
    log_error("subscriber %.*s: event %.*s (sequence number %llu) ran out of retries after %" PRIu32
              " attempts: %s",
              SLICE_ARGS(name_of(r)), UUID_CHARS, id, SEQUENCE_NUMBER_BASE + p->offset,
              p->attempts.count, ending->result->cause);
}

static void on_call_done(struct http_post *post, const struct call_result *result) {
    struct call *call = CONTAINER_OF(post, struct call, post);
    struct runner *r = call->runner;
    int64_t now_ms = now_of(r);
    if (result->verdict != CALL_SUCCEEDED && now_ms >= r->complain_again_ms) {
        const struct parcel *first = call->batch->parcels[0];
        log_warning("subscriber %.*s: attempt %" PRIu32 " for sequence number %llu failed: %s",
                    SLICE_ARGS(name_of(r)), first->attempts.count + 1,
                    SEQUENCE_NUMBER_BASE + first->offset, result->cause);
        r->complain_again_ms = now_ms + COMPLAIN_EVERY_MS;
    }
    dispatcher_settle(&r->dispatcher, g_steal_pointer(&call->batch), result, now_ms, on_exhausted,
                      &(struct ending){r, result, now_ms});
    call_free(call);
    note_change(r, now_ms);
    advance(r);
}

static struct slice body_of(struct call *call) {
    const struct batch *batch = call->batch;
    if (call->runner->dispatcher.policy.batch_size == 1)
        return batch->parcels[0]->payload;
    size_t size = batch->count + 1;
    for (size_t i = 0; i < batch->count; i++)
        size += batch->parcels[i]->payload.size;
    buffer_reserve(&call->body, size);
    for (size_t i = 0; i < batch->count; i++) {
        buffer_add_byte(&call->body, i == 0 ? '[' : ',');
        buffer_add(&call->body, batch->parcels[i]->payload);
    }
    buffer_add_byte(&call->body, ']');
    return buffer_slice(&call->body);
}

static void start_call(struct runner *r, struct batch *batch) {
    struct call *call = g_new(struct call, 1);
    *call = (struct call){.runner = r, .batch = batch, .link.data = call};
    g_queue_push_tail_link(&r->calls, &call->link);

    const struct parcel *p = batch->parcels[0];
    struct webhook_event event = {.group_id = p->group_id,
                                  .offset = p->offset,
                                  .group_sequence = p->group_sequence,
                                  .attempt = p->attempts.count + 1};
    event_ids_write(r->view.ids, ID_EVENT, r->view.bus, &p->offset, 1, &event.id);
    webhook_address(&r->webhook, batch->count == 1 ? &event : NULL, &call->arena, &call->post);
    call->post.body = body_of(call);
    call->post.on_done = on_call_done;
    http_post_start(r->context->client, &call->post);
}

/* When it is false, a call or a save is in progress, whose end brings the runner back. */
static bool may_call(const struct runner *r) {
    if (r->draining || r->failures->len >= FAILURES_PER_SAVE_MAX)
        return false;
    return r->calls.length == 0 ||
           (r->calls.length < CALLS_MAX &&
            http_client_posts_in_progress(r->context->client) < LOOP_CALLS_MAX);
}

static void on_closed(uv_handle_t *timer) {
    struct runner *r = CONTAINER_OF(timer, struct runner, timer);
    r->context->runner_count--;
    share_bytes(r, 0);
    dispatcher_free(&r->dispatcher);
    log_reader_release(&r->reader);
    cursor_free(&r->cursor);
    webhook_free(&r->webhook);
    buffer_free(&r->save.command);
    g_array_unref(r->failures);
    resource_unref(r->subscriber);
    g_free(r);
}

static void on_saved(struct proposal *save) {
    struct runner *r = CONTAINER_OF(save, struct runner, save);
    r->saving = false;
    if (r->freed) {
        uv_close((uv_handle_t *)&r->timer, on_closed);
        return;
    }
    if (save->outcome.error.code == 0)
        g_array_remove_range(r->failures, 0, r->failures_in_save);
    else if (!r->draining) /* Unsaved progress only means repeats after a restart. */
        note_change(r, now_of(r));
    advance(r);
}

static void start_save(struct runner *r) {
    const struct parcel *oldest = g_queue_peek_head(&r->dispatcher.parcels);
    AUTO_BUFFER cursor = {0};
    dispatcher_save(&r->dispatcher, &r->cursor, &cursor);
    struct progress_command progress = {
        .subscriber = r->subscriber->record.number,
        .owed_offset = oldest                 ? oldest->offset
                       : r->reached_end_point ? OFFSET_NONE
                                              : cursor_peek(&r->cursor),
        .cursor = buffer_slice(&cursor),
        .failures = LIST(r->failures->data, r->failures->len),
    };
    command_write(&r->save.command, COMMAND_PROGRESS, &progress);
    r->failures_in_save = r->failures->len;
    r->save_due_ms = NEVER;
    r->saving = true;
    committer_propose(r->context->committer, &r->save);
}

static void on_timer(uv_timer_t *timer) {
    advance(CONTAINER_OF(timer, struct runner, timer));
}

/* Does whatever is due, and sets the timer for what comes next. */
static void advance(struct runner *r) {
    int64_t now_ms = now_of(r);
    if (!r->draining)
        read_ahead(r, now_ms);
    share_bytes(r, r->dispatcher.bytes);
    bool hurry = r->reached_end_point || read_ahead_is_full(r);
    for (struct batch *b; may_call(r) && (b = dispatcher_take(&r->dispatcher, now_ms, hurry));)
        start_call(r, b);

    bool is_last_save = r->draining && r->calls.length == 0 && r->save_due_ms != NEVER;
    if (!r->saving && (r->save_due_ms <= now_ms || is_last_save))
        start_save(r);

    int64_t due_ms = r->saving ? NEVER : r->save_due_ms;
    if (may_call(r))
        due_ms = MIN(due_ms, dispatcher_next_due_ms(&r->dispatcher));
    if (r->read_again_ms > now_ms)
        due_ms = MIN(due_ms, r->read_again_ms);
    if (due_ms == NEVER)
        uv_timer_stop(&r->timer);
    else
        uv_timer_start(&r->timer, on_timer, MAX(due_ms - now_ms, 1), 0);
}

static struct dispatch_policy policy_of(const struct subscriber_view *definition) {
    return (struct dispatch_policy){
        .batch_size = number_or(definition->batch.size, BATCH_SIZE_DEFAULT),
        .batch_window_ms = number_or(definition->batch.window_s, 0) * SECOND_MS,
        .retries_end = definition->retry.set,
        .retries_max = number_or(definition->retry.attempts, RETRY_ATTEMPTS_DEFAULT),
        .age_max_ms = number_or(definition->retry.age_s, EVENT_AGE_SECONDS_DEFAULT) * SECOND_MS,
    };
}

struct runner *runner_new(struct runner_context *context, struct resource *subscriber,
                          struct slice cursor) {
    const struct subscriber_record *record = &subscriber->record.subscriber;
    struct runner *r = g_new(struct runner, 1);
    *r = (struct runner){
        .context = context,
        .subscriber = resource_ref(subscriber),
        .definition = &record->definition,
        .view = {context->ids, record->bus, subscriber->record.region, record->live_offset},
        .is_fifo = slice_is(record->definition.type, "FIFO"),
        .with_metadata = slice_is(record->definition.transformer.type, "WITH_METADATA"),
        .reader = log_reader_at(subscriber->log, 0),
        .save = {.loop = context->loop, .on_done = on_saved},
        .failures = g_array_new(false, false, sizeof(struct failure)),
        .save_due_ms = NEVER,
        .draining = slice_is(record->definition.state, "STOPPED"),
    };
    context->runner_count++;
    uv_timer_init(&context->loop->uv, &r->timer);
    cursor_load(&r->cursor, cursor, record->start_offset);
    struct dispatch_policy policy = policy_of(r->definition);
    dispatcher_init(&r->dispatcher, &policy, g_random_int());

    struct error error;
    if (webhook_init(&r->webhook, &r->definition->invoke, &error) < 0) {
        log_error("subscriber %.*s cannot deliver: %s", SLICE_ARGS(name_of(r)), error.text);
        r->draining = true;
    }
    advance(r);
    return r;
}

void runner_wake(struct runner *r) {
    advance(r);
}

void runner_drain(struct runner *r) {
    r->draining = true;
    advance(r);
}

static void cancel_calls(struct runner *r) {
    for (struct call *call; (call = g_queue_peek_head(&r->calls));) {
        http_post_cancel(&call->post);
        call_free(call);
    }
}

void runner_cancel_calls(struct runner *r) {
    ASSERT(r->draining);
    cancel_calls(r);
    advance(r);
}

bool runner_is_idle(const struct runner *r) {
    return r->calls.length == 0 && !r->saving;
}

void runner_free(struct runner *r) {
    cancel_calls(r);
    uv_timer_stop(&r->timer);
    r->freed = true;
    if (!r->saving)
        uv_close((uv_handle_t *)&r->timer, on_closed);
}
