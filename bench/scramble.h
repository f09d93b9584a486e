/* Randomness that can be had again from the same number. */
#pragma once

#include <stdint.h>

/* MurmurHash3's finaliser, moved off its fixed point at zero. No two inputs collide. */
static inline uint64_t scramble(uint64_t x) {
    x += 0x2545f4914f6cdd1d;
    x = (x ^ (x >> 33)) * 0xff51afd7ed558ccd;
    x = (x ^ (x >> 33)) * 0xc4ceb9fe1a85ec53;
    return x ^ (x >> 33);
}
