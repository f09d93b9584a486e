#include "storage/folder.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/log.h"
#include "storage/disk.h"

#define STORE_NAME "state.mdb"
#define RESERVE_BYTES_MAX (32 * MiB)
#define RESERVE_SHARE_OF_DISK 16
#define RETRY_PAUSE_US 100000

static bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

/* A folder that was never ours may hold files by the same names, as ~/.aws does. */
static int check_unclaimed(const struct folder *f, struct error *error) {
    const char *const paths[] = {f->buses_path,   f->credentials_path, f->incoming_path,
                                 f->journal_path, f->overflow_path,    f->reserve_path};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        if (exists(paths[i]))
            return error_set(error, EEXIST, "%s exists, but %s does not; use an empty folder",
                             paths[i], f->store_path);
    }
    return 0;
}

static int lock(struct folder *f, int flags, int how, struct error *error) {
    f->lock_fd = disk_open(f->lock_path, flags);
    if (f->lock_fd < 0)
        return error_set_errno(error, "cannot open %s", f->lock_path);
    if (flock(f->lock_fd, how | LOCK_NB) < 0)
        return errno == EWOULDBLOCK
                   ? error_set(error, EBUSY, "the data folder %s is in use by another Trestle",
                               f->path)
                   : error_set_errno(error, "cannot lock %s", f->lock_path);
    if (exists(f->restoring_path))
        return error_set(error, EINVAL,
                         "a restore into %s did not finish; empty the folder and restore again",
                         f->path);
    return 0;
}

static int claim(struct folder *f, struct error *error) {
    if (g_mkdir_with_parents(f->path, 0700) < 0)
        return error_set_errno(error, "cannot create the data folder %s", f->path);
    if (!exists(f->store_path))
        disk_sync_parents(f->path);
    int r = exists(f->lock_path) || exists(f->store_path) ? 0 : check_unclaimed(f, error);
    if (r == 0)
        r = lock(f, O_RDWR | O_CREAT, LOCK_EX, error);
    if (r < 0)
        return r;

    /* The sync also covers whatever a killed daemon created or renamed here. */
    struct statvfs disk;
    if (chmod(f->path, 0700) < 0 || disk_sync_path(f->path) < 0 || statvfs(f->path, &disk) < 0)
        return error_set_errno(error, "cannot make the data folder %s private", f->path);
    f->disk_bytes = disk.f_blocks * disk.f_frsize;
    f->reserve_bytes = MIN(RESERVE_BYTES_MAX, f->disk_bytes / RESERVE_SHARE_OF_DISK);

    struct stat reserve;
    f->reserve_held =
        stat(f->reserve_path, &reserve) == 0 && (uint64_t)reserve.st_size >= f->reserve_bytes;
    return 0;
}

/* A copy of a folder may lack the lock. */
static int look_in(struct folder *f, struct error *error) {
    return exists(f->lock_path) ? lock(f, O_RDONLY, LOCK_SH, error) : 0;
}

static int open_with(const char *path, int (*enter)(struct folder *, struct error *),
                     struct folder **ret, struct error *error) {
    struct folder *f = g_new0(struct folder, 1);
    f->lock_fd = -1;
    f->path = g_canonicalize_filename(path, NULL);
    f->buses_path = g_build_filename(f->path, "buses", NULL);
    f->credentials_path = g_build_filename(f->path, "credentials", NULL);
    f->journal_path = g_build_filename(f->path, "journal", NULL);
    f->incoming_path = g_build_filename(f->path, "incoming", NULL);
    f->overflow_path = g_build_filename(f->path, "overflow", NULL);
    f->reserve_path = g_build_filename(f->path, "reserve", NULL);
    f->store_path = g_build_filename(f->path, STORE_NAME, NULL);
    f->lock_path = g_build_filename(f->path, "lock", NULL);
    f->restoring_path = g_build_filename(f->path, "restoring", NULL);
    int r = enter(f, error);
    if (r < 0)
        folder_close(f);
    else
        *ret = f;
    return r;
}

int folder_open(const char *path, struct folder **ret, struct error *error) {
    return open_with(path, claim, ret, error);
}

int folder_open_read_only(const char *path, struct folder **ret, struct error *error) {
    return open_with(path, look_in, ret, error);
}

int folder_open_existing(const char *path, struct folder **ret, struct error *error) {
    g_autofree char *store_path = g_build_filename(path, STORE_NAME, NULL);
    if (access(store_path, F_OK) < 0)
        return error_set_errno(error, "%s is not a data folder: cannot find " STORE_NAME, path);
    return folder_open(path, ret, error);
}

int folder_open_keyring(struct folder *f, const char *path, struct error *error) {
    g_autofree char *inside = g_build_filename(f->path, "keyring", NULL);
    return keyring_open(path ?: inside, &f->keyring, error);
}

void folder_close(struct folder *f) {
    g_clear_pointer(&f->keyring, keyring_close);
    disk_close(&f->lock_fd);
    g_free(f->path);
    g_free(f->buses_path);
    g_free(f->credentials_path);
    g_free(f->journal_path);
    g_free(f->incoming_path);
    g_free(f->overflow_path);
    g_free(f->reserve_path);
    g_free(f->store_path);
    g_free(f->lock_path);
    g_free(f->restoring_path);
    g_free(f);
}

static void resize_reserve(struct folder *f, uint64_t bytes) {
    AUTO_FD fd = disk_open(f->reserve_path, O_WRONLY | O_CREAT | O_TRUNC);
    if (fd >= 0)
        f->reserve_held = bytes > 0 && posix_fallocate(fd, 0, (off_t)bytes) == 0;
}

bool folder_has_room(struct folder *f, uint64_t unwritten_bytes) {
    struct statvfs disk;
    f->free_bytes = fstatvfs(f->lock_fd, &disk) < 0 ? 0 : disk.f_bavail * disk.f_frsize;
    if (f->stalled_writers > 0) {
        if (f->reserve_held)
            resize_reserve(f, 0);
        return false;
    }
    uint64_t needed = unwritten_bytes + f->reserve_bytes * (f->reserve_held ? 1 : 2);
    if (f->free_bytes < needed)
        return false;
    if (!f->reserve_held)
        resize_reserve(f, f->reserve_bytes);
    return f->reserve_held;
}

const char *folder_explain(const struct folder *f) {
    int code = f->stall_errno;
    return f->stalled_writers == 0 || code == ENOSPC || code == EDQUOT ? "the disk is full"
                                                                       : g_strerror(code);
}

static bool try_once(struct folder *f, int (*attempt)(void *argument, struct error *error),
                     void *argument, struct error *error) {
    if (attempt(argument, error) == 0)
        return true;
    /* LMDB reports a short write as EIO. */
    struct statvfs disk;
    bool is_full = error->code == EIO && fstatvfs(f->lock_fd, &disk) == 0 &&
                   disk.f_bavail * disk.f_frsize < f->reserve_bytes;
    f->stall_errno = is_full ? ENOSPC : error->code;
    return false;
}

bool folder_keep_trying(struct folder *f, int (*attempt)(void *argument, struct error *error),
                        void *argument, const atomic_bool *give_up) {
    struct error error;
    if (try_once(f, attempt, argument, &error))
        return true;
    log_warning("%s%s; retrying", error.text,
                f->stall_errno == error.code ? "" : " (the disk is full)");
    f->stalled_writers++;
    bool done = false;
    while (!done && !*give_up) {
        g_usleep(RETRY_PAUSE_US);
        done = try_once(f, attempt, argument, &error);
    }
    f->stalled_writers--;
    return done;
}
