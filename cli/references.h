/* Flags that name another resource. Each function is a flag's `read`, and gives an ARN. */
#pragma once

#include "cli/flags.h"
#include "cli/queues.h"
#include "cli/resources.h"

MUST_USE int reference_bus(struct session *s, const char *given, struct slice *ret);
MUST_USE int reference_classic_bus(struct session *s, const char *given, struct slice *ret);
MUST_USE int reference_archive(struct session *s, const char *given, struct slice *ret);
MUST_USE int reference_connection(struct session *s, const char *given, struct slice *ret);
MUST_USE int reference_destination(struct session *s, const char *given, struct slice *ret);

#define TARGET_FLAGS(member)                                                                       \
    FLAG("url", "URL", member, "The webhook to POST to"),                                          \
        FLAG("target-queue", "QUEUE", member, "The queue to send to instead", queues_find_arn),    \
        FLAG("target-bus", "BUS", member, "The bus to publish to instead", resource_find_bus),     \
        FLAG("target-destination", "DESTINATION", member, "The API destination to call instead",   \
             reference_destination),                                                               \
        FLAG("target", "ARN", member, "Any other target, such as a function")

#define ROLE_FLAG(member) FLAG("role-arn", "ARN", member, "The name that policies see it by")
