/* A bus, subscriber, queue, account or other resource as it is defined. A change makes a new
 * version, so any thread can keep using the one that it has a reference to. */
#pragma once

#include "base/clock.h"
#include "broker/access/permit.h"
#include "broker/model/account.h"
#include "broker/model/delivery.h"
#include "broker/model/queue_settings.h"
#include "broker/model/sharing.h"
#include "broker/state/classic.h"
#include "broker/state/connection.h"
#include "broker/state/contract_record.h"
#include "broker/state/pipe.h"
#include "broker/state/schema_record.h"
#include "broker/state/source.h"
#include "broker/state/turnstile.h"
#include "storage/bus_log.h"

/* As the API sees them. To the rest of the broker a classic bus and an archive are buses, and a
 * part is a subscriber. The letters are stored. */
enum resource_kind {
    RESOURCE_ACCOUNT = 'a',
    RESOURCE_BUS = 'b',
    RESOURCE_CONNECTION = 'c',
    RESOURCE_DESTINATION = 'd',
    RESOURCE_CLASSIC_BUS = 'e',
    RESOURCE_DISCOVERER = 'f',
    RESOURCE_REGISTRY = 'g',
    RESOURCE_ARCHIVE = 'h',
    RESOURCE_PIPE = 'i',
    RESOURCE_KEY = 'k',
    RESOURCE_SCHEMA = 'm',
    RESOURCE_PARTNER_SOURCE = 'n',
    RESOURCE_PART = 'o',
    RESOURCE_QUEUE = 'q',
    RESOURCE_RULE = 'r',
    RESOURCE_SUBSCRIBER = 's',
    RESOURCE_SOURCE = 'v',
    RESOURCE_SCHEMA_VERSION = 'w',
    RESOURCE_REPLAY = 'y',
    RESOURCE_BINDING = 'z',
};

struct bus_record {
    bool set;
    struct slice description;
    int64_t retention_days; /* 0 is for ever. */
    int64_t deduplication_window_s;
    /* Where the two windows began when they last changed: widening one brings nothing back. */
    int64_t retention_floor_ms;
    int64_t deduplication_floor_ms;
    struct slice policy; /* The one named default. */
    struct slice policy_revision;
    struct list shares; /* struct share, by account. They make the policy named AWS_RAM. */
    struct slice shares_revision;
    struct classic_bus_record classic;
    struct archive_record archive;
    struct contract_record contract;
};

/* See broker/state/data_keys.h. */
struct sealing {
    bool set;
    struct slice key_name; /* In the keyring. */
    struct slice wrapped;
    uint64_t revision;
    uint64_t key_id;  /* Of the data key that new records must be sealed with. */
    struct list ends; /* uint64_t: for each older key, the offset after its last record. */
};

struct account_record {
    bool set;
    struct slice id;
    struct slice organization_id;
    uint64_t is_disabled;
    struct quotas quotas;
};

/* Its id is the resource's name. */
struct key_record {
    bool set;
    uint64_t account_number;
    struct slice secret;
    struct slice user;
    struct slice principal_arn;
    struct slice policy; /* At most one of these two is present. */
    struct slice preset;
    uint64_t is_disabled;
    int64_t expires_ms; /* 0 is never. */
};

#define OFFSET_NONE UINT64_MAX

/* What holds for the events from `first_offset` up to `end_offset`. */
struct filter_version {
    bool set;
    uint64_t first_offset;
    uint64_t end_offset;
    struct filter_configuration filters;
    struct transformer transformer;
    struct invoke_configuration invoke; /* Stored as absent if it is the definition's. */
};

/* A seek, or a resume at the end. It says why some events were not delivered, or were again. */
struct jump {
    bool set;
    int64_t time_ms;
    uint64_t from_offset; /* The first that was owed. */
    uint64_t to_offset;
    uint64_t end_offset;   /* Of the bus at the time. */
    uint64_t start_offset; /* These two of the epoch that it ended. */
    struct slice cursor;   /* Absent if it was large. */
};

