/* The rule for arrays: one passing leaf is chosen for each path, and no two of them may lie in
 * different elements of one array. A path that may be absent is so if all its leaves clash with
 * those chosen for earlier paths.
 *
 * Normally the leaves of a path lie in one array of any element, so each element is tried once.
 * An event that repeats a key, or spells a path both with dots and with nesting, can offer a path
 * several arrays. Choosing among those is as hard as satisfiability, so that search is bounded. */
#pragma once

#include "broker/language/document.h"

enum verdict {
    VERDICT_NO,
    VERDICT_YES,
    VERDICT_UNDECIDED, /* The search met its bound. */
};

/* The steps that such a search may take for one pattern, beyond its first try. */
#define ARRAYS_STEPS_BASE 1000000
#define ARRAYS_STEPS_PER_LEAF 16

enum demand_mode {
    DEMAND_LEAF,
    DEMAND_LEAF_OR_ABSENCE,
    DEMAND_ABSENCE
};

struct demand {
    uint16_t field;
    enum demand_mode mode;
    struct leaf_list passing;
    struct leaf_list all;
};

/* Working memory. All zeros is ready for use. */
struct arrays {
    const struct document *document;
    GPtrArray *levels;
    GHashTable *answers; /* For arrays that a search may come back to. */
    unsigned searches;   /* Those under way, and those of them that are past their first try. */
    unsigned retries;
    bool tangled; /* The bound applies. */
    int64_t steps_left;
};

/* Starts on a pattern. */
void arrays_begin(struct arrays *a, const struct document *document);
/* The demands are one combination's, in the order of their fields. */
enum verdict arrays_solve(struct arrays *a, const struct demand *demands, size_t count);
void arrays_free(struct arrays *a);
