#include "storage/dedup_index.h"

#include "storage/slot_memory.h"

/* Linear probing. A shard is rebuilt when this full, to be that full. */
#define LOAD_PERCENT_MAX 80
#define LOAD_PERCENT_REBUILT 53
#define SHARDS_PER_SHRINK 32

static uint32_t tag_of(struct dedup_key key) {
    uint32_t tag = key.low >> 32;
    return tag ? tag : 1;
}

static size_t shard_of(struct dedup_key key) {
    return key.low % DEDUP_SHARDS;
}

/* Rises with the tag, so a rebuild reads and writes in order. */
static uint32_t home_of(const struct dedup_shard *shard, uint32_t tag) {
    return (uint64_t)tag * shard->capacity >> 32;
}

static bool is_live(struct dedup_slot slot, struct dedup_span live) {
    return slot.tag && (uint32_t)(slot.position - live.first) < live.end - live.first;
}

static struct dedup_shard shard_new(size_t capacity) {
    return (struct dedup_shard){
        .slots = slot_memory_new(BUDGET_DEDUPLICATION, capacity * sizeof(struct dedup_slot)),
        .capacity = capacity};
}

static void shard_free(struct dedup_shard *shard) {
    slot_memory_free(BUDGET_DEDUPLICATION, shard->slots, shard->capacity * sizeof *shard->slots);
    *shard = (struct dedup_shard){0};
}

/* Shards start at different sizes, so that they do not all grow, and peak, together. */
static size_t capacity_for(size_t keys, size_t shard_number) {
    return MAX(keys * 100 / LOAD_PERCENT_REBUILT + 2, 16 + shard_number % 9);
}

static void rebuild(struct dedup_index *index, size_t number, struct dedup_span live) {
    struct dedup_shard *old = &index->shards[number];
    uint32_t kept = 0;
    for (uint32_t i = 0; i < old->capacity; i++) {
        struct dedup_slot slot = old->slots[i];
        old->slots[kept] = slot;
        kept += is_live(slot, live);
    }
    struct dedup_shard new = shard_new(capacity_for(kept, number));
    new.used = kept;
    for (uint32_t i = 0; i < kept; i++) {
        uint32_t at = home_of(&new, old->slots[i].tag);
        while (new.slots[at].tag)
            at = at + 1 == new.capacity ? 0 : at + 1;
        new.slots[at] = old->slots[i];
    }
    shard_free(old);
    *old = new;
}

void dedup_index_clear(struct dedup_index *index) {
    for (size_t i = 0; i < DEDUP_SHARDS; i++)
        shard_free(&index->shards[i]);
}

void dedup_index_reserve(struct dedup_index *index, uint64_t keys) {
    for (size_t i = 0; keys > DEDUP_SHARDS && i < DEDUP_SHARDS; i++) {
        ASSERT(index->shards[i].capacity == 0);
        size_t percent = 70 + i % 31;
        index->shards[i] = shard_new(capacity_for(keys / DEDUP_SHARDS * percent / 100, i));
    }
}

void dedup_index_prefetch(const struct dedup_index *index, struct dedup_key key) {
    const struct dedup_shard *shard = &index->shards[shard_of(key)];
    if (shard->capacity == 0)
        return;
    uint32_t home = home_of(shard, tag_of(key));
    __builtin_prefetch(&shard->slots[home], 1);
    __builtin_prefetch(&shard->slots[MIN(home + 7, shard->capacity - 1)], 1);
}

bool dedup_index_find_or_add(struct dedup_index *index, struct dedup_key key,
                             struct dedup_span live,
                             bool (*confirm)(void *argument, uint64_t position), void *argument) {
    ASSERT(live.end - live.first < UINT32_MAX);
    struct dedup_shard *shard = &index->shards[shard_of(key)];
    if ((uint64_t)shard->used * 100 >= (uint64_t)shard->capacity * LOAD_PERCENT_MAX)
        rebuild(index, shard_of(key), live);

    uint32_t tag = tag_of(key);
    uint32_t at = home_of(shard, tag);
    for (; shard->slots[at].tag; at = at + 1 == shard->capacity ? 0 : at + 1) {
        struct dedup_slot slot = shard->slots[at];
        if (slot.tag == tag && confirm && is_live(slot, live) &&
            confirm(argument, live.first + (uint32_t)(slot.position - live.first)))
            return true;
    }
    shard->slots[at] = (struct dedup_slot){tag, (uint32_t)live.end};
    shard->used++;
    return false;
}

void dedup_index_shrink(struct dedup_index *index, struct dedup_span live) {
    if (live.first == live.end) {
        dedup_index_clear(index);
        return;
    }
    size_t keys_per_shard = (live.end - live.first) / DEDUP_SHARDS;
    for (int n = 0; n < SHARDS_PER_SHRINK; n++) {
        size_t number = index->next_to_shrink++;
        if (index->shards[number].capacity > 2 * keys_per_shard + 32)
            rebuild(index, number, live);
    }
}
