#include "broker/commit/genesis.h"

#include <sodium.h>
#include <stdio.h>

#include "base/budget.h"
#include "storage/disk.h"
#include "storage/format.h"

#define IDENTITY_KEY store_key(TABLE_NODE, 0, 0)
#define CHECKPOINT_KEY store_key(TABLE_NODE, 0, 1)
#define JOURNAL_USUAL_BYTES (64 * MiB)
/* Recovery may hold all of it. */
#define JOURNAL_SHARE_OF_MEMORY 4
#define JOURNAL_SHARE_OF_DISK 8
#define FIRST_NODE_ID 1

#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"
#define IDENTITY_PLACE ((struct seal_place){SEALED_IDENTITY, 0, 0})

/* Every build must be able to read its version, and looks at nothing else first. */
struct identity_row {
    bool set;
    uint64_t format_version;
    struct slice sealed;
};

/* clang-format off */
static const struct shape id_fork = STRUCTURE_OF(struct id_fork,
    REQUIRED(last_number, "last_number", shape_counter),
    REQUIRED(ends, "ends", shape_blob),
    REQUIRED(mask, "mask", shape_counter));
static const struct shape id_forks = LIST_OF(id_fork);

const struct shape shape_identity = STRUCTURE_OF(struct identity,
    REQUIRED(format_version, "format_version", shape_counter),
    REQUIRED(journal.file_bytes, "journal_file_bytes", shape_counter),
    REQUIRED(journal.salt, "journal_salt", shape_counter),
    REQUIRED(hash_key, "hash_key", shape_blob),
    REQUIRED(event_id_key, "event_id_key", shape_blob),
    REQUIRED(root.id, "root_access_key_id", shape_string),
    REQUIRED(root.secret, "root_secret_access_key", shape_string),
    REQUIRED(region, "region", shape_string),
    REQUIRED(node_id, "node_id", shape_counter),
    REQUIRED(cluster_id, "cluster_id", shape_blob),
    REQUIRED(peer_secret, "peer_secret", shape_blob),
    REQUIRED(organization_id, "organization_id", shape_string),
    REQUIRED(vault_key, "vault_key", shape_blob),
    OPTIONAL(forks, "forks", id_forks));

static const struct shape identity_row_shape = STRUCTURE_OF(struct identity_row,
    REQUIRED(format_version, "format_version", shape_counter),
    OPTIONAL(sealed, "sealed", shape_blob));

const struct shape shape_checkpoint_record = STRUCTURE_OF(struct checkpoint_record,
    REQUIRED(point.index, "index", shape_counter),
    REQUIRED(point.term, "index_term", shape_counter),
    REQUIRED(point.mark.position, "journal_position", shape_counter),
    REQUIRED(point.mark.serial, "journal_serial", shape_counter),
    REQUIRED(point.mark.checksum, "journal_checksum", shape_counter),
    REQUIRED(point.mark.index, "journal_index", shape_counter),
    REQUIRED(point.mark.ballot.term, "term", shape_counter),
    REQUIRED(point.mark.ballot.voted_for, "voted_for", shape_counter),
    REQUIRED(point.mark.ballot.doubt.term, "doubt_term", shape_counter),
    REQUIRED(point.mark.ballot.doubt.index, "doubt_index", shape_counter),
    REQUIRED(point.roster_index, "roster_index", shape_counter),
    REQUIRED(point.roster, "roster", shape_blob),
    REQUIRED(totals.last_number, "last_number", shape_counter),
    REQUIRED(totals.resource_count, "resource_count", shape_counter),
    REQUIRED(totals.stamp_ms, "stamp_ms", shape_counter),
    REQUIRED(totals.format, "format", shape_counter));
/* clang-format on */

void identity_init_ids(const struct identity *identity, struct event_ids *ret) {
    event_ids_init(ret, identity->event_id_key);
    ret->forks = identity->forks;
}

