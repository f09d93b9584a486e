#include "storage/bus_log.h"

#include <inttypes.h>

#include "base/budget.h"
#include "base/log.h"
#include "base/varint.h"
#include "storage/disk.h"

#define BREAK_BYTES_MIN (2 * MiB)
/* A quiet bus's open block starts at this, and is replaced by larger ones. */
#define FIRST_BLOCK_BYTES KiB
#define BLOCK_GROWTH 4

char *bus_log_path(const struct folder *folder, uint64_t bus) {
    return g_strdup_printf("%s/%" PRIu64, folder->buses_path, bus);
}

struct bus_log *bus_log_new(const struct log_home *home, uint64_t bus, struct log_bounds bounds) {
    struct bus_log *log = g_atomic_rc_box_new0(struct bus_log);
    log->home = home;
    log->bus = bus;
    log->path = bus_log_path(home->folder, bus);
    log->compression_level = SEGMENT_COMPRESSION_LEVEL;
    log->block_bytes = BLOCK_BYTES;
    log->kept_offset = bounds.kept_offset;
    log->end_offset = log->pen.bounds.end_offset = bounds.end_offset;
    log->extents = g_array_new(false, false, sizeof(struct extent));
    log->keys = g_array_new(false, false, sizeof(struct seal_key));
    log->is_locked = true;
    g_mutex_init(&log->lock);
    return log;
}

struct bus_log *bus_log_ref(struct bus_log *log) {
    return g_atomic_rc_box_acquire(log);
}

static void destroy(void *pointer) {
    struct bus_log *log = pointer;
    g_queue_clear_full(&log->blocks, (GDestroyNotify)block_unref);
    g_array_unref(log->extents);
    g_array_unref(log->keys);
    g_mutex_clear(&log->lock);
    g_free(log->path);
}

void bus_log_unref(struct bus_log *log) {
    g_atomic_rc_box_release_full(log, destroy);
}

static void show_appended(struct bus_log *log) {
    if (log->pen.bounds.end_offset == log->end_offset)
        return;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&log->lock);
    if (log->open->size == 0)
        g_queue_push_tail(&log->blocks, log->open);
    log->open->bounds = log->pen.bounds;
    log->open->size = log->pen.size;
    log->end_offset = log->pen.bounds.end_offset;
}

void bus_log_publish(struct bus_log *log) {
    if (budget_is_spent(BUDGET_BLOCKS))
        bus_log_seal(log);
    else
        show_appended(log);
}

void bus_log_seal(struct bus_log *log) {
    show_appended(log);
    if (log->open)
        log_writer_submit(log->home->writer, log, g_steal_pointer(&log->open));
}

void bus_log_break(struct bus_log *log) {
    bus_log_seal(log);
    log->break_offset = log->end_offset;
}

static bool has_room(const struct bus_log *log, size_t bytes) {
    return log->open && log->open->capacity - log->pen.size >= bytes;
}

static void open_block(struct bus_log *log, size_t capacity, const struct seal_key *key) {
    bus_log_seal(log);
    log->open = block_new(capacity);
    log->open->key = *key;
    log->pen = (struct block_pen){0};
}

static void append_veiled(struct bus_log *log, const struct record *record) {
    struct slice sealed = *record->veil;
    struct record stand_in = *record;
    stand_in.body = slice_make(NULL, 3 * VARINT_BYTES_MAX);
    size_t room = record_size_max(&stand_in);
    bool is_there = has_room(log, room) && log->open->key.id == VAULT_KEY_ID &&
                    memcmp(log->veil_head, sealed.data, SEAL_HEAD_BYTES) == 0;
    /* With room for the command's other records. */
    if (!is_there && (!has_room(log, room + sealed.size) || log->open->key.id != VAULT_KEY_ID))
        open_block(log, room + sealed.size + log->block_bytes, &log->home->vault_key);
    memcpy(log->veil_head, sealed.data, SEAL_HEAD_BYTES);

    AUTO_BUFFER veil = {0};
    varint_add_slice(&veil, is_there ? SLICE("") : sealed);
    varint_add(&veil, record->body.data - (sealed.data + SEAL_HEAD_BYTES));
    varint_add(&veil, record->body.size);
    stand_in.body = buffer_slice(&veil);
    record_write(log->open->bytes, &log->pen, &stand_in);
}

/* Readers that hold the old block keep it, and find the new one when they get to its end. */
static void grow_block(struct bus_log *log, size_t room) {
    show_appended(log);
    struct block *old = log->open;
    size_t capacity = CLAMP(BLOCK_GROWTH * old->capacity, old->size + room, log->block_bytes);
    log->open = memcpy(block_new(capacity), old, offsetof(struct block, bytes) + old->size);
    log->open->capacity = capacity;
    g_mutex_lock(&log->lock);
    log->blocks.tail->data = log->open;
    g_mutex_unlock(&log->lock);
    block_unref(old);
}

static void make_room(struct bus_log *log, size_t room) {
    if (log->open && log->open->key.id != VAULT_KEY_ID &&
        log->pen.size + room <= log->block_bytes) {
        grow_block(log, room);
        return;
    }
    ASSERT(log->keys->len > 0);
    bool is_busy = log->open && log->pen.size >= log->block_bytes / 2;
    open_block(log, MAX(room, is_busy ? log->block_bytes : FIRST_BLOCK_BYTES),
               &g_array_index(log->keys, struct seal_key, log->keys->len - 1));
}

