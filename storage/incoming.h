/* A snapshot on its way into a data folder. It is gathered beside what the node has, and holds only
 * the records that the node lacks:
 *
 *   incoming/<bus>/<first offset>.seg   kept across restarts, so that a transfer can go on
 *   incoming/draft.mdb                  the new store, begun afresh by each incoming_open()
 *   incoming/state.mdb                  the same, once everything is durable
 *
 * From the moment that last name exists, every start finishes the installation. */
#pragma once

#include "storage/bus_log.h"

struct incoming;

/* `own` is the node's store, if it has one. Its segments must have been cut back to that
 * checkpoint. */
MUST_USE int incoming_open(const struct folder *folder, struct store *own, struct incoming **ret,
                           struct error *error);
void incoming_close(struct incoming *in);

/* The first offset that is still needed of a bus which the node has up to `own_end_offset`. It
 * must be asked before the bus's first excerpt is added. */
MUST_USE int incoming_find_end(struct incoming *in, uint64_t bus, uint64_t own_end_offset,
                               uint64_t *ret, struct error *error);

/* Adds an excerpt. One that starts past the end replaces what came before, which has expired. */
MUST_USE int incoming_add(struct incoming *in, uint64_t bus, struct slice excerpt,
                          uint64_t *ret_end_offset, struct error *error);

/* The new store, for the snapshot's rows. Its extents are not the caller's to write. */
struct store *incoming_store(struct incoming *in);

struct bus_span {
    bool set;
    uint64_t bus;
    struct log_bounds bounds;
};

/* Drops what was gathered of a bus and does not fit a snapshot that has `span` of it. What was
 * fetched earlier, or from another node, may be ahead. */
MUST_USE int incoming_fit(struct incoming *in, const struct bus_span *span, struct error *error);

/* Commits to a snapshot with exactly these buses, in order of number, each fitted and then filled.
 * Nothing but incoming_close() may follow a success. */
MUST_USE int incoming_commit(struct incoming *in, const struct bus_span *spans, size_t count,
                             struct error *error);

bool incoming_is_committed(const struct folder *folder);

/* Installs a committed snapshot, if there is one. The folder's store must not be open. */
MUST_USE int incoming_install(const struct folder *folder, struct error *error);

/* The same for one that is known to be there, with no line in the log. */
MUST_USE int incoming_move_in(const struct folder *folder, struct error *error);

/* Removes an unfinished one. */
void incoming_remove(const struct folder *folder);
