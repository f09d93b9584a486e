/* Decides which of a subscriber's events go out together, and when. It does no I/O, and is given
 * the time and its seed.
 *
 * Events that must keep their order share a lane, and a lane is in one batch at a time. So lanes
 * run in parallel, and one that is waiting to retry holds back only itself. */
#pragma once

#include "broker/delivery/cursor.h"
#include "broker/targets/http_client.h"

#define BACKOFF_FIRST_MS 1000
#define BACKOFF_MAX_MS 300000
#define BATCH_BYTES_MAX MiB /* Unless one event is larger. */
#define NEVER INT64_MAX

struct dispatch_policy {
    size_t batch_size;
    int64_t batch_window_ms;
    bool retries_end;
    uint32_t retries_max;
    int64_t age_max_ms; /* From the first attempt. */
};

/* An event on its way. */
struct parcel {
    uint64_t offset;
    uint64_t group_sequence;
    struct slice group_id;
    struct slice payload;
    struct attempts attempts;

    /* The dispatcher's own. */
    GList link;
    struct lane *lane;
    struct parcel *next_in_lane;
    int64_t added_ms;
    bool goes_alone;
};

struct batch {
    int64_t taken_ms;
    size_t count;
    struct parcel *parcels[]; /* In order of offset. */
};

struct dispatcher {
    struct dispatch_policy policy;
    GQueue parcels; /* Every unsettled one, in order of offset. */
    size_t bytes;   /* That they take. */

    GHashTable *lanes;
    GQueue ready;       /* Lanes that could go now. */
    size_t ready_count; /* Their parcels. */
    int64_t window_end_ms;
    GSequence *waiting; /* Lanes, by the time of their retry. */
    GRand *jitter;
};

void dispatcher_init(struct dispatcher *d, const struct dispatch_policy *policy, uint32_t seed);

/* Batches that were not settled are still the caller's to g_free(). */
void dispatcher_free(struct dispatcher *d);

/* Copies the event's first five members. Offsets must rise. An empty `lane_key` orders it with
 * no other. */
void dispatcher_add(struct dispatcher *d, const struct parcel *event, struct slice lane_key,
                    int64_t now_ms);

/* The next batch that is due, or NULL. With `hurry` it does not wait for a batch to fill. */
struct batch *dispatcher_take(struct dispatcher *d, int64_t now_ms, bool hurry);

/* When dispatcher_take(), having given NULL, may next give a batch by itself; or NEVER. */
int64_t dispatcher_next_due_ms(const struct dispatcher *d);

/* Ends and frees a batch. Each event that has run out of retries goes to `on_exhausted`. */
void dispatcher_settle(struct dispatcher *d, struct batch *batch, const struct call_result *result,
                       int64_t now_ms, void (*on_exhausted)(void *context, const struct parcel *),
                       void *context);

/* Appends the stored form of `cursor` with the unsettled events. */
void dispatcher_save(const struct dispatcher *d, const struct cursor *cursor, struct buffer *out);
