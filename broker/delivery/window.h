/* The events that a subscriber has read and not yet settled. It does no I/O.
 *
 * Events that must keep their order share a lane. When a lane is stuck, or slow enough to crowd out
 * the others, it is parked: it takes no more events, and remembers only where its next one lies in
 * the log and how many follow. It catches up from there later. So memory does not depend on any
 * group's backlog. */
#pragma once

#include "storage/block.h"

/* For lanes that are moving, and for all lanes together. */
#define WINDOW_MOVING_EVENTS 16384
#define WINDOW_MOVING_BYTES (8 * MiB)
#define WINDOW_EVENTS 32768
#define WINDOW_BYTES (64 * MiB)

struct attempts {
    uint32_t count;   /* That have failed. */
    uint32_t excused; /* Those of them that retry limits do not count. */
    int64_t first_ms;
};

/* How an event stands on the failure list. */
enum listing {
    LISTING_NONE,
    LISTING_RETRYING,
    LISTING_REDRIVING, /* The list keeps it, so the cursor does not. */
    LISTING_FAILED,    /* It is listed as failed, and only keeps its lane from moving on. */
};

struct parcel {
    struct record record; /* With a copy of its bytes, unless it is light. */
    uint64_t version;     /* A batch holds events of one filter version. */
    struct attempts attempts;
    GRefString *last_error; /* NULL if it has not failed since the daemon started. */
    enum listing listing;
    bool is_undecided; /* By its filter. It goes to the failure list, and not to the target. */
    bool goes_alone;
    bool in_flight;
    bool is_held; /* Until the failure list has it for certain. */
    /* For the one settling of its batch, or trimming of it, that comes next. */
    bool is_left_out;
    const struct call_result *refusal; /* Of this event alone. */
    const struct consignment *transformed;
    int64_t added_ms;
    GList link;
    struct lane *lane;
    struct parcel *next_in_lane;
};

/* While memory is short, a large event's bytes stay in the log until it is to be sent. */
static inline bool parcel_is_light(const struct parcel *p) {
    return !p->record.body.data;
}

/* For sorting pointers to parcels by offset. */
static inline int compare_parcels(const void *a, const void *b) {
    return COMPARE((*(struct parcel *const *)a)->record.offset,
                   (*(struct parcel *const *)b)->record.offset);
}

/* It exists while it has parcels or is parked. */
struct lane {
    /* 0: it has one parcel, ordered with no other. A group's is odd. Others hold redriven events,
     * and are never parked. */
    uint64_t key;
    struct parcel *first;
    struct parcel *last;
    size_t count;
    size_t bytes;
    bool is_stuck; /* Its first parcel has failed. */

    /* A lane with parcels is ready, waiting to retry, in a batch, or led by a held parcel. */
    bool is_ready;
    GList ready_link;
    GSequenceIter *waiting;
    int64_t due_ms;
    size_t in_batch;
    bool has_refusal; /* While its batch is being settled. */

    uint64_t backlog; /* Its events that are only in the log. It is parked if there are any. */
    uint64_t resume_offset; /* None of them is before this. */
    bool is_seeking;        /* It takes part in the current catch-up. */
    GList parked_link;
};

struct window {
    size_t moving_events_max;
    GQueue parcels; /* In no order. */
    size_t bytes;
    size_t own_bytes;     /* Without the records that are in `copies`, or only in the log. */
    size_t counted_bytes; /* Those, as the budget counts them. */
    size_t stuck_count;   /* The parcels of stuck lanes, and their bytes. */
    size_t stuck_bytes;
    GHashTable *lanes;
    /* By offset: large records, which all the windows of a bus and loop share. May be NULL. */
    GHashTable *copies;

    GQueue ready;
    size_t ready_count;     /* Their parcels. */
    int64_t ready_since_ms; /* When the oldest of them came; 0 if one is a retry. */
    GSequence *waiting;     /* Lanes, by the time of their retry. */

    GQueue parked;
    uint64_t backlog; /* Of all lanes. */
    bool is_hungry;   /* A parked lane is running out of parcels. */
    size_t seekers;
    size_t seeker_share; /* How many lanes shared the room when the catch-up began. */
};

void window_init(struct window *w);
void window_free(struct window *w);

/* Whether it is filled to that many quarters of its limits. */
bool window_is_filled(const struct window *w, unsigned quarters);

/* Copies the event's record, version, attempts and listing. Within a lane, offsets must rise. */
struct parcel *window_add(struct window *w, const struct parcel *event, uint64_t lane_key,
                          int64_t now_ms);

/* Gives a light parcel its bytes. Without `record` it fails, unless another parcel has them. */
bool window_load(struct window *w, struct parcel *p, const struct record *record);

/* Makes it light, if it is large and memory is short. */
void window_lighten(struct window *w, struct parcel *p);

/* Frees the parcel. False if its lane has gone with it. */
bool window_remove(struct window *w, struct parcel *p);

/* Moves a lane that is in no batch: to the ready queue if `due_ms` is 0, else to wait until then.
 */
void window_schedule(struct window *w, struct lane *lane, int64_t due_ms);

/* Takes a lane out of whichever queue it is in. */
void window_unschedule(struct window *w, struct lane *lane);

/* NULL if no lane waits. */
struct lane *window_first_waiting(const struct window *w);

/* Parking; see window_parking.c. */

/* Parks the lane, or leaves it parked, with `count` more events from `offset` on. */
void window_park(struct window *w, uint64_t lane_key, uint64_t offset, uint64_t count);

/* For the next event in the log: true if its lane is, or now gets, parked and has counted it. */
bool window_defer(struct window *w, uint64_t lane_key, uint64_t offset);

/* Sends the tails of stuck lanes back to the log, and with `slow_before_ms`, those of long lanes
 * whose first parcel came before then. Each keeps `keep` parcels. */
void window_shed(struct window *w, size_t keep, int64_t slow_before_ms);

/* A catch-up is one pass over the log for all the parked lanes that can take more. This starts one
 * if it is needed, and gives its first offset. It is over when there are no more `seekers`. */
bool window_begin_catch_up(struct window *w, uint64_t *ret_offset);

/* Whether the record at `offset` is that lane's next. */
bool window_seeks(const struct window *w, uint64_t lane_key, uint64_t offset);

/* Adds that record. */
void window_catch_up(struct window *w, const struct parcel *event, uint64_t lane_key,
                     int64_t now_ms);

/* The pass has reached the end of what was read. Returns how many events the seekers still lack,
 * which can only be because they have expired. */
uint64_t window_end_catch_up(struct window *w);

/* For window.c and window_parking.c. */
struct lane *window_find_lane(const struct window *w, uint64_t key);
struct lane *window_open_lane(struct window *w, uint64_t key);
bool window_close_lane_if_empty(struct window *w, struct lane *lane);
bool window_lacks_bytes(const struct window *w, unsigned quarters);
void window_stop_seeking(struct window *w, struct lane *lane);
