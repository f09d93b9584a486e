#include "storage/group_table.h"

#include <xxhash.h>

#include "base/budget.h"
#include "tests/unit/storage/scratch.h"
#include "tests/unit/support/check.h"

#define BUS 1

static const uint8_t *key_of(uint64_t group) {
    static XXH128_hash_t key;
    key = XXH3_128bits(&group, sizeof group);
    return (const uint8_t *)&key;
}

static void checkpoint(struct scratch *s, struct group_table *t, uint64_t kept_offset,
                       size_t spill_count) {
    group_table_save(t, kept_offset, spill_count);
    scratch_checkpoint(s);
}

static void crash(struct scratch *s, struct group_table *t) {
    group_table_close(t);
    scratch_forget(s);
    group_table_open(t, s->overlay, BUS);
}

/* Gives each of `count` groups a record, from `offset` on. */
static void advance_all(struct group_table *t, uint64_t count, uint64_t offset,
                        uint64_t expected_sequence) {
    for (uint64_t i = 0; i < count; i++)
        g_assert_cmpuint(group_table_advance(t, key_of(i), offset + i, 0).sequence, ==,
                         expected_sequence);
}

enum {
    MODEL_GROUPS = 12000
};

struct model {
    struct group_place places[MODEL_GROUPS];
    uint64_t kept_offset;
    uint64_t end_offset;
};

static struct group_place unless_expired(struct group_place place, const struct model *m) {
    return place.last_offset < m->kept_offset ? (struct group_place){0} : place;
}

static void assert_place(struct group_place place, const struct model *m, size_t group) {
    struct group_place expected = unless_expired(m->places[group], m);
    g_assert_cmpmem(&place, sizeof place, &expected, sizeof expected);
}

static void publish_some(struct group_table *t, struct model *m) {
    int groups = g_test_rand_bit() ? MODEL_GROUPS : 50;
    for (int n = g_test_rand_int_range(0, 4000); n > 0; n--) {
        size_t group = g_test_rand_int_range(0, groups);
        assert_place(unless_expired(group_table_find(t, key_of(group)), m), m, group);
        struct group_place before =
            group_table_advance(t, key_of(group), m->end_offset, m->kept_offset);
        assert_place(before, m, group);
        m->places[group] = (struct group_place){before.sequence + 1, m->end_offset++};
    }
}

struct sweep {
    uint64_t kept_offset;
    size_t rows_max;
    uint8_t cursor[GROUP_KEY_BYTES];
};

static void sweep_some(struct store_txn *txn, void *argument) {
    struct sweep *sweep = argument;
    group_table_sweep(txn, BUS, sweep->kept_offset, sweep->rows_max, sweep->cursor);
}

static void write_frozen(struct store_txn *txn, void *overlay) {
    overlay_write_frozen(overlay, txn);
}

/* After a crash other records follow than before it, as they do after a restore. */
static void agrees_with_a_model_through_spills_expiry_and_crashes(void) {
    AUTO_SCRATCH s = scratch_new();
    struct group_table t;
    group_table_open(&t, s.overlay, BUS);
    static struct model now, frozen, durable;
    struct sweep sweep = {.rows_max = 1000};
    struct error error;
    for (int round = 0; round < 80; round++) {
        publish_some(&t, &now);
        if (g_test_rand_int_range(0, 10) == 0)
            now.kept_offset += (now.end_offset - now.kept_offset) * g_test_rand_int_range(1, 5) / 4;
        bool spills = g_test_rand_int_range(0, 4) == 0;
        group_table_save(&t, now.kept_offset, spills ? 1 + random_below(GROUP_SHARDS) : 0);
        overlay_freeze(s.overlay);
        frozen = now;
        assert_ok(overlay_write_groups(s.overlay, &error), &error);
        overlay_refresh(s.overlay);
        publish_some(&t, &now);

        int fate = g_test_rand_int_range(0, 6);
        if (fate > 0) {
            assert_ok(store_write(s.store, write_frozen, s.overlay, &error), &error);
            sweep.kept_offset = frozen.kept_offset;
            assert_ok(store_write(s.store, sweep_some, &sweep, &error), &error);
            overlay_thaw(s.overlay);
            durable = frozen;
        }
        if (fate <= 1) {
            crash(&s, &t);
            now = durable;
        }
    }
    group_table_close(&t);
    g_assert_cmpuint(budget_used(BUDGET_GROUPS), ==, 0);
}

static void rows_ahead_of_their_checkpoint_do_no_harm(void) {
    AUTO_SCRATCH s = scratch_new();
    struct group_table t;
    group_table_open(&t, s.overlay, BUS);
    advance_all(&t, 10000, 0, 0);
    checkpoint(&s, &t, 0, 0);
    advance_all(&t, 5000, 10000, 1);
    g_assert_cmpuint(group_table_save(&t, 0, GROUP_SHARDS), ==, 5000);
    overlay_freeze(s.overlay);
    struct error error;
    assert_ok(overlay_write_groups(s.overlay, &error), &error);
    g_assert_cmpuint(scratch_count_rows(&s, TABLE_GROUPS), >, 4000);
    crash(&s, &t);
    advance_all(&t, 10000, 10000, 1);
    group_table_close(&t);
}

