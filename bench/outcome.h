/* What a run measured, and what it checked. */
#pragma once

#include "bench/audit.h"

enum better {
    UNRANKED,
    HIGHER,
    LOWER,
};

/* clang-format off */
#define METRICS(X) /* code, JSON key, label, decimals, which is better */                          \
    X(METRIC_RATE, "events_per_second", "events per second", 0, HIGHER)                            \
    X(METRIC_LONGEST_GAP, "longest_gap_ms", "longest gap, ms", 1, LOWER)                           \
    X(METRIC_MEDIAN_GAP, "median_gap_ms", "  in the median round", 1, LOWER)                       \
    X(METRIC_FAILED_REQUESTS, "failed_requests", "failed requests", 0, UNRANKED)                   \
    X(METRIC_ELECTIONS, "elections", "elections", 0, UNRANKED)                                     \
    X(METRIC_BASELINE_RATE, "baseline_events_per_second", "baseline, per second", 0, UNRANKED)     \
    X(METRIC_BASELINE_SHARE, "percent_of_baseline", "share of the baseline, %", 1, UNRANKED)       \
    X(METRIC_TLS_RATE, "tls_events_per_second", "over TLS, per second", 0, UNRANKED)               \
    X(METRIC_TLS_SHARE, "tls_percent_of_owner", "  share, %", 1, UNRANKED)                         \
    X(METRIC_TLS_CPU, "tls_server_cpu_us_per_event", "  server CPU, us per event", 2, UNRANKED)    \
    X(METRIC_GUEST_RATE, "guest_events_per_second", "other account, per second", 0, UNRANKED)      \
    X(METRIC_GUEST_SHARE, "guest_percent_of_owner", "  share, %", 1, UNRANKED)                     \
    X(METRIC_GUEST_CPU, "guest_server_cpu_us_per_event", "  server CPU, us per event", 2, UNRANKED)\
    X(METRIC_BASELINE_CPU, "baseline_cpu_us_per_event", "baseline CPU, us per event", 2, UNRANKED) \
    X(METRIC_EVALUATIONS, "evaluations_per_second", "evaluations per second", 0, UNRANKED)         \
    X(METRIC_NPM_EVALUATIONS, "npm_evaluations_per_second", "  by npm's jsonata", 0, UNRANKED)     \
    X(METRIC_TIMES_NPM, "times_npm", "  times as many", 2, UNRANKED)                               \
    X(METRIC_LEAST_TIMES_NPM, "least_times_npm", "  in the worst case", 2, UNRANKED)               \
    X(METRIC_IDEAL_SHARE, "percent_of_ideal", "share of the ideal, %", 1, UNRANKED)                \
    X(METRIC_DRAINED_RATE, "drained_events_per_second", "with the drain, per second", 0, UNRANKED) \
    X(METRIC_CATCH_UP_RATE, "catch_up_events_per_second", "catch-up, per second", 0, UNRANKED)     \
    X(METRIC_DELETE_RATE, "deleted_events_per_second", "deleted, per second", 0, UNRANKED)         \
    X(METRIC_CALL_SIZE, "events_per_call", "events per call", 1, UNRANKED)                         \
    X(METRIC_ONE_RULE_RATE, "one_rule_events_per_second", "one rule, per second", 0, UNRANKED)     \
    X(METRIC_RULES_RATE, "rules_events_per_second", "all rules, per second", 0, UNRANKED)          \
    X(METRIC_RULES_SHARE, "rules_percent_of_one", "  share of one rule's, %", 1, UNRANKED)         \
    X(METRIC_SPREAD_RATE, "spread_events_per_second", "spread, per second", 0, UNRANKED)           \
    X(METRIC_SPREAD_SHARE, "spread_percent_of_baseline", "  share of the baseline, %", 1, UNRANKED)\
    X(METRIC_SPREAD_RULES_SHARE, "spread_percent_of_one", "  share of one rule's, %", 1, UNRANKED) \
    X(METRIC_SPREAD_CALL_SIZE, "spread_events_per_call", "  events per call", 1, UNRANKED)         \
    X(METRIC_IDLE_CPU, "idle_cpu_percent", "idle CPU, % of a core", 2, UNRANKED)                   \
    X(METRIC_RSS_BEFORE, "rss_before_mib", "RSS before, MiB", 1, UNRANKED)                         \
    X(METRIC_RSS_AFTER, "rss_after_mib", "RSS after, MiB", 1, UNRANKED)                            \
    X(METRIC_ANONYMOUS_BEFORE, "anonymous_before_mib", "anonymous before, MiB", 1, UNRANKED)       \
    X(METRIC_ANONYMOUS_AFTER, "anonymous_after_mib", "anonymous after, MiB", 1, UNRANKED)          \
    X(METRIC_SPREAD_RSS, "spread_rss_mib", "RSS after the spread, MiB", 1, UNRANKED)               \
    X(METRIC_SERVER_CPU, "server_cpu_us_per_event", "server CPU, us per event", 2, LOWER)          \
    X(METRIC_COMMIT_CPU, "commit_cpu_ns_per_event", "  commit loop, ns", 0, UNRANKED)              \
    X(METRIC_CLIENT_CPU, "client_cpu_us_per_event", "client CPU, us per event", 2, UNRANKED)       \
    X(METRIC_P50, "batch_p50_us", "batch latency p50, us", 0, LOWER)                               \
    X(METRIC_P99, "batch_p99_us", "batch latency p99, us", 0, LOWER)                               \
    X(METRIC_P999, "batch_p999_us", "batch latency p99.9, us", 0, LOWER)                           \
    X(METRIC_SYNCED_WRITE, "synced_write_us", "fastest synced write, us", 1, UNRANKED)             \
    X(METRIC_ROUND_TRIP, "round_trip_us", "bare round trip, us", 1, UNRANKED)                      \
    X(METRIC_OVER_FLOOR, "p50_over_floor_us", "  p50 above their sum, us", 0, UNRANKED)            \
    X(METRIC_RECEIVE_P50, "receive_p50_us", "receive latency p50, us", 0, UNRANKED)                \
    X(METRIC_EMPTY_RECEIVE_P50, "empty_receive_p50_us", "  when nearly empty", 0, UNRANKED)        \
    X(METRIC_RECEIVE_P99, "receive_p99_us", "receive latency p99, us", 0, UNRANKED)                \
    X(METRIC_EMPTY_RECEIVE_P99, "empty_receive_p99_us", "  when nearly empty", 0, UNRANKED)        \
    X(METRIC_TRACE_P50, "trace_p50_us", "trace p50, us", 0, UNRANKED)                              \
    X(METRIC_FEW_TRACE_P50, "few_trace_p50_us", "  with few events", 0, UNRANKED)                  \
    X(METRIC_TRACE_TIMES, "trace_times_few", "  times as long", 2, UNRANKED)                       \
    X(METRIC_TRACE_P99, "trace_p99_us", "trace p99, us", 0, UNRANKED)                              \
    X(METRIC_FEW_TRACE_P99, "few_trace_p99_us", "  with few events", 0, UNRANKED)                  \
    X(METRIC_EMPTY_DISK, "empty_disk_bytes", "disk nearly empty, bytes", 0, UNRANKED)              \
    X(METRIC_FULL_DISK, "full_disk_bytes", "  with the backlog", 0, UNRANKED)                      \
    X(METRIC_DRAINED_DISK, "drained_disk_bytes", "  with one message left", 0, UNRANKED)           \
    X(METRIC_RECLAIM, "reclaim_seconds", "  last fell after, s", 1, UNRANKED)                      \
    X(METRIC_IDLE_RSS, "idle_rss_mib", "RSS when idle, MiB", 1, UNRANKED)                          \
    X(METRIC_RSS, "rss_mib", "RSS after the load, MiB", 1, LOWER)                                  \
    X(METRIC_RSS_GROWTH, "rss_bytes_per_key", "RSS growth, bytes per key", 1, LOWER)               \
    X(METRIC_ANONYMOUS_GROWTH, "anonymous_bytes_per_key", "  of which anonymous", 1, LOWER)        \
    X(METRIC_EVENT_BYTES, "mean_event_bytes", "mean event, bytes", 0, UNRANKED)                    \
    X(METRIC_IDLE_DISK, "idle_disk_mib", "disk when empty, MiB", 1, UNRANKED)                      \
    X(METRIC_DISK, "disk_bytes_per_event", "disk, bytes per event", 1, LOWER)                      \
    X(METRIC_COMPACTED_DISK, "compacted_disk_bytes_per_event", "  just compacted", 1, UNRANKED)    \
    X(METRIC_RESTART, "restart_seconds", "restart to first ack, s", 3, LOWER)                      \
    X(METRIC_COMPACTED_RESTART, "compacted_restart_seconds", "  just compacted", 3, UNRANKED)
/* clang-format on */

enum metric {
#define X(code, key, label, decimals, better) code,
    METRICS(X)
#undef X
    METRIC_COUNT
};

struct checks {
    uint64_t acknowledged;     /* Distinct events. */
    uint64_t resent;           /* Sent again, to be deduplicated. */
    uint64_t duplicates;       /* Those of them that were mixed into a load. */
    uint64_t copies;           /* The nodes that were read back. Each had all of `stored`. */
    struct findings stored;    /* All zeros for a queue, which ends empty. */
    struct findings delivered; /* Summed over the consumers. */
};

void findings_add(struct findings *sum, const struct findings *more);

/* Adds up all but `copies`. */
void checks_add(struct checks *sum, const struct checks *more);

struct outcome {
    double metrics[METRIC_COUNT]; /* NAN where the run has none. */
    struct checks checks;
    bool synced;      /* Whether events were synced before they were acknowledged. */
    bool fell_behind; /* It did not keep the offered rate. */
};

/* The median of each metric, and the sum of the checks. So that no bad run is hidden, the longest
 * gap is the longest of all, and failed requests and elections are summed, and one that fell behind
 * or lacks a figure decides for all. */
struct outcome outcome_summarise(const struct outcome *runs, size_t count);
