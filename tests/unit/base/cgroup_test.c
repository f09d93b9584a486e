#include "base/cgroup.h"

#include <ftw.h>
#include <stdio.h>

static char *top;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    return remove(path);
}

static void remove_top(void *unused) {
    g_assert_cmpint(nftw(top, remove_entry, 8, FTW_DEPTH | FTW_PHYS), ==, 0);
    g_free(top);
}

static void make_top(void) {
    top = g_dir_make_tmp("trestle-XXXXXX", NULL);
    g_test_queue_destroy(remove_top, NULL);
}

static void save(const char *name, const char *text) {
    g_autofree char *path = g_build_filename(top, name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_assert_cmpint(g_mkdir_with_parents(folder, 0700), ==, 0);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
}

static uint64_t limit(void) {
    g_autofree char *list_path = g_build_filename(top, "list", NULL);
    return cgroup_memory_limit(list_path, top);
}

static void test_least_on_the_way_up_counts(void) {
    make_top();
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
    make_top();
    save("list", "5:cpu:/\n4:memory:/docker/abc\n0::/\n");
    save("memory/memory.limit_in_bytes", "4000\n");
    g_assert_cmpuint(limit(), ==, 4000);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cgroup/least-on-the-way-up-counts", test_least_on_the_way_up_counts);
    g_test_add_func("/cgroup/version-one-in-a-container", test_version_one_in_a_container);
    return g_test_run();
}
