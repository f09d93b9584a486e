/* What is done to a system, and measured. A workload is the same for every system. */
#pragma once

#include "bench/outcome.h"
#include "bench/settings.h"

struct trial;

struct workload {
    const char *name;
    const char *summary;
    void (*run)(struct trial *trial);
    bool is_fill;       /* The speed of publishing is not what it is about. */
    bool is_end_to_end; /* Events are delivered while others are published. */
    bool batches_calls; /* A call to the webhook may hold several events. */
    bool only_trestle;  /* The peers have nothing like what it uses. */
    bool evaluates;     /* It times expressions too, and its peer is npm's `jsonata`. */
    bool is_clustered;
    bool is_queue;
    bool is_classic;
    bool restarts;
    bool needs_own_servers; /* Several, or one's folder. */
    bool needs_count;
    bool offers_tls;
    bool offers_rate;
    /* Defaults for the settings. */
    uint32_t connections;
    uint32_t batch_size;
    double seconds;
    uint64_t count;
    uint64_t backlog;
    uint32_t consumers;
    uint32_t subscribers;
    uint32_t wait_s; /* For disk space to return, while one old message is left. */
    uint32_t rounds; /* In each, the leader is lost. */
};

/* Ended by one with no name. */
extern const struct workload workloads[];

/* Runs the workload once against fresh servers of `settings->systems[system]`. A lost, duplicated,
 * misplaced or damaged event fails the run. */
struct outcome workload_run(const struct settings *settings, size_t system);
