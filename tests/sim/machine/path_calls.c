/* The system calls on paths and folders. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "tests/sim/machine/fake.h"
#include "tests/sim/machine/host.h"

static struct drive *own_drive(void) {
    return host_current()->drive;
}

static struct place enter(const char *path, enum drive_call call) {
    drive_enter(own_drive(), call, path);
    return drive_place(own_drive(), path);
}

FAKE(int, open64)(const char *path, int flags, ...) {
    struct place place = enter(path, flags & (O_CREAT | O_TRUNC) ? DRIVE_NAME : DRIVE_READ);
    struct inode *f = place_inode(place);
    if (!place.folder || (!f && !(flags & O_CREAT)))
        return fail_with(ENOENT);
    if (f && flags & O_EXCL)
        return fail_with(EEXIST);
    if (f && f->entries && (flags & O_ACCMODE) != O_RDONLY)
        return fail_with(EISDIR);
    if (!f)
        drive_link(own_drive(), place, f = inode_new(false));
    if (flags & O_TRUNC)
        inode_resize(f, 0);
    return descriptor_add((struct descriptor){.inode = f, .path = g_strdup(path), .flags = flags});
}

FAKE(int, mkdir)(const char *path, mode_t mode) {
    struct place place = enter(path, DRIVE_NAME);
    if (!place.folder || place_inode(place))
        return fail_with(place.folder ? EEXIST : ENOENT);
    drive_link(own_drive(), place, inode_new(true));
    return 0;
}

FAKE(int, g_mkdir_with_parents)(const char *path, int mode) {
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        g_autofree char *parent = g_strndup(path, end - path);
        if (!drive_find(own_drive(), parent) && fake_mkdir(parent, mode) < 0 && errno != EEXIST)
            return -1;
    }
    return 0;
}

/* Why `f` cannot be removed or replaced as a folder, or as a file; or 0. */
static int objection_to_removing(const struct inode *f, bool as_folder) {
    if (!f->entries != !as_folder)
        return as_folder ? ENOTDIR : EISDIR;
    return f->entries && g_tree_nnodes(f->entries) > 0 ? ENOTEMPTY : 0;
}

static int remove_name(const char *path, bool as_folder) {
    struct place place = enter(path, DRIVE_NAME);
    const struct inode *f = place_inode(place);
    int code = f ? objection_to_removing(f, as_folder) : ENOENT;
    if (code)
        return fail_with(code);
    drive_link(own_drive(), place, NULL);
    return 0;
}

FAKE(int, unlink)(const char *path) {
    return remove_name(path, false);
}

FAKE(int, rmdir)(const char *path) {
    return remove_name(path, true);
}

FAKE(int, rename)(const char *old_path, const char *new_path) {
    struct place from = enter(old_path, DRIVE_NAME);
    struct place to = drive_place(own_drive(), new_path);
    const struct inode *moved = place_inode(from);
    const struct inode *replaced = place_inode(to);
    if (!moved || !to.folder)
        return fail_with(ENOENT);
    int code = replaced ? objection_to_removing(replaced, moved->entries) : 0;
    if (code)
        return fail_with(code);
    drive_rename(own_drive(), from, to);
    return 0;
}

static int describe(const struct inode *f, struct stat64 *ret) {
    if (!f)
        return fail_with(ENOENT);
    *ret = (struct stat64){.st_mode = f->entries ? S_IFDIR : S_IFREG, .st_size = (off_t)f->size};
    return 0;
}

FAKE(int, stat64)(const char *path, struct stat64 *ret) {
    return describe(drive_find(own_drive(), path), ret);
}

FAKE(int, fstat64)(int fd, struct stat64 *ret) {
    return describe(descriptor_get(fd)->inode, ret);
}

FAKE(int, access)(const char *path, int mode) {
    return drive_find(own_drive(), path) ? 0 : fail_with(ENOENT);
}

FAKE(int, chmod)(const char *path, mode_t mode) {
    return fake_access(path, F_OK);
}

FAKE(char *, realpath)(const char *path, char *ret) {
    ASSERT(!ret);
    return fake_access(path, F_OK) == 0 ? g_strdup(path) : NULL;
}

FAKE(int, statvfs64)(const char *path, struct statvfs64 *ret) {
    *ret = (struct statvfs64){.f_frsize = DRIVE_BLOCK_BYTES,
                              .f_blocks = DRIVE_BYTES / DRIVE_BLOCK_BYTES,
                              .f_bavail = drive_free_bytes(own_drive()) / DRIVE_BLOCK_BYTES};
    return 0;
}

FAKE(int, fstatvfs64)(int fd, struct statvfs64 *ret) {
    return fake_statvfs64(descriptor_get(fd)->path, ret);
}

struct listing {
    GQueue names;
    struct dirent64 entry;
};

static gboolean add_name(void *name, void *inode, void *names) {
    g_queue_push_head(names, name); /* Backwards, since no order is promised. */
    return false;
}

FAKE(DIR *, opendir)(const char *path) {
    const struct inode *f = place_inode(enter(path, DRIVE_READ));
    if (!f || !f->entries) {
        errno = f ? ENOTDIR : ENOENT;
        return NULL;
    }
    struct listing *l = g_new0(struct listing, 1);
    g_queue_push_head(&l->names, ".");
    g_queue_push_head(&l->names, "..");
    g_tree_foreach(f->entries, add_name, &l->names);
    return (DIR *)l;
}

FAKE(struct dirent64 *, readdir64)(DIR *folder) {
    struct listing *l = (struct listing *)folder;
    if (l->names.length == 0)
        return NULL;
    g_strlcpy(l->entry.d_name, g_queue_pop_head(&l->names), sizeof l->entry.d_name);
    return &l->entry;
}

FAKE(int, closedir)(DIR *folder) {
    g_autofree struct listing *l = (struct listing *)folder;
    g_queue_clear(&l->names);
    return 0;
}
