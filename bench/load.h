/* The load generator: a closed loop in which each lane has one batch in flight. */
#pragma once

#include "bench/driver.h"

struct load_plan {
    uint32_t lanes; /* The first this many take part. */
    /* How many events each lane has sent. A lane goes on from there, and its entry rises. */
    uint64_t *sent;
    /* If set, events are repeated, and each lane stops at its entry here. */
    const uint64_t *repeat_until;
    double seconds;         /* Start no batch after this long. 0 is no limit. */
    uint64_t count;         /* Send this many events in all. 0 is no limit. */
    struct audit *consumer; /* If set, the load lasts until it has been given every event. */
};

struct load_result {
    uint64_t events; /* All were acknowledged. */
    double seconds;
    double server_cpu_seconds;
    double client_cpu_seconds;
    double p50_us; /* From sending a batch to its last reply. */
    double p99_us;
};

/* Connecting is not part of what is measured. */
struct load_result load_run(struct system *system, const struct load_plan *plan);
