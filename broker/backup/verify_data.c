#include <inttypes.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "broker/backup/verify.h"
#include "storage/disk.h"
#include "storage/format.h"

struct checking {
    struct folder *folder;
    const struct onlooker *onlooker;
    struct verdict *verdict;
    struct error *error;
    struct buffer block;
};

bool verify_finds_data_at(const char *path) {
    static const char *const names[] = {"state.mdb", "journal", "buses", "restoring"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *file = g_build_filename(path, names[i], NULL);
        if (access(file, F_OK) == 0)
            return true;
    }
    return false;
}

static int count_bytes(const struct checking *c, uint64_t bytes) {
    c->verdict->bytes += bytes;
    return onlooker_tell(c->onlooker, c->verdict->bytes, 0, c->error);
}

/* Reading a row checks it. A damaged page can hide rows, or lead back to earlier ones. */
static void read_every_row(const char *path) {
    struct store *store;
    struct error error;
    if (store_open_read_only(path, &store, &error) < 0) {
        (void)!write(STDERR_FILENO, error.text, strlen(error.text));
        _exit(EXIT_FAILURE);
    }
    uint64_t left = store_usage(store).row_count;
    struct store_txn *txn = store_begin_read(store);
    struct store_range range = {store_key(0, 0, 0), snapshot_rows().end};
    while (store_next(txn, &range).data) {
        if (left-- == 0)
            store_damaged(store, range.first, "comes up out of order");
    }
    if (left > 0)
        store_damaged(store, range.first, "is the last, though there should be more");
}

/* In a child, since a damaged store ends the process that reads it, perhaps with a crash. */
static int check_store(const struct checking *c, bool *ret_is_whole) {
    const char *path = c->folder->store_path;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_set_errno(c->error, "cannot make a pipe");
    AUTO_FD from_child = ends[0];
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDERR_FILENO);
        read_every_row(path);
        _exit(EXIT_SUCCESS);
    }
    disk_close(&ends[1]);
    AUTO_BUFFER said = {0};
    for (ssize_t size; (size = read(from_child, buffer_reserve(&said, KiB), KiB)) > 0;)
        said.size += size;
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return error_set_errno(c->error, "cannot start a process to read %s", path);
    struct stat file = {0};
    (void)stat(path, &file);
    c->verdict->file_count++;
    int r = count_bytes(c, file.st_size);
    *ret_is_whole = status == 0;
    if (r < 0 || status == 0)
        return r;
    char *text = strstr(buffer_string(&said), path);
    if (text)
        *(strstr(text, ". " REJOIN_ADVICE) ?: strchrnul(text, '\n')) = '\0';
    struct error cause;
    error_format(&cause, EBADMSG, "%s%s", text ?: path,
                 text ? "" : " is damaged: it is cut short, or its pages make no sense");
    verdict_add(c->verdict, path, cause.text);
    return 0;
}

static void blame_journal(const struct checking *c, const struct error *cause) {
    const char *folder = c->folder->journal_path;
    const char *named = strstr(cause->text, folder);
    g_autofree char *path = named && named[strlen(folder)] == '/'
                                ? g_strndup(named, strlen(folder) + strlen("/0"))
                                : g_strdup(folder);
    verdict_add(c->verdict, path, cause->text);
}

/* Its checksums are seeded with a secret, which the cluster key seals. */
static int check_journal(const struct checking *c, struct store *store, const char *keys_path) {
    AUTO_ARENA arena = {0};
    struct identity identity = {0};
    struct error cause;
    int r = folder_open_keyring(c->folder, keys_path, &cause)
                ?: identity_load(c->folder, store, &arena, &identity, &cause);
    if (r == -ENOTSUP) {
        *c->error = cause;
        return r;
    }
    if (r < 0) {
        g_autofree char *text = g_strconcat("the journal could not be checked: ", cause.text, NULL);
        verdict_add(c->verdict, c->folder->journal_path, text);
        return 0;
    }
    AUTO_READ txn = store_begin_read(store);
    struct checkpoint_record checkpoint = {0};
    checkpoint_record_get(store, txn, &arena, &checkpoint);
    struct journal *journal = NULL;
    __attribute__((cleanup(journal_recovery_free))) struct journal_recovery recovery = {0};
    r = journal_open_read_only(c->folder->journal_path, &identity.journal, &journal, &cause)
            ?: journal_recover(journal, &checkpoint.point.mark, checkpoint.point.index, &recovery,
                               &cause);
    g_clear_pointer(&journal, journal_close);
    if (r < 0)
        blame_journal(c, &cause);
    else if (recovery.cut.term)
        c->onlooker->on_warning(
            c->onlooker->context,
            "the journal's last write is incomplete, as after a crash; the next start cuts it");
    c->verdict->file_count += JOURNAL_FILES;
    return count_bytes(c, identity.journal.file_bytes * JOURNAL_FILES);
}

