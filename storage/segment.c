#include "storage/segment.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <xxhash.h>
#define ZSTD_STATIC_LINKING_ONLY /* For the number of one parameter, which is only a hint. */
#include <zstd.h>

#include "base/clock.h"
#include "storage/disk.h"
#include "storage/format.h"

#define SEGMENT_BYTES_MAX (64 * MiB)
/* Retention deletes whole files, so on a quiet bus they must still end. */
#define SEGMENT_SPAN_MS_MAX HOUR_MS
#define WRITEBACK_BYTES (2 * MiB)
/* Where a block has many repeats, these pack it tighter than level 1's own, and sooner. */
#define HASH_BITS 15
#define MATCH_BYTES_MIN 5
#define SKIMMING_HASH_BITS 10
#define SKIMMING_STRIDE 3

char *segment_path(const char *folder, uint64_t segment) {
    return g_strdup_printf("%s/%020" PRIu64 SEGMENT_SUFFIX, folder, segment);
}

static uint64_t checksum(struct slice stored) {
    slice_take(&stored, sizeof(uint64_t));
    return XXH3_64bits(stored.data, stored.size);
}

struct codecs {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
};

static void free_codecs(void *pointer) {
    g_autofree struct codecs *codecs = pointer;
    ZSTD_freeCCtx(codecs->compressor);
    ZSTD_freeDCtx(codecs->decompressor);
}

static struct codecs *thread_codecs(void) {
    static GPrivate slot = G_PRIVATE_INIT(free_codecs);
    if (!g_private_get(&slot))
        g_private_set(&slot, g_memdup2(&(struct codecs){ZSTD_createCCtx(), ZSTD_createDCtx()},
                                       sizeof(struct codecs)));
    return g_private_get(&slot);
}

static struct seal_place place_of(uint64_t bus, struct segment_span span) {
    return (struct seal_place){SEALED_BLOCK, bus, span.first_offset};
}

