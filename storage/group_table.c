#include "storage/group_table.h"

#include "storage/slot_memory.h"

/* With the row's checksum and LMDB's page header, just under 4 KiB. */
#define ROW_GROUPS_MAX 127
/* For each group that has changed, a save tidies this many slots. That outruns the trails' growth,
 * and keeps them within three entries for a group. */
#define TIDIED_SLOTS_PER_CHANGE 2
#define TIDIED_SLOTS_AFTER_EXPIRY 65536
/* For the groups that can arrive by the next checkpoint, and the changed ones that spilling leaves.
 */
#define HEADROOM_BYTES (OVERLAY_BYTES_MAX * 3 / 2)

struct group_shards {
    struct group_shard at[GROUP_SHARDS];
    uint32_t trail_lengths[GROUP_SHARDS]; /* In groups. */
};

/* It comes before a bus's trails, and shows whether any of their rows is missing. */
struct trails_head {
    uint64_t last_serial;
    uint64_t length;
};

/* A row on its way to a shard's trail. */
struct trail_writer {
    struct group_table *table;
    size_t shard;
    size_t count;
    struct group groups[ROW_GROUPS_MAX];
};

/* Serials start at 1. */
static struct store_key trail_key(uint64_t bus, size_t shard, uint64_t serial) {
    return store_key_of_pair(TABLE_GROUP_TRAILS, bus, shard, serial);
}

static struct store_key head_key(uint64_t bus) {
    return trail_key(bus, 0, 0);
}

static struct store_key spilled_key(uint64_t bus, const void *key) {
    struct store_key row = store_key(TABLE_GROUPS, bus, 0);
    memcpy(row.item, key, GROUP_KEY_BYTES);
    return row;
}

static struct group_key key_of(const uint8_t bytes[GROUP_KEY_BYTES]) {
    struct group_key key;
    memcpy(&key, bytes, sizeof key);
    return key;
}

static struct group_place place_in(struct slice row) {
    struct group_place place = {0};
    ASSERT(!row.data || row.size == sizeof place);
    if (row.data)
        memcpy(&place, row.data, sizeof place);
    return place;
}

static struct group_place find_spilled(const struct group_table *t, const uint8_t *key) {
    return t->has_spilled ? place_in(overlay_get(t->overlay, spilled_key(t->bus, key)))
                          : (struct group_place){0};
}

static void allocate(struct group_table *t) {
    t->shards = slot_memory_new(BUDGET_GROUPS, sizeof *t->shards);
}

static void load_shard(struct group_table *t, struct store_txn *txn, size_t number) {
    struct store_range range = {trail_key(t->bus, number, 1), trail_key(t->bus, number + 1, 0)};
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct slice));
    size_t length = 0;
    for (struct slice row; (row = store_next(txn, &range)).data;) {
        g_array_append_val(rows, row);
        length += row.size / sizeof(struct group);
    }
    t->shards->trail_lengths[number] = length;

    /* Groups come in the order of their slots, so they would pile up in a table that had to grow.
     */
    struct group_shard *shard = &t->shards->at[number];
    group_shard_resize(shard, length - length / 3);
    for (guint i = 0; i < rows->len; i++) {
        struct group group;
        for (struct slice row = g_array_index(rows, struct slice, i); row.size >= sizeof group;) {
            memcpy(&group, slice_take(&row, sizeof group).data, sizeof group);
            group_shard_find_or_add(shard, group.key)->place = group.place;
        }
    }
    if (shard->used < length - length / 3)
        group_shard_resize(shard, shard->used);
}

static uint64_t measure_trails(const struct group_table *t) {
    uint64_t length = 0;
    for (size_t i = 0; i < GROUP_SHARDS; i++)
        length += t->shards->trail_lengths[i];
    return length;
}

