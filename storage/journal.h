/* The journal: a ring of preallocated files that holds the Raft log since the last checkpoint.
 *
 * A write is a header and its entries, padded to 4 KiB, and is synced before the next begins.
 * One that does not fit in what is left of a file starts the next file.
 *
 *   | struct journal_header | struct journal_frame | bytes, padded to 8 | frame | ... | zeros |
 *
 * Nothing is erased: a write whose entries begin at an index already taken replaces the log from
 * there on.
 *
 * Positions count up for ever, so what an earlier lap left behind is in the wrong place. Checksums
 * are seeded with the folder's secret salt, so no payload can pass for a header. */
#pragma once

#include "base/error.h"
#include "base/histogram.h"
#include "base/slice.h"

#define JOURNAL_FILES 4
#define JOURNAL_PAGE_BYTES (4 * KiB)
#define JOURNAL_WRITE_BYTES_MAX (3 * MiB)
#define JOURNAL_FILE_BYTES_MIN (4 * MiB)
#define JOURNAL_FILE_BYTES_MAX (32 * MiB)
#define JOURNAL_MAGIC "TRJW"

/* How far a log goes. Of two, the one with the higher term, or else the higher index, has more. */
struct log_end {
    uint64_t term;
    uint64_t index;
};

static inline bool log_end_is_before(struct log_end a, struct log_end b) {
    return a.term < b.term || (a.term == b.term && a.index < b.index);
}

/* What a node must remember of elections. */
struct ballot {
    uint64_t term;
    uint64_t voted_for;
    /* It cut a write that it may have acknowledged, and that went no further than this. */
    struct log_end doubt;
};

struct journal_header {
    char magic[4];
    uint32_t version;
    uint32_t raft_group;
    uint32_t unused; /* Commands are sealed one by one. */
    uint64_t position;
    uint64_t serial; /* Counts writes. A header vouches for every write with a lower one. */
    uint64_t boot_nonce;
    uint64_t previous_checksum;
    uint64_t previous_index; /* Of the entry before this write's first. */
    struct ballot ballot;
    uint32_t entry_count;
    uint32_t body_bytes;
    uint64_t body_checksum;
    uint64_t checksum; /* Of the header up to here. */
};

struct journal_frame {
    uint64_t term;
    uint32_t type;
    uint32_t size;
};

struct journal_entry {
    uint64_t term;
    uint32_t type;
    struct slice bytes;
};

/* Fixed when the journal is created. */
struct journal_layout {
    uint64_t file_bytes;
    uint64_t salt;
};

/* A place between two writes, with all that is needed to go on from there. */
struct journal_mark {
    uint64_t position;
    uint64_t serial;
    uint64_t checksum;
    uint64_t index; /* Of the last entry before the mark. */
    struct ballot ballot;
};

struct journal {
    struct journal_layout layout;
    char *paths[JOURNAL_FILES];
    int fds[JOURNAL_FILES];
    uint64_t boot_nonce;
    struct journal_mark tail;
    uint64_t released_position; /* What lies before this may be overwritten. */
    bool tail_vouched;          /* The last write has no entries. */
    bool is_read_only;
    char *staging;
    struct histogram write_times; /* With the sync. */
};

struct recovered_entry {
    struct journal_entry entry;
    struct journal_mark mark; /* Before its write. */
};

/* The entries after a checkpoint. They borrow from `ring`. */
struct journal_recovery {
    GArray *entries;    /* struct recovered_entry */
    struct log_end cut; /* How far a bad last write may have gone. All zeros if there is none. */
    char *ring;
    size_t spent_position; /* From here up to the entry last taken, the ring is of no more use. */
};

/* Writes an empty journal into the folder `path`, durably. It starts at any mark at position 0. */
MUST_USE int journal_create(const char *path, const struct journal_layout *layout,
                            struct error *error);

MUST_USE int journal_open(const char *path, const struct journal_layout *layout,
                          struct journal **ret, struct error *error);
/* For journal_recover() alone, which then syncs nothing. */
MUST_USE int journal_open_read_only(const char *path, const struct journal_layout *layout,
                                    struct journal **ret, struct error *error);
void journal_close(struct journal *j);

/* Reads and syncs everything after `from`, gives the entries after `applied_index`, and sets the
 * tail. A torn last write is left out. -EBADMSG: a write is bad, though a later one vouches for it.
 * It never changes a file. */
MUST_USE int journal_recover(struct journal *j, const struct journal_mark *from,
                             uint64_t applied_index, struct journal_recovery *ret,
                             struct error *error);
/* Copies an entry's bytes. They must be taken in order, since the ring's memory is given back on
 * the way. */
GBytes *journal_recovery_take(struct journal_recovery *recovery, guint index);
void journal_recovery_free(struct journal_recovery *recovery);

/* What an entry adds to a write's body. */
static inline size_t journal_entry_bytes(size_t size) {
    return sizeof(struct journal_frame) + ROUND_UP(size, 8);
}

#define JOURNAL_BODY_BYTES_MAX (JOURNAL_WRITE_BYTES_MAX - sizeof(struct journal_header))

/* What a write takes of the ring. */
static inline size_t journal_write_bytes(size_t body_bytes) {
    return ROUND_UP(sizeof(struct journal_header) + body_bytes, JOURNAL_PAGE_BYTES);
}

static inline uint64_t journal_capacity(const struct journal *j) {
    return j->layout.file_bytes * JOURNAL_FILES;
}

/* Whether a write with this body fits, and leaves `spare_bytes` of the ring free. */
bool journal_has_room(const struct journal *j, size_t body_bytes, size_t spare_bytes);

/* Puts the entries, which must fit, after `previous_index`, with one write and one sync. A failure
 * ends the process. A write with no entries records the ballot, and vouches for the one before. */
void journal_write(struct journal *j, const struct ballot *ballot, uint64_t previous_index,
                   const struct journal_entry *entries, size_t count);

/* Lets what precedes a checkpointed mark be overwritten. */
void journal_release(struct journal *j, const struct journal_mark *mark);

/* For journal_recover.c. */
uint64_t journal_checksum(const struct journal *j, const void *bytes, size_t size);
struct journal_mark journal_mark_after(const struct journal_header *header);
