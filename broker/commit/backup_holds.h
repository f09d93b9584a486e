/* The snapshots that backups are reading. Each also keeps its segments from being removed, so a
 * backup on a follower does not depend on what the leader trims. For the commit thread. */
#pragma once

#include "broker/commit/snapshot.h"
#include "broker/model/backup.h"

struct backup_hold {
    char id[BACKUP_ID_CHARS];
    struct snapshot snapshot;
    /* Set by whoever goes on to read it on another thread, and cleared there. */
    atomic_bool is_in_use;
    int64_t used_ms;
    int64_t patience_ms; /* For its next use. */
    atomic_bool is_finished;
};

/* Takes one that has all that had been applied at the first call, for which `*wanted_index` must be
 * 0. It is in use. -EAGAIN: not yet. */
MUST_USE int backup_hold_take(struct node *n, int64_t patience_ms, uint64_t *wanted_index,
                              struct backup_hold **ret, struct error *error);

/* NULL if there is none, or no longer. */
struct backup_hold *backup_hold_find(const struct node *n, struct slice id);

/* Ends those that are finished, have been left alone for long, or are filling the disk. */
void backup_holds_tend(struct node *n);

/* None may be in use. */
void backup_holds_end_all(struct node *n);
