/* The reading that a subscription does for itself, behind its frontier: restoring its window after
 * a restart, catching up parked lanes, and redriving. */
#include <inttypes.h>

#include "base/log.h"
#include "broker/delivery/subscription.h"

/* A share of reading, in records, where this many bytes count as one more. */
#define READ_SHARE 4096
#define BYTES_PER_RECORD 512
#define BLOCK_COST (BLOCK_BYTES / BYTES_PER_RECORD)

#define REDRIVING_MAX 4096

void subscription_count_expired(struct subscription *s, uint64_t count) {
    if (count == 0)
        return;
    s->expired += count;
    s->is_dirty = true;
    log_error("subscriber %.*s: %" PRIu64 " events expired before they could be delivered",
              SLICE_ARGS(s->subscriber->record.name), count);
}

void subscription_skip_expired(struct subscription *s) {
    uint64_t kept = s->reader.log->kept_offset;
    ASSERT(!s->feed && kept > s->own_frontier);
    subscription_count_expired(s, kept - s->own_frontier);
    s->own_frontier = kept;
}

/* 1: `ret` is the event. 0: it has expired. Negative: it cannot be read for now. */
static int read_event(struct subscription *s, uint64_t offset, struct event *ret, int64_t now_ms) {
    struct error error;
    s->reader.offset = offset;
    int r = log_reader_next(&s->reader, &error);
    if (r == -ERANGE)
        return 0;
    if (r < 0) {
        log_error("subscriber %.*s is waiting: %s", SLICE_ARGS(s->subscriber->record.name),
                  error.text);
        s->read_again_ms = read_retry_time(s->read_again_ms, now_ms);
        return r;
    }
    ASSERT(r == 1);
    event_read(&s->reader.record, ret);
    return 1;
}

static int cost_of(const struct event *event) {
    return 1 + (int)(event->record->body.size / BYTES_PER_RECORD);
}

static struct parcel parcel_of(const struct subscription *s, const struct event *event) {
    size_t index = subscriber_version_index(s->record, event->record->offset);
    return (struct parcel){.record = *event->record,
                           .version = subscriber_version(s->record, index).first_offset};
}

static void restore(struct subscription *s, int64_t now_ms) {
    struct cursor *c = &s->restoring;
    struct window *w = &s->dispatcher.window;
    uint64_t expired = 0;
    for (int share = READ_SHARE; share > 0 && s->restored_runs < c->runs->len;) {
        struct cursor_run *run = &g_array_index(c->runs, struct cursor_run, s->restored_runs);
        if (run->offset >= s->reader.rest_end)
            share -= BLOCK_COST;
        struct event event;
        int r = read_event(s, run->offset, &event, now_ms);
        if (r < 0)
            break;
        if (r > 0) {
            struct parcel parcel = parcel_of(s, &event);
            parcel.is_undecided = match_rule_decide(subscription_rule_at(s, run->offset), &event) ==
                                  VERDICT_UNDECIDED;
            parcel.attempts = run->attempts;
            parcel.listing = run->is_listed ? LISTING_RETRYING : LISTING_NONE;
            window_add(w, &parcel, subscription_lane_key(s, &event), now_ms);
        }
        expired += r == 0 && !run->is_listed; /* The failure list counts its own. */
        run->offset++;
        s->restored_runs += --run->count == 0;
    }
    subscription_count_expired(s, expired);
    if (s->restored_runs < c->runs->len)
        return;
    for (guint i = 0; i < c->lanes->len; i++) {
        const struct cursor_lane *lane = &g_array_index(c->lanes, struct cursor_lane, i);
        window_park(w, lane->key, lane->resume_offset, lane->backlog);
    }
    cursor_free(c);
}

