/* Finding the end of the journal, and telling a torn tail from damage. */
#include <inttypes.h>
#include <sys/mman.h>

#include "base/log.h"
#include "storage/disk.h"
#include "storage/format.h"
#include "storage/journal.h"

#define PIECE_BYTES MiB

/* The header on that page, if it is intact and belongs at that place in the ring. */
static const struct journal_header *header_on(const struct journal *j, const char *page,
                                              uint64_t place) {
    const struct journal_header *h = (const struct journal_header *)page;
    bool intact = memcmp(h->magic, JOURNAL_MAGIC, sizeof h->magic) == 0 &&
                  h->checksum == journal_checksum(j, h, offsetof(struct journal_header, checksum));
    return intact && h->position % journal_capacity(j) == place ? h : NULL;
}

/* Reads a file, and copies to `ring` only the pages that recovery can need: the checkpoint's last
 * write and all later ones, whose headers it adds to `headers`, and wherever another could begin.
 * Fresh memory for the whole ring would take longer than reading it. */
static int sift_file(const struct journal *j, int number, char *ring, GPtrArray *headers,
                     struct error *error) {
    uint64_t file_bytes = j->layout.file_bytes;
    uint64_t start = number * file_bytes;
    uint64_t needed_end = start + JOURNAL_PAGE_BYTES;
    for (uint64_t at = 0; at < file_bytes; at += JOURNAL_PAGE_BYTES) {
        if (at % PIECE_BYTES == 0 &&
            disk_read(j->fds[number], j->staging, MIN(PIECE_BYTES, file_bytes - at), at) < 0)
            return error_set_errno(error,
                                   "cannot read all %" PRIu64 " bytes of the journal file %s",
                                   file_bytes, j->paths[number]);
        uint64_t place = start + at;
        const char *page = j->staging + at % PIECE_BYTES;
        const struct journal_header *h = header_on(j, page, place);
        if (h && (h->serial >= j->tail.serial || h->checksum == j->tail.checksum)) {
            g_ptr_array_add(headers, ring + place);
            needed_end =
                MAX(needed_end, place + journal_write_bytes(h->body_bytes) + JOURNAL_PAGE_BYTES);
        }
        if (place < needed_end || place == j->tail.position % journal_capacity(j))
            memcpy(ring + place, page, JOURNAL_PAGE_BYTES);
    }
    return 0;
}

/* The header at `position`, if it follows the tail. Its body may be torn. */
static const struct journal_header *successor_at(const struct journal *j, const char *ring,
                                                 uint64_t position) {
    uint64_t place = position % journal_capacity(j);
    const struct journal_header *h = header_on(j, ring + place, place);
    return h && h->position == position && h->serial == j->tail.serial &&
                   h->previous_checksum == j->tail.checksum
               ? h
               : NULL;
}

static bool is_whole(const struct journal *j, const struct journal_header *h) {
    return h &&
           journal_write_bytes(h->body_bytes) <=
               j->layout.file_bytes - h->position % j->layout.file_bytes &&
           h->body_checksum == journal_checksum(j, h + 1, h->body_bytes);
}

/* How far the next write went, if it was at least begun at `position`. */
static struct log_end find_cut(const struct journal *j, const char *ring, uint64_t position) {
    const struct journal_header *h = successor_at(j, ring, position);
    if (h)
        return (struct log_end){h->ballot.term, h->previous_index + h->entry_count};
    h = (const void *)(ring + position % journal_capacity(j));
    int fitting = (h->position == position) + (h->serial == j->tail.serial) +
                  (h->previous_checksum == j->tail.checksum);
    bool is_damaged = h->checksum != 0 && fitting >= 2;
    return is_damaged ? (struct log_end){UINT64_MAX, UINT64_MAX} : (struct log_end){0};
}

/* False if they overrun the body, or leave a gap in the log. */
static bool collect_entries(const struct journal *j, const struct journal_header *h,
                            uint64_t applied_index, GArray *entries) {
    if (h->entry_count > 0 && h->previous_index > applied_index + entries->len)
        return false;
    struct slice body = slice_make(h + 1, h->body_bytes);
    for (uint64_t i = 0; i < h->entry_count; i++) {
        const struct journal_frame *frame = (const void *)body.data;
        if (body.size < sizeof *frame || body.size < journal_entry_bytes(frame->size))
            return false;
        slice_take(&body, journal_entry_bytes(frame->size));
        if (h->previous_index + i < applied_index)
            continue;
        struct recovered_entry found = {
            {frame->term, frame->type, slice_make(frame + 1, frame->size)}, j->tail};
        g_array_set_size(entries, h->previous_index + i - applied_index);
        g_array_append_val(entries, found);
    }
    return true;
}

static const char *path_at(const struct journal *j, uint64_t position) {
    return j->paths[position / j->layout.file_bytes % JOURNAL_FILES];
}

