#include "storage/incoming.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/log.h"
#include "storage/disk.h"

#define DRAFT "draft.mdb"
#define DRAFT_LOCK DRAFT "-lock"
#define FINISHED "state.mdb"
#define EXTENTS_PER_TRANSACTION 4096

struct staged_bus {
    uint64_t bus;
    char *path;
    uint64_t own_end_offset;
    uint64_t first_offset; /* Of its first block here. */
    struct extent last;    /* Its size is 0 if there is none. */
};

struct bus_extent {
    uint64_t bus;
    struct extent extent;
};

struct incoming {
    const struct folder *folder;
    struct store *store;
    GHashTable *buses; /* By number: struct staged_bus */
    GArray *unindexed; /* struct bus_extent */
};

static char *path_of(const struct folder *folder, const char *name) {
    return g_build_filename(folder->incoming_path, name, NULL);
}

static char *bus_path_of(const struct folder *folder, uint64_t bus) {
    return g_strdup_printf("%s/%" PRIu64, folder->incoming_path, bus);
}

static void remove_file(const struct folder *folder, const char *name) {
    g_autofree char *path = path_of(folder, name);
    (void)unlink(path);
}

static void staged_bus_free(void *pointer) {
    g_autofree struct staged_bus *b = pointer;
    g_free(b->path);
}

static void put_extents(struct store_txn *txn, void *argument) {
    const GArray *extents = argument;
    for (guint i = 0; i < extents->len; i++) {
        const struct bus_extent *e = &g_array_index(extents, struct bus_extent, i);
        store_put(txn, store_key(TABLE_EXTENTS, e->bus, e->extent.bounds.end_offset),
                  slice_make(&e->extent, sizeof e->extent));
    }
}

static int write_index(struct incoming *in, struct error *error) {
    int r = store_write(in->store, put_extents, in->unindexed, error);
    if (r == 0)
        g_array_set_size(in->unindexed, 0);
    return r;
}

static int index_extent(struct incoming *in, uint64_t bus, const struct extent *extent,
                        struct error *error) {
    g_array_append_val(in->unindexed, ((struct bus_extent){bus, *extent}));
    return in->unindexed->len < EXTENTS_PER_TRANSACTION ? 0 : write_index(in, error);
}

static int copy_own_index(struct incoming *in, struct store *own, struct error *error) {
    AUTO_READ txn = store_begin_read(own);
    struct store_range range = store_whole_table(TABLE_EXTENTS);
    int r = 0;
    for (struct slice row; r == 0 && (row = store_next(txn, &range)).data;) {
        struct extent extent;
        memcpy(&extent, row.data, sizeof extent);
        r = index_extent(in, store_key_owner(&range.first), &extent, error);
    }
    return r;
}

int incoming_open(const struct folder *folder, struct store *own, struct incoming **ret,
                  struct error *error) {
    if (disk_make_folder(folder->incoming_path) < 0 || disk_sync_path(folder->path) < 0)
        return error_set_errno(error, "cannot create %s", folder->incoming_path);
    remove_file(folder, DRAFT);
    struct incoming *in = g_new0(struct incoming, 1);
    in->folder = folder;
    in->buses = g_hash_table_new_full(NULL, NULL, NULL, staged_bus_free);
    in->unindexed = g_array_new(false, false, sizeof(struct bus_extent));
    g_autofree char *draft = path_of(folder, DRAFT);
    int r = store_open(draft, true, &in->store, error);
    if (r == 0 && own)
        r = copy_own_index(in, own, error);
    if (r < 0)
        incoming_close(in);
    else
        *ret = in;
    return r;
}

void incoming_close(struct incoming *in) {
    g_clear_pointer(&in->store, store_close);
    g_hash_table_unref(in->buses);
    g_array_unref(in->unindexed);
    g_free(in);
}

struct store *incoming_store(struct incoming *in) {
    return in->store;
}

static uint64_t end_of(const struct staged_bus *b) {
    return b->last.size > 0 ? b->last.bounds.end_offset : b->own_end_offset;
}

static int note_block(struct incoming *in, struct staged_bus *b, const struct extent *extent,
                      struct error *error) {
    if (b->last.size == 0)
        b->first_offset = extent->bounds.first_offset;
    b->last = *extent;
    return index_extent(in, b->bus, extent, error);
}

/* Takes the segment's blocks for as long as they are intact and follow on, and cuts off the rest.
 */
static int resume_segment(struct incoming *in, struct staged_bus *b, uint64_t segment,
                          uint64_t end_offset_max, struct error *error) {
    g_autofree char *path = segment_path(b->path, segment);
    AUTO_FD fd = disk_open(path, O_RDWR);
    AUTO_BUFFER stored = {0};
    uint32_t position = 0;
    for (; fd >= 0 && segment_read_at(fd, position, &stored); position += stored.size) {
        struct slice bytes = buffer_slice(&stored);
        struct block_bounds bounds;
        if (!segment_take(&bytes, b->bus, &bounds).data || bounds.first_offset < end_of(b) ||
            bounds.end_offset > end_offset_max ||
            (b->last.size > 0 && bounds.first_offset > end_of(b)))
            break;
        struct extent extent = segment_place(&b->last, &bounds, stored.size);
        if (extent.segment != segment || extent.position != position)
            break;
        int r = note_block(in, b, &extent, error);
        if (r < 0)
            return r;
    }
    if (fd < 0 || (position > 0 ? ftruncate(fd, position) : unlink(path)) < 0)
        return error_set_errno(error, "cannot go on with %s", path);
    return position > 0 ? segment_sync(b->path, segment, error) : 0;
}