struct slice random_text(struct arena *arena, const char *alphabet, size_t length) {
    char *text = arena_alloc(arena, length + 1);
    for (size_t i = 0; i < length; i++)
        text[i] = alphabet[randombytes_uniform(strlen(alphabet))];
    return slice_make(text, length);
}

struct access_key access_key_generate(struct arena *arena) {
    return (struct access_key){arena_printf(arena, "TRST%s", random_text(arena, UPPER, 16).data),
                               random_text(arena, UPPER LOWER DIGITS, 40)};
}

static struct slice random_bytes(struct arena *arena, size_t size) {
    void *bytes = arena_alloc(arena, size);
    randombytes_buf(bytes, size);
    return slice_make(bytes, size);
}

static void put_packed(struct store_txn *txn, struct store_key key, const struct shape *shape,
                       const void *value) {
    AUTO_BUFFER packed = {0};
    shape_to_msgpack(shape, value, &packed);
    store_put(txn, key, buffer_slice(&packed));
}

void checkpoint_record_put(struct store_txn *txn, const struct checkpoint_record *record) {
    put_packed(txn, CHECKPOINT_KEY, &shape_checkpoint_record, record);
    AUTO_ARENA arena = {0};
    struct identity_row row = {0};
    if (shape_from_msgpack(&identity_row_shape, store_get(txn, IDENTITY_KEY), &arena, &row) < 0 ||
        row.format_version >= record->totals.format)
        return;
    row.format_version = record->totals.format;
    put_packed(txn, IDENTITY_KEY, &identity_row_shape, &row);
}

void identity_put(const struct folder *folder, struct store_txn *txn,
                  const struct identity *identity) {
    struct seal_key key;
    bool has_key = keyring_newest(folder->keyring, SLICE(CLUSTER_KEY_NAME), &key);
    ASSERT(has_key);
    AUTO_BUFFER packed = {0};
    AUTO_BUFFER sealed = {0};
    shape_to_msgpack(&shape_identity, identity, &packed);
    seal_add(&sealed, &key, IDENTITY_PLACE, buffer_slice(&packed));
    put_packed(txn, IDENTITY_KEY, &identity_row_shape,
               &(struct identity_row){true, format_in_force(), buffer_slice(&sealed)});
}

struct saving {
    const struct folder *folder;
    const struct identity *identity;
};

static void put_identity(struct store_txn *txn, void *argument) {
    const struct saving *saving = argument;
    identity_put(saving->folder, txn, saving->identity);
}

int identity_save(const struct folder *folder, struct store *store, const struct identity *identity,
                  struct error *error) {
    return store_write(store, put_identity, &(struct saving){folder, identity}, error);
}

struct first_rows {
    const struct folder *folder;
    struct identity identity;
    struct checkpoint_record checkpoint;
};

static void put_first_rows(struct store_txn *txn, void *argument) {
    const struct first_rows *rows = argument;
    identity_put(rows->folder, txn, &rows->identity);
    checkpoint_record_put(txn, &rows->checkpoint);
}

static int write_credentials(const char *path, const struct access_key *key, struct error *error) {
    AUTO_BUFFER text = {0};
    buffer_printf(&text, "[default]\naws_access_key_id = %.*s\naws_secret_access_key = %.*s\n",
                  SLICE_ARGS(key->id), SLICE_ARGS(key->secret));
    AUTO_FD fd = disk_open(path, O_WRONLY | O_CREAT | O_EXCL);
    if (fd < 0 || disk_write(fd, buffer_slice(&text), 0) < 0)
        return error_set_errno(error, "cannot write %s", path);
    disk_sync(fd, path);
    return 0;
}

static int create_store(const struct folder *folder, struct first_rows *rows, struct error *error) {
    g_autofree char *draft = g_strconcat(folder->store_path, ".new", NULL);
    g_autofree char *draft_lock = g_strconcat(draft, "-lock", NULL);
    (void)unlink(draft);
    struct store *store;
    int r = store_open(draft, true, &store, error);
    if (r < 0)
        return r;
    r = store_write(store, put_first_rows, rows, error);
    store_close(store);
    (void)unlink(draft_lock);
    if (r == 0 && (disk_sync_path(folder->path) < 0 || rename(draft, folder->store_path) < 0 ||
                   disk_sync_path(folder->path) < 0))
        return error_set_errno(error, "cannot create %s", folder->store_path);
    return r;
}