struct subscriber_record {
    bool set;
    uint64_t bus;
    uint64_t epoch;                    /* Counts its jumps. Progress from an earlier one is void. */
    uint64_t start_offset;             /* Of this epoch. */
    uint64_t first_offset;             /* Of the first. */
    uint64_t live_offset;              /* The bus's end when the subscriber was created. */
    struct subscriber_view definition; /* As it was given, less tags and token. */
    uint64_t version_offset;           /* From which the definition's filters hold. */
    struct list past_versions;         /* struct filter_version */
    struct list jumps;                 /* struct jump */
    uint64_t is_remote;                /* Its target, if a bus or a queue, is not this broker's. */
    uint64_t target_offset;            /* Earlier events may have gone to another target, */
    uint64_t hidden_outcome_offset;    /* or to one that hides the outcome. */
    int64_t max_concurrency;
    int64_t max_calls_per_second;
    struct slice signing_secret;
    int64_t revoked_ms;    /* Once set, nothing but this definition is left of it. */
    struct number lost_ms; /* When retention last took an event that it still needed. */
    struct part_record part;
};

#define MOVE_TASKS_KEPT 10

/* The numbers are stored. */
enum task_status {
    TASK_RUNNING = 1,
    TASK_COMPLETED = 2,
    TASK_CANCELLED = 3,
    TASK_FAILED = 4,
};

/* Takes a dead-letter queue's messages to another queue, or each back to its own. */
struct move_task {
    bool set;
    uint64_t number; /* Counts the queue's tasks. */
    uint64_t status;
    struct slice destination_arn;
    struct number per_second;
    uint64_t total_count;
    uint64_t moved_count; /* Once it has ended. Until then the queue's totals have it. */
    int64_t started_ms;
    struct slice failure_reason;
};

struct queue_record {
    bool set;
    uint64_t revision; /* Counts changes of its settings, from 1. */
    struct queue_settings settings;
    struct list tasks; /* struct move_task, newest first */
};

struct resource_record {
    bool set;
    uint64_t number; /* Never used again. Stored data refers to a resource by it. */
    struct slice arn;
    struct slice account;
    struct slice region;
    struct slice name;
    int64_t created_ms;
    int64_t modified_ms;
    struct list tags; /* struct pair, sorted by key */
    struct slice client_token;
    struct slice request_hash; /* Of the create request that the token stands for. */
    uint64_t access_revision;  /* Counts the changes that can alter who may do what. */
    struct sealing sealing;    /* Of a bus or queue. */
    struct bus_record bus;     /* Exactly one of the rest is set. */
    struct queue_record queue;
    struct subscriber_record subscriber;
    struct account_record tenant;
    struct key_record key;
    struct binding_record binding;
    struct connection_record connection;
    struct destination_record destination;
    struct pipe_record pipe;
    struct source_record source;
    struct partner_source_record partner;
    struct rule_record rule;
    struct replay_record replay;
    struct schema_record schema;
};

extern const struct shape shape_resource_record, shape_move_task, shape_sealing;

static inline enum resource_kind resource_kind_of(const struct resource_record *record) {
    return record->bus.classic.set       ? RESOURCE_CLASSIC_BUS
           : record->bus.archive.set     ? RESOURCE_ARCHIVE
           : record->bus.set             ? RESOURCE_BUS
           : record->schema.set          ? (enum resource_kind)record->schema.kind
           : record->rule.set            ? RESOURCE_RULE
           : record->replay.set          ? RESOURCE_REPLAY
           : record->subscriber.part.set ? RESOURCE_PART
           : record->pipe.set            ? RESOURCE_PIPE
           : record->queue.set           ? RESOURCE_QUEUE
           : record->tenant.set          ? RESOURCE_ACCOUNT
           : record->key.set             ? RESOURCE_KEY
           : record->binding.set         ? RESOURCE_BINDING
           : record->source.set          ? RESOURCE_SOURCE
           : record->partner.set         ? RESOURCE_PARTNER_SOURCE
           : record->connection.set      ? RESOURCE_CONNECTION
           : record->destination.set     ? RESOURCE_DESTINATION
                                         : RESOURCE_SUBSCRIBER;
}

/* The bus that a subscriber reads, or that an event source feeds. */
static inline struct slice resource_bus_arn(const struct resource_record *record) {
    return slice_or(record->source.bus_arn, record->subscriber.definition.bus_arn);
}

