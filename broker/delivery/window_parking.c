#include "broker/delivery/window.h"

/* A stuck lane takes events up to this, so that a brief failure costs no second read of the log. */
#define STUCK_LANE_EVENTS 256
#define STUCK_LANE_BYTES (256 * KiB)

void window_stop_seeking(struct window *w, struct lane *lane) {
    w->seekers -= lane->is_seeking;
    lane->is_seeking = false;
}

void window_park(struct window *w, uint64_t lane_key, uint64_t offset, uint64_t count) {
    struct lane *lane = window_open_lane(w, lane_key);
    if (lane->backlog == 0)
        g_queue_push_tail_link(&w->parked, &lane->parked_link);
    if (lane->backlog == 0 || offset < lane->resume_offset) {
        window_stop_seeking(w, lane);
        lane->resume_offset = offset;
        w->is_hungry |= lane->count == 0;
    }
    lane->backlog += count;
    w->backlog += count;
}

/* Counts events off the backlog, and unparks the lane when none are left. */
static void reduce_backlog(struct window *w, struct lane *lane, uint64_t count) {
    w->backlog -= count;
    lane->backlog -= count;
    if (lane->backlog > 0)
        return;
    window_stop_seeking(w, lane);
    g_queue_unlink(&w->parked, &lane->parked_link);
    window_close_lane_if_empty(w, lane);
}

bool window_defer(struct window *w, uint64_t lane_key, uint64_t offset) {
    if (w->stuck_count == 0 && w->backlog == 0)
        return false;
    const struct lane *lane = window_find_lane(w, lane_key);
    if (!lane || (lane->backlog == 0 && !(lane->is_stuck && (lane->count >= STUCK_LANE_EVENTS ||
                                                             lane->bytes >= STUCK_LANE_BYTES))))
        return false;
    window_park(w, lane_key, offset, 1);
    return true;
}

/* Parcels with a history stay, since the log does not have it. They lead their lane. */
static void shed_tail(struct window *w, struct lane *lane, size_t keep) {
    struct parcel *last = lane->first;
    for (size_t kept = 1; last->next_in_lane; kept++, last = last->next_in_lane) {
        const struct parcel *next = last->next_in_lane;
        if (kept >= keep && !next->in_flight && next->attempts.count == 0)
            break;
    }
    while (last->next_in_lane) {
        struct parcel *p = last->next_in_lane;
        window_park(w, lane->key, p->record.offset, 1);
        /* With the lane's head set aside, removal need not walk to it. */
        struct parcel *first = lane->first;
        lane->first = last;
        window_remove(w, p);
        lane->first = first;
    }
}

void window_shed(struct window *w, size_t keep, int64_t slow_before_ms) {
    GHashTableIter lanes;
    g_hash_table_iter_init(&lanes, w->lanes);
    for (struct lane *lane; g_hash_table_iter_next(&lanes, NULL, (void **)&lane);) {
        if (lane->count < 2 || lane->key % 2 == 0)
            continue;
        bool is_long =
            16 * lane->count > w->moving_events_max || 16 * lane->bytes > WINDOW_MOVING_BYTES;
        if (lane->is_stuck)
            shed_tail(w, lane, 1);
        else if (is_long && lane->first->added_ms < slow_before_ms)
            shed_tail(w, lane, 4 * lane->bytes > WINDOW_MOVING_BYTES ? 1 : keep);
    }
}

/* Lanes that catch up share half the room of moving lanes, but each gets at least one event. */
static bool has_its_share(const struct window *w, const struct lane *lane) {
    return lane->count > 0 && (2 * lane->count * w->seeker_share >= w->moving_events_max ||
                               2 * lane->bytes * w->seeker_share >= WINDOW_MOVING_BYTES);
}

bool window_begin_catch_up(struct window *w, uint64_t *ret_offset) {
    if (!w->is_hungry || w->seekers > 0)
        return false;
    /* With no room, it is left hungry until moving lanes have made some. */
    if (window_lacks_bytes(w, 4) && w->parcels.length > w->stuck_count)
        return false;
    w->is_hungry = false;
    w->seeker_share = 0;
    for (const GList *link = w->parked.head; link; link = link->next)
        w->seeker_share += !((const struct lane *)link->data)->is_stuck;

    *ret_offset = UINT64_MAX;
    for (const GList *link = w->parked.head; link; link = link->next) {
        struct lane *lane = link->data;
        if (lane->is_stuck || has_its_share(w, lane))
            continue;
        lane->is_seeking = true;
        w->seekers++;
        *ret_offset = MIN(*ret_offset, lane->resume_offset);
    }
    return w->seekers > 0;
}

bool window_seeks(const struct window *w, uint64_t lane_key, uint64_t offset) {
    const struct lane *lane = window_find_lane(w, lane_key);
    return lane && lane->is_seeking && offset >= lane->resume_offset;
}

void window_catch_up(struct window *w, const struct parcel *event, uint64_t lane_key,
                     int64_t now_ms) {
    struct lane *lane = window_add(w, event, lane_key, now_ms)->lane;
    lane->resume_offset = event->record.offset + 1;
    if (has_its_share(w, lane))
        window_stop_seeking(w, lane);
    reduce_backlog(w, lane, 1);
    if (!window_lacks_bytes(w, 4))
        return;
    for (const GList *link = w->parked.head; link; link = link->next)
        window_stop_seeking(w, link->data);
    w->is_hungry = true;
}

uint64_t window_end_catch_up(struct window *w) {
    uint64_t lacking = 0;
    for (const GList *link = w->parked.head; link;) {
        struct lane *lane = link->data;
        link = link->next;
        if (lane->is_seeking) {
            lacking += lane->backlog;
            reduce_backlog(w, lane, lane->backlog);
        }
    }
    return lacking;
}
