/* Where each event group of a bus stands.
 *
 * Groups are held in memory, in shards. Each shard has a trail in the store, to which a checkpoint
 * appends the groups that have changed, so its cost does not depend on how many there are. A trail
 * that is mostly out of date is written anew. A start reads the trails back.
 *
 * When memory is short, whole shards are spilled: each group gets a row of its own, which counts
 * only while the group is not in memory. A shard is a range of keys, so its rows are neighbours.
 * Only a group that has not changed since the checkpoint before is spilled, so its row may reach
 * the store ahead of its own checkpoint.
 *
 * For the commit thread only, except where noted. */
#pragma once

#include "storage/group_shard.h"
#include "storage/store_overlay.h"

#define GROUP_KEY_BYTES sizeof(struct group_key)
#define GROUP_SHARDS 256

struct group_table {
    struct overlay *overlay;
    uint64_t bus;
    struct group_shards *shards; /* NULL while no group is in memory. */
    uint64_t last_serial;        /* Of the rows of its trails. */
    bool has_spilled;
    size_t changed_count; /* Since the last save. */

    uint64_t kept_offset;   /* At the last save. */
    size_t unexpired_count; /* Shards that have not been tidied since that rose. */
    uint8_t next_to_tidy;
};

/* Loads what the last checkpoint had. */
void group_table_open(struct group_table *t, struct overlay *overlay, uint64_t bus);
void group_table_close(struct group_table *t);

/* Worth calling some way ahead of group_table_advance(). */
void group_table_prefetch(const struct group_table *t, const uint8_t key[GROUP_KEY_BYTES]);

/* Adds the record at `offset` to a group, and returns where the group stood before. That is all
 * zeros for a new group, and for one whose records are all before `kept_offset`. */
struct group_place group_table_advance(struct group_table *t, const uint8_t key[GROUP_KEY_BYTES],
                                       uint64_t offset, uint64_t kept_offset);

/* Where a group stands. Its records may all have expired. */
struct group_place group_table_find(const struct group_table *t,
                                    const uint8_t key[GROUP_KEY_BYTES]);

/* How many shards each table should spill at this checkpoint, to keep within the budget. */
size_t group_table_count_excess(void);

/* Puts the changes in the overlay, ahead of a checkpoint that will record `kept_offset`. It also
 * tidies some shards, and spills `spill_count` of them. Returns the number of groups spilled. */
size_t group_table_save(struct group_table *t, uint64_t kept_offset, size_t spill_count);

/* These two are for the checkpoint thread. */

/* Deletes forgotten groups among the next `rows_max` spilled ones after `cursor`, which starts as
 * all zeros and goes round. */
void group_table_sweep(struct store_txn *txn, uint64_t bus, uint64_t kept_offset, size_t rows_max,
                       uint8_t cursor[GROUP_KEY_BYTES]);

/* Deletes the trails of a bus whose last save is left out of the checkpoint. */
void group_table_abandon(struct store_txn *txn, uint64_t bus);
