/* The commands that the journal holds. Each is a header and then a msgpack structure, except a
 * publish, which is laid out so that apply never looks at a payload:
 *
 *   | command_header | publish_header | publish_item ... | publisher | sealed: body ... |
 *
 * A forward is a publish and then a msgpack progress command, which apply together or not at all.
 * So do the two parts of a carry, and of a transfer. A publish to a queue sends messages.
 *
 * The bodies are sealed together with the bus's data key. A command that defines or changes a
 * resource can hold secrets, so its structure is sealed with the vault key.
 */
#pragma once

#include "broker/state/resource.h"
#include "storage/dedup_index.h"
#include "storage/group_table.h"

/* The numbers are stored. */
enum command_kind {
    COMMAND_PUBLISH = 1,
    COMMAND_CREATE = 2,   /* struct resource_record */
    COMMAND_CHANGE = 3,   /* struct change_command */
    COMMAND_DELETE = 4,   /* struct change_command, with only the ARN */
    COMMAND_PROGRESS = 5, /* struct progress_command */
    COMMAND_EXPIRE = 6,   /* struct expire_command */
    COMMAND_FORWARD = 7,
    COMMAND_REVIEW = 8,    /* struct review_command */
    COMMAND_BARRIER = 9,   /* It changes nothing. Its proposer then has all that came before. */
    COMMAND_RECEIVE = 10,  /* struct receive_command */
    COMMAND_SETTLE = 11,   /* struct settle_command */
    COMMAND_TEND = 12,     /* struct tend_command */
    COMMAND_CARRY = 13,    /* A publish to a queue, and struct carry_command */
    COMMAND_ENROL = 14,    /* struct enrol_command */
    COMMAND_DEFINE = 15,   /* struct define_command */
    COMMAND_TRANSFER = 16, /* A publish, and struct transfer_command */
    COMMAND_CENSUS = 17,   /* struct census_command */
    COMMAND_FINALIZE = 31, /* struct finalize_command */
    COMMAND_AUDITED = 32,  /* struct audited_command */
};

/* On what a command was allowed. If any of it has changed by the time that the command is applied,
 * that fails with ESTALE. So a node that lags cannot act on a grant that has been taken back. */
struct warrant {
    uint64_t key; /* Or a webhook source. 0 in the broker's own commands. */
    uint64_t resource;
    uint64_t revisions;
};

/* `resource` may be NULL. */
static inline struct warrant warrant_of(const struct resource *account, const struct resource *key,
                                        const struct resource *resource) {
    const struct resource_record *record =
        resource ? &resource->record : &(struct resource_record){0};
    return (struct warrant){key->record.number, record->number,
                            account->record.access_revision + key->record.access_revision +
                                record->access_revision};
}

struct command_header {
    uint32_t version;
    uint32_t kind;
    int64_t stamp_ms; /* Set by the leader as it journals the command. It never goes back. */
    uint64_t id;      /* By which its proposer knows it. */
    struct warrant warrant;
};

struct publish_header {
    uint64_t bus;
    uint32_t item_count;
    uint32_t publisher_bytes;
    uint64_t sealed_bytes; /* 0 if every item is refused. */
    uint64_t revision;     /* If set, a queue must still have it, or apply fails with ESTALE. */
};

enum {
    ITEM_REFUSED = 1, /* The entry failed its checks. It only holds a place among the results. */
    ITEM_DEDUPLICATED = 2,
    ITEM_GROUPED = 4,
};

struct publish_item {
    struct dedup_key deduplication_key;
    union {
        uint8_t group_key[GROUP_KEY_BYTES];
        struct {
            uint64_t group; /* 0 on a standard queue. */
            /* How long it is delayed; or, negated, when it was first sent. */
            int64_t timing_ms;
        } message;
    };
    uint32_t flags;
    uint32_t body_bytes;
};

/* A publish, taken apart. */
struct publish_parts {
    const struct publish_header *header;
    const struct publish_item *items;
    struct slice publisher;
    struct slice sealed; /* The bodies of the items that are not refused. */
};

/* Takes it off the front of what follows a command's header. */
struct publish_parts publish_parts_take(struct slice *in);

/* To a bus's shares, if they are set. Otherwise to its policy, which no document deletes. */
struct policy_change {
    bool set;
    struct slice document;
    struct list shares;
    struct slice revision;
};

