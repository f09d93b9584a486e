#include "bench/outcome.h"

#include <math.h>

#include "bench/statistics.h"

static double summarise(const struct outcome *runs, size_t count, enum metric metric) {
    g_autoptr(GArray) values = statistics_new();
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        g_array_append_val(values, runs[i].metrics[metric]);
        sum += runs[i].metrics[metric];
    }
    if (isnan(sum) || metric == METRIC_FAILED_REQUESTS || metric == METRIC_ELECTIONS)
        return sum;
    statistics_sort(values);
    return statistics_quantile(values, metric == METRIC_LONGEST_GAP ? 1 : 0.5);
}

void findings_add(struct findings *sum, const struct findings *more) {
    sum->found += more->found;
    sum->lost += more->lost;
    sum->duplicated += more->duplicated;
    sum->out_of_order += more->out_of_order;
    sum->damaged += more->damaged;
    sum->misdirected += more->misdirected;
}

void checks_add(struct checks *sum, const struct checks *more) {
    sum->acknowledged += more->acknowledged;
    sum->resent += more->resent;
    sum->duplicates += more->duplicates;
    findings_add(&sum->stored, &more->stored);
    findings_add(&sum->delivered, &more->delivered);
}

struct outcome outcome_summarise(const struct outcome *runs, size_t count) {
    struct outcome summary = {.synced = runs[0].synced, .checks.copies = runs[0].checks.copies};
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        summary.metrics[metric] = summarise(runs, count, metric);
    for (size_t i = 0; i < count; i++) {
        checks_add(&summary.checks, &runs[i].checks);
        summary.fell_behind |= runs[i].fell_behind;
    }
    return summary;
}
