/* It fills the folder as a node does that fetches a snapshot. */
#include "broker/backup/restore.h"

#include <ftw.h>
#include <sodium.h>
#include <stdio.h>

#include "storage/disk.h"
#include "storage/format.h"

#define WALK_DESCRIPTORS 8
/* Puts a masked offset past the end of any log. */
#define MASK_FLOOR (1ULL << 62)

struct restoring {
    const struct shelf *shelf;
    const struct manifest *manifest;
    const struct onlooker *onlooker;
    struct error *error;
    struct folder *folder;
    struct incoming *incoming;
    struct pack pack;
    uint64_t done_bytes;
    uint64_t total_bytes;
};

int restore_check_folder(const char *data_path, struct error *error) {
    int r = disk_check_empty(data_path, error);
    if (r == -ENOTEMPTY)
        g_strlcat(error->text, "; restore into an empty folder", sizeof error->text);
    return r == -ENOENT ? 0 : r;
}

static int read_frame(struct restoring *s, struct slice *ret) {
    uint64_t position = s->pack.position;
    int r = onlooker_tell(s->onlooker, s->done_bytes, s->total_bytes, s->error)
                ?: pack_read(&s->pack, ret, s->error);
    s->done_bytes += s->pack.position - position;
    return r;
}

static int misfit(const struct restoring *s) {
    return error_set(s->error, EBADMSG, "%s does not hold what its manifest says", s->pack.path);
}

static int restore_run(struct restoring *s, const struct run *run, uint64_t kept_offset) {
    int r = s->pack.path && s->pack.id == run->pack_id
                ? 0
                : pack_open(&s->pack, s->shelf->packs_path,
                            manifest_find_pack(s->manifest, run->pack_id), s->error);
    struct block_bounds bounds = {.end_offset = run->first_offset};
    for (s->pack.position = run->position; r == 0 && s->pack.position < run->end_position;) {
        struct slice frame = {0};
        for (r = read_frame(s, &frame); r == 0 && frame.size > 0;) {
            struct slice block;
            if (!frame_take_block(&frame, run->bus, &bounds, &block))
                return misfit(s);
            if (bounds.end_offset > kept_offset)
                r = incoming_add(s->incoming, run->bus, block, &(uint64_t){0}, s->error);
        }
    }
    return r == 0 && bounds.end_offset != run->end_offset ? misfit(s) : r;
}

static int restore_logs(struct restoring *s) {
    const struct manifest *m = s->manifest;
    const struct run *runs = m->runs.items;
    int r = 0;
    for (size_t i = 0, at = 0; r == 0 && i < m->summary.spans.count; i++) {
        const struct bus_span *span = (const struct bus_span *)m->summary.spans.items + i;
        r = incoming_find_end(s->incoming, span->bus, 0, &(uint64_t){0}, s->error);
        for (; r == 0 && at < m->runs.count && runs[at].bus == span->bus; at++)
            r = restore_run(s, &runs[at], span->bounds.kept_offset);
    }
    return r;
}

static int restore_rows_of(struct restoring *s, const struct pack_entry *entry) {
    int r = pack_open(&s->pack, s->shelf->packs_path, entry, s->error);
    while (r == 0 && s->pack.position < entry->size) {
        AUTO_ARENA arena = {0};
        struct slice frame = {0};
        struct list rows;
        r = read_frame(s, &frame);
        if (r < 0)
            return r;
        if (!frame_parse_rows(frame, &arena, &rows))
            return misfit(s);
        r = snapshot_store_rows(incoming_store(s->incoming), &rows, s->error);
    }
    return r;
}

/* It first looks at every pack, so that a missing one is named at once. */
static int restore_rows(struct restoring *s) {
    const struct list *list = &s->manifest->packs;
    const struct pack_entry *packs = list->items;
    int r = 0;
    for (size_t i = 0; r == 0 && i < list->count; i++)
        r = pack_open(&s->pack, s->shelf->packs_path, &packs[i], s->error);
    for (size_t i = 0; r == 0 && i < list->count; i++)
        r = packs[i].has_rows ? restore_rows_of(s, &packs[i]) : 0;
    return r;
}

/* Where the keyring and the backup share no version, nothing tells which is the newer. */
static int restore_key(const struct restoring *s, const struct named_key *keys, size_t count) {
    struct keyring *keyring = s->folder->keyring;
    g_autofree char *name = g_strndup(keys->name.data, keys->name.size);
    g_autofree char *path = g_strdup_printf("%s/%s.key", keyring_path(keyring), name);
    struct seal_key own;
    bool has_file = keyring_newest(keyring, keys->name, &own);
    bool shares_version = false;
    AUTO_BUFFER versions = {0};
    for (const struct named_key *key = keys; key < keys + count; key++) {
        shares_version |= keyring_find(keyring, key->name, key->version, &(struct seal_key){0});
        buffer_add(&versions, key->bytes);
    }
    int r = keyring_merge(keyring, name, buffer_slice(&versions), s->error);
    if (r == 0 && !has_file && disk_hand_over(path, keyring_path(keyring)) < 0)
        return error_set_errno(s->error, "cannot give %s to its folder's owner", path);
    if (r == 0 && has_file && !shares_version) {
        g_autofree char *text = g_strdup_printf(
            "the backup's version of the key '%s' is now the newest in %s, in place of %08x; "
            "if you had retired it, rotate that key again",
            name, path, own.id);
        s->onlooker->on_warning(s->onlooker->context, text);
    }
    return r;
}

