/* What a power cut would be allowed to undo.
 *
 * A simulated machine is a folder:
 *
 *   disk/      the files under test
 *   ledgers/   for each file or directory that changed, a ledger named by its inode number
 *   removed/   whatever lost its name, by inode number, which is therefore never used again
 *
 * A ledger is | bounds | change, saved bytes | change, saved bytes | ...  A change is entered
 * before it is made, and counts only once the bounds cover it, so SIGKILL may come at any moment.
 * Ledgers outlive the process, as the page cache does. Callers do their own locking. */
#pragma once

#include "base/macros.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>

#define SECTOR_BYTES ((uint64_t)512)

/* A simulator that has lost track must not let a test pass. */
#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition))                                                                          \
            g_error("powercut: %s: %s", #condition, g_strerror(errno));                            \
    } while (0)

enum change_kind {
    CHANGE_BYTES,   /* A write, or a change of size. The bytes that it destroys are saved. */
    CHANGE_DURABLE, /* The range was written through an O_DSYNC descriptor. */
    CHANGE_NAMES,   /* In a directory. */
};

struct change {
    enum change_kind kind;
    uint64_t offset;
    uint64_t length;
    uint64_t old_size;
    uint64_t saved_bytes; /* Less than `length` where the range passed the end of the file. */

    /* Creation has no `from`, removal has no `to`, and a rename has both. */
    char from[NAME_MAX + 1];
    char to[NAME_MAX + 1];
    ino_t removed; /* What the change took a name from, or 0. */
};

/* The caller frees these. */
char *ledger_path(const char *machine, ino_t inode);
char *removed_path(const char *machine, ino_t inode);

void ledger_append(const char *machine, ino_t inode, const struct change *change,
                   const void *saved);

/* Marks the changes entered so far, for ledger_settle(). */
uint64_t ledger_mark(const char *machine, ino_t inode);

/* Forgets the changes before `mark`: they are durable. */
void ledger_settle(const char *machine, ino_t inode, uint64_t mark);

/* The unsettled changes, oldest first, each followed in memory by its saved bytes. The array owns
 * them. */
GPtrArray *ledger_read(const char *machine, ino_t inode);
