/* The load on a queue: a closed loop with one request in flight on each lane. In a cycle, a lane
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
};

struct cycle_result {
    struct load_result load; /* Its events were deleted, and its latencies are of whole cycles. */
    double receive_p50_us;
    double receive_p99_us;
};

/* Connecting is not part of what is measured. */
struct cycle_result cycle_run(struct system *system, const struct cycle_plan *plan);
