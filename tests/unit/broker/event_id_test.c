#include "broker/event/event_id.h"

#include "tests/unit/support/check.h"

static void id_leads_back_to_its_event(void) {
    AUTO_ARENA arena = {0};
    struct event_ids ids;
    event_ids_init(&ids, SLICE("0123456789abcdef"));
    for (int round = 0; round < 500; round++) {
        uint64_t offset = random_below(1000) << random_below(50);
        struct slice id = event_id_text(&ids, 7, offset, &arena);
        uint64_t found = 0;
        g_assert_true(event_ids_find(&ids, 7, offset + 1, id, &found));
        g_assert_cmpuint(found, ==, offset);
        g_assert_false(event_ids_find(&ids, 8, offset + 1, id, &found));
        g_assert_false(event_ids_find(&ids, 7, offset, id, &found));

        char stand_in[UUID_CHARS];
        event_ids_write(&ids, ID_GROUP, 7, &offset, 1, &stand_in);
        g_assert_false(
            event_ids_find(&ids, 7, offset + 1, slice_make(stand_in, UUID_CHARS), &found));
    }
    event_ids_free(&ids);
}

static struct slice id_under(struct event_ids *ids, const struct id_fork *forks, size_t count,
                             uint64_t bus, uint64_t offset, struct arena *arena) {
    ids->forks = LIST((void *)forks, count);
    return event_id_text(ids, bus, offset, arena);
}

/* Bus 7 is restored at offset 10, and again at 20. Bus 9 is made between the two. */
static void restores_keep_old_ids_and_repeat_no_lost_one(void) {
    AUTO_ARENA arena = {0};
    struct event_ids ids;
    event_ids_init(&ids, SLICE("0123456789abcdef"));
    const struct fork_end ends[] = {{7, 10}, {7, 20}, {9, 5}};
    const struct id_fork forks[] = {
        {true, 8, slice_make(ends, sizeof *ends), 0x4123456789abcdef},
        {true, 9, slice_make(ends + 1, 2 * sizeof *ends), 0x7edcba9876543210},
    };
    const uint64_t restored_ends[][2] = {{10, 0}, {20, 5}};
    for (size_t fork = 0; fork < 2; fork++) {
        for (uint64_t i = 0; i < 60; i++) {
            uint64_t bus = i % 2 ? 9 : 7;
            uint64_t offset = i / 2;
            bool is_restored = offset < restored_ends[fork][i % 2];
            struct slice before = id_under(&ids, forks, fork, bus, offset, &arena);
            struct slice after = id_under(&ids, forks, fork + 1, bus, offset, &arena);
            g_assert_cmpint(slice_equal(before, after), ==, is_restored);
            uint64_t found = 0;
            g_assert_cmpint(event_ids_find(&ids, bus, 30, before, &found), ==, is_restored);
            g_assert_true(event_ids_find(&ids, bus, 30, after, &found));
            g_assert_cmpuint(found, ==, offset);
        }
    }
    event_ids_free(&ids);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/event_id/leads_back_to_its_event", id_leads_back_to_its_event);
    g_test_add_func("/event_id/restores", restores_keep_old_ids_and_repeat_no_lost_one);
    return g_test_run();
}
