#include "base/cgroup.h"

static void save(const char *name, const char *text) {
    g_autofree char *path = g_build_filename(g_get_user_data_dir(), name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_assert_cmpint(g_mkdir_with_parents(folder, 0700), ==, 0);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
}

static uint64_t limit(void) {
    g_autofree char *list_path = g_build_filename(g_get_user_data_dir(), "list", NULL);
    return cgroup_memory_limit(list_path, g_get_user_data_dir());
}

static void test_least_on_the_way_up_counts(void) {
    g_assert_cmpuint(limit(), ==, UINT64_MAX);
    save("list", "0::/system.slice/trestle.service\n");
    save("system.slice/trestle.service/memory.max", "max\n");
    save("system.slice/other.service/memory.max", "1\n");
    g_assert_cmpuint(limit(), ==, UINT64_MAX);
    save("system.slice/trestle.service/memory.max", "3000\n");
    g_assert_cmpuint(limit(), ==, 3000);
    save("system.slice/memory.high", "2000\n");
    g_assert_cmpuint(limit(), ==, 2000);
    save("memory.max", "1000\n");
    g_assert_cmpuint(limit(), ==, 1000);
}

static void test_version_one_in_a_container(void) {
    save("list", "5:cpu:/\n4:memory:/docker/abc\n0::/\n");
    save("memory/memory.limit_in_bytes", "4000\n");
    g_assert_cmpuint(limit(), ==, 4000);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, G_TEST_OPTION_ISOLATE_DIRS, NULL);
    g_test_add_func("/cgroup/least-on-the-way-up-counts", test_least_on_the_way_up_counts);
    g_test_add_func("/cgroup/version-one-in-a-container", test_version_one_in_a_container);
    return g_test_run();
}
