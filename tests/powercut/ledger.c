#include "tests/powercut/ledger.h"

#include <fcntl.h>
#include <unistd.h>

/* Settled changes give their disk space back in steps of this size. */
#define RECLAIM_BYTES (16 * MiB)

struct bounds {
    uint64_t begin;
    uint64_t end;
};

char *ledger_path(const char *machine, ino_t inode) {
    return g_strdup_printf("%s/ledgers/%ju", machine, (uintmax_t)inode);
}

char *removed_path(const char *machine, ino_t inode) {
    return g_strdup_printf("%s/removed/%ju", machine, (uintmax_t)inode);
}

static int ledger_open(const char *machine, ino_t inode, struct bounds *ret) {
    g_autofree char *path = ledger_path(machine, inode);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    REQUIRE(fd >= 0);
    *ret = (struct bounds){sizeof *ret, sizeof *ret};
    REQUIRE(pread(fd, ret, sizeof *ret, 0) >= 0);
    return fd;
}

static void put(int fd, const void *bytes, size_t length, uint64_t offset) {
    REQUIRE(pwrite(fd, bytes, length, (off_t)offset) == (ssize_t)length);
}

static void get(int fd, void *bytes, size_t length, uint64_t offset) {
    REQUIRE(pread(fd, bytes, length, (off_t)offset) == (ssize_t)length);
}

void ledger_append(const char *machine, ino_t inode, const struct change *change,
                   const void *saved) {
    struct bounds bounds;
    int fd = ledger_open(machine, inode, &bounds);
    /* In a new ledger, a kill must not leave a hole where the bounds belong. */
    put(fd, &bounds, sizeof bounds, 0);
    put(fd, change, sizeof *change, bounds.end);
    put(fd, saved, change->saved_bytes, bounds.end + sizeof *change);
    bounds.end += sizeof *change + change->saved_bytes;
    put(fd, &bounds, sizeof bounds, 0);
    close(fd);
}

uint64_t ledger_mark(const char *machine, ino_t inode) {
    struct bounds bounds;
    close(ledger_open(machine, inode, &bounds));
    return bounds.end;
}

void ledger_settle(const char *machine, ino_t inode, uint64_t mark) {
    struct bounds bounds;
    int fd = ledger_open(machine, inode, &bounds);
    bool reclaim = mark / RECLAIM_BYTES > bounds.begin / RECLAIM_BYTES;
    bounds.begin = MAX(bounds.begin, mark);
    put(fd, &bounds, sizeof bounds, 0);
    if (reclaim)
        REQUIRE(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, sizeof bounds,
                          (off_t)(mark - sizeof bounds)) == 0);
    close(fd);
}

GPtrArray *ledger_read(const char *machine, ino_t inode) {
    struct bounds bounds;
    int fd = ledger_open(machine, inode, &bounds);
    GPtrArray *changes = g_ptr_array_new_with_free_func(g_free);
    for (uint64_t at = bounds.begin; at < bounds.end;) {
        struct change head;
        get(fd, &head, sizeof head, at);
        size_t length = sizeof head + head.saved_bytes;
        void *whole = g_malloc(length);
        get(fd, whole, length, at);
        g_ptr_array_add(changes, whole);
        at += length;
    }
    close(fd);
    return changes;
}
