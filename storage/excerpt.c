#include "storage/excerpt.h"

#include <inttypes.h>

#include "storage/block_open.h"
#include "storage/disk.h"
#include "storage/log_keys.h"

/* Another version of zstd may need a higher level to get as small as the one that wrote a block. */
#define COMPRESSION_LEVEL_MAX 19

/* Gives what one block has from `*offset` on, and moves `*offset` past that. */
static int read_piece(struct bus_log *log, uint64_t *offset, uint64_t end, struct buffer *out,
                      struct error *error) {
    struct block_place place;
    uint64_t first = *offset;
    int r = bus_log_locate(log, first, &place, error);
    if (r == 0 && !place.block)
        r = bus_log_load(log, &place.extent, first, out, error);
    if (r < 0)
        return r;
    if (place.block) {
        segment_encode(log->bus, &place.extent.bounds, slice_make(place.block->bytes, place.size),
                       SEGMENT_COMPRESSION_LEVEL, &place.block->key, out);
        block_unref(place.block);
    }
    *offset = MIN(end, place.extent.bounds.end_offset);
    segment_narrow(out, first, *offset);
    return 0;
}

int excerpt_read(struct bus_log *log, uint64_t first, uint64_t end, size_t bytes_max,
                 struct buffer *out, struct error *error) {
    AUTO_BUFFER piece = {0};
    for (size_t bytes = 0; first < end && bytes < bytes_max; bytes += piece.size) {
        int r = read_piece(log, &first, end, &piece, error);
        if (r < 0)
            return bytes > 0 ? 0 : r;
        buffer_add(out, buffer_slice(&piece));
    }
    return 0;
}

int excerpt_read_stored(const struct log_home *home, struct store_txn *txn, uint64_t bus,
                        uint64_t first, uint64_t end, size_t bytes_max, struct buffer *out,
                        struct error *error) {
    g_autofree char *path = bus_log_path(home->folder, bus);
    AUTO_BUFFER piece = {0};
    for (size_t bytes = 0; first < end && bytes < bytes_max; bytes += piece.size) {
        struct extent extent;
        if (!extent_find(txn, bus, first, &extent) || extent.bounds.first_offset > first)
            return error_set(error, ERANGE, "offset %" PRIu64 " is not stored", first);
        int r = segment_read(path, bus, &extent, &piece, error);
        if (r < 0 && home->on_damage)
            home->on_damage(home->context, bus, first);
        if (r < 0)
            return r;
        segment_narrow(&piece, first, MIN(end, extent.bounds.end_offset));
        buffer_add(out, buffer_slice(&piece));
        first = extent.bounds.end_offset;
    }
    return 0;
}

void rebuild_init(struct rebuild *b, struct bus_log *log, const struct extent *extent) {
    *b = (struct rebuild){.log = log, .extent = *extent};
    const struct block_bounds *bounds = &extent->bounds;
    uint64_t kept_offset = MIN(log->kept_offset, bounds->end_offset);
    for (b->next_offset = bounds->first_offset; b->next_offset < kept_offset; b->next_offset++)
        record_add(&b->records, &b->pen,
                   &(struct record){.offset = b->next_offset,
                                    .time_ms = bounds->first_ms,
                                    .publisher = SLICE(""),
                                    .body = SLICE("")});
}

void rebuild_free(struct rebuild *b) {
    buffer_free(&b->records);
}

bool rebuild_add(struct rebuild *b, struct slice excerpt) {
    uint64_t first = b->next_offset;
    struct block_bounds bounds;
    for (struct slice stored; (stored = segment_take(&excerpt, b->log->bus, &bounds)).data &&
                              bounds.first_offset == b->next_offset;) {
        struct block *block;
        struct error error;
        if (block_open_stored(b->log, stored, &block, &error) < 0)
            break;
        struct slice rest = slice_make(block->bytes, block->size);
        for (struct record record = {0}; rest.size > 0 && !rebuild_is_whole(b); b->next_offset++) {
            record.offset = b->next_offset;
            record_read(&rest, &record);
            record_add(&b->records, &b->pen, &record);
        }
        block_unref(block);
    }
    return b->next_offset > first;
}

int rebuild_store(struct rebuild *b, struct error *error) {
    const struct extent *extent = &b->extent;
    g_autofree char *path = segment_path(b->log->path, extent->segment);
    struct seal_key key;
    int r = bus_log_sealing_key(b->log, &key, error);
    if (r < 0)
        return r;
    AUTO_BUFFER stored = {0};
    int level = MIN(b->log->compression_level, SEGMENT_COMPRESSION_LEVEL_SKIMMING);
    do
        segment_encode(b->log->bus, &extent->bounds, buffer_slice(&b->records), level++, &key,
                       &stored);
    while (stored.size > extent->size && level <= COMPRESSION_LEVEL_MAX);
    if (stored.size > extent->size)
        return error_set(error, EFBIG, "the rebuilt block does not fit its place in %s", path);
    size_t padding = extent->size - stored.size;
    memset(buffer_extend(&stored, padding), 0, padding);

    AUTO_FD fd = disk_make_folder(b->log->path) < 0 ? -1 : disk_open(path, O_WRONLY | O_CREAT);
    if (fd < 0 || disk_write(fd, buffer_slice(&stored), extent->position) < 0)
        return error_set_errno(error, "cannot write %s", path);
    return segment_sync(b->log->path, extent->segment, error);
}
