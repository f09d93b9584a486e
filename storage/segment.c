#include "storage/segment.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/clock.h"
#include "storage/disk.h"
#include "storage/format.h"

#define COMPRESSION_LEVEL 1
#define SEGMENT_BYTES_MAX (64 * MiB)
/* Retention deletes whole files, so on a quiet bus they must still end. */
#define SEGMENT_SPAN_MS_MAX HOUR_MS
#define WRITEBACK_BYTES (2 * MiB)

char *segment_path(const char *folder, uint64_t segment) {
    return g_strdup_printf("%s/%020" PRIu64 SEGMENT_SUFFIX, folder, segment);
}

static uint64_t checksum(struct slice stored) {
    slice_take(&stored, sizeof(uint64_t));
    return XXH3_64bits(stored.data, stored.size);
}

void segment_encode(ZSTD_CCtx *compressor, uint64_t bus, const struct block *block,
                    struct buffer *out) {
    size_t room = ZSTD_compressBound(block->size);
    out->size = 0;
    struct segment_header *header = (void *)buffer_reserve(out, sizeof *header + room);
    size_t frame_bytes = ZSTD_compressCCtx(compressor, header + 1, room, block->bytes, block->size,
                                           COMPRESSION_LEVEL);
    ASSERT(!ZSTD_isError(frame_bytes));
    *header = (struct segment_header){
        .version = FORMAT_VERSION,
        .raft_group = RAFT_GROUP_ID,
        .key_id = KEY_ID_NONE,
        .bus = bus,
        .bounds = block->bounds,
        .raw_bytes = block->size,
        .frame_bytes = frame_bytes,
    };
    memcpy(header->magic, SEGMENT_MAGIC, sizeof header->magic);
    out->size = sizeof *header + frame_bytes;
    header->checksum = checksum(buffer_slice(out));
}

struct extent segment_place(const struct extent *previous, const struct block_bounds *bounds,
                            size_t size) {
    uint32_t position = previous->position + previous->size;
    if (previous->size == 0 || position + size > SEGMENT_BYTES_MAX ||
        bounds->first_ms - previous->segment_ms > SEGMENT_SPAN_MS_MAX)
        return (struct extent){*bounds, bounds->first_offset, bounds->first_ms, 0, size};
    return (struct extent){*bounds, previous->segment, previous->segment_ms, position, size};
}

int segment_write(const char *folder, const struct extent *extent, struct slice stored,
                  struct error *error) {
    g_autofree char *path = segment_path(folder, extent->segment);
    bool is_new = extent->position == 0;
    if (is_new && disk_make_folder(folder) < 0)
        return error_set_errno(error, "cannot create %s", folder);
    AUTO_FD fd = disk_open(path, O_WRONLY | (is_new ? O_CREAT : 0));
    if (fd < 0 || disk_write(fd, stored, extent->position) < 0)
        return error_set_errno(error, "cannot write %s", path);

    /* Starting writeback early keeps the checkpoint's sync from holding up the journal's. */
    uint64_t end = (extent->position + stored.size) / WRITEBACK_BYTES * WRITEBACK_BYTES;
    if (end > extent->position)
        (void)sync_file_range(fd, (off_t)(end - WRITEBACK_BYTES), WRITEBACK_BYTES,
                              SYNC_FILE_RANGE_WRITE);
    return 0;
}

bool segment_has_newer(const char *path, uint64_t position, int64_t time_ms) {
    AUTO_FD fd = disk_open(path, O_RDONLY);
    struct segment_header header;
    while (fd >= 0 && disk_read(fd, &header, sizeof header, position) == 0 &&
           memcmp(header.magic, SEGMENT_MAGIC, sizeof header.magic) == 0 &&
           header.frame_bytes < SEGMENT_BYTES_MAX) {
        size_t size = sizeof header + header.frame_bytes;
        if (header.bounds.last_ms > time_ms) {
            g_autofree char *stored = g_malloc(size);
            if (disk_read(fd, stored, size, position) == 0 &&
                header.checksum == checksum(slice_make(stored, size)))
                return true;
        }
        position += size;
    }
    return false;
}

static void free_decompressor(void *decompressor) {
    ZSTD_freeDCtx(decompressor);
}

static ZSTD_DCtx *thread_decompressor(void) {
    static GPrivate slot = G_PRIVATE_INIT(free_decompressor);
    if (!g_private_get(&slot))
        g_private_set(&slot, ZSTD_createDCtx());
    return g_private_get(&slot);
}

int segment_read(const char *folder, uint64_t bus, const struct extent *extent, struct block **ret,
                 struct error *error) {
    g_autofree char *path = segment_path(folder, extent->segment);
    g_autofree struct segment_header *header = g_malloc(extent->size);
    AUTO_FD fd = disk_open(path, O_RDONLY);
    if (fd < 0 || disk_read(fd, header, extent->size, extent->position) < 0)
        return error_set_errno(error, "cannot read the block at byte %" PRIu32 " of %s",
                               extent->position, path);

    if (header->checksum == checksum(slice_make(header, extent->size)) && header->bus == bus &&
        memcmp(&header->bounds, &extent->bounds, sizeof extent->bounds) == 0) {
        int r = format_check_version(header->version, path, error);
        if (r < 0)
            return r;
        struct block *block = block_new(header->raw_bytes);
        block->bounds = header->bounds;
        block->size = ZSTD_decompressDCtx(thread_decompressor(), block->bytes, block->capacity,
                                          header + 1, extent->size - sizeof *header);
        if (block->size == block->capacity) {
            *ret = block;
            return 0;
        }
        block_unref(block);
    }
    return error_set(error, EBADMSG,
                     "%s is damaged: the block at byte %" PRIu32 ", with offsets %" PRIu64
                     " to %" PRIu64 ", fails its checksum",
                     path, extent->position, extent->bounds.first_offset,
                     extent->bounds.end_offset - 1);
}
