/* The part of LMDB that the store uses: one sorted table, with a snapshot for each transaction. */
#include <lmdb.h>

#include "storage/disk.h"
#include "tests/sim/machine/fake.h"
#include "tests/sim/machine/host.h"
#include "tests/sim/machine/record.h"
#include "tests/sim/machine/table_file.h"

struct MDB_env {
    int fd;
    void *context;
    struct arena arena;
    GArray *rows; /* struct table_row. A commit replaces it. */
    uint64_t size;
    size_t open_count; /* Of transactions. */
    GMutex writer;
    bool has_panicked;
};

struct MDB_txn {
    MDB_env *env;
    GArray *rows;
    GArray *changes; /* NULL in a reader. */
};

struct MDB_cursor {
    MDB_txn *txn;
    guint at;
    bool is_on_successor; /* After a deletion. */
};

static GArray *new_rows(void) {
    return g_array_new(false, false, sizeof(struct table_row));
}

FAKE(int, mdb_env_create)(MDB_env **ret) {
    *ret = g_new(MDB_env, 1);
    **ret = (MDB_env){.fd = -1, .rows = new_rows()};
    return 0;
}

FAKE(int, mdb_env_set_userctx)(MDB_env *env, void *context) {
    env->context = context;
    return 0;
}

FAKE(void *, mdb_env_get_userctx)(MDB_env *env) {
    return env->context;
}

FAKE(int, mdb_env_set_assert)(MDB_env *env, MDB_assert_func *on_failure) {
    return 0;
}

FAKE(int, mdb_env_set_mapsize)(MDB_env *env, size_t size) {
    return 0;
}

FAKE(int, mdb_env_set_maxreaders)(MDB_env *env, unsigned count) {
    return 0;
}

FAKE(int, mdb_env_open)(MDB_env *env, const char *path, unsigned flags, mdb_mode_t mode) {
    ASSERT((flags & ~MDB_NOSYNC) == (MDB_NOSUBDIR | MDB_NOTLS));
    env->fd = disk_open(path, O_RDWR | O_CREAT);
    if (env->fd < 0)
        return errno;
    return table_file_load(descriptor_get(env->fd)->inode, &env->arena, env->rows, &env->size);
}

FAKE(void, mdb_env_close)(MDB_env *env) {
    REQUIRE(env->open_count == 0, "the store was closed with a transaction open");
    disk_close(&env->fd);
    g_array_unref(env->rows);
    arena_free(&env->arena);
    g_free(env);
}

FAKE(int, mdb_env_sync)(MDB_env *env, int force) {
    return fdatasync(env->fd) < 0 ? errno : 0;
}

FAKE(int, mdb_env_info)(MDB_env *env, MDB_envinfo *ret) {
    *ret = (MDB_envinfo){.me_last_pgno = descriptor_get(env->fd)->inode->size / DRIVE_BLOCK_BYTES};
    return 0;
}

FAKE(int, mdb_env_stat)(MDB_env *env, MDB_stat *ret) {
    size_t bytes = 0;
    for (guint i = 0; i < env->rows->len; i++)
        bytes += g_array_index(env->rows, struct table_row, i).value.size;
    *ret = (MDB_stat){.ms_psize = DRIVE_BLOCK_BYTES,
                      .ms_leaf_pages = bytes / DRIVE_BLOCK_BYTES + 1,
                      .ms_entries = env->rows->len};
    return 0;
}

FAKE(int, mdb_env_copyfd2)(MDB_env *env, mdb_filehandle_t fd, unsigned flags) {
    uint64_t size = 0;
    int status = table_file_append(fd, env->rows, &size);
    record_sight(SIGHT_COMPACTION, 1);
    return status ? status : table_file_seal(fd, size);
}

FAKE(int, mdb_txn_begin)(MDB_env *env, MDB_txn *parent, unsigned flags, MDB_txn **ret) {
    if (env->has_panicked)
        return MDB_PANIC;
    env->open_count++;
    *ret = g_new(MDB_txn, 1);
    if (flags & MDB_RDONLY) {
        **ret = (MDB_txn){env, g_array_ref(env->rows), NULL};
    } else {
        g_mutex_lock(&env->writer);
        **ret = (MDB_txn){env, g_array_copy(env->rows), new_rows()};
    }
    return 0;
}

