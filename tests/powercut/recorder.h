/* File system calls that keep the ledgers of the machine named by POWERCUT_MACHINE (a canonical
 * path), and act as usual anywhere else. interpose.c puts them in place of the C library's.
 *
 * The rules are POSIX's, which promise less than any one file system gives: a file's bytes and size
 * are durable after a sync of the file that began after the write ended, and a name after a sync of
 * its directory. O_DIRECT and sync_file_range() promise nothing. Stores to a shared mapping and
 * writes through stdio are not seen. A rename between directories is not modelled, and aborts.
 *
 * Faults, for any path that contains TEXT:
 *
 *   POWERCUT_IGNORE_SYNCS=TEXT   syncs succeed, but make nothing durable
 *   POWERCUT_KILL_AT=N:TEXT      SIGKILL in place of the Nth change or sync
 *   a file MACHINE/fail-sync     holds TEXT; the next sync, and only that, fails with EIO */
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#define AT_FILE_POSITION ((off_t)-1)

int recorder_open(int directory, const char *path, int flags, mode_t mode);
ssize_t recorder_write(int fd, const struct iovec *parts, int count, off_t offset);
int recorder_truncate(int fd, off_t size);
int recorder_allocate(int fd, int mode, off_t offset, off_t length);
int recorder_sync(int fd);
int recorder_mkdir(int directory, const char *path, mode_t mode);
int recorder_unlink(int directory, const char *path, int flags);
int recorder_rename(int from_directory, const char *from, int to_directory, const char *to);
