/* The one source of chance in a run. */
#pragma once

#include "base/macros.h"

/* Also seeds the generators that the daemon uses. */
void dice_seed(uint64_t seed);

uint64_t dice_roll(void);

/* From `low` to `high`, both included. */
static inline int64_t dice_between(int64_t low, int64_t high) {
    return low + (int64_t)(dice_roll() % (uint64_t)(high - low + 1));
}

static inline size_t dice_below(size_t end) {
    return (size_t)dice_between(0, (int64_t)end - 1);
}

static inline bool dice_one_in(size_t n) {
    return dice_below(n) == 0;
}

/* As dice_between(), with each order of magnitude equally likely. `low` must be above 0. */
int64_t dice_scale(int64_t low, int64_t high);
