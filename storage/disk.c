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
