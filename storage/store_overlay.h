/* The store as apply sees it: its own changes in memory, over the last checkpoint.
 *
 * For the commit thread only, except overlay_write_frozen(). A value that it gives is valid until
 * the next call that changes that row, or until overlay_thaw(). */
#pragma once

#include "storage/store.h"

struct overlay;

struct overlay *overlay_new(struct store *store);
void overlay_free(struct overlay *o);
struct store *overlay_store(const struct overlay *o);

/* Absent if there is no such row. */
struct slice overlay_get(struct overlay *o, struct store_key key);

void overlay_put(struct overlay *o, struct store_key key, struct slice value);

/* These two are only for TABLE_FAILURES, whose changes are also kept in order. */
void overlay_delete(struct overlay *o, struct store_key key);
/* As store_next(). */
struct slice overlay_next(struct overlay *o, struct store_range *range);

/* A row of a fixed size, to change in place. A new one is all zeros. */
void *overlay_edit(struct overlay *o, const struct store_key *key, size_t size);

/* Takes effect at the checkpoint, after every put. The rows must never be read or written again. */
void overlay_delete_range(struct overlay *o, struct store_range range);

/* The memory that changes since the last freeze take. */
size_t overlay_bytes(const struct overlay *o);

/* Sets the changes so far aside for a checkpoint. The previous set must have been thawed. */
void overlay_freeze(struct overlay *o);

/* Writes the frozen changes, in key order. For the checkpoint thread. */
void overlay_write_frozen(const struct overlay *o, struct store_txn *txn);

/* Drops the frozen changes, now that the store has them. */
void overlay_thaw(struct overlay *o);