void group_table_open(struct group_table *t, struct overlay *overlay, uint64_t bus) {
    *t = (struct group_table){.overlay = overlay, .bus = bus};
    struct store *store = overlay_store(overlay);
    AUTO_READ txn = store_begin_read(store);
    struct store_range spilled = store_all_items(TABLE_GROUPS, bus);
    /* Unlike a walk, a look-up notices a row whose key is damaged. */
    t->has_spilled = store_get(txn, spilled.first).data || store_next(txn, &spilled).data;

    struct trails_head head = {0};
    struct slice row = store_get(txn, head_key(bus));
    if (row.size == sizeof head)
        memcpy(&head, row.data, sizeof head);
    t->last_serial = head.last_serial;
    if (head.length == 0)
        return;
    allocate(t);
    for (size_t i = 0; i < GROUP_SHARDS; i++)
        load_shard(t, txn, i);
    if (measure_trails(t) != head.length)
        store_damaged(store, head_key(bus), "counts groups that are missing");
}

void group_table_close(struct group_table *t) {
    if (!t->shards)
        return;
    for (size_t i = 0; i < GROUP_SHARDS; i++)
        group_shard_clear(&t->shards->at[i]);
    slot_memory_free(BUDGET_GROUPS, g_steal_pointer(&t->shards), sizeof *t->shards);
}

void group_table_prefetch(const struct group_table *t, const uint8_t key[GROUP_KEY_BYTES]) {
    if (t->shards)
        group_shard_prefetch(&t->shards->at[key[0]], key_of(key));
}

struct group_place group_table_find(const struct group_table *t,
                                    const uint8_t key[GROUP_KEY_BYTES]) {
    const struct group *group =
        t->shards ? group_shard_find(&t->shards->at[key[0]], key_of(key)) : NULL;
    return group ? group->place : find_spilled(t, key);
}

struct group_place group_table_advance(struct group_table *t, const uint8_t key[GROUP_KEY_BYTES],
                                       uint64_t offset, uint64_t kept_offset) {
    if (!t->shards)
        allocate(t);
    struct group_shard *shard = &t->shards->at[key[0]];
    struct group *group = group_shard_find_or_add(shard, key_of(key));
    struct group_place before = group->place.sequence ? group->place : find_spilled(t, key);
    /* Whether it has been tidied away yet must make no difference. */
    if (before.last_offset < kept_offset)
        before = (struct group_place){0};
    group->place = (struct group_place){before.sequence + 1, offset};
    if (group_shard_mark_changed(shard, group)) {
        t->changed_count++;
        overlay_expect(t->overlay, TIDIED_SLOTS_PER_CHANGE * sizeof *group);
    }
    return before;
}

static void trail_flush(struct trail_writer *w) {
    struct group_table *t = w->table;
    if (w->count == 0)
        return;
    overlay_put(t->overlay, trail_key(t->bus, w->shard, ++t->last_serial),
                slice_make(w->groups, w->count * sizeof *w->groups));
    t->shards->trail_lengths[w->shard] += w->count;
    w->count = 0;
}

static void save_shard(struct group_table *t, size_t number) {
    struct trail_writer w;
    w.table = t;
    w.shard = number;
    w.count = 0;
    uint32_t at = 0;
    for (const struct group *group;
         (group = group_shard_take_changed(&t->shards->at[number], &at));) {
        w.groups[w.count++] = *group;
        if (w.count == ROW_GROUPS_MAX)
            trail_flush(&w);
    }
    trail_flush(&w);
}

static bool is_mostly_stale(const struct group_table *t, size_t number) {
    const struct group_shard *shard = &t->shards->at[number];
    size_t live_count = t->kept_offset == 0 ? shard->used : 0;
    for (uint32_t i = 0; t->kept_offset > 0 && i < shard->capacity; i++)
        live_count += shard->slots[i].place.last_offset >= t->kept_offset;
    return t->shards->trail_lengths[number] > 2 * live_count;
}

/* Drops the shard's trail, and marks the groups that stay, so that they start a new one. Returns
 * the number that were spilled. */
