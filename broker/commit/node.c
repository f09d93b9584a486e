#include "broker/commit/node.h"

#include <inttypes.h>

#include "base/log.h"
#include "storage/bus_log_checkpoint.h"
#include "storage/disk.h"

static void apply(void *context, const struct replica_command *command) {
    struct node *n = context;
    if (command->owner) {
        state_apply(n->state, command->bytes, command->owner);
        return;
    }
    struct outcome unheard = {0};
    state_apply(n->state, command->bytes, &unheard);
    g_clear_pointer(&unheard.resource, resource_unref);
    log_writer_throttle(n->home.writer);
}

static int open_store(struct node *n, const struct access_key *root, struct error *error) {
    const struct folder *folder = n->home.folder;
    /* The folder of buses is made only once the store is there, so it tells a lost store from a
     * first start. */
    n->is_new = access(folder->store_path, F_OK) < 0 && access(folder->buses_path, F_OK) < 0;
    int r = n->is_new ? genesis_create(folder, root, error) : 0;
    return r < 0 ? r : store_open(folder->store_path, false, &n->home.store, error);
}

static int check_root_key(const struct node *n, const struct access_key *given,
                          struct error *error) {
    const struct access_key *stored = &n->identity.root;
    if (!given->id.data ||
        (slice_equal(given->id, stored->id) && slice_equal(given->secret, stored->secret)))
        return 0;
    return error_set(error, EINVAL,
                     "TRESTLE_ROOT_ACCESS_KEY_ID and TRESTLE_ROOT_SECRET_ACCESS_KEY are not the "
                     "root key that %s got at its first start; unset them or give that key",
                     n->home.folder->path);
}

static int for_each_log(struct state *s, int (*visit)(struct bus_log *, struct error *),
                        struct error *error) {
    GHashTableIter buses;
    g_hash_table_iter_init(&buses, s->buses);
    int r = 0;
    for (struct bus_state *bus; r == 0 && g_hash_table_iter_next(&buses, NULL, (void **)&bus);)
        r = visit(bus->resource->log, error);
    return r;
}

static int check_tails(const struct node *n, const struct journal_recovery *recovery,
                       struct error *error) {
    int64_t stamp_ms = n->state->stamp_ms;
    for (guint i = 0; i < recovery->entries->len; i++) {
        struct slice command = g_array_index(recovery->entries, struct journal_entry, i).bytes;
        stamp_ms = ((const struct command_header *)command.data)->stamp_ms;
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

static int recover(struct node *n, const struct checkpoint_record *checkpoint,
                   struct error *error) {
    __attribute__((cleanup(journal_recovery_free))) struct journal_recovery recovery = {0};
    int r = journal_recover(n->journal, &checkpoint->snapshot.mark, &recovery, error);
    if (r < 0)
        return r;
    n->checkpointed = checkpoint->snapshot.mark;
    n->home.writer = log_writer_start(n->home.folder);
    n->state = state_load(&n->home, &checkpoint->totals);

    r = for_each_log(n->state, bus_log_check, error);
    if (r == 0)
        r = check_tails(n, &recovery, error);
    if (r == 0)
        r = for_each_log(n->state, bus_log_cut, error);
    if (r == 0)
        r = remove_strays(n, error);
    if (r == 0)
        r = replica_start(n->journal, &checkpoint->snapshot, &recovery, apply, n, &n->replica,
                          error);
    if (r == 0 && recovery.entries->len > 0)
        log_info("recovered %u commands from the journal", recovery.entries->len);
    store_unmap(n->home.store);
    return r;
}

int node_open(struct folder *folder, const struct access_key *root, struct node **ret,
              struct error *error) {
    struct node *n = g_new0(struct node, 1);
    struct checkpoint_record checkpoint = {0};
    n->home.folder = folder;
    int r = open_store(n, root, error);
    if (r == 0)
        r = genesis_load(n->home.folder, n->home.store, &n->arena, &n->identity, &checkpoint,
                         error);
    if (r == 0)
        r = check_root_key(n, root, error);
    if (r == 0)
        r = journal_open(n->home.folder->journal_path, &n->identity.journal, &n->journal, error);
    if (r == 0)
        r = recover(n, &checkpoint, error);
    if (r < 0)
        node_close(n);
    else
        *ret = n;
    return r;
}

void node_close(struct node *n) {
    g_clear_pointer(&n->replica, replica_free);
    g_clear_pointer(&n->home.writer, log_writer_stop);
    g_clear_pointer(&n->state, state_free);
    g_clear_pointer(&n->journal, journal_close);
    g_clear_pointer(&n->home.store, store_close);
    arena_free(&n->arena);
    g_free(n);
}
