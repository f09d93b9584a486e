/* A bus's segment files: <folder>/<first offset, in 20 digits>.seg, each a run of stored blocks.
 *
 *   | struct segment_header | struct segment_span | sealed zstd frame of the records | header | ...
 *
 * The header's bounds can be narrower than the span that was sealed, so that a block can be cut
 * without its key. Its times are then no longer exact, but still enclose its records'.
 *
 * The store indexes them, by offset and time, with one extent per block. A repaired block may be
 * shorter than its extent. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "storage/block.h"

#define SEGMENT_MAGIC "TRSB"
#define SEGMENT_SUFFIX ".seg"
#define SEGMENT_COMPRESSION_LEVEL 1
/* Not one of zstd's. It skims for repeats, which suits records that have only a few long ones. */
#define SEGMENT_COMPRESSION_LEVEL_SKIMMING 0
/* Repeats are still found, but the rest is not entropy-coded. */
#define SEGMENT_COMPRESSION_LEVEL_QUICK (-1)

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

/* The offsets of the records in a frame. It counts in `frame_bytes`. */
struct segment_span {
    uint64_t first_offset;
    uint64_t end_offset;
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
void segment_encode(uint64_t bus, const struct block_bounds *bounds, struct slice records,
                    int compression_level, const struct seal_key *key, struct buffer *out);

/* Makes the stored block stand for only those of its records. */
void segment_narrow(struct buffer *stored, uint64_t first_offset, uint64_t end_offset);

/* Takes a stored block of that bus off the front of `in`. Absent if no intact one is there. */
struct slice segment_take(struct slice *in, uint64_t bus, struct block_bounds *ret_bounds);

struct segment_parts {
    struct block_bounds bounds;
    struct segment_span span;
    struct seal_place place;
    struct slice sealed;
};

/* `stored` must be intact. */
struct segment_parts segment_parts_of(struct slice stored);

/* Of a frame that has been opened. The caller sets the block's bounds. NULL if it is not zstd's. */
struct block *segment_decompress(struct slice frame);

/* Where a stored block goes after `previous`, whose size is 0 if there is none. */
struct extent segment_place(const struct extent *previous, const struct block_bounds *bounds,
                            size_t size);

/* Creates the folder and the file if need be. It does not sync. */
MUST_USE int segment_write(const char *folder, const struct extent *extent, struct slice stored,
                           struct error *error);

/* Makes a segment durable, with its name and its folder's. */
MUST_USE int segment_sync(const char *folder, uint64_t segment, struct error *error);

/* Removes the segments in `folder` that are named from `first` up to `end`, and adds their sizes to
 * `*bytes`, which may be NULL. */
MUST_USE int segment_remove(const char *folder, uint64_t first, uint64_t end, uint64_t *bytes,
                            struct error *error);

/* Removes them all, and the folder. */
MUST_USE int segment_remove_folder(const char *folder, struct error *error);

/* Replaces the contents of `out` with the stored block at `position`, as long as its header says
 * it is. False if no header is there, or the file ends first. It checks nothing else. */
bool segment_read_at(int fd, uint64_t position, struct buffer *out);

/* Whether the file has an intact block, from `position` on, with a record newer than `time_ms`. */
bool segment_has_newer(const char *path, uint64_t bus, uint64_t position, int64_t time_ms);

/* Replaces the contents of `out` with the stored block. -EBADMSG: it is damaged. */
MUST_USE int segment_read(const char *folder, uint64_t bus, const struct extent *extent,
                          struct buffer *out, struct error *error);

/* Drops the block from the page cache, so that the next read is from the disk. */
void segment_uncache(const char *folder, const struct extent *extent);
