/* A queue's replicated state. The bodies are in its log, which apply never reads. A message's id is
 * the offset at which it entered, and it is in exactly one of four places:
 *
 * - Waiting: on disk, by the time when it is due. On a standard queue, a second's worth of messages
 *   is one row. On a FIFO queue only the first of each group is here.
 * - Chained: on disk, behind the others of its FIFO group.
 * - Unsorted: on disk, in order of arrival, on a FIFO queue that has plenty to hand out already.
 *   Groups' rows lie at random in the store, so with a million of them a checkpoint would
 *   rewrite a page for each message.
 * - Leased: in memory and in checkpoints, once it has been received. There are at most
 *   QUEUE_LEASES_MAX.
 *
 * So neither memory nor the time of a receive depends on the backlog. A bitmap tells which places
 * in the log are alive, and thereby what can be trimmed, and what is worth copying forward. */
#pragma once

#include "base/limits.h"
#include "broker/state/state.h"

#define QUEUE_TAKEN_MAX 100
/* How long a message is hidden while it is being carried to another queue. */
#define CLAIM_MS 5000

/* Its row in TABLE_PROGRESS. */
struct queue_totals {
    uint64_t generation; /* Owns its other rows. A purge starts a new one. */
    uint64_t message_count;
    uint64_t delayed_count; /* With those that have come due since it was last tended. */
    uint64_t waiting_rows;
    uint64_t receipts;
    uint64_t prefers_waiting; /* Leases that ran out take turns with waiting messages. */
    uint64_t moved_below;     /* Only lower ids can have been copied forward. */
    uint64_t logged_bytes;    /* These two in rounded sizes. */
    uint64_t alive_bytes;
    int64_t tail_due_ms; /* The waiting row that the next message may join, or 0. */
    uint64_t tail_id;
    int64_t oldest_lease_ms; /* No leased message was sent before this. */
    uint64_t task_moved_count;
    uint64_t task_end_id; /* The newest task moves only messages with lower ids. */
};

/* A message that is waiting or chained, or a run of them with rising ids. */
struct pending {
    uint64_t id;
    uint64_t count;
    uint64_t group;
    int64_t sent_ms;
    int64_t due_ms;
};

struct waiting {
    struct store_key key;
    struct pending run;
};

/* Its row in TABLE_LEASES. */
struct lease_row {
    uint64_t id;
    uint64_t group;
    int64_t sent_ms;
    int64_t visible_ms;
    int64_t received_ms;
    int64_t first_received_ms;
    uint64_t receive_count;
    uint64_t receipt;
    uint64_t attempt; /* While that receive can be repeated: its key, size, and this one's place. */
    uint32_t attempt_size;
    uint32_t attempt_place;
};

struct lease {
    struct lease_row row;
    GSequenceIter *received; /* These two are NULL while it is not in that sequence. */
    GSequenceIter *head;
    struct lease *next_in_group;
    GList dirty_link;
    bool is_stored;
};

/* What is known of the first row of an ordered table. It only saves searches. */
struct first_row {
    struct store_key key; /* That row's, or else none is before it. */
    enum {
        FIRST_UNKNOWN,
        FIRST_EXACT,
        FIRST_NONE
    } state;
};

struct queue {
    struct state *state;
    struct bus_state *bus;
    struct queue_totals totals;
    struct first_row first_waiting;
    struct first_row first_age;
    struct first_row first_delayed;
    struct first_row first_alive;
    uint64_t unsorted_count;

    GHashTable *leases;   /* By id. */
    GSequence *received;  /* By when they are visible. */
    GSequence *heads;     /* On a FIFO queue, the first of each group, likewise. */
    GHashTable *groups;   /* By group: its first lease. */
    GHashTable *attempts; /* By key: a GPtrArray of leases. */
    GQueue dirty;

    /* Housekeeping, which apply's results do not depend on. */
    bool is_stirred;
    bool is_being_copied;
    bool has_stood_still;   /* Its floor, between the last two looks. */
    uint64_t expired_count; /* That the log has not been told of. */
    uint64_t seen_floor;
    int64_t seen_ms;
};

struct taken {
    uint64_t id;
    uint64_t place; /* In the log. */
    uint64_t receive_count;
    int64_t first_received_ms;
    bool is_claimed; /* It is to be carried away, and not handed out. */
};

enum claim_result {
    CLAIM_DONE,
    CLAIM_GONE,
    CLAIM_EXPIRED,
    CLAIM_TOO_LONG,
};

struct queue_counts {
    uint64_t visible;
    uint64_t in_flight;
    uint64_t delayed;
};

struct queue_outcome {
    /* Of a receive. `taken` is the caller's, with room for the count that it asked for,
     * and without a task for QUEUE_BATCH_MAX more. */
    struct taken *taken;
    size_t taken_count;
    uint64_t receipt;
    uint64_t dead_letter_queue;

    uint8_t results[QUEUE_TAKEN_MAX]; /* Of a settle: enum claim_result. */

    bool has_more; /* The step was cut short. Otherwise, after a tend, the counts are exact. */
    struct queue_counts counts;
};

static inline const struct queue_settings *queue_settings_of(const struct queue *q) {
    return &q->bus->resource->record.queue.settings;
}

static inline struct bus_log *queue_log(const struct queue *q) {
    return q->bus->resource->log;
}

