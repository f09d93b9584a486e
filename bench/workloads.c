#include "bench/workloads.h"

#include <inttypes.h>
#include <math.h>

#include "bench/fail.h"
#include "bench/load.h"

#define RESENT_EVENTS 10000

struct trial {
    const struct settings *settings;
    struct system system;
    uint64_t *sent; /* For each lane. */
    struct outcome outcome;
};

enum age {
    OLDEST,
    NEWEST,
};

/* Ends the audit, and the benchmark too unless it is clean. */
static struct findings judge(const struct trial *t, struct audit *audit, const char *what) {
    struct findings f = audit_conclude(audit);
    audit_free(audit);
    if (!findings_are_clean(&f))
        fail("%s failed the check of what it %s: of %" PRIu64 " acknowledged events, %" PRIu64
             " lost, %" PRIu64 " duplicated, %" PRIu64 " out of order, %" PRIu64 " damaged",
             t->system.driver->name, what, t->outcome.checks.acknowledged, f.lost, f.duplicated,
             f.out_of_order, f.damaged);
    return f;
}

static void measure_load(struct trial *t, struct audit *consumer) {
    struct load_plan plan = {
        .lanes = t->settings->connections,
        .sent = t->sent,
        .seconds = t->settings->seconds,
        .count = t->settings->count,
        .consumer = consumer,
    };
    struct load_result load = load_run(&t->system, &plan);
    t->outcome.checks.acknowledged += load.events;

    double *metrics = t->outcome.metrics;
    double events = (double)load.events;
    metrics[METRIC_RATE] = events / load.seconds;
    metrics[METRIC_SERVER_CPU] = load.server_cpu_seconds * 1e6 / events;
    metrics[METRIC_CLIENT_CPU] = load.client_cpu_seconds * 1e6 / events;
    metrics[METRIC_P50] = load.p50_us;
    metrics[METRIC_P99] = load.p99_us;
}

/* Any of these that the system fails to deduplicate shows when the store is read back. */
static void resend(struct trial *t, enum age age) {
    uint32_t lanes = t->settings->connections;
    g_autofree uint64_t *from = g_new(uint64_t, lanes);
    g_autofree uint64_t *until = g_new(uint64_t, lanes);
    for (uint32_t i = 0; i < lanes; i++) {
        /* At most a batch of the newest, as after a lost reply: Redis keeps few ids for a group. */
        uint64_t share = age == OLDEST ? (RESENT_EVENTS - 1) / lanes + 1 : t->settings->batch_size;
        share = MIN(share, t->sent[i]);
        from[i] = age == OLDEST ? 0 : t->sent[i] - share;
        until[i] = from[i] + share;
    }
    struct load_plan plan = {.lanes = lanes, .sent = from, .repeat_until = until};
    t->outcome.checks.resent += load_run(&t->system, &plan).events;
}

static void run_publish(struct trial *t) {
    measure_load(t, NULL);
    resend(t, NEWEST);
}

static void run_pipeline(struct trial *t) {
    struct audit consumer;
    audit_init(&consumer, t->system.events, t->sent);
    measure_load(t, &consumer);
    t->outcome.checks.delivered = judge(t, &consumer, "delivered");
    resend(t, NEWEST);
}

/* Returns the seconds from the new start to the first acknowledged publish. */
static double crash_and_restart(struct trial *t) {
    server_kill(&t->system.server);
    uint64_t start_ns = uv_hrtime();
    t->system.driver->start(&t->system);
    struct load_plan one_event = {.lanes = 1, .sent = t->sent, .count = 1};
    t->outcome.checks.acknowledged += load_run(&t->system, &one_event).events;
    double seconds = (double)(uv_hrtime() - start_ns) / 1e9;
    resend(t, OLDEST);
    resend(t, NEWEST);
    return seconds;
}

static void run_restart(struct trial *t) {
    const struct server *server = &t->system.server;
    double *metrics = t->outcome.metrics;
    struct memory_use idle = server_memory(server);
    metrics[METRIC_IDLE_RSS] = idle.resident_bytes / MiB;
    metrics[METRIC_IDLE_DISK] = server_disk_bytes(server) / MiB;

    measure_load(t, NULL);
    double events = (double)t->outcome.checks.acknowledged;
    struct memory_use filled = server_memory(server);
    metrics[METRIC_RSS] = filled.resident_bytes / MiB;
    metrics[METRIC_RSS_GROWTH] = (filled.resident_bytes - idle.resident_bytes) / events;
    metrics[METRIC_ANONYMOUS_GROWTH] = (filled.anonymous_bytes - idle.anonymous_bytes) / events;
    metrics[METRIC_DISK] = server_disk_bytes(server) / events;
    metrics[METRIC_RESTART] = crash_and_restart(t);

    if (t->system.driver->compact) {
        t->system.driver->compact(&t->system);
        metrics[METRIC_COMPACTED_DISK] = server_disk_bytes(server) / events;
        metrics[METRIC_COMPACTED_RESTART] = crash_and_restart(t);
    }
}

const struct workload workloads[] = {
    {"publish", "8 connections send batches of 100 for 3 s", run_publish, .connections = 8,
     .batch_size = 100, .seconds = 3},
    {"single", "64 connections send one event at a time for 3 s", run_publish, .connections = 64,
     .batch_size = 1, .seconds = 3},
    {"pipeline", "As publish, but up to acknowledged delivery", run_pipeline, .connections = 8,
     .batch_size = 100, .seconds = 3},
    {"restart", "Memory, disk and the time to recover from kill -9, with 5 million events",
     run_restart, .is_fill = true, .connections = 8, .batch_size = 100, .count = 5000000},
    {0},
};

struct outcome workload_run(const struct settings *settings, size_t system) {
    const struct driver *driver = settings->systems[system].driver;
    struct events events;
    events_init(&events, settings->connections, settings->groups, settings->size_bytes);
    g_autofree uint64_t *sent = g_new0(uint64_t, settings->connections);
    struct trial t = {.settings = settings, .sent = sent};
    t.system = (struct system){
        .driver = driver,
        .program = settings->systems[system].program,
        .events = &events,
        .batch_size = settings->batch_size,
        .put_events = settings->put_events,
        .lazy = settings->workload->is_fill && driver->fills_lazily,
    };
    t.outcome.synced = !t.system.lazy;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        t.outcome.metrics[metric] = NAN;

    server_init(&t.system.server, settings->folder);
    driver->start(&t.system);
    driver->set_up(&t.system);
    settings->workload->run(&t);

    struct audit stored;
    audit_init(&stored, &events, sent);
    driver->read_back(&t.system, &stored);
    t.outcome.checks.stored = judge(&t, &stored, "stored");

    driver->free_state(&t.system);
    server_free(&t.system.server);
    events_free(&events);
    return t.outcome;
}
