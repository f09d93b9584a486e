/* Creating and deleting buses. */
#pragma once

#include "tests/sim/world/caller.h"

/* The ledger's buses. */
void buses_create(struct caller *c);

/* Creates and deletes others until the storm ends. Each deletion brings on a checkpoint. */
void buses_churn(void);

/* Fails the run unless the node lists all that were created and none that were deleted. False if it
 * did not answer. */
bool buses_check_list(struct caller *c, struct host *node);
