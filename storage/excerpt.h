/* Runs of a bus's records that travel between nodes. Replicas cut their blocks at different
 * offsets, so an excerpt is asked for by offset. It is a row of stored blocks, and giving or
 * keeping one needs no key. Rebuilding from one does. */
#pragma once

#include "storage/bus_log.h"

/* Appends about `bytes_max` of the records from `first` up to `end`, which the log must have
 * reached. It fails only if it cannot give the first; -ERANGE: that is no longer kept. */
MUST_USE int excerpt_read(struct bus_log *log, uint64_t first, uint64_t end, size_t bytes_max,
                          struct buffer *out, struct error *error);

/* The same from a view of the store, whose segments must not have been removed. */
MUST_USE int excerpt_read_stored(const struct log_home *home, struct store_txn *txn, uint64_t bus,
                                 uint64_t first, uint64_t end, size_t bytes_max, struct buffer *out,
                                 struct error *error);

/* A damaged block, put together again from excerpts. */
struct rebuild {
    struct bus_log *log;
    struct extent extent;
    uint64_t next_offset; /* The first that it lacks. */
    struct buffer records;
    struct block_pen pen;
};

/* Records that are no longer kept become empty ones, since peers may not have them. */
void rebuild_init(struct rebuild *b, struct bus_log *log, const struct extent *extent);
void rebuild_free(struct rebuild *b);

static inline bool rebuild_is_whole(const struct rebuild *b) {
    return b->next_offset == b->extent.bounds.end_offset;
}

/* False if the excerpt brought it no further. */
bool rebuild_add(struct rebuild *b, struct slice excerpt);

/* Writes a whole block over the damaged one, durably. */
MUST_USE int rebuild_store(struct rebuild *b, struct error *error);
