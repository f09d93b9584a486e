#include "tests/sim/machine/dice.h"

#include <sodium.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "tests/sim/machine/fake.h"

static uint64_t run_seed;
static uint64_t rolls;

uint64_t dice_roll(void) {
    rolls++;
    return XXH64(&rolls, sizeof rolls, run_seed);
}

int64_t dice_scale(int64_t low, int64_t high) {
    int64_t floor = low << dice_below(g_bit_storage(high / low));
    return dice_between(floor, MIN(2 * floor, high));
}

static void fill(void *const bytes, const size_t size) {
    for (size_t at = 0; at < size; at += sizeof(uint64_t))
        memcpy((char *)bytes + at, &(uint64_t){dice_roll()}, MIN(sizeof(uint64_t), size - at));
}

static uint32_t roll_32_bits(void) {
    return (uint32_t)dice_roll();
}

FAKE(int, getentropy)(void *bytes, size_t size) {
    fill(bytes, size);
    return 0;
}

void dice_seed(uint64_t seed) {
    static randombytes_implementation seeded = {.random = roll_32_bits, .buf = fill};
    run_seed = seed;
    rolls = 0;
    randombytes_set_implementation(&seeded);
    g_random_set_seed(roll_32_bits());
}
