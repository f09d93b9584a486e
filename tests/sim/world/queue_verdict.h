/* The checks of the queues after the storm. */
#pragma once

#include "tests/sim/world/caller.h"

/* As verdict_find_unrest(), once the ledger holds every event. It empties the events queue. */
const char *queues_find_unrest(struct caller *c);

/* Counts what the last of those checks found. */
void queues_count_sights(void);
