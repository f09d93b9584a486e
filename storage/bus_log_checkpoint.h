/* A bus log's part in a checkpoint, and its way back to one after a restart. */
#pragma once

#include "storage/bus_log.h"

/* Ends all reading of the log. Its files go with the next checkpoint. For the commit thread. */
void bus_log_abandon(struct bus_log *log);

/* The three steps of a checkpoint, for its thread. `bounds` is what the log had at the freeze, and
 * the log writer must have stored all of that. */

/* Before the transaction: makes the blocks durable. */
MUST_USE int bus_log_sync(struct bus_log *log, struct log_bounds bounds, struct error *error);
/* In it: indexes them, and drops the extents of blocks no longer kept. */
void bus_log_index(struct bus_log *log, struct log_bounds bounds, struct store_txn *txn);
/* After it: if it may, removes the segments that hold nothing kept. */
void bus_log_settle(struct bus_log *log, struct log_bounds bounds, bool may_remove);

/* After a checkpoint that no longer has the bus. */
void bus_log_remove_files(const struct folder *folder, uint64_t bus);

/* Recovery, for a log just made from the checkpoint's bounds. */

/* Checks that every segment in the checkpoint is there, at full length. If peers have copies,
 * it fills what is missing with zeros, for repair to find; otherwise it changes no file. */
MUST_USE int bus_log_check(struct bus_log *log, struct error *error);
/* Checks that the journal, whose last command has the stamp `time_ms`, can supply everything that
 * lies in the bus's folder beyond `last_stored`. If not, it has lost its end, or is an old copy. */
MUST_USE int bus_log_check_tail(const struct folder *folder, uint64_t bus,
                                const struct extent *last_stored, int64_t time_ms,
                                struct error *error);
/* Then cuts off what came after the checkpoint, which the journal will supply again. */
MUST_USE int bus_log_cut(struct bus_log *log, struct error *error);
