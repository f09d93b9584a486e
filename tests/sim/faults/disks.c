/* Disks that are slow, full or failing, and damage that a node cannot repair. */
#include "tests/sim/faults/faults.h"

#include "storage/journal.h"
#include "tests/sim/machine/dice.h"
#include "tests/sim/machine/record.h"
#include "tests/sim/machine/table_file.h"

#define STORE_PATH DATA_PATH "/state.mdb"
#define FREE_PAGES_BYTES (4 * MiB)

bool inject_slow_disk(struct caller *c) {
    const struct host *h = pick_victim(c)->host;
    h->drive->slowness_us = dice_scale(20 * MS_US, 2 * SECOND_US);
    record_trace("slowing the disk of %s by up to %d ms", h->name,
                 (int)(h->drive->slowness_us / MS_US));
    plan_sleep(pick_duration());
    h->drive->slowness_us = 0;
    return true;
}

static void fill_disk(struct site *s, int64_t left_bytes) {
    struct drive *d = s->host->drive;
    /* As deletions would leave it, so that the node has a reason to compact it. */
    struct inode *store = drive_find(d, STORE_PATH);
    if (store && dice_one_in(3))
        store->size = MAX(store->size, FREE_PAGES_BYTES);
    d->foreign_bytes += MAX((int64_t)drive_free_bytes(d) - left_bytes, 0);
    s->had_full_disk = true;
    record_trace("filling the disk of %s but for %d bytes", s->host->name, (int)left_bytes);
}

/* Filling a disk again takes the reserve that its node has given up. With no checkpoints, large
 * events then fill its journal too. */
static void keep_full(struct site *s) {
    for (int64_t left = dice_between(20, 60); left > 0 && !plan_is_calm(); left--) {
        fill_disk(s, 0);
        plan_sleep(40 * MS_US);
    }
}

static int64_t pick_room(void) {
    return dice_one_in(2) ? 0 : dice_scale(KiB, 8 * MiB);
}

bool inject_full_disk(struct caller *c) {
    struct site *victim = pick_victim(c);
    fill_disk(victim, pick_room());
    if (plan.is_bulky || dice_one_in(4))
        keep_full(victim);
    for (int64_t more = dice_one_in(2) ? dice_between(1, 6) : 0; more > 0; more--) {
        plan_sleep(dice_scale(MS_US, 500 * MS_US));
        struct site *s = fleet_pick();
        fill_disk(s, pick_room());
    }
    plan_sleep(pick_duration());
    record_trace("making room on every disk");
    for (size_t i = 0; i < plan.nodes; i++)
        sites[i].host->drive->foreign_bytes = 0;
    return true;
}

static bool is_countdown_over(const struct drive *d) {
    for (int polls = 0; d->syncs_until_failure > 0 && polls < 40 && !plan_is_calm(); polls++)
        plan_sleep(100 * MS_US);
    return d->syncs_until_failure == 0;
}

bool inject_failed_sync(struct caller *c) {
    static const char *const paths[] = {"", "", "/journal", ".mdb", "/buses"};
    struct drive *d = pick_victim(c)->host->drive;
    d->failing_path = paths[dice_below(G_N_ELEMENTS(paths))];
    d->syncs_until_failure = (int)dice_between(1, 6);
    bool has_failed = is_countdown_over(d);
    d->syncs_until_failure = 0;
    return has_failed;
}

/* The page cache hides it from a running node, so most are restarted. */
static bool note_damage(struct site *s, const char *path) {
    record_trace("damaged %s on %s", path, s->host->name);
    s->is_damaged = true;
    if (!dice_one_in(4))
        crash_somehow(s);
    return true;
}

static bool damage_journal(struct site *s, bool in_last_write) {
    const char *path = NULL;
    struct inode *file = NULL;
    for (int i = 0; i < JOURNAL_FILES; i++) {
        const char *next_path = g_strdup_printf(DATA_PATH "/journal/%d", i);
        struct inode *next = drive_find(s->host->drive, next_path);
        if (next && inode_written_bytes(next) > 0) {
            path = next_path;
            file = next;
        }
    }
    if (!file || !can_lose(s))
        return false;
    /* Mostly in the last few writes, and in the part of a page that is not padding. */
    int64_t pages = (int64_t)((inode_written_bytes(file) - 1) / JOURNAL_PAGE_BYTES + 1);
    int64_t page = pages - (in_last_write ? 1 : dice_scale(1, pages));
    uint64_t position = page * JOURNAL_PAGE_BYTES + dice_below(2 * sizeof(struct journal_header));
    if (!in_last_write && dice_one_in(3))
        inode_cut_short(file, position);
    else
        inode_flip_bit(file, position);
    return note_damage(s, path);
}

/* The worst moment: only a bare majority has a write, one of them can no longer read it, and the
 * others are the last to come back. */
static bool damage_bare_majority(void) {
    size_t first = dice_below(plan.nodes);
    size_t absent_count = plan.nodes / 2;
    for (size_t i = 1; i <= absent_count; i++)
        site_crash(&sites[(first + i) % plan.nodes], ENDING_KILL, SECOND_US);
    plan_sleep(dice_between(0, 600 * MS_US));
    if (!crash_between_writes(&sites[first]) || !damage_journal(&sites[first], true))
        return false;
    plan_sleep(20 * MS_US); /* For the acknowledgement to get out. */
    for (size_t i = absent_count + 1; i < plan.nodes; i++)
        site_crash(&sites[(first + i) % plan.nodes], ENDING_POWER_CUT, 4 * SECOND_US);
    return true;
}

bool inject_journal_damage(struct caller *c) {
    if (fleet_count_sound() == plan.nodes && dice_one_in(2))
        return damage_bare_majority();
    return damage_journal(pick_victim(c), false);
}

bool inject_store_damage(struct caller *c) {
    struct site *s = pick_victim(c);
    struct inode *file = drive_find(s->host->drive, STORE_PATH);
    if (!file || !can_lose(s))
        return false;
    if (dice_one_in(4)) {
        site_crash(s, pick_crash(), 0); /* LMDB maps the file, so a cut ends the process. */
        inode_cut_short(file, dice_below(inode_written_bytes(file)));
    } else if (!table_file_damage_row(file)) {
        return false;
    }
    return note_damage(s, STORE_PATH);
}
