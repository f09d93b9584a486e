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

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/event_id/leads_back_to_its_event", id_leads_back_to_its_event);
    return g_test_run();
}
