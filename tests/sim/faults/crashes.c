/* Processes that end or stall at any moment. */
#include "tests/sim/faults/faults.h"

#include "tests/sim/machine/dice.h"
#include "tests/sim/machine/record.h"
#include "tests/sim/world/publisher.h"

static bool crash(struct site *s, enum ending how) {
    bool was_up = site_is_up(s);
    site_crash(s, how, pick_duration());
    return was_up;
}

bool inject_kill(struct caller *c) {
    return crash(pick_victim(c), ENDING_KILL);
}

bool inject_pause(struct caller *c) {
    const struct site *s = pick_victim(c);
    if (!site_is_up(s))
        return false;
    int64_t duration_us = pick_duration();
    record_trace("pausing %s for %d ms", s->host->name, (int)(duration_us / MS_US));
    fiber_hold(s->process, fiber_now_us() + duration_us);
    let_pass(duration_us);
    return true;
}

/* The leader dies with a publish at any stage, up to its acknowledgement, and it is sent again. */
bool inject_retry_failover(struct caller *c) {
    struct site *leader = ledger_end(BUS_MAIN) > 0 ? fleet_find_leader(c) : NULL;
    if (!leader)
        return false;
    struct consignment m = consignment_new(BUS_MAIN, true);
    consignment_send(&m, c, fleet_pick()->host, dice_scale(200, 50 * MS_US));
    crash(leader, pick_crash());
    consignment_see_through(&m, c);
    return true;
}
