/* Where a contract rejects events, whichever way they come into its bus. */
#pragma once

#include "broker/state/contract.h"
#include "broker/state/publish_writer.h"

/* The check of one command's entries. It starts as all zeros. */
struct screening {
    /* The outcome: NULL if none is rejected, and otherwise for every entry the reason, which is
     * absent for the rest. */
    struct slice *reasons;

    struct resource *bus; /* A reference, while it is put off. */
    struct arena *arena;
    struct slice publisher;
    struct slice *bodies; /* Absent for an entry that was refused before. */
    size_t count;
    size_t next;
};

/* To precede publish_end(). Turns each entry that the bus's contract rejects into one that only
 * holds its place.
 *
 * False: that is too much work for an I/O loop, and it is put off. Leave the writer's bodies and
 * the arena alone until another thread has run screening_finish(). Then call this again, with a
 * writer that has the same entries. */
MUST_USE bool publish_screen(struct screening *s, struct publish_writer *w, struct resource *bus,
                             struct event_ids *ids, struct arena *arena);
void screening_finish(struct screening *s);

/* For one that may have been put off, and is not taken up again. */
void screening_drop(struct screening *s);
