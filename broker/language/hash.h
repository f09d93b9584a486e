/* Hashes for tables whose keys users choose. The seed differs from run to run. */
#pragma once

#include "base/slice.h"

uint64_t hash_seed(void);
uint64_t hash_bytes(struct slice bytes, uint64_t salt);

guint hash_of_gbytes(const void *key);

/* A table whose keys are GBytes, which it owns. */
GHashTable *hash_table_of_bytes(GDestroyNotify free_value);
