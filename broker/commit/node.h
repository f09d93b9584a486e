/* A data folder, opened and recovered: its storage, its state, and its place in the Raft group. */
#pragma once

#include "broker/commit/genesis.h"

struct node {
    struct log_home home;
    struct identity identity;
    struct journal *journal;
    struct state *state;
    struct replica *replica;
    struct journal_mark checkpointed; /* Where the last checkpoint began. */
    bool is_new;                      /* This start created it. */
    struct arena arena;
};

/* Fills the folder at a first start. Otherwise it checks everything before it changes anything,
 * goes back to the last checkpoint and applies the journal. `root` is the key that the operator
 * gave, if any. The owner of each submitted command is its `struct outcome`. */
MUST_USE int node_open(struct folder *folder, const struct access_key *root, struct node **ret,
                       struct error *error);
void node_close(struct node *n);
