#include "broker/backup/shelf.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "storage/disk.h"

#define MANIFEST_SUFFIX ".manifest"
#define PACKS_NAME "packs"
#define LOCK_NAME "lock"
#define DRAFT_NAME "manifest.new"

bool shelf_is_at(const char *path) {
    g_autofree char *packs = g_build_filename(path, PACKS_NAME, NULL);
    g_autoptr(GArray) numbers = disk_list_numbered(path, MANIFEST_SUFFIX);
    return access(packs, F_OK) == 0 || (numbers && numbers->len > 0);
}

/* Some file systems have no owners, and that must not stop a backup. */
void shelf_adopt(const struct shelf *s, const char *path) {
    (void)!disk_hand_over(path, s->path);
}

/* The packs' folder comes first, since it marks the folder as a shelf. */
static int furnish(const struct shelf *s, struct error *error) {
    if (g_mkdir_with_parents(s->path, 0700) < 0)
        return error_set_errno(error, "cannot create %s", s->path);
    int r = shelf_is_at(s->path) ? 0 : disk_check_empty(s->path, error);
    if (r == -ENOTEMPTY)
        return error_set(error, ENOTEMPTY,
                         "%s holds other files, and no backups; use an empty folder", s->path);
    if (r == 0 && disk_make_folder(s->packs_path) < 0)
        return error_set_errno(error, "cannot create %s", s->packs_path);
    shelf_adopt(s, s->packs_path);
    disk_sync_parents(s->path);
    return r;
}

