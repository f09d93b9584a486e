#include "bench/trial.h"

#include <inttypes.h>
#include <math.h>

#include "bench/drivers/trestle_classic.h"
#include "bench/fail.h"
#include "bench/workloads.h"

/* Consumers stay this long after the last event, in case one comes again. */
#define LATE_DELIVERY_SECONDS 0.1
#define RESENT_EVENTS 10000

struct trial *trial_open(const struct settings *settings, size_t system) {
    const struct driver *driver = settings->systems[system].driver;
    return trial_open_with(settings, system,
                           settings->workload->is_queue     ? driver->as_queue
                           : settings->workload->is_classic ? &driver_trestle_classic
                                                            : driver);
}

static uint64_t estimate_group_reach(const struct settings *s) {
    uint64_t groups = s->events.skew > 0 ? MIN(s->connections, s->events.groups) : s->events.groups;
    if (s->workload->restarts)
        return s->count ? s->count / groups : UINT64_MAX;
    uint64_t lane_reach = s->batch_size + (s->duplicate_percent ? RECENT_EVENTS : 0);
    return s->connections * lane_reach / groups;
}

static void open_nodes(struct system *s, const char *folder) {
    if (s->remote) {
        s->spread = true;
        for (s->node_count = 0; s->node_count < s->remote->count; s->node_count++)
            s->nodes[s->node_count].address = s->remote->addresses[s->node_count];
        return;
    }
    for (uint32_t i = 0; i < s->node_count; i++)
        server_init(&s->nodes[i], folder);
    s->driver->start(s);
}

struct trial *trial_open_with(const struct settings *settings, size_t system,
                              const struct driver *driver) {
    struct trial *t = g_new0(struct trial, 1);
    t->settings = settings;
    events_init(&t->events, settings->connections, &settings->events);
    if (settings->backlog)
        events_add_lone_lanes(&t->events, settings->connections);
    if (settings->workload->wait_s)
        events_add_lone_lanes(&t->events, 1);
    t->sent = g_new0(uint64_t, t->events.lanes);
    t->system = (struct system){
        .driver = driver,
        .program = settings->systems[system].program,
        .remote = settings->remote.count ? &settings->remote : NULL,
        .events = &t->events,
        .batch_size = settings->batch_size,
        .group_reach = estimate_group_reach(settings),
        .by_content = settings->by_content,
        .call_size = MAX(settings->call_size, 1),
        .call_window_s = settings->call_window_s,
        .put_events = settings->put_events || settings->workload->is_classic,
        .is_plain = settings->workload->is_classic,
        .lazy = (settings->no_sync && settings->systems[system].driver != &driver_trestle) ||
                (settings->workload->is_fill && driver->fills_lazily),
        .spread = settings->spread && driver == &driver_trestle,
        .fifo = settings->fifo && driver == &driver_trestle_queue,
        .tls = settings->tls,
        .node_count = settings->workload->is_clustered ? CLUSTER_NODES : 1,
        .server = t->system.nodes,
    };
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        t->outcome.metrics[metric] = NAN;
    if (!settings->events.size_bytes)
        t->outcome.metrics[METRIC_EVENT_BYTES] = (double)t->events.mean_bytes;

    open_nodes(&t->system, settings->folder);
    driver->set_up(&t->system);
    return t;
}

void trial_close(struct trial *t) {
    t->system.driver->free_state(&t->system);
    for (uint32_t i = 0; i < t->system.node_count && !t->system.remote; i++)
        server_free(&t->system.nodes[i]);
    events_free(&t->events);
    g_free(t->delivered);
    g_free(t->sent);
    g_free(t);
}

struct load_result trial_run(struct trial *t, const struct load_plan *plan) {
    struct load_result load = load_run(&t->system, plan);
    t->outcome.checks.acknowledged += load.events;
    t->outcome.checks.resent += load.duplicates;
    t->outcome.checks.duplicates += load.duplicates;
    return load;
}

struct load_plan trial_plan(struct trial *t, const struct audit *consumers) {
    return (struct load_plan){
        .lanes = t->settings->connections,
        .sent = t->sent,
        .seconds = t->settings->seconds,
        .count = t->settings->count,
        .rate = (double)t->settings->rate,
        .duplicate_share = t->settings->duplicate_percent / 100.0,
        .consumers = consumers,
        .consumer_count = consumers ? t->consumer_count : 0,
        .lead = t->settings->lead,
    };
}

struct load_result trial_load(struct trial *t, const struct audit *consumers) {
    struct load_plan plan = trial_plan(t, consumers);
    return trial_run(t, &plan);
}

