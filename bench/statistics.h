/* Order statistics of a GArray of doubles. */
#pragma once

#include "base/macros.h"

struct latency {
    double p50_us;
    double p99_us;
    double p999_us;
};

static inline GArray *statistics_new(void) {
    return g_array_new(false, false, sizeof(double));
}

static inline void statistics_add_us(GArray *samples_us, uint64_t time_ns) {
    double time_us = (double)time_ns / 1e3;
    g_array_append_val(samples_us, time_us);
}

static inline int statistics_compare(const void *a, const void *b) {
    return COMPARE(*(const double *)a, *(const double *)b);
}

static inline void statistics_sort(GArray *samples) {
    g_array_sort(samples, statistics_compare);
}

/* The samples must be sorted, and not empty. Between two of them it interpolates. */
static inline double statistics_quantile(const GArray *samples, double fraction) {
    ASSERT(samples->len > 0);
    double rank = fraction * (samples->len - 1);
    size_t below = (size_t)rank;
    double low = g_array_index(samples, double, below);
    double high = g_array_index(samples, double, MIN(below + 1, samples->len - 1));
    return low + (high - low) * (rank - (double)below);
}

/* It sorts the samples. */
static inline struct latency statistics_summarise(GArray *samples_us) {
    statistics_sort(samples_us);
    return (struct latency){statistics_quantile(samples_us, 0.5),
                            statistics_quantile(samples_us, 0.99),
                            statistics_quantile(samples_us, 0.999)};
}
