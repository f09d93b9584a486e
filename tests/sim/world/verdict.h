/* The checks after the storm, made through the API on every node. */
#pragma once

#include "tests/sim/world/caller.h"

/* NULL if the cluster is whole, has delivered everything, and every node shows the same. Otherwise
 * what is amiss, which may yet pass. What cannot pass fails the run at once. */
const char *verdict_find_unrest(struct caller *c);

/* Damages every copy of a block, and requires each node to stop reading there and to name it. */
void verdict_on_total_loss(struct caller *c);

/* Counts what only the disks show. */
void verdict_count_sights(struct caller *c);