/* The chain has ended. That is a torn tail only if no later write exists anywhere in the ring. */
static int check_end(const struct journal *j, const GPtrArray *headers, struct error *error) {
    const struct journal_header *next = NULL;
    for (guint i = 0; i < headers->len; i++) {
        const struct journal_header *h = headers->pdata[i];
        if (h->serial > j->tail.serial && (!next || h->serial < next->serial))
            next = h;
    }
    if (!next)
        return 0;
    /* The bad write skipped the rest of the tail's file if the next is beyond the following one's
     * first byte. */
    uint64_t next_file = ROUND_UP(j->tail.position, j->layout.file_bytes);
    bool skipped = next->serial == j->tail.serial + 1 && next->position > next_file;
    uint64_t position = skipped ? next_file : j->tail.position;
    return error_set(error, EBADMSG,
                     "the journal is damaged: the write at byte %" PRIu64 " of %s is bad, though "
                     "later writes show that it was synced. Commands %" PRIu64 " to %" PRIu64
                     " cannot be read. No file was changed.",
                     position % j->layout.file_bytes, path_at(j, position), j->tail.index + 1,
                     MAX(next->previous_index, j->tail.index + 1));
}

/* With nothing after the checkpoint, the write before it must still be there. */
static int check_start(const struct journal *j, const GPtrArray *headers, struct error *error) {
    for (guint i = 0; i < headers->len; i++) {
        const struct journal_header *h = headers->pdata[i];
        if (h->checksum == j->tail.checksum)
            return 0;
    }
    return error_set(error, EBADMSG,
                     "the journal is damaged or out of date: %s lacks the write that the last "
                     "checkpoint ends with. No file was changed.",
                     path_at(j, j->tail.position - 1));
}

static int follow_chain(struct journal *j, const GPtrArray *headers, uint64_t applied_index,
                        struct journal_recovery *found, struct error *error) {
    for (;;) {
        const struct journal_header *here = successor_at(j, found->ring, j->tail.position);
        uint64_t next_file = ROUND_UP(j->tail.position, j->layout.file_bytes);
        const struct journal_header *there = successor_at(j, found->ring, next_file);
        const struct journal_header *h = is_whole(j, here)    ? here
                                         : is_whole(j, there) ? there
                                                              : NULL;
        if (!h) {
            int r = check_end(j, headers, error);
            struct log_end near = find_cut(j, found->ring, j->tail.position);
            struct log_end far = find_cut(j, found->ring, next_file);
            found->cut = log_end_is_before(near, far) ? far : near;
            if (r == 0 && found->cut.term && !j->is_read_only)
                log_info("cut a torn write from the end of the journal");
            return r;
        }
        int r = format_check_version(h->version, path_at(j, h->position), error);
        if (r < 0)
            return r;
        if (!collect_entries(j, h, applied_index, found->entries))
            return error_set(
                error, EBADMSG,
                "the journal is damaged: the write at byte %" PRIu64 " of %s has a good "
                "checksum, but its entries are malformed or out of place. No file was changed.",
                h->position % j->layout.file_bytes, path_at(j, h->position));
        j->tail = journal_mark_after(h);
        j->tail_vouched = h->entry_count == 0;
    }
}

int journal_recover(struct journal *j, const struct journal_mark *from, uint64_t applied_index,
                    struct journal_recovery *ret, struct error *error) {
    struct journal_recovery found = {
        .entries = g_array_new(false, false, sizeof(struct recovered_entry)),
        .ring = g_aligned_alloc(1, journal_capacity(j), PIECE_BYTES),
    };
    g_autoptr(GPtrArray) headers = g_ptr_array_new();
    j->tail = *from;
    j->tail_vouched = true;
    j->released_position = from->position;

    int r = 0;
    for (int i = 0; r == 0 && i < JOURNAL_FILES; i++) {
        /* A killed daemon's last write may be readable and yet not durable. */
        if (!j->is_read_only)
            disk_sync(j->fds[i], j->paths[i]);
        r = sift_file(j, i, found.ring, headers, error);
    }
    if (r == 0)
        r = follow_chain(j, headers, applied_index, &found, error);
    if (r == 0 && from->serial > 0 && j->tail.serial == from->serial)
        r = check_start(j, headers, error);
    j->tail.index = applied_index + found.entries->len;
    if (r < 0)
        journal_recovery_free(&found);
    else
        *ret = found;
    return r;
}

GBytes *journal_recovery_take(struct journal_recovery *recovery, guint index) {
    struct slice bytes =
        g_array_index(recovery->entries, struct recovered_entry, index).entry.bytes;
    size_t start = bytes.data - recovery->ring;
    if (index == 0 || start < recovery->spent_position)
        recovery->spent_position = start;
    size_t first = ROUND_UP(recovery->spent_position, PIECE_BYTES);
    size_t end = start / PIECE_BYTES * PIECE_BYTES;
    if (first < end) {
        (void)madvise(recovery->ring + first, end - first, MADV_DONTNEED);
        recovery->spent_position = end;
    }
    return g_bytes_new(bytes.data, bytes.size);
}

void journal_recovery_free(struct journal_recovery *recovery) {
    g_clear_pointer(&recovery->entries, g_array_unref);
    g_clear_pointer(&recovery->ring, g_aligned_free);
}
