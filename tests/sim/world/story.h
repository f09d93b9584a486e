/* One run: a cluster grows, clients use it through a storm of faults, and once that is over it must
 * come to rest with nothing lost. */
#pragma once

#include "tests/sim/machine/record.h"
#include "tests/sim/world/plan.h"

/* It ends the real process, and frees nothing. */
_Noreturn void story_run(uint64_t seed, struct premise premise);
