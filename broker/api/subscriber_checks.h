/* What a subscriber's configuration must satisfy beyond its shape. */
#pragma once

#include "broker/api/call.h"

/* The blocks that create and update share, but for InvokeConfiguration. */
MUST_USE int check_configuration(struct call *call, const struct subscriber_view *in);

/* The target with its role and parameters, for a subscriber of that bus. */
MUST_USE int check_invocation(struct call *call, const struct invoke_configuration *invoke,
                              struct slice bus_arn, struct slice signing_secret);
