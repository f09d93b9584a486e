#include "broker/backup/pack.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <zstd.h>

#include "storage/disk.h"

#define ROWS_COMPRESSION_LEVEL 1
#define FRAME_BYTES_MAX (128 * MiB)

char *pack_path(const char *folder, uint64_t id) {
    return g_strdup_printf("%s/%012" PRIu64 PACK_SUFFIX, folder, id);
}

void pack_close(struct pack *p) {
    if (p->path)
        disk_close(&p->fd);
    g_free(p->path);
    buffer_free(&p->sealed);
    buffer_free(&p->plain);
    *p = (struct pack){0};
}

static void begin(struct pack *p, const char *folder, uint64_t id, bool has_rows, int flags) {
    pack_close(p);
    *p = (struct pack){.path = pack_path(folder, id),
                       .id = id,
                       .position = sizeof(struct pack_header),
                       .has_rows = has_rows};
    p->fd = disk_open(p->path, flags);
}

static struct seal_place next_place(const struct pack *p) {
    return (struct seal_place){SEALED_FRAME, p->id, p->position};
}

int pack_create(struct pack *p, const char *folder, uint64_t id, bool has_rows,
                struct error *error) {
    begin(p, folder, id, has_rows, O_WRONLY | O_CREAT | O_EXCL);
    struct pack_header header = {.version = BACKUP_VERSION, .id = id};
    memcpy(header.magic, PACK_MAGIC, sizeof header.magic);
    if (p->fd < 0 || disk_write(p->fd, slice_make(&header, sizeof header), 0) < 0)
        return error_set_errno(error, "cannot write %s", p->path);
    p->key = seal_key_generate(0);
    return 0;
}

static struct slice compress(struct slice page, struct buffer *out) {
    size_t room = ZSTD_compressBound(page.size);
    size_t size = ZSTD_compress(buffer_reserve(out, room), room, page.data, page.size,
                                ROWS_COMPRESSION_LEVEL);
    ASSERT(!ZSTD_isError(size));
    return slice_make(out->data, size);
}

int pack_add(struct pack *p, struct slice frame, struct error *error) {
    if (p->has_rows)
        frame = compress(frame, &p->plain);
    uint32_t size = frame.size + SEAL_OVERHEAD_BYTES;
    p->sealed.size = 0;
    buffer_add(&p->sealed, slice_make(&size, sizeof size));
    seal_add(&p->sealed, &p->key, next_place(p), frame);
    if (disk_write(p->fd, buffer_slice(&p->sealed), p->position) < 0)
        return error_set_errno(error, "cannot write %s", p->path);
    /* So that the disk works while the next frame is fetched. */
    (void)sync_file_range(p->fd, (off_t)p->position, (off_t)p->sealed.size, SYNC_FILE_RANGE_WRITE);
    p->position += p->sealed.size;
    return 0;
}

struct pack_entry pack_finish(struct pack *p, struct arena *arena) {
    disk_sync(p->fd, p->path);
    struct pack_entry entry = {true, p->id, p->position,
                               arena_copy(arena, slice_make(p->key.bytes, SEAL_KEY_BYTES)),
                               p->has_rows};
    pack_close(p);
    return entry;
}

int pack_open(struct pack *p, const char *folder, const struct pack_entry *entry,
              struct error *error) {
    begin(p, folder, entry->id, entry->has_rows, O_RDONLY | O_NONBLOCK);
    if (p->fd < 0 && errno == ENOENT)
        return error_set(error, ENOENT, "%s is missing", p->path);
    memcpy(p->key.bytes, entry->key.data, SEAL_KEY_BYTES);
    p->size = entry->size;
    struct stat file;
    struct pack_header header = {0};
    if (p->fd < 0 || fstat(p->fd, &file) < 0 ||
        (disk_read(p->fd, &header, sizeof header, 0) < 0 && errno != ENODATA))
        return error_set_errno(error, "cannot read %s", p->path);
    bool is_pack = memcmp(header.magic, PACK_MAGIC, sizeof header.magic) == 0;
    if (is_pack && header.id != p->id)
        return error_set(error, EBADMSG,
                         "%s has been swapped or altered: it calls itself %012" PRIu64 PACK_SUFFIX,
                         p->path, header.id);
    if ((uint64_t)file.st_size != p->size)
        return error_set(error, EBADMSG, "%s is %s: it has %" PRId64 " bytes, not %" PRIu64,
                         p->path, (uint64_t)file.st_size < p->size ? "cut short" : "too long",
                         file.st_size, p->size);
    if (!is_pack || header.version != BACKUP_VERSION)
        return error_set(error, EBADMSG, "%s is damaged: its header is wrong", p->path);
    return 0;
}

/* From `plain` into `sealed`, which has served. */
static bool decompress(struct pack *p, struct slice *ret) {
    size_t size = ZSTD_getFrameContentSize(p->plain.data, p->plain.size);
    if (size > FRAME_BYTES_MAX)
        return false;
    *ret = slice_make(buffer_reserve(&p->sealed, size), size);
    return ZSTD_decompress(p->sealed.data, size, p->plain.data, p->plain.size) == size;
}

int pack_read(struct pack *p, struct slice *ret, struct error *error) {
    uint32_t size = 0;
    p->sealed.size = p->plain.size = 0;
    uint64_t start = p->position + sizeof size;
    int r = disk_read(p->fd, &size, sizeof size, p->position);
    bool fits = size <= FRAME_BYTES_MAX && start + size <= p->size;
    if (r == 0 && fits)
        r = disk_read(p->fd, buffer_reserve(&p->sealed, size), size, start);
    if (r < 0)
        return error_set_errno(error, "cannot read byte %" PRIu64 " of %s", p->position, p->path);
    bool is_good =
        fits && seal_open(&p->plain, &p->key, next_place(p), slice_make(p->sealed.data, size));
    *ret = buffer_slice(&p->plain);
    if (!is_good || (p->has_rows && !decompress(p, ret)))
        return error_set(error, EBADMSG,
                         "%s is damaged or has been replaced: the frame at byte %" PRIu64
                         " is not what was written",
                         p->path, p->position);
    p->position = start + size;
    return 0;
}

bool frame_take_block(struct slice *frame, uint64_t bus, struct block_bounds *bounds,
                      struct slice *ret) {
    uint64_t next = bounds->end_offset;
    *ret = segment_take(frame, bus, bounds);
    return ret->data && bounds->first_offset == next && bounds->end_offset > next;
}

bool frame_parse_rows(struct slice frame, struct arena *arena, struct list *ret) {
    struct row_page page = {0};
    if (shape_from_msgpack(&shape_row_page, frame, arena, &page) < 0)
        return false;
    const struct stored_row *rows = page.rows.items;
    for (size_t i = 0; i < page.rows.count; i++) {
        if (rows[i].key.size != sizeof(struct store_key) || !rows[i].value.data ||
            (i > 0 && slice_compare(rows[i - 1].key, rows[i].key) >= 0))
            return false;
        uint8_t table = stored_row_key(&rows[i]).table;
        if (table <= TABLE_NODE || table == TABLE_EXTENTS || table >= snapshot_rows().end.table)
            return false;
    }
    *ret = page.rows;
    return true;
}
