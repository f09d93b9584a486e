/* Fetches one schema's text, and that of the schemas it refers to, from a registry. */
#pragma once

#include "broker/formats/schema.h"
#include "broker/targets/connection_auth.h"

/* A registry, as one account reaches it. */
struct registry {
    enum registry_type type;
    struct slice account;
    struct slice uri;
    struct slice connection_arn; /* Confluent's. */
    struct slice credential;     /* Changes when they do. It is no secret. */
};

/* The caller sets the members down to `on_done`, zeroes the rest, and calls registry_call_end()
 * afterwards. */
struct registry_call {
    struct target_context *context;
    struct registry registry;
    const char *schema_id;
    /* Called once, perhaps before the start returns, unless the call is ended first. */
    void (*on_done)(struct registry_call *call);

    /* ENOENT: the registry has no such schema for this caller, or none that can be used.
     * FAULT_REGISTRY_UNAVAILABLE: it gave no answer. The text never quotes the registry. */
    struct error error;
    enum schema_format format;
    struct buffer texts; /* struct schema_text, in the order for schema_compile(). */

    size_t reply_bytes;
    struct arena arena;
    struct http_post post;
    void (*on_reply)(struct registry_call *call, const struct call_result *result); /* Or NULL. */
    struct buffer reply;
    struct connection_auth auth;
    struct confluent_walk *walk;
};

void confluent_start(struct registry_call *call);
void glue_start(struct registry_call *call);

/* Stops whatever is in progress. What has been fetched stays. */
void registry_call_cancel(struct registry_call *call);
void registry_call_end(struct registry_call *call);

/* The rest are for those two. */

/* Starts `post`, which has its address. */
void registry_call_send(struct registry_call *call,
                        void (*on_reply)(struct registry_call *, const struct call_result *));

/* These set the error, and return its negated code. */
int registry_call_fail(struct registry_call *call, const struct call_result *failure);
int registry_call_unknown(struct registry_call *call);

/* Decodes the reply into a zeroed structure in the arena. */
MUST_USE int registry_call_read(struct registry_call *call, const struct shape *shape, void *ret);

/* Takes a format as both registries name it. */
MUST_USE int registry_call_set_format(struct registry_call *call, struct slice name);
void registry_call_add_text(struct registry_call *call, struct schema_text text);
