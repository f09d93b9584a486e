/* Deduplication keys that arrived one after another, as a row of the store.
 *
 *   | count:1 | key:16 | ... | run | ... |
 *   run, in varints:  | ms since the last run * 4 + skips * 2 + is long | offsets skipped | length
 * |
 *
 * A run's keys have one time and consecutive offsets. Its last two numbers are there only if their
 * flags are set. */
#pragma once

#include "base/buffer.h"
#include "storage/dedup_index.h"

/* With a byte of runs for each, the row's checksum and LMDB's page header, just under 4 KiB. */
#define DEDUP_CHUNK_ENTRIES 238

struct dedup_entry {
    struct dedup_key key;
    uint64_t offset;
    int64_t time_ms;
};

/* Appends the chunk. Times must not go back. */
void dedup_chunk_write(struct buffer *out, const struct dedup_entry *entries, size_t count);

static inline size_t dedup_chunk_count(struct slice chunk) {
    return chunk.size > 0 ? (uint8_t)chunk.data[0] : 0;
}

static inline struct dedup_key dedup_chunk_key(struct slice chunk, size_t index) {
    struct dedup_key key;
    memcpy(&key, chunk.data + 1 + index * sizeof key, sizeof key);
    return key;
}

struct dedup_entry dedup_chunk_entry(struct slice chunk, size_t index);
