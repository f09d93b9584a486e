/* Threads for expressions that take too long for an I/O loop. Each tier has its own, which starts
 * when it is first needed, so that what is slow waits only behind what is about as slow.
 * Accounts take turns on each. */
#pragma once

#include "base/loop.h"
#include "broker/jsonata/jsonata.h"

enum tier {
    TIER_QUICK, /* On the subscriber's own loop. */
    TIER_MILD,
    TIER_SLOW,
    TIER_SLOWEST,
    TIER_RUNAWAY, /* For those that lately ran out of time. */
    TIER_COUNT,
};

/* Where a contract's schemas are compiled, and the events that take it long are checked. */
#define TIER_CONTRACTS TIER_SLOW

struct workshop;

struct workshop *workshop_new(void);

/* No task may be left. */
void workshop_free(struct workshop *w);

/* For any thread, and any tier but the first. */
void workshop_post(struct workshop *w, enum tier tier, uint64_t account, struct task *task);

/* For that tier's tasks. */
struct jsonata_machine *workshop_machine(struct workshop *w, enum tier tier);
