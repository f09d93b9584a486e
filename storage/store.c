#include "storage/store.h"

#include <lmdb.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/log.h"
#include "base/text.h"
#include "storage/disk.h"
#include "storage/format.h"

/* Only address space. It is mapped once, because growing it needs every reader to stop. */
#ifdef __SANITIZE_THREAD__ /* It takes most of that for itself. */
#define MAP_BYTES (64 * KiB * MiB)
#else
#define MAP_BYTES (MiB * MiB)
#endif
#define READERS_MAX 1024
#define REOPEN_PAUSE_US 10000

/* A stored value is | bytes | checksum:8 |, and the checksum covers the key too. */
#define CHECKSUM_BYTES sizeof(uint64_t)

struct store {
    MDB_env *env;
    MDB_dbi dbi;
    char *path;
    unsigned flags; /* MDB_NOSYNC for a draft. */
    GMutex gate;    /* Held to begin a read, and while the file is being replaced. */
    atomic_size_t readers;
    /* LMDB does not tell where its map is, so these span the values that it has handed out. */
    _Atomic(char *) lowest;
    _Atomic(char *) highest;
};

struct store_txn {
    struct store *store;
    MDB_txn *mdb;
    bool writes;
    int status;
};

static void on_lmdb_assertion(MDB_env *env, const char *message) {
    const struct store *s = mdb_env_get_userctx(env);
    log_fatal("%s is damaged: %s. " REJOIN_ADVICE, s->path, message);
}

/* The store is the only data file that is mapped. */
static void on_bus_error(int number) {
    static const char message[] =
        "fatal: state.mdb is damaged: it is cut short, or the disk cannot read it. " REJOIN_ADVICE
        "\n";
    ssize_t ignored = write(STDERR_FILENO, message, sizeof message - 1);
    (void)ignored;
    _Exit(1);
}

static int open_environment(struct store *s) {
    int status = mdb_env_create(&s->env);
    if (status != 0)
        return status;
    mdb_env_set_userctx(s->env, s);
    mdb_env_set_assert(s->env, on_lmdb_assertion);
    mdb_env_set_mapsize(s->env, MAP_BYTES);
    mdb_env_set_maxreaders(s->env, READERS_MAX);
    status = mdb_env_open(s->env, s->path, MDB_NOSUBDIR | MDB_NOTLS | s->flags, 0600);
    /* A killed daemon's last checkpoint may be readable and yet not durable. */
    if (status == 0 && !(s->flags & MDB_RDONLY))
        status = mdb_env_sync(s->env, true);

    MDB_txn *txn;
    if (status == 0)
        status = mdb_txn_begin(s->env, NULL, MDB_RDONLY, &txn);
    if (status != 0)
        return status;
    status = mdb_dbi_open(txn, NULL, 0, &s->dbi);
    mdb_txn_abort(txn);
    return status;
}

static int open_with(const char *path, unsigned flags, struct store **ret, struct error *error) {
    struct stat file;
    if (!(flags & MDB_NOSYNC) && (stat(path, &file) < 0 || file.st_size == 0))
        return error_set(error, EBADMSG, "%s is missing or empty", path);
    (void)signal(SIGBUS, on_bus_error);

    struct store *s = g_new0(struct store, 1);
    s->path = g_strdup(path);
    s->flags = flags;
    g_mutex_init(&s->gate);
    int status = open_environment(s);
    if (status != 0) {
        s->flags = 0;
        store_close(s);
        return error_set(error, EIO, "cannot open %s: %s", path, mdb_strerror(status));
    }
    *ret = s;
    return 0;
}

int store_open(const char *path, bool is_draft, struct store **ret, struct error *error) {
    return open_with(path, is_draft ? MDB_NOSYNC : 0, ret, error);
}

int store_open_read_only(const char *path, struct store **ret, struct error *error) {
    return open_with(path, MDB_RDONLY | MDB_NOLOCK, ret, error);
}

void store_close(struct store *s) {
    int status = s->flags & MDB_NOSYNC ? mdb_env_sync(s->env, true) : 0;
    if (status != 0)
        log_fatal("cannot sync %s: %s", s->path, mdb_strerror(status));
    mdb_env_close(s->env);
    g_mutex_clear(&s->gate);
    g_free(s->path);
    g_free(s);
}

struct store_usage store_usage(struct store *s) {
    MDB_envinfo info;
    MDB_stat tree;
    mdb_env_info(s->env, &info);
    mdb_env_stat(s->env, &tree);
    return (struct store_usage){
        (info.me_last_pgno + 1) * tree.ms_psize,
        (tree.ms_branch_pages + tree.ms_leaf_pages + tree.ms_overflow_pages) * tree.ms_psize,
        tree.ms_entries};
}

