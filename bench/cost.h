/* The time that a stretch of a run takes, by the clock and of each side's CPU. */
#pragma once

#include "bench/driver.h"

struct cost {
    double seconds;
    double server_cpu_seconds; /* Of all nodes together. */
    double commit_cpu_seconds; /* Of the leader's thread that orders events. NAN without one. */
    double client_cpu_seconds;
};

/* A reading for cost_since(), which holds while no node is restarted. */
struct cost cost_so_far(const struct system *system);
struct cost cost_since(const struct system *system, struct cost before);
