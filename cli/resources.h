/* What the commands do alike for buses and subscribers. People type names, and the API takes ARNs;
 * wherever a name is asked for here, an ARN will do. Results borrow from the session. */
#pragma once

#include "broker/model/bus.h"
#include "broker/model/subscriber.h"
#include "cli/report.h"
#include "cli/session.h"

#define CLASSIC_PREFIX "classic:"

/* A usage error unless a bus or subscriber can have that name. */
struct slice resource_check_name(const char *name);

static inline bool resource_is_arn(const char *given) {
    return g_str_has_prefix(given, "arn:");
}

/* The name within an ARN. */
struct slice resource_name(struct slice arn);

/* All pages of a list, as one. */
MUST_USE int resource_list(struct session *s, const struct operation *operation,
                           struct list_request request, struct page *ret);

/* The same for a request of any type, which has its next token at `token`. */
MUST_USE int resource_list_pages(struct session *s, const struct operation *operation,
                                 void *request, struct slice *token, struct page *ret);

/* Prints that as JSON or with `print_table`. */
MUST_USE int resource_print_list(struct session *s, const struct operation *operation,
                                 struct list_request request,
                                 void (*print_table)(const struct list *items));

/* For an item of ListEventBuses, which gives no state for another account's bus. */
static inline bool resource_is_shared(const struct bus_view *bus) {
    return !bus->state.data;
}

static inline bool resource_is_classic_bus(struct slice arn) {
    return target_kind_of(arn) == TARGET_CLASSIC_BUS;
}

/* Fails if it is one, for a command that has no meaning there. */
MUST_USE int resource_refuse_classic_bus(struct session *s, struct slice arn);

MUST_USE int resource_find_classic_bus(struct session *s, const char *name, struct slice *ret_arn);

/* The caller's own bus of that name, or else its classic one, or else the one that is shared with
 * it. `classic:NAME` is only the second. */
MUST_USE int resource_find_bus(struct session *s, const char *name, struct slice *ret_arn);

/* These open the session, and find the bus. The second refuses a classic one. */
MUST_USE int resource_open_any_bus(struct session *s, const char *name, struct slice *ret_arn);
MUST_USE int resource_open_bus(struct session *s, const char *name, struct slice *ret_arn);

/* The caller's own, as struct subscriber_view. `bus_arn` and `prefix` narrow them if present. */
MUST_USE int resource_list_own_subscribers(struct session *s, struct slice bus_arn,
                                           struct slice prefix, struct list *ret);

#define SUBSCRIBER_BUS_OPTION(bus)                                                                 \
    OPTION_STRING("bus", &(bus), "BUS", "Its bus, if several have one of that name")

/* Opens the session, and finds the subscriber. `bus` may be NULL if only one has that name. */
MUST_USE int resource_open_subscriber(struct session *s, const char *name, const char *bus,
                                      struct slice *ret_arn);

#define RECIPIENT_HELP                                                                             \
    "A rule's target will do as a SUBSCRIBER: RULE:TARGET_ID, or RULE if it has one."

/* The same, but it may also be a rule's target: see rules.h. */
MUST_USE int resource_open_recipient(struct session *s, const char *name, const char *bus,
                                     struct slice *ret_arn);

/* Adds the reply of an operation that takes only the ARN. */
MUST_USE int resource_describe(struct session *s, const struct operation *operation,
                               struct slice arn, struct report *report);

/* The same, but a denial only gets a notice on standard error. */
MUST_USE int resource_describe_if_allowed(struct session *s, const struct operation *operation,
                                          struct slice arn, struct report *report);

#define KEY_OPTION(name)                                                                           \
    OPTION_TEXT("key", &(name), "NAME", "The master key in the keyring that seals it (cluster)")

/* A usage error if it is empty, as from an unset variable: the API would take the cluster's key. */
void resource_check_key(struct slice name);

/* Gives a bus or queue, as `noun` says, a new data key, and says so. */
MUST_USE int resource_rotate_key(struct session *s, const char *noun, struct slice name,
                                 struct slice arn);

/* Deletes it and says so. `noun` is "bus" or "subscriber". */
MUST_USE int resource_delete(struct session *s, const struct operation *operation, const char *noun,
                             struct slice arn);
