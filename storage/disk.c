#include "storage/disk.h"

#include <dirent.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/text.h"

int disk_write(int fd, struct slice bytes, uint64_t position) {
    while (bytes.size > 0) {
        ssize_t done = TEMP_FAILURE_RETRY(pwrite(fd, bytes.data, bytes.size, (off_t)position));
        if (done < 0)
            return -1;
        slice_take(&bytes, done);
        position += done;
    }
    return 0;
}

int disk_read(int fd, void *ret, size_t size, uint64_t position) {
    for (size_t have = 0; have < size;) {
        ssize_t done = TEMP_FAILURE_RETRY(
            pread(fd, (char *)ret + have, size - have, (off_t)(position + have)));
        if (done == 0)
            errno = ENODATA;
        if (done <= 0)
            return -1;
        have += done;
    }
    return 0;
}

void disk_sync(int fd, const char *path) {
    if (fdatasync(fd) < 0)
        log_fatal("cannot sync %s: %s", path, g_strerror(errno));
}

int disk_sync_path(const char *path) {
    AUTO_FD fd = disk_open(path, O_RDONLY);
    if (fd < 0)
        return -1;
    disk_sync(fd, path);
    return 0;
}

/* A parent that we may not read is not one that we made. */
void disk_sync_parents(const char *folder) {
    struct stat own;
    struct stat above;
    g_autofree char *path = realpath(folder, NULL);
    for (char *slash; path && stat(folder, &own) == 0 && (slash = strrchr(path, '/'));) {
        *slash = '\0';
        const char *parent = *path ? path : "/";
        if (stat(parent, &above) < 0 || above.st_dev != own.st_dev || disk_sync_path(parent) < 0)
            break;
    }
}

int disk_check_empty(const char *path, struct error *error) {
    DIR *folder = opendir(path);
    if (!folder)
        return error_set_errno(error, "cannot list %s", path);
    const char *const harmless[] = {".", "..", LOST_AND_FOUND, NULL};
    int r = 0;
    for (const struct dirent *entry; r == 0 && (entry = readdir(folder));) {
        if (!g_strv_contains(harmless, entry->d_name))
            r = error_set(error, ENOTEMPTY, "%s is not empty: it holds %s", path, entry->d_name);
    }
    closedir(folder);
    return r;
}

int disk_hand_over(const char *path, const char *folder) {
    struct stat owner;
    if (geteuid() != 0)
        return 0;
    return stat(folder, &owner) < 0 ? -1 : lchown(path, owner.st_uid, owner.st_gid);
}

int disk_make_folder(const char *path) {
    return mkdir(path, 0700) < 0 && errno != EEXIST ? -1 : 0;
}

GArray *disk_list_numbered(const char *path, const char *suffix) {
    DIR *folder = opendir(path);
    if (!folder && errno != ENOENT)
        return NULL;
    GArray *numbers = g_array_new(false, false, sizeof(uint64_t));
    if (!folder)
        return numbers;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        uint64_t number;
        if (g_str_has_suffix(entry->d_name, suffix) &&
            text_parse_decimal(slice_make(entry->d_name, strlen(entry->d_name) - strlen(suffix)),
                               &number))
            g_array_append_val(numbers, number);
    }
    closedir(folder);
    g_array_sort(numbers, compare_uint64s);
    return numbers;
}
