/* A kind of resource whose commands are rows of a table: see verb.h. Wherever one is asked for by
 * name, its ARN will do. Results borrow from the session. */
#pragma once

#include "cli/resources.h"

/* Which one is meant. */
struct identity {
    const char *name;
    const char *scope; /* What it lies in, such as a rule's bus. NULL if that was not given. */
    bool is_new;

    /* kind_locate() fills in these, as requests have them. */
    struct slice key;
    struct slice scope_key;
};

struct scope {
    const char *option;
    const char *placeholder;
    const char *help;
    const char *member;
};

/* Its operations take one C structure. Their first member, but for the scope, is the key. */
struct kind {
    const char *command;
    const char *noun;
    const char *operand;
    const struct operation *describe;
    const char *arn_member; /* Of the description. */
    bool arn_has_id;        /* One more segment follows the name. */
    struct scope scope;     /* All zeros if a name is unique in its account. */
    /* Optional: it puts right the keys, which start as what was typed. */
    int (*locate)(struct session *s, struct identity *id);
    /* Optional: it adds what the description lacks. */
    int (*describe_more)(struct session *s, void *description, struct report *report);
};

extern const struct kind kind_rule, kind_archive, kind_replay, kind_pipe, kind_source, kind_partner,
    kind_offer, kind_connection, kind_destination, kind_registry, kind_schema, kind_discoverer;

/* An ARN must be that of one which exists. A name is not always looked up. */
MUST_USE int kind_locate(struct session *s, const struct kind *kind, struct identity *id);

/* Puts the keys in a request of that shape. */
void kind_address(const struct kind *kind, const struct identity *id, const struct shape *shape,
                  void *request);

/* Fails with FAULT_NOT_FOUND, saying how to find the right name. */
MUST_USE int kind_explain_absence(struct session *s, const struct kind *kind,
                                  const struct identity *id);

/* For one that has been located. */
MUST_USE int kind_describe(struct session *s, const struct kind *kind, const struct identity *id,
                           void *ret);

/* An ARN is taken as it is. `scope` may be NULL. */
MUST_USE int kind_find_arn(struct session *s, const struct kind *kind, const char *name,
                           const char *scope, struct slice *ret);
