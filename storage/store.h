/* The checkpointed state: checksummed rows in LMDB. Any thread may read; the checkpoint thread is
 * the only writer. A damaged row ends the process with a message that names it. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* The numbers are stored. */
enum store_table {
    TABLE_NODE = 1,      /* The folder's identity and its checkpoint. */
    TABLE_RESOURCES = 2, /* By resource: its definition. */
    TABLE_PROGRESS = 3,  /* By subscriber: its cursor. By queue: its totals. */
    TABLE_FAILURES = 4,  /* By subscriber and offset: an event that ran out of retries. */
    TABLE_LOGS = 5,      /* By bus: the bounds of its log and its deduplication window. */
    TABLE_EXTENTS = 6,   /* By bus and end offset: where a block lies. */
    TABLE_GROUPS = 7,    /* By bus and group hash: a spilled group's last record. */
    TABLE_DEDUP = 8,     /* By bus and chunk: deduplication keys in order of arrival. */
    /* A queue's, by its generation: broker/state/queue.h. */
    TABLE_WAITING = 9,
    TABLE_DELAYED = 10,
    TABLE_AGES = 11,
    TABLE_ALIVE = 12,
    TABLE_LEASES = 13,
    TABLE_CHAINS = 14,
    TABLE_LINKS = 15,
    TABLE_MOVED = 16,
    TABLE_LEDGER = 17,       /* By bus or queue: broker/state/ledger.h. */
    TABLE_DEPARTED = 18,     /* By bus: broker/state/departed.h. */
    TABLE_CENSUS = 19,       /* By bus: broker/state/census_row.h. */
    TABLE_GROUP_TRAILS = 20, /* By bus, shard and serial: storage/group_table.h. */
};

/* | table:1 | owner:8 | item:16 |, big-endian so that bytes sort as numbers do. */
struct store_key {
    uint8_t table;
    uint8_t owner[8];
    uint8_t item[16];
};

static inline struct store_key store_key(enum store_table table, uint64_t owner, uint64_t item) {
    struct store_key key = {.table = table};
    memcpy(key.owner, &(uint64_t){GUINT64_TO_BE(owner)}, sizeof owner);
    memcpy(key.item, &(uint64_t){GUINT64_TO_BE(item)}, sizeof item);
    return key;
}

static inline struct store_key store_key_of_pair(enum store_table table, uint64_t owner,
                                                 uint64_t first, uint64_t second) {
    struct store_key key = store_key(table, owner, first);
    memcpy(key.item + sizeof first, &(uint64_t){GUINT64_TO_BE(second)}, sizeof second);
    return key;
}

static inline struct store_key store_key_after(struct store_key key) {
    uint8_t *digit = (uint8_t *)&key + sizeof key;
    while (++*--digit == 0)
        continue;
    return key;
}

/* From `first` up to, and not including, `end`. */
struct store_range {
    struct store_key first;
    struct store_key end;
};

static inline struct store_range store_items(enum store_table table, uint64_t owner, uint64_t first,
                                             uint64_t end) {
    return (struct store_range){store_key(table, owner, first), store_key(table, owner, end)};
}

static inline struct store_range store_all_items(enum store_table table, uint64_t owner) {
    return (struct store_range){store_key(table, owner, 0), store_key(table, owner + 1, 0)};
}

static inline struct store_range store_whole_table(enum store_table table) {
    return (struct store_range){store_key(table, 0, 0), store_key(table + 1, 0, 0)};
}

struct store;
struct store_txn;

/* A draft is created if need be, and is durable only once it is closed. */
MUST_USE int store_open(const char *path, bool is_draft, struct store **ret, struct error *error);
/* It changes no file and takes no lock, so nothing may be writing. */
MUST_USE int store_open_read_only(const char *path, struct store **ret, struct error *error);
void store_close(struct store *s);

/* The file never shrinks by itself, though LMDB reuses its free pages. */
struct store_usage {
    uint64_t file_bytes;
    uint64_t used_bytes;
    uint64_t row_count;
};
struct store_usage store_usage(struct store *s);

/* Replaces the file with a copy that has no free pages. Nothing may be writing, and the caller must
 * not be reading; other readers wait. On failure nothing changes. */
MUST_USE int store_compact(struct store *s, struct error *error);

/* Ends the process over a row that is missing, or is not what its reader expects. */
_Noreturn void store_damaged(const struct store *s, struct store_key key, const char *what);

/* Drops the file's pages from this process, though not from the page cache. Without it, every page
 * ever read would stay in the daemon's resident size. */
void store_unmap(struct store *s);

/* A view of the last checkpoint. Values that it gives are valid until it ends. */
struct store_txn *store_begin_read(struct store *s);
void store_end_read(struct store_txn *txn);

static inline void store_end_read_at(struct store_txn **txn) {
    store_end_read(*txn);
}
#define AUTO_READ __attribute__((cleanup(store_end_read_at))) struct store_txn *

/* Absent if there is no such row. */
struct slice store_get(struct store_txn *txn, struct store_key key);

/* The value of the first row in `range`, or absent. It moves the range's start past that row. */
struct slice store_next(struct store_txn *txn, struct store_range *range);

/* The key of the row that store_next() has just given. */
static inline struct store_key store_key_before(struct store_key key) {
    uint8_t *digit = (uint8_t *)&key + sizeof key;
    while (--*--digit == UINT8_MAX)
        continue;
    return key;
}

static inline uint64_t store_key_owner(const struct store_key *key) {
    uint64_t owner;
    memcpy(&owner, key->owner, sizeof owner);
    return GUINT64_FROM_BE(owner);
}

/* The `first` or `second` of store_key_of_pair(). */
static inline uint64_t store_key_item(const struct store_key *key, size_t index) {
    uint64_t item;
    memcpy(&item, key->item + index * sizeof item, sizeof item);
    return GUINT64_FROM_BE(item);
}

/* Runs `fill` in a write transaction and commits it durably. On failure nothing changes. */
MUST_USE int store_write(struct store *s, void (*fill)(struct store_txn *txn, void *argument),
                         void *argument, struct error *error);

/* For `fill`. A failure makes the calls after it do nothing, and store_write() reports it. */
void store_put(struct store_txn *txn, struct store_key key, struct slice value);
void store_delete_range(struct store_txn *txn, struct store_range range);

/* Looks at up to `rows_max` rows and deletes those that `is_dead`. It moves the range's start to
 * where it stopped, or returns false if it reached the end. */
bool store_sweep(struct store_txn *txn, struct store_range *range, size_t rows_max,
                 bool (*is_dead)(struct slice value, const void *argument), const void *argument);
