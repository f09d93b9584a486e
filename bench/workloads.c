#include "bench/workloads.h"

#include "bench/access.h"
#include "bench/classic.h"
#include "bench/failover.h"
#include "bench/floor.h"
#include "bench/queues.h"
#include "bench/subscribers.h"
#include "bench/trace.h"
#include "bench/transform.h"

#define FLOOR_SAMPLES 2000

static void run_publish(struct trial *t) {
    trial_record_load(t, trial_load(t, NULL));
    trial_resend(t, NEWEST);
}

static void run_latency(struct trial *t) {
    double *metrics = t->outcome.metrics;
    run_publish(t);
    if (t->system.remote)
        return;
    uint32_t samples = MIN(FLOOR_SAMPLES, t->outcome.checks.acknowledged);
    metrics[METRIC_SYNCED_WRITE] = floor_synced_write_us(t->system.server->folder, samples);
    metrics[METRIC_ROUND_TRIP] = floor_round_trip_us(t->events.mean_bytes, samples);
    metrics[METRIC_OVER_FLOOR] =
        metrics[METRIC_P50] - metrics[METRIC_SYNCED_WRITE] - metrics[METRIC_ROUND_TRIP];
}

static void run_cluster(struct trial *t) {
    double *metrics = t->outcome.metrics;
    double first_term = trial_settle(t);
    struct load_result load = trial_load(t, NULL);
    trial_record_load(t, load);
    /* Redis's last batches wait up to a second, for a replica's periodic report. */
    if (t->settings->seconds > 0)
        metrics[METRIC_RATE] = (double)load.acknowledged_in_time / t->settings->seconds;
    trial_resend(t, NEWEST);
    metrics[METRIC_ELECTIONS] = trial_settle(t) - first_term;
}

static void run_pipeline(struct trial *t) {
    struct audit *consumers = trial_expect_delivery(t);
    t->system.driver->start_consumers(&t->system, consumers, t->consumer_count);
    trial_record_load(t, trial_load(t, consumers));
    trial_check_delivery(t);
}

static void run_replay(struct trial *t) {
    struct system *system = &t->system;
    uint64_t events = trial_load(t, NULL).events;
    if (system->lazy && !t->settings->no_sync) {
        server_kill(system->server);
        system->lazy = false;
        system->driver->start(system);
    }

    struct audit *consumers = trial_expect_delivery(t);
    struct cost before = cost_so_far(system);
    system->driver->start_consumers(system, consumers, t->consumer_count);
    for (uint32_t i = 0; i < t->consumer_count; i++)
        links_await_count(&consumers[i].findings.found, events, "the delivery of the backlog");
    trial_record_cost(t, (struct load_result){events, .cost = cost_since(system, before)});
    trial_check_delivery(t);
}

/* Returns the seconds from the new start to the first acknowledged publish. */
static double crash_and_restart(struct trial *t) {
    server_kill(t->system.server);
    uint64_t start_ns = uv_hrtime();
    t->system.driver->start(&t->system);
    struct load_plan one_event = {.lanes = 1, .sent = t->sent, .count = 1};
    trial_run(t, &one_event);
    double seconds = (double)(uv_hrtime() - start_ns) / 1e9;
    trial_resend(t, OLDEST);
    trial_resend(t, NEWEST);
    return seconds;
}

static void run_restart(struct trial *t) {
    const struct server *server = t->system.server;
    double *metrics = t->outcome.metrics;
    struct memory_use idle = server_memory(server);
    metrics[METRIC_IDLE_RSS] = idle.resident_bytes / MiB;
    metrics[METRIC_IDLE_DISK] = server_disk_bytes(server) / MiB;

    trial_record_load(t, trial_load(t, NULL));
    double events = (double)t->outcome.checks.acknowledged;
    struct memory_use filled = server_memory(server);
    trial_record_footprint(t);
    metrics[METRIC_RSS_GROWTH] = (filled.resident_bytes - idle.resident_bytes) / events;
    metrics[METRIC_ANONYMOUS_GROWTH] = (filled.anonymous_bytes - idle.anonymous_bytes) / events;
    metrics[METRIC_RESTART] = crash_and_restart(t);

    if (t->system.driver->compact) {
        t->system.driver->compact(&t->system);
        metrics[METRIC_COMPACTED_DISK] = server_disk_bytes(server) / events;
        metrics[METRIC_COMPACTED_RESTART] = crash_and_restart(t);
    }
}