static int restore_keys(const struct restoring *s) {
    const struct list *list = &s->manifest->summary.master_keys;
    const struct named_key *keys = list->items;
    int r = 0;
    for (size_t first = 0, end = 0; r == 0 && first < list->count; first = end) {
        while (end < list->count && slice_equal(keys[end].name, keys[first].name))
            end++;
        r = restore_key(s, &keys[first], end - first);
    }
    return r;
}

static struct list forks_after(const struct backup_summary *summary, struct arena *arena) {
    const struct bus_span *spans = summary->spans.items;
    struct fork_end *ends = ARENA_NEW(arena, struct fork_end, summary->spans.count);
    for (size_t i = 0; i < summary->spans.count; i++)
        ends[i] = (struct fork_end){spans[i].bus, spans[i].bounds.end_offset};
    uint64_t mask;
    randombytes_buf(&mask, sizeof mask);

    const struct list *before = &summary->identity.forks;
    struct id_fork *forks = ARENA_NEW(arena, struct id_fork, before->count + 1);
    for (size_t i = 0; i < before->count; i++)
        forks[i] = ((const struct id_fork *)before->items)[i];
    forks[before->count] = (struct id_fork){true, summary->checkpoint.totals.last_number,
                                            slice_make(ends, summary->spans.count * sizeof *ends),
                                            MASK_FLOOR | mask % MASK_FLOOR};
    return LIST(forks, before->count + 1);
}

static int fill(struct restoring *s) {
    const struct backup_summary *summary = &s->manifest->summary;
    format_adopt(summary->format_version);
    if (disk_make_folder(s->folder->buses_path) < 0)
        return error_set_errno(s->error, "cannot create %s", s->folder->buses_path);
    int r = incoming_open(s->folder, NULL, &s->incoming, s->error);
    if (r < 0)
        return r;
    AUTO_ARENA arena = {0};
    struct identity identity = summary->identity;
    identity.forks = forks_after(summary, &arena);
    r = restore_rows(s) ?: restore_logs(s) ?: restore_keys(s);
    r = r
            ?: genesis_restore(s->folder, incoming_store(s->incoming), &identity,
                               &summary->checkpoint, s->error);
    r = r ?: incoming_commit(s->incoming, summary->spans.items, summary->spans.count, s->error);
    incoming_close(s->incoming);
    pack_close(&s->pack);
    return r ?: incoming_move_in(s->folder, s->error);
}

/* As a start would. */
static int try_out(const struct restoring *s) {
    struct node *n;
    int r = node_open(s->folder, &(struct access_key){0}, 0, &n, s->error);
    if (r < 0)
        return r;
    r = node_recover(n, s->error);
    node_close(n);
    return r;
}

/* nftw() passes no argument. */
static const struct folder *walked;

static int walk(const struct folder *folder,
                int (*visit)(const char *, const struct stat *, int, struct FTW *)) {
    walked = folder;
    g_autofree char *inside = g_strconcat(folder->path, "/.", NULL);
    return nftw(inside, visit, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS);
}

static bool is_ours(const char *path, const struct FTW *place) {
    return place->level > 0 && !g_str_has_prefix(path + strlen(walked->path), "/./" LOST_AND_FOUND);
}

static int hand_entry_over(const char *path, const struct stat *file, int type, struct FTW *place) {
    return is_ours(path, place) ? disk_hand_over(path, walked->path) : 0;
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *place) {
    bool is_mark = g_str_has_suffix(walked->restoring_path, path + place->base - 1);
    return is_ours(path, place) && !is_mark ? remove(path) : 0;
}

static int set_mark(const struct folder *f, struct error *error) {
    AUTO_FD fd = disk_open(f->restoring_path, O_WRONLY | O_CREAT | O_EXCL);
    if (fd < 0 || disk_sync_path(f->path) < 0)
        return error_set_errno(error, "cannot create %s", f->restoring_path);
    return 0;
}

static int conclude(const struct folder *f, struct error *error) {
    if (walk(f, hand_entry_over) < 0)
        return error_set_errno(error, "cannot give the files in %s to its owner", f->path);
    if (unlink(f->restoring_path) < 0 || disk_sync_path(f->path) < 0)
        return error_set_errno(error, "cannot remove %s", f->restoring_path);
    return 0;
}

static int restore_into(struct restoring *s, const char *keyring_path) {
    struct folder *f = s->folder;
    if (!genesis_is_due(f))
        return error_set(s->error, ENOTEMPTY, "a daemon has set %s up meanwhile", f->path);
    int r = set_mark(f, s->error);
    if (r < 0)
        return r;
    r = folder_open_keyring(f, keyring_path, s->error) ?: fill(s) ?: try_out(s) ?: conclude(f, s->error);
    if (r < 0 && walk(f, remove_entry) == 0 && disk_sync_path(f->path) == 0)
        (void)unlink(f->restoring_path);
    return r;
}

int restore_backup(const struct shelf *shelf, const struct manifest *manifest,
                   const char *data_path, const char *keyring_path, const struct onlooker *onlooker,
                   struct error *error) {
    struct restoring s = {.shelf = shelf,
                          .manifest = manifest,
                          .onlooker = onlooker,
                          .error = error,
                          .total_bytes = manifest_bytes(manifest)};
    int r = restore_check_folder(data_path, error) ?: folder_open(data_path, &s.folder, error);
    if (r != 0)
        return r;
    r = restore_into(&s, keyring_path);
    folder_close(s.folder);
    return r;
}
