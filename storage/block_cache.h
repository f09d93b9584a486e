/* The blocks that were last read from segments, for readers that take a few records at a time. It
 * is shared by all logs and threads. */
#pragma once

#include "storage/block.h"

struct block_cache;

struct block_cache *block_cache_new(void);
void block_cache_free(struct block_cache *c);

/* A new reference to the block of that bus that holds `offset`, or NULL. */
struct block *block_cache_find(struct block_cache *c, uint64_t bus, uint64_t offset);

void block_cache_add(struct block_cache *c, uint64_t bus, struct block *block);
