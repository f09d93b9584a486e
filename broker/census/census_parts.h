/* The parts of the census, for the files of this folder. */
#pragma once

#include "broker/census/census.h"
#include "broker/census/takers.h"
#include "broker/census/tally.h"
#include "broker/schemas/discovery.h"
#include "broker/state/census_row.h"

/* The census of one bus, in one term. Only the census's thread frees it. */
struct walk {
    uint64_t bus;

    /* Under `inbox_lock`. */
    GHashTable *news; /* By subscriber, or NULL. */
    bool is_stirred;

    /* Under `tally_lock`. Only the census's thread moves the offset. */
    uint64_t next_offset;
    GBytes *sealed; /* The journaled tallies, until they have been opened. */
    struct tally tallies[CENSUS_KINDS];
    uint64_t totals[CENSUS_KINDS];

    /* The census's thread's. Each link has data while it is in its queue. */
    struct takers *takers;
    GList due_link;
    GList unsaved_link;
    int64_t read_again_ms;
    int64_t save_ms;
};

struct census {
    struct committer *committer;
    struct catalog *catalog;
    const struct census_inspector *inspector;
    size_t cores;
    GThread *thread;

    /* The commit thread takes this one, so nothing slow is done under it. */
    GMutex inbox_lock;
    GCond woken;
    uint64_t term;
    GHashTable *walks;  /* By bus. */
    GPtrArray *stirred; /* Those that have more events, or news. */
    GSList *retired;    /* The `walks` of past terms. */
    bool is_stopping;

    GMutex tally_lock; /* Taken before the other. */

    /* The census's thread's. */
    struct event_ids ids;
    struct discovery *discovery;
    uint64_t walked_term; /* That of the walks in the queues. */
    GQueue due;
    GQueue unsaved;
    struct proposal proposal;
    atomic_bool is_saving;
};

/* Under `tally_lock`: opens the tallies if need be, and drops what has expired. False while the bus
 * is locked. */
MUST_USE bool walk_refresh(struct walk *w, const struct resource *bus);

/* Counts some of the events before `end_offset`. Its takers must have had the news up to there.
 * Fails if the log cannot be read for now. */
MUST_USE int walk_take_turn(struct census *c, struct walk *w, const struct resource *bus,
                            uint64_t end_offset);

/* What to journal. It is not set while the bus is locked. */
struct census_row walk_summarize(struct census *c, struct walk *w, const struct resource *bus,
                                 struct arena *arena);
