#include "tests/powercut/recorder.h"

#include "tests/powercut/ledger.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Time for other threads to send any reply that failed to wait for the doomed call. */
#define DYING_MICROSECONDS 20000

/* Held from entering a change until it is made, so a sync's mark covers only finished ones. */
static GMutex lock;
/* Lets the recorder's own file calls through. */
static __thread bool recording;

/* A watched file or directory, with the lock held. */
struct watch {
    const char *machine; /* NULL: not watched. */
    char path[PATH_MAX];
    struct stat status;
};

static void enter(void) {
    g_mutex_lock(&lock);
    recording = true;
}

static void leave(void) {
    recording = false;
    g_mutex_unlock(&lock);
}

static void watch_end(struct watch *watch) {
    int saved_errno = errno;
    if (watch->machine)
        leave();
    errno = saved_errno;
}

#define WATCH __attribute__((cleanup(watch_end))) struct watch

static void kill_if_due(const char *path) {
    static unsigned long seen;
    const char *setting = getenv("POWERCUT_KILL_AT");
    if (!setting)
        return;
    char *colon;
    unsigned long due = strtoul(setting, &colon, 10);
    REQUIRE(*colon == ':');
    if (strstr(path, colon + 1) && ++seen == due) {
        g_usleep(DYING_MICROSECONDS);
        REQUIRE(kill(getpid(), SIGKILL) == 0);
    }
}

/* Fills in the path and status. Signal handlers write to pipes, which get no further than fstat. */
static bool describe(struct watch *watch, int fd) {
    if (fstat(fd, &watch->status) < 0 ||
        !(S_ISREG(watch->status.st_mode) || S_ISDIR(watch->status.st_mode)))
        return false;
    char link[32];
    g_snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, watch->path, sizeof watch->path - 1);
    REQUIRE(length > 0);
    watch->path[length] = '\0';
    return true;
}

static bool watch_descriptor(struct watch *watch, int fd) {
    const char *machine = getenv("POWERCUT_MACHINE");
    if (recording || !machine || !describe(watch, fd) || !g_str_has_prefix(watch->path, machine) ||
        watch->path[strlen(machine)] != '/')
        return false;
    enter();
    watch->machine = machine;
    /* The size may have changed during the wait. */
    REQUIRE(fstat(fd, &watch->status) == 0);
    return true;
}

