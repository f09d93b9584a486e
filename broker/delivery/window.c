#include "broker/delivery/window.h"

#include "base/budget.h"

#define SHARED_COPY_BYTES_MIN (2 * KiB)
/* Less is not counted, so a window can always have that much. */
#define COUNTED_BYTES_STEP (8 * KiB)
/* A window grows until it holds this part of what is left for all, so some is always left. */
#define SHARE_OF_LEFT 8

struct shared_copy {
    size_t users;
    char bytes[];
};

void window_init(struct window *w) {
    *w = (struct window){
        .moving_events_max = WINDOW_MOVING_EVENTS,
        .lanes = g_hash_table_new(NULL, NULL),
        .waiting = g_sequence_new(NULL),
    };
}

void window_free(struct window *w) {
    while (w->parcels.head)
        window_remove(w, w->parcels.head->data);
    while (w->parked.head)
        g_free(g_queue_pop_head_link(&w->parked)->data);
    g_hash_table_unref(w->lanes);
    g_sequence_free(w->waiting);
}

/* The large records of stuck lanes do not count, since they can stay in the log. */
bool window_lacks_bytes(const struct window *w, unsigned quarters) {
    return 4 * MAX(w->own_bytes, w->bytes - w->stuck_bytes) >= quarters * WINDOW_BYTES ||
           (w->counted_bytes > 0 &&
            4 * w->counted_bytes >= quarters * (budget_left(BUDGET_WINDOWS) / SHARE_OF_LEFT));
}

bool window_is_filled(const struct window *w, unsigned quarters) {
    return 4 * (w->parcels.length - w->stuck_count) >= quarters * w->moving_events_max ||
           4 * (w->bytes - w->stuck_bytes) >= quarters * WINDOW_MOVING_BYTES ||
           4 * (w->parcels.length + w->parked.length) >= quarters * WINDOW_EVENTS ||
           window_lacks_bytes(w, quarters);
}

struct lane *window_find_lane(const struct window *w, uint64_t key) {
    return key ? g_hash_table_lookup(w->lanes, GSIZE_TO_POINTER(key)) : NULL;
}

struct lane *window_open_lane(struct window *w, uint64_t key) {
    struct lane *lane = window_find_lane(w, key);
    if (lane)
        return lane;
    lane = g_new(struct lane, 1);
    *lane = (struct lane){.key = key, .ready_link.data = lane, .parked_link.data = lane};
    if (key)
        g_hash_table_insert(w->lanes, GSIZE_TO_POINTER(key), lane);
    return lane;
}

bool window_close_lane_if_empty(struct window *w, struct lane *lane) {
    if (lane->count > 0 || lane->backlog > 0)
        return false;
    if (lane->key)
        g_hash_table_remove(w->lanes, GSIZE_TO_POINTER(lane->key));
    g_free(lane);
    return true;
}

static void set_stuck(struct window *w, struct lane *lane, bool is_stuck) {
    if (lane->is_stuck == is_stuck)
        return;
    lane->is_stuck = is_stuck;
    w->stuck_count += is_stuck ? lane->count : -lane->count;
    w->stuck_bytes += is_stuck ? lane->bytes : -lane->bytes;
    if (is_stuck)
        window_stop_seeking(w, lane);
}

void window_unschedule(struct window *w, struct lane *lane) {
    if (lane->is_ready) {
        g_queue_unlink(&w->ready, &lane->ready_link);
        w->ready_count -= lane->count;
        lane->is_ready = false;
    }
    g_clear_pointer(&lane->waiting, g_sequence_remove);
}

static int compare_due(const void *a, const void *b, void *unused) {
    return COMPARE(((const struct lane *)a)->due_ms, ((const struct lane *)b)->due_ms);
}

void window_schedule(struct window *w, struct lane *lane, int64_t due_ms) {
    window_unschedule(w, lane);
    set_stuck(w, lane, lane->first && lane->first->attempts.count > 0);
    w->is_hungry |= lane->backlog > 0 && !lane->is_stuck && !lane->is_seeking &&
                    lane->count <= w->moving_events_max / 8 / MAX(w->seeker_share, 1);
    if (!lane->first || lane->first->is_held)
        return;
    if (due_ms > 0) {
        lane->due_ms = due_ms;
        lane->waiting = g_sequence_insert_sorted(w->waiting, lane, compare_due, NULL);
        return;
    }
    int64_t since_ms = lane->is_stuck ? 0 : lane->first->added_ms;
    w->ready_since_ms = w->ready.length ? MIN(w->ready_since_ms, since_ms) : since_ms;
    g_queue_push_tail_link(&w->ready, &lane->ready_link);
    w->ready_count += lane->count;
    lane->is_ready = true;
}

struct lane *window_first_waiting(const struct window *w) {
    GSequenceIter *first = g_sequence_get_begin_iter(w->waiting);
    return g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
}

