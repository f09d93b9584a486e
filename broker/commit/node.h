/* A data folder, opened and taken back to its last checkpoint, with the journal's later entries
 * ready to be applied once they are known to be committed. */
#pragma once

#include "broker/commit/genesis.h"
#include "replication/replica.h"

struct node {
    struct log_home home;
    struct identity identity;
    struct membership membership;
    struct journal *journal;
    struct history *history;
    struct state *state;
    struct arena arena;

    /* While a committer runs, for its thread. */
    struct replica *replica;
    uint64_t checkpointed_index;
    uint64_t wanted_checkpoint_index; /* A snapshot waits for it. */
    size_t snapshots_open;            /* Each is a long read of the store. */
    GQueue backups;                   /* broker/commit/backup_holds.h */
    atomic_uint file_holds;           /* While there are any, checkpoints remove no segment. */
    bool owes_removals;               /* One has left some for that reason. */
};

/* It changes nothing, except to finish installing a snapshot. `root` is the key that the operator
 * gave, if any. */
MUST_USE int node_open(struct folder *folder, const struct access_key *root,
                       uint64_t overflow_bytes_max, struct node **ret, struct error *error);

/* Checks the segments, and only then cuts them back to the checkpoint. It must precede any use of
 * the logs. */
MUST_USE int node_recover(struct node *n, struct error *error);

void node_close(struct node *n);

/* False for a node that has joined a cluster and has yet to fetch its first snapshot. */
static inline bool node_has_state(const struct node *n) {
    return n->history->applied_index > 0;
}
