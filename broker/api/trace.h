/* A TraceEvent call, for the files that answer it. It examines one stop at a time, in short steps
 * on its own loop, on the commit thread and on runners' loops. It can end after any of them, so all
 * its memory is the call's. */
#pragma once

#include "broker/api/call.h"
#include "broker/trace/fate.h"

/* The event, or a copy, in one log. */
struct stop {
    struct resource *log;
    uint64_t offset;
    bool is_own; /* The log is of the account that asks. */
    bool may_read;

    /* An examination sets these. */
    bool is_visible;
    struct trace_stop view;
    struct record record; /* Its body is absent if it cannot be read. */
    struct finding *findings;
    size_t finding_count;
    struct {
        uint64_t log;
        uint64_t offset;
    } origins[2]; /* What it is a copy of, and failing that, what that was. */

    struct stop *previous;
    size_t index;
};

struct trace {
    struct call *call;
    struct stop *asked;
    struct stop *stop; /* Being examined. */
    void *examination;
    size_t fates_left;
    size_t subscribers_left;
    int64_t end_ms;
    bool is_truncated;

    struct task task;
    void (*then)(struct trace *t);
};

static inline struct trace *trace_of_query(struct proposal *query) {
    return call_of(query)->notes;
}

/* Each of these goes on with `then`, once the loop has had a turn. */
void trace_yield(struct trace *t, void (*then)(struct trace *t));
void trace_query(struct trace *t, void (*read)(struct proposal *query, struct state *state),
                 void (*then)(struct trace *t));

/* Whether it has run out of time, or the daemon is stopping. Either truncates it. */
bool trace_is_late(struct trace *t);

/* Reads the stop's record from that place, and shows its time and publisher. If that fails, the
 * stop's state says so. */
MUST_USE int trace_read_record(struct trace *t, uint64_t place);
void trace_show_publisher(struct trace *t, struct slice stored);

/* Ends an examination. */
void trace_go_on(struct trace *t);

/* See trace_bus.c and trace_queue.c. */
void trace_examine_bus(struct trace *t);
/* Of a stop that has been examined. Absent if it may not, or cannot, be read. */
struct slice trace_bus_payload(struct trace *t, const struct stop *stop);
void trace_examine_queue(struct trace *t);