static int resume(struct incoming *in, struct staged_bus *b, uint64_t end_offset_max,
                  struct error *error) {
    g_autoptr(GArray) segments = disk_list_numbered(b->path, SEGMENT_SUFFIX);
    if (!segments)
        return error_set_errno(error, "cannot list %s", b->path);
    int r = 0;
    for (guint i = 0; r == 0 && i < segments->len; i++)
        r = resume_segment(in, b, g_array_index(segments, uint64_t, i), end_offset_max, error);
    return r;
}

int incoming_find_end(struct incoming *in, uint64_t bus, uint64_t own_end_offset, uint64_t *ret,
                      struct error *error) {
    struct staged_bus *b = g_hash_table_lookup(in->buses, GSIZE_TO_POINTER(bus));
    int r = 0;
    if (!b) {
        b = g_new(struct staged_bus, 1);
        *b = (struct staged_bus){
            .bus = bus, .path = bus_path_of(in->folder, bus), .own_end_offset = own_end_offset};
        g_hash_table_insert(in->buses, GSIZE_TO_POINTER(bus), b);
        r = resume(in, b, UINT64_MAX, error);
    }
    *ret = end_of(b);
    return r;
}

static void delete_rows(struct store_txn *txn, void *range) {
    store_delete_range(txn, *(const struct store_range *)range);
}

/* Drops the blocks that go past `end_offset`. */
static int cut_back(struct incoming *in, struct staged_bus *b, uint64_t end_offset,
                    struct error *error) {
    struct store_range rows = store_items(TABLE_EXTENTS, b->bus, b->own_end_offset + 1, UINT64_MAX);
    int r = write_index(in, error);
    if (r == 0)
        r = store_write(in->store, delete_rows, &rows, error);
    b->last.size = 0;
    return r < 0 ? r : resume(in, b, end_offset, error);
}

int incoming_fit(struct incoming *in, const struct bus_span *span, struct error *error) {
    struct staged_bus *b = g_hash_table_lookup(in->buses, GSIZE_TO_POINTER(span->bus));
    const struct log_bounds *bounds = &span->bounds;
    if (b->last.size > 0 && b->first_offset > MAX(b->own_end_offset, bounds->kept_offset))
        return cut_back(in, b, 0, error);
    return end_of(b) > bounds->end_offset ? cut_back(in, b, bounds->end_offset, error) : 0;
}

static int add_block(struct incoming *in, struct staged_bus *b, const struct block_bounds *bounds,
                     struct slice stored, struct error *error) {
    ASSERT(bounds->first_offset >= end_of(b));
    int r = b->last.size > 0 && bounds->first_offset > end_of(b) ? cut_back(in, b, 0, error) : 0;
    struct extent extent = segment_place(&b->last, bounds, stored.size);
    if (r == 0 && b->last.size > 0 && extent.position == 0)
        r = segment_sync(b->path, b->last.segment, error);
    if (r == 0)
        r = segment_write(b->path, &extent, stored, error);
    return r < 0 ? r : note_block(in, b, &extent, error);
}

int incoming_add(struct incoming *in, uint64_t bus, struct slice excerpt, uint64_t *ret_end_offset,
                 struct error *error) {
    struct staged_bus *b = g_hash_table_lookup(in->buses, GSIZE_TO_POINTER(bus));
    do {
        struct block_bounds bounds;
        struct slice stored = segment_take(&excerpt, bus, &bounds);
        if (!stored.data)
            return error_set(error, EBADMSG, "a peer sent a damaged block");
        int r = add_block(in, b, &bounds, stored, error);
        if (r < 0)
            return r;
    } while (excerpt.size > 0);
    *ret_end_offset = end_of(b);
    return 0;
}

static int sync_span(struct incoming *in, const struct bus_span *span, struct error *error) {
    const struct staged_bus *b = g_hash_table_lookup(in->buses, GSIZE_TO_POINTER(span->bus));
    ASSERT(end_of(b) == span->bounds.end_offset ||
           span->bounds.kept_offset == span->bounds.end_offset);
    g_autofree char *path = segment_path(b->path, b->last.segment);
    if (b->last.size > 0 && disk_sync_path(path) < 0)
        return error_set_errno(error, "cannot sync %s", path);
    return 0;
}

struct span_list {
    const struct bus_span *spans;
    size_t count;
};

