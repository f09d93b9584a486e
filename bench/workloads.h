/* What is done to a system, and measured. Every workload is the same for every system. */
#pragma once

#include "bench/outcome.h"
#include "bench/settings.h"

struct trial;

struct workload {
    const char *name;
    const char *summary;
    void (*run)(struct trial *trial);
    bool is_fill; /* It is about the state that publishing leaves, not about its speed. */
    /* Defaults for the settings. */
    uint32_t connections;
    uint32_t batch_size;
    double seconds;
    uint64_t count;
};

/* Ended by one with no name. */
extern const struct workload workloads[];

/* Runs the workload once against a fresh server of `settings->systems[system]`. A lost, duplicated,
 * misplaced or damaged event fails the run. */
struct outcome workload_run(const struct settings *settings, size_t system);
