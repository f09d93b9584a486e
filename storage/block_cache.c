#include "storage/block_cache.h"

#include "base/budget.h"

#define CACHE_BYTES_MAX MIN(8 * MiB, budget_size(BUDGET_BLOCKS) / 8)
/* What it takes to hold a block, beside its records. */
#define SLOT_BYTES 256

struct slot {
    uint64_t bus;
    uint64_t end_offset;
    struct block *block;
    GList link;
};

struct block_cache {
    GMutex lock;
    GTree *slots;
    GQueue by_use; /* The one used last comes first. */
    size_t bytes;
};

static int compare_slots(const void *left, const void *right) {
    const struct slot *a = left;
    const struct slot *b = right;
    return COMPARE(a->bus, b->bus) ?: COMPARE(a->end_offset, b->end_offset);
}

struct block_cache *block_cache_new(void) {
    struct block_cache *c = g_new0(struct block_cache, 1);
    g_mutex_init(&c->lock);
    c->slots = g_tree_new(compare_slots);
    return c;
}

static void drop(struct block_cache *c, struct slot *slot) {
    g_queue_unlink(&c->by_use, &slot->link);
    g_tree_remove(c->slots, slot);
    c->bytes -= slot->block->capacity + SLOT_BYTES;
    block_unref(slot->block);
    g_free(slot);
}

void block_cache_free(struct block_cache *c) {
    while (c->by_use.tail)
        drop(c, c->by_use.tail->data);
    g_tree_unref(c->slots);
    g_mutex_clear(&c->lock);
    g_free(c);
}

struct block *block_cache_find(struct block_cache *c, uint64_t bus, uint64_t offset) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&c->lock);
    GTreeNode *node =
        g_tree_upper_bound(c->slots, &(struct slot){.bus = bus, .end_offset = offset});
    struct slot *slot = node ? g_tree_node_value(node) : NULL;
    if (!slot || slot->bus != bus || offset < slot->block->bounds.first_offset)
        return NULL;
    g_queue_unlink(&c->by_use, &slot->link);
    g_queue_push_head_link(&c->by_use, &slot->link);
    return block_ref(slot->block);
}

void block_cache_add(struct block_cache *c, uint64_t bus, struct block *block) {
    struct slot *slot = g_new(struct slot, 1);
    *slot = (struct slot){bus, block->bounds.end_offset, block_ref(block), {.data = slot}};
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&c->lock);
    struct slot *twin = g_tree_lookup(c->slots, slot); /* Two threads can miss at once. */
    if (twin)
        drop(c, twin);
    c->bytes += block->capacity + SLOT_BYTES;
    while (c->by_use.tail && c->bytes > CACHE_BYTES_MAX)
        drop(c, c->by_use.tail->data);
    g_tree_insert(c->slots, slot, slot);
    g_queue_push_head_link(&c->by_use, &slot->link);
}
