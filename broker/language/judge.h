/* Decides whether the event in a document matches one pattern. */
#pragma once

#include "broker/language/arrays.h"
#include "broker/language/sieve.h"

/* Where the sweep has to take a field on trust, the search decides within these steps or not at
 * all. The leaves are those at the pattern's paths. */
#define JUDGE_STEPS_BASE 1000000
#define JUDGE_STEPS_PER_LEAF 16

/* Working memory. All zeros is ready for use. */
struct judge {
    bool always_sweeps; /* Even a small event, so that the two methods can be compared. */
    struct sieve sieve;
    struct arrays arrays;
    struct buffer findings;
    struct buffer passing;
    struct buffer demands;
};

enum condition_state {
    CONDITION_UNTESTED,
    CONDITION_HOLDS,
    CONDITION_FAILS,
    CONDITION_HOLDS_IF_HIDDEN, /* It wants absence, and its leaves may clash with chosen ones. */
};

/* One condition, without regard to the others. */
enum condition_state judge_condition(struct sieve *sieve, const struct document *document,
                                     const struct path *path, const struct condition *condition);

/* `paths` are those of the pattern's fields. */
enum verdict judge_decide(struct judge *judge, const struct document *document,
                          const struct event_pattern *pattern, struct path *const *paths);
void judge_free(struct judge *judge);
