/* Applied entries that a member still needs, once they no longer fit in memory. They are kept in a
 * ring in a scratch file, which is never synced and never read after a restart. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "storage/journal.h"

struct overflow {
    const char *path;
    uint64_t bytes_max;
    int fd; /* -1 while it is empty. */
    GArray
        *positions; /* uint64_t: of each entry, and then the end. Those before `head` are gone. */
    guint head;
    struct buffer unwritten;
};

void overflow_init(struct overflow *o, const char *path, uint64_t bytes_max);
void overflow_free(struct overflow *o);

static inline size_t overflow_count(const struct overflow *o) {
    return o->positions->len - 1 - o->head;
}

/* False if it is full. */
MUST_USE bool overflow_push(struct overflow *o, const struct journal_entry *entry);

/* Writes what was pushed. After a failure everything must be dropped. */
MUST_USE bool overflow_flush(struct overflow *o);

/* Drops the oldest `count`. */
void overflow_drop(struct overflow *o, size_t count);

/* Reads the n-th oldest into `arena`. False if it is damaged. */
MUST_USE bool overflow_read(const struct overflow *o, size_t n, struct arena *arena,
                            struct journal_entry *ret);
