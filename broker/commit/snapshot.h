/* A view of one checkpoint that stays open while it is copied, to another node or to a backup. */
#pragma once

#include "broker/commit/node.h"
#include "storage/incoming.h"

/* About how much is read at a time. */
#define SNAPSHOT_PIECE_BYTES MiB

/* All zeros is a closed one. */
struct snapshot {
    struct node *node;
    struct store_txn *txn;
    uint64_t opening_bytes; /* Of the store's file. */
};

struct stored_row {
    bool set;
    struct slice key;
    struct slice value;
};

/* Lists of struct bus_span and struct stored_row. */
extern const struct shape shape_bus_spans, shape_stored_rows;

/* The rows that a snapshot carries are in this range, less the extents. */
static inline struct store_range snapshot_rows(void) {
    return (struct store_range){store_key(TABLE_NODE + 1, 0, 0), store_key(UINT8_MAX, 0, 0)};
}

/* These four are for the commit thread. */

/* Whether the store has all that had been applied at the first call, for which `*wanted_index` must
 * be 0. That call asks for a checkpoint. */
bool snapshot_is_ready(struct node *n, uint64_t *wanted_index);

void snapshot_open(struct snapshot *s, struct node *n);
void snapshot_close(struct snapshot *s);

/* While a snapshot is open, the store cannot reuse its pages. Whether that has cost much. */
bool snapshot_has_grown_store(const struct snapshot *s);

/* The rest are for any thread. */

/* Of struct bus_span, in order of number. */
struct list snapshot_list_spans(struct store_txn *txn, struct arena *arena);

/* NULL if there is none for that bus. */
const struct bus_span *snapshot_find_span(const struct list *spans, uint64_t bus);

/* The next of its rows from `first` on, whose values borrow from it. None: that was all. */
struct list snapshot_read_rows(const struct snapshot *s, struct store_key first,
                               struct arena *arena);

struct store_key stored_row_key(const struct stored_row *row);

/* Where to go on after these rows, of which there must be some. */
struct store_key snapshot_key_after(const struct list *rows);

/* Writes them to another store. */
MUST_USE int snapshot_store_rows(struct store *store, const struct list *rows, struct error *error);
