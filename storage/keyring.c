#include "storage/keyring.h"

#include <dirent.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/encoding.h"
#include "base/log.h"
#include "base/text.h"
#include "storage/disk.h"

#define SUFFIX ".key"
#define CREDENTIAL_SCHEME "credential:"
#define CREDENTIALS_VARIABLE "CREDENTIALS_DIRECTORY"
#define FILE_BYTES_MAX (64 * KiB)

struct keyring {
    char *path;
    char *folder;
    char *prefix; /* Of its files' names there. */
    GMutex lock;
    GArray *versions; /* struct master_key */
    _Atomic uint32_t identity_version;
};

bool keyring_name_is_valid(struct slice name) {
    return name.size > 0 && name.size <= KEY_NAME_CHARS_MAX && text_is_made_of(name, "-_");
}

static uint32_t fingerprint(const uint8_t *bytes) {
    uint32_t hash[crypto_generichash_BYTES_MIN / sizeof(uint32_t)];
    crypto_generichash((uint8_t *)hash, sizeof hash, NULL, 0, bytes, SEAL_KEY_BYTES);
    return hash[0];
}

/* One byte more than the limit tells that the file is larger. Lines that end in CR alone get an LF
 * instead. */
static int read_text(const char *path, struct buffer *out, struct error *error) {
    AUTO_FD fd = disk_open(path, O_RDONLY | O_NONBLOCK);
    ssize_t size =
        fd < 0 ? -1 : pread(fd, buffer_reserve(out, FILE_BYTES_MAX + 1), FILE_BYTES_MAX + 1, 0);
    if (size < 0)
        return error_set_errno(error, "cannot read the key file %s", path);
    out->size = size;
    if (!memchr(out->data, '\n', out->size))
        g_strdelimit((char *)buffer_string(out), "\r", '\n');
    return out->size > FILE_BYTES_MAX
               ? error_set(error, EINVAL, "the key file %s is larger than 64 KiB", path)
               : 0;
}

static int read_file(const char *path, struct slice name, GArray *versions, struct error *error) {
    if (!keyring_name_is_valid(name))
        return error_set(error, EINVAL,
                         "the key file %s must be named with 1 to 64 letters, digits, - or _",
                         path);
    AUTO_BUFFER text = {0};
    int r = read_text(path, &text, error);
    if (r < 0)
        return r;
    struct slice rest = without_byte_order_mark(buffer_slice(&text));
    if (memchr(rest.data, '\0', rest.size))
        return error_set(error, EINVAL, "the key file %s is binary or UTF-16, not plain text",
                         path);
    guint first = versions->len;
    for (unsigned number = 1; rest.data; number++) {
        struct slice line = slice_trim(slice_split(&rest, '\n'));
        if (line.size == 0 || line.data[0] == '#')
            continue;
        struct master_key version = {0};
        size_t size = 0;
        if (sodium_base642bin(version.key.bytes, SEAL_KEY_BYTES, line.data, line.size, NULL, &size,
                              NULL, sodium_base64_VARIANT_ORIGINAL) != 0 ||
            size != SEAL_KEY_BYTES)
            return error_set(error, EINVAL, "line %u of the key file %s is not 32 bytes in base64",
                             number, path);
        memcpy(version.name, name.data, name.size);
        version.key.id = fingerprint(version.key.bytes);
        g_array_append_val(versions, version);
    }
    return versions->len > first ? 0
                                 : error_set(error, EINVAL, "the key file %s holds no key", path);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const struct master_key *)a)->name, ((const struct master_key *)b)->name);
}

static int read_folder(const struct keyring *k, GArray *versions, struct error *error) {
    DIR *folder = opendir(k->folder);
    if (!folder)
        return errno == ENOENT ? 0
                               : error_set_errno(error, "cannot list the keyring %s", k->folder);
    int r = 0;
    for (const struct dirent *entry; r == 0 && (entry = readdir(folder));) {
        if (!g_str_has_prefix(entry->d_name, k->prefix))
            continue;
        const char *name = entry->d_name + strlen(k->prefix);
        if (name[0] == '.' || !g_str_has_suffix(name, SUFFIX))
            continue;
        g_autofree char *file = g_build_filename(k->folder, entry->d_name, NULL);
        r = read_file(file, slice_make(name, strlen(name) - strlen(SUFFIX)), versions, error);
        if (r == -ENOENT && entry->d_type != DT_LNK) /* It has gone since it was listed. */
            r = 0;
    }
    closedir(folder);
    g_array_sort(versions, compare_names); /* It is stable. */
    return r;
}