/* It names the first damage in each segment. */
static int check_log(struct checking *c, struct store_txn *txn, const struct bus_span *span) {
    g_autofree char *folder = bus_log_path(c->folder, span->bus);
    uint64_t segment = UINT64_MAX;
    bool is_damaged = false;
    int r = 0;
    struct error cause;
    struct extent extent;
    for (uint64_t next = span->bounds.kept_offset; r == 0 && next < span->bounds.end_offset;
         next = extent.bounds.end_offset) {
        if (!extent_find(txn, span->bus, next, &extent) || extent.bounds.first_offset > next) {
            error_format(&cause, EBADMSG,
                         "%s is damaged: it lacks the place of offset %" PRIu64 " in %s",
                         c->folder->store_path, next, folder);
            verdict_add(c->verdict, c->folder->store_path, cause.text);
            break;
        }
        c->verdict->file_count += extent.segment != segment;
        is_damaged &= extent.segment == segment;
        segment = extent.segment;
        if (!is_damaged && segment_read(folder, span->bus, &extent, &c->block, &cause) < 0) {
            g_autofree char *path = segment_path(folder, segment);
            verdict_add(c->verdict, path, cause.text);
            is_damaged = true;
        }
        r = count_bytes(c, extent.size);
    }
    return r;
}

static int check_indexed(struct checking *c, const char *keys_path) {
    struct store *store;
    int r = store_open_read_only(c->folder->store_path, &store, c->error);
    if (r < 0)
        return r;
    r = check_journal(c, store, keys_path);
    AUTO_ARENA arena = {0};
    struct store_txn *txn = store_begin_read(store);
    struct list spans = snapshot_list_spans(txn, &arena);
    for (size_t i = 0; r == 0 && i < spans.count; i++)
        r = check_log(c, txn, (const struct bus_span *)spans.items + i);
    store_end_read(txn);
    store_close(store);
    return r;
}

/* Past where no header is there may be a torn write, or the padding of a repaired block. */
static int scan_segment(struct checking *c, uint64_t bus, const char *path) {
    AUTO_FD fd = disk_open(path, O_RDONLY);
    c->verdict->file_count++;
    int r = 0;
    for (uint64_t at = 0; r == 0 && fd >= 0 && segment_read_at(fd, at, &c->block);
         at += c->block.size) {
        struct slice bytes = buffer_slice(&c->block);
        if (!segment_take(&bytes, bus, &(struct block_bounds){0}).data) {
            struct error cause;
            error_format(&cause, EBADMSG,
                         "%s is damaged: the block at byte %" PRIu64 " fails its checksum", path,
                         at);
            verdict_add(c->verdict, path, cause.text);
            break;
        }
        r = count_bytes(c, c->block.size);
    }
    return r;
}

static int check_unindexed(struct checking *c) {
    c->onlooker->on_warning(c->onlooker->context,
                            "without state.mdb the journal cannot be checked, nor can a missing or "
                            "short segment be noticed");
    g_autoptr(GArray) buses = disk_list_numbered(c->folder->buses_path, "");
    int r = 0;
    for (guint i = 0; r == 0 && buses && i < buses->len; i++) {
        uint64_t bus = g_array_index(buses, uint64_t, i);
        g_autofree char *folder = bus_log_path(c->folder, bus);
        g_autoptr(GArray) segments = disk_list_numbered(folder, SEGMENT_SUFFIX);
        for (guint k = 0; r == 0 && segments && k < segments->len; k++) {
            g_autofree char *path = segment_path(folder, g_array_index(segments, uint64_t, k));
            r = scan_segment(c, bus, path);
        }
    }
    return r;
}

int verify_data(const char *data_path, const char *keyring_path, const struct onlooker *onlooker,
                struct verdict *v, struct error *error) {
    struct checking c = {.onlooker = onlooker, .verdict = v, .error = error};
    int r = folder_open_read_only(data_path, &c.folder, error);
    if (r < 0)
        return r;
    bool is_store_whole = false;
    if (incoming_is_committed(c.folder))
        r = error_set(error, EAGAIN,
                      "%s is halfway through taking a snapshot in; start the node once",
                      c.folder->path);
    else
        r = check_store(&c, &is_store_whole);
    if (r == 0)
        r = is_store_whole ? check_indexed(&c, keyring_path) : check_unindexed(&c);
    buffer_free(&c.block);
    folder_close(c.folder);
    return r;
}
