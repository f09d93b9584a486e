/* This node's part in the Raft group: libraft's I/O-free core, driven over the journal.
 * The group has one voter, so a command commits as soon as the local sync returns. */
#pragma once

#include "base/buffer.h"
#include "storage/journal.h"

struct replica;

/* What Raft needs to know of a checkpoint. */
struct replica_snapshot {
    struct journal_mark mark; /* Its index is the last applied. */
    uint64_t index_term;
    uint64_t configuration_index;
    struct slice configuration;
};

struct replica_command {
    struct slice bytes;
    void *owner; /* NULL for a command recovered from the journal. */
};

/* Called for each committed command, in order. */
typedef void replica_apply_fn(void *context, const struct replica_command *command);

/* The snapshot that a new group of one starts from. Its configuration borrows from `storage`. */
struct replica_snapshot replica_bootstrap(struct buffer *storage);

/* Resumes from a checkpoint and the journal's entries after it, and applies those. */
MUST_USE int replica_start(struct journal *journal, const struct replica_snapshot *snapshot,
                           const struct journal_recovery *recovery, replica_apply_fn *apply,
                           void *context, struct replica **ret, struct error *error);
void replica_free(struct replica *r);

/* Journals the commands in one write, for which there must be room, and applies them. */
void replica_submit(struct replica *r, const struct replica_command *commands, size_t count);

/* Adds an empty write if the last one has entries and there is room. Damage to those entries can
 * then no longer pass for a torn tail. */
void replica_vouch(struct replica *r);

/* Everything applied so far. It borrows from the replica. */
struct replica_snapshot replica_snapshot(const struct replica *r);

/* That snapshot is now durable, so the journal before it can go. */
void replica_compact(struct replica *r, const struct replica_snapshot *snapshot);
