#include "broker/commit/backup_summary.h"

#include "base/clock.h"
#include "storage/format.h"

/* clang-format off */
static const struct shape named_key = STRUCTURE_OF(struct named_key,
    REQUIRED(name, "name", shape_string),
    REQUIRED(version, "version", shape_counter),
    REQUIRED(bytes, "bytes", shape_blob));
static const struct shape named_keys = LIST_OF(named_key);

const struct shape shape_backup_summary = STRUCTURE_OF(struct backup_summary,
    REQUIRED(format_version, "format_version", shape_counter),
    REQUIRED(time_ms, "time_ms", shape_counter),
    REQUIRED(identity, "identity", shape_identity),
    REQUIRED(checkpoint, "checkpoint", shape_checkpoint_record),
    REQUIRED(spans, "spans", shape_bus_spans),
    REQUIRED(master_keys, "master_keys", named_keys),
    REQUIRED(locked_count, "locked_count", shape_counter));

const struct shape shape_row_page = STRUCTURE_OF(struct row_page,
    REQUIRED(rows, "rows", shape_stored_rows));
/* clang-format on */

static struct list list_master_keys(struct keyring *keyring, struct arena *arena) {
    g_autoptr(GArray) versions = keyring_list(keyring);
    struct named_key *keys = ARENA_NEW(arena, struct named_key, versions->len);
    for (guint i = 0; i < versions->len; i++) {
        const struct master_key *version = &g_array_index(versions, struct master_key, i);
        keys[i] = (struct named_key){
            true, arena_copy(arena, slice_from_string(version->name)), version->key.id,
            arena_copy(arena, slice_make(version->key.bytes, SEAL_KEY_BYTES))};
    }
    return LIST(keys, versions->len);
}

struct backup_summary backup_summarize(const struct snapshot *s, struct arena *arena) {
    const struct node *n = s->node;
    struct backup_summary summary = {
        .format_version = format_in_force(),
        .time_ms = clock_wall_ms(),
        .identity = n->identity,
        .spans = snapshot_list_spans(s->txn, arena),
        .master_keys = list_master_keys(n->home.folder->keyring, arena),
    };
    checkpoint_record_get(n->home.store, s->txn, arena, &summary.checkpoint);
    g_autoptr(GPtrArray) logs = catalog_list_logs(n->state->catalog);
    for (guint i = 0; i < logs->len; i++)
        summary.locked_count += ((const struct resource *)logs->pdata[i])->log->is_locked;
    return summary;
}
