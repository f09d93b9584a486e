/* File calls that finish the job. Those that return an int give -1 and set errno on failure. */
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/slice.h"

static inline void disk_close(const int *fd) {
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    errno = saved;
}
#define AUTO_FD __attribute__((cleanup(disk_close))) int

/* Files are private to the daemon's user. */
static inline int disk_open(const char *path, int flags) {
    return open(path, flags | O_CLOEXEC, 0600);
}

MUST_USE int disk_write(int fd, struct slice bytes, uint64_t position);

/* ENODATA: the file ends first. */
MUST_USE int disk_read(int fd, void *ret, size_t size, uint64_t position);

/* A failed sync ends the process. The kernel may have dropped the data, and a second try would
 * then report success. */
void disk_sync(int fd, const char *path);

/* Makes a file's contents, or a folder's entries, durable. Only opening it can fail. */
MUST_USE int disk_sync_path(const char *path);

/* Makes a folder's own name durable, whoever created it and its parents. */
void disk_sync_parents(const char *folder);

/* The top of a new file system has this, and still counts as empty. */
#define LOST_AND_FOUND "lost+found"

/* Unlike the others, it fills in an error: -ENOTEMPTY, or why the folder cannot be listed. */
MUST_USE int disk_check_empty(const char *path, struct error *error);

/* Gives what root has made to the owner of `folder`, who could not read it otherwise. For any other
 * user it does nothing. */
MUST_USE int disk_hand_over(const char *path, const char *folder);

/* An existing folder is no error. */
MUST_USE int disk_make_folder(const char *path);

/* The entries of a folder whose names are a number and then `suffix`, as sorted uint64_t.
 * A missing folder has none. NULL on failure. */
GArray *disk_list_numbered(const char *path, const char *suffix);