void bus_log_append(struct bus_log *log, const struct record *record) {
    ASSERT(record->offset == bus_log_next_offset(log));
    if (record->veil) {
        append_veiled(log, record);
        return;
    }
    size_t room = record_size_max(record);
    if (!has_room(log, room) || log->open->key.id == VAULT_KEY_ID)
        make_room(log, room);
    record_write(log->open->bytes, &log->pen, record);
}

void bus_log_replace_missing(const struct bus_log *log, uint64_t segment) {
    if (!log->home->has_copies || disk_make_folder(log->path) < 0)
        return;
    g_autofree char *path = segment_path(log->path, segment);
    AUTO_FD fd = disk_open(path, O_WRONLY | O_CREAT);
    struct error error;
    if (fd >= 0 && segment_sync(log->path, segment, &error) == 0)
        log_warning("the segment %s was missing; its blocks will be fetched from a peer", path);
}

int bus_log_store(struct bus_log *log, const struct block *block, struct slice stored,
                  struct error *error) {
    if (bus_log_is_abandoned(log))
        return 0;
    /* A segment with nothing kept may be removed at any moment. */
    struct extent previous = log->last_stored;
    if (previous.bounds.end_offset <= log->kept_offset ||
        (block->bounds.first_offset == log->break_offset && previous.position >= BREAK_BYTES_MIN))
        previous.size = 0;
    struct extent extent = segment_place(&previous, &block->bounds, stored.size);
    int r = segment_write(log->path, &extent, stored, error);
    if (r == -ENOENT)
        bus_log_replace_missing(log, extent.segment);
    if (r < 0)
        return r;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&log->lock);
    log->last_stored = extent;
    log->stored_bytes += extent.size;
    g_array_append_val(log->extents, extent);
    return 0;
}

uint64_t bus_log_size(struct bus_log *log) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&log->lock);
    uint64_t size = log->stored_bytes;
    for (const GList *link = log->blocks.tail; link; link = link->prev) {
        const struct block *block = link->data;
        if (block->bounds.first_offset < log->last_stored.bounds.end_offset)
            break;
        size += block->size;
    }
    return size;
}

void bus_log_evict(struct bus_log *log, struct block *block) {
    g_mutex_lock(&log->lock);
    struct block *oldest = g_queue_pop_head(&log->blocks);
    g_mutex_unlock(&log->lock);
    ASSERT(oldest == block);
    block_unref(oldest);
}

bool extent_find(struct store_txn *txn, uint64_t bus, uint64_t offset, struct extent *ret) {
    struct store_range range = store_items(TABLE_EXTENTS, bus, offset + 1, UINT64_MAX);
    struct slice value = store_next(txn, &range);
    if (!value.data)
        return false;
    ASSERT(value.size == sizeof *ret);
    memcpy(ret, value.data, sizeof *ret);
    return true;
}

bool bus_log_find_extent(const struct bus_log *log, uint64_t offset, struct extent *ret) {
    AUTO_READ txn = store_begin_read(log->home->store);
    return extent_find(txn, log->bus, offset, ret);
}

/* There can be hundreds of blocks and thousands of extents, and most look-ups are for the newest or
 * for none of them. */
static bool locate_in_memory(struct bus_log *log, uint64_t offset, struct block_place *ret) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&log->lock);
    struct block *block = g_queue_peek_head(&log->blocks);
    if (block && block->bounds.first_offset <= offset) {
        for (const GList *link = log->blocks.tail;
             (block = link->data)->bounds.first_offset > offset;)
            link = link->prev;
        *ret = (struct block_place){block_ref(block), block->size, {.bounds = block->bounds}};
        return true;
    }
    const struct extent *extents = (const void *)log->extents->data;
    if (log->extents->len == 0 || extents->bounds.first_offset > offset)
        return false;
    guint i = log->extents->len - 1;
    while (extents[i].bounds.first_offset > offset)
        i--;
    *ret = (struct block_place){.extent = extents[i]};
    return true;
}

int bus_log_locate(struct bus_log *log, uint64_t offset, struct block_place *ret,
                   struct error *error) {
    ASSERT(offset < log->end_offset);
    /* In this order: an extent reaches the store before it leaves memory. */
    *ret = (struct block_place){0};
    if (offset >= log->kept_offset &&
        (locate_in_memory(log, offset, ret) || (bus_log_find_extent(log, offset, &ret->extent) &&
                                                ret->extent.bounds.first_offset <= offset)))
        return 0;
    if (offset < log->kept_offset)
        return error_set(error, ERANGE, "offset %" PRIu64 " has expired", offset);
    return error_set(error, EBADMSG, "%s is damaged: its index of %s lacks offset %" PRIu64,
                     log->home->folder->store_path, log->path, offset);
}

int bus_log_load(struct bus_log *log, const struct extent *extent, uint64_t offset,
                 struct buffer *out, struct error *error) {
    int r = segment_read(log->path, log->bus, extent, out, error);
    if (r < 0 && offset < log->kept_offset) /* Retention has just removed the file. */
        return error_set(error, ERANGE, "offset %" PRIu64 " has expired", offset);
    if (r < 0 && log->home->on_damage)
        log->home->on_damage(log->home->context, log->bus, offset);
    return r;
}
