/* Who is calling, and what they may do. A call that has passed none of these checks can neither
 * reply nor commit. */
#pragma once

#include "broker/api/call.h"

/* Finds the key `call->access_key_id`, whatever its state. */
MUST_USE int call_find_key(struct call *call);

/* Makes that key the caller, if it and its account are in use. */
MUST_USE int call_admit(struct call *call);

/* Spends one request of its account's rate. */
MUST_USE int call_check_rate(struct call *call);

/* The check for an operation that is about no one resource. For the others it does nothing. */
MUST_USE int call_check_audience(struct call *call);

/* Checks the call's action on a resource. If there is none, it checks on `arn` alone, so that a
 * stranger cannot tell the difference. `call->facts` must be set by now. Both must last as long as
 * the call. */
MUST_USE int call_authorize(struct call *call, struct slice arn, const struct resource *r);

/* A further check, of another action or on another resource. `action` is service:Verb. */
MUST_USE int call_authorize_also(struct call *call, const char *action, struct slice arn,
                                 const struct resource *r, enum audience audience);

/* The same for what is not this broker's, which only the key's own policy can deny. */
MUST_USE int call_authorize_elsewhere(struct call *call, const char *action, struct slice arn);

/* For a resource that is yet to be made, with those tags. */
MUST_USE int call_authorize_new(struct call *call, struct slice arn, struct list tags);

/* Puts in the call's command on what it was allowed. */
void call_write_warrant(struct call *call);
