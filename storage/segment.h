/* A bus's segment files: <folder>/<first offset, in 20 digits>.seg, each a run of stored blocks.
 *
 *   | struct segment_header | zstd frame of the block's records | header | frame | ...
 *
 * The store indexes them, by offset and time, with one extent per block. */
#pragma once

#include <zstd.h>

#include "base/buffer.h"
#include "base/error.h"
#include "storage/block.h"

#define SEGMENT_MAGIC "TRSB"
#define SEGMENT_SUFFIX ".seg"

struct segment_header {
    uint64_t checksum; /* Of the rest of the header, and the frame. */
    char magic[4];
    uint32_t version;
    uint32_t raft_group;
    uint32_t key_id;
    uint64_t bus;
    struct block_bounds bounds;
    uint32_t raw_bytes;
    uint32_t frame_bytes;
};

/* Where a block is stored. */
struct extent {
    struct block_bounds bounds;
    uint64_t segment;   /* Its first offset, and so its name. */
    int64_t segment_ms; /* Its first record's time. */
    uint32_t position;
    uint32_t size;
};

/* The caller frees it. */
char *segment_path(const char *folder, uint64_t segment);

/* Replaces the contents of `out` with the block as it is stored. */
void segment_encode(ZSTD_CCtx *compressor, uint64_t bus, const struct block *block,
                    struct buffer *out);

/* Where a stored block goes after `previous`, whose size is 0 if there is none. */
struct extent segment_place(const struct extent *previous, const struct block_bounds *bounds,
                            size_t size);

/* Creates the folder and the file if need be. It does not sync. */
MUST_USE int segment_write(const char *folder, const struct extent *extent, struct slice stored,
                           struct error *error);

/* Whether the file has a whole block, from `position` on, with a record newer than `time_ms`. */
bool segment_has_newer(const char *path, uint64_t position, int64_t time_ms);

/* -EBADMSG: the block is damaged. */
MUST_USE int segment_read(const char *folder, uint64_t bus, const struct extent *extent,
                          struct block **ret, struct error *error);
