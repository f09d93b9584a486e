#include "broker/backup/verify.h"

/* Of a longer gap in the numbers, only the start is named. */
#define MISSING_NAMED_MAX 100

struct checking {
    struct shelf *shelf;
    const struct onlooker *onlooker;
    struct verdict *verdict;
    struct error *error;
    GHashTable *packs; /* By key: whether it is whole. Each is read once. */
    size_t rejected_count;
    size_t opened_count;
};

/* Damage goes into the verdict. */
static int read_pack(struct checking *c, const struct pack_entry *entry) {
    struct error cause;
    int r = shelf_check_pack(c->shelf, entry, c->onlooker, &c->verdict->bytes, &cause);
    g_autofree char *path = pack_path(c->shelf->packs_path, entry->id);
    c->verdict->file_count++;
    if (r == -ECANCELED)
        *c->error = cause;
    else if (r < 0)
        verdict_add(c->verdict, path, cause.text);
    return r;
}

static int check_packs(struct checking *c, const struct manifest *m) {
    bool is_whole = true;
    for (size_t i = 0; i < m->packs.count; i++) {
        const struct pack_entry *entry = (const struct pack_entry *)m->packs.items + i;
        g_autoptr(GBytes) key = g_bytes_new(entry->key.data, entry->key.size);
        if (!g_hash_table_contains(c->packs, key)) {
            int r = read_pack(c, entry);
            if (r == -ECANCELED)
                return r;
            g_hash_table_insert(c->packs, g_bytes_ref(key), r == 0 ? c : NULL);
        }
        is_whole &= g_hash_table_lookup(c->packs, key) != NULL;
    }
    if (is_whole)
        buffer_add(&c->verdict->whole_backups,
                   slice_make(&NUMBER((int64_t)m->number), sizeof(struct number)));
    return 0;
}

static int check_backup(struct checking *c, uint64_t number) {
    AUTO_ARENA arena = {0};
    struct manifest m;
    struct error cause;
    int r = shelf_read(c->shelf, number, &arena, &m, &cause);
    c->verdict->file_count++;
    c->opened_count += r == 0;
    if (r == 0)
        return check_packs(c, &m);
    if (r == -EKEYREJECTED && c->rejected_count++ == 0)
        *c->error = cause;
    g_autofree char *path = shelf_manifest_path(c->shelf, number);
    verdict_add(c->verdict, path, cause.text);
    return 0;
}

/* Pruning takes the oldest, so the numbers have no gaps. */
int verify_backups(struct shelf *shelf, const struct onlooker *onlooker, struct verdict *v,
                   struct error *error) {
    g_autoptr(GHashTable) packs =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    struct checking c = {shelf, onlooker, v, error, packs, 0, 0};
    uint64_t last = shelf_last_made(shelf);
    size_t count = shelf->numbers->len;
    int r = 0;
    for (size_t i = 0; r == 0 && i < count + (last > shelf_newest(shelf)); i++) {
        uint64_t number = i < count ? shelf_number_at(shelf, i) : last;
        uint64_t before = i > 0 ? shelf_number_at(shelf, i - 1) : number;
        for (uint64_t gap = 1; r == 0 && gap < MIN(number - before, MISSING_NAMED_MAX); gap++)
            r = check_backup(&c, before + gap);
        r = r ?: check_backup(&c, number);
    }
    return r == 0 && c.opened_count == 0 && c.rejected_count > 0 ? -EKEYREJECTED : r;
}