/* Another thread may have taken the descriptors that closing it gave up. */
static int reopen(struct store *s, const char *folder) {
    for (;; g_usleep(REOPEN_PAUSE_US)) {
        s->env = NULL;
        int status = disk_sync_path(folder) < 0 ? errno : open_environment(s);
        if (status != EMFILE && status != ENFILE)
            return status;
        g_clear_pointer(&s->env, mdb_env_close);
    }
}

int store_compact(struct store *s, struct error *error) {
    g_autofree char *draft = g_strconcat(s->path, ".new", NULL);
    g_autofree char *folder = g_path_get_dirname(s->path);
    AUTO_FD fd = disk_open(draft, O_WRONLY | O_CREAT | O_TRUNC);
    int status = fd < 0 ? errno : mdb_env_copyfd2(s->env, fd, MDB_CP_COMPACT);
    if (status != 0) {
        (void)unlink(draft);
        return error_set(error, EIO, "cannot compact %s: %s", s->path, mdb_strerror(status));
    }
    disk_sync(fd, draft);

    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&s->gate);
    while (s->readers > 0)
        g_thread_yield();
    mdb_env_close(s->env);
    s->lowest = s->highest = NULL;
    status = rename(draft, s->path) < 0 ? errno : reopen(s, folder);
    if (status != 0)
        log_fatal("cannot replace %s: %s", s->path, mdb_strerror(status));
    return 0;
}

void store_damaged(const struct store *s, struct store_key key, const char *what) {
    char hex[2 * sizeof key + 1] = "";
    text_write_hex(hex, slice_make(&key, sizeof key));
    log_fatal("%s is damaged: row %s %s. " REJOIN_ADVICE, s->path, hex, what);
}

void store_unmap(struct store *s) {
    char *lowest = s->lowest;
    char *highest = s->highest;
    if (!lowest || highest < lowest)
        return;
    lowest -= (uintptr_t)lowest % (uintptr_t)getpagesize();
    (void)madvise(lowest, highest - lowest + 1, MADV_DONTNEED);
}

static void note_mapped(struct store *s, char *address) {
    char *lowest = s->lowest;
    if (!lowest || address < lowest)
        s->lowest = address;
    if (address > s->highest)
        s->highest = address;
}

/* False if the row was not found. */
static bool check_read(const struct store *s, int status) {
    if (status != 0 && status != MDB_NOTFOUND)
        log_fatal("%s is damaged: %s. " REJOIN_ADVICE, s->path, mdb_strerror(status));
    return status == 0;
}

static uint64_t checksum(const struct store_key *key, struct slice value) {
    return XXH3_64bits_withSeed(value.data, value.size, XXH3_64bits(key, sizeof *key));
}

static struct slice check_value(struct store_txn *txn, const struct store_key *key, MDB_val row) {
    uint64_t stored = 0;
    struct slice value = slice_make(row.mv_data, 0);
    if (row.mv_size >= CHECKSUM_BYTES) {
        value.size = row.mv_size - CHECKSUM_BYTES;
        memcpy(&stored, value.data + value.size, CHECKSUM_BYTES);
    }
    if (stored != checksum(key, value))
        store_damaged(txn->store, *key, "fails its checksum");
    if (!txn->writes) /* A writer's rows may be on the heap. */
        note_mapped(txn->store, row.mv_data);
    return value;
}

struct store_txn *store_begin_read(struct store *s) {
    struct store_txn *txn = g_new0(struct store_txn, 1);
    txn->store = s;
    g_mutex_lock(&s->gate);
    s->readers++;
    g_mutex_unlock(&s->gate);
    check_read(s, mdb_txn_begin(s->env, NULL, MDB_RDONLY, &txn->mdb));
    return txn;
}

void store_end_read(struct store_txn *txn) {
    mdb_txn_abort(txn->mdb);
    txn->store->readers--;
    g_free(txn);
}

