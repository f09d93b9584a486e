#include "storage/block_cache.h"

#include "base/budget.h"

#define CACHE_BYTES_MAX MIN(8 * MiB, budget_size(BUDGET_BLOCKS) / 8)
#define SLOTS_MAX 128

struct slot {
    uint64_t bus;
    uint64_t first_offset;
    uint64_t end_offset;
    struct block *block;
};

struct block_cache {
    GMutex lock;
    struct slot slots[SLOTS_MAX]; /* The one used last comes first. */
    size_t count;
    size_t bytes;
};

struct block_cache *block_cache_new(void) {
    struct block_cache *c = g_new0(struct block_cache, 1);
    g_mutex_init(&c->lock);
    return c;
}

static void drop_last(struct block_cache *c) {
    struct block *block = c->slots[--c->count].block;
    c->bytes -= block->capacity;
    block_unref(block);
}

void block_cache_free(struct block_cache *c) {
    while (c->count > 0)
        drop_last(c);
    g_mutex_clear(&c->lock);
    g_free(c);
}

/* The slots before `end` move back by one. */
static void put_first(struct block_cache *c, struct slot slot, size_t end) {
    memmove(c->slots + 1, c->slots, end * sizeof slot);
    c->slots[0] = slot;
}

struct block *block_cache_find(struct block_cache *c, uint64_t bus, uint64_t offset) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&c->lock);
    for (size_t i = 0; i < c->count; i++) {
        struct slot slot = c->slots[i];
        if (slot.bus == bus && slot.first_offset <= offset && offset < slot.end_offset) {
            put_first(c, slot, i);
            return block_ref(slot.block);
        }
    }
    return NULL;
}

void block_cache_add(struct block_cache *c, uint64_t bus, struct block *block) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&c->lock);
    c->bytes += block->capacity;
    while (c->count == SLOTS_MAX || (c->count > 0 && c->bytes > CACHE_BYTES_MAX))
        drop_last(c);
    put_first(
        c,
        (struct slot){bus, block->bounds.first_offset, block->bounds.end_offset, block_ref(block)},
        c->count++);
}
