/* Tells whether a set of loops all still turn, without waiting for any. For one thread. */
#pragma once

#include "base/loop.h"

/* All zeros has no loops. */
struct pulse {
    GPtrArray *probes;
};

void pulse_watch(struct pulse *p, struct loop *loop, const char *name);

/* The name of a loop that has not turned since this last gave NULL. It must watch one at least. */
const char *pulse_find_still(struct pulse *p);

/* Once the loops have finished. */
void pulse_free(struct pulse *p);
