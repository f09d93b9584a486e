/* Wall clocks that jump, and with that, retention. */
#include "tests/sim/faults/faults.h"

#include "tests/sim/machine/dice.h"
#include "tests/sim/machine/record.h"
#include "tests/sim/world/ledger.h"

/* No number of these comes close to a day, so nothing expires while the nodes are compared. */
#define STEP_US (SECOND_US * 3600 * 7)
/* Less than 14 days apart, for which an event that is owed outlives its retention. */
#define OFFSET_US_MIN (-7 * STEP_US)
#define OFFSET_US_MAX (35 * STEP_US)

/* Not during the set-up, whose retries rely on client tokens. */
static bool may_jump(void) {
    return ledger_end(BUS_MAIN) > 0 && !plan_is_calm();
}

static void jump(struct site *s, int64_t by_us) {
    int64_t offset_us = s->host->wall_offset_us + by_us;
    record_trace("moving the clock of %s by %d s", s->host->name, (int)(by_us / SECOND_US));
    site_set_clock(s, CLAMP(offset_us, OFFSET_US_MIN, OFFSET_US_MAX));
}

static void jump_all(int64_t by_us) {
    for (size_t i = 0; i < plan.nodes; i++)
        jump(&sites[i], by_us);
}

bool inject_clock_jump(struct caller *c) {
    struct site *s = pick_victim(c);
    int64_t by_us =
        dice_one_in(3) ? dice_scale(MS_US, 200 * SECOND_US) : dice_between(1, 8) * STEP_US;
    by_us *= dice_one_in(3) ? -1 : 1;
    if (!may_jump())
        return false;
    if (dice_one_in(2))
        jump(s, by_us);
    else
        jump_all(by_us);
    return true;
}

/* Events come and expire while a replica is away. */
bool inject_absent_expiry(struct caller *c) {
    int64_t absence_us = dice_between(2 * SECOND_US, 5 * SECOND_US);
    struct site *absent = fleet_pick();
    site_crash(absent, pick_crash(), absence_us);
    plan_sleep(absence_us / 3);
    if (!may_jump())
        return false;
    jump_all(4 * STEP_US);
    plan_sleep(absence_us);
    return true;
}

void clocks_agree(void) {
    for (size_t i = 0; i < plan.nodes; i++) {
        const struct host *h = sites[i].host;
        site_set_clock(&sites[i], h->wall_offset_us + fleet_latest_wall_us() - host_wall_us(h));
    }
}
