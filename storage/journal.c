#include "storage/journal.h"

#include <sys/random.h>
#include <xxhash.h>

#include "base/limits.h"
#include "base/log.h"
#include "storage/disk.h"
#include "storage/format.h"

_Static_assert(sizeof(struct journal_frame) + COMMAND_BYTES_MAX <= JOURNAL_BODY_BYTES_MAX,
               "any command fits in a write");
_Static_assert(JOURNAL_WRITE_BYTES_MAX <= JOURNAL_FILE_BYTES_MIN, "any write fits in a file");

static char *file_path(const char *folder, int number) {
    return g_strdup_printf("%s/%d", folder, number);
}

static int open_file(const char *path, int flags) {
    int fd = disk_open(path, flags);
    /* Only for speed: where the file system declines, the same writes go through the page cache. */
    if (fd >= 0)
        (void)fcntl(fd, F_SETFL, O_DIRECT);
    return fd;
}

/* Real zeros, not just allocated blocks: overwriting them later changes no metadata, which more
 * than halves the cost of a sync. */
static int create_file(const char *path, uint64_t size, struct slice zeros) {
    AUTO_FD fd = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
    if (fd < 0)
        return -1;
    for (uint64_t position = 0; position < size; position += zeros.size) {
        if (disk_write(fd, zeros, position) < 0)
            return -1;
    }
    disk_sync(fd, path);
    return 0;
}

int journal_create(const char *path, const struct journal_layout *layout, struct error *error) {
    ASSERT(layout->file_bytes % MiB == 0 && layout->file_bytes >= JOURNAL_FILE_BYTES_MIN);
    char *zeros = g_aligned_alloc0(1, MiB, JOURNAL_PAGE_BYTES);
    int r = disk_make_folder(path);
    for (int i = 0; r == 0 && i < JOURNAL_FILES; i++) {
        g_autofree char *file = file_path(path, i);
        r = create_file(file, layout->file_bytes, slice_make(zeros, MiB));
    }
    if (r < 0 || disk_sync_path(path) < 0)
        r = error_set_errno(error, "cannot create the journal in %s", path);
    g_aligned_free(zeros);
    return r;
}

static int open_files(const char *path, const struct journal_layout *layout, int flags,
                      struct journal **ret, struct error *error) {
    struct journal *j = g_new0(struct journal, 1);
    j->layout = *layout;
    j->is_read_only = flags == O_RDONLY;
    j->staging = g_aligned_alloc(1, JOURNAL_WRITE_BYTES_MAX, JOURNAL_PAGE_BYTES);
    int r = getentropy(&j->boot_nonce, sizeof j->boot_nonce);
    if (r < 0)
        r = error_set_errno(error, "cannot get random bytes");
    for (int i = 0; i < JOURNAL_FILES; i++) {
        j->paths[i] = file_path(path, i);
        j->fds[i] = open_file(j->paths[i], flags);
        if (j->fds[i] < 0 && r == 0)
            r = error_set_errno(error, "cannot open the journal file %s", j->paths[i]);
    }
    if (r < 0)
        journal_close(j);
    else
        *ret = j;
    return r;
}

int journal_open(const char *path, const struct journal_layout *layout, struct journal **ret,
                 struct error *error) {
    return open_files(path, layout, O_RDWR, ret, error);
}

int journal_open_read_only(const char *path, const struct journal_layout *layout,
                           struct journal **ret, struct error *error) {
    return open_files(path, layout, O_RDONLY, ret, error);
}

void journal_close(struct journal *j) {
    for (int i = 0; i < JOURNAL_FILES; i++) {
        disk_close(&j->fds[i]);
        g_free(j->paths[i]);
    }
    g_aligned_free(j->staging);
    g_free(j);
}

uint64_t journal_checksum(const struct journal *j, const void *bytes, size_t size) {
    return XXH3_64bits_withSeed(bytes, size, j->layout.salt);
}

struct journal_mark journal_mark_after(const struct journal_header *header) {
    return (struct journal_mark){
        .position = header->position + journal_write_bytes(header->body_bytes),
        .serial = header->serial + 1,
        .checksum = header->checksum,
        .index = header->previous_index + header->entry_count,
        .ballot = header->ballot,
    };
}

static uint64_t place_write(const struct journal *j, size_t write_bytes) {
    uint64_t left = j->layout.file_bytes - j->tail.position % j->layout.file_bytes;
    return j->tail.position + (write_bytes <= left ? 0 : left);
}

bool journal_has_room(const struct journal *j, size_t body_bytes, size_t spare_bytes) {
    size_t bytes = journal_write_bytes(body_bytes);
    return place_write(j, bytes) + bytes + spare_bytes <=
           j->released_position + journal_capacity(j);
}

void journal_write(struct journal *j, const struct ballot *ballot, uint64_t previous_index,
                   const struct journal_entry *entries, size_t count) {
    struct journal_header *header = (struct journal_header *)j->staging;
    char *body = j->staging + sizeof *header;
    size_t body_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        struct slice bytes = entries[i].bytes;
        char *start = body + body_bytes;
        body_bytes += journal_entry_bytes(bytes.size);
        ASSERT(body_bytes <= JOURNAL_BODY_BYTES_MAX);
        memset(body + body_bytes - 8, 0, 8);
        *(struct journal_frame *)start =
            (struct journal_frame){entries[i].term, entries[i].type, bytes.size};
        memcpy(start + sizeof(struct journal_frame), bytes.data, bytes.size);
    }
    ASSERT(previous_index <= j->tail.index && journal_has_room(j, body_bytes, 0));
    size_t write_bytes = journal_write_bytes(body_bytes);
    memset(body + body_bytes, 0, write_bytes - sizeof *header - body_bytes);

    *header = (struct journal_header){
        .version = format_in_force(),
        .raft_group = RAFT_GROUP_ID,
        .position = place_write(j, write_bytes),
        .serial = j->tail.serial,
        .boot_nonce = j->boot_nonce,
        .previous_checksum = j->tail.checksum,
        .previous_index = previous_index,
        .ballot = *ballot,
        .entry_count = count,
        .body_bytes = body_bytes,
        .body_checksum = journal_checksum(j, body, body_bytes),
    };
    memcpy(header->magic, JOURNAL_MAGIC, sizeof header->magic);
    header->checksum = journal_checksum(j, header, offsetof(struct journal_header, checksum));

    size_t file = header->position / j->layout.file_bytes % JOURNAL_FILES;
    int64_t began_us = g_get_monotonic_time();
    if (disk_write(j->fds[file], slice_make(j->staging, write_bytes),
                   header->position % j->layout.file_bytes) < 0)
        log_fatal("cannot write %s: %s", j->paths[file], g_strerror(errno));
    disk_sync(j->fds[file], j->paths[file]);
    histogram_add(&j->write_times, g_get_monotonic_time() - began_us, 1);
    j->tail = journal_mark_after(header);
    j->tail_vouched = count == 0;
}

void journal_release(struct journal *j, const struct journal_mark *mark) {
    ASSERT(mark->position >= j->released_position && mark->position <= j->tail.position);
    j->released_position = mark->position;
}
