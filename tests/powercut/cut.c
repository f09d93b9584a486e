/* Changes are visited newest first. One that survives pins what it touched, since undoing an older
 * change there would undo it too. */
#include "tests/powercut/cut.h"

#include "tests/powercut/ledger.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct cut {
    const char *machine;
    enum cut_extent extent;
    GRand *random;
    double survival; /* The chance for each unit of the file or directory at hand. */
    struct cut_losses losses;
};

/* With one rate for all, a long write would never be almost whole, or almost gone. */
static void choose_survival(struct cut *cut) {
    static const double rates[] = {0, 0.1, 0.5, 0.9, 0.99, 1};
    int choice = g_rand_int_range(cut->random, 0, G_N_ELEMENTS(rates));
    cut->survival = cut->extent == CUT_ALL ? 0 : rates[choice];
}

static bool survives(struct cut *cut) {
    return g_rand_double(cut->random) < cut->survival;
}

static void undo_sector(int fd, const struct change *change, uint64_t sector) {
    uint64_t begin = MAX(change->offset, sector * SECTOR_BYTES);
    uint64_t end = MIN(change->offset + change->length, (sector + 1) * SECTOR_BYTES);
    uint64_t skipped = begin - change->offset;
    char bytes[SECTOR_BYTES] = {0};
    if (skipped < change->saved_bytes)
        memcpy(bytes, (const char *)(change + 1) + skipped,
               MIN(end - begin, change->saved_bytes - skipped));
    REQUIRE(pwrite(fd, bytes, end - begin, (off_t)begin) == (ssize_t)(end - begin));
}

static void undo_bytes(struct cut *cut, const char *path, GPtrArray *changes, uint64_t size) {
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    REQUIRE(fd >= 0);
    g_autoptr(GHashTable) pinned = g_hash_table_new(NULL, NULL);
    bool size_pinned = false;
    uint64_t durable_size = 0;
    for (guint i = changes->len; i-- > 0;) {
        const struct change *change = changes->pdata[i];
        bool durable = change->kind == CHANGE_DURABLE;
        uint64_t end = change->offset + change->length;
        for (uint64_t sector = change->offset / SECTOR_BYTES;
             change->length > 0 && sector * SECTOR_BYTES < end; sector++) {
            if (durable || g_hash_table_contains(pinned, GSIZE_TO_POINTER(sector)) ||
                survives(cut)) {
                g_hash_table_add(pinned, GSIZE_TO_POINTER(sector));
            } else {
                undo_sector(fd, change, sector);
                cut->losses.sectors++;
            }
        }
        if (durable) {
            durable_size = MAX(durable_size, MIN(end, size));
        } else if (change->old_size != size) {
            size_pinned = size_pinned || survives(cut);
            size = size_pinned ? size : change->old_size;
        }
    }
    REQUIRE(ftruncate(fd, (off_t)MAX(size, durable_size)) == 0);
    close(fd);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    return remove(path);
}

static void remove_tree(const char *path) {
    REQUIRE(nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT);
}

/* The process may have died between entering the change and making it. */
static void undo_name(struct cut *cut, const char *directory, const struct change *change) {
    g_autofree char *from = g_build_filename(directory, change->from, NULL);
    g_autofree char *to = g_build_filename(directory, change->to, NULL);
    g_autofree char *removed = removed_path(cut->machine, change->removed);
    if (!*change->from) {
        remove_tree(to);
        return;
    }
    if (g_file_test(from, G_FILE_TEST_EXISTS))
        return;
    if (*change->to)
        REQUIRE(rename(to, from) == 0);
    if (change->removed)
        REQUIRE(rename(removed, *change->to ? to : from) == 0);
}

static void undo_names(struct cut *cut, const char *directory, GPtrArray *changes) {
    g_autoptr(GHashTable) pinned = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = changes->len; i-- > 0;) {
        struct change *change = changes->pdata[i];
        if (g_hash_table_contains(pinned, change->from) ||
            g_hash_table_contains(pinned, change->to) || survives(cut)) {
            g_hash_table_add(pinned, change->from);
            g_hash_table_add(pinned, change->to);
            g_hash_table_remove(pinned, "");
        } else {
            undo_name(cut, directory, change);
            cut->losses.names++;
        }
    }
}

/* Undoes the changes to `path` itself, and tells whether it is a directory. */
static bool undo(struct cut *cut, const char *path) {
    struct stat status;
    REQUIRE(lstat(path, &status) == 0);
    g_autoptr(GPtrArray) changes = ledger_read(cut->machine, status.st_ino);
    choose_survival(cut);
    if (S_ISDIR(status.st_mode))
        undo_names(cut, path, changes);
    else if (changes->len > 0)
        undo_bytes(cut, path, changes, (uint64_t)status.st_size);
    return S_ISDIR(status.st_mode);
}

/* In sorted order, so that a seed means the same each time. */
static void queue_children(GQueue *queue, const char *directory) {
    struct dirent **entries;
    int count = scandir(directory, &entries, NULL, alphasort);
    REQUIRE(count >= 0);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (!g_str_equal(name, ".") && !g_str_equal(name, ".."))
            g_queue_push_tail(queue, g_build_filename(directory, name, NULL));
        free(entries[i]);
    }
    free(entries);
}

static void empty_folder(const char *machine, const char *name) {
    g_autofree char *path = g_build_filename(machine, name, NULL);
    remove_tree(path);
    REQUIRE(mkdir(path, 0700) == 0);
}

struct cut_losses cut_power(const char *machine, enum cut_extent extent, uint32_t seed) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct cut cut = {.machine = machine, .extent = extent, .random = random};
    GQueue queue = G_QUEUE_INIT;
    g_queue_push_tail(&queue, g_build_filename(machine, "disk", NULL));
    while (!g_queue_is_empty(&queue)) {
        g_autofree char *path = g_queue_pop_head(&queue);
        if (undo(&cut, path))
            queue_children(&queue, path);
    }
    empty_folder(machine, "ledgers");
    empty_folder(machine, "removed");
    return cut.losses;
}
