#include "storage/group_table.h"

#include "tests/unit/storage/scratch.h"
#include "tests/unit/support/check.h"

static struct group_place advance(struct scratch *s, uint64_t bus, uint8_t group, uint64_t offset,
                                  uint64_t kept_offset) {
    return group_table_advance(s->overlay, bus, (uint8_t[GROUP_KEY_BYTES]){group}, offset,
                               kept_offset);
}

static void counts_across_checkpoints(void) {
    AUTO_SCRATCH s = scratch_new();
    g_assert_cmpuint(advance(&s, 1, 7, 0, 0).sequence, ==, 0);
    g_assert_cmpuint(advance(&s, 2, 7, 0, 0).sequence, ==, 0);
    g_assert_cmpuint(advance(&s, 1, 7, 5, 0).sequence, ==, 1);
    scratch_checkpoint(&s);
    advance(&s, 1, 7, 6, 0);
    scratch_forget(&s);

    struct group_place before = advance(&s, 1, 7, 9, 0);
    g_assert_cmpuint(before.sequence, ==, 2);
    g_assert_cmpuint(before.last_offset, ==, 5);
    overlay_freeze(s.overlay);
    g_assert_cmpuint(advance(&s, 1, 7, 10, 0).sequence, ==, 3);
}

static void advance_many(struct scratch *s, uint64_t round) {
    enum {
        GROUPS = 5000
    };
    for (uint64_t i = 0; i < GROUPS; i++) {
        uint64_t key[2] = {i, 0};
        struct group_place before =
            group_table_advance(s->overlay, 1, (const uint8_t *)key, round * GROUPS + i, 0);
        g_assert_cmpuint(before.sequence, ==, round);
        g_assert_cmpuint(before.last_offset, ==, round ? (round - 1) * GROUPS + i : 0);
    }
}

static void rows_ahead_of_their_checkpoint_are_undone(void) {
    AUTO_SCRATCH s = scratch_new();
    for (uint64_t round = 0; round < 4; round += 2) {
        for (int crashes = 2; crashes >= 0; crashes--) {
            advance_many(&s, round);
            advance_many(&s, round + 1);
            if (crashes == 0)
                break;
            struct error error;
            overlay_freeze(s.overlay);
            assert_ok(overlay_write_groups(s.overlay, &error), &error);
            g_assert_cmpuint(scratch_count_rows(&s, TABLE_GROUPS), >, 4000);
            scratch_forget(&s);
        }
        scratch_checkpoint(&s);
    }
}

static void put_rewound(struct store_txn *txn, void *end_offset) {
    AUTO_ARENA arena = {0};
    struct store_range range = store_whole_table(TABLE_GROUPS);
    for (struct slice row; (row = store_next(txn, &range)).data;)
        store_put(txn, store_key_before(range.first),
                  group_table_rewind(arena_copy(&arena, row), *(uint64_t *)end_offset, &arena));
}

/* Without a replay, other groups take the log past what a row from the future names. */
static void rewound_rows_stay_so_as_the_log_grows(void) {
    AUTO_SCRATCH s = scratch_new();
    advance(&s, 1, 7, 0, 0);
    advance(&s, 1, 8, 1, 0);
    scratch_checkpoint(&s);
    advance(&s, 1, 7, 2, 0);
    advance(&s, 1, 9, 3, 0);
    scratch_checkpoint(&s);
    struct error error;
    assert_ok(store_write(s.store, put_rewound, &(uint64_t){2}, &error), &error);
    scratch_forget(&s);
    g_assert_cmpuint(advance(&s, 1, 7, 50, 0).sequence, ==, 1);
    g_assert_cmpuint(advance(&s, 1, 8, 51, 0).sequence, ==, 1);
    g_assert_cmpuint(advance(&s, 1, 9, 52, 0).sequence, ==, 0);
}

static void sweep_30_rows(struct store_txn *txn, void *cursor) {
    group_table_sweep(txn, 1, 60, 30, cursor);
}

static void forgets_expired_groups(void) {
    AUTO_SCRATCH s = scratch_new();
    for (int group = 0; group < 100; group++)
        advance(&s, 1, group, group, 0);
    advance(&s, 2, 0, 0, 0);
    scratch_checkpoint(&s);
    g_assert_cmpuint(advance(&s, 1, 59, 100, 60).sequence, ==, 0);
    g_assert_cmpuint(advance(&s, 1, 60, 101, 60).sequence, ==, 1);

    uint8_t cursor[GROUP_KEY_BYTES] = {0};
    struct error error;
    const size_t left[] = {71, 41, 41, 41};
    for (size_t i = 0; i < G_N_ELEMENTS(left); i++) {
        assert_ok(store_write(s.store, sweep_30_rows, cursor, &error), &error);
        g_assert_cmpuint(scratch_count_rows(&s, TABLE_GROUPS), ==, left[i]);
    }
    g_assert_cmpuint(cursor[0], ==, 0);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/groups/counts_across_checkpoints", counts_across_checkpoints);
    g_test_add_func("/groups/rows_ahead_of_their_checkpoint_are_undone",
                    rows_ahead_of_their_checkpoint_are_undone);
    g_test_add_func("/groups/forgets_expired_groups", forgets_expired_groups);
    g_test_add_func("/group_table/rewound_rows", rewound_rows_stay_so_as_the_log_grows);
    return g_test_run();
}
