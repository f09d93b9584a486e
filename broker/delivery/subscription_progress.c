/* What becomes of a subscription's events, and the progress that records it. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "broker/delivery/subscription.h"
#include "broker/state/failure_list.h"
#include "storage/log_keys.h"

#define SHORT_ERROR_BYTES 40
#define SKIPPED "SKIPPED"

#define COMPLAINTS_MAX 10
#define COMPLAINT_PERIOD_MS MINUTE_MS

static bool may_complain(struct subscription *s, int64_t now_ms) {
    if (now_ms - s->complained_ms >= COMPLAINT_PERIOD_MS) {
        s->complained_ms = now_ms;
        s->complaints = 0;
    }
    return s->complaints++ < COMPLAINTS_MAX;
}

static void complain(struct subscription *s, const struct parcel *p, const char *what,
                     const struct call_result *result) {
    char id[UUID_CHARS];
    event_ids_write(s->view.ids, ID_EVENT, s->view.bus, &p->record.offset, 1, &id);
    log_warning("subscriber %.*s: event %.*s (sequence number %llu) %s after attempt %" PRIu32
                ": %s",
                SLICE_ARGS(s->subscriber->record.name), UUID_CHARS, id,
                SEQUENCE_NUMBER_BASE + p->record.offset, what, p->attempts.count, result->cause);
}

/* With no `code`, it takes the event off the list. */
static void list(struct subscription *s, const struct parcel *p, enum failure_state state,
                 const char *code, int64_t now_ms) {
    struct failure failure = {
        .offset = p->record.offset, .state = state, .epoch = s->record->epoch};
    if (code) {
        failure.attempts = p->attempts.count;
        failure.time_ms = now_ms;
        if (failure.epoch > 0)
            failure.epochs =
                NUMBER(p->listing == LISTING_REDRIVING ? 0 : (int64_t)epoch_bit(failure.epoch));
        failure.code = slice_from_string(code);
        failure.cause = slice_from_string(g_ref_string_acquire(p->last_error));
        const struct dispatch_policy *policy = &s->dispatcher.policy;
        failure.is_aged = p->attempts.count - p->attempts.excused <= policy->retries_max &&
                          now_ms - p->attempts.first_ms >= policy->age_max_ms;
        failure.awaits_queue = state == FAILURE_FAILED &&
                               s->record->definition.on_failure.arn.data &&
                               !g_str_equal(code, SKIPPED);
        if (failure.offset < s->reader.log->kept_offset && state == FAILURE_FAILED &&
            p->listing == LISTING_NONE)
            subscription_count_expired(s, 1);
    }
    g_array_append_val(s->failures, failure);
    s->is_dirty = true;
}

static void replace_error(GRefString **place, GRefString *error) {
    g_clear_pointer(place, g_ref_string_release);
    *place = error;
}

void subscription_note_error(struct subscription *s, const char *code, const char *text,
                             int64_t now_ms) {
    if (!s->last_error || !g_str_equal(s->last_error, text))
        replace_error(&s->last_error, g_ref_string_new(text));
    s->last_code = code;
    s->last_failure_ms = now_ms;
}

static void note_error(struct subscription *s, struct parcel *p, const struct call_result *result,
                       int64_t now_ms) {
    char text[sizeof result->cause + 2 + sizeof result->excerpt];
    g_snprintf(text, sizeof text, "%s%s%s", result->cause, *result->excerpt ? ": " : "",
               result->excerpt);
    subscription_note_error(s, result->code, text, now_ms);
    replace_error(&p->last_error, g_ref_string_acquire(s->last_error));
}

void subscription_on_fate(struct dispatcher *d, struct parcel *p, enum fate fate,
                          const struct batch *batch, const struct call_result *result,
                          int64_t now_ms) {
    struct subscription *s = CONTAINER_OF(d, struct subscription, dispatcher);
    s->is_dirty = true;
    if (s->record->definition.log.set)
        delivery_log_attempt(s->context->log, s->subscriber, &s->view,
                             &(struct logged_attempt){
                                 .record = &p->record,
                                 .transformed = p->transformed,
                                 .count = p->attempts.count + (fate == FATE_DELIVERED),
                                 .is_last = fate == FATE_DELIVERED || fate == FATE_GIVEN_UP,
                                 .result = result,
                                 .started_ms = batch->call.started_ms,
                                 .ended_ms = now_ms,
                             });
    if (fate == FATE_DELIVERED) {
        s->counts.delivered++;
        if (p->listing != LISTING_NONE)
            list(s, p, FAILURE_CLEARED, NULL, now_ms);
        return;
    }

    s->counts.failures++;
    bool is_news = now_ms - s->complained_ms >= COMPLAINT_PERIOD_MS;
    note_error(s, p, result, now_ms);
    if (fate == FATE_RETRIED) {
        if (is_news && may_complain(s, now_ms))
            complain(s, p, "will be retried", result);
        return;
    }
    if (p->listing == LISTING_FAILED)
        return;
    if ((fate == FATE_GIVEN_UP || p->listing == LISTING_NONE) && may_complain(s, now_ms))
        complain(s, p, "ran out of retries, and is on the failure list", result);
    list(s, p, fate == FATE_LISTED ? FAILURE_RETRYING : FAILURE_FAILED, result->code, now_ms);
    struct failure *failure = &g_array_index(s->failures, struct failure, s->failures->len - 1);
    failure->is_hopeless = result->verdict == CALL_HOPELESS;
    if (failure->awaits_queue && *result->request_id && s->failures->len <= UNSAVED_FAILURES_MAX)
        failure->request_id = slice_from_string(g_ref_string_new(result->request_id));
    if (fate == FATE_LISTED)
        p->listing = LISTING_RETRYING;
}

