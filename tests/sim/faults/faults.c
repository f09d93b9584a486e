#include "tests/sim/faults/faults.h"

#include "tests/sim/faults/wounds.h"
#include "tests/sim/machine/dice.h"
#include "tests/sim/machine/record.h"

#define RETRY_US (300 * MS_US)

void faults_repeat(enum fault_kind kind) {
    static bool (*const injectors[KIND_COUNT])(struct caller *) = {
#define X(kind, name, inject, nodes_min) inject,
        FAULT_KINDS(X)
#undef X
    };
    struct caller c = {0};
    /* With more kinds each is rarer, or the cluster would never get anything done. */
    int64_t gap_us = 2 * SECOND_US + (int64_t)plan.kind_count * 700 * MS_US;
    plan_sleep(dice_between(0, gap_us));
    while (!plan_is_calm()) {
        bool is_injected = injectors[kind](&c);
        if (is_injected)
            record_fault(kind);
        plan_sleep(dice_between(0, is_injected ? gap_us : RETRY_US));
    }
}

struct site *pick_victim(struct caller *c) {
    struct site *leader = dice_one_in(3) ? fleet_find_leader(c) : NULL;
    return leader ? leader : fleet_pick();
}

int64_t pick_duration(void) {
    return dice_one_in(4) ? dice_scale(MS_US, 200 * MS_US) : dice_scale(200 * MS_US, 5 * SECOND_US);
}

enum ending pick_crash(void) {
    return dice_one_in(3) ? ENDING_KILL : ENDING_POWER_CUT;
}

void crash_somehow(struct site *s) {
    int64_t down_us = pick_duration();
    site_crash(s, pick_crash(), down_us);
}

bool can_lose(const struct site *s) {
    size_t unsound_count = plan.nodes - fleet_count_sound() + 1;
    return !fleet_is_frozen && site_is_sound(s) && 2 * unsound_count < plan.nodes &&
           wounds_can_heal_without(s);
}
