#include "broker/commit/genesis.h"

#include <sodium.h>
#include <stdio.h>

#include "broker/event/event_id.h"
#include "storage/disk.h"
#include "storage/format.h"

#define IDENTITY_KEY store_key(TABLE_NODE, 0, 0)
#define CHECKPOINT_KEY store_key(TABLE_NODE, 0, 1)
#define JOURNAL_SHARE_OF_DISK 8

#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* clang-format off */
static const struct shape identity_shape = STRUCTURE_OF(struct identity,
    REQUIRED(format_version, "format_version", shape_counter),
    REQUIRED(journal.file_bytes, "journal_file_bytes", shape_counter),
    REQUIRED(journal.salt, "journal_salt", shape_counter),
    REQUIRED(hash_key, "hash_key", shape_blob),
    REQUIRED(event_id_key, "event_id_key", shape_blob),
    REQUIRED(root.id, "root_access_key_id", shape_string),
    REQUIRED(root.secret, "root_secret_access_key", shape_string));

static const struct shape checkpoint_shape = STRUCTURE_OF(struct checkpoint_record,
    REQUIRED(snapshot.mark.position, "journal_position", shape_counter),
    REQUIRED(snapshot.mark.serial, "journal_serial", shape_counter),
    REQUIRED(snapshot.mark.checksum, "journal_checksum", shape_counter),
    REQUIRED(snapshot.mark.index, "index", shape_counter),
    REQUIRED(snapshot.mark.term, "term", shape_counter),
    REQUIRED(snapshot.mark.voted_for, "voted_for", shape_counter),
    REQUIRED(snapshot.index_term, "index_term", shape_counter),
    REQUIRED(snapshot.configuration_index, "configuration_index", shape_counter),
    REQUIRED(snapshot.configuration, "configuration", shape_blob),
    REQUIRED(totals.last_number, "last_number", shape_counter),
    REQUIRED(totals.resource_count, "resource_count", shape_counter),
    REQUIRED(totals.stamp_ms, "stamp_ms", shape_counter));
/* clang-format on */

struct slice random_text(struct arena *arena, const char *alphabet, size_t length) {
    char *text = arena_alloc(arena, length + 1);
    for (size_t i = 0; i < length; i++)
        text[i] = alphabet[randombytes_uniform(strlen(alphabet))];
    return slice_make(text, length);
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
    put_packed(txn, CHECKPOINT_KEY, &checkpoint_shape, record);
}

static void put_first_rows(struct store_txn *txn, void *identity) {
    AUTO_BUFFER configuration = {0};
    put_packed(txn, IDENTITY_KEY, &identity_shape, identity);
    checkpoint_record_put(
        txn, &(struct checkpoint_record){.snapshot = replica_bootstrap(&configuration)});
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

static int create_store(const struct folder *folder, struct identity *identity,
                        struct error *error) {
    g_autofree char *draft = g_strconcat(folder->store_path, ".new", NULL);
    g_autofree char *draft_lock = g_strconcat(draft, "-lock", NULL);
    (void)unlink(draft);
    struct store *store;
    int r = store_open(draft, true, &store, error);
    if (r < 0)
        return r;
    r = store_write(store, put_first_rows, identity, error);
    store_close(store);
    (void)unlink(draft_lock);
    if (r == 0 && (disk_sync_path(folder->path) < 0 || rename(draft, folder->store_path) < 0 ||
                   disk_sync_path(folder->path) < 0))
        return error_set_errno(error, "cannot create %s", folder->store_path);
    return r;
}

int genesis_create(const struct folder *folder, const struct access_key *root,
                   struct error *error) {
    AUTO_ARENA arena = {0};
    uint64_t file_bytes = folder->disk_bytes / JOURNAL_SHARE_OF_DISK / JOURNAL_FILES / MiB * MiB;
    struct identity identity = {
        .format_version = FORMAT_VERSION,
        .journal.file_bytes = CLAMP(file_bytes, JOURNAL_FILE_BYTES_MIN, JOURNAL_FILE_BYTES_MAX),
        .hash_key = random_bytes(&arena, HASH_KEY_BYTES),
        .event_id_key = random_bytes(&arena, EVENT_ID_KEY_BYTES),
        .root = *root,
    };
    randombytes_buf(&identity.journal.salt, sizeof identity.journal.salt);

    (void)unlink(folder->credentials_path); /* From a start that was cut short. */
    int r = 0;
    if (!root->id.data) {
        identity.root.id = arena_printf(&arena, "TRST%s", random_text(&arena, UPPER, 16).data);
        identity.root.secret =
            random_text(&arena, UPPER "abcdefghijklmnopqrstuvwxyz0123456789", 40);
        r = write_credentials(folder->credentials_path, &identity.root, error);
    }
    if (r == 0)
        r = journal_create(folder->journal_path, &identity.journal, error);
    return r < 0 ? r : create_store(folder, &identity, error);
}

static void get_packed(struct store *store, struct store_key key, const struct shape *shape,
                       struct arena *arena, void *ret) {
    AUTO_READ txn = store_begin_read(store);
    if (shape_from_msgpack(shape, arena_copy(arena, store_get(txn, key)), arena, ret) < 0)
        store_damaged(store, key, "is missing or unreadable");
}

int genesis_load(const struct folder *folder, struct store *store, struct arena *arena,
                 struct identity *ret_identity, struct checkpoint_record *ret_checkpoint,
                 struct error *error) {
    get_packed(store, IDENTITY_KEY, &identity_shape, arena, ret_identity);
    int r = format_check_version(ret_identity->format_version, folder->store_path, error);
    if (r == 0)
        get_packed(store, CHECKPOINT_KEY, &checkpoint_shape, arena, ret_checkpoint);
    return r;
}
