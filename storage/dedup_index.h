/* Finds a key's position in a deduplication window, in 10 to 16 bytes of memory per key.
 *
 * A slot holds 32 bits of the key and the low 32 bits of its position, so a hit is only a
 * candidate for the caller to confirm. Nothing is ever removed: a slot whose position has left the
 * window is dead, and goes when its shard is next rebuilt. Shards keep each rebuild short. */
#pragma once

#include "base/macros.h"

#define DEDUP_SHARDS 256

/* Uniformly random, and not to be guessed by a publisher. */
struct dedup_key {
    uint64_t low;
    uint64_t high;
};

/* The positions that are in the window. */
struct dedup_span {
    uint64_t first;
    uint64_t end;
};

struct dedup_slot {
    uint32_t tag; /* 0: empty. */
    uint32_t position;
};

struct dedup_shard {
    struct dedup_slot *slots;
    uint32_t capacity;
    uint32_t used; /* Dead slots too. */
};

/* All zeros is an empty index. */
struct dedup_index {
    struct dedup_shard shards[DEDUP_SHARDS];
    uint8_t next_to_shrink;
};

void dedup_index_clear(struct dedup_index *index);

/* Sizes an empty index for that many keys. */
void dedup_index_reserve(struct dedup_index *index, uint64_t keys);

void dedup_index_prefetch(const struct dedup_index *index, struct dedup_key key);

/* Offers each candidate's position to `confirm`, and returns true as soon as it does. Otherwise it
 * adds the key at position `live.end`. With no `confirm` it always adds. */
bool dedup_index_find_or_add(struct dedup_index *index, struct dedup_key key,
                             struct dedup_span live,
                             bool (*confirm)(void *argument, uint64_t position), void *argument);

/* Gives some memory back if most slots are dead. */
void dedup_index_shrink(struct dedup_index *index, struct dedup_span live);
