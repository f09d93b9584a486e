/* The parts of the committer, for the files of this folder. */
#pragma once

#include "base/clock.h"
#include "broker/commit/committer.h"
#include "broker/commit/stamp_clock.h"

/* How long a proposal may take in a cluster that does have a leader. */
#define PROPOSAL_MS_MAX (15 * SECOND_MS)
#define PATIENCE_TIMEOUTS 6

/* proposals.c: this node's commands, from their proposal to their outcome. */
struct proposals {
    uint64_t first_id; /* Random, so that no other node or start has the same ids. */
    uint64_t next_id;
    GQueue held; /* struct proposal, by id, as is the next. */
    GQueue sent;
    uint64_t sent_to;
    uint64_t sent_term;
    struct proposal barrier;
    GQueue covered; /* Readers that the barrier in flight is for. */
    GQueue readers; /* Those that need the next. */
    GQueue steering;
};

/* admission.c: the commands that wait for the leader's journal. */
struct admission {
    uint64_t term;
    GQueue waiting;  /* struct applicant */
    GArray *senders; /* struct sender */
    GArray *group;   /* struct submission */
    struct stamp_clock clock;
};

/* upkeep.c: the disk, checkpoints and expiry. */
struct upkeep {
    uint64_t ticks;
    uint64_t retention_ticks;
    uint64_t ticked_serial; /* The journal's, at the last tick. */
    size_t unmeasured_bytes;
    size_t changes_bytes; /* These two as the budget counts them. */
    size_t history_bytes;
    int64_t compact_again_ms;
    struct loop loop;
    struct checkpoint *checkpoint; /* In progress. */
    struct task task;
    int64_t began_ms;
    bool has_failed;
    atomic_bool give_up;
};

struct committer {
    struct node *node;
    struct committer_options options;
    struct loop loop;
    struct mesh *mesh;
    const struct replica_view *view;
    struct node_report report;
    GArray *damage;
    struct audit_tray *audit_tray;
    uv_check_t check;
    uv_idle_t more;
    uv_timer_t timer;
    int64_t now_ms;
    int64_t tick_due_ms;
    int64_t patience_ms;
    int64_t awake_since_ms; /* Its own stalls do not count against a request. */
    uint64_t led_term;
    bool has_published;
    bool is_stopping;
    bool has_told_ready;
    bool has_told_fate;

    struct proposals proposals;
    struct admission admission;
    struct upkeep upkeep;
    GQueue relays;         /* struct proposal */
    GHashTable *polls;     /* By queue: a GQueue of proposals. */
    int64_t stamp_seen_ms; /* When the last command was applied. */

    atomic_bool is_alone;
    _Atomic int64_t ready_until_ms;
    _Atomic int64_t lease_end_ms;
    GMutex roster_lock;
    struct roster *roster;
};

/* Sends it to the commit thread, where `run` gets its task. */
void proposal_post(struct committer *c, struct proposal *p, void (*run)(struct task *task));
/* Starts its clock, and puts it at the end of `queue`. */
void proposal_enqueue(struct proposal *p, GQueue *queue);
void proposal_hand_back(struct proposal *p);
/* Whether to give up on it. */
bool proposal_is_overdue(const struct proposal *p);
/* Takes it out of `queue` and gives it up. */
void proposal_fail(struct proposal *p, GQueue *queue, bool was_sent);

void proposals_init(struct committer *c);
void proposals_add(struct committer *c, struct proposal *p);
void proposals_turn(struct committer *c);
void proposals_on_link(struct committer *c, uint64_t id);
void proposals_on_refusal(struct committer *c, uint64_t id, uint64_t term, const struct error *why);
/* Applies a committed command, and hands its outcome back if it is this node's. */
void proposals_apply(struct committer *c, struct slice command);

struct proposal_message {
    bool set;
    uint64_t term;
    uint64_t first_id;
    struct slice command;
};
extern const struct shape shape_proposal_message;

void admission_init(struct admission *a);
void admission_free(struct admission *a);
/* Takes over a reference to the command. */
void admission_add(struct committer *c, uint64_t from_id, GBytes *command);
void admission_on_message(struct committer *c, uint64_t from_id, struct slice body);
/* Submits or refuses a group of those that wait. False if there was nothing to do. */
bool admission_turn(struct committer *c);
int64_t admission_stamp(struct committer *c);

/* With `is_tick` it looks at every queue, since time alone can make a message visible. */
void polls_turn(struct committer *c, bool is_tick);

void relays_turn(struct committer *c);
void relays_on_link(struct committer *c, uint64_t id);
void relays_on_message(struct committer *c, uint64_t from_id, enum message_kind kind,
                       struct slice body);

void upkeep_start(struct committer *c);
void upkeep_tick(struct committer *c);
void upkeep_note_applied(struct committer *c, size_t bytes);
void upkeep_consider_checkpoint(struct committer *c);
/* So much has changed during the checkpoint in progress that publishes must wait for its end. */
bool upkeep_is_behind(const struct committer *c);
/* Waits for the checkpoint in progress. Then, once the commit loop has ended, the last. */
void upkeep_stop(struct committer *c);
void upkeep_finish(struct committer *c);
