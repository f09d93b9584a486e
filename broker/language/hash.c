#include "broker/language/hash.h"

#include <xxhash.h>

uint64_t hash_seed(void) {
    static size_t seed;
    if (g_once_init_enter(&seed))
        g_once_init_leave(&seed, (uint64_t)g_random_int() << 32 | g_random_int() | 1);
    return seed;
}

uint64_t hash_bytes(struct slice bytes, uint64_t salt) {
    return XXH3_64bits_withSeed(bytes.data, bytes.size, hash_seed() + salt);
}

guint hash_of_gbytes(const void *key) {
    size_t size;
    const void *data = g_bytes_get_data((GBytes *)key, &size);
    return hash_bytes(slice_make(data, size), 0);
}

GHashTable *hash_table_of_bytes(GDestroyNotify free_value) {
    return g_hash_table_new_full(hash_of_gbytes, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                 free_value);
}
