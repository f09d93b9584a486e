/* The store as apply sees it: its own changes in memory, over the last checkpoint.
 *
 * For the commit thread only, except where noted. A value that it gives is valid until
 * the next call that changes that row, or until overlay_thaw(). */
#pragma once

#include "base/budget.h"
#include "storage/store.h"

/* A checkpoint may be writing as much again, and each row is indexed too. */
#define OVERLAY_WEIGHT 4
#define OVERLAY_BYTES_MAX (budget_size(BUDGET_CHANGES) / OVERLAY_WEIGHT)

struct overlay;

struct overlay *overlay_new(struct store *store);
void overlay_free(struct overlay *o);
struct store *overlay_store(const struct overlay *o);

/* Absent if there is no such row. */
struct slice overlay_get(struct overlay *o, struct store_key key);

void overlay_put(struct overlay *o, struct store_key key, struct slice value);

/* The same for a row that is known not to exist. Deleted before a checkpoint, it leaves no trace.
 */
void overlay_insert(struct overlay *o, struct store_key key, struct slice value);

void overlay_delete(struct overlay *o, struct store_key key);

/* As store_next(). Only for the tables whose changes are also kept in order: failures, the
 * ledger, departed subscribers, and a queue's waiting, delayed and alive messages. */
struct slice overlay_next(struct overlay *o, struct store_range *range);

/* Takes effect at the checkpoint, after every put. The rows must never be read or written again. */
void overlay_delete_range(struct overlay *o, struct store_range range);

/* Counts rows that will only be put just before the next freeze. */
void overlay_expect(struct overlay *o, size_t bytes);

/* The memory that changes since the last freeze take. */
size_t overlay_bytes(const struct overlay *o);

/* Sets the changes so far aside for a checkpoint. The previous set must have been thawed. */
void overlay_freeze(struct overlay *o);

/* Leaves a deleted bus's groups and deduplication keys out of the frozen changes. They may be what
 * does not fit on the disk. For the checkpoint thread. */
void overlay_omit_bus(struct overlay *o, uint64_t bus);

/* These two write the frozen changes, in key order, for the checkpoint thread.
 *
 * Spilled groups come first, in transactions of their own. Each of their rows can dirty
 * a page, and LMDB holds a transaction's pages in memory. group_table.h says why they may be early.
 */
MUST_USE int overlay_write_groups(struct overlay *o, struct error *error);
void overlay_write_frozen(struct overlay *o, struct store_txn *txn);

/* Moves on to the store's latest transaction, so that LMDB can reuse the pages of older ones. It
 * ends the life of every value. */
void overlay_refresh(struct overlay *o);

/* As store_compact(). No checkpoint may be in progress. */
MUST_USE int overlay_compact_store(struct overlay *o, struct error *error);

/* Drops the frozen changes, now that the store has them. */
void overlay_thaw(struct overlay *o);