/* NULL if none is. */
static inline const struct move_task *queue_running_task(const struct queue_record *queue) {
    const struct move_task *newest = queue->tasks.items;
    return queue->tasks.count > 0 && newest->status == TASK_RUNNING ? newest : NULL;
}

/* What this node has seen an account use since it last changed. Apply's results do not depend on
 * it. */
struct meter {
    _Atomic int64_t requests_due_ns;
    /* The commit thread's. */
    _Atomic int64_t events_due_ns;
    _Atomic int64_t held_until_ms; /* Its subscribers wait until then, by the steady clock. */
    uint64_t stored_bytes;         /* As last measured. */
    uint64_t admitted_bytes;       /* Since then, before compression. */
    int64_t measured_ms;
};

struct resource {
    struct resource_record record;
    enum resource_kind kind;
    size_t packed_bytes;
    size_t footprint_bytes;
    struct bus_log *log; /* A bus's or queue's own, or that of an unrevoked subscriber's bus. */
    struct meter *meter; /* An account's. */
    struct token_cache *tokens;  /* A connection's. */
    struct turnstile *turnstile; /* An API destination's. */
    /* Compiled: a bus's two, a queue's or a key's. NULL where there is none. */
    const struct policy *policies[RESOURCE_POLICIES_MAX];
    struct contract *contract;          /* A bus's, if it has one. */
    struct json_schema *_Atomic schema; /* A binding's, once it has been needed. */
    struct arena arena;
};

/* Copies `packed`. The caller sets `log` to a reference. NULL if it is not a record. */
struct resource *resource_unpack(struct slice packed);
struct resource *resource_from_record(const struct resource_record *record);
struct resource *resource_ref(struct resource *r);
void resource_unref(struct resource *r);

typedef struct resource Resource;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Resource, resource_unref)

static inline bool resource_owns_log(const struct resource *r) {
    return r->record.bus.set || r->record.queue.set;
}

static inline bool resource_was_revoked(const struct resource *r) {
    return r->record.subscriber.revoked_ms || r->record.source.revoked_ms;
}

/* Whether it belongs to the classic API. */
static inline bool resource_is_classic(const struct resource *r) {
    return r->kind == RESOURCE_CONNECTION || r->kind == RESOURCE_DESTINATION ||
           r->kind == RESOURCE_CLASSIC_BUS || r->kind == RESOURCE_PARTNER_SOURCE ||
           r->kind == RESOURCE_ARCHIVE || r->kind == RESOURCE_RULE || r->kind == RESOURCE_REPLAY ||
           r->record.schema.set;
}

static inline bool is_default_bus(const struct resource_record *record) {
    return record->bus.classic.set && slice_is(record->name, DEFAULT_BUS_NAME);
}

/* The tags, sorted, that are left once some are added or overwritten and the keys in `removed` go.
 */
struct list tags_merge(const struct list *old, const struct list *added, const struct list *removed,
                       struct arena *arena);

/* Fails with FAULT_NOT_FOUND, in AWS's words for that kind of ARN. */
int resource_not_found(struct slice arn, struct error *error);

#define CLIENT_TOKEN_LIFETIME_MS (8 * HOUR_MS)

/* Fails with FAULT_TOKEN_MISMATCH. */
int client_token_mismatch(struct error *error);

/* Fails with FAULT_INVALID_STATE. */
int resource_is_revoked(const struct resource *r, struct error *error);

/* New readers see only events from this time on. */
int64_t bus_retention_start_ms(const struct resource_record *bus, int64_t now_ms);

/* A key that arrived at or before this time no longer makes a duplicate. */
int64_t deduplication_cutoff_ms(const struct resource_record *record, int64_t now_ms);
int64_t deduplication_window_ms(const struct resource_record *record);

/* Filter versions count from the oldest. The one after the past ones is the current. */
struct filter_version subscriber_version(const struct subscriber_record *record, size_t index);
size_t subscriber_version_index(const struct subscriber_record *record, uint64_t offset);

/* What the past versions take when stored. */
size_t subscriber_history_bytes(const struct subscriber_record *record);

static inline struct filter_version subscriber_version_at(const struct subscriber_record *record,
                                                          uint64_t offset) {
    return subscriber_version(record, subscriber_version_index(record, offset));
}