bool genesis_is_due(const struct folder *folder) {
    /* The folder of buses is made only once the store is there, so it tells a lost store from a
     * first start. */
    return access(folder->store_path, F_OK) < 0 && access(folder->buses_path, F_OK) < 0;
}

static int create_journal(const struct folder *folder, struct first_rows *rows,
                          struct error *error) {
    struct journal_layout *layout = &rows->identity.journal;
    uint64_t bytes = MIN(folder->disk_bytes / JOURNAL_SHARE_OF_DISK,
                         folder->journal_bytes_max ?: JOURNAL_USUAL_BYTES);
    bytes = MIN(bytes, budget_total() / JOURNAL_SHARE_OF_MEMORY);
    uint64_t file_bytes = bytes / JOURNAL_FILES / MiB * MiB;
    rows->identity.format_version = format_in_force();
    layout->file_bytes = CLAMP(file_bytes, JOURNAL_FILE_BYTES_MIN, JOURNAL_FILE_BYTES_MAX);
    randombytes_buf(&layout->salt, sizeof layout->salt);
    return journal_create(folder->journal_path, layout, error);
}

static int create(const struct folder *folder, struct first_rows *rows, struct error *error) {
    return create_journal(folder, rows, error) ?: create_store(folder, rows, error);
}

/* Where a cluster of one starts, with an empty journal. It borrows from `roster`. */
static struct history_point point_of_founder(uint64_t index, uint64_t term, struct buffer *roster) {
    roster_pack_alone(FIRST_NODE_ID, FIRST_NODE_ID, roster);
    return (struct history_point){
        index, term, {.index = index, .ballot.term = term}, index, buffer_slice(roster)};
}

void identity_renew_cluster(struct identity *identity, struct arena *arena) {
    identity->cluster_id = random_bytes(arena, CLUSTER_ID_BYTES);
    identity->peer_secret = random_bytes(arena, PEER_SECRET_BYTES);
}

int genesis_found(const struct folder *folder, const struct access_key *root, const char *region,
                  struct error *error) {
    AUTO_ARENA arena = {0};
    AUTO_BUFFER roster = {0};
    struct first_rows rows = {
        .folder = folder,
        .identity = {.hash_key = random_bytes(&arena, HASH_KEY_BYTES),
                     .event_id_key = random_bytes(&arena, EVENT_ID_KEY_BYTES),
                     .root = *root,
                     .region = slice_from_string(region),
                     .node_id = FIRST_NODE_ID,
                     .organization_id =
                         arena_printf(&arena, "o-%s", random_text(&arena, LOWER DIGITS, 10).data),
                     .vault_key = random_bytes(&arena, SEAL_KEY_BYTES)},
        .checkpoint.totals.format = formats_known.newest,
        .checkpoint.point = point_of_founder(1, 1, &roster),
    };
    format_adopt(formats_known.newest);
    identity_renew_cluster(&rows.identity, &arena);

    (void)unlink(folder->credentials_path); /* From a start that was cut short. */
    int r = keyring_newest(folder->keyring, SLICE(CLUSTER_KEY_NAME), &(struct seal_key){0})
                ? 0
                : keyring_add(folder->keyring, CLUSTER_KEY_NAME, NULL, error);
    if (r == 0 && !root->id.data) {
        rows.identity.root = access_key_generate(&arena);
        r = write_credentials(folder->credentials_path, &rows.identity.root, error);
    }
    return r < 0 ? r : create(folder, &rows, error);
}

