#include "base/spelling.h"

static const char *nearest_to(const char *given) {
    static const char *const names[] = {"bus",  "list",   "listen",        "peer-listen",
                                        "tail", "orders", "retention-days"};
    struct spelling s = {.given = slice_from_string(given)};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        spelling_consider(&s, slice_from_string(names[i]));
    return s.nearest.data;
}

static void slips_and_parts_are_near(void) {
    g_assert_cmpstr(nearest_to("buss"), ==, "bus");
    g_assert_cmpstr(nearest_to("lsit"), ==, "list");
    g_assert_cmpstr(nearest_to("listne"), ==, "listen");
    g_assert_cmpstr(nearest_to("PEER_LISTEN"), ==, "peer-listen");
    g_assert_cmpstr(nearest_to("retention"), ==, "retention-days");
    g_assert_cmpstr(nearest_to("orders-eu-west"), ==, "orders");
}

static void other_words_are_not(void) {
    g_autofree char *long_word = g_strnfill(5000, 'x');
    g_assert_null(nearest_to(""));
    g_assert_null(nearest_to("us-"));
    g_assert_null(nearest_to("colour"));
    g_assert_null(nearest_to(long_word));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/spelling/near", slips_and_parts_are_near);
    g_test_add_func("/spelling/far", other_words_are_not);
    return g_test_run();
}