/* With `id` NULL, the newest. */
static const struct seal_key *search(const GArray *versions, struct slice name,
                                     const uint32_t *id) {
    for (guint i = versions->len; i-- > 0;) {
        const struct master_key *version = &g_array_index(versions, struct master_key, i);
        if (slice_is(name, version->name) && (!id || version->key.id == *id))
            return &version->key;
    }
    return NULL;
}

/* A mount of secrets may have no way to sync, and no need to. */
static void sync_if_possible(const char *path) {
    AUTO_FD fd = disk_open(path, O_RDONLY);
    if (fd >= 0 && fdatasync(fd) < 0 && errno != EINVAL && errno != EROFS && errno != ENOTSUP &&
        errno != ENOSYS)
        log_fatal("cannot sync %s: %s", path, g_strerror(errno));
}

/* Someone may just have copied a key here, or a process have been killed while adding one. A power
 * cut must not take it once something has been sealed with it. */
static void sync_new_versions(struct keyring *k, const GArray *versions) {
    const char *synced = NULL;
    for (guint i = 0; i < versions->len; i++) {
        const struct master_key *version = &g_array_index(versions, struct master_key, i);
        if (g_strcmp0(version->name, synced) == 0 ||
            keyring_find(k, slice_from_string(version->name), version->key.id,
                         &(struct seal_key){0}))
            continue;
        synced = version->name;
        g_autofree char *path = g_strdup_printf("%s/%s%s" SUFFIX, k->folder, k->prefix, synced);
        sync_if_possible(path);
    }
    if (!synced)
        return;
    g_autofree char *parent = g_path_get_dirname(k->folder);
    sync_if_possible(k->folder);
    sync_if_possible(parent);
}

int keyring_reload(struct keyring *k, struct error *error) {
    g_autoptr(GArray) versions = g_array_new(false, false, sizeof(struct master_key));
    int r = read_folder(k, versions, error);
    if (r < 0)
        return r;
    sync_new_versions(k, versions);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&k->lock);
    const struct seal_key *newest = search(k->versions, SLICE(CLUSTER_KEY_NAME), NULL);
    if (newest && !search(versions, SLICE(CLUSTER_KEY_NAME), &newest->id))
        return error_set(error, ENOKEY,
                         "%s/" CLUSTER_KEY_NAME SUFFIX
                         " is gone, or lacks its version %08x, which this node needs to start",
                         k->path, newest->id);
    g_array_unref(k->versions);
    k->versions = g_steal_pointer(&versions);
    return 0;
}

bool keyring_is_credential(const char *path) {
    return path && g_str_has_prefix(path, CREDENTIAL_SCHEME);
}

int keyring_open(const char *path, struct keyring **ret, struct error *error) {
    bool is_credential = keyring_is_credential(path);
    if (is_credential && !g_getenv(CREDENTIALS_VARIABLE))
        return error_set(error, ENOKEY,
                         "the keyring %s is one of systemd's credentials, and this process has "
                         "none. Start it as the service, or name the keys' folder with --keyring.",
                         path);
    struct keyring *k = g_new0(struct keyring, 1);
    k->path = is_credential ? g_strdup(path) : g_canonicalize_filename(path, NULL);
    k->folder = g_strdup(is_credential ? g_getenv(CREDENTIALS_VARIABLE) : k->path);
    k->prefix =
        is_credential ? g_strconcat(path + strlen(CREDENTIAL_SCHEME), "_", NULL) : g_strdup("");
    k->versions = g_array_new(false, false, sizeof(struct master_key));
    g_mutex_init(&k->lock);
    int r = keyring_reload(k, error);
    if (r < 0)
        keyring_close(k);
    else
        *ret = k;
    return r;
}

void keyring_close(struct keyring *k) {
    g_array_unref(k->versions);
    g_mutex_clear(&k->lock);
    g_free(k->path);
    g_free(k->folder);
    g_free(k->prefix);
    g_free(k);
}

const char *keyring_path(const struct keyring *k) {
    return k->path;
}

bool keyring_is_read_only(const struct keyring *k) {
    return keyring_is_credential(k->path) || (access(k->path, W_OK) < 0 && errno != ENOENT);
}

void keyring_set_identity_version(struct keyring *k, uint32_t id) {
    k->identity_version = id;
}

uint32_t keyring_identity_version(struct keyring *k) {
    return k->identity_version;
}

static bool copy_key(struct keyring *k, struct slice name, const uint32_t *id,
                     struct seal_key *ret) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&k->lock);
    const struct seal_key *key = search(k->versions, name, id);
    if (key)
        *ret = *key;
    return key;
}

