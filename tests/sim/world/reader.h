/* Reading buses. A read from any node must show everything that was seen before it began. */
#pragma once

#include "tests/sim/world/caller.h"
#include "tests/sim/world/ledger.h"

/* Reads from `*offset` and advances it. Returns how many events came, or -1 with the caller's
 * trouble. `expected_fault` is as in a question. */
int read_bus(struct caller *c, struct host *node, enum bus_role bus, uint64_t *offset,
             int64_t count_max, int expected_fault);

/* These read until the storm ends. */
void read_latest_events(void);
void read_behind_retention(void);
