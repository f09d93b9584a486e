#include "base/budget.h"
#include "storage/block_cache.h"
#include "tests/unit/support/check.h"

#define RECORDS 10

static void add(struct block_cache *c, uint64_t bus, uint64_t first_offset) {
    struct block *block = block_new(SMALL_BLOCK_BYTES);
    block->bounds = (struct block_bounds){first_offset, first_offset + RECORDS, 0, 0};
    block_cache_add(c, bus, block);
    block_unref(block);
}

/* The first offset of the block that has `offset`, or -1. */
static int64_t find(struct block_cache *c, uint64_t bus, uint64_t offset) {
    struct block *block = block_cache_find(c, bus, offset);
    int64_t first_offset = block ? (int64_t)block->bounds.first_offset : -1;
    g_clear_pointer(&block, block_unref);
    return first_offset;
}

static void finds_only_what_it_holds(void) {
    struct block_cache *c = block_cache_new();
    add(c, 1, 10);
    add(c, 1, 30);
    add(c, 1, 30);
    add(c, 2, 0);
    g_assert_cmpuint(budget_used(BUDGET_BLOCKS), ==, 3 * SMALL_BLOCK_BYTES);
    const int64_t found[][3] = {{1, 9, -1},  {1, 10, 10}, {1, 19, 10}, {1, 20, -1}, {1, 30, 30},
                                {1, 40, -1}, {2, 0, 0},   {2, 10, -1}, {0, 10, -1}};
    for (size_t i = 0; i < G_N_ELEMENTS(found); i++)
        g_assert_cmpint(find(c, found[i][0], found[i][1]), ==, found[i][2]);
    block_cache_free(c);
    g_assert_cmpuint(budget_used(BUDGET_BLOCKS), ==, 0);
}

static void drops_what_was_used_longest_ago(void) {
    struct block_cache *c = block_cache_new();
    const uint64_t end = 2000 * (uint64_t)RECORDS;
    for (uint64_t offset = 0; offset < end; offset += RECORDS) {
        add(c, 1, offset);
        g_assert_cmpint(find(c, 1, 0), ==, 0);
        g_assert_cmpuint(budget_used(BUDGET_BLOCKS), <=, 8 * MiB);
    }
    g_assert_cmpint(find(c, 1, RECORDS), ==, -1);
    g_assert_cmpint(find(c, 1, end - 200 * (uint64_t)RECORDS), >, 0);
    block_cache_free(c);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/block_cache/finds_only_what_it_holds", finds_only_what_it_holds);
    g_test_add_func("/block_cache/drops_what_was_used_longest_ago",
                    drops_what_was_used_longest_ago);
    return g_test_run();
}