bool keyring_newest(struct keyring *k, struct slice name, struct seal_key *ret) {
    return copy_key(k, name, NULL, ret);
}

bool keyring_find(struct keyring *k, struct slice name, uint32_t id, struct seal_key *ret) {
    return copy_key(k, name, &id, ret);
}

GArray *keyring_list(struct keyring *k) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&k->lock);
    return g_array_copy(k->versions);
}

/* Under sudo the file would become root's alone, and the daemon could not start. */
static int copy_access(const char *from_path, int to_fd) {
    struct stat file;
    if (stat(from_path, &file) < 0)
        return errno == ENOENT ? 0 : -1;
    if (geteuid() == 0 && fchown(to_fd, file.st_uid, file.st_gid) < 0)
        return -1;
    return fchmod(to_fd, file.st_mode & 0777);
}

/* By a rename, since a torn file would lose the older versions. */
static int replace_file(const struct keyring *k, const char *path, struct slice text,
                        struct error *error) {
    g_autofree char *draft = g_strconcat(path, ".new", NULL);
    g_autofree char *parent = g_path_get_dirname(k->path);
    bool is_new = access(k->path, F_OK) < 0;
    if (is_new && (g_mkdir_with_parents(k->path, 0700) < 0 || disk_sync_path(parent) < 0))
        return error_set_errno(error, "cannot create the keyring %s", k->path);
    AUTO_FD fd = disk_open(draft, O_WRONLY | O_CREAT | O_TRUNC);
    if (fd < 0 || disk_write(fd, text, 0) < 0)
        return error_set_errno(error, "cannot write %s", draft);
    if (copy_access(path, fd) < 0)
        return error_set_errno(error, "cannot give %s the owner and mode of %s", draft, path);
    disk_sync(fd, draft);
    if (rename(draft, path) < 0 || disk_sync_path(k->path) < 0)
        return error_set_errno(error, "cannot write %s", path);
    return 0;
}

static bool has_version(struct keyring *k, const char *name, const uint8_t *bytes) {
    return keyring_find(k, slice_from_string(name), fingerprint(bytes), &(struct seal_key){0});
}

static int add_version(struct keyring *k, const char *name, const uint8_t *bytes, bool is_newest,
                       struct error *error) {
    ASSERT(keyring_name_is_valid(slice_from_string(name)));
    if (has_version(k, name, bytes))
        return 0;
    if (keyring_is_credential(k->path))
        return error_set(error, EROFS,
                         "the keyring %s lacks %s" SUFFIX
                         ", and is read-only. Run 'trestle keyring "
                         "add %s --keyring FOLDER' for the folder that LoadCredential= names.",
                         k->path, name, name);

    g_autofree char *path = g_strdup_printf("%s/%s" SUFFIX, k->path, name);
    AUTO_BUFFER old = {0};
    int r = read_text(path, &old, error);
    if (r < 0 && r != -ENOENT)
        return r;
    struct slice others = without_byte_order_mark(buffer_slice(&old));
    AUTO_BUFFER text = {0};
    if (is_newest)
        buffer_add(&text, others);
    if (text.size > 0 && text.data[text.size - 1] != '\n')
        buffer_add_byte(&text, '\n');
    buffer_printf(&text, "# version %08x\n", fingerprint(bytes));
    text_add_base64(&text, slice_make(bytes, SEAL_KEY_BYTES));
    buffer_add_byte(&text, '\n');
    if (!is_newest)
        buffer_add(&text, others);
    if (text.size > FILE_BYTES_MAX)
        return error_set(error, EFBIG, "the key file %s is full; remove versions not in use", path);
    return replace_file(k, path, buffer_slice(&text), error) ?: keyring_reload(k, error);
}

int keyring_add(struct keyring *k, const char *name, uint32_t *ret_id, struct error *error) {
    struct seal_key key = seal_key_generate(0);
    if (ret_id)
        *ret_id = fingerprint(key.bytes);
    return add_version(k, name, key.bytes, true, error);
}

int keyring_merge(struct keyring *k, const char *name, struct slice versions, struct error *error) {
    const uint8_t(*all)[SEAL_KEY_BYTES] = (const void *)versions.data;
    size_t count = versions.size / SEAL_KEY_BYTES;
    size_t first_newer = count;
    while (first_newer > 0 && !has_version(k, name, all[first_newer - 1]))
        first_newer--;
    int r = 0;
    for (size_t i = first_newer; r == 0 && i-- > 0;)
        r = add_version(k, name, all[i], false, error);
    for (size_t i = first_newer; r == 0 && i < count; i++)
        r = add_version(k, name, all[i], true, error);
    return r;
}
