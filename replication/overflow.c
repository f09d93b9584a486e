#include "replication/overflow.h"

#include <xxhash.h>

#include "storage/disk.h"

/* Each costs 8 bytes of memory. */
#define ENTRIES_MAX (4 * MiB)

struct frame {
    uint64_t checksum; /* Of the rest and the bytes, seeded with the position. */
    uint64_t term;
    uint64_t type;
};

static uint64_t position_of(const struct overflow *o, size_t n) {
    return g_array_index(o->positions, uint64_t, o->head + n);
}

static uint64_t checksum(const char *frame, size_t size, uint64_t position) {
    return XXH3_64bits_withSeed(frame + sizeof(uint64_t), size - sizeof(uint64_t), position);
}

static void clear(struct overflow *o) {
    disk_close(&o->fd);
    o->fd = -1;
    (void)unlink(o->path);
    buffer_free(&o->unwritten);
    g_clear_pointer(&o->positions, g_array_unref);
    o->positions = g_array_new(false, true, sizeof(uint64_t));
    g_array_set_size(o->positions, 1);
    o->head = 0;
}

void overflow_init(struct overflow *o, const char *path, uint64_t bytes_max) {
    *o = (struct overflow){.path = path, .bytes_max = bytes_max, .fd = -1};
    clear(o);
}

void overflow_free(struct overflow *o) {
    clear(o);
    g_array_unref(o->positions);
}

bool overflow_push(struct overflow *o, const struct journal_entry *entry) {
    size_t size = sizeof(struct frame) + entry->bytes.size;
    uint64_t position = position_of(o, overflow_count(o));
    uint64_t end = position + size;
    if (end - position_of(o, 0) > o->bytes_max || overflow_count(o) == ENTRIES_MAX)
        return false;
    char *frame = buffer_extend(&o->unwritten, size);
    memcpy(frame, &(struct frame){0, entry->term, entry->type}, sizeof(struct frame));
    memcpy(frame + sizeof(struct frame), entry->bytes.data, entry->bytes.size);
    memcpy(frame, &(uint64_t){checksum(frame, size, position)}, sizeof(uint64_t));
    g_array_append_val(o->positions, end);
    return true;
}

/* How much of a run at `position` comes before the ring wraps. */
static size_t first_part(const struct overflow *o, uint64_t position, size_t size) {
    return MIN(size, o->bytes_max - position % o->bytes_max);
}

bool overflow_flush(struct overflow *o) {
    struct slice rest = buffer_slice(&o->unwritten);
    if (rest.size == 0)
        return true;
    o->unwritten.size = 0;
    if (o->fd < 0)
        o->fd = disk_open(o->path, O_RDWR | O_CREAT | O_TRUNC);
    uint64_t position = position_of(o, overflow_count(o)) - rest.size;
    struct slice first = slice_take(&rest, first_part(o, position, rest.size));
    return o->fd >= 0 && disk_write(o->fd, first, position % o->bytes_max) == 0 &&
           disk_write(o->fd, rest, 0) == 0;
}

void overflow_drop(struct overflow *o, size_t count) {
    if (count == 0)
        return;
    o->head += count;
    if (overflow_count(o) == 0) {
        clear(o);
    } else if (o->head > o->positions->len / 2) {
        g_array_remove_range(o->positions, 0, o->head);
        o->head = 0;
    }
}

bool overflow_read(const struct overflow *o, size_t n, struct arena *arena,
                   struct journal_entry *ret) {
    uint64_t position = position_of(o, n);
    size_t size = position_of(o, n + 1) - position;
    size_t first = first_part(o, position, size);
    struct frame *frame = arena_alloc(arena, size);
    if (disk_read(o->fd, frame, first, position % o->bytes_max) < 0 ||
        disk_read(o->fd, (char *)frame + first, size - first, 0) < 0 ||
        frame->checksum != checksum((const char *)frame, size, position))
        return false;
    *ret = (struct journal_entry){frame->term, frame->type,
                                  slice_make(frame + 1, size - sizeof *frame)};
    return true;
}
