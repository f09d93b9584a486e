/* A run of a bus's records, uncompressed. It is the unit of compression, caching and reading.
 *
 * A record, in varints:
 *
 *   | body size * 2 + stamped | stamp, if stamped | group sequence | link, if sequence > 1 | body |
 *   stamp:  | time_ms | publisher size | publisher |
 *
 * A record has a stamp only if it is the block's first or its stamp differs from the one before, so
 * a block's bytes follow from its records, and a damaged one can be rebuilt to its old size. The
 * link is how many offsets back the group's previous record lies.
 *
 * A node that lacks the bus's key cannot open a command's bodies, and writes a veiled block. There
 * a record's body says where it lies among them, and brings them unless an earlier record has:
 *
 *   | size of the sealed bodies, or 0 | sealed bodies | start | size | */
#pragma once

#include "storage/seal.h"

/* A block has this many bytes at most, or one record. Reading a record opens its whole block, so
 * the small size is for logs that are not read in order. */
#define BLOCK_BYTES (64 * KiB)
#define SMALL_BLOCK_BYTES (8 * KiB)

/* Storage does not look inside `publisher` or `body`. */
struct record {
    uint64_t offset;
    int64_t time_ms;
    uint64_t group_sequence;  /* 0: in no group. */
    uint64_t previous_offset; /* Of the group's previous record, if `group_sequence` > 1. */
    struct slice publisher;
    struct slice body;
    /* Set only on the way into a locked log: the sealed bodies, within which `body` then lies. */
    const struct slice *veil;
};

/* Which records a block holds. Times never go back within a bus. */
struct block_bounds {
    uint64_t first_offset;
    uint64_t end_offset;
    int64_t first_ms;
    int64_t last_ms;
};

/* Reference-counted. Its log's lock guards `bounds` and `size` until it is sealed; the bytes below
 * `size` never change. */
struct block {
    struct block_bounds bounds;
    size_t size;
    size_t capacity;
    struct seal_key
        key; /* Of a log's own block: to store it with. The vault key, if it is veiled. */
    char bytes[];
};

struct block *block_new(size_t capacity);
struct block *block_ref(struct block *b);
void block_unref(struct block *b);

/* No less than record_write() will use. */
size_t record_size_max(const struct record *record);

/* How far a block has been written. All zeros is its start. */
struct block_pen {
    struct block_bounds bounds;
    size_t size;
    size_t publisher_at;
    size_t publisher_size;
};

/* Adds the next record to a block's `bytes`, which must have room for it. */
void record_write(char *bytes, struct block_pen *pen, const struct record *record);

/* The same for a block in a buffer, which grows. */
void record_add(struct buffer *bytes, struct block_pen *pen, const struct record *record);

/* Takes a record off `in`. `record` must hold the one before, with `offset` set to this one's. */
void record_read(struct slice *in, struct record *record);

/* Whether its bytes are exactly that many records, so that record_read() can take them. */
bool block_has_records(const struct block *b, uint64_t count);
