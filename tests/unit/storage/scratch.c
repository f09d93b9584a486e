#include "tests/unit/storage/scratch.h"

#include <ftw.h>
#include <stdio.h>

#include "storage/disk.h"
#include "tests/unit/support/check.h"

struct scratch scratch_new(void) {
    struct scratch s = {0};
    struct error error;
    g_autofree char *path = g_dir_make_tmp("trestle-XXXXXX", NULL);
    assert_ok(folder_open(path, &s.folder, &error), &error);
    assert_ok(folder_open_keyring(s.folder, NULL, &error), &error);
    assert_ok(keyring_add(s.folder->keyring, CLUSTER_KEY_NAME, NULL, &error), &error);
    assert_ok(store_open(s.folder->store_path, true, &s.store, &error), &error);
    g_assert_no_errno(disk_make_folder(s.folder->buses_path));
    s.overlay = overlay_new(s.store);
    return s;
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *walk) {
    return remove(path);
}

void scratch_remove_files(struct scratch *s) {
    g_assert_no_errno(nftw(s->folder->path, remove_entry, 8, FTW_DEPTH | FTW_PHYS));
}

void scratch_free(struct scratch *s) {
    overlay_free(s->overlay);
    store_close(s->store);
    scratch_remove_files(s);
    folder_close(s->folder);
}

static void write_frozen(struct store_txn *txn, void *overlay) {
    overlay_write_frozen(overlay, txn);
}

void scratch_checkpoint(struct scratch *s) {
    struct error error;
    overlay_freeze(s->overlay);
    assert_ok(overlay_write_groups(s->overlay, &error), &error);
    assert_ok(store_write(s->store, write_frozen, s->overlay, &error), &error);
    overlay_thaw(s->overlay);
}

void scratch_forget(struct scratch *s) {
    overlay_free(s->overlay);
    s->overlay = overlay_new(s->store);
}

size_t scratch_count_rows(struct scratch *s, enum store_table table) {
    AUTO_READ txn = store_begin_read(s->store);
    size_t count = 0;
    for (struct store_range range = store_whole_table(table); store_next(txn, &range).data;)
        count++;
    return count;
}

void flip_byte(const char *path, uint64_t position) {
    AUTO_FD fd = disk_open(path, O_RDWR);
    uint8_t byte = 0;
    g_assert_no_errno(disk_read(fd, &byte, 1, position));
    byte = ~byte;
    g_assert_no_errno(disk_write(fd, slice_make(&byte, 1), position));
}
