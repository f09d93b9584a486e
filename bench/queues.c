#include "bench/queues.h"

#include <inttypes.h>
#include <math.h>

#include "bench/cycle.h"
#include "bench/drivers/trestle_queue.h"
#include "bench/fail.h"

#define PROBE_MESSAGES 20000
#define DISK_POLL_SECONDS 0.1

/* What a queue of some length costs. */
struct probe {
    struct cycle_result cycles;
    struct memory_use memory;
    double disk_bytes;
};

static void expect_messages(struct trial *t, uint64_t expected) {
    uint64_t count = t->system.driver->count_messages(&t->system);
    if (count != expected)
        fail("%s holds %" PRIu64 " messages rather than %" PRIu64, t->system.driver->name, count,
             expected);
}

static void expect_receives(struct trial *t) {
    trial_expect_delivery(t)->any_order = !t->system.fifo;
}

static void check_receives(struct trial *t) {
    trial_judge_delivery(t);
    expect_messages(t, 0);
}

static struct cycle_result cycle(struct trial *t, uint32_t lanes, double seconds, uint64_t count) {
    struct cycle_plan plan = {lanes, t->sent,      seconds,
                              count, t->delivered, (double)t->settings->rate};
    struct cycle_result result = cycle_run(&t->system, &plan);
    t->outcome.checks.acknowledged += result.load.events;
    return result;
}

static struct load_result drain(struct trial *t, uint64_t count) {
    struct cycle_plan plan = {t->settings->connections, .count = count, .audit = t->delivered};
    return cycle_run(&t->system, &plan).load;
}

static void record_receives(struct trial *t, struct cycle_result result) {
    t->outcome.metrics[METRIC_RECEIVE_P50] = result.receives.p50_us;
    t->outcome.metrics[METRIC_RECEIVE_P99] = result.receives.p99_us;
}

void queues_run_cycles(struct trial *t) {
    const struct settings *s = t->settings;
    expect_receives(t);
    struct cycle_result result = cycle(t, s->connections, s->seconds, s->count);
    trial_record_load(t, result.load);
    record_receives(t, result);
    check_receives(t);
}

/* One connection, so that no request waits behind another. The queue keeps its length. */
static struct probe probe(struct trial *t) {
    struct cycle_result cycles = cycle(t, 1, 0, MIN(PROBE_MESSAGES, t->settings->count));
    const struct server *server = t->system.server;
    return (struct probe){cycles, server_memory(server), server_disk_bytes(server)};
}

static void record_probes(struct trial *t, struct probe empty, struct probe full) {
    double *metrics = t->outcome.metrics;
    metrics[METRIC_EMPTY_RECEIVE_P50] = empty.cycles.receives.p50_us;
    metrics[METRIC_EMPTY_RECEIVE_P99] = empty.cycles.receives.p99_us;
    record_receives(t, full.cycles);
    metrics[METRIC_RSS_BEFORE] = empty.memory.resident_bytes / MiB;
    metrics[METRIC_RSS_AFTER] = full.memory.resident_bytes / MiB;
    metrics[METRIC_ANONYMOUS_BEFORE] = empty.memory.anonymous_bytes / MiB;
    metrics[METRIC_ANONYMOUS_AFTER] = full.memory.anonymous_bytes / MiB;
    metrics[METRIC_EMPTY_DISK] = empty.disk_bytes;
    metrics[METRIC_FULL_DISK] = full.disk_bytes;
}

/* It stops early only if the disk use is back at `goal_bytes`. */
static void await_space(struct trial *t, double goal_bytes) {
    uint64_t start_ns = uv_hrtime();
    double bytes = server_disk_bytes(t->system.server);
    double fell_at_s = 0;
    for (double waited_s = 0; bytes > goal_bytes && waited_s < t->settings->wait_s;) {
        links_pause(DISK_POLL_SECONDS);
        waited_s = (double)(uv_hrtime() - start_ns) / 1e9;
        double before = bytes;
        bytes = server_disk_bytes(t->system.server);
        if (bytes < before)
            fell_at_s = waited_s;
    }
    t->outcome.metrics[METRIC_DRAINED_DISK] = bytes;
    t->outcome.metrics[METRIC_RECLAIM] = isnan(bytes) ? NAN : fell_at_s;
}

void queues_run_backlog(struct trial *t) {
    struct system *system = &t->system;
    expect_receives(t);
    /* The oldest message has a group to itself, so that it holds up no other in a FIFO queue. */
    struct load_plan oldest = {system->events->first_lone_lane, 1, t->sent, .count = 1};
    trial_run(t, &oldest);
    trestle_hold_message(system);

    struct probe empty = probe(t);
    struct load_result fill = trial_load(t, NULL);
    trial_record_load(t, fill);
    struct probe full = probe(t);
    record_probes(t, empty, full);
    expect_messages(t, fill.events + 1);

    t->outcome.metrics[METRIC_DELETE_RATE] = load_rate(drain(t, fill.events));
    expect_messages(t, 1);
    await_space(t, empty.disk_bytes);
    trestle_release_message(system);
    drain(t, 1);
    check_receives(t);
}
