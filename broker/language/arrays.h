/* The rule for arrays: one passing leaf is chosen for each path, and no two of them may lie in
 * different elements of one array. A path that may be absent is so if all its leaves clash with
 * those chosen for earlier paths.
 *
 * This search takes one combination and skips to the elements that could serve it, which is usually
 * far quicker than the pass of sweep.h. It also covers what that cannot: an event that repeats a
 * key, or spells a path both with dots and with nesting, can offer a path several arrays. Choosing
 * among those is as hard as satisfiability, so the caller bounds the steps. */
#pragma once

#include "broker/language/document.h"
#include "broker/language/verdict.h"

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

/* Working memory. All zeros is ready for use, once the caller has set the first two members. */
struct arrays {
    const struct document *document;
    int64_t steps_left;
    GPtrArray *levels;
    GHashTable *answers; /* For arrays that a search may come back to. */
    unsigned searches;   /* Those under way. */
};

/* The demands are one combination's, in the order of their fields. */
enum verdict arrays_solve(struct arrays *a, const struct demand *demands, size_t count);
void arrays_free(struct arrays *a);
