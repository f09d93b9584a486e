#include "storage/store_overlay.h"

#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#define GROUPS_PER_TRANSACTION 2048

/* The key comes first, so a row serves as its own key in a hash table. */
struct row {
    struct store_key key;
    bool is_deleted;
    bool is_fresh; /* No older layer has it. */
    uint32_t size;
    _Alignas(uint64_t) char value[];
};

struct changes {
    GHashTable *rows;
    /* The row last found in each table, or NULL. A batch's messages mostly share their rows. */
    struct row *recent[UINT8_MAX + 1];
    GTree *ordered;
    GArray *deleted; /* struct store_range */
    size_t bytes;
    /* Once it is frozen and being written: the rows in order, and how far groups have got. */
    const struct row **sorted;
    guint count;
    guint next_group;
};

struct overlay {
    struct store *store;
    struct store_txn *view;
    struct changes active;
    struct changes frozen;
};

static guint hash_key(const void *key) {
    return (guint)XXH3_64bits(key, sizeof(struct store_key));
}

static gboolean equal_keys(const void *a, const void *b) {
    return memcmp(a, b, sizeof(struct store_key)) == 0;
}

static int compare_keys(const void *a, const void *b, void *unused) {
    return memcmp(a, b, sizeof(struct store_key));
}

static struct slice value_of(const struct row *row) {
    return row->is_deleted ? (struct slice){0} : slice_make(row->value, row->size);
}

static struct changes changes_new(void) {
    return (struct changes){
        .rows = g_hash_table_new_full(hash_key, equal_keys, g_free, NULL),
        .ordered = g_tree_new_with_data(compare_keys, NULL),
        .deleted = g_array_new(false, false, sizeof(struct store_range)),
    };
}

static void changes_free(struct changes *c) {
    g_clear_pointer(&c->sorted, g_free);
    g_clear_pointer(&c->ordered, g_tree_unref);
    g_clear_pointer(&c->rows, g_hash_table_unref);
    g_clear_pointer(&c->deleted, g_array_unref);
}

struct overlay *overlay_new(struct store *store) {
    struct overlay *o = g_new0(struct overlay, 1);
    o->store = store;
    o->view = store_begin_read(store);
    o->active = changes_new();
    return o;
}

void overlay_free(struct overlay *o) {
    store_end_read(o->view);
    changes_free(&o->active);
    changes_free(&o->frozen);
    g_free(o);
}

struct store *overlay_store(const struct overlay *o) {
    return o->store;
}

static struct row *find_active(struct overlay *o, const struct store_key *key) {
    struct row **recent = &o->active.recent[key->table];
    if (!*recent || !equal_keys(*recent, key))
        *recent = g_hash_table_lookup(o->active.rows, key);
    return *recent;
}

struct slice overlay_get(struct overlay *o, struct store_key key) {
    const struct row *row = find_active(o, &key);
    if (!row && o->frozen.rows)
        row = g_hash_table_lookup(o->frozen.rows, &key);
    return row ? value_of(row) : store_get(o->view, key);
}

static bool is_ordered(const struct store_key *key) {
    return key->table == TABLE_FAILURES ||
           (key->table >= TABLE_LEDGER && key->table <= TABLE_CENSUS) ||
           (key->table >= TABLE_WAITING && key->table <= TABLE_ALIVE);
}

/* It replaces `old`, if there is one. */
static struct row *add_row(struct overlay *o, const struct store_key *key, const struct row *old,
                           const char *value, size_t size) {
    struct row *row = g_malloc(sizeof *row + size);
    *row = (struct row){.key = *key, .size = size, .is_fresh = old && old->is_fresh};
    if (size > 0)
        memcpy(row->value, value, size);
    o->active.bytes += old ? size - old->size : sizeof *row + size;
    if (is_ordered(key)) /* First, while the row that it replaces is still there. */
        g_tree_replace(o->active.ordered, row, row);
    g_hash_table_add(o->active.rows, row);
    o->active.recent[row->key.table] = row;
    return row;
}

void overlay_put(struct overlay *o, struct store_key key, struct slice value) {
    struct row *old = find_active(o, &key);
    if (old && !old->is_deleted && old->size == value.size)
        memmove(old->value, value.data, value.size);
    else
        add_row(o, &key, old, value.data, value.size);
}

void overlay_insert(struct overlay *o, struct store_key key, struct slice value) {
    const struct row *deleted = find_active(o, &key);
    bool is_fresh = !deleted;
    add_row(o, &key, deleted, value.data, value.size)->is_fresh = is_fresh;
}