/* A reader needs no lock on a copy that lacks the file. */
static int lock(struct shelf *s, bool writes, struct error *error) {
    g_autofree char *path = g_build_filename(s->path, LOCK_NAME, NULL);
    s->lock_fd = disk_open(path, writes ? O_RDWR | O_CREAT : O_RDONLY);
    if (s->lock_fd < 0)
        return !writes && errno == ENOENT ? 0 : error_set_errno(error, "cannot open %s", path);
    if (writes)
        shelf_adopt(s, path);
    if (flock(s->lock_fd, (writes ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0)
        return 0;
    return errno == EWOULDBLOCK
               ? error_set(error, EBUSY, "another trestle command is using the backups in %s",
                           s->path)
               : error_set_errno(error, "cannot lock %s", path);
}

int shelf_open(struct shelf *s, const char *path, enum shelf_use use, struct error *error) {
    *s = (struct shelf){.path = g_canonicalize_filename(path, NULL), .lock_fd = -1};
    s->packs_path = g_build_filename(s->path, PACKS_NAME, NULL);
    s->unfinished_path = g_build_filename(s->path, "unfinished", NULL);
    if (sodium_init() < 0)
        return error_set(error, EIO, "cannot start libsodium");
    int r = use == SHELF_ADD ? furnish(s, error) : 0;
    if (r == 0 && access(s->path, R_OK | X_OK) < 0)
        return error_set_errno(error, "cannot read %s", s->path);
    if (r == 0 && !shelf_is_at(s->path))
        return error_set(error, ENOENT, "%s holds no backups", s->path);
    r = r ?: lock(s, use != SHELF_READ, error);
    if (r < 0)
        return r;
    s->numbers = disk_list_numbered(s->path, MANIFEST_SUFFIX);
    if (!s->numbers)
        return error_set_errno(error, "cannot list %s", s->path);
    if (use != SHELF_ADD && shelf_last_made(s) == 0)
        return error_set(error, ENOENT, "%s holds no finished backup", s->path);
    return 0;
}

void shelf_close(struct shelf *s) {
    if (s->path)
        disk_close(&s->lock_fd);
    g_free(s->path);
    g_free(s->packs_path);
    g_free(s->unfinished_path);
    g_clear_pointer(&s->numbers, g_array_unref);
    sodium_memzero(s, sizeof *s);
}

uint64_t shelf_newest(const struct shelf *s) {
    return s->numbers->len > 0 ? shelf_number_at(s, s->numbers->len - 1) : 0;
}

/* The backup that an interrupted command was making, or 0. */
static uint64_t unfinished_number(const struct shelf *s) {
    g_autofree char *text = NULL;
    return g_file_get_contents(s->unfinished_path, &text, NULL, NULL)
               ? g_ascii_strtoull(text, NULL, 10)
               : 0;
}

uint64_t shelf_last_made(const struct shelf *s) {
    g_autoptr(GArray) ids = disk_list_numbered(s->packs_path, PACK_SUFFIX);
    uint64_t unfinished = unfinished_number(s);
    uint64_t last = shelf_newest(s);
    for (guint i = 0; ids && i < ids->len; i++) {
        uint64_t number = g_array_index(ids, uint64_t, i) / PACKS_PER_BACKUP_MAX;
        last = number == unfinished ? last : MAX(last, number);
    }
    return last;
}

char *shelf_manifest_path(const struct shelf *s, uint64_t number) {
    return g_strdup_printf("%s/%06" PRIu64 MANIFEST_SUFFIX, s->path, number);
}

static int read_file(const char *path, struct buffer *out, struct error *error) {
    AUTO_FD fd = disk_open(path, O_RDONLY | O_NONBLOCK);
    struct stat file;
    if (fd < 0 && errno == ENOENT)
        return error_set(error, ENOENT, "%s is missing", path);
    if (fd < 0 || fstat(fd, &file) < 0)
        return error_set_errno(error, "cannot read %s", path);
    if ((uint64_t)file.st_size > MANIFEST_BYTES_MAX)
        return error_set(error, EBADMSG, "%s is too large for the manifest of a backup", path);
    if (disk_read(fd, buffer_extend(out, file.st_size), file.st_size, 0) < 0)
        return error_set_errno(error, "cannot read %s", path);
    return 0;
}

static int find_key(struct shelf *s, const struct key_recipe *recipe, struct error *error) {
    if (s->has_key && memcmp(recipe, &s->recipe, sizeof *recipe) == 0)
        return 0;
    s->recipe = *recipe;
    int r = key_recipe_follow(recipe, s->passphrase, &s->key, error);
    s->has_key = r == 0;
    return r;
}

int shelf_read(struct shelf *s, uint64_t number, struct arena *arena, struct manifest *ret,
               struct error *error) {
    g_autofree char *path = shelf_manifest_path(s, number);
    AUTO_BUFFER file = {0};
    struct manifest_header header = {0};
    int r = read_file(path, &file, error)
                ?: manifest_read_header(buffer_slice(&file), path, &header, error);
    if (r == 0 && header.number != number)
        return error_set(error, EBADMSG,
                         "%s has been swapped or renamed: it is the manifest of backup %" PRIu64,
                         path, header.number);
    return r ?: find_key(s, &header.recipe, error)
             ?: manifest_open(buffer_slice(&file), &s->key, path, arena, ret, error);
}

int shelf_check_pack(const struct shelf *s, const struct pack_entry *entry,
                     const struct onlooker *onlooker, uint64_t *done_bytes, struct error *error) {
    AUTO_PACK pack = {0};
    int r = pack_open(&pack, s->packs_path, entry, error);
    while (r == 0 && pack.position < entry->size)
        r = onlooker_tell(onlooker, *done_bytes + pack.position, 0, error)
                ?: pack_read(&pack, &(struct slice){0}, error);
    *done_bytes += pack.position;
    return r;
}

static int write_whole(const struct shelf *s, const char *path, struct slice bytes,
                       struct error *error) {
    g_autofree char *draft = g_build_filename(s->path, DRAFT_NAME, NULL);
    AUTO_FD fd = disk_open(draft, O_WRONLY | O_CREAT | O_TRUNC);
    if (fd < 0 || disk_write(fd, bytes, 0) < 0)
        return error_set_errno(error, "cannot write %s", draft);
    shelf_adopt(s, draft);
    disk_sync(fd, draft);
    if (rename(draft, path) < 0 || disk_sync_path(s->path) < 0)
        return error_set_errno(error, "cannot create %s", path);
    return 0;
}

static int remove_file(const char *path, uint64_t *bytes, struct error *error) {
    struct stat file;
    if (stat(path, &file) < 0 || unlink(path) < 0)
        return errno == ENOENT ? 0 : error_set_errno(error, "cannot remove %s", path);
    *bytes += file.st_size;
    return 0;
}

static int sweep(const struct shelf *s, bool (*is_dead)(uint64_t id, void *argument),
                 void *argument, uint64_t *bytes, struct error *error) {
    g_autoptr(GArray) ids = disk_list_numbered(s->packs_path, PACK_SUFFIX);
    if (!ids)
        return error_set_errno(error, "cannot list %s", s->packs_path);
    int r = 0;
    for (guint i = 0; r == 0 && i < ids->len; i++) {
        g_autofree char *path = pack_path(s->packs_path, g_array_index(ids, uint64_t, i));
        if (is_dead(g_array_index(ids, uint64_t, i), argument))
            r = remove_file(path, bytes, error);
    }
    if (r == 0 && disk_sync_path(s->packs_path) < 0)
        return error_set_errno(error, "cannot sync %s", s->packs_path);
    return r;
}

static bool is_of_backup(uint64_t id, void *number) {
    return id / PACKS_PER_BACKUP_MAX == *(const uint64_t *)number;
}

/* The mark can outlast the making of its manifest. */
static int undo(const struct shelf *s, uint64_t number, struct error *error) {
    g_autofree char *path = shelf_manifest_path(s, number);
    bool was_made = number <= shelf_newest(s) || access(path, F_OK) == 0;
    uint64_t bytes = 0;
    return (was_made ? 0 : sweep(s, is_of_backup, &number, &bytes, error))
               ?: remove_file(s->unfinished_path, &bytes, error);
}

int shelf_begin(struct shelf *s, uint64_t *ret_number, struct error *error) {
    int r = undo(s, unfinished_number(s), error);
    *ret_number = shelf_last_made(s) + 1;
    if (r == 0 && *ret_number - 1 >= INT64_MAX / PACKS_PER_BACKUP_MAX)
        return error_set(error, ERANGE, "a file in %s has a number that no backup gave it",
                         s->path);
    g_autofree char *text = g_strdup_printf("%" PRIu64 "\n", *ret_number);
    return r ?: write_whole(s, s->unfinished_path, slice_from_string(text), error);
}

int shelf_commit(struct shelf *s, const struct manifest *m, struct error *error) {
    struct key_recipe recipe = s->has_key ? s->recipe : key_recipe_generate();
    int r = find_key(s, &recipe, error);
    if (r < 0)
        return r;
    g_autofree char *path = shelf_manifest_path(s, m->number);
    AUTO_BUFFER file = {0};
    manifest_seal(m, &recipe, &s->key, &file);
    AUTO_ARENA arena = {0};
    r = manifest_open(buffer_slice(&file), &s->key, path, &arena, &(struct manifest){0}, error);
    if (r == 0 && disk_sync_path(s->packs_path) < 0)
        return error_set_errno(error, "cannot sync %s", s->packs_path);
    r = r ?: write_whole(s, path, buffer_slice(&file), error);
    if (r < 0)
        return r;
    g_array_append_val(s->numbers, m->number);
    s->has_added = true;
    (void)unlink(s->unfinished_path);
    return 0;
}

void shelf_abandon(struct shelf *s, uint64_t number) {
    struct error ignored; /* The next backup tries again. */
    (void)undo(s, number, &ignored);
}

/* What the backups that stay have. */
struct keeping {
    GHashTable *packs;       /* By id. */
    GHashTable *master_keys; /* GBytes */
    bool has_locks;          /* The newest has. */
};

static GBytes *master_key_at(const struct manifest *m, size_t index) {
    struct slice bytes = ((const struct named_key *)m->summary.master_keys.items)[index].bytes;
    return g_bytes_new(bytes.data, bytes.size);
}

/* With a `reader` it reads its packs through. */
static int note_kept(struct shelf *s, uint64_t number, const struct onlooker *reader,
                     struct keeping *kept, struct error *error) {
    AUTO_ARENA arena = {0};
    AUTO_PACK pack = {0};
    struct manifest m = {0};
    uint64_t done_bytes = 0;
    int r = shelf_read(s, number, &arena, &m, error);
    const struct pack_entry *packs = m.packs.items;
    for (size_t i = 0; r == 0 && i < m.packs.count; i++) {
        bool is_new = g_hash_table_add(kept->packs, GSIZE_TO_POINTER(packs[i].id));
        if (reader)
            r = shelf_check_pack(s, &packs[i], reader, &done_bytes, error);
        else if (is_new)
            r = pack_open(&pack, s->packs_path, &packs[i], error);
    }
    for (size_t i = 0; r == 0 && i < m.summary.master_keys.count; i++)
        g_hash_table_add(kept->master_keys, master_key_at(&m, i));
    kept->has_locks = m.summary.locked_count > 0;
    return r;
}

static int check_keys_stay(struct shelf *s, uint64_t number, const struct keeping *kept,
                           struct error *error) {
    AUTO_ARENA arena = {0};
    struct manifest m = {0};
    int r = shelf_read(s, number, &arena, &m, error);
    const struct named_key *keys = m.summary.master_keys.items;
    for (size_t i = 0; r == 0 && i < m.summary.master_keys.count; i++) {
        g_autoptr(GBytes) key = master_key_at(&m, i);
        if (!g_hash_table_contains(kept->master_keys, key))
            return error_set(error, ENOKEY,
                             "backup %" PRIu64 " has a version of the master key '%.*s' that the "
                             "newer ones lack, and a locked bus or queue may need it",
                             number, SLICE_ARGS(keys[i].name));
    }
    return r == -EBADMSG ? 0 : r;
}

static bool is_not_needed(uint64_t id, void *needed) {
    return !g_hash_table_contains(needed, GSIZE_TO_POINTER(id));
}

int shelf_prune(struct shelf *s, size_t keep, const struct onlooker *onlooker, struct pruning *ret,
                struct error *error) {
    *ret = (struct pruning){0};
    size_t count = s->numbers->len - MIN(keep, s->numbers->len);
    g_autoptr(GHashTable) needed = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) master_keys =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    struct keeping kept = {needed, master_keys, false};
    uint64_t last = shelf_last_made(s);
    int r = last > shelf_newest(s) ? note_kept(s, last, NULL, &kept, error) : 0;
    for (size_t i = count; r == 0 && i < s->numbers->len; i++) {
        bool must_read = count > 0 && i + 1 == s->numbers->len && !s->has_added;
        r = note_kept(s, shelf_number_at(s, i), must_read ? onlooker : NULL, &kept, error);
    }
    for (size_t i = count; r == 0 && kept.has_locks && i > 0; i--)
        r = check_keys_stay(s, shelf_number_at(s, i - 1), &kept, error);
    if (r < 0) {
        g_strlcat(error->text, "; nothing was pruned", sizeof error->text);
        return r;
    }
    /* Oldest first, and before any pack, so that whatever is left at any moment is whole. */
    for (; r == 0 && ret->backup_count < count; ret->backup_count += r == 0) {
        g_autofree char *path = shelf_manifest_path(s, shelf_number_at(s, ret->backup_count));
        r = remove_file(path, &ret->bytes, error);
    }
    g_array_remove_range(s->numbers, 0, ret->backup_count);
    if (r == 0 && disk_sync_path(s->path) < 0)
        return error_set_errno(error, "cannot sync %s", s->path);
    return r ?: sweep(s, is_not_needed, needed, &ret->bytes, error);
}
