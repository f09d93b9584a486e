/* The load generator: each lane has at most one batch in flight. */
#pragma once

#include "bench/cost.h"
#include "bench/driver.h"
#include "bench/schedule.h"
#include "bench/statistics.h"

struct load_plan {
    uint32_t first_lane;
    uint32_t lanes; /* This many take part. */
    /* How many events each lane has sent. A lane goes on from there, and its entry rises. */
    uint64_t *sent;
    /* If set, events are repeated, and each lane stops at its entry here. */
    const uint64_t *repeat_until;
    double seconds;         /* Start no batch after this long. 0 is no limit. */
    uint64_t count;         /* Send this many events in all, without duplicates. 0 is no limit. */
    double rate;            /* As in `struct schedule`. */
    double duplicate_share; /* Of each batch but a lane's first. */
    /* The load lasts until each of these has been given as many more events as are sent. */
    const struct audit *consumers;
    uint32_t consumer_count;
    uint64_t lead; /* Lanes pause while they are this far ahead of one. */
};

struct load_result {
    uint64_t events;            /* All were acknowledged. */
    uint64_t duplicates;        /* Further entries, also acknowledged. */
    uint64_t delivered_in_time; /* Those that the consumer had within the plan's seconds. */
    uint64_t acknowledged_in_time;
    struct cost cost;
    /* Of a batch, to its last reply; at a fixed rate with consumers, until all have its events. NAN
     * if some were never sent. */
    struct latency latency;
    bool fell_behind; /* The plan's rate was not kept. */
};

static inline uint64_t load_entries(struct load_result load) {
    return load.events + load.duplicates;
}

static inline double load_rate(struct load_result load) {
    return (double)load_entries(load) / load.cost.seconds;
}

static inline double load_server_cpu_us(struct load_result load) {
    return load.cost.server_cpu_seconds * 1e6 / (double)load_entries(load);
}

/* Adds up the events and the cost. */
static inline void load_add(struct load_result *sum, struct load_result load) {
    sum->events += load.events;
    sum->duplicates += load.duplicates;
    sum->cost.seconds += load.cost.seconds;
    sum->cost.server_cpu_seconds += load.cost.server_cpu_seconds;
    sum->cost.commit_cpu_seconds += load.cost.commit_cpu_seconds;
    sum->cost.client_cpu_seconds += load.cost.client_cpu_seconds;
}

/* Takes `replies` off those `due`. Returns whether they were the batch's last. */
bool load_count_replies(uint32_t *due, uint32_t replies);

/* Fills in `latency` and `fell_behind`. */
void load_conclude(struct load_result *result, const struct schedule *schedule,
                   GArray *latencies_us);

/* Connecting is not part of what is measured. */
struct load_result load_run(struct system *system, const struct load_plan *plan);
