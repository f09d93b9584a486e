#include "broker/commit/stamp_clock.h"

static void runs_on_while_the_wall_clock_is_behind(void) {
    struct stamp_clock clock = {0};
    g_assert_cmpint(stamp_clock_read(&clock, 100000, 0), ==, 100000);
    g_assert_cmpint(stamp_clock_read(&clock, 99000, 0), ==, 100000);
    g_assert_cmpint(stamp_clock_read(&clock, 100601, 1601), ==, 101500);
    g_assert_cmpint(stamp_clock_read(&clock, 119000, 20000), ==, 119000);
}

static void never_goes_back(void) {
    struct stamp_clock clock = {0};
    int64_t last_ms = 0;
    for (int64_t steady_ms = 0; steady_ms < 100000; steady_ms += g_test_rand_int_range(0, 20)) {
        int64_t wall_ms = 1000000 + steady_ms + g_test_rand_int_range(-50, 50);
        int64_t stamp_ms = stamp_clock_read(&clock, wall_ms, steady_ms);
        g_assert_cmpint(stamp_ms, >=, MAX(last_ms, wall_ms));
        last_ms = stamp_ms;
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/stamp_clock/runs_on", runs_on_while_the_wall_clock_is_behind);
    g_test_add_func("/stamp_clock/never_goes_back", never_goes_back);
    return g_test_run();
}
