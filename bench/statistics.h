/* Order statistics of a GArray of doubles. */
#pragma once

#include "base/macros.h"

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

/* Sorts the samples, and gives their median and 99th percentile. */
static inline void statistics_summarise(GArray *samples, double *ret_p50, double *ret_p99) {
    statistics_sort(samples);
    *ret_p50 = statistics_quantile(samples, 0.5);
    *ret_p99 = statistics_quantile(samples, 0.99);
}