/* To an account or an access key. */
struct principal_change {
    bool set;
    struct number is_enabled;
    struct quotas quotas;
    struct slice policy;
    struct slice preset;
    struct number grace_s; /* After which the key expires. */
};

/* Members that are absent stay as they are. */
struct change_command {
    bool set;
    struct slice arn;
    struct list added_tags;   /* struct pair */
    struct list removed_tags; /* struct slice */
    struct slice description;
    struct number retention_days;
    struct number deduplication_window_s;
    struct subscriber_view update;
    struct subscriber_settings settings;
    uint64_t is_remote; /* With a target in the settings. */
    struct number seek_offset;
    struct queue_settings queue;
    uint64_t purges;
    struct move_task task;  /* To start, if its status is running; otherwise to end. */
    struct sealing sealing; /* With the `ends` of all but the key that it retires. */
    struct policy_change policy;
    struct principal_change principal;
    struct contract_change contract; /* It comes alone. */
    uint64_t revokes;
    struct pipe_trouble trouble; /* It comes alone. */
    /* An edited copy of the record, to which the rest then applies. If the resource has changed
     * since it was copied, apply fails with ESTALE. Only for a resource whose every change counts
     * towards its access revision. */
    struct resource_record replacement;
};

/* Creates or changes a resource together with its parts. See broker/state/classic.h. */
struct define_command {
    bool set;
    struct resource_record record; /* Either this or the next. */
    struct change_command change;
    struct list parts;        /* struct resource_record: each is new, or replaces its namesake. */
    struct list dropped_ids;  /* struct slice */
    uint64_t changes_filters; /* Of all its parts, to these. Then `parts` must be empty. */
    struct filter_configuration filters;
    /* The classic bus that an event source manages: a new one, which its part reads, or a change.
     */
    struct resource_record bus;
    struct change_command bus_change;
};

/* Stores audit records, unless the command within it is refused. */
struct audited_command {
    bool set;
    uint64_t kind; /* Of that command, or 0 if there is none. It must not publish. */
    struct slice body;
    struct list records; /* struct audit_record */
};

/* Raises the format in force. Its header states the new one, so that a build which lacks that stops
 * short of it, without having to open it. */
struct finalize_command {
    bool set;
    uint64_t format;
};

/* Adds an access key, with its account if that is new, or with the change to the key it replaces.
 */
struct enrol_command {
    bool set;
    struct resource_record account;
    struct resource_record key;
    struct change_command retirement;
};

/* The numbers are stored. */
enum failure_state {
    FAILURE_CLEARED = 0, /* Only in a command: it leaves the list. */
    FAILURE_FAILED = 1,
    FAILURE_RETRYING = 2, /* The cursor of its epoch still has it. */
    FAILURE_REDRIVING = 3,
};

/* In a set of a subscriber's epochs. Those that share a bit cannot be told apart. */
#define EPOCH_BITS 63
static inline uint64_t epoch_bit(uint64_t epoch) {
    return UINT64_C(1) << epoch % EPOCH_BITS;
}

/* An event that ran out of retries. */
struct failure {
    bool set;
    uint64_t offset;
    uint64_t state;
    uint64_t epoch;
    uint64_t attempts;
    int64_t time_ms;
    struct slice code;
    struct slice cause;
    struct slice
        detail;       /* What follows the cause. It can hold the target's reply, so it is sealed. */
    uint64_t is_aged; /* It ran out of time, and not of attempts. */
    uint64_t is_hopeless;    /* It ran out of neither, since no retry could help. */
    uint64_t awaits_queue;   /* While it is FAILED, it is still to go to the dead-letter queue. */
    struct slice request_id; /* Of the last call, for the dead letter. */
    struct number epochs;    /* See failure_epochs(). Absent until the subscriber's first jump. */
};

/* The epochs whose cursors have listed it. A redrive is no cursor's. */
static inline uint64_t failure_epochs(const struct failure *failure) {
    return (uint64_t)number_or(failure->epochs,
                               INT64_MAX >> (EPOCH_BITS - MIN(failure->epoch + 1, EPOCH_BITS)));
}

struct progress_command {
    bool set;
    uint64_t subscriber;
    uint64_t epoch;
    uint64_t owed_offset; /* The first that is still to be delivered, or OFFSET_NONE. */
    struct slice cursor;  /* See broker/delivery/cursor.h. */
    struct list failures; /* struct failure: those since the last command. */
    uint64_t latest_time; /* See struct subscriber_debt. */
    uint64_t has_matched;
    struct number has_lost; /* Owed events have expired since the last command. */
    struct list forwarded; /* uint64_t: in a forward, each item's offset on the subscriber's bus. */
};