void subscription_skip(struct subscription *s, struct parcel *p, int64_t now_ms) {
    g_autofree char *text =
        g_strconcat("skipped by a user", p->last_error ? " after: " : NULL, p->last_error, NULL);
    replace_error(&p->last_error, g_ref_string_new(text));
    list(s, p, FAILURE_FAILED, SKIPPED, now_ms);
    dispatcher_give_up(&s->dispatcher, p);
}

uint64_t subscription_first_owed(const struct subscription *s) {
    uint64_t first = s->is_finished ? OFFSET_NONE : subscription_frontier(s);
    const struct cursor *c = &s->restoring;
    for (guint i = 0; c->lanes && i < c->lanes->len; i++)
        first = MIN(first, g_array_index(c->lanes, struct cursor_lane, i).resume_offset);
    if (c->runs && s->restored_runs < c->runs->len)
        first = MIN(first, g_array_index(c->runs, struct cursor_run, s->restored_runs).offset);
    return MIN(first, cursor_first_owed(&s->dispatcher.window, false));
}

/* Up to its first colon a cause is in our own words, and the rest is sealed. Thousands of calls can
 * fail between two saves, and then only the start of each cause is kept. */
static struct list seal_failures(const struct subscription *s, struct arena *arena) {
    struct failure *sealed = ARENA_NEW(arena, struct failure, s->failures->len);
    AUTO_BUFFER detail = {0};
    for (guint i = 0; i < s->failures->len; i++) {
        struct failure *failure = &sealed[i];
        *failure = g_array_index(s->failures, struct failure, i);
        struct slice rest = failure->cause;
        if (!rest.data)
            continue;
        size_t size = strcspn(rest.data, ":");
        if (size > SHORT_ERROR_BYTES)
            size = g_utf8_find_prev_char(rest.data, rest.data + SHORT_ERROR_BYTES + 1) - rest.data;
        failure->cause = slice_take(&rest, size);
        if (rest.size == 0 || i >= UNSAVED_FAILURES_MAX)
            continue;
        detail.size = 0;
        bus_log_seal_note(s->reader.log, failure_detail_place(s->subscriber), rest, &detail);
        failure->detail = arena_copy(arena, buffer_slice(&detail));
    }
    return LIST(sealed, s->failures->len);
}

/* See struct subscriber_debt. */
static uint64_t latest_time_in(const struct batch *batch) {
    int64_t latest_ms = TIME_MS_MIN;
    for (size_t i = 0; i < batch->count; i++) {
        struct event event;
        event_read(&batch->parcels[i]->record, &event);
        latest_ms = MAX(latest_ms, event.time_ms);
    }
    return 1 + latest_ms - TIME_MS_MIN;
}

static struct list offsets_in(const struct batch *batch, struct arena *arena) {
    uint64_t *offsets = ARENA_NEW(arena, uint64_t, batch->count);
    for (size_t i = 0; i < batch->count; i++)
        offsets[i] = batch->parcels[i]->record.offset;
    return LIST(offsets, batch->count);
}

void subscription_begin_save(struct subscription *s, const struct batch *delivered,
                             struct buffer *out) {
    const struct window *w = &s->dispatcher.window;
    s->failures_in_save = s->failures->len;
    s->expired_in_save = s->expired;
    s->held_in_save = s->dispatcher.held.length;
    for (size_t i = 0; delivered && i < delivered->count; i++) {
        if (delivered->parcels[i]->listing != LISTING_NONE)
            list(s, delivered->parcels[i], FAILURE_CLEARED, NULL, 0);
    }
    s->is_dirty = false;
    s->saved_frontier = subscription_frontier(s);

    AUTO_ARENA arena = {0};
    AUTO_BUFFER cursor = {0};
    cursor_write(&cursor,
                 &(struct cursor){s->saved_frontier, s->expired, s->is_finished, NULL, NULL}, w,
                 delivered);
    struct progress_command progress = {
        .subscriber = s->subscriber->record.number,
        .epoch = s->record->epoch,
        .owed_offset =
            MIN(cursor_first_owed(w, delivered), s->is_finished ? OFFSET_NONE : s->saved_frontier),
        .cursor = buffer_slice(&cursor),
        .failures = seal_failures(s, &arena),
        .latest_time = delivered && s->record->part.replay.set ? latest_time_in(delivered) : 0,
        .has_matched = subscription_has_matched(s),
        .has_lost = {s->expired > s->expired_saved, s->expired > s->expired_saved},
        .forwarded = delivered ? offsets_in(delivered, &arena) : (struct list){0},
    };
    shape_to_msgpack(command_shape(COMMAND_PROGRESS), &progress, out);
    g_array_set_size(s->failures, s->failures_in_save);
}

void subscription_end_save(struct subscription *s, bool is_saved) {
    s->is_dirty |= !is_saved;
    if (!is_saved)
        return;
    s->expired_saved = s->expired_in_save;
    for (guint i = 0; i < s->failures_in_save; i++)
        g_hash_table_remove(s->redriving,
                            GSIZE_TO_POINTER(g_array_index(s->failures, struct failure, i).offset));
    g_array_remove_range(s->failures, 0, s->failures_in_save);
    dispatcher_release(&s->dispatcher, s->held_in_save);
}
