/* Routes the C library's file calls to the recorder, which goes straight to the kernel. */
#include "tests/powercut/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>

/* The system headers rename and inline these calls, so each gets its symbol by label. */
#define EXPORT_AS(symbol, function, suffix)                                                        \
    extern __typeof__(function) function##suffix __asm__(symbol)                                   \
        __attribute__((alias(#function), visibility("default")))
#define EXPORT(name) EXPORT_AS(#name, on_##name, _plain)
#define EXPORT_WITH_64(name)                                                                       \
    EXPORT(name);                                                                                  \
    EXPORT_AS(#name "64", on_##name, _64)

static bool has_mode(int flags) {
    return (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
}

static int on_open(const char *path, int flags, ...) {
    mode_t mode = 0;
    if (has_mode(flags)) {
        va_list rest;
        va_start(rest, flags);
        mode = va_arg(rest, mode_t);
        va_end(rest);
    }
    return recorder_open(AT_FDCWD, path, flags, mode);
}
EXPORT_WITH_64(open);

static int on_openat(int directory, const char *path, int flags, ...) {
    mode_t mode = 0;
    if (has_mode(flags)) {
        va_list rest;
        va_start(rest, flags);
        mode = va_arg(rest, mode_t);
        va_end(rest);
    }
    return recorder_open(directory, path, flags, mode);
}
EXPORT_WITH_64(openat);

static ssize_t on_pwrite(int fd, const void *bytes, size_t length, off_t offset) {
    return recorder_write(fd, &(struct iovec){(void *)bytes, length}, 1, offset);
}
EXPORT_WITH_64(pwrite);

static ssize_t on_write(int fd, const void *bytes, size_t length) {
    return on_pwrite(fd, bytes, length, AT_FILE_POSITION);
}
EXPORT(write);

static ssize_t on_pwritev(int fd, const struct iovec *parts, int count, off_t offset) {
    return recorder_write(fd, parts, count, offset);
}
EXPORT_WITH_64(pwritev);

static ssize_t on_writev(int fd, const struct iovec *parts, int count) {
    return recorder_write(fd, parts, count, AT_FILE_POSITION);
}
EXPORT(writev);

static int on_ftruncate(int fd, off_t size) {
    return recorder_truncate(fd, size);
}
EXPORT_WITH_64(ftruncate);

static int on_fallocate(int fd, int mode, off_t offset, off_t length) {
    return recorder_allocate(fd, mode, offset, length);
}
EXPORT_WITH_64(fallocate);

static int on_posix_fallocate(int fd, off_t offset, off_t length) {
    return recorder_allocate(fd, 0, offset, length) < 0 ? errno : 0;
}
EXPORT_WITH_64(posix_fallocate);

static int on_fsync(int fd) {
    return recorder_sync(fd);
}
EXPORT(fsync);
EXPORT_AS("fdatasync", on_fsync, _data);

static int on_mkdirat(int directory, const char *path, mode_t mode) {
    return recorder_mkdir(directory, path, mode);
}
EXPORT(mkdirat);

static int on_mkdir(const char *path, mode_t mode) {
    return recorder_mkdir(AT_FDCWD, path, mode);
}
EXPORT(mkdir);

static int on_unlinkat(int directory, const char *path, int flags) {
    return recorder_unlink(directory, path, flags);
}
EXPORT(unlinkat);

static int on_unlink(const char *path) {
    return recorder_unlink(AT_FDCWD, path, 0);
}
EXPORT(unlink);

static int on_rmdir(const char *path) {
    return recorder_unlink(AT_FDCWD, path, AT_REMOVEDIR);
}
EXPORT(rmdir);

static int on_remove(const char *path) {
    int result = on_unlink(path);
    return result < 0 && errno == EISDIR ? on_rmdir(path) : result;
}
EXPORT(remove);

static int on_renameat(int from_directory, const char *from, int to_directory, const char *to) {
    return recorder_rename(from_directory, from, to_directory, to);
}
EXPORT(renameat);

static int on_rename(const char *from, const char *to) {
    return recorder_rename(AT_FDCWD, from, AT_FDCWD, to);
}
EXPORT(rename);
