/* Crashes aimed at a chosen disk call, since chance alone would seldom hit the short windows. */
#include "tests/sim/faults/faults.h"

#include "tests/sim/machine/dice.h"
#include "tests/sim/machine/record.h"

#define PATIENCE_US (4 * SECOND_US)

enum aim {
    AIM_JOURNAL_WRITE,
    AIM_JOURNAL_SYNC,
    AIM_ELECTION,
    AIM_CHECKPOINT,
    AIM_RECOVERY,
    AIM_SNAPSHOT,
    AIM_RENAME
};

/* It is a channel, woken when it springs. */
struct trap {
    enum aim aim;
    int64_t calls_left;
    enum ending how;
    bool takes_all; /* Every node loses power at that moment. */
    bool is_counting;
    bool has_sprung;
};

static struct trap *traps[HOSTS];

static bool counts(const struct trap *t, enum drive_call call, const char *path) {
    switch (t->aim) {
    case AIM_JOURNAL_WRITE:
        return call == DRIVE_WRITE && strstr(path, "/journal/");
    case AIM_JOURNAL_SYNC:
        return call == DRIVE_SYNC && strstr(path, "/journal/");
    case AIM_ELECTION:
        return g_str_equal(fiber_name(), "commit") && strstr(path, "/journal/");
    case AIM_CHECKPOINT:
        return g_str_equal(fiber_name(), "checkpoint");
    case AIM_SNAPSHOT:
        return t->is_counting || strstr(path, "/incoming/");
    case AIM_RENAME:
        return drive_has_unsynced_rename(host_current()->drive);
    default:
        return true;
    }
}

static void cut_all_but(const struct site *spared) {
    for (struct site *s = sites; s < sites + plan.nodes; s++) {
        if (s != spared)
            site_crash(s, ENDING_POWER_CUT, dice_scale(10 * MS_US, SECOND_US));
    }
}

static void on_disk_call(enum drive_call call, const char *path) {
    struct site *s = site_current();
    struct trap *t = traps[s->host->number];
    t->is_counting = counts(t, call, path);
    if (!t->is_counting || t->calls_left-- > 0)
        return;
    record_trace("about to use %s", path);
    s->host->drive->on_call = NULL;
    t->has_sprung = true;
    fiber_wake(t);
    if (t->takes_all)
        cut_all_but(s);
    site_crash(s, t->how, t->aim == AIM_JOURNAL_SYNC ? pick_duration() : pick_duration() / 8);
}

/* With `down_us` the node is first killed for so long, which brings on a recovery or a snapshot. */
static bool set_trap(struct site *s, struct trap trap, int64_t down_us) {
    if (traps[s->host->number])
        return false;
    if (down_us > 0)
        site_crash(s, ENDING_KILL, down_us);
    traps[s->host->number] = &trap;
    s->host->drive->on_call = on_disk_call;
    fiber_wait(&trap, MIN(fiber_now_us() + down_us + PATIENCE_US, plan.calm_at_us));
    s->host->drive->on_call = NULL;
    traps[s->host->number] = NULL;
    return trap.has_sprung;
}

static bool cut_in_mid_write(struct site *s, bool takes_all) {
    return set_trap(s, (struct trap){AIM_JOURNAL_SYNC, 0, ENDING_POWER_CUT, .takes_all = takes_all},
                    0);
}

bool inject_power_cut(struct caller *c) {
    struct site *s = pick_victim(c);
    if (dice_one_in(2))
        return cut_in_mid_write(s, false);
    site_crash(s, ENDING_POWER_CUT, pick_duration());
    return true;
}

bool inject_blackout(struct caller *c) {
    if (dice_one_in(2))
        return cut_in_mid_write(fleet_pick(), true);
    cut_all_but(NULL);
    return true;
}

static bool crash_at(struct site *s, enum aim aim, int64_t calls_max, int64_t down_us) {
    struct trap trap = {.aim = aim, .calls_left = dice_between(0, calls_max)};
    trap.how = aim == AIM_RENAME ? ENDING_POWER_CUT : pick_crash();
    return set_trap(s, trap, down_us);
}

bool crash_between_writes(struct site *s) {
    return crash_at(s, AIM_JOURNAL_WRITE, 3, 0);
}

bool inject_checkpoint_crash(struct caller *c) {
    return crash_at(pick_victim(c), AIM_CHECKPOINT, 24, 0);
}

bool inject_recovery_crash(struct caller *c) {
    struct site *s = pick_victim(c);
    return crash_at(s, AIM_RECOVERY, 50, pick_duration() / 4 + 1);
}

/* The leader dies, and then others as they write their votes or a new leader's first entries. */
bool inject_election_crash(struct caller *c) {
    struct site *leader = fleet_find_leader(c);
    if (!leader)
        return false;
    site_crash(leader, ENDING_KILL, dice_scale(10 * MS_US, SECOND_US));
    bool has_sprung = false;
    for (int64_t left = dice_between(1, 4); left > 0 && !plan_is_calm(); left--) {
        struct site *s = fleet_pick();
        has_sprung |= crash_at(s, AIM_ELECTION, 7, 0);
        net_reset_some(s->host);
    }
    return has_sprung;
}

/* A node that is joining needs a snapshot anyway. */
static int64_t pick_absence(const struct site *s) {
    return s->has_joined ? dice_between(SECOND_US, 3 * SECOND_US) : 0;
}

bool inject_snapshot_crash(struct caller *c) {
    struct site *s = fleet_pick();
    return crash_at(s, AIM_SNAPSHOT, 140, pick_absence(s));
}

bool inject_rename_cut(struct caller *c) {
    struct site *s = fleet_pick();
    return crash_at(s, AIM_RENAME, 12, pick_absence(s));
}
