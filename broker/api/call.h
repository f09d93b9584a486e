/* One API request, from its arrival on an I/O loop to its reply there. */
#pragma once

#include "broker/api/front.h"
#include "broker/api/request_counts.h"
#include "broker/api/wire.h"
#include "broker/commit/committer.h"
#include "broker/event/event_id.h"
#include "broker/targets/address_guard.h"
#include "broker/targets/endpoints.h"
#include "protocol/http_server.h"
#include "protocol/sigv4.h"
#include "storage/log_reader.h"

/* What the API needs of the broker. Any loop may use it. */
struct api {
    const struct identity *identity;
    const struct folder *folder;
    struct catalog *catalog;
    struct committer *committer; /* NULL while the node joins or fetches a snapshot. */
    const struct front *front;
    struct courier **couriers; /* One for each loop. */
    struct api_loop **loops;   /* In the same order. */
    size_t courier_count;
    struct log_file *subscriber_log;
    struct slice region;
    struct address_guard guard;
    struct endpoints *endpoints;
    struct log_groups *log_groups;
    struct schema_cache *schemas;
    struct census *census;
    uint64_t node_id;
    struct scrape_token *scrape_token; /* NULL while metrics are off. */
    atomic_uint scrape_count;          /* In progress. */
    _Atomic int64_t probed_ms;         /* When /ready last answered 200, or 0. */
    atomic_bool is_withdrawn;          /* It will soon drain, and /ready says so. */
    atomic_bool is_draining;
};

static inline struct courier *api_courier_of(const struct api *api,
                                             const struct resource *subscriber) {
    return api->couriers[subscriber->record.number % api->courier_count];
}

/* What the calls on one loop share. */
struct api_loop {
    struct api *api;
    struct loop *loop;
    struct event_ids *ids;
    struct target_context *targets;
    struct pipeworks *pipes;
    struct request_counts requests;
    struct sigv4 sigv4;
    struct buffer reply;
    struct buffer scratch;
    /* Where the last receive stopped, since the next mostly goes on from near there. */
    struct log_reader queue_reader;
    uint64_t queue_reader_number;
    GQueue token_calls;     /* Of `struct call`: those that wait for an OAuth token. */
    size_t relay_count;     /* Calls in progress that came from other nodes. */
    uint64_t request_id[2]; /* Random, and then counted up. */
};

struct call {
    struct api_loop *on;
    struct http_connection *connection; /* Or else `relay` is set. */
    struct relay *relay;
    const struct http_request *request; /* NULL if it was relayed. */
    struct slice request_id;            /* See call_request_id(). */
    bool is_recorded;                   /* In the audit log, once its command has applied. */
    enum wire wire;
    struct slice host; /* These two as the request has them. */
    struct slice path;
    const struct handler *handler;
    const struct operation *operation;
    struct slice account;
    struct slice access_key_id;
    struct slice address; /* The client's. */
    bool is_secure;
    struct resource *key;
    struct resource *tenant; /* The key's account. */
    struct caller caller;
    struct facts facts; /* The handler sets these two before it finds its resource. */
    bool manages_policy;
    struct permit permit;
    bool is_authorized;
    struct arena arena;
    size_t reserved_bytes; /* See call_reserve(). */
    size_t reply_bytes;    /* See call_reserve_reply(). */
    size_t rerun_bytes;    /* What its earlier runs have left in the arena. */
    struct error *error;   /* The outcome's. */
    void *input;
    struct resource *resource; /* Set by call_find(). */
    GSList *held;              /* See call_keep(). */
    bool may_lag;              /* This node may not have every acknowledged write yet. */
    int64_t pause_ms;          /* `explain` may set it, to put off running the handler again. */
    struct proposal proposal;
    void (*finish)(struct call *call);
    /* May reword a refusal. After ESTALE the handler runs again. */
    void (*explain)(struct call *call);
    void *notes; /* From a handler to its `finish`. */
};

/* Where and when a handler runs in a cluster. */
enum venue {
    RUNS_CAUGHT_UP,    /* Here, once this node has every acknowledged write. */
    RUNS_AT_ONCE,      /* Here, and if it refuses, again as the first. */
    RUNS_EVEN_CUT_OFF, /* As the first, but at once without a majority. */
    RUNS_ON_LEADER,    /* There, and perhaps twice if the leader changes. */
    RUNS_ON_LEADER_ONCE,
};

/* Who may call an operation, as far as their key's policy allows. */
enum audience {
    FOR_OWNER,   /* Of the resource, which the handler must find or authorize. */
    FOR_GRANTEE, /* The same, and any account that the resource's policy allows. */
    FOR_ACCOUNT, /* Any, since the handler shows each only its own. */
    FOR_ROOT,
    FOR_ANY_KEY, /* Whatever its policy. */
};