/* Drops the extents of expired records and of other buses. */
static void trim_index(struct store_txn *txn, void *argument) {
    const struct span_list *list = argument;
    struct store_range rest = store_whole_table(TABLE_EXTENTS);
    for (const struct bus_span *s = list->spans; s < list->spans + list->count; s++) {
        store_delete_range(
            txn, (struct store_range){rest.first,
                                      store_key(TABLE_EXTENTS, s->bus, s->bounds.kept_offset + 1)});
        rest.first = store_key(TABLE_EXTENTS, s->bus + 1, 0);
    }
    store_delete_range(txn, rest);
}

static int remove_buses_except(const struct folder *folder, const struct span_list *list,
                               struct error *error) {
    g_autoptr(GArray) buses = disk_list_numbered(folder->incoming_path, "");
    if (!buses)
        return error_set_errno(error, "cannot list %s", folder->incoming_path);
    size_t at = 0;
    int r = 0;
    for (guint i = 0; r == 0 && i < buses->len; i++) {
        uint64_t bus = g_array_index(buses, uint64_t, i);
        while (at < list->count && list->spans[at].bus < bus)
            at++;
        g_autofree char *path = bus_path_of(folder, bus);
        if (at == list->count || list->spans[at].bus != bus)
            r = segment_remove_folder(path, error);
        else if (disk_sync_path(path) < 0)
            r = error_set_errno(error, "cannot sync %s", path);
    }
    return r;
}

int incoming_commit(struct incoming *in, const struct bus_span *spans, size_t count,
                    struct error *error) {
    struct span_list list = {spans, count};
    int r = 0;
    for (size_t i = 0; r == 0 && i < count; i++)
        r = sync_span(in, &spans[i], error);
    if (r == 0)
        r = write_index(in, error);
    if (r == 0)
        r = store_write(in->store, trim_index, &list, error);
    if (r == 0)
        r = remove_buses_except(in->folder, &list, error);
    if (r < 0)
        return r;

    g_clear_pointer(&in->store, store_close);
    const char *folder = in->folder->incoming_path;
    g_autofree char *draft = path_of(in->folder, DRAFT);
    g_autofree char *finished = path_of(in->folder, FINISHED);
    /* Once the rename may have happened, the node must not go on from its old state. */
    if (disk_sync_path(folder) < 0 || rename(draft, finished) < 0 || disk_sync_path(folder) < 0)
        log_fatal("cannot create %s: %s", finished, g_strerror(errno));
    return 0;
}

/* First, or a power cut could keep a move and lose the folder that it went to. */
static int make_bus_folders(const struct folder *folder, const GArray *buses) {
    for (guint i = 0; i < buses->len; i++) {
        g_autofree char *path = bus_log_path(folder, g_array_index(buses, uint64_t, i));
        if (disk_make_folder(path) < 0)
            return -1;
    }
    return disk_sync_path(folder->buses_path);
}

static int move_segments(const struct folder *folder, uint64_t bus) {
    g_autofree char *from = bus_path_of(folder, bus);
    g_autofree char *to = bus_log_path(folder, bus);
    g_autoptr(GArray) segments = disk_list_numbered(from, SEGMENT_SUFFIX);
    if (!segments)
        return -1;
    for (guint i = 0; i < segments->len; i++) {
        g_autofree char *staged = segment_path(from, g_array_index(segments, uint64_t, i));
        g_autofree char *placed = segment_path(to, g_array_index(segments, uint64_t, i));
        if (rename(staged, placed) < 0)
            return -1;
    }
    return disk_sync_path(to) < 0 ? -1 : disk_sync_path(from);
}

int incoming_move_in(const struct folder *folder, struct error *error) {
    g_autofree char *finished = path_of(folder, FINISHED);
    g_autoptr(GArray) buses = disk_list_numbered(folder->incoming_path, "");
    int r =
        !buses || disk_sync_path(folder->incoming_path) < 0 ? -1 : make_bus_folders(folder, buses);
    for (guint i = 0; r == 0 && i < buses->len; i++)
        r = move_segments(folder, g_array_index(buses, uint64_t, i));
    if (r < 0 || rename(finished, folder->store_path) < 0 || disk_sync_path(folder->path) < 0 ||
        disk_sync_path(folder->incoming_path) < 0)
        return error_set_errno(error, "cannot install the snapshot in %s", folder->incoming_path);
    incoming_remove(folder);
    return 0;
}

bool incoming_is_committed(const struct folder *folder) {
    g_autofree char *finished = path_of(folder, FINISHED);
    return access(finished, F_OK) == 0 || errno != ENOENT;
}

int incoming_install(const struct folder *folder, struct error *error) {
    if (!incoming_is_committed(folder))
        return 0;
    int r = incoming_move_in(folder, error);
    if (r == 0)
        log_info("installed a snapshot");
    return r;
}

void incoming_remove(const struct folder *folder) {
    struct error error;
    if (remove_buses_except(folder, &(struct span_list){0}, &error) < 0)
        log_warning("%s", error.text);
    remove_file(folder, DRAFT);
    remove_file(folder, DRAFT_LOCK);
    (void)rmdir(folder->incoming_path);
}
