/* The valid name that a mistyped one most likely meant. */
#pragma once

#include "base/slice.h"

/* Start with `given` alone, and let it consider each valid name. */
struct spelling {
    struct slice given;
    struct slice nearest; /* Borrowed. Absent while no name is near enough to suggest. */
    size_t distance;
};

/* A name is near if a few slips make it (case, and '_' for '-', are none), or if one of the two is
 * a part of the other. Of those equally near, the first stays. */
void spelling_consider(struct spelling *s, struct slice name);