static void catch_up(struct subscription *s, int64_t now_ms) {
    struct window *w = &s->dispatcher.window;
    for (int share = READ_SHARE; share > 0 && w->seekers > 0;) {
        uint64_t offset = s->catch_up_offset = MAX(s->catch_up_offset, s->reader.log->kept_offset);
        if (offset >= subscription_frontier(s)) {
            subscription_count_expired(s, window_end_catch_up(w));
            return;
        }
        struct event event;
        int r = read_event(s, offset, &event, now_ms);
        if (r <= 0)
            return;
        s->catch_up_offset++;
        share -= cost_of(&event);

        uint64_t key = subscription_lane_key(s, &event);
        if (!window_seeks(w, key, offset))
            continue;
        const struct match_rule *rule = subscription_rule_at(s, offset);
        if (event.record->time_ms >
            number_or(s->record->definition.point_in_time.end_ms, INT64_MAX))
            continue;
        enum verdict verdict = match_rule_decide(rule, &event);
        if (verdict != VERDICT_NO)
            window_catch_up(w,
                            &(struct parcel){.record = *event.record,
                                             .version = rule->first_offset,
                                             .is_undecided = verdict == VERDICT_UNDECIDED},
                            key, now_ms);
    }
}

static void drop_expired(struct subscription *s, struct parcel *p) {
    struct window *w = &s->dispatcher.window;
    struct lane *lane = p->lane;
    subscription_count_expired(s, p->listing == LISTING_NONE); /* The list counts its own. */
    g_hash_table_remove(s->redriving, GSIZE_TO_POINTER(p->record.offset));
    s->is_dirty = true;
    if (window_remove(w, p))
        window_schedule(w, lane, 0);
}

bool subscription_load(struct subscription *s, struct batch *batch, int64_t now_ms) {
    struct window *w = &s->dispatcher.window;
    for (size_t i = 0; i < batch->count; i++) {
        struct parcel *p = batch->parcels[i];
        if (!parcel_is_light(p) || window_load(w, p, NULL))
            continue;
        struct event event;
        s->reader.uses_cache = true;
        int r =
            s->read_again_ms > now_ms ? -EAGAIN : read_event(s, p->record.offset, &event, now_ms);
        s->reader.uses_cache = false;
        if (r <= 0) {
            dispatcher_settle(&s->dispatcher, batch, &(struct call_result){.verdict = CALL_PUT_OFF},
                              now_ms);
            if (r == 0)
                drop_expired(s, p);
            return false;
        }
        window_load(w, p, event.record);
    }
    log_reader_rest(&s->reader);
    return true;
}

int64_t subscription_read(struct subscription *s, int64_t now_ms) {
    struct window *w = &s->dispatcher.window;
    if (subscription_has_expired(s))
        subscription_skip_expired(s);
    if (s->read_again_ms <= now_ms) {
        if (!subscription_is_restored(s))
            restore(s, now_ms);
        else if (w->seekers > 0 ||
                 (!s->is_stopped && window_begin_catch_up(w, &s->catch_up_offset)))
            catch_up(s, now_ms);
    }
    log_reader_rest(&s->reader);
    if (!subscription_is_restored(s) || w->seekers > 0 ||
        (!s->is_stopped && window_begin_catch_up(w, &s->catch_up_offset)))
        return MAX(now_ms, s->read_again_ms);
    if (w->backlog == 0 && g_hash_table_size(s->redriving) == 0)
        log_reader_release(&s->reader);
    return s->read_again_ms > now_ms ? s->read_again_ms : NEVER;
}

/* It may fill the window beyond where the feed stops, or a busy bus would starve it. */
bool subscription_can_redrive(const struct subscription *s, int64_t now_ms) {
    return !s->is_stopped && subscription_is_restored(s) && s->read_again_ms <= now_ms &&
           g_hash_table_size(s->redriving) < REDRIVING_MAX &&
           !window_is_filled(&s->dispatcher.window, 5);
}

bool subscription_redrive(struct subscription *s, uint64_t offset, int64_t now_ms) {
    if (g_hash_table_contains(s->redriving, GSIZE_TO_POINTER(offset)))
        return true;
    struct event event;
    int r = subscription_can_redrive(s, now_ms) ? read_event(s, offset, &event, now_ms) : -EAGAIN;
    if (r <= 0)
        return r == 0;
    struct parcel parcel = parcel_of(s, &event);
    parcel.listing = LISTING_REDRIVING;
    /* In a lane beside their group's, since that has moved on. Only these keys are even. */
    uint64_t key = subscription_lane_key(s, &event);
    window_add(&s->dispatcher.window, &parcel, key ? (key - 1) | 2 : 0, now_ms);
    g_hash_table_add(s->redriving, GSIZE_TO_POINTER(offset));
    return true;
}
