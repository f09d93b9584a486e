#include "broker/targets/log_group_files.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/log_file.h"
#include "base/text.h"
#include "storage/disk.h"

#define NAME_CHARS_MAX 512
#define SPELLED_CHARS_MAX 180
/* The data folder may be on the same disk, and this much of it is left to that. */
#define SPARED_SHARE_OF_DISK 16
#define SPARED_BYTES_MAX (4096 * (uint64_t)MiB)
/* Deleting goes this far below the limits, so that the folder is seldom listed. */
#define SLACK_SHARE 8

bool log_group_name_is_valid(struct slice name) {
    return name.size > 0 && name.size <= NAME_CHARS_MAX && text_is_made_of(name, "._-/#");
}

/* No name has a + or a ~. */
char *log_group_file_name(struct slice name) {
    g_autofree char *text = g_strdelimit(g_strndup(name.data, name.size), "/", '+');
    if (name.size <= SPELLED_CHARS_MAX)
        return g_strconcat(text, ".jsonl", NULL);
    g_autofree char *digest =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)name.data, name.size);
    return g_strdup_printf("%.*s~%s.jsonl", SPELLED_CHARS_MAX, text, digest);
}

struct entry {
    char *path;
    uint64_t bytes;
    int64_t written_ns;
};

static void clear_entry(void *entry) {
    g_free(((struct entry *)entry)->path);
}

static int oldest_first(const void *first, const void *second) {
    const struct entry *a = first;
    const struct entry *b = second;
    /* Times are coarse, and of a group's files the one with the higher number is older. */
    return a->written_ns == b->written_ns  ? strcmp(b->path, a->path)
           : a->written_ns < b->written_ns ? -1
                                           : 1;
}

/* Counts the files afresh. What is not named like one of ours is neither counted nor deleted. */
static GArray *survey(struct log_group_shelf *shelf) {
    g_autoptr(GDir) folder = g_dir_open(shelf->path, 0, NULL);
    if (!folder)
        return NULL;
    GArray *entries = g_array_new(false, false, sizeof(struct entry));
    g_array_set_clear_func(entries, clear_entry);
    shelf->bytes = 0;
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename(shelf->path, name, NULL);
        struct stat file;
        if (!(g_str_has_suffix(name, ".jsonl") || g_pattern_match_simple("*.jsonl.?", name)) ||
            lstat(path, &file) < 0 || !S_ISREG(file.st_mode))
            continue;
        struct entry entry = {g_steal_pointer(&path), file.st_size,
                              file.st_mtim.tv_sec * 1000000000 + file.st_mtim.tv_nsec};
        g_array_append_val(entries, entry);
        shelf->bytes += entry.bytes;
    }
    shelf->file_count = entries->len;
    shelf->is_counted = true;
    return entries;
}

static bool has_room(const struct log_group_shelf *shelf, uint64_t bytes, size_t files) {
    return shelf->is_counted && shelf->bytes + bytes <= shelf->bytes_max &&
           shelf->file_count + files <= LOG_GROUP_ACCOUNT_FILES_MAX;
}

static bool make_room(struct log_group_shelf *shelf, uint64_t bytes) {
    if (has_room(shelf, bytes, 1))
        return true;
    g_autoptr(GArray) entries = survey(shelf);
    if (!entries || has_room(shelf, bytes, 1))
        return entries != NULL;
    g_array_sort(entries, oldest_first);
    bytes += shelf->bytes_max / SLACK_SHARE;
    for (size_t i = 0;
         i < entries->len && !has_room(shelf, bytes, LOG_GROUP_ACCOUNT_FILES_MAX / SLACK_SHARE);
         i++) {
        const struct entry *entry = &g_array_index(entries, struct entry, i);
        if (unlink(entry->path) < 0 && errno != ENOENT)
            return false;
        shelf->bytes -= entry->bytes;
        shelf->file_count--;
    }
    return true;
}

static bool rotate_if_full(struct log_group_shelf *shelf, const char *path, uint64_t bytes) {
    struct stat file;
    if (stat(path, &file) < 0 || file.st_size == 0 ||
        file.st_size + bytes <= shelf->bytes_max / LOG_GROUP_FILE_SHARE)
        return true;
    for (int n = LOG_GROUP_FILES - 1; n > 0; n--) {
        g_autofree char *from = n > 1 ? g_strdup_printf("%s.%d", path, n - 1) : g_strdup(path);
        g_autofree char *to = g_strdup_printf("%s.%d", path, n);
        if (rename(from, to) < 0 && errno != ENOENT)
            return false;
    }
    return true;
}

static bool spares_the_disk(const char *path) {
    struct statvfs disk;
    if (statvfs(path, &disk) < 0)
        return false;
    errno = ENOSPC;
    return disk.f_bavail * disk.f_frsize >=
           MIN(SPARED_BYTES_MAX, disk.f_blocks * disk.f_frsize / SPARED_SHARE_OF_DISK);
}

/* Unlike the data folder's, a failure here must not end the process. */
static bool sync_folders(const char *account_path) {
    static const char *const steps[] = {".", "..", "../.."};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        g_autofree char *path = g_build_filename(account_path, steps[i], NULL);
        AUTO_FD fd = disk_open(path, O_RDONLY | O_DIRECTORY);
        /* One that the daemon may not read is not one that it made, or made anything in. */
        if (fd < 0 ? errno != EACCES : fsync(fd) < 0)
            return false;
    }
    return true;
}

int log_group_append(struct log_group_shelf *shelf, const char *file_name, struct slice lines,
                     struct error *error) {
    g_autofree char *path = g_build_filename(shelf->path, file_name, NULL);
    bool is_ready = g_mkdir_with_parents(shelf->path, 0700) == 0 &&
                    rotate_if_full(shelf, path, lines.size) && make_room(shelf, lines.size) &&
                    spares_the_disk(shelf->path);
    /* Opened for each write, so that another program may move the file away. */
    AUTO_FD fd = is_ready ? disk_open(path, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW) : -1;
    bool is_new = fd >= 0 && lseek(fd, 0, SEEK_END) == 0;
    shelf->file_count += is_new;
    /* The name comes first, so that a file with lines in it is known to have a durable one. */
    if (fd < 0 || (is_new && !sync_folders(shelf->path)) || log_file_append(fd, lines, true) < 0)
        return error_set_errno(error, "cannot write to %s", path);
    shelf->bytes += lines.size;
    return 0;
}
