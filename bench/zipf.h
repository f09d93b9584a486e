/* Zipf's distribution: rank k, from 1, comes in proportion to k to the power of -exponent. */
#pragma once

#include <stdint.h>

struct zipf {
    double exponent;
    double low, high; /* The range of areas that is drawn from. */
    double squeeze;
};

/* The exponent is above 0. */
struct zipf zipf_make(double exponent, uint32_t ranks_max);

/* A rank from 1 to `ranks`, which is at most `ranks_max` and near it. It follows from the seed. */
uint32_t zipf_draw(const struct zipf *z, uint32_t ranks, uint64_t seed);