static ZSTD_CCtx *compressor_for(int level, size_t bytes) {
    ZSTD_CCtx *c = thread_codecs()->compressor;
    ZSTD_CCtx_reset(c, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(c, ZSTD_c_compressionLevel, level ?: SEGMENT_COMPRESSION_LEVEL);
    if (level == SEGMENT_COMPRESSION_LEVEL && bytes <= BLOCK_BYTES) {
        ZSTD_CCtx_setParameter(c, ZSTD_c_hashLog, HASH_BITS);
        ZSTD_CCtx_setParameter(c, ZSTD_c_minMatch, MATCH_BYTES_MIN);
    }
    if (level == SEGMENT_COMPRESSION_LEVEL_SKIMMING) {
        ZSTD_CCtx_setParameter(c, ZSTD_c_hashLog, SKIMMING_HASH_BITS);
        ZSTD_CCtx_setParameter(c, ZSTD_c_targetLength, SKIMMING_STRIDE);
        ZSTD_CCtx_setParameter(c, ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
    }
    return c;
}

void segment_encode(uint64_t bus, const struct block_bounds *bounds, struct slice records,
                    int compression_level, const struct seal_key *key, struct buffer *out) {
    AUTO_BUFFER frame = {0};
    size_t room = ZSTD_compressBound(records.size);
    ZSTD_CCtx *compressor = compressor_for(compression_level, records.size);
    frame.size =
        ZSTD_compress2(compressor, buffer_reserve(&frame, room), room, records.data, records.size);
    ASSERT(!ZSTD_isError(frame.size));
    struct segment_span span = {bounds->first_offset, bounds->end_offset};
    struct segment_header header = {
        .version = format_in_force(),
        .raft_group = RAFT_GROUP_ID,
        .key_id = key->id,
        .bus = bus,
        .bounds = *bounds,
        .raw_bytes = records.size,
        .frame_bytes = sizeof span + frame.size + SEAL_OVERHEAD_BYTES,
    };
    memcpy(header.magic, SEGMENT_MAGIC, sizeof header.magic);
    out->size = 0;
    buffer_add(out, slice_make(&header, sizeof header));
    buffer_add(out, slice_make(&span, sizeof span));
    seal_add(out, key, place_of(bus, span), buffer_slice(&frame));
    segment_narrow(out, span.first_offset, span.end_offset);
}

void segment_narrow(struct buffer *stored, uint64_t first_offset, uint64_t end_offset) {
    struct segment_header *header = (void *)stored->data;
    header->bounds.first_offset = first_offset;
    header->bounds.end_offset = end_offset;
    header->checksum = checksum(buffer_slice(stored));
}

struct slice segment_take(struct slice *in, uint64_t bus, struct block_bounds *ret_bounds) {
    struct segment_header header;
    if (in->size < sizeof header)
        return (struct slice){0};
    memcpy(&header, in->data, sizeof header);
    size_t size = sizeof header + header.frame_bytes;
    if (size > in->size || header.frame_bytes < sizeof(struct segment_span) ||
        header.checksum != checksum(slice_make(in->data, size)) || header.bus != bus)
        return (struct slice){0};
    *ret_bounds = header.bounds;
    return slice_take(in, size);
}

struct segment_parts segment_parts_of(struct slice stored) {
    struct segment_header header;
    struct segment_span span;
    memcpy(&header, slice_take(&stored, sizeof header).data, sizeof header);
    memcpy(&span, slice_take(&stored, sizeof span).data, sizeof span);
    return (struct segment_parts){header.bounds, span, place_of(header.bus, span), stored};
}

struct block *segment_decompress(struct slice frame) {
    uint64_t size = ZSTD_getFrameContentSize(frame.data, frame.size);
    if (size > SEGMENT_BYTES_MAX) /* As are the values that stand for errors. */
        return NULL;
    struct block *block = block_new(size);
    block->size = ZSTD_decompressDCtx(thread_codecs()->decompressor, block->bytes, block->capacity,
                                      frame.data, frame.size);
    if (block->size != size)
        g_clear_pointer(&block, block_unref);
    return block;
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

int segment_sync(const char *folder, uint64_t segment, struct error *error) {
    g_autofree char *path = segment_path(folder, segment);
    g_autofree char *parent = g_path_get_dirname(folder);
    if (disk_sync_path(path) < 0 || disk_sync_path(folder) < 0 || disk_sync_path(parent) < 0)
        return error_set_errno(error, "cannot sync %s", path);
    return 0;
}

int segment_remove(const char *folder, uint64_t first, uint64_t end, uint64_t *bytes,
                   struct error *error) {
    g_autoptr(GArray) segments = disk_list_numbered(folder, SEGMENT_SUFFIX);
    if (!segments)
        return error_set_errno(error, "cannot list %s", folder);
    for (guint i = 0; i < segments->len; i++) {
        uint64_t segment = g_array_index(segments, uint64_t, i);
        g_autofree char *path = segment_path(folder, segment);
        if (segment < first || segment >= end)
            continue;
        struct stat file = {0};
        if ((bytes && stat(path, &file) < 0) || unlink(path) < 0)
            return error_set_errno(error, "cannot remove %s", path);
        if (bytes)
            *bytes += file.st_size;
    }
    return 0;
}

int segment_remove_folder(const char *folder, struct error *error) {
    int r = segment_remove(folder, 0, UINT64_MAX, NULL, error);
    if (r == 0 && rmdir(folder) < 0 && errno != ENOENT)
        return error_set_errno(error, "cannot remove %s", folder);
    return r;
}

bool segment_read_at(int fd, uint64_t position, struct buffer *out) {
    struct segment_header header;
    if (disk_read(fd, &header, sizeof header, position) < 0 ||
        memcmp(header.magic, SEGMENT_MAGIC, sizeof header.magic) != 0 ||
        header.frame_bytes >= SEGMENT_BYTES_MAX)
        return false;
    size_t size = sizeof header + header.frame_bytes;
    out->size = 0;
    return disk_read(fd, buffer_extend(out, size), size, position) == 0;
}

bool segment_has_newer(const char *path, uint64_t bus, uint64_t position, int64_t time_ms) {
    AUTO_FD fd = disk_open(path, O_RDONLY);
    AUTO_BUFFER stored = {0};
    for (; fd >= 0 && segment_read_at(fd, position, &stored); position += stored.size) {
        struct slice bytes = buffer_slice(&stored);
        struct block_bounds bounds;
        if (segment_take(&bytes, bus, &bounds).data && bounds.last_ms > time_ms)
            return true;
    }
    return false;
}

int segment_read(const char *folder, uint64_t bus, const struct extent *extent, struct buffer *out,
                 struct error *error) {
    g_autofree char *path = segment_path(folder, extent->segment);
    AUTO_FD fd = disk_open(path, O_RDONLY);
    out->size = 0;
    if (fd < 0 ||
        disk_read(fd, buffer_extend(out, extent->size), extent->size, extent->position) < 0)
        return error_set_errno(error, "cannot read the block at byte %" PRIu32 " of %s",
                               extent->position, path);

    struct slice bytes = buffer_slice(out);
    struct block_bounds bounds;
    out->size = segment_take(&bytes, bus, &bounds).size;
    if (out->size > 0 && memcmp(&bounds, &extent->bounds, sizeof bounds) == 0)
        return format_check_version(((struct segment_header *)out->data)->version, path, error);
    return error_set(error, EBADMSG,
                     "%s is damaged: the block at byte %" PRIu32 ", with offsets %" PRIu64
                     " to %" PRIu64 ", fails its checksum",
                     path, extent->position, extent->bounds.first_offset,
                     extent->bounds.end_offset - 1);
}

void segment_uncache(const char *folder, const struct extent *extent) {
    g_autofree char *path = segment_path(folder, extent->segment);
    AUTO_FD fd = disk_open(path, O_RDONLY);
    /* The kernel keeps pages that are only partly in the range. */
    off_t page = getpagesize();
    off_t start = extent->position / page * page;
    if (fd >= 0)
        (void)posix_fadvise(fd, start, ROUND_UP(extent->position + extent->size - start, page),
                            POSIX_FADV_DONTNEED);
}