/* What an operation does, which decides how it is audited. A denial always is. */
enum effect {
    CHANGES,        /* The default. It is recorded before its reply. */
    REVEALS,        /* Payloads or secrets. It is recorded soon after. */
    DESCRIBES,      /* Not recorded. */
    CARRIES_EVENTS, /* Or messages. Not recorded. */
};

/* A handler gets input that satisfies its shape. It ends the call with call_reply() or
 * call_propose() and returns 0, or it returns the negated code of `call->error`. */
struct handler {
    const struct operation *operation;
    int (*run)(struct call *call);
    enum venue venue;
    enum audience audience;
    enum effect effect;
};

/* From a step that has proposed something after which the handler runs again. The handler returns
 * it at once, as it would an error. */
#define CALL_GOES_ON (-EINPROGRESS)

#define call_refuse(call, ...) error_set((call)->error, FAULT_INVALID_INPUT, __VA_ARGS__)

static inline struct call *call_of(struct proposal *proposal) {
    return CONTAINER_OF(proposal, struct call, proposal);
}

struct call *call_new(struct api_loop *on, struct http_connection *connection);

/* The id that its reply will have. */
struct slice call_request_id(struct call *call);

/* For a call that holds far more than its request while it waits: counts about that much until it
 * ends, or fails with FAULT_THROTTLING. */
MUST_USE int call_reserve(struct call *call, size_t bytes);

/* Counts a reply of that size until the call ends, or fails with FAULT_THROTTLING. */
MUST_USE int call_reserve_reply(struct call *call, size_t bytes);
int call_refuse_reply(struct call *call); /* Sets that error. */

/* These send the reply and free the call. `output` has the operation's output shape. */
void call_reply(struct call *call, const void *output);
void call_reply_empty(struct call *call);
void call_reply_with_notes(struct call *call);
void call_fail(struct call *call);

/* The same, with a reply that is already encoded. */
void call_send(struct call *call, unsigned status, struct slice body);

/* Runs its handler, and returns what that does. The caller must have been admitted. */
MUST_USE int call_try(struct call *call);

/* The same with a fresh look at the caller's key, and it sends any refusal. */
void call_run(struct call *call);

/* Readies the call's proposal. Unless that ends with an error, `finish` must then reply. */
struct proposal *call_prepare(struct call *call, void (*finish)(struct call *call));

/* Commits the command in `call->proposal`. If apply accepts it, `finish` must then reply. */
void call_propose(struct call *call, void (*finish)(struct call *call));

/* The same, for a command with a shape. */
int call_commit(struct call *call, enum command_kind kind, const void *body,
                void (*finish)(struct call *call));

/* Runs `read` on the commit thread, with the call's proposal. Unless that sets the error, `finish`
 * must then reply. */
void call_query(struct call *call, void (*read)(struct proposal *proposal, struct state *state),
                void (*finish)(struct call *call));

/* A call holds every version that it has used until it ends, so whatever it borrows stays valid,
 * even across runs of its handler. `key`, `tenant` and `resource` only point at held ones.
 * call_keep() takes over a reference, and call_hold() adds one. Both return `r`, which may be NULL.
 */
struct resource *call_keep(struct call *call, struct resource *r);
struct resource *call_hold(struct call *call, struct resource *r);

/* Holds it as `call->resource`, without a check. It may be NULL. */
void call_aim(struct call *call, struct resource *r);

/* Sets `call->resource`, if the caller may have it. Fails with FAULT_ACCESS_DENIED,
 * FAULT_NOT_FOUND, or for one that is revoked FAULT_INVALID_STATE. */
MUST_USE int call_find(struct call *call, struct slice arn);
MUST_USE int call_find_even_revoked(struct call *call, struct slice arn);

/* The same for the bus that a new resource is to be on, which may be another account's. */
MUST_USE int call_find_bus(struct call *call, const char *action, struct slice arn);

/* For root's operations: the same for an account. */
MUST_USE int call_find_account(struct call *call, struct slice id);

/* Fills in what every new resource has, and checks its token, its tags, and that the caller may
 * make it. `type` goes in its ARN. */
MUST_USE int call_draft(struct call *call, const char *type, struct slice name, struct list tags,
                        struct slice client_token, struct resource_record *ret);

/* Tells the requests that one client token may stand for from others. */
struct slice call_hash_request(struct call *call);

/* What URLs start with: the public URL, or else the one that the call came to. */
struct slice call_public_origin(struct call *call);

/* Answers a `struct arn_request` by giving its resource to `reply`. */
int call_describe(struct call *call, void (*reply)(struct call *, const struct resource *));

/* The handler for deleting by a `struct arn_request`. */
int call_delete(struct call *call);

/* Refuses the keys that AWS reserves. `stride` is the size of an item that starts with one. */
MUST_USE int call_check_tag_keys(struct call *call, const struct list *items, size_t stride);
