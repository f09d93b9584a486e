/* One bus's records, in order. Offsets start at 0 and have no gaps.
 *
 * A record goes into the open block, which is sealed when it is full or a checkpoint comes. The log
 * writer stores sealed blocks, and the checkpoint syncs them and moves their extents to the store.
 * Each section below names the thread that may call it. */
#pragma once

#include "storage/block_cache.h"
#include "storage/keyring.h"
#include "storage/log_writer.h"
#include "storage/segment.h"
#include "storage/store.h"

/* What all logs share. */
struct log_home {
    struct folder *folder;
    struct store *store;
    struct log_writer *writer;
    struct block_cache *cache;
    struct seal_key vault_key;
    /* If set, it is told on a reader's thread that the block with that offset cannot be read. */
    void (*on_damage)(void *context, uint64_t bus, uint64_t offset);
    void *context;
    atomic_bool has_copies; /* Peers can fill the gap that a lost file leaves. */
};

/* The records that a log has: from `kept_offset` up to `end_offset`. */
struct log_bounds {
    uint64_t kept_offset;
    uint64_t end_offset;
};

struct bus_log {
    const struct log_home *home;
    uint64_t bus;
    char *path;
    int compression_level; /* These two may be changed before the first append. */
    size_t block_bytes;
    _Atomic uint64_t kept_offset;
    _Atomic uint64_t end_offset;
    _Atomic uint64_t break_offset;

    atomic_bool is_locked;          /* See storage/log_keys.h. */
    _Atomic uint64_t stored_bytes;  /* Of its segments. */
    _Atomic uint64_t refused_count; /* Entries that this node has failed since it started. */

    GMutex lock;
    GArray *keys; /* struct seal_key, oldest first */
    char master_name[KEY_NAME_CHARS_MAX + 1];
    GQueue blocks;   /* The newest, with no gaps, up to the open one. */
    GArray *extents; /* Stored since the last checkpoint. */

    /* The commit thread's. Appends show in the open block only at bus_log_publish(). */
    struct block *open;
    struct block_pen pen;
    char veil_head[SEAL_HEAD_BYTES]; /* Of the last sealed bodies in a veiled open block. */

    struct extent last_stored; /* The log writer's, which it changes under the lock. */
    bool skims;                /* The log writer's too, as of its last trial. */
    unsigned blocks_until_trial;
    uint64_t settled_offset; /* The checkpoint thread's: files before it are gone. */
};

/* The folder of a bus's segments. The caller frees it. */
char *bus_log_path(const struct folder *folder, uint64_t bus);

/* It starts locked. */
struct bus_log *bus_log_new(const struct log_home *home, uint64_t bus, struct log_bounds bounds);
struct bus_log *bus_log_ref(struct bus_log *log);
void bus_log_unref(struct bus_log *log);

/* Its bus has been deleted. Nothing more of it is written or read. */
static inline bool bus_log_is_abandoned(const struct bus_log *log) {
    return log->kept_offset == UINT64_MAX;
}

/* The commit thread */

static inline uint64_t bus_log_next_offset(const struct bus_log *log) {
    return log->pen.bounds.end_offset;
}

/* Copies the record, whose offset must be the next. In a locked log it must have a veil. */
void bus_log_append(struct bus_log *log, const struct record *record);

/* Shows the appended records to readers. While blocks are short of memory, it also seals. */
void bus_log_publish(struct bus_log *log);

/* Hands the open block to the log writer. */
void bus_log_seal(struct bus_log *log);

/* Seals, and lets the next record start a segment if the present one is large. What precedes it is
 * about to go. */
void bus_log_break(struct bus_log *log);

/* The log writer */

MUST_USE int bus_log_store(struct bus_log *log, const struct block *block, struct slice stored,
                           struct error *error);
void bus_log_evict(struct bus_log *log, struct block *block);

/* Any thread */

/* What its segments take, and the blocks that are on their way there. */
uint64_t bus_log_size(struct bus_log *log);

/* Makes a segment that has gone missing exist again, if it can be repaired. A lone node must rather
 * stall, since until a checkpoint its journal has the records. */
void bus_log_replace_missing(const struct bus_log *log, uint64_t segment);

/* The block that holds an offset. With a `block`, the caller owns a reference and may read `size`
 * bytes of it; with none, the block is at `extent`. The extent's bounds are set either way. */
struct block_place {
    struct block *block;
    size_t size;
    struct extent extent;
};

/* `offset` must be below the end. -ERANGE: it is no longer kept. */
MUST_USE int bus_log_locate(struct bus_log *log, uint64_t offset, struct block_place *ret,
                            struct error *error);

/* As segment_read(), for the sake of `offset`, and it reports damage to the log's home.
 * -ERANGE: the offset is no longer kept. */
MUST_USE int bus_log_load(struct bus_log *log, const struct extent *extent, uint64_t offset,
                          struct buffer *out, struct error *error);

/* The stored extent that holds `offset`, or else the next one. False if there is none. */
bool bus_log_find_extent(const struct bus_log *log, uint64_t offset, struct extent *ret);
/* The same in a view of the store. */
bool extent_find(struct store_txn *txn, uint64_t bus, uint64_t offset, struct extent *ret);