void trial_record_cost(struct trial *t, struct load_result load) {
    double *metrics = t->outcome.metrics;
    double entries = (double)load_entries(load);
    metrics[METRIC_RATE] = load_rate(load);
    metrics[METRIC_SERVER_CPU] = load_server_cpu_us(load);
    metrics[METRIC_COMMIT_CPU] = load.cost.commit_cpu_seconds * 1e9 / entries;
    metrics[METRIC_CLIENT_CPU] = load.cost.client_cpu_seconds * 1e6 / entries;
}

void trial_record_load(struct trial *t, struct load_result load) {
    trial_record_cost(t, load);
    t->outcome.metrics[METRIC_P50] = load.latency.p50_us;
    t->outcome.metrics[METRIC_P99] = load.latency.p99_us;
    t->outcome.metrics[METRIC_P999] = load.latency.p999_us;
    t->outcome.fell_behind = load.fell_behind;
}

void trial_record_footprint(struct trial *t) {
    double *metrics = t->outcome.metrics;
    if (!isnan(metrics[METRIC_RSS]))
        return;
    metrics[METRIC_RSS] = metrics[METRIC_DISK] = 0;
    for (uint32_t i = 0; i < t->system.node_count; i++) {
        const struct server *node = &t->system.nodes[i];
        metrics[METRIC_RSS] += server_memory(node).resident_bytes / MiB;
        metrics[METRIC_DISK] += server_disk_bytes(node) / (double)t->outcome.checks.acknowledged;
    }
}

void trial_record_baseline(struct trial *t, struct load_result before, struct load_result after) {
    double *metrics = t->outcome.metrics;
    metrics[METRIC_BASELINE_RATE] = (load_rate(before) + load_rate(after)) / 2;
    metrics[METRIC_BASELINE_SHARE] = 100 * metrics[METRIC_RATE] / metrics[METRIC_BASELINE_RATE];
}

double trial_rss_mib(const struct trial *t) {
    return server_memory(t->system.server).resident_bytes / MiB;
}

void trial_resend(struct trial *t, enum age age) {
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

/* Ends and frees an audit of what the system has done, such as "delivered". */
static struct findings judge(const struct trial *t, struct audit *audit, const char *what) {
    struct findings f = audit_conclude(audit);
    audit_free(audit);
    if (!findings_are_clean(&f))
        fail("%s failed the check of what it %s: of %" PRIu64 " acknowledged events, %" PRIu64
             " lost, %" PRIu64 " duplicated, %" PRIu64 " out of order, %" PRIu64
             " damaged, %" PRIu64 " misdirected",
             t->system.driver->name, what, t->outcome.checks.acknowledged, f.lost, f.duplicated,
             f.out_of_order, f.damaged, f.misdirected);
    return f;
}

struct audit *trial_expect_delivery(struct trial *t) {
    t->consumer_count = MAX(t->settings->consumers, 1);
    t->delivered = g_new(struct audit, t->consumer_count);
    for (uint32_t i = 0; i < t->consumer_count; i++)
        audit_init(&t->delivered[i], t->system.events, t->sent);
    return t->delivered;
}

void trial_judge_delivery(struct trial *t) {
    for (uint32_t i = 0; i < t->consumer_count; i++) {
        struct findings findings = judge(t, &t->delivered[i], "delivered");
        findings_add(&t->outcome.checks.delivered, &findings);
    }
}

void trial_check_delivery(struct trial *t) {
    trial_resend(t, NEWEST);
    links_pause(LATE_DELIVERY_SECONDS);
    t->system.driver->stop_consumers(&t->system);
    trial_judge_delivery(t);
}

double trial_settle(struct trial *t) {
    struct leadership now = t->system.driver->settle(&t->system);
    t->system.server = now.leader;
    return now.term;
}

static void check_copy(struct trial *t, const char *what) {
    struct audit stored;
    audit_init(&stored, t->system.events, t->sent);
    t->system.driver->read_back(&t->system, &stored);
    t->outcome.checks.stored = judge(t, &stored, what);
    t->outcome.checks.copies++;
    if (t->delivered && stored.lone_order != t->delivered->lone_order)
        fail("%s delivered the stuck group in another order than it stored it",
             t->system.driver->name);
}

void trial_check_store(struct trial *t) {
    struct system *system = &t->system;
    for (uint32_t i = 0; i < system->node_count; i++) {
        g_autofree char *what = g_strdup_printf("stored on server %u", i + 1);
        system->server = &system->nodes[i];
        check_copy(t, what);
    }
}
