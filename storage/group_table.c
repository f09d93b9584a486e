#include "storage/group_table.h"

struct group_row {
    struct group_place now;
    struct group_place earlier;
};

static struct store_key row_key(uint64_t bus, const uint8_t key[GROUP_KEY_BYTES]) {
    struct store_key row = store_key(TABLE_GROUPS, bus, 0);
    memcpy(row.item, key, GROUP_KEY_BYTES);
    return row;
}

struct group_place group_table_find(struct overlay *o, uint64_t bus,
                                    const uint8_t key[GROUP_KEY_BYTES], uint64_t end_offset) {
    struct group_row group = {0};
    struct slice row = overlay_get(o, row_key(bus, key));
    if (row.size == sizeof group)
        memcpy(&group, row.data, sizeof group);
    return group.now.last_offset < end_offset ? group.now : group.earlier;
}

struct group_place group_table_advance(struct overlay *o, uint64_t bus,
                                       const uint8_t key[GROUP_KEY_BYTES], uint64_t offset,
                                       uint64_t kept_offset) {
    struct store_key row = row_key(bus, key);
    bool is_first;
    struct group_row *group = overlay_edit(o, &row, sizeof *group, &is_first);
    if (is_first && group->now.last_offset >= offset)
        group->now = group->earlier;
    if (is_first)
        group->earlier = group->now;
    /* Whether the sweep has come by yet must make no difference. */
    struct group_place before =
        group->now.last_offset < kept_offset ? (struct group_place){0} : group->now;
    group->now = (struct group_place){before.sequence + 1, offset};
    return before;
}

struct slice group_table_rewind(struct slice row, uint64_t end_offset, struct arena *arena) {
    struct group_row group;
    if (row.size != sizeof group)
        return row;
    memcpy(&group, row.data, sizeof group);
    if (group.now.last_offset < end_offset)
        return row;
    group.now = group.earlier;
    return arena_copy(arena, slice_make(&group, sizeof group));
}

static bool is_forgotten(struct slice value, const void *kept_offset) {
    struct group_row group;
    ASSERT(value.size == sizeof group);
    memcpy(&group, value.data, sizeof group);
    return group.now.last_offset < *(const uint64_t *)kept_offset;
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
