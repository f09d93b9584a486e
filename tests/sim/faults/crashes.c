/* Processes that end or stall at any moment. */
#include "tests/sim/faults/faults.h"

#include "tests/sim/machine/dice.h"
#include "tests/sim/machine/record.h"
#include "tests/sim/world/publisher.h"

bool inject_kill(struct caller *c) {
    struct site *s = pick_victim(c);
    bool was_up = site_is_up(s);
    site_crash(s, ENDING_KILL, pick_duration());
    return was_up;
}

bool inject_pause(struct caller *c) {
    const struct site *s = pick_victim(c);
    if (!site_is_up(s))
        return false;
    int64_t duration_us = pick_duration();
    record_trace("pausing %s for %d ms", s->host->name, (int)(duration_us / MS_US));
    fiber_hold(s->process, fiber_now_us() + duration_us);
    plan_sleep(duration_us);
    return true;
}

/* The leader dies with a publish at any stage, up to its acknowledgement, and it is sent again. */
bool inject_retry_failover(struct caller *c) {
    struct site *leader = ledger_end(BUS_MAIN) > 0 ? fleet_find_leader(c) : NULL;
    if (!leader)
        return false;
    struct consignment m = consignment_new(BUS_MAIN, true);
    int64_t patience_us = dice_scale(200, 50 * MS_US);
    consignment_send(&m, c, fleet_pick()->host, patience_us);
    crash_somehow(leader);
    consignment_see_through(&m, c);
    return true;
}