static size_t restart_trail(struct group_table *t, size_t number, bool spills) {
    struct group_shard *shard = &t->shards->at[number];
    overlay_delete_range(t->overlay,
                         (struct store_range){trail_key(t->bus, number, 1),
                                              trail_key(t->bus, number, t->last_serial + 1)});
    t->shards->trail_lengths[number] = 0;
    size_t kept_count = 0;
    size_t spilled_count = 0;
    for (struct group *group = shard->slots; group < shard->slots + shard->capacity; group++) {
        if (group->place.sequence == 0)
            continue;
        if (group->place.last_offset < t->kept_offset) {
            group->place.sequence = 0;
        } else if (spills && !group_shard_has_changed(shard, group)) {
            overlay_put(t->overlay, spilled_key(t->bus, &group->key),
                        slice_make(&group->place, sizeof group->place));
            group->place.sequence = 0;
            spilled_count++;
        } else {
            group_shard_mark_changed(shard, group);
            kept_count++;
        }
    }
    if (kept_count < shard->used)
        group_shard_resize(shard, kept_count);
    return spilled_count;
}

/* Goes on round the shards, for about as long as the changes took. */
static size_t tidy(struct group_table *t, size_t spill_count) {
    size_t slots_left = TIDIED_SLOTS_PER_CHANGE * t->changed_count +
                        (t->unexpired_count > 0 ? TIDIED_SLOTS_AFTER_EXPIRY : 0);
    size_t spilled_count = 0;
    for (size_t n = 0; n < GROUP_SHARDS && (n < spill_count || slots_left > 0); n++) {
        size_t number = t->next_to_tidy++;
        size_t capacity = t->shards->at[number].capacity;
        slots_left -= MIN(slots_left, capacity);
        t->unexpired_count -= t->unexpired_count > 0;
        if (capacity > 0 && (n < spill_count || is_mostly_stale(t, number)))
            spilled_count += restart_trail(t, number, n < spill_count);
    }
    t->has_spilled |= spilled_count > 0;
    return spilled_count;
}

size_t group_table_count_excess(void) {
    size_t used = budget_used(BUDGET_GROUPS);
    size_t allowed = budget_size(BUDGET_GROUPS) - HEADROOM_BYTES;
    if (used <= allowed)
        return 0;
    size_t excess = MIN(used - allowed, HEADROOM_BYTES);
    return (excess * GROUP_SHARDS + used - 1) / used;
}

size_t group_table_save(struct group_table *t, uint64_t kept_offset, size_t spill_count) {
    if (kept_offset > t->kept_offset)
        t->unexpired_count = GROUP_SHARDS;
    t->kept_offset = kept_offset;
    if (!t->shards || t->changed_count + t->unexpired_count + spill_count == 0)
        return 0;
    size_t spilled_count = tidy(t, spill_count);
    for (size_t i = 0; i < GROUP_SHARDS; i++)
        save_shard(t, i);
    t->changed_count = 0;

    struct trails_head head = {t->last_serial, measure_trails(t)};
    overlay_put(t->overlay, head_key(t->bus), slice_make(&head, sizeof head));
    if (head.length == 0)
        group_table_close(t);
    return spilled_count;
}

static bool is_forgotten(struct slice row, const void *kept_offset) {
    return place_in(row).last_offset < *(const uint64_t *)kept_offset;
}

void group_table_sweep(struct store_txn *txn, uint64_t bus, uint64_t kept_offset, size_t rows_max,
                       uint8_t cursor[GROUP_KEY_BYTES]) {
    struct store_range range = store_all_items(TABLE_GROUPS, bus);
    memcpy(range.first.item, cursor, GROUP_KEY_BYTES);
    if (store_sweep(txn, &range, rows_max, is_forgotten, &kept_offset))
        memcpy(cursor, range.first.item, GROUP_KEY_BYTES);
    else
        memset(cursor, 0, GROUP_KEY_BYTES);
}

void group_table_abandon(struct store_txn *txn, uint64_t bus) {
    store_delete_range(txn, store_all_items(TABLE_GROUP_TRAILS, bus));
}
