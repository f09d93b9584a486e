/* A matcher that owns its patterns, and takes JSON as text. */
#pragma once

#include "broker/language/matcher.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/vectors.h"

struct member {
    struct event_pattern *pattern;
    struct matcher_entry *entry;
    yyjson_doc *json;
    bool hit; /* By the last event. */
};

/* All zeros is an empty one. */
struct crowd {
    struct matcher *matcher;
    GPtrArray *members;
    size_t undecided; /* How many members the last event left so. */
};

void crowd_free(struct crowd *crowd);
#define AUTO_CROWD __attribute__((cleanup(crowd_free))) struct crowd

/* Turns each ' into ". Valid until the next call. */
struct slice requote(const char *text);

/* The pattern must be valid. */
struct member *crowd_add(struct crowd *crowd, struct slice pattern);
/* Sets each member's `hit`, and returns how many were. */
size_t crowd_match(struct crowd *crowd, struct slice event);

/* The last member takes its place. */
void crowd_remove(struct crowd *crowd, size_t index);

/* Matches the event, and checks every member against the reference, also by a sweep alone. */
size_t crowd_check(struct crowd *crowd, struct slice event);

/* Both texts are requoted. */
bool matches_alone(const char *pattern, const char *event);
