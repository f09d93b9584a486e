#include "broker/delivery/dispatcher.h"

#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

/* It exists while it has parcels, and is then ready, waiting, or in a batch. */
struct lane {
    struct slice key; /* First, so that a lane is its own key in a hash table. */
    struct parcel *first;
    struct parcel *last;
    size_t count;
    size_t in_batch;
    bool is_ready;
    GList link;
    int64_t due_ms;
};

static guint hash_key(const void *key) {
    const struct slice *text = key;
    return (guint)XXH3_64bits(text->data, text->size);
}

static gboolean equal_keys(const void *a, const void *b) {
    return slice_equal(*(const struct slice *)a, *(const struct slice *)b);
}

void dispatcher_init(struct dispatcher *d, const struct dispatch_policy *policy, uint32_t seed) {
    *d = (struct dispatcher){
        .policy = *policy,
        .lanes = g_hash_table_new(hash_key, equal_keys),
        .window_end_ms = NEVER,
        .waiting = g_sequence_new(NULL),
        .jitter = g_rand_new_with_seed(seed),
    };
}

static size_t parcel_bytes(const struct parcel *p) {
    return sizeof *p + p->group_id.size + p->payload.size;
}

/* False if it was the lane's last, and the lane is gone too. */
static bool remove_parcel(struct dispatcher *d, struct parcel *p) {
    struct lane *lane = p->lane;
    struct parcel *before = NULL;
    struct parcel **place = &lane->first;
    for (; *place != p; place = &before->next_in_lane)
        before = *place;
    *place = p->next_in_lane;
    if (lane->last == p)
        lane->last = before;

    g_queue_unlink(&d->parcels, &p->link);
    d->bytes -= parcel_bytes(p);
    g_free(p);
    if (--lane->count > 0)
        return true;
    if (lane->key.size > 0)
        g_hash_table_remove(d->lanes, lane);
    g_free(lane);
    return false;
}

void dispatcher_free(struct dispatcher *d) {
    while (d->parcels.head)
        remove_parcel(d, d->parcels.head->data);
    g_hash_table_unref(d->lanes);
    g_sequence_free(d->waiting);
    g_rand_free(d->jitter);
}

static void make_ready(struct dispatcher *d, struct lane *lane) {
    const struct parcel *first = lane->first;
    lane->is_ready = true;
    g_queue_push_tail_link(&d->ready, &lane->link);
    d->ready_count += lane->count;
    int64_t window_ms = first->attempts.count > 0 ? 0 : d->policy.batch_window_ms;
    d->window_end_ms = MIN(d->window_end_ms, first->added_ms + window_ms);
}

/* Copies `text` to `*room`, and moves that past it. */
static struct slice place_text(char **room, struct slice text) {
    struct slice copy = slice_make(*room, text.size);
    if (text.size > 0)
        *room = mempcpy(*room, text.data, text.size);
    return copy;
}

void dispatcher_add(struct dispatcher *d, const struct parcel *event, struct slice lane_key,
                    int64_t now_ms) {
    struct parcel *p = g_malloc(parcel_bytes(event));
    *p = (struct parcel){.offset = event->offset,
                         .group_sequence = event->group_sequence,
                         .attempts = event->attempts,
                         .link.data = p,
                         .added_ms = now_ms};
    char *room = (char *)(p + 1);
    p->group_id = place_text(&room, event->group_id);
    p->payload = place_text(&room, event->payload);
    g_queue_push_tail_link(&d->parcels, &p->link);
    d->bytes += parcel_bytes(p);

    struct lane *lane = lane_key.size > 0 ? g_hash_table_lookup(d->lanes, &lane_key) : NULL;
    if (lane) {
        p->lane = lane;
        lane->last = lane->last->next_in_lane = p;
        lane->count++;
        d->ready_count += lane->is_ready;
        return;
    }
    lane = p->lane = g_malloc(sizeof *lane + lane_key.size);
    room = (char *)(lane + 1);
    *lane = (struct lane){
        .key = place_text(&room, lane_key), .first = p, .last = p, .count = 1, .link.data = lane};
    if (lane_key.size > 0)
        g_hash_table_add(d->lanes, lane);
    make_ready(d, lane);
}

static struct lane *first_waiting(const struct dispatcher *d) {
    GSequenceIter *first = g_sequence_get_begin_iter(d->waiting);
    return g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
}

static bool has_room(const struct dispatcher *d, const struct batch *batch, size_t bytes,
                     const struct parcel *p) {
    return batch->count == 0 ||
           (batch->count < d->policy.batch_size && bytes + p->payload.size < BATCH_BYTES_MAX &&
            !p->goes_alone && !batch->parcels[0]->goes_alone);
}

static int compare_offsets(const void *a, const void *b) {
    return COMPARE((*(struct parcel *const *)a)->offset, (*(struct parcel *const *)b)->offset);
}

