/* One run of a workload against one system, and the steps that workloads share. A check that is not
 * clean fails the run. */
#pragma once

#include "bench/load.h"
#include "bench/outcome.h"
#include "bench/settings.h"

struct trial {
    const struct settings *settings;
    struct events events;
    struct system system;
    uint64_t *sent;          /* For each lane. */
    struct audit *delivered; /* One for each consumer. */
    uint32_t consumer_count;
    struct outcome outcome;
    struct checks other_checks; /* Of further trials that the workload has opened. */
};

/* Starts fresh servers of `settings->systems[system]`, and sets them up. */
struct trial *trial_open(const struct settings *settings, size_t system);
/* The same, through another driver. */
struct trial *trial_open_with(const struct settings *settings, size_t system,
                              const struct driver *driver);
void trial_close(struct trial *t);

enum age {
    OLDEST,
    NEWEST,
};

/* Runs the load, and counts its events among those to be checked. */
struct load_result trial_run(struct trial *t, const struct load_plan *plan);

/* The load that the settings ask for. With `consumers`, which are the trial's, it lasts until its
 * events are delivered. */
struct load_plan trial_plan(struct trial *t, const struct audit *consumers);
struct load_result trial_load(struct trial *t, const struct audit *consumers);

/* Either makes a stretch the run's main result. The second takes its latency too. */
void trial_record_cost(struct trial *t, struct load_result load);
void trial_record_load(struct trial *t, struct load_result load);

/* Memory and disk of all nodes together, as they are now. Only the first call counts. */
void trial_record_footprint(struct trial *t);

/* Compares the main result with the mean of a load before it and one after it, so that whatever
 * drifts as the store grows cancels out. */
void trial_record_baseline(struct trial *t, struct load_result before, struct load_result after);

double trial_rss_mib(const struct trial *t);

/* Any of these that the system fails to deduplicate shows when the store is read back. */
void trial_resend(struct trial *t, enum age age);

/* Returns an audit for each consumer, and at least one. Each must be given every event of the run.
 */
struct audit *trial_expect_delivery(struct trial *t);

/* Ends the consumers' audits. */
void trial_judge_delivery(struct trial *t);

/* Stops the consumers and ends their audits. Then it resends the newest events. */
void trial_check_delivery(struct trial *t);

/* Waits until a cluster is whole, and sends later calls to its leader. Returns the term. */
double trial_settle(struct trial *t);

/* Reads everything back, from each node. */
void trial_check_store(struct trial *t);
