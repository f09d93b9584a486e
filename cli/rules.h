/* The classic API's rules. Each of a rule's targets is delivered to as a subscriber is, and the
 * operations on a subscriber's place and failures take its ARN. Results borrow from the session. */
#pragma once

#include "broker/model/rule.h"
#include "cli/session.h"

struct rule_route {
    const struct rule_view *rule;
    struct slice name; /* RULE:TARGET_ID. For a rule with no target it is RULE, with no ARNs. */
    struct slice arn;
    struct slice target_arn;
};

/* Whether the name or ARN is that of a rule's target, or of a feed. */
static inline bool rules_is_route(struct slice name) {
    if (slice_starts_with(name, SLICE("arn:")))
        name = arn_split(name).resource;
    return name.size > 0 && memchr(name.data, ':', name.size);
}

/* Gives `struct rule_route`s. `name` is RULE, RULE:TARGET_ID or NULL, and `bus_arn` may be absent.
 */
MUST_USE int rules_list(struct session *s, struct slice bus_arn, const char *name,
                        struct list *ret);

/* The one target that `name` fits. -ENOENT: there is none. */
MUST_USE int rules_find_route(struct session *s, struct slice bus_arn, const char *name,
                              struct slice *ret_arn);
