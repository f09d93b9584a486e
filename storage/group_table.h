/* Where each event group of a bus stands. Groups in use since the last checkpoint are in the
 * overlay; the rest are only in the store.
 *
 * A row also says where its group stood at the checkpoint before. So it may reach the store ahead
 * of its own checkpoint: if that is never finished, replay sees a row from the future, and goes
 * back. */
#pragma once

#include "base/arena.h"
#include "storage/store_overlay.h"

#define GROUP_KEY_BYTES 16

struct group_place {
    uint64_t sequence;    /* 1 for a group's first record. */
    uint64_t last_offset; /* Of the record with that sequence number. */
};

/* Adds the record at `offset` to a group, and returns where the group stood before. That is all
 * zeros for a new group, and for one whose records are all before `kept_offset`. */
struct group_place group_table_advance(struct overlay *o, uint64_t bus,
                                       const uint8_t key[GROUP_KEY_BYTES], uint64_t offset,
                                       uint64_t kept_offset);

/* Where a group stands in a log with that end. Its records may all have expired. */
struct group_place group_table_find(struct overlay *o, uint64_t bus,
                                    const uint8_t key[GROUP_KEY_BYTES], uint64_t end_offset);

/* A row as it was when its log had that end, for a history that will not be replayed. It borrows
 * from `row`, or from `arena`. */
struct slice group_table_rewind(struct slice row, uint64_t end_offset, struct arena *arena);

/* Deletes forgotten groups among the next `rows_max` after `cursor`, which starts as all zeros and
 * goes round. */
void group_table_sweep(struct store_txn *txn, uint64_t bus, uint64_t kept_offset, size_t rows_max,
                       uint8_t cursor[GROUP_KEY_BYTES]);
