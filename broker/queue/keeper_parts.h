/* The parts of the keeper, for the files of this folder. */
#pragma once

#include "broker/queue/cargo.h"
#include "broker/queue/keeper.h"

struct keeper {
    struct committer *committer;
    struct catalog *catalog;
    struct slice hash_key;
    struct event_ids ids;
    GThread *thread;
    GMutex lock;
    GCond woken;
    bool is_woken;
    atomic_bool is_stopping;
    _Atomic uint64_t term;

    /* It has one proposal at a time, and waits for it. */
    struct proposal proposal;
    uv_sem_t done;
    void (*look)(struct state *state, void *argument);
    void *argument;
    GArray *chores;
    int64_t rest_ms;  /* Before the next round. A step that has more to do lowers it. */
    int64_t round_ms; /* When this round began, by the wall clock. */
    int64_t previous_round_ms;

    /* In that term, it has offered the ticks up to that time. */
    uint64_t ticked_term;
    int64_t offered_ms;
    GHashTable *buses_behind; /* The numbers of those that refused ticks then. */
    int64_t stamp_ms;         /* The state's, as the round began. */
};

/* Runs `look` on the commit thread. */
void keeper_look(struct keeper *k, void (*look)(struct state *state, void *argument),
                 void *argument);

/* Commits what is in the proposal. False if it was refused. `outcome` may be NULL. */
bool keeper_commit(struct keeper *k, struct queue_outcome *outcome);

/* One bounded step of each. */
void keeper_move(struct keeper *k, const struct resource *queue, uint64_t moved_count);
void keeper_send_dead_letters(struct keeper *k, const struct resource *subscriber);
void keeper_advance_replay(struct keeper *k, const struct resource *replay);

/* The most by which an event's own time is after, and before, the time when it was archived. */
struct drift {
    int64_t early_ms;
    int64_t late_ms;
};

/* For the commit thread: whether there are enough new events for a step. */
bool archive_needs_study(struct state *s, const struct resource *archive);

/* One step. 0: `ret` covers every event that the archive had. -EINPROGRESS: there are more. After
 * any other failure, it cannot be read for now. */
int keeper_study_archive(struct keeper *k, const struct resource *archive, struct drift *ret);

/* `timed` is from catalog_list_timed(). */
void keeper_fire_schedules(struct keeper *k, const GPtrArray *timed, int64_t now_ms);
