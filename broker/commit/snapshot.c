#include "broker/commit/snapshot.h"

#include <stdlib.h>

#define ROWS_PER_PIECE_MAX 8192

/* clang-format off */
static const struct shape shape_span = STRUCTURE_OF(struct bus_span,
    REQUIRED(bus, "bus", shape_counter),
    REQUIRED(bounds.kept_offset, "kept_offset", shape_counter),
    REQUIRED(bounds.end_offset, "end_offset", shape_counter));
const struct shape shape_bus_spans = LIST_OF(shape_span);

static const struct shape shape_row = STRUCTURE_OF(struct stored_row,
    REQUIRED(key, "k", shape_blob),
    REQUIRED(value, "v", shape_blob));
const struct shape shape_stored_rows = LIST_OF(shape_row);
/* clang-format on */

bool snapshot_is_ready(struct node *n, uint64_t *wanted_index) {
    if (!*wanted_index)
        n->wanted_checkpoint_index = *wanted_index = n->history->applied_index;
    return n->checkpointed_index >= *wanted_index;
}

void snapshot_open(struct snapshot *s, struct node *n) {
    *s = (struct snapshot){n, store_begin_read(n->home.store),
                           store_usage(n->home.store).file_bytes};
    n->snapshots_open++;
}

void snapshot_close(struct snapshot *s) {
    if (s->txn)
        s->node->snapshots_open--;
    g_clear_pointer(&s->txn, store_end_read);
}

bool snapshot_has_grown_store(const struct snapshot *s) {
    return s->txn && store_usage(s->node->home.store).file_bytes - s->opening_bytes >
                         s->node->home.folder->reserve_bytes / 4;
}

struct list snapshot_list_spans(struct store_txn *txn, struct arena *arena) {
    AUTO_BUFFER spans = {0};
    struct store_range range = store_whole_table(TABLE_LOGS);
    for (struct slice value; (value = store_next(txn, &range)).data;) {
        struct bus_row row;
        memcpy(&row, value.data, sizeof row);
        struct bus_span span = {true, store_key_owner(&range.first), row.log};
        buffer_add(&spans, slice_make(&span, sizeof span));
    }
    return LIST((void *)arena_copy(arena, buffer_slice(&spans)).data,
                spans.size / sizeof(struct bus_span));
}

static int compare_with_span(const void *bus, const void *span) {
    return COMPARE(*(const uint64_t *)bus, ((const struct bus_span *)span)->bus);
}

const struct bus_span *snapshot_find_span(const struct list *spans, uint64_t bus) {
    return spans->count == 0 ? NULL
                             : bsearch(&bus, spans->items, spans->count, sizeof(struct bus_span),
                                       compare_with_span);
}

struct list snapshot_read_rows(const struct snapshot *s, struct store_key first,
                               struct arena *arena) {
    struct store_range range = {first, snapshot_rows().end};
    struct stored_row *rows = ARENA_NEW(arena, struct stored_row, ROWS_PER_PIECE_MAX);
    size_t count = 0;
    size_t bytes = 0;
    for (struct slice value; count < ROWS_PER_PIECE_MAX && bytes < SNAPSHOT_PIECE_BYTES &&
                             (value = store_next(s->txn, &range)).data;) {
        struct store_key key = store_key_before(range.first);
        if (key.table == TABLE_NODE || key.table == TABLE_EXTENTS) {
            range.first = store_whole_table(key.table).end;
            continue;
        }
        rows[count++] =
            (struct stored_row){true, arena_copy(arena, slice_make(&key, sizeof key)), value};
        bytes += value.size;
    }
    return LIST(rows, count);
}

struct store_key stored_row_key(const struct stored_row *row) {
    struct store_key key;
    ASSERT(row->key.size == sizeof key);
    memcpy(&key, row->key.data, sizeof key);
    return key;
}

struct store_key snapshot_key_after(const struct list *rows) {
    return store_key_after(
        stored_row_key((const struct stored_row *)rows->items + rows->count - 1));
}

static void put_rows(struct store_txn *txn, void *argument) {
    const struct list *list = argument;
    const struct stored_row *rows = list->items;
    for (size_t i = 0; i < list->count; i++)
        store_put(txn, stored_row_key(&rows[i]), rows[i].value);
}

int snapshot_store_rows(struct store *store, const struct list *rows, struct error *error) {
    return store_write(store, put_rows, (void *)rows, error);
}
