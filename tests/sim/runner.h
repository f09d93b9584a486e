/* Runs seeds, each in a child process: a run leaks freely, and an abort ends only its own. */
#pragma once

#include "tests/sim/world/story.h"

struct campaign {
    uint64_t first_seed;
    uint64_t last_seed;
    size_t jobs;
    struct premise premise;
    bool prints_trace;
    /* Called for each run as it ends. */
    void (*on_result)(uint64_t seed, const struct record_of_run *run, void *context);
    void *context;
};

/* Returns the sums of the runs' hashes, durations and counts. It has passed if they all have. */
struct record_of_run campaign_run(const struct campaign *campaign);

void campaign_add_run(struct record_of_run *total, const struct record_of_run *run);