struct batch *dispatcher_take(struct dispatcher *d, int64_t now_ms, bool hurry) {
    for (struct lane *lane; (lane = first_waiting(d)) && lane->due_ms <= now_ms;) {
        g_sequence_remove(g_sequence_get_begin_iter(d->waiting));
        make_ready(d, lane);
    }
    if (d->ready_count == 0 ||
        (d->ready_count < d->policy.batch_size && now_ms < d->window_end_ms && !hurry))
        return NULL;

    struct batch *batch =
        g_malloc(sizeof *batch + MIN(d->ready_count, d->policy.batch_size) * sizeof(void *));
    *batch = (struct batch){.taken_ms = now_ms};
    size_t bytes = 1; /* Of an array's brackets and commas. */
    bool is_sorted = true;
    for (struct lane *lane;
         (lane = g_queue_peek_head(&d->ready)) && has_room(d, batch, bytes, lane->first);) {
        g_queue_pop_head_link(&d->ready);
        lane->is_ready = false;
        d->ready_count -= lane->count;
        is_sorted &=
            batch->count == 0 || batch->parcels[batch->count - 1]->offset < lane->first->offset;
        for (struct parcel *p = lane->first; p && has_room(d, batch, bytes, p);
             p = p->next_in_lane) {
            batch->parcels[batch->count++] = p;
            bytes += p->payload.size + 1;
            lane->in_batch++;
        }
    }
    if (d->ready_count == 0)
        d->window_end_ms = NEVER;
    if (!is_sorted)
        qsort(batch->parcels, batch->count, sizeof(void *), compare_offsets);
    return batch;
}

int64_t dispatcher_next_due_ms(const struct dispatcher *d) {
    const struct lane *lane = first_waiting(d);
    return MIN(d->window_end_ms, lane ? lane->due_ms : NEVER);
}

/* Counts a failed attempt. True if it was the last. */
static bool count_failure(const struct dispatcher *d, struct parcel *p, const struct batch *batch,
                          const struct call_result *result, int64_t now_ms) {
    if (result->verdict == CALL_NOT_MADE)
        return false;
    if (p->attempts.count++ == 0)
        p->attempts.first_ms = batch->taken_ms;
    /* Any one event may be why the target refused. Alone, each stands or falls by itself. */
    p->goes_alone |= result->verdict == CALL_REFUSED;
    return d->policy.retries_end && (p->attempts.count > d->policy.retries_max ||
                                     now_ms - p->attempts.first_ms >= d->policy.age_max_ms);
}

static int compare_due(const void *a, const void *b, void *unused) {
    return COMPARE(((const struct lane *)a)->due_ms, ((const struct lane *)b)->due_ms);
}

static void schedule_retry(struct dispatcher *d, struct lane *lane,
                           const struct call_result *result, double jitter, int64_t now_ms) {
    const struct attempts *attempts = &lane->first->attempts;
    unsigned doublings = CLAMP(attempts->count, 1, 20) - 1;
    int64_t backoff_ms = MIN((int64_t)BACKOFF_FIRST_MS << doublings, BACKOFF_MAX_MS);
    lane->due_ms = now_ms + MAX((int64_t)((double)backoff_ms * jitter), result->retry_after_ms);
    if (d->policy.retries_end && result->verdict != CALL_NOT_MADE)
        lane->due_ms = MIN(lane->due_ms, attempts->first_ms + d->policy.age_max_ms);
    g_sequence_insert_sorted(d->waiting, lane, compare_due, NULL);
}

void dispatcher_settle(struct dispatcher *d, struct batch *batch, const struct call_result *result,
                       int64_t now_ms, void (*on_exhausted)(void *context, const struct parcel *),
                       void *context) {
    bool failed = result->verdict != CALL_SUCCEEDED;
    uint64_t last_offset = batch->parcels[batch->count - 1]->offset;
    double jitter = failed ? g_rand_double_range(d->jitter, 0.75, 1) : 0;
    for (size_t i = 0; i < batch->count; i++) {
        struct parcel *p = batch->parcels[i];
        struct lane *lane = p->lane;
        bool exhausted = failed && count_failure(d, p, batch, result, now_ms);
        if (exhausted)
            on_exhausted(context, p);
        if ((exhausted || !failed) && !remove_parcel(d, p))
            continue;
        if (--lane->in_batch > 0)
            continue;
        bool first_has_failed = lane->first->attempts.count > 0 || result->verdict == CALL_NOT_MADE;
        if (failed && first_has_failed && lane->first->offset <= last_offset)
            schedule_retry(d, lane, result, jitter, now_ms);
        else
            make_ready(d, lane);
    }
    g_free(batch);
}

void dispatcher_save(const struct dispatcher *d, const struct cursor *cursor, struct buffer *out) {
    struct cursor_writer writer = cursor_write_begin(cursor, out);
    for (const GList *link = d->parcels.head; link; link = link->next) {
        const struct parcel *p = link->data;
        cursor_write_owed(&writer, p->offset, p->attempts);
    }
    cursor_write_end(&writer, cursor);
}