static size_t parcel_bytes(const struct parcel *p) {
    return sizeof *p + p->record.publisher.size + p->record.body.size;
}

static bool is_shared(const struct window *w, const struct parcel *p) {
    return w->copies && p->record.body.size >= SHARED_COPY_BYTES_MIN;
}

/* `sign` is 1 or -1, which unsigned arithmetic wraps as needed. */
static void account(struct window *w, const struct parcel *p, size_t sign) {
    struct lane *lane = p->lane;
    size_t bytes = sign * parcel_bytes(p);
    lane->count += sign;
    lane->bytes += bytes;
    w->bytes += bytes;
    w->own_bytes += sign * (sizeof *lane + (is_shared(w, p) ? sizeof *p : parcel_bytes(p)));
    budget_hold(BUDGET_WINDOWS, &w->counted_bytes,
                w->own_bytes / COUNTED_BYTES_STEP * COUNTED_BYTES_STEP);
    w->ready_count += lane->is_ready ? sign : 0;
    w->stuck_count += lane->is_stuck ? sign : 0;
    w->stuck_bytes += lane->is_stuck ? bytes : 0;
}

static void copy_record(const struct record *record, char *to) {
    memcpy(mempcpy(to, record->publisher.data, record->publisher.size), record->body.data,
           record->body.size);
}

static void point_at(struct parcel *p, const char *bytes) {
    p->record.publisher.data = bytes;
    p->record.body.data = bytes ? bytes + p->record.publisher.size : NULL;
}

static size_t copy_bytes(const struct record *record) {
    return sizeof(struct shared_copy) + record->publisher.size + record->body.size;
}

bool window_load(struct window *w, struct parcel *p, const struct record *record) {
    struct shared_copy *copy = g_hash_table_lookup(w->copies, GSIZE_TO_POINTER(p->record.offset));
    if (!copy && record) {
        copy = g_malloc(copy_bytes(record));
        budget_take(BUDGET_BODIES, copy_bytes(record));
        copy->users = 0;
        copy_record(record, copy->bytes);
        g_hash_table_insert(w->copies, GSIZE_TO_POINTER(record->offset), copy);
    }
    if (copy)
        copy->users++;
    point_at(p, copy ? copy->bytes : NULL);
    return copy;
}

static void unload(struct window *w, struct parcel *p) {
    if (!is_shared(w, p) || parcel_is_light(p))
        return;
    struct shared_copy *copy = CONTAINER_OF(p->record.publisher.data, struct shared_copy, bytes);
    if (--copy->users == 0) {
        g_hash_table_remove(w->copies, GSIZE_TO_POINTER(p->record.offset));
        budget_give_back(BUDGET_BODIES, copy_bytes(&p->record));
        g_free(copy);
    }
    point_at(p, NULL);
}

void window_lighten(struct window *w, struct parcel *p) {
    if (budget_is_spent(BUDGET_BODIES))
        unload(w, p);
}

static void free_parcel(struct window *w, struct parcel *p) {
    g_clear_pointer(&p->last_error, g_ref_string_release);
    unload(w, p);
    g_free(p);
}

struct parcel *window_add(struct window *w, const struct parcel *event, uint64_t lane_key,
                          int64_t now_ms) {
    struct lane *lane = window_open_lane(w, lane_key);
    struct parcel *p = g_malloc(is_shared(w, event) ? sizeof *p : parcel_bytes(event));
    *p = (struct parcel){
        .record = event->record,
        .version = event->version,
        .attempts = event->attempts,
        .listing = event->listing,
        .is_undecided = event->is_undecided,
        .goes_alone = event->is_undecided || event->attempts.count > event->attempts.excused,
        .added_ms = now_ms,
        .link.data = p,
        .lane = lane,
    };
    if (is_shared(w, p)) {
        window_load(w, p, budget_is_spent(BUDGET_BODIES) ? NULL : &event->record);
    } else {
        copy_record(&event->record, (char *)(p + 1));
        point_at(p, (char *)(p + 1));
    }

    g_queue_push_tail_link(&w->parcels, &p->link);
    *(lane->first ? &lane->last->next_in_lane : &lane->first) = p;
    lane->last = p;
    account(w, p, 1);
    if (lane->count == 1)
        window_schedule(w, lane, 0);
    return p;
}

bool window_remove(struct window *w, struct parcel *p) {
    struct lane *lane = p->lane;
    struct parcel *before = NULL;
    struct parcel **place = &lane->first;
    for (; *place != p; place = &before->next_in_lane)
        before = *place;
    *place = p->next_in_lane;
    if (lane->last == p)
        lane->last = before;

    account(w, p, -1);
    g_queue_unlink(&w->parcels, &p->link);
    free_parcel(w, p);
    if (lane->count == 0)
        window_unschedule(w, lane);
    return !window_close_lane_if_empty(w, lane);
}
