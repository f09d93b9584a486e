/* One subscriber at work, on one loop: it makes its subscription's calls, keeps its timer, and
 * talks to the commit loop for it. */
#pragma once

#include "base/clock.h"
#include "broker/commit/committer.h"
#include "broker/delivery/feeder.h"
#include "broker/delivery/packing.h"
#include "broker/delivery/tenancy.h"

#define REDRIVE_FETCH_MAX 128

/* What the runners of one loop share. */
struct runner_context {
    struct loop *loop;
    struct committer *committer;
    uint64_t term; /* In which this node leads. Only then are there runners. */
    struct target_context targets;
    struct packers packers;
    size_t calls_max;           /* Past this many, a subscriber gets only enough to go on. */
    int64_t clock_offset_ms;    /* Turns the steady clock into a wall time that cannot jump. */
    struct histogram latencies; /* From publish to delivery. */
    GQueue due;                 /* Runners to advance at the end of this turn of the loop. */
    size_t busy_count;          /* Runners with progress to save. */
    size_t runner_count;        /* With those that are freed but still wait for the commit loop. */
};

/* Someone's business with a subscription, done on its loop. */
struct visit {
    /* `s` is NULL if the subscriber is gone or the broker is stopping. After true, the visit ends
     * only when the subscription's progress has been saved, or could not be. */
    bool (*inspect)(struct visit *visit, struct subscription *s, int64_t now_ms);
    struct loop *loop; /* On which `done` runs. */
    struct task done;
    bool is_saved;
};

struct runner {
    struct subscription subscription;
    struct runner_context *context;
    struct feeder *feeder;
    struct tenancy *tenancy;
    uv_timer_t timer;
    GList due_link;
    bool is_draining;
    bool is_freed;

    struct plan *plan;             /* For the version that was last called. */
    struct target_call *next_call; /* Being packed, or waiting to be sent. */
    GQueue calls;
    size_t body_bytes; /* Of those, and of a forward. */

    struct proposal save;
    bool is_saving;
    bool save_was_refused;
    int64_t save_due_ms;         /* NEVER if none is planned. */
    struct target_call *forward; /* That the save in progress makes. */
    GSList *next_save_visits;
    GSList *save_visits;

    /* Where the failure list may have events to redrive. */
    uint64_t redrive_offset;
    uint64_t redrive_end_offset;
    struct redrive_fetch *fetch; /* In progress. */
};

static inline int64_t runner_now_ms(const struct runner_context *context) {
    return clock_steady_ms() + context->clock_offset_ms;
}

/* The feeder must outlive the call to runner_free(). */
struct runner *runner_new(struct runner_context *context, struct feeder *feeder,
                          struct resource *subscriber, struct slice cursor);

/* Ends delivery at once. */
void runner_free(struct runner *r);

/* Puts it among those that are due. */
void runner_wake(struct runner *r);

/* Does whatever is due, and sets its timer for what comes next. It may wake itself again. */
void runner_advance(struct runner *r);

/* Takes a new version of the subscriber, of the same epoch. */
void runner_update(struct runner *r, struct resource *subscriber);

void runner_visit(struct runner *r, struct visit *visit);

/* The failure list has events to redrive between those offsets. */
void runner_redrive(struct runner *r, uint64_t first_offset, uint64_t end_offset);

/* Plans a save if its frontier has moved on, over events that it did not match. */
void runner_save_frontier(struct runner *r, int64_t due_ms);

/* Starts no more calls, and saves its progress as soon as those in flight have ended. */
void runner_drain(struct runner *r);

/* A draining runner has nothing more to do. */
bool runner_is_idle(const struct runner *r);

/* See runner_calls.c. */

/* Makes the batch its next call. The runner is woken if that is not packed at once. */
void runner_pack(struct runner *r, struct batch *batch);
bool runner_is_packed(const struct runner *r);
/* Sends its next call. For a forward it starts the save's command, and returns the batch. */
struct batch *runner_send(struct runner *r);
void runner_end_forward(struct runner *r, const struct call_result *result);
void runner_drop_forward(struct runner *r);
/* These give up on its next call, and the second on the calls in flight too. Their events stay
 * owed.
 */
void runner_cancel_packing(struct runner *r);
void runner_cancel_calls(struct runner *r);

/* See runner_redrive.c. */
void runner_fetch_redrives(struct runner *r, int64_t now_ms);
void runner_abandon_fetch(struct runner *r);
