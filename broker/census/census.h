/* The leader's thread that finds the events which nothing matched. It walks each bus's log behind
 * the tail, so a publish does no work for it, and tallies them by source and type.
 *
 * Every few seconds it journals how far it has come together with the tallies. A new leader goes on
 * from there, and comes to the same counts. */
#pragma once

#include "broker/commit/committer.h"
#include "broker/event/event_id.h"
#include "broker/event/event_label.h"
#include "broker/model/unmatched.h"
#include "broker/state/audit_log.h"

/* What is tallied. They are stored in this order. */
enum census_kind {
    CENSUS_UNMATCHED,
    CENSUS_VIOLATION,    /* What the inspector finds. */
    CENSUS_UNDISCOVERED, /* What a discoverer leaves out. */
    CENSUS_KINDS,
};

/* A further check of each event, on the census's thread. */
struct census_inspector {
    /* For one short turn on a bus. NULL if there is nothing to check there. */
    void *(*begin)(struct catalog *catalog, const struct resource *bus);
    /* What is wrong with the event, in UTF-8, or absent. */
    struct slice (*inspect)(void *inspection, const struct event *event, struct event_label label,
                            struct arena *arena);
    void (*end)(void *inspection);
};

struct census;

/* It keeps to a small share while the daemon uses a quarter of `cores`. `inspector` may be NULL. */
struct census *census_start(struct node *node, struct committer *committer, size_t cores,
                            const struct census_inspector *inspector);

/* Before the committer stops, and after. */
void census_stop(struct census *c);
void census_free(struct census *c);

/* The commit thread */

/* The first ends a term, if there is one. Between the two it must be told of every subscriber. */
void census_resign(struct census *c);
void census_lead(struct census *c, struct state *state, uint64_t term);

/* The log has grown, or its owner has been deleted. */
void census_note_log(struct census *c, const struct resource *owner);
void census_note_subscriber(struct census *c, struct resource *subscriber, bool is_removed);

/* Any thread. A node that does not lead has counted nothing. */

struct census_count {
    uint64_t total;    /* Since this node began to lead. */
    uint64_t retained; /* These two are 0 while the bus is locked. */
    int64_t last_ms;
    uint64_t next_offset; /* The events before it have been counted. */
};

struct census_count census_count(struct census *c, const struct resource *bus,
                                 enum census_kind kind);

/* With `ids`, it also lists the types. The result borrows from `bus` and `arena`. */
struct census_view census_describe(struct census *c, const struct resource *bus,
                                   enum census_kind kind, struct event_ids *ids,
                                   struct arena *arena);

static inline bool census_covers(const struct resource *r) {
    return (r->kind == RESOURCE_BUS && !is_audit_log(r)) || r->kind == RESOURCE_CLASSIC_BUS;
}
