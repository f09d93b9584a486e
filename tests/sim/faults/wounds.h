/* Damage to segments. It is dealt only while a sound node has a good copy, and its repair is
 * checked on the disk itself. */
#pragma once

#include "tests/sim/world/fleet.h"

/* Whether every damaged event has a good copy on a sound node other than `s`. */
bool wounds_can_heal_without(const struct site *s);

/* NULL if every damaged block is whole again; otherwise one that is not. */
const char *wounds_find_open(void);

/* Damages the main bus's block with that offset. False if the node has not written it yet. */
bool wound_offset(struct site *s, uint64_t offset);