static void buses_have_their_own_groups(void) {
    AUTO_SCRATCH s = scratch_new();
    for (uint64_t round = 0; round < 4; round++) {
        for (uint64_t bus = 1; bus <= 2; bus++) {
            struct group_table t;
            group_table_open(&t, s.overlay, bus);
            advance_all(&t, 300, round * 300, round);
            checkpoint(&s, &t, 0, 0);
            checkpoint(&s, &t, 0, round % 2 * GROUP_SHARDS);
            group_table_close(&t);
        }
    }
}

static size_t count_stored_groups(struct scratch *s) {
    AUTO_READ txn = store_begin_read(s->store);
    struct store_range range = store_whole_table(TABLE_GROUP_TRAILS);
    size_t count = 0;
    for (struct slice row; (row = store_next(txn, &range)).data;)
        count += row.size / sizeof(struct group);
    return count;
}

static void trails_and_memory_stay_in_proportion_and_go_with_expiry(void) {
    enum {
        GROUPS = 20000
    };
    AUTO_SCRATCH s = scratch_new();
    struct group_table t;
    group_table_open(&t, s.overlay, BUS);
    uint64_t offset = 0;
    while (offset < 10UL * GROUPS) {
        group_table_advance(&t, key_of(offset % GROUPS), offset, 0);
        if (++offset % 4000 > 0)
            continue;
        checkpoint(&s, &t, 0, 0);
        g_assert_cmpuint(count_stored_groups(&s), <=, 3.2 * GROUPS);
        g_assert_cmpuint(budget_used(BUDGET_GROUPS), <=, 72UL * GROUPS);
    }
    g_assert_cmpuint(scratch_count_rows(&s, TABLE_GROUPS), ==, 0);
    checkpoint(&s, &t, offset, 0);
    g_assert_cmpuint(count_stored_groups(&s), ==, 0);
    g_assert_cmpuint(budget_used(BUDGET_GROUPS), ==, 0);
}

static void the_sweep_forgets_expired_groups_that_were_spilled(void) {
    AUTO_SCRATCH s = scratch_new();
    struct group_table t;
    group_table_open(&t, s.overlay, BUS);
    advance_all(&t, 100, 0, 0);
    checkpoint(&s, &t, 0, 0);
    checkpoint(&s, &t, 0, GROUP_SHARDS);
    g_assert_cmpuint(group_table_advance(&t, key_of(59), 100, 60).sequence, ==, 0);
    g_assert_cmpuint(group_table_advance(&t, key_of(60), 101, 60).sequence, ==, 1);

    struct sweep sweep = {.kept_offset = 60, .rows_max = 30};
    struct error error;
    for (int i = 0; i < 4; i++) {
        g_assert_cmpuint(scratch_count_rows(&s, TABLE_GROUPS), >=, 100 - 30 * i);
        assert_ok(store_write(s.store, sweep_some, &sweep, &error), &error);
    }
    g_assert_cmpuint(scratch_count_rows(&s, TABLE_GROUPS), ==, 40);
    g_assert_cmpuint(sweep.cursor[0], ==, 0);
    group_table_close(&t);
}

static void delete_a_trail(struct store_txn *txn, void *unused) {
    store_delete_range(txn, store_items(TABLE_GROUP_TRAILS, BUS, 7, 8));
}

static void a_missing_row_is_damage(void) {
    if (!g_test_subprocess()) {
        g_test_trap_subprocess(NULL, 0, G_TEST_SUBPROCESS_DEFAULT);
        g_test_trap_assert_failed();
        g_test_trap_assert_stderr("*is damaged*counts groups that are missing*");
        return;
    }
    AUTO_SCRATCH s = scratch_new();
    struct group_table t;
    group_table_open(&t, s.overlay, BUS);
    advance_all(&t, 5000, 0, 0);
    checkpoint(&s, &t, 0, 0);
    struct error error;
    assert_ok(store_write(s.store, delete_a_trail, NULL, &error), &error);
    scratch_remove_files(&s);
    crash(&s, &t);
}

/* Last, since a budget cannot be lifted. Checkpoints come as the daemon's do under load. */
static void ever_new_groups_stay_within_the_least_budget(void) {
    budget_set(BUDGET_MIB_MIN * MiB);
    AUTO_SCRATCH s = scratch_new();
    struct group_table t;
    group_table_open(&t, s.overlay, BUS);
    for (uint64_t i = 0; i < 200000; i++) {
        group_table_advance(&t, key_of(i), i, 0);
        g_assert_cmpuint(budget_used(BUDGET_GROUPS), <=, budget_size(BUDGET_GROUPS));
        if (overlay_bytes(s.overlay) >= OVERLAY_BYTES_MAX)
            checkpoint(&s, &t, 0, group_table_count_excess());
    }
    for (uint64_t i = 0; i < 200000; i += 97)
        g_assert_cmpuint(group_table_find(&t, key_of(i)).last_offset, ==, i);
    group_table_close(&t);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/groups/model", agrees_with_a_model_through_spills_expiry_and_crashes);
    g_test_add_func("/groups/early_rows", rows_ahead_of_their_checkpoint_do_no_harm);
    g_test_add_func("/groups/buses", buses_have_their_own_groups);
    g_test_add_func("/groups/proportion", trails_and_memory_stay_in_proportion_and_go_with_expiry);
    g_test_add_func("/groups/sweep", the_sweep_forgets_expired_groups_that_were_spilled);
    g_test_add_func("/groups/missing_row", a_missing_row_is_damage);
    g_test_add_func("/groups/budget", ever_new_groups_stay_within_the_least_budget);
    return g_test_run();
}
