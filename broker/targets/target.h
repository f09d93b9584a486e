/* The one interface behind which every kind of target stands. The delivery engine evaluates
 * expressions, cuts batches to size and retries; a kind only makes one call and reads its reply. */
#pragma once

#include <sodium.h>

#include "base/loop.h"
#include "broker/event/event_json.h"
#include "broker/state/catalog.h"
#include "broker/state/publish_screen.h"
#include "broker/targets/http_client.h"
#include "broker/targets/log_groups.h"
#include "broker/targets/parameters.h"
#include "protocol/sigv4.h"

/* What the calls on one loop share. */
struct target_context {
    struct loop *loop;
    struct catalog *catalog;
    struct http_client *client;
    struct endpoints *endpoints;
    struct log_groups *log_groups;
    struct slice hash_key;
    struct sigv4 sigv4;
    struct buffer scratch;
};

enum payload_form {
    PAYLOAD_JSON,
    PAYLOAD_TEXT,  /* A string that the transformer gave, without quotes. */
    PAYLOAD_BYTES, /* Octet-stream data, as it was published. */
};

/* An event, ready to go. */
struct consignment {
    const struct record *record;
    enum payload_form form;
    struct slice payload;
    const struct invoke_configuration *invoke; /* With every expression replaced by its value. */
    struct slice log_stream;                   /* A pipe's, for a log group. */
    /* The kind sets it, in the shipment's arena, if the call succeeds but not for this event. */
    struct call_result *failure;
};

/* One call. Everything in it lasts until it has ended. */
struct shipment {
    struct target_context *context;
    const struct resource *subscriber;
    const struct event_view *view;
    const struct target_type *type;
    struct consignment *items; /* At least one, in publish order. */
    size_t count;
    bool is_array;    /* MaxBatchSize is above 1. */
    bool is_raw;      /* The payloads are the events' own. */
    bool reads_reply; /* The caller does, in `reply`: a function's result, or an execution's output.
                       */
    uint32_t attempt;
    /* A place to keep what follows from the parameters alone. NULL if they have expressions. */
    void **memo;
    void (*on_done)(struct shipment *s, const struct call_result *result);

    /* The kind's to use. */
    struct arena arena;
    struct buffer body;
    struct buffer reply;
    struct http_post post;
    struct screening screening;
    void *state;
};

/* A subscriber as it is about to be. Its expressions are still there, and are known to parse. */
struct target_check {
    struct catalog *catalog;
    struct endpoints *endpoints;
    const struct address_guard *guard;
    struct slice account;
    struct slice region;
    const struct subscriber_view *definition; /* As it was given, without defaults. */
    const struct invoke_configuration *invoke;
    struct slice signing_secret;
    const struct log_groups *log_groups;
};

struct target_type {
    size_t batch_default;
    size_t batch_max;
    /* In this broker, where no one can tell batches apart unless they wait to fill: their size if
     * the subscriber has no say. Each takes a sync. 0: as above. */
    size_t batch_unseen;
    size_t bytes_max; /* Of a call's events by `measure`. One that is larger alone fails. */
    /* The target can take one entry and refuse an earlier one, so a call has one event of a group.
     */
    bool fails_by_entry;
    bool takes_raw_only;    /* Even if an older filter version had a transformer. */
    bool takes_records;     /* It reads them itself, and a payload is only its record's body. */
    bool binds_batch;       /* In its parameters, $events is the array of the call's events. */
    bool shares_parameters; /* The events of a call must have equal parameters. */

    /* Fails with FAULT_INVALID_INPUT or FAULT_ACCESS_DENIED. */
    int (*check)(const struct target_check *c, struct error *error);

    /* For any thread, and without `record`. NULL: the payload's size. */
    size_t (*measure)(const struct consignment *item);

    /* When the target's own rate allows the next call, by the steady clock. NULL: at once. */
    int64_t (*next_call_ms)(struct target_context *context, const struct resource *subscriber);

    /* Calls `on_done` exactly once, perhaps before it returns, unless it is cancelled. */
    void (*send)(struct shipment *s);

    /* NULL: only `post` is in progress. */
    void (*cancel)(struct shipment *s);

    /* In place of `send`, for a target in this broker: it starts a command with the events, to
     * which the subscriber's progress is added. False if they cannot go, with the reason; or if
     * shipment_awaits_screening(), and then it is called again. */
    bool (*write)(struct shipment *s, struct buffer *command, struct call_result *ret_failure);

    void (*forget)(void *memo);
};

enum target_kind target_kind_at(struct slice target_arn, bool is_remote);

/* NULL for a kind that is refused. */
const struct target_type *target_type_of(enum target_kind kind);

const struct target_type *subscriber_target_type(const struct subscriber_record *record);

/* Its definition, with the defaults filled in. */
struct subscriber_view subscriber_resolve(const struct subscriber_record *record);

/* `words` are the target's, or quote the data. */
struct call_result call_failure(enum call_verdict verdict, const char *code, const char *cause,
                                struct slice words);

/* For `send`: ends a shipment that cannot be sent. Like every cause, the text must hold no secret
 * and nothing of an event, since it is logged. */
PRINTF(4)
void shipment_fail(struct shipment *s, enum call_verdict verdict, const char *code,
                   const char *format, ...);

/* After `write` has said no: whether that is only until screening_finish() has run elsewhere. */
static inline bool shipment_awaits_screening(const struct shipment *s) {
    return s->screening.next < s->screening.count;
}

/* Of what its kind has used. */
void shipment_free(struct shipment *s);

/* Ends a call in progress, without `on_done`. */
void shipment_cancel(struct shipment *s);

/* Marks one event of a call that succeeds as PARTIAL_BATCH_FAILURE, with the target's words. */
void shipment_refuse_entry(struct shipment *s, size_t index, struct slice code,
                           struct slice message);

/* Adds its events' ids to a hash that names the call. Their offsets would not do, since those come
 * again after a restore, and in a queue or bus that is made anew. */
void shipment_hash_event_ids(const struct shipment *s, crypto_generichash_state *state);

/* As JSON: bytes in base64, and text that is not JSON itself, become strings. */
void consignment_add_json(struct buffer *out, const struct consignment *item);

/* A `measure`: the payload's size as an item of a JSON array. */
size_t consignment_json_size(const struct consignment *item);

/* The array of its payloads as JSON, or with a MaxBatchSize of 1 the bare one. There, text goes
 * without quotes unless it `must_be_json`. */
void shipment_add_payloads(struct buffer *out, const struct shipment *s, bool must_be_json);

/* A resolved InvocationTimeoutSeconds, which may be absent, brought within its range. */
int64_t invocation_timeout_ms(struct slice seconds);

/* Refuses a literal one that is out of range. */
MUST_USE int invocation_timeout_check(struct slice seconds, struct error *error);