/* A row whose key is damaged would otherwise just be missed. A search for it ends beside it. */
static void check_neighbours(struct store_txn *txn, struct store_key wanted) {
    MDB_cursor *cursor;
    check_read(txn->store, mdb_cursor_open(txn->mdb, txn->store->dbi, &cursor));
    MDB_val key = {sizeof wanted, &wanted};
    MDB_val row;
    MDB_cursor_op how = MDB_SET_RANGE;
    for (int side = 1; side >= -1; side -= 2) {
        bool found = check_read(txn->store, mdb_cursor_get(cursor, &key, &row, how));
        if (found &&
            (key.mv_size != sizeof wanted || slice_compare(slice_make(key.mv_data, key.mv_size),
                                                           slice_make(&wanted, sizeof wanted)) *
                                                     side <=
                                                 0))
            store_damaged(txn->store, wanted, "has a neighbour that is out of order");
        if (found)
            check_value(txn, key.mv_data, row);
        how = found ? MDB_PREV : MDB_LAST;
    }
    mdb_cursor_close(cursor);
}

struct slice store_get(struct store_txn *txn, struct store_key key) {
    MDB_val row;
    int status = mdb_get(txn->mdb, txn->store->dbi, &(MDB_val){sizeof key, &key}, &row);
    if (check_read(txn->store, status))
        return check_value(txn, &key, row);
    check_neighbours(txn, key);
    return (struct slice){0};
}

/* Moves the cursor, and sets the range's start to its key. False if that is past the range. */
static bool move(struct store_txn *txn, MDB_cursor *cursor, MDB_cursor_op how,
                 struct store_range *range, MDB_val *ret) {
    MDB_val key = {sizeof range->first, &range->first};
    if (!check_read(txn->store, mdb_cursor_get(cursor, &key, ret, how)))
        return false;
    if (key.mv_size != sizeof range->first)
        store_damaged(txn->store, range->first, "is followed by a bad key");
    memmove(&range->first, key.mv_data, key.mv_size);
    return memcmp(&range->first, &range->end, sizeof range->end) < 0;
}

struct slice store_next(struct store_txn *txn, struct store_range *range) {
    MDB_cursor *cursor;
    check_read(txn->store, mdb_cursor_open(txn->mdb, txn->store->dbi, &cursor));
    MDB_val row;
    struct slice value = {0};
    if (move(txn, cursor, MDB_SET_RANGE, range, &row)) {
        value = check_value(txn, &range->first, row);
        range->first = store_key_after(range->first);
    }
    mdb_cursor_close(cursor);
    return value;
}

int store_write(struct store *s, void (*fill)(struct store_txn *txn, void *argument),
                void *argument, struct error *error) {
    struct store_txn txn = {.store = s, .writes = true};
    txn.status = mdb_txn_begin(s->env, NULL, 0, &txn.mdb);
    if (txn.status == 0) {
        fill(&txn, argument);
        if (txn.status == 0)
            txn.status = mdb_txn_commit(txn.mdb);
        else
            mdb_txn_abort(txn.mdb);
    }
    /* LMDB's own codes are negative. A system error may pass: a second try writes it all anew. */
    if (txn.status < 0)
        log_fatal("cannot write %s: %s", s->path, mdb_strerror(txn.status));
    if (txn.status > 0)
        return error_set(error, txn.status, "cannot write %s: %s", s->path,
                         mdb_strerror(txn.status));
    return 0;
}

void store_put(struct store_txn *txn, struct store_key key, struct slice value) {
    MDB_val row = {value.size + CHECKSUM_BYTES, NULL};
    if (txn->status == 0)
        txn->status =
            mdb_put(txn->mdb, txn->store->dbi, &(MDB_val){sizeof key, &key}, &row, MDB_RESERVE);
    if (txn->status != 0 || !row.mv_data)
        return;
    memcpy(row.mv_data, value.data, value.size);
    memcpy((char *)row.mv_data + value.size, &(uint64_t){checksum(&key, value)}, CHECKSUM_BYTES);
}

bool store_sweep(struct store_txn *txn, struct store_range *range, size_t rows_max,
                 bool (*is_dead)(struct slice value, const void *argument), const void *argument) {
    MDB_cursor *cursor = NULL;
    if (txn->status == 0)
        txn->status = mdb_cursor_open(txn->mdb, txn->store->dbi, &cursor);
    if (txn->status != 0)
        return false;
    MDB_val row;
    bool more = move(txn, cursor, MDB_SET_RANGE, range, &row);
    for (; more && rows_max > 0; rows_max--) {
        bool dead = !is_dead || is_dead(check_value(txn, &range->first, row), argument);
        if (dead)
            txn->status = mdb_cursor_del(cursor, 0);
        more = txn->status == 0 && move(txn, cursor, dead ? MDB_SET_RANGE : MDB_NEXT, range, &row);
    }
    mdb_cursor_close(cursor);
    return more;
}

void store_delete_range(struct store_txn *txn, struct store_range range) {
    store_sweep(txn, &range, SIZE_MAX, NULL, NULL);
}
