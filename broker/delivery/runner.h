/* One subscriber at work, on one loop: it reads the log into its dispatcher, makes the calls, and
 * journals its progress. The backlog stays in the log; only a bounded read-ahead is in memory. */
#pragma once

#include "broker/commit/committer.h"
#include "broker/event/event_id.h"
#include "broker/targets/http_client.h"

struct runner;

/* What the runners of one loop share. */
struct runner_context {
    struct loop *loop;
    struct committer *committer;
    struct http_client *client;
    struct event_ids *ids;
    int64_t clock_offset_ms; /* Turns the steady clock into a wall time that cannot jump. */
    struct buffer scratch;
    size_t runner_count; /* With those that are freed but still wait for the committer. */
};

struct runner *runner_new(struct runner_context *context, struct resource *subscriber,
                          struct slice cursor);

/* The log has grown. */
void runner_wake(struct runner *r);

/* Starts no more calls, and journals progress as soon as those in flight have ended. */
void runner_drain(struct runner *r);

/* Gives up on the calls in flight. Their events stay owed. */
void runner_cancel_calls(struct runner *r);

/* A draining runner has nothing more to do. */
bool runner_is_idle(const struct runner *r);

/* Ends delivery at once. */
void runner_free(struct runner *r);
