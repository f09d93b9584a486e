/* The commit loop: the one path by which state changes. It gathers proposals from every thread and
 * takes them to the leader, which may be itself. The leader journals each group with one sync.
 * Every node applies them, and the proposer's hands back the outcomes. It also starts checkpoints
 * and expiry. Whatever is refused for a local reason is refused before the journal. */
#pragma once

#include "base/loop.h"
#include "broker/commit/node.h"

struct committer;

/* It must stay untouched until `on_done`. */
struct proposal {
    /* The proposer's. */
    struct buffer command;
    uint64_t term; /* If set, it is void once this node does not lead in that term. */
    struct loop *loop;
    void (*on_done)(struct proposal *proposal); /* Runs on `loop`. */
    /* It is proposed on `loop`, and other tasks may overtake it either way. See loop_gather(). */
    bool travels_in_bulk;
    /* With FAULT_THROTTLING the command was not journaled, and may be proposed again. With
     * FAULT_UNAVAILABLE, the text says whether it may have been. */
    struct outcome outcome;

    struct committer *committer;
    void (*read)(struct proposal *proposal, struct state *state);
    int (*steer)(struct proposal *proposal, struct node *node);
    struct poll *poll;
    GBytes *bytes;
    uint64_t id;
    uint64_t relayed_to;
    uint64_t awaited_index;
    bool may_repeat;
    int64_t deadline_ms;
    int64_t due_ms;
    struct task task;
    GList link;
};

/* A receive that may wait for messages. */
struct poll {
    uint64_t queue;
    uint64_t count_max;
    uint64_t attempt;      /* The key of its ReceiveRequestAttemptId, or 0. */
    int64_t not_before_ms; /* These two by the steady clock. */
    int64_t end_ms;
    bool must_ask; /* Even if this node knows of no message. */
    const atomic_bool *is_called_off;
    bool was_proposed; /* Otherwise it ended with nothing to receive. */
};

/* A request that another node has passed on to this one. */
struct relay {
    struct buffer bytes; /* The request, and then the reply. */
    struct task task;
    void *handler;
    struct committer *committer;
    uint64_t from_id;
    uint64_t id;
};

struct committer_options {
    size_t catch_up_memory_bytes;
    int64_t election_timeout_ms;
    int64_t retention_grace_ms;
    const struct tcp_listener
        *peer_listener; /* Listening, or NULL. committer_start() takes it over. */
    struct slice peer_address;
    struct slice url;

    /* All on the commit thread. */
    void (*on_published)(void *context);           /* After each turn that applied a publish. */
    void (*on_lead)(void *context, uint64_t term); /* 0 when it no longer leads. */
    void (*on_change)(void *context);              /* It is ready, or has met its fate. */
    void (*on_chores)(void *context);              /* The state has new ones. */
    void (*on_relay)(void *context, struct relay *relay);
    void (*on_visitor)(void *context, struct link *link); /* As for the mesh. */
    void *context;
};

/* The node is the committer's alone until it has stopped, except for the catalog and the logs. */
MUST_USE int committer_new(struct node *node, const struct committer_options *options,
                           struct committer **ret, struct error *error);
void committer_start(struct committer *c);
struct loop *committer_loop(struct committer *c);

/* The rest are for any thread. */

/* Commits the command, which it takes out of the proposal. It is applied at most once, whatever
 * becomes of the leader. */
void committer_propose(struct committer *c, struct proposal *proposal);

/* The same for a receive, but only once it is likely to find a message. */
void committer_poll(struct committer *c, struct proposal *proposal, struct poll *poll);

/* Waits until this node has applied everything that was acknowledged anywhere before now. */
void committer_catch_up(struct committer *c, struct proposal *proposal);

/* The same with no write to the journal, for what anyone can cause. It rests on the leader's lease,
 * so for up to an election timeout after a leader is cut off it can miss its successor's writes. */
void committer_catch_up_quietly(struct committer *c, struct proposal *proposal);

/* Runs `read` on the commit thread, where it may set the error. */
void committer_query(struct committer *c, struct proposal *proposal,
                     void (*read)(struct proposal *proposal, struct state *state));

/* Runs `steer` on the commit thread, after each turn, until it gives something other than -EAGAIN.
 */
void committer_steer(struct committer *c, struct proposal *proposal,
                     int (*steer)(struct proposal *proposal, struct node *node));

/* Takes the request in `command` to the leader's `on_relay`, and replaces it with the reply. It
 * ends with `command` empty if this node leads. */
void committer_relay(struct committer *c, struct proposal *proposal, bool may_repeat);
void committer_answer(struct relay *relay);

/* It has every acknowledged write, without asking anyone. */
bool committer_is_alone(const struct committer *c);
bool committer_is_ready(const struct committer *c);

/* Whether it is sure enough that it still leads. */
bool committer_holds_lease(const struct committer *c);

/* A reference to the latest. */
struct roster *committer_roster(struct committer *c);

/* Takes over `ranges`, of struct damaged_block. */
void committer_report_damage(struct committer *c, GArray *ranges, uint64_t block_count);

/* For the commit thread. The list is borrowed until the next call. */
void committer_report_fed(struct committer *c, struct list ids);
void committer_set_retention_grace(struct committer *c, int64_t grace_ms);
bool committer_is_feeding(const struct committer *c);
bool committer_has_disk_room(const struct committer *c);

/* These wait for the commit thread. */

struct replica_view committer_view(struct committer *c);

/* From now on it takes no relays and does not stand for election. */
void committer_begin_leaving(struct committer *c);

/* Lets another node lead, if this one does and another can. */
void committer_hand_over(struct committer *c);

/* Ends with a checkpoint, if the disk allows. Only proposals whose `loop` is its own may be
 * outstanding; they fail. */
void committer_stop(struct committer *c);