static int open_parent(int directory, const char *path) {
    g_autofree char *parent = g_path_get_dirname(path);
    return (int)syscall(SYS_openat, directory, parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static bool watch_parent(struct watch *watch, int directory, const char *path) {
    int fd = open_parent(directory, path);
    if (fd < 0)
        return false;
    bool watched = watch_descriptor(watch, fd);
    close(fd);
    return watched;
}

/* Where the range ends beyond the file, only what exists is saved. */
static void record_bytes(const struct watch *file, uint64_t offset, uint64_t length) {
    kill_if_due(file->path + strlen(file->machine));
    uint64_t size = (uint64_t)file->status.st_size;
    struct change change = {.kind = CHANGE_BYTES,
                            .offset = offset,
                            .length = length,
                            .old_size = size,
                            .saved_bytes = offset < size ? MIN(length, size - offset) : 0};
    g_autofree char *saved = g_malloc(change.saved_bytes);
    if (saved) {
        /* The caller's descriptor may be write-only or O_DIRECT. */
        int fd = open(file->path, O_RDONLY | O_CLOEXEC);
        REQUIRE(pread(fd, saved, change.saved_bytes, (off_t)offset) == (ssize_t)change.saved_bytes);
        close(fd);
    }
    ledger_append(file->machine, file->status.st_ino, &change, saved);
}

static void record_truncation(const struct watch *file, off_t size) {
    record_bytes(file, (uint64_t)size, (uint64_t)MAX(file->status.st_size - size, 0));
}

static void copy_name(char name[NAME_MAX + 1], const char *path) {
    g_autofree char *base = path ? g_path_get_basename(path) : NULL;
    g_strlcpy(name, base ? base : "", NAME_MAX + 1);
}

static void record_names(const struct watch *parent, const char *from, const char *to,
                         ino_t removed) {
    struct change change = {.kind = CHANGE_NAMES, .removed = removed};
    copy_name(change.from, from);
    copy_name(change.to, to);
    g_autofree char *path = g_build_filename(parent->path + strlen(parent->machine),
                                             to ? change.to : change.from, NULL);
    kill_if_due(path);
    ledger_append(parent->machine, parent->status.st_ino, &change, NULL);
}

/* 0 if there is no such entry. */
static ino_t inode_at(int directory, const char *path) {
    struct stat status;
    return fstatat(directory, path, &status, AT_SYMLINK_NOFOLLOW) == 0 ? status.st_ino : 0;
}

static int open_named(int directory, const char *path, int flags, mode_t mode) {
    WATCH parent = {0};
    if ((flags & O_CREAT) && watch_parent(&parent, directory, path) && !inode_at(directory, path))
        record_names(&parent, NULL, path, 0);
    return (int)syscall(SYS_openat, directory, path, flags, mode);
}

int recorder_open(int directory, const char *path, int flags, mode_t mode) {
    if (flags & O_TRUNC) {
        int fd = (int)syscall(SYS_openat, directory, path, O_PATH | O_CLOEXEC);
        WATCH file = {0};
        if (fd >= 0 && watch_descriptor(&file, fd))
            record_truncation(&file, 0);
        if (fd >= 0)
            close(fd);
    }
    return open_named(directory, path, flags, mode);
}

static bool syncs_count(const struct watch *watch) {
    const char *ignored = getenv("POWERCUT_IGNORE_SYNCS");
    return !ignored || !strstr(watch->path + strlen(watch->machine), ignored);
}

static ssize_t write_parts(int fd, const struct iovec *parts, int count, off_t offset) {
    return offset == AT_FILE_POSITION ? syscall(SYS_writev, fd, parts, count)
                                      : syscall(SYS_pwritev, fd, parts, count, offset, 0L);
}

ssize_t recorder_write(int fd, const struct iovec *parts, int count, off_t offset) {
    WATCH file = {0};
    if (!watch_descriptor(&file, fd))
        return write_parts(fd, parts, count, offset);

    int flags = fcntl(fd, F_GETFL);
    off_t start = offset == AT_FILE_POSITION ? lseek(fd, 0, SEEK_CUR) : offset;
    if (flags & O_APPEND)
        start = file.status.st_size;
    uint64_t length = 0;
    for (int i = 0; i < count; i++)
        length += parts[i].iov_len;
    record_bytes(&file, (uint64_t)start, length);

    ssize_t written = write_parts(fd, parts, count, offset);
    if (written > 0 && (flags & O_DSYNC) && syncs_count(&file)) {
        struct change durable = {
            .kind = CHANGE_DURABLE, .offset = (uint64_t)start, .length = (uint64_t)written};
        ledger_append(file.machine, file.status.st_ino, &durable, NULL);
    }
    return written;
}

int recorder_truncate(int fd, off_t size) {
    WATCH file = {0};
    if (watch_descriptor(&file, fd))
        record_truncation(&file, size);
    return (int)syscall(SYS_ftruncate, fd, size);
}

int recorder_allocate(int fd, int mode, off_t offset, off_t length) {
    WATCH file = {0};
    bool zeroes = mode & (FALLOC_FL_PUNCH_HOLE | FALLOC_FL_ZERO_RANGE);
    if (watch_descriptor(&file, fd))
        record_bytes(&file, (uint64_t)offset, zeroes ? (uint64_t)length : 0);
    return (int)syscall(SYS_fallocate, fd, mode, offset, length);
}

static bool sync_must_fail(const struct watch *watch) {
    g_autofree char *order = g_build_filename(watch->machine, "fail-sync", NULL);
    g_autofree char *text = NULL;
    return g_file_get_contents(order, &text, NULL, NULL) &&
           strstr(watch->path + strlen(watch->machine), text) && unlink(order) == 0;
}

int recorder_sync(int fd) {
    WATCH watch = {0};
    if (!watch_descriptor(&watch, fd))
        return (int)syscall(SYS_fsync, fd);
    if (sync_must_fail(&watch)) {
        errno = EIO;
        return -1;
    }
    uint64_t mark = ledger_mark(watch.machine, watch.status.st_ino);

    /* The real call gives the other threads a realistic time in which to write. */
    leave();
    int result = (int)syscall(SYS_fdatasync, fd);
    enter();

    kill_if_due(watch.path + strlen(watch.machine));
    if (result == 0 && syncs_count(&watch))
        ledger_settle(watch.machine, watch.status.st_ino, mark);
    return result;
}

int recorder_mkdir(int directory, const char *path, mode_t mode) {
    WATCH parent = {0};
    if (watch_parent(&parent, directory, path) && !inode_at(directory, path))
        record_names(&parent, NULL, path, 0);
    return (int)syscall(SYS_mkdirat, directory, path, mode);
}

static int move(int from_directory, const char *from, int to_directory, const char *to) {
    return (int)syscall(SYS_renameat2, from_directory, from, to_directory, to, 0);
}

/* Whether unlinkat() would succeed. If not, the real call gets to say why. */
static bool is_removable(const struct watch *parent, const char *path, int flags) {
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *full = g_build_filename(parent->path, name, NULL);
    g_autoptr(GDir) listing = g_dir_open(full, 0, NULL);
    if (flags & AT_REMOVEDIR)
        return listing && !g_dir_read_name(listing);
    return !listing && inode_at(AT_FDCWD, full);
}

int recorder_unlink(int directory, const char *path, int flags) {
    WATCH parent = {0};
    if (!watch_parent(&parent, directory, path) || !is_removable(&parent, path, flags))
        return (int)syscall(SYS_unlinkat, directory, path, flags);
    ino_t inode = inode_at(directory, path);
    record_names(&parent, path, NULL, inode);
    g_autofree char *kept = removed_path(parent.machine, inode);
    /* A kill in the middle of a rename can have left a link there, and then move() does nothing. */
    unlink(kept);
    return move(directory, path, AT_FDCWD, kept);
}

int recorder_rename(int from_directory, const char *from, int to_directory, const char *to) {
    WATCH parent = {0};
    if (watch_parent(&parent, to_directory, to) && inode_at(from_directory, from)) {
        g_autofree char *source = g_path_get_dirname(from);
        REQUIRE(inode_at(from_directory, source) == parent.status.st_ino);
        ino_t replaced = inode_at(to_directory, to);
        g_autofree char *kept = removed_path(parent.machine, replaced);
        if (replaced)
            REQUIRE(linkat(to_directory, to, AT_FDCWD, kept, 0) == 0 || errno == EEXIST);
        record_names(&parent, from, to, replaced);
    }
    return move(from_directory, from, to_directory, to);
}
