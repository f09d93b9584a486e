#include "broker/commit/node.h"

#include "base/log.h"
#include "storage/bus_log_checkpoint.h"
#include "storage/disk.h"
#include "storage/format.h"
#include "storage/incoming.h"

static int check_root_key(const struct node *n, const struct access_key *given,
                          struct error *error) {
    const struct access_key *stored = &n->identity.root;
    if (access_key_agrees(given, stored))
        return 0;
    return error_set(error, EINVAL,
                     "TRESTLE_ROOT_ACCESS_KEY_ID and TRESTLE_ROOT_SECRET_ACCESS_KEY are not the "
                     "root key that %s got at its first start; unset them or give that key",
                     n->home.folder->path);
}

static int for_each_log(const struct node *n, int (*visit)(struct bus_log *, struct error *),
                        struct error *error) {
    GHashTableIter buses;
    g_hash_table_iter_init(&buses, n->state->buses);
    int r = 0;
    for (struct bus_state *bus; r == 0 && g_hash_table_iter_next(&buses, NULL, (void **)&bus);)
        r = visit(bus->resource->log, error);
    return r;
}

static int check_tails(const struct node *n, struct error *error) {
    const struct history *h = n->history;
    int64_t stamp_ms = n->state->stamp_ms;
    for (uint64_t index = h->applied_index + 1; index <= h->last_index; index++) {
        struct journal_entry entry = history_peek(h, index);
        if (entry.type == ENTRY_COMMAND)
            stamp_ms = ((const struct command_header *)entry.bytes.data)->stamp_ms;
    }
    const struct folder *folder = n->home.folder;
    g_autoptr(GArray) numbers = disk_list_numbered(folder->buses_path, "");
    if (!numbers)
        return error_set_errno(error, "cannot list %s", folder->buses_path);
    int r = 0;
    for (guint i = 0; r == 0 && i < numbers->len; i++) {
        uint64_t number = g_array_index(numbers, uint64_t, i);
        const struct bus_state *bus = state_find_bus(n->state, number);
        r = bus_log_check_tail(folder, number,
                               bus ? &bus->resource->log->last_stored : &(struct extent){0},
                               stamp_ms, error);
    }
    return r;
}

/* Removes the folders of buses that were deleted before the checkpoint or created after it. */
static int remove_strays(struct node *n, struct error *error) {
    const struct folder *folder = n->home.folder;
    if (disk_make_folder(folder->buses_path) < 0 || disk_sync_path(folder->path) < 0)
        return error_set_errno(error, "cannot create %s", folder->buses_path);
    g_autoptr(GArray) numbers = disk_list_numbered(folder->buses_path, "");
    if (!numbers)
        return error_set_errno(error, "cannot list %s", folder->buses_path);
    for (guint i = 0; i < numbers->len; i++) {
        uint64_t number = g_array_index(numbers, uint64_t, i);
        if (!state_find_bus(n->state, number))
            bus_log_remove_files(folder, number);
    }
    return 0;
}

/* A write in the old format can hold the command that ends it. */
static int check_formats(const struct node *n, struct error *error) {
    const struct history *h = n->history;
    int r = 0;
    for (uint64_t index = h->applied_index + 1; r == 0 && index <= h->last_index; index++) {
        struct journal_entry entry = history_peek(h, index);
        if (entry.type == ENTRY_COMMAND)
            r = format_check_version(((const struct command_header *)entry.bytes.data)->version,
                                     n->home.folder->journal_path, error);
    }
    return r;
}

static int load_history(struct node *n, const struct history_point *point,
                        uint64_t overflow_bytes_max, struct error *error) {
    size_t bytes = n->identity.journal.file_bytes * JOURNAL_FILES;
    if (bytes > (n->home.folder->journal_bytes_max ?: UINT64_MAX))
        return error_set(error, EINVAL,
                         "this folder's journal has %zu MiB, and --journal-size cannot shrink it",
                         bytes / MiB);
    __attribute__((cleanup(journal_recovery_free))) struct journal_recovery recovery = {0};
    int r = journal_open(n->home.folder->journal_path, &n->identity.journal, &n->journal, error);
    if (r == 0)
        r = journal_recover(n->journal, &point->mark, point->index, &recovery, error);
    if (r == 0)
        n->history = history_new(n->journal, point, &recovery, n->home.folder->overflow_path,
                                 overflow_bytes_max);
    return r;
}

static int load(struct node *n, uint64_t overflow_bytes_max, struct error *error) {
    struct checkpoint_record checkpoint = {0};
    struct store_txn *txn = store_begin_read(n->home.store);
    checkpoint_record_get(n->home.store, txn, &n->arena, &checkpoint);
    store_end_read(txn);
    int r =
        load_history(n, &checkpoint.point, overflow_bytes_max, error) ?: check_formats(n, error);
    if (r < 0)
        return r;
    n->checkpointed_index = checkpoint.point.index;
    n->home.writer = log_writer_start(n->home.folder);
    n->home.cache = block_cache_new();
    const struct identity *identity = &n->identity;
    ASSERT(identity->vault_key.size == SEAL_KEY_BYTES);
    memcpy(n->home.vault_key.bytes, identity->vault_key.data, SEAL_KEY_BYTES);
    n->state = state_load(
        &n->home, &checkpoint.totals,
        &(struct founding){identity->organization_id, identity->root.id, identity->root.secret});
    n->home.has_copies = n->history->latest->members.count > 1;
    return 0;
}

int node_recover(struct node *n, struct error *error) {
    int r = for_each_log(n, bus_log_check, error);
    if (r == 0)
        r = check_tails(n, error);
    if (r == 0)
        r = for_each_log(n, bus_log_cut, error);
    if (r == 0)
        r = remove_strays(n, error);
    size_t count = n->history->last_index - n->history->applied_index;
    if (r == 0 && count > 0)
        log_info("recovered %zu command%s from the journal", count, count == 1 ? "" : "s");
    store_unmap(n->home.store);
    return r;
}

static struct membership membership_of(const struct identity *identity) {
    struct membership m = {.node_id = identity->node_id};
    ASSERT(identity->cluster_id.size == sizeof m.cluster_id &&
           identity->peer_secret.size == sizeof m.secret);
    memcpy(m.cluster_id, identity->cluster_id.data, sizeof m.cluster_id);
    memcpy(m.secret, identity->peer_secret.data, sizeof m.secret);
    return m;
}

int node_open(struct folder *folder, const struct access_key *root, uint64_t overflow_bytes_max,
              struct node **ret, struct error *error) {
    struct node *n = g_new0(struct node, 1);
    n->home.folder = folder;
    int r = incoming_install(folder, error);
    if (r == 0)
        r = store_open(folder->store_path, false, &n->home.store, error);
    if (r == 0)
        r = identity_load(folder, n->home.store, &n->arena, &n->identity, error);
    if (r == 0)
        r = check_root_key(n, root, error);
    if (r == 0)
        r = load(n, overflow_bytes_max, error);
    if (r < 0) {
        node_close(n);
        return r;
    }
    n->membership = membership_of(&n->identity);
    *ret = n;
    return 0;
}

void node_close(struct node *n) {
    g_clear_pointer(&n->home.writer, log_writer_stop);
    g_clear_pointer(&n->home.cache, block_cache_free);
    g_clear_pointer(&n->state, state_free);
    g_clear_pointer(&n->history, history_free);
    g_clear_pointer(&n->journal, journal_close);
    g_clear_pointer(&n->home.store, store_close);
    arena_free(&n->arena);
    g_free(n);
}
