/* Hörmann and Derflinger's rejection-inversion, which is exact and needs no table. */
#include "bench/zipf.h"

#include <math.h>

#include "bench/scramble.h"

/* Under the curve, from 1 to `x`. */
static double area(double exponent, double x) {
    return exponent == 1 ? log(x) : expm1((1 - exponent) * log(x)) / (1 - exponent);
}

static double invert_area(double exponent, double size) {
    return exp(exponent == 1 ? size : log1p((1 - exponent) * size) / (1 - exponent));
}

static double least_area(double exponent, double rank) {
    return area(exponent, rank + 0.5) - pow(rank, -exponent);
}

struct zipf zipf_make(double exponent, uint32_t ranks_max) {
    return (struct zipf){exponent, least_area(exponent, 1), area(exponent, ranks_max + 0.5),
                         2 - invert_area(exponent, least_area(exponent, 2))};
}

uint32_t zipf_draw(const struct zipf *z, uint32_t ranks, uint64_t seed) {
    for (;; seed = scramble(seed)) {
        double drawn = z->low + (z->high - z->low) * ((double)(seed >> 11) * 0x1p-53);
        double x = invert_area(z->exponent, drawn);
        double rank = fmax(1, round(x));
        if (rank <= ranks && (rank - x <= z->squeeze || drawn >= least_area(z->exponent, rank)))
            return (uint32_t)rank;
    }
}
