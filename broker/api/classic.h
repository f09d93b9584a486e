/* What the handlers of the classic API share. It knows resources by name, in the caller's account.
 */
#pragma once

#include "broker/api/call.h"

/* Sets `call->resource`, if the caller may have it. Not for buses and rules. */
MUST_USE int classic_find(struct call *call, enum resource_kind kind, struct slice name);

/* Fails with FAULT_NOT_FOUND, in AWS's words. */
int classic_not_found(struct call *call, enum resource_kind kind, struct slice name);

/* Fills in what every new resource has, and checks that the caller may make it and that the name is
 * free. `tags` are `struct tag`s. Not for rules. */
MUST_USE int classic_draft(struct call *call, enum resource_kind kind, struct slice name,
                           struct list tags, struct resource_record *ret);

/* The same with sorted `struct pair`s, whose keys have been checked. */
MUST_USE int classic_draft_with_pairs(struct call *call, enum resource_kind kind, struct slice name,
                                      struct list tags, struct resource_record *ret);

/* Sorted `struct pair`s, of which the last with each key holds. Fails for a reserved key. */
MUST_USE int classic_read_tags(struct call *call, struct list tags, struct list *ret);

/* Fails with FAULT_INVALID_PATTERN. */
MUST_USE int classic_check_pattern(struct call *call, struct slice pattern);

/* A role may be absent. Otherwise it must be the caller's to pass. */
MUST_USE int classic_check_role(struct call *call, struct slice role_arn);

/* Whoever chooses where a connection's secrets go can read them there, so that takes a permission
 * of its own on the connection. Fails with FAULT_NOT_FOUND unless the caller's account has it. */
MUST_USE int call_authorize_credentials(struct call *call, struct slice connection_arn);

/* See classic_buses.c. A bus is named by its name, by its ARN, or not at all for the default. */

struct classic_bus {
    struct slice arn;
    struct slice name;
    struct resource *resource; /* NULL if there is none. The call holds it. */
};

/* A new bus in the caller's account, but for its data keys. */
struct resource_record classic_bus_draft(struct call *call, struct slice name);

/* It checks no permission. An account's default bus is made when it first asks for it: then this
 * gives CALL_GOES_ON, and the handler runs again. */
MUST_USE int classic_look_up_bus(struct call *call, struct slice reference,
                                 struct classic_bus *ret);

/* The same, and sets `call->resource` if the caller may have it. */
MUST_USE int classic_find_bus(struct call *call, struct slice reference);

/* To precede the look-up of an ARN that may be that of the account's default bus. */
MUST_USE int classic_prepare_arn(struct call *call, struct slice arn);

/* See classic_rules.c. */

/* Sets `call->resource` to the rule, if the caller may have it. */
MUST_USE int classic_find_rule(struct call *call, struct slice bus, struct slice name);

/* What its targets take. */
struct filter_configuration rule_filters(const struct resource_record *record, struct arena *arena);
