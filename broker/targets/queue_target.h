/* A target that is a queue of this broker. As with a bus, the messages and the subscriber's
 * progress are one command, so each event arrives exactly once. */
#pragma once

#include "broker/targets/forward.h"

/* The queue need not exist yet, but must be one that the account could have here. Fails with
 * FAULT_INVALID_INPUT. */
MUST_USE int queue_target_check_arn(const struct target_check *c, struct slice arn,
                                    struct error *error);

/* Whether SqsParameters, as given, can make a message. Fails with FAULT_INVALID_INPUT. */
MUST_USE int queue_target_check_parameters(const struct invoke_configuration *given,
                                           struct error *error);

/* The event's group id, in the form that SQS allows. It uses the context's scratch. */
struct slice queue_target_group_id(const struct shipment *s, const struct consignment *item,
                                   struct arena *arena);

/* The payload as a message's body: bytes are in base64. It too uses the scratch. */
struct slice queue_target_body(const struct shipment *s, const struct consignment *item,
                               struct arena *arena);

/* Reads resolved SqsParameters as the members that every message of an event has. An empty one
 * counts as absent. Fails with FAULT_INVALID_INPUT. */
MUST_USE int queue_target_read_parameters(const struct queue_parameters *p, struct arena *arena,
                                          struct queue_entry *ret, struct error *error);

/* Whether the queue's policy lets the subscriber take that action of SQS's. */
MUST_USE int queue_authorize(struct catalog *catalog, const struct resource *subscriber,
                             const struct resource *queue, const char *verb, struct error *error);
