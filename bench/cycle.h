/* The load on a queue: each lane has at most one request in flight. In a cycle, a lane
 * sends a batch, then receives and deletes as many messages, whoever sent them. */
#pragma once

#include "bench/load.h"

struct cycle_plan {
    uint32_t lanes;
    /* As in `struct load_plan`. If NULL, nothing is sent, and `count` messages must be there. */
    uint64_t *sent;
    double seconds; /* Start no cycle after this long. 0 is no limit. */
    uint64_t count; /* Delete this many messages in all. 0 is no limit. */
    struct audit *audit;
    double rate; /* As in `struct schedule`. */
};

struct cycle_result {
    struct load_result load; /* Its events were deleted, and its latencies are of whole cycles. */
    struct latency receives;
};

/* Connecting is not part of what is measured. */
struct cycle_result cycle_run(struct system *system, const struct cycle_plan *plan);
