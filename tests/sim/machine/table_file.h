/* The file behind the fake LMDB. It lies on the simulated drive, so renames, power cuts, full disks
 * and failed syncs reach it. As in LMDB, a commit syncs its data and then the one sector that makes
 * it count, and nothing has a checksum.
 *
 *   | committed size:8, in a block of its own | key size:4 | value size:4 | key | value | ...
 *
 * Failures are errnos or LMDB's codes. */
#pragma once

#include "base/arena.h"
#include "tests/sim/machine/inode.h"

/* An absent value deletes the key. */
struct table_row {
    struct slice key;
    struct slice value;
};

/* The index of the first of the sorted `rows` whose key is not below `key`. */
guint table_seek(const GArray *rows, struct slice key);
void table_apply(GArray *rows, struct table_row change);

/* The rows borrow from `arena`. */
int table_file_load(const struct inode *file, struct arena *arena, GArray *ret_rows,
                    uint64_t *ret_size);

/* Appends `changes` at `*size`, and advances it. They count after table_file_seal(). */
int table_file_append(int fd, const GArray *changes, uint64_t *size);
int table_file_seal(int fd, uint64_t size);

/* Flips a bit in the value of a live row. False if there is none. */
bool table_file_damage_row(struct inode *file);
