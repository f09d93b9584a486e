#include "tests/sim/machine/table_file.h"

#include <lmdb.h>

#include "base/buffer.h"
#include "storage/disk.h"
#include "tests/sim/machine/dice.h"
#include "tests/sim/machine/drive.h"

#define HEAD_BYTES DRIVE_BLOCK_BYTES
#define DELETED UINT32_MAX

struct sizes {
    uint32_t key;
    uint32_t value;
};

guint table_seek(const GArray *rows, struct slice key) {
    guint low = 0;
    for (guint high = rows->len; low < high;) {
        guint middle = (low + high) / 2;
        if (slice_compare(g_array_index(rows, struct table_row, middle).key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void table_apply(GArray *rows, struct table_row change) {
    guint at = table_seek(rows, change.key);
    if (at < rows->len && slice_equal(g_array_index(rows, struct table_row, at).key, change.key))
        g_array_remove_index(rows, at);
    if (change.value.data)
        g_array_insert_val(rows, at, change);
}

/* The rows point into `*ret_bytes`, a copy of the file. */
static int parse(const struct inode *file, struct arena *arena, GArray *ret_rows,
                 struct slice *ret_bytes) {
    uint64_t size = 0;
    inode_read(file, &size, sizeof size, 0);
    if (size > file->size || (file->size > 0 && file->size < sizeof size))
        return MDB_CORRUPTED;
    size = MAX(size, HEAD_BYTES);
    char *bytes = arena_alloc(arena, size);
    inode_read(file, bytes, size, 0);
    *ret_bytes = slice_make(bytes, size);
    for (struct slice rest = slice_make(bytes + HEAD_BYTES, size - HEAD_BYTES); rest.size > 0;) {
        struct sizes sizes = {0};
        if (rest.size >= sizeof sizes)
            memcpy(&sizes, slice_take(&rest, sizeof sizes).data, sizeof sizes);
        size_t value_size = sizes.value == DELETED ? 0 : sizes.value;
        if (sizes.key == 0 || sizes.key + value_size > rest.size)
            return MDB_CORRUPTED;
        struct table_row row = {.key = slice_take(&rest, sizes.key)};
        if (sizes.value != DELETED)
            row.value = slice_take(&rest, value_size);
        table_apply(ret_rows, row);
    }
    return 0;
}

int table_file_load(const struct inode *file, struct arena *arena, GArray *ret_rows,
                    uint64_t *ret_size) {
    struct slice bytes = {0};
    int status = parse(file, arena, ret_rows, &bytes);
    *ret_size = bytes.size;
    return status;
}

int table_file_append(int fd, const GArray *changes, uint64_t *size) {
    AUTO_BUFFER bytes = {0};
    for (guint i = 0; i < changes->len; i++) {
        const struct table_row *row = &g_array_index(changes, struct table_row, i);
        struct sizes sizes = {row->key.size, row->value.data ? row->value.size : DELETED};
        buffer_add(&bytes, slice_make(&sizes, sizeof sizes));
        buffer_add(&bytes, row->key);
        if (row->value.data)
            buffer_add(&bytes, row->value);
    }
    *size = MAX(*size, HEAD_BYTES);
    if (disk_write(fd, buffer_slice(&bytes), *size) < 0)
        return errno;
    *size += bytes.size;
    return 0;
}

int table_file_seal(int fd, uint64_t size) {
    return disk_write(fd, slice_make(&size, sizeof size), 0) < 0 ? errno : 0;
}

bool table_file_damage_row(struct inode *file) {
    AUTO_ARENA arena = {0};
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct table_row));
    struct slice bytes;
    if (parse(file, &arena, rows, &bytes) != 0 || rows->len == 0)
        return false;
    struct slice value = g_array_index(rows, struct table_row, dice_below(rows->len)).value;
    inode_flip_bit(file, value.data - bytes.data + dice_below(value.size));
    return true;
}
