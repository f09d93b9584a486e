/* A hash table of groups, which knows those that have changed. It takes 43 to 69 bytes for each. */
#pragma once

#include "base/macros.h"

/* Uniformly random, and not to be guessed by a publisher. */
struct group_key {
    uint64_t low;
    uint64_t high;
};

struct group_place {
    uint64_t sequence;    /* 1 for a group's first record. */
    uint64_t last_offset; /* Of the record with that sequence number. */
};

/* It is stored as it is. In a free slot its sequence is 0. */
struct group {
    struct group_key key;
    struct group_place place;
};

/* All zeros is an empty one. */
struct group_shard {
    struct group *slots; /* Followed by a bit for each, which is set if it has changed. */
    uint32_t capacity;
    uint32_t used;
};

void group_shard_clear(struct group_shard *shard);

/* Rebuilds it with room for at least `count` groups. This must follow the freeing of any slot. */
void group_shard_resize(struct group_shard *shard, size_t count);

void group_shard_prefetch(const struct group_shard *shard, struct group_key key);

/* NULL if it is not there. */
const struct group *group_shard_find(const struct group_shard *shard, struct group_key key);

/* A group that is added has sequence 0, which the caller must raise. */
struct group *group_shard_find_or_add(struct group_shard *shard, struct group_key key);

bool group_shard_has_changed(const struct group_shard *shard, const struct group *group);

/* False if it was marked already. */
bool group_shard_mark_changed(struct group_shard *shard, const struct group *group);

/* Unmarks and returns the first changed group from slot `*at` on, and moves `*at` there. NULL if
 * there is none. */
const struct group *group_shard_take_changed(struct group_shard *shard, uint32_t *at);
