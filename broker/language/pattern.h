/* An event pattern, checked and compiled. It never changes, so threads may share it. matcher.h
 * applies patterns to events, and docs/filters.md describes the language. */
#pragma once

#include "base/buffer.h"
#include "broker/language/term.h"

#define PATTERN_CHARS_MAX 4096
#define PATTERN_COMBINATIONS_MAX 1000
/* The shortest condition is `"":[0],`. */
#define PATTERN_CONDITIONS_MAX (PATTERN_CHARS_MAX / 7)

enum pattern_dialect {
    PATTERN_STANDARD,
    PATTERN_OR_LIST,       /* Also an array of patterns, any of which may match. */
    PATTERN_FLAT_LITERALS, /* Only arrays of literals, directly in the root. */
};

/* A member's name, under those that lead to it. */
struct pattern_key {
    const struct pattern_key *parent;
    struct slice name;
};

/* One array of alternatives. */
struct condition {
    struct terms terms;
    bool may_be_absent;
    uint16_t field;
    struct slice text; /* The array as compact JSON. */
};

/* An $or is never multiplied out. A pattern is a chain of steps from its last member back to its
 * first, which forks at each $or; the branches all lead on to the step before the $or. */
struct step {
    const struct step *before;
    const struct step **branches; /* NULL for a condition. */
    uint16_t branch_count;
    uint16_t combinations;    /* Of this step and all before it. */
    uint16_t first_condition; /* The condition, or those in the branches. */
    uint16_t end_condition;
};

struct event_pattern {
    const struct step *last;
    const struct condition *conditions; /* In text order. */
    size_t condition_count;
    const struct pattern_key **fields; /* One for each distinct path, sorted by path. */
    size_t field_count;
    struct slice text;
    struct arena arena;
};

/* Nothing is borrowed. -EINVAL: the text is "Event pattern is not valid. Reason: ...". */
MUST_USE int pattern_compile(struct slice text, enum pattern_dialect dialect,
                             struct event_pattern **ret, struct error *error);
void pattern_free(struct event_pattern *pattern);

typedef struct event_pattern EventPattern;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EventPattern, pattern_free)

/* Among thousands of patterns, waiting for memory is most of the cost of applying one. */
static inline void pattern_prefetch(const struct event_pattern *pattern) {
    for (size_t line = 0; line < 6; line++)
        __builtin_prefetch((const char *)pattern + 64 * line);
}

/* Appends the names that lead to `key`, joined by dots. */
void pattern_add_path(struct buffer *out, const struct pattern_key *key);
