#include "storage/group_shard.h"

#include "storage/slot_memory.h"

/* Linear probing. A shard is rebuilt when this full, to be that full. */
#define LOAD_PERCENT_MAX 75
#define LOAD_PERCENT_REBUILT 47
#define WORD_BITS 64

static size_t bytes_for(size_t capacity) {
    return capacity * sizeof(struct group) + ROUND_UP(capacity, WORD_BITS) / 8;
}

static uint64_t *marks_of(const struct group_shard *shard) {
    return (uint64_t *)(shard->slots + shard->capacity);
}

/* Rises with the key, so a rebuild reads and writes in order. */
static uint32_t home_of(const struct group_shard *shard, struct group_key key) {
    return (key.high >> 32) * shard->capacity >> 32;
}

/* The group's slot, or the free one where it belongs. */
static struct group *probe(const struct group_shard *shard, struct group_key key) {
    for (uint32_t at = home_of(shard, key);; at = at + 1 == shard->capacity ? 0 : at + 1) {
        struct group *slot = &shard->slots[at];
        if (slot->place.sequence == 0 || (slot->key.high == key.high && slot->key.low == key.low))
            return slot;
    }
}

void group_shard_clear(struct group_shard *shard) {
    slot_memory_free(BUDGET_GROUPS, shard->slots, bytes_for(shard->capacity));
    *shard = (struct group_shard){0};
}

void group_shard_resize(struct group_shard *shard, size_t count) {
    struct group_shard new = {.capacity = count ? count * 100 / LOAD_PERCENT_REBUILT + 2 : 0};
    new.slots = slot_memory_new(BUDGET_GROUPS, bytes_for(new.capacity));
    for (uint32_t i = 0; count > 0 && i < shard->capacity; i++) {
        const struct group *group = &shard->slots[i];
        if (group->place.sequence == 0)
            continue;
        struct group *slot = probe(&new, group->key);
        *slot = *group;
        new.used++;
        if (group_shard_has_changed(shard, group))
            group_shard_mark_changed(&new, slot);
    }
    group_shard_clear(shard);
    *shard = new;
}

void group_shard_prefetch(const struct group_shard *shard, struct group_key key) {
    if (shard->capacity == 0)
        return;
    uint32_t home = home_of(shard, key);
    for (uint32_t step = 0; step <= 4; step += 2)
        __builtin_prefetch(&shard->slots[MIN(home + step, shard->capacity - 1)], 1);
    __builtin_prefetch(&marks_of(shard)[home / WORD_BITS], 1);
}

const struct group *group_shard_find(const struct group_shard *shard, struct group_key key) {
    const struct group *slot = shard->capacity ? probe(shard, key) : NULL;
    return slot && slot->place.sequence ? slot : NULL;
}

struct group *group_shard_find_or_add(struct group_shard *shard, struct group_key key) {
    if ((uint64_t)shard->used * 100 >= (uint64_t)shard->capacity * LOAD_PERCENT_MAX)
        group_shard_resize(shard, shard->used + 1);
    struct group *slot = probe(shard, key);
    if (slot->place.sequence == 0) {
        slot->key = key;
        shard->used++;
    }
    return slot;
}

bool group_shard_has_changed(const struct group_shard *shard, const struct group *group) {
    size_t at = group - shard->slots;
    return marks_of(shard)[at / WORD_BITS] >> at % WORD_BITS & 1;
}

bool group_shard_mark_changed(struct group_shard *shard, const struct group *group) {
    size_t at = group - shard->slots;
    bool is_first = !group_shard_has_changed(shard, group);
    marks_of(shard)[at / WORD_BITS] |= 1ULL << at % WORD_BITS;
    return is_first;
}

const struct group *group_shard_take_changed(struct group_shard *shard, uint32_t *at) {
    for (size_t word = *at / WORD_BITS; word * WORD_BITS < shard->capacity; word++) {
        uint64_t *marks = &marks_of(shard)[word];
        if (*marks == 0)
            continue;
        *at = word * WORD_BITS + __builtin_ctzll(*marks);
        *marks &= *marks - 1;
        return &shard->slots[*at];
    }
    return NULL;
}