/* NULL if there is no such queue. */
static inline struct queue *state_find_queue(const struct state *s, uint64_t number) {
    const struct bus_state *bus = state_find_bus(s, number);
    return bus ? bus->queue : NULL;
}

/* queue.c */

/* Sets `bus->queue`. */
void queue_open(struct state *s, struct bus_state *bus, const struct queue_totals *totals);
/* Deletes its rows, ahead of queue_free(). */
void queue_close(struct queue *q);
void queue_free(struct queue *q);
void queue_purge(struct queue *q);

/* Puts what is only in memory into the overlay, ahead of a checkpoint. */
void queue_save(struct queue *q);

/* Marks it as changed, and as worth another look for those who wait. */
void queue_stir(struct queue *q);

/* Appends a new message. */
void queue_add(struct queue *q, const struct publish_item *item, const struct record *record);

/* Removes a message for good. On a FIFO queue its group goes on. */
void queue_forget(struct queue *q, struct lease *lease);

/* The same, for one that has outlived the retention period. */
void queue_expire(struct queue *q, struct lease *lease);

bool queue_has_expired(const struct queue *q, int64_t sent_ms, int64_t now_ms);

/* Sorts one more message into its group, if receives could use it. False if it did not. */
bool queue_sort_next(struct queue *q);

/* Expires, sorts and counts for a bounded number of steps. False if more is left. */
bool queue_catch_up(struct queue *q);

/* These only look. */

/* Exact unless it is behind. */
struct queue_counts queue_count(const struct queue *q, int64_t now_ms);

/* About how many messages a receive could find. */
uint64_t queue_count_available(struct queue *q, int64_t now_ms);
bool queue_is_behind(struct queue *q, int64_t now_ms);

/* queue_rows.c */

void waiting_add(struct queue *q, const struct pending *message);
/* The row that is due first, and the one that was sent first. */
MUST_USE bool waiting_peek(struct queue *q, struct waiting *ret);
MUST_USE bool waiting_peek_oldest(struct queue *q, struct waiting *ret);
/* Takes the first message of a row that has just been peeked at. */
void waiting_take(struct queue *q, const struct waiting *row);

void delayed_change(struct queue *q, int64_t due_ms, int64_t by);
/* When the first comes due, or INT64_MAX. */
int64_t delayed_peek(struct queue *q);
void delayed_take(struct queue *q);

/* False if the group has no messages, and this one is to be its first. */
MUST_USE bool chain_add(struct queue *q, const struct pending *message);
MUST_USE bool chain_peek(struct queue *q, uint64_t group, struct pending *ret);
void chain_take(struct queue *q, uint64_t group);
/* The group has no more messages. */
void chain_end(struct queue *q, uint64_t group);

/* Sets `unsorted_count`, which the other two keep up. There must be one to take. */
void unsorted_open(struct queue *q);
void unsorted_add(struct queue *q, const struct pending *message);
struct pending unsorted_take(struct queue *q);

/* Appends a record to the log, as alive. */
void place_add(struct queue *q, const struct record *record);
uint64_t place_of(struct queue *q, uint64_t id);
void place_move(struct queue *q, uint64_t id, uint64_t from, const struct record *copy);
void place_free(struct queue *q, uint64_t id);
bool place_is_alive(struct queue *q, uint64_t place);

/* The first places that are alive, in order. Returns how many it found. */
size_t place_list(struct queue *q, uint64_t *ret, size_t count_max);

/* The first that is alive, or else the log's end; and about how many bytes lie from there on. */
uint64_t place_floor(struct queue *q, uint64_t *ret_bytes);

/* queue_leases.c */

void leases_open(struct queue *q);
void leases_free(struct queue *q);
void leases_save(struct queue *q);

static inline struct lease *lease_find(const struct queue *q, uint64_t id) {
    return g_hash_table_lookup(q->leases, GSIZE_TO_POINTER(id));
}

/* For a receive command: how many leases a queue may have, if memory allows fewer than
 * QUEUE_LEASES_MAX. It is as many as are left for all, so no queue takes them all. Any thread. */
struct number leases_allowed(void);

static inline bool queue_can_lease(const struct queue *q, struct number allowed) {
    return g_hash_table_size(q->leases) < number_or(allowed, QUEUE_LEASES_MAX);
}

/* At the end of its group. */
struct lease *lease_add(struct queue *q, const struct pending *message);
/* True if it was the last of a FIFO group's. */
bool lease_remove(struct queue *q, struct lease *lease);

/* A lease's row may change only between these two. Meanwhile it is on offer to no one. */
void lease_begin_change(struct queue *q, struct lease *lease);
void lease_end_change(struct queue *q, struct lease *lease);

/* Of the visible leases with ids below `end_id` that stand behind no other, the first, or NULL. */
struct lease *lease_first_offer(const struct queue *q, uint64_t end_id, int64_t now_ms);

/* Whether a message with an id below `end_id` stands behind one in flight in its group, or is in
 * flight only until `soon_ms`. */
bool leases_keep_back(struct queue *q, uint64_t end_id, int64_t soon_ms);
size_t leases_count_offered(const struct queue *q, int64_t now_ms);
size_t leases_count_in_flight(const struct queue *q, int64_t now_ms);
