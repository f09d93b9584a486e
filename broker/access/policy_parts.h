/* A compiled policy. */
#pragma once

#include "broker/access/condition.h"

/* The lists are sorted. */
struct principal_set {
    bool is_negated;
    bool has_everyone;
    struct text_list accounts; /* Each with all of its principals. */
    struct text_list arns;     /* Of users and roles. */
};

struct glob_set {
    bool is_negated;
    struct glob *items;
    size_t count;
};

/* An element that is left out is an empty set, negated. */
struct statement {
    bool is_deny;
    bool depends_on_event;
    struct principal_set principals;
    struct glob_set actions; /* In lower case. */
    struct glob_set resources;
    struct condition_list conditions;
};

struct policy {
    struct statement *statements;
    size_t count;
};