int genesis_join(const struct folder *folder, const struct identity *identity,
                 const struct history_point *point, bool has_root_key, struct error *error) {
    (void)unlink(folder->credentials_path);
    g_autofree char *inside = g_strconcat(folder->path, "/", NULL);
    bool is_open = g_str_has_prefix(keyring_path(folder->keyring), inside);
    int r = has_root_key || !is_open
                ? 0
                : write_credentials(folder->credentials_path, &identity->root, error);
    return r < 0
               ? r
               : create(folder, &(struct first_rows){folder, *identity, {.point = *point}}, error);
}

int genesis_restore(struct folder *folder, struct store *draft, const struct identity *identity,
                    const struct checkpoint_record *checkpoint, struct error *error) {
    AUTO_ARENA arena = {0};
    AUTO_BUFFER roster = {0};
    struct first_rows rows = {folder, *identity, *checkpoint};
    rows.identity.node_id = FIRST_NODE_ID;
    identity_renew_cluster(&rows.identity, &arena);
    rows.checkpoint.point =
        point_of_founder(checkpoint->point.index, checkpoint->point.term, &roster);
    /* So that the --journal-size of before still fits. */
    folder->journal_bytes_max = identity->journal.file_bytes * JOURNAL_FILES;
    return write_credentials(folder->credentials_path, &identity->root, error)
               ?: create_journal(folder, &rows, error)
               ?: store_write(draft, put_first_rows, &rows, error);
}

static void get_packed(struct store *store, struct store_txn *txn, struct store_key key,
                       const struct shape *shape, struct arena *arena, void *ret) {
    if (shape_from_msgpack(shape, arena_copy(arena, store_get(txn, key)), arena, ret) < 0)
        store_damaged(store, key, "is missing or unreadable");
}

static struct identity_row get_identity_row(struct store *store, struct arena *arena) {
    AUTO_READ txn = store_begin_read(store);
    struct identity_row row = {0};
    get_packed(store, txn, IDENTITY_KEY, &identity_row_shape, arena, &row);
    return row;
}

int identity_load(const struct folder *folder, struct store *store, struct arena *arena,
                  struct identity *ret, struct error *error) {
    struct identity_row row = get_identity_row(store, arena);
    int r = format_check_version(row.format_version, folder->store_path, error);
    if (r < 0)
        return r;
    format_adopt(row.format_version);
    struct seal_key key;
    uint32_t id = sealed_key_id(row.sealed);
    if (!keyring_find(folder->keyring, SLICE(CLUSTER_KEY_NAME), id, &key))
        return error_set(
            error, ENOKEY,
            "%s is sealed with version %08x of the cluster key, and %s/" CLUSTER_KEY_NAME
            ".key is missing or lacks it. Put the key back, or name its folder with "
            "--keyring. No file was changed.",
            folder->path, id, keyring_path(folder->keyring));
    AUTO_BUFFER packed = {0};
    if (!seal_open(&packed, &key, IDENTITY_PLACE, row.sealed) ||
        shape_from_msgpack(&shape_identity, arena_copy(arena, buffer_slice(&packed)), arena, ret) <
            0)
        store_damaged(store, IDENTITY_KEY, "is unreadable");
    ret->region = arena_copy(arena, ret->region);
    return 0;
}

int identity_follow_keyring(const struct folder *folder, struct store *store,
                            const struct identity *identity, struct error *error) {
    AUTO_ARENA arena = {0};
    struct seal_key newest;
    int r = 0;
    if (keyring_newest(folder->keyring, SLICE(CLUSTER_KEY_NAME), &newest) &&
        newest.id != sealed_key_id(get_identity_row(store, &arena).sealed))
        r = identity_save(folder, store, identity, error);
    keyring_set_identity_version(folder->keyring,
                                 sealed_key_id(get_identity_row(store, &arena).sealed));
    return r;
}

void checkpoint_record_get(struct store *store, struct store_txn *txn, struct arena *arena,
                           struct checkpoint_record *ret) {
    get_packed(store, txn, CHECKPOINT_KEY, &shape_checkpoint_record, arena, ret);
}
