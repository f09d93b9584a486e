/* The system calls on open files. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/sim/machine/dice.h"
#include "tests/sim/machine/fake.h"
#include "tests/sim/machine/host.h"
#include "tests/sim/machine/secrets.h"

#define SHORT_WRITE_ONE_IN 4

static struct descriptor *enter(int fd, enum drive_call call) {
    drive_enter(host_current()->drive, call, descriptor_get(fd)->path);
    return descriptor_get(fd);
}

static bool allows(const struct descriptor *d, int unless_mode) {
    return (d->flags & O_ACCMODE) != unless_mode;
}

static bool is_misaligned(const struct descriptor *d, const void *bytes, size_t size, off_t at) {
    return d->flags & O_DIRECT && ((uintptr_t)bytes | size | (size_t)at) % SECTOR_BYTES != 0;
}

/* How large the file could grow. */
static uint64_t size_max(const struct inode *f, uint64_t wanted) {
    uint64_t allocated = ROUND_UP(f->size, DRIVE_BLOCK_BYTES);
    return wanted <= allocated ? allocated : allocated + drive_free_bytes(host_current()->drive);
}

FAKE(ssize_t, pread64)(int fd, void *ret, size_t size, off64_t position) {
    const struct descriptor *d = enter(fd, DRIVE_READ);
    if (!allows(d, O_WRONLY))
        return fail_with(EBADF);
    if ((uint64_t)position < d->inode->size && is_misaligned(d, ret, size, position))
        return fail_with(EINVAL);
    return (ssize_t)inode_read(d->inode, ret, size, position);
}

static ssize_t write_at(const struct descriptor *d, struct slice bytes, off_t position) {
    if (!allows(d, O_RDONLY))
        return fail_with(EBADF);
    if (is_misaligned(d, bytes.data, bytes.size, position))
        return fail_with(EINVAL);
    secrets_check_write(d->path, bytes);
    uint64_t end = size_max(d->inode, position + bytes.size);
    if (end <= (uint64_t)position && bytes.size > 0)
        return fail_with(ENOSPC);
    bytes.size = MIN(bytes.size, end - position);
    inode_write(d->inode, bytes, position);
    return (ssize_t)bytes.size;
}

/* A short write lets a kill fall in the middle of a large one. */
FAKE(ssize_t, pwrite64)(int fd, const void *bytes, size_t size, off64_t position) {
    const struct descriptor *d = enter(fd, DRIVE_WRITE);
    if (size > DRIVE_BLOCK_BYTES && dice_one_in(SHORT_WRITE_ONE_IN))
        size = (1 + dice_below(size / DRIVE_BLOCK_BYTES)) * DRIVE_BLOCK_BYTES;
    return write_at(d, slice_make(bytes, size), position);
}

FAKE(ssize_t, write)(int fd, const void *bytes, size_t size) {
    struct descriptor *d = enter(fd, DRIVE_WRITE);
    if (d->flags & O_APPEND)
        d->position = d->inode->size;
    ssize_t written = write_at(d, slice_make(bytes, size), (off_t)d->position);
    d->position += MAX(written, 0);
    return written;
}

FAKE(off64_t, lseek64)(int fd, off64_t offset, int whence) {
    struct descriptor *d = descriptor_get(fd);
    d->position = offset + (whence == SEEK_END   ? d->inode->size
                            : whence == SEEK_CUR ? d->position
                                                 : 0);
    return (off64_t)d->position;
}

FAKE(int, ftruncate64)(int fd, off64_t size) {
    const struct descriptor *d = enter(fd, DRIVE_WRITE);
    if (!allows(d, O_RDONLY))
        return fail_with(EINVAL);
    inode_resize(d->inode, size);
    return 0;
}

FAKE(int, posix_fallocate64)(int fd, off64_t position, off64_t size) {
    struct inode *f = enter(fd, DRIVE_WRITE)->inode;
    uint64_t end = position + size;
    if (size_max(f, end) < end)
        return ENOSPC;
    f->size = MAX(f->size, end);
    return 0;
}

FAKE(int, fdatasync)(int fd) {
    const struct descriptor *d = enter(fd, DRIVE_SYNC);
    return drive_sync(host_current()->drive, d->inode, d->path) ? 0 : fail_with(EIO);
}

FAKE(int, fcntl64)(int fd, int command, ...) {
    ASSERT(command == F_SETFL);
    va_list arguments;
    va_start(arguments, command);
    struct descriptor *d = descriptor_get(fd);
    d->flags = (d->flags & O_ACCMODE) | va_arg(arguments, int);
    va_end(arguments);
    return 0;
}

/* These promise nothing that a host with one process could see. */

FAKE(int, flock)(int fd, int operation) {
    descriptor_get(fd);
    return 0;
}

FAKE(int, fchown)(int fd, uid_t owner, gid_t group) {
    descriptor_get(fd);
    return 0;
}

FAKE(int, fchmod)(int fd, mode_t mode) {
    descriptor_get(fd);
    return 0;
}

FAKE(int, sync_file_range)(int fd, off64_t position, off64_t size, unsigned flags) {
    descriptor_get(fd);
    return 0;
}

FAKE(int, posix_fadvise64)(int fd, off64_t position, off64_t size, int advice) {
    descriptor_get(fd);
    return 0;
}
