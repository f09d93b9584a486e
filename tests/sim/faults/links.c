/* Faults of the network between nodes. Clients still reach every node. */
#include "tests/sim/faults/faults.h"

#include "tests/sim/machine/dice.h"
#include "tests/sim/machine/record.h"
#include "tests/sim/world/subscribers.h"

/* Sets of nodes have a bit for each. */
static unsigned set_of(const struct site *s) {
    return 1U << (s - sites);
}

static unsigned all_but(unsigned set) {
    return ((1U << plan.nodes) - 1) & ~set;
}

static void cut(unsigned from, unsigned to, bool is_cut) {
    for (size_t i = 0; i < plan.nodes; i++) {
        for (size_t k = 0; k < plan.nodes; k++) {
            if (!(from >> i & to >> k & 1))
                continue;
            record_trace("%s the way from %s to %s", is_cut ? "cutting" : "healing",
                         sites[i].host->name, sites[k].host->name);
            net_cut(sites[i].host, sites[k].host, is_cut);
        }
    }
}

static void cut_both_ways(unsigned near, unsigned far, bool is_cut) {
    cut(near, far, is_cut);
    cut(far, near, is_cut);
}

/* One node or two, against all the others or only some. */
static void pick_sides(const struct site *victim, unsigned *ret_near, unsigned *ret_far) {
    *ret_near = set_of(victim) | (dice_one_in(3) ? set_of(fleet_pick()) : 0);
    *ret_far = all_but(*ret_near);
    unsigned bridge = set_of(fleet_pick());
    if (dice_one_in(2) && *ret_far != bridge)
        *ret_far &= ~bridge;
}

/* A leader that hears from nobody notices within two election timeouts, unless it is held up. */
static void check_silence(const struct site *s, int64_t cut_us) {
    int64_t limit_us = cut_us + 2 * plan.election_timeout_ms * MS_US + 500 * MS_US;
    REQUIRE(plan.has[KIND_PAUSE] || plan.has[KIND_SLOW_DISK] || plan.has[KIND_SECESSION] ||
                subscribers_last_call_us(s->host) < limit_us,
            "%s went on delivering while it was cut off", s->host->name);
}

bool inject_partition(struct caller *c) {
    const struct site *victim = pick_victim(c);
    unsigned near;
    unsigned far;
    pick_sides(victim, &near, &far);
    bool is_alone = far == all_but(set_of(victim)) && fleet_count_sound() == plan.nodes;
    int64_t cut_us = fiber_now_us();
    cut_both_ways(near, far, true);
    plan_sleep(pick_duration());
    if (is_alone)
        check_silence(victim, cut_us);
    if (plan.plant != PLANT_ENDLESS_CUT)
        cut_both_ways(near, far, false);
    return true;
}

bool inject_one_way(struct caller *c) {
    unsigned sides[2];
    pick_sides(pick_victim(c), &sides[0], &sides[1]);
    size_t mute = dice_below(2);
    cut(sides[mute], sides[!mute], true);
    plan_sleep(pick_duration());
    cut(sides[mute], sides[!mute], false);
    return true;
}

/* Nodes are cut off in turn, about as fast as they can hold elections, and with their connections
 * goes what was on its way. That leaves entries of several terms that never commit. */
bool inject_flapping(struct caller *c) {
    for (int64_t left = dice_between(3, 10); left > 0 && !plan_is_calm(); left--) {
        const struct site *victim = pick_victim(c);
        unsigned near;
        unsigned far;
        pick_sides(victim, &near, &far);
        cut_both_ways(near, far, true);
        plan_sleep(dice_scale(plan.election_timeout_ms / 8, 3 * plan.election_timeout_ms) * MS_US);
        net_reset_some(victim->host);
        cut_both_ways(near, far, false);
    }
    return true;
}

bool inject_resets(struct caller *c) {
    const struct host *h = pick_victim(c)->host;
    for (int64_t left = dice_scale(1, 16); left > 0 && !plan_is_calm(); left--) {
        record_trace("resetting connections of %s", h->name);
        net_reset_some(h);
        plan_sleep(dice_scale(MS_US, 200 * MS_US));
    }
    return true;
}

bool inject_lag(struct caller *c) {
    const struct host *h = pick_victim(c)->host;
    int64_t lag_us = dice_scale(10 * MS_US, 600 * MS_US);
    record_trace("delaying packets of %s by up to %d ms", h->name, (int)(lag_us / MS_US));
    net_set_lag(h, lag_us);
    plan_sleep(pick_duration());
    net_set_lag(h, 0);
    return true;
}
