#include "storage/bus_log_checkpoint.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/log.h"
#include "storage/disk.h"

void bus_log_abandon(struct bus_log *log) {
    log->kept_offset = UINT64_MAX;
}

/* The extents in memory that the checkpoint covers. */
static GArray *covered_extents(struct bus_log *log, struct log_bounds bounds) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&log->lock);
    GArray *covered = g_array_copy(log->extents);
    while (covered->len > 0 &&
           g_array_index(covered, struct extent, covered->len - 1).bounds.end_offset >
               bounds.end_offset)
        g_array_set_size(covered, covered->len - 1);
    return covered;
}

int bus_log_sync(struct bus_log *log, struct log_bounds bounds, struct error *error) {
    g_autoptr(GArray) extents = covered_extents(log, bounds);
    bool has_new_file = false;
    for (guint i = 0; i < extents->len; i++) {
        const struct extent *extent = &g_array_index(extents, struct extent, i);
        has_new_file |= extent->position == 0;
        if (i > 0 && extent->position > 0)
            continue;
        g_autofree char *path = segment_path(log->path, extent->segment);
        int r = disk_sync_path(path) < 0 ? error_set_errno(error, "cannot sync %s", path) : 0;
        if (r == -ENOENT)
            bus_log_replace_missing(log, extent->segment);
        if (r < 0)
            return r;
    }
    if (has_new_file &&
        (disk_sync_path(log->path) < 0 || disk_sync_path(log->home->folder->buses_path) < 0))
        return error_set_errno(error, "cannot sync %s", log->path);
    return 0;
}

void bus_log_index(struct bus_log *log, struct log_bounds bounds, struct store_txn *txn) {
    g_autoptr(GArray) extents = covered_extents(log, bounds);
    for (guint i = 0; i < extents->len; i++) {
        const struct extent *extent = &g_array_index(extents, struct extent, i);
        store_put(txn, store_key(TABLE_EXTENTS, log->bus, extent->bounds.end_offset),
                  slice_make(extent, sizeof *extent));
    }
    store_delete_range(txn, store_items(TABLE_EXTENTS, log->bus, 0, bounds.kept_offset + 1));
}

/* With nothing kept even the last segment goes, and the log writer starts another. */
static int remove_expired(struct bus_log *log, struct log_bounds bounds, uint64_t *bytes,
                          struct error *error) {
    struct extent first = {.segment = bounds.end_offset};
    if (bounds.kept_offset == 0 || (bounds.kept_offset < bounds.end_offset &&
                                    !bus_log_find_extent(log, bounds.kept_offset, &first)))
        return 0;
    return segment_remove(log->path, 0, first.segment, bytes, error);
}

void bus_log_settle(struct bus_log *log, struct log_bounds bounds, bool may_remove) {
    g_autoptr(GArray) extents = covered_extents(log, bounds);
    g_mutex_lock(&log->lock);
    g_array_remove_range(log->extents, 0, extents->len);
    g_mutex_unlock(&log->lock);
    if (!may_remove)
        return;

    struct error error;
    uint64_t bytes = 0;
    if (bounds.kept_offset > log->settled_offset && remove_expired(log, bounds, &bytes, &error) < 0)
        log_warning("%s", error.text);
    else
        log->settled_offset = bounds.kept_offset;
    log->stored_bytes -= MIN(bytes, log->stored_bytes);
}

void bus_log_remove_files(const struct folder *folder, uint64_t bus) {
    g_autofree char *path = bus_log_path(folder, bus);
    struct error error;
    if (segment_remove_folder(path, &error) < 0)
        log_warning("%s", error.text);
}

/* `last` is the segment's last block. */
static int check_length(const struct bus_log *log, const struct extent *last, struct error *error) {
    g_autofree char *path = segment_path(log->path, last->segment);
    struct stat file;
    if (stat(path, &file) < 0)
        return error_set_errno(error,
                               "cannot find the segment %s, with offsets %" PRIu64 " to %" PRIu64,
                               path, last->segment, last->bounds.end_offset - 1);
    uint32_t size = last->position + last->size;
    if (file.st_size < size)
        return error_set(error, EBADMSG,
                         "the segment %s is damaged: it has %" PRId64 " of its %" PRIu32
                         " bytes. No file was changed.",
                         path, file.st_size, size);
    return 0;
}

static int restore_length(const struct bus_log *log, const struct extent *last,
                          struct error *error) {
    g_autofree char *path = segment_path(log->path, last->segment);
    log_warning("the segment %s is missing or short; its blocks will be fetched from a peer", path);
    AUTO_FD fd = disk_make_folder(log->path) < 0 ? -1 : disk_open(path, O_WRONLY | O_CREAT);
    if (fd < 0 || ftruncate(fd, last->position + last->size) < 0)
        return error_set_errno(error, "cannot restore %s", path);
    return segment_sync(log->path, last->segment, error);
}

int bus_log_check(struct bus_log *log, struct error *error) {
    /* Backwards: a segment's name is the end offset of the last block of the one before. */
    for (uint64_t end = log->end_offset; end > log->kept_offset;) {
        struct block_place last;
        int r = bus_log_locate(log, end - 1, &last, error);
        if (r < 0)
            return r;
        if (end == log->end_offset)
            log->last_stored = last.extent;
        r = check_length(log, &last.extent, error);
        if (log->home->has_copies && (r == -ENOENT || r == -EBADMSG))
            r = restore_length(log, &last.extent, error);
        if (r < 0)
            return r;
        log->stored_bytes += last.extent.position + last.extent.size;
        end = last.extent.segment;
    }
    return 0;
}

int bus_log_check_tail(const struct folder *folder, uint64_t bus, const struct extent *last_stored,
                       int64_t time_ms, struct error *error) {
    g_autofree char *bus_path = bus_log_path(folder, bus);
    g_autoptr(GArray) segments = disk_list_numbered(bus_path, SEGMENT_SUFFIX);
    if (!segments)
        return error_set_errno(error, "cannot list %s", bus_path);
    for (guint i = 0; i < segments->len; i++) {
        uint64_t segment = g_array_index(segments, uint64_t, i);
        if (segment < last_stored->segment)
            continue;
        g_autofree char *path = segment_path(bus_path, segment);
        uint64_t position =
            segment == last_stored->segment ? last_stored->position + last_stored->size : 0;
        if (segment_has_newer(path, bus, position, time_ms))
            return error_set(
                error, EBADMSG,
                "the journal in %s is damaged or out of date: %s has events from after "
                "its last command. No file was changed.",
                folder->journal_path, path);
    }
    return 0;
}

int bus_log_cut(struct bus_log *log, struct error *error) {
    const struct extent *last = &log->last_stored;
    if (last->size > 0) {
        g_autofree char *path = segment_path(log->path, last->segment);
        AUTO_FD fd = disk_open(path, O_WRONLY);
        if (fd < 0 || ftruncate(fd, last->position + last->size) < 0)
            return error_set_errno(error, "cannot cut %s back to the checkpoint", path);
    }
    int r = segment_remove(log->path, log->end_offset, UINT64_MAX, NULL, error);
    if (r < 0)
        return r;
    return remove_expired(log, (struct log_bounds){log->kept_offset, log->end_offset}, NULL, error);
}