const struct workload workloads[] = {
    {"publish", "8 connections send batches of 100 for 3 s", run_publish, .offers_tls = true,
     .offers_rate = true, .connections = 8, .batch_size = 100, .seconds = 3},
    {"single", "64 connections send one event at a time for 3 s", run_publish, .offers_tls = true,
     .offers_rate = true, .connections = 64, .batch_size = 1, .seconds = 3},
    {"latency", "One connection sends one event at a time, beside the disk's and loopback's least",
     run_latency, .offers_tls = true, .offers_rate = true, .connections = 1, .batch_size = 1,
     .seconds = 3},
    {"pipeline", "As publish, but up to acknowledged delivery", run_pipeline, .offers_rate = true,
     .consumers = 1, .is_end_to_end = true, .batches_calls = true, .connections = 8,
     .batch_size = 100, .seconds = 3},
    {"restart", "Memory, disk and the time to recover from kill -9, with 5 million events",
     run_restart, .is_fill = true, .restarts = true, .connections = 8, .batch_size = 100,
     .count = 5000000},
    {"replay", "A backlog of 2 million events is delivered and acknowledged", run_replay,
     .is_fill = true, .batches_calls = true, .connections = 8, .batch_size = 100, .count = 2000000,
     .consumers = 1},
    {"stuck", "As pipeline, beside a group with 5 million events behind a refused one",
     subscribers_run_stuck, .is_end_to_end = true, .batches_calls = true, .only_trestle = true,
     .connections = 8, .batch_size = 100, .seconds = 2, .backlog = 5000000},
    {"fanout", "As pipeline, with 10,000 filtered subscribers against one", subscribers_run_fanout,
     .is_end_to_end = true, .batches_calls = true, .only_trestle = true, .connections = 8,
     .batch_size = 100, .seconds = 2, .subscribers = 10000},
    {"slow-target", "As pipeline, to a webhook that takes 50 ms for each event",
     subscribers_run_slow_target, .is_end_to_end = true, .only_trestle = true, .connections = 8,
     .batch_size = 100, .seconds = 5},
    {"access", "As publish, in turns: the owner, the owner over TLS, and another account",
     access_run, .needs_own_servers = true, .only_trestle = true, .connections = 8,
     .batch_size = 100, .seconds = 0.5},
    {"classic", "The classic PutEvents against EventBridgeV2's, and 10,000 rules against one",
     classic_run, .needs_own_servers = true, .only_trestle = true, .is_classic = true,
     .connections = 64, .batch_size = 10, .seconds = 0.4, .subscribers = 10000},
    {"transform", "JSONata alone, and as pipeline with a JSONATA subscriber against a RAW one",
     transform_run, .needs_own_servers = true, .is_end_to_end = true, .batches_calls = true,
     .only_trestle = true, .evaluates = true, .connections = 8, .batch_size = 100, .seconds = 1},
    {"cluster", "As publish, on three nodes of which a majority syncs", run_cluster,
     .needs_own_servers = true, .offers_rate = true, .is_clustered = true, .connections = 8,
     .batch_size = 100, .seconds = 3},
    {"failover", "The gap in one connection's writes when the leader is killed, 5 times",
     failover_run, .is_clustered = true, .connections = 1, .batch_size = 1, .seconds = 1,
     .rounds = 5},
    {"queue", "64 connections send, receive and delete batches of 10 for 3 s", queues_run_cycles,
     .offers_rate = true, .is_queue = true, .connections = 64, .batch_size = 10, .seconds = 3},
    {"backlog", "Memory, receive latency and disk, with 10 million messages in a queue",
     queues_run_backlog, .needs_count = true, .is_queue = true, .only_trestle = true,
     .connections = 64, .batch_size = 10, .count = 10000000, .wait_s = 30},
    {"trace", "The time of a trace with 10 million events stored, against that with 10,000",
     trace_run, .needs_own_servers = true, .needs_count = true, .is_fill = true,
     .only_trestle = true, .connections = 8, .batch_size = 100, .count = 10000000},
    {0},
};

struct outcome workload_run(const struct settings *settings, size_t system) {
    struct trial *t = trial_open(settings, system);
    settings->workload->run(t);
    trial_record_footprint(t);
    t->outcome.synced = !t->system.lazy;
    if (!settings->workload->is_queue)
        trial_check_store(t);
    struct outcome outcome = t->outcome;
    checks_add(&outcome.checks, &t->other_checks);
    trial_close(t);
    return outcome;
}