void overlay_delete(struct overlay *o, struct store_key key) {
    const struct row *old = find_active(o, &key);
    if (!old || !old->is_fresh) {
        add_row(o, &key, old, NULL, 0)->is_deleted = true;
        return;
    }
    o->active.bytes -= sizeof *old + old->size;
    if (is_ordered(&key))
        g_tree_remove(o->active.ordered, &key);
    g_hash_table_remove(o->active.rows, &key);
    o->active.recent[key.table] = NULL;
}

struct slice overlay_next(struct overlay *o, struct store_range *range) {
    for (;;) {
        /* Each newer layer can only bring the end of the search nearer, or take the same key. */
        struct store_range found = *range;
        struct slice value = store_next(o->view, &found);
        struct store_key end = value.data ? found.first : range->end;
        bool has_row = value.data;
        GTree *layers[] = {o->frozen.ordered, o->active.ordered};
        for (size_t i = 0; i < G_N_ELEMENTS(layers); i++) {
            GTreeNode *node = layers[i] ? g_tree_lower_bound(layers[i], &range->first) : NULL;
            const struct row *row = node ? g_tree_node_value(node) : NULL;
            if (row && compare_keys(row, &end, NULL) < 0) {
                end = store_key_after(row->key);
                value = value_of(row);
                has_row = true;
            }
        }
        range->first = end;
        if (value.data || !has_row)
            return value;
    }
}

void overlay_delete_range(struct overlay *o, struct store_range range) {
    g_array_append_val(o->active.deleted, range);
    o->active.bytes += sizeof range;
}

void overlay_expect(struct overlay *o, size_t bytes) {
    o->active.bytes += bytes;
}

size_t overlay_bytes(const struct overlay *o) {
    return o->active.bytes;
}

void overlay_freeze(struct overlay *o) {
    ASSERT(!o->frozen.rows);
    o->frozen = o->active;
    o->active = changes_new();
}

static int compare_rows(const void *a, const void *b) {
    return memcmp(*(const void *const *)a, *(const void *const *)b, sizeof(struct store_key));
}

static void sort_frozen(struct changes *c) {
    if (c->sorted)
        return;
    c->sorted = (const struct row **)g_hash_table_get_keys_as_array(c->rows, &c->count);
    qsort(c->sorted, c->count, sizeof(void *), compare_rows);
    while (c->next_group < c->count && c->sorted[c->next_group]->key.table < TABLE_GROUPS)
        c->next_group++;
}

void overlay_omit_bus(struct overlay *o, uint64_t bus) {
    struct changes *c = &o->frozen;
    sort_frozen(c);
    struct store_key owned = store_key(TABLE_GROUPS, bus, 0);
    guint kept = c->next_group;
    for (guint i = kept; i < c->count; i++) {
        if (memcmp(c->sorted[i]->key.owner, owned.owner, sizeof owned.owner) != 0)
            c->sorted[kept++] = c->sorted[i];
    }
    c->count = kept;
}

static bool is_group_at(const struct changes *c, guint i) {
    return i < c->count && c->sorted[i]->key.table == TABLE_GROUPS;
}

static void put_next_groups(struct store_txn *txn, void *argument) {
    const struct changes *c = argument;
    for (guint i = c->next_group; i < c->next_group + GROUPS_PER_TRANSACTION; i++)
        store_put(txn, c->sorted[i]->key, value_of(c->sorted[i]));
}

int overlay_write_groups(struct overlay *o, struct error *error) {
    struct changes *c = &o->frozen;
    sort_frozen(c);
    /* The last few go with the checkpoint itself. */
    for (; is_group_at(c, c->next_group + GROUPS_PER_TRANSACTION);
         c->next_group += GROUPS_PER_TRANSACTION) {
        int r = store_write(o->store, put_next_groups, c, error);
        if (r < 0)
            return r;
    }
    return 0;
}

void overlay_write_frozen(struct overlay *o, struct store_txn *txn) {
    struct changes *c = &o->frozen;
    sort_frozen(c);
    for (guint i = 0; i < c->count; i++) {
        const struct row *row = c->sorted[i];
        if (row->is_deleted)
            store_delete_range(txn, (struct store_range){row->key, store_key_after(row->key)});
        else if (i >= c->next_group || !is_group_at(c, i))
            store_put(txn, row->key, value_of(row));
    }
    for (guint i = 0; i < c->deleted->len; i++)
        store_delete_range(txn, g_array_index(c->deleted, struct store_range, i));
}

void overlay_refresh(struct overlay *o) {
    store_end_read(o->view);
    o->view = store_begin_read(o->store);
}

int overlay_compact_store(struct overlay *o, struct error *error) {
    store_end_read(o->view);
    int r = store_compact(o->store, error);
    o->view = store_begin_read(o->store);
    return r;
}

void overlay_thaw(struct overlay *o) {
    overlay_refresh(o);
    changes_free(&o->frozen);
}
