/* The replicated state, and the deterministic step that applies a command to it. Apply reads no
 * clock and no random source. Everything here but `catalog` is the commit thread's alone. */
#pragma once

#include "broker/state/catalog.h"
#include "broker/state/command.h"
#include "storage/dedup_window.h"

/* A subscriber's row in TABLE_PROGRESS is this and then its cursor. */
struct subscriber_debt {
    uint64_t owed_offset;
    uint64_t first_failed_offset; /* OFFSET_NONE if its failure list is empty. */
    uint64_t failed_count;
    uint64_t expired_failures;
    /* No failure before this awaits the dead-letter queue. OFFSET_NONE: none does. */
    uint64_t first_dead_letter_offset;
    uint64_t first_new_letter_offset; /* Likewise, of those that came after the last carry. */
    uint64_t carry_count;
    /* For a replay: the latest time of an event that it has replayed, as 1 + the milliseconds since
     * TIME_MS_MIN. 0 before the first. */
    uint64_t latest_time;
    uint64_t has_matched; /* Any event, ever. */
};

/* A bus's row in TABLE_LOGS. */
struct bus_row {
    struct log_bounds log;
    struct dedup_span deduplication;
    int64_t locked_ms;
};

/* What has come to a bus or queue since this node took the lead. */
struct intake {
    uint64_t events;
    uint64_t bytes;
    uint64_t duplicates;
};

/* A queue has one too, for its log and its deduplication window. */
struct bus_state {
    struct resource *resource;
    struct queue *queue; /* NULL for a bus. */
    struct dedup_window window;
    struct group_table groups;
    int64_t locked_ms; /* When a leader last found its key missing, or 0. */
    GHashTable *debts; /* By subscriber number: struct subscriber_debt */
    bool changed;      /* Since the last checkpoint began. */

    /* Housekeeping, which apply's results do not depend on. */
    size_t sweep_rows; /* How many spilled groups the next checkpoint looks through. */
    uint8_t sweep_cursor[GROUP_KEY_BYTES];
    int64_t retention_due_ms;
    struct intake intake;
};

/* What a checkpoint records of the state as a whole. */
struct state_totals {
    uint64_t last_number;
    uint64_t resource_count; /* Besides root and its first key. */
    int64_t stamp_ms;
    uint64_t format; /* 0 stands for FORMAT_FIRST. */
};

/* Told on the commit thread. The arguments are borrowed. */
struct state_observer {
    void (*subscriber_added)(void *context, struct resource *subscriber, struct slice cursor);
    void (*subscriber_changed)(void *context, struct resource *subscriber);
    void (*subscriber_removed)(void *context, struct resource *subscriber);
    /* Its failure list has events to send again between those offsets. */
    void (*redrive)(void *context, struct resource *subscriber, uint64_t first, uint64_t end);
    void (*pipe_changed)(void *context, struct resource *pipe, bool is_deleted);
    /* A bus or queue has been published to, or deleted. */
    void (*log_changed)(void *context, const struct resource *owner);
    void *context;
};

struct state {
    const struct log_home *home;
    struct overlay *overlay;
    struct catalog *catalog;
    GHashTable *buses; /* By number: struct bus_state */
    uint64_t last_number;
    int64_t stamp_ms;
    uint32_t format;       /* In force, as of the last command. */
    GArray *deleted_buses; /* uint64_t: since the last checkpoint began. */
    bool frees_space;      /* The next checkpoint will remove files. */
    size_t queue_count;
    GArray *stirred_queues;     /* uint64_t: those where a receive may now find more. */
    GHashTable *dead_lettering; /* The numbers of subscribers with failures that await a queue. */
    bool has_new_chores;        /* Those, or a move task. */
    struct state_observer observer;
};

struct item_result {
    uint64_t offset;
    bool is_duplicate;
};

/* What applying a command came to. A refused command changed nothing. */
struct outcome {
    struct error error;
    struct resource *resource; /* A reference to what was created or changed. */
    struct item_result *items; /* For a publish, the caller's array with one for each item. */
    uint64_t count; /* For a review: the failures that it took, and where it stopped or what it
                       missed. */
    uint64_t offset;
    /* The proposer may leave a publish's bodies here, which spares its own node opening them. */
    struct buffer bodies;
    struct queue_outcome *queue; /* The caller's, for a receive, settle or tend. */
};

/* What a cluster has from its first start. */
struct founding {
    struct slice organization_id;
    struct slice root_key_id;
    struct slice root_secret;
};

/* Loads the last checkpoint. */
struct state *state_load(const struct log_home *home, const struct state_totals *totals,
                         const struct founding *founding);
struct state_totals state_totals_of(const struct state *s);
void state_free(struct state *s);

/* Unlocks and locks logs, as the keyring now stands. */
void state_follow_keyring(struct state *s);

/* Tells `observer` of every subscriber and pipe, and of later changes. NULL ends that. */
void state_observe(struct state *s, const struct state_observer *observer);

/* Whether nothing that the warrant rests on has changed. */
bool state_honours(const struct state *s, const struct warrant *warrant);

/* `command` must be 8-byte aligned. `outcome->error.code` must be 0. */
void state_apply(struct state *s, struct slice command, struct outcome *outcome);

/* NULL if there is no such bus. */
static inline struct bus_state *state_find_bus(const struct state *s, uint64_t number) {
    return g_hash_table_lookup(s->buses, GSIZE_TO_POINTER(number));
}

/* NULL if the subscriber is gone or revoked. */
struct subscriber_debt *state_debt(const struct state *s, const struct resource *subscriber);

/* Its last journaled cursor, if it has a debt. It is valid until the next command. */
struct slice state_cursor(struct state *s, const struct resource *subscriber);

/* Whether it is owed none of its bus's events, and has none on its failure list. */
bool state_is_settled(const struct state *s, const struct resource *subscriber);

/* The offset from which the bus would keep records after that command. */
uint64_t state_kept_after(const struct bus_state *bus, const struct expire_command *expire);