/* Redrives or discards the failures at `offsets`, and as many as one command may of those from
 * `first_offset` up to `end_offset`. */
struct review_command {
    bool set;
    struct slice arn;
    uint64_t discards;
    struct list offsets; /* uint64_t */
    uint64_t first_offset;
    uint64_t end_offset;
};

/* Also drops the deduplication keys that have left the window by the command's stamp. */
struct expire_command {
    bool set;
    uint64_t bus;
    uint64_t expired_offset; /* Records before it go, unless a subscriber is owed them. */
    uint64_t overdue_offset; /* Records before it go regardless. */
    uint64_t is_locked;      /* On the leader. Nothing can be delivered meanwhile. */
};

struct receive_command {
    bool set;
    uint64_t queue;
    uint64_t count_max;
    struct number visibility_s;
    uint64_t attempt;         /* The hash of a ReceiveRequestAttemptId, or 0. */
    uint64_t task;            /* If set, it claims messages for that move task. */
    struct number leases_max; /* See leases_allowed(). */
};

/* A message, as one receive gave it out. */
struct claim {
    uint64_t id;
    uint64_t receipt;
    int64_t visibility_s; /* In a settle command. */
};

/* The numbers are stored. */
enum settlement {
    SETTLE_DELETE = 1,
    SETTLE_HIDE = 2,
    SETTLE_UNDO = 3, /* No one got the messages. */
};

struct settle_command {
    bool set;
    uint64_t queue;
    uint64_t how;
    struct slice claims; /* struct claim, not aligned */
    uint64_t pipe;       /* If one deletes them: its number, */
    struct slice notes;  /* and for each claim a byte with an `enum ledger_kind`. */
};

struct transfer_command {
    bool set;
    uint64_t pipe;
    uint64_t queue;
    struct slice claims; /* As in a settle command: the messages to delete. */
    struct list copied;  /* uint64_t: each item's message, unless an enrichment has made them. */
    struct slice notes;  /* As in a settle command. 0 for a message that is copied. */
    struct slice kept; /* Claims too, which must hold, on messages that a later transfer deletes. */
};

/* Brings a queue up to the command's stamp, by a bounded step, and trims its log. */
struct tend_command {
    bool set;
    uint64_t queue;
    uint64_t trim_offset;
};

/* The numbers are stored. */
enum cargo {
    CARGO_MESSAGES = 1, /* Claimed in the queue `source`, which they leave. */
    CARGO_COPIES = 2,   /* Of old messages of the same queue. A claim's receipt is the old place. */
    CARGO_FAILURES = 3, /* Of the subscriber `source`. A claim's id is the offset. */
};

/* There is a claim for each item, and an item whose claim no longer holds is left out. So each is
 * carried exactly once. A failure whose item is refused stays on its list for good. */
struct carry_command {
    bool set;
    uint64_t cargo;
    uint64_t source;
    uint64_t task;
    struct slice claims;
    /* For failures: where the search for them ended, and the debt's count as it did. */
    uint64_t end_offset;
    uint64_t carry_count;
};

static inline struct claim claim_at(struct slice claims, size_t i) {
    struct claim claim;
    memcpy(&claim, claims.data + i * sizeof claim, sizeof claim);
    return claim;
}

static inline uint8_t note_at(struct slice notes, size_t i) {
    return i < notes.size ? (uint8_t)notes.data[i] : 0;
}

extern const struct shape shape_failure;

static inline bool command_publishes(const struct command_header *header) {
    return header->kind == COMMAND_PUBLISH || header->kind == COMMAND_FORWARD ||
           header->kind == COMMAND_CARRY || header->kind == COMMAND_TRANSFER;
}

/* The shape of its msgpack part. NULL for a publish. */
const struct shape *command_shape(enum command_kind kind);

/* Seals a whole command, if it is of a kind that can hold secrets. */
void command_seal(struct buffer *command, const struct seal_key *vault_key);

/* What follows such a command's header, opened into `room`; any other's as it is. Absent if it
 * cannot be opened. */
struct slice command_open(enum command_kind kind, struct slice body,
                          const struct seal_key *vault_key, struct buffer *room);

/* Starts `out` with a header, and adds `body` if there is one. */
void command_write(struct buffer *out, enum command_kind kind, const void *body);
