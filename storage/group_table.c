#include "storage/group_table.h"

struct group_place group_table_advance(struct overlay *o, uint64_t bus,
                                       const uint8_t key[GROUP_KEY_BYTES], uint64_t offset,
                                       uint64_t kept_offset) {
    struct store_key row = store_key(TABLE_GROUPS, bus, 0);
    memcpy(row.item, key, GROUP_KEY_BYTES);
    struct group_place *place = overlay_edit(o, &row, sizeof *place);
    /* Whether the sweep has come by yet must make no difference. */
    struct group_place before = place->last_offset < kept_offset ? (struct group_place){0} : *place;
    *place = (struct group_place){before.sequence + 1, offset};
    return before;
}

static bool is_forgotten(struct slice value, const void *kept_offset) {
    struct group_place place;
    ASSERT(value.size == sizeof place);
    memcpy(&place, value.data, sizeof place);
    return place.last_offset < *(const uint64_t *)kept_offset;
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