FAKE(void, mdb_txn_abort)(MDB_txn *txn) {
    txn->env->open_count--;
    g_array_unref(txn->rows);
    if (txn->changes) {
        g_array_unref(txn->changes);
        g_mutex_unlock(&txn->env->writer);
    }
    g_free(txn);
}

static int commit(MDB_env *env, const MDB_txn *txn) {
    uint64_t size = env->size;
    int status = table_file_append(env->fd, txn->changes, &size);
    if (status == 0)
        status = fake_mdb_env_sync(env, true);
    if (status != 0)
        return status;
    status = table_file_seal(env->fd, size);
    if (status == 0)
        status = fake_mdb_env_sync(env, true);
    env->has_panicked = status != 0; /* Nobody knows now whether it counts. */
    if (status == 0) {
        env->size = size;
        g_array_unref(env->rows);
        env->rows = g_array_ref(txn->rows);
    }
    return status;
}

FAKE(int, mdb_txn_commit)(MDB_txn *txn) {
    int status = txn->changes && txn->changes->len > 0 ? commit(txn->env, txn) : 0;
    fake_mdb_txn_abort(txn);
    return status;
}

FAKE(int, mdb_dbi_open)(MDB_txn *txn, const char *name, unsigned flags, MDB_dbi *ret) {
    ASSERT(!name);
    *ret = 1;
    return 0;
}

static struct slice slice_of(const MDB_val *value) {
    return slice_make(value->mv_data, value->mv_size);
}

static int fetch(const MDB_txn *txn, guint at, MDB_val *ret_key, MDB_val *ret_value) {
    if (at >= txn->rows->len)
        return MDB_NOTFOUND;
    const struct table_row *row = &g_array_index(txn->rows, struct table_row, at);
    *ret_key = (MDB_val){row->key.size, (void *)row->key.data};
    *ret_value = (MDB_val){row->value.size, (void *)row->value.data};
    return 0;
}

FAKE(int, mdb_get)(MDB_txn *txn, MDB_dbi dbi, MDB_val *key, MDB_val *ret) {
    MDB_val found;
    int status = fetch(txn, table_seek(txn->rows, slice_of(key)), &found, ret);
    return status == 0 && slice_equal(slice_of(&found), slice_of(key)) ? 0 : MDB_NOTFOUND;
}

static void change(MDB_txn *txn, struct table_row row) {
    table_apply(txn->rows, row);
    g_array_append_val(txn->changes, row);
}

FAKE(int, mdb_put)(MDB_txn *txn, MDB_dbi dbi, MDB_val *key, MDB_val *value, unsigned flags) {
    ASSERT(flags == MDB_RESERVE);
    value->mv_data = arena_alloc(&txn->env->arena, value->mv_size);
    change(txn, (struct table_row){arena_copy(&txn->env->arena, slice_of(key)), slice_of(value)});
    return 0;
}

FAKE(int, mdb_cursor_open)(MDB_txn *txn, MDB_dbi dbi, MDB_cursor **ret) {
    *ret = g_new(MDB_cursor, 1);
    **ret = (MDB_cursor){.txn = txn};
    return 0;
}

FAKE(void, mdb_cursor_close)(MDB_cursor *cursor) {
    g_free(cursor);
}

FAKE(int, mdb_cursor_get)(MDB_cursor *cursor, MDB_val *key, MDB_val *ret, MDB_cursor_op how) {
    const GArray *rows = cursor->txn->rows;
    switch (how) {
    case MDB_SET_RANGE:
        cursor->at = table_seek(rows, slice_of(key));
        break;
    case MDB_NEXT:
        cursor->at += !cursor->is_on_successor;
        break;
    case MDB_PREV:
        cursor->at--;
        break;
    default:
        ASSERT(how == MDB_LAST);
        cursor->at = rows->len - 1;
    }
    cursor->is_on_successor = false;
    return fetch(cursor->txn, cursor->at, key, ret);
}

FAKE(int, mdb_cursor_del)(MDB_cursor *cursor, unsigned flags) {
    struct slice key = g_array_index(cursor->txn->rows, struct table_row, cursor->at).key;
    change(cursor->txn, (struct table_row){.key = key});
    cursor->is_on_successor = true;
    return 0;
}
