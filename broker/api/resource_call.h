/* What the handlers that make, change and delete resources share, in any API. */
#pragma once

#include "broker/api/call.h"

/* The version that the call's command has made, or else the one that it found. */
static inline const struct resource *call_latest(const struct call *call) {
    return call->proposal.outcome.resource ?: call->resource;
}

/* An `explain`: if another call has just made the resource, the handler runs again. */
void call_mind_namesake(struct call *call);

/* A change to `call->resource`, for the caller to edit the replacement. */
struct change_command call_replacement(const struct call *call);

/* Deletes `call->resource`. */
int call_delete_found(struct call *call, void (*finish)(struct call *call));

/* For the id of a resource, or of a version of something that it has. */
struct slice random_uuid(struct arena *arena);
