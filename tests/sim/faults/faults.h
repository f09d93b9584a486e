/* The faults. Each kind that the plan has runs on a fiber of its own, so they overlap freely. */
#pragma once

#include "tests/sim/world/fleet.h"
#include "tests/sim/world/plan.h"

/* Each injects its fault once, waits while it lasts, and undoes it. False if it found no chance. */
#define X(kind, name, inject, nodes_min) bool inject(struct caller *c);
FAULT_KINDS(X)
#undef X

/* Injects that kind again and again until the storm ends. */
void faults_repeat(enum fault_kind kind);

/* For the faults themselves. */

/* The leader about half of the time. */
struct site *pick_victim(struct caller *c);

/* A length for a fault: anything from a blink to more than a node holds a request. */
int64_t pick_duration(void);
enum ending pick_crash(void);

/* Kills it or cuts its power, for some time. */
void crash_somehow(struct site *s);

/* Briefly, just before a write to its journal. False if none came. */
bool crash_between_writes(struct site *s);

/* Whether the cluster can do without all that is on that node's disk. */
bool can_lose(const struct site *s);

/* Sets every clock to the most advanced time, so that all nodes agree on what has expired. */
void clocks_agree(void);

/* A node that cut a torn write may withhold its vote until it hears from every voter. If one of
 * those is lost, there may be no majority left, and an operator has to recover the cluster. This
 * does so then. */
void recover_if_stuck(struct caller *c);
