/* The commit loop: the one path by which state changes. It gathers proposals from every thread,
 * journals each group with one sync, applies them, and hands back the outcomes. It also starts
 * checkpoints and expiry. Whatever is refused for a local reason is refused before the journal. */
#pragma once

#include "base/loop.h"
#include "broker/commit/node.h"

struct committer;

struct proposal {
    /* The proposer's. */
    struct buffer command;
    /* Instead of a command: looks at the state, on the commit thread, and may set the error. */
    void (*read)(struct proposal *proposal, struct state *state);
    struct loop *loop;
    void (*on_done)(struct proposal *proposal); /* Runs on `loop`. */
    /* With FAULT_THROTTLING the command was not journaled, and may be proposed again. */
    struct outcome outcome;

    struct committer *committer;
    struct task task;
    GList link;
};

struct committer_options {
    size_t deduplication_bytes_max;
    /* On the commit thread, after each group that had a publish. */
    void (*on_published)(void *context);
    void *context;
};

/* The node is the committer's alone until it has stopped, except for the catalog and the logs. */
struct committer *committer_start(struct node *node, const struct committer_options *options);

/* From any thread. The proposal must stay untouched until `on_done`. */
void committer_propose(struct committer *c, struct proposal *proposal);

/* Ends with a checkpoint, if the disk allows. No proposal may be outstanding. */
void committer_stop(struct committer *c);
