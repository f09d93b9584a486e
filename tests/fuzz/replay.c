/* Runs every target on its files in cases/: the seeds, and whatever fuzzing has found. */
#include "tests/fuzz/fuzz.h"

#define X(name) extern const struct fuzz_target fuzz_##name;
TARGETS
#undef X

struct replay {
    const char *folder;
    const struct fuzz_target *target;
};

static void test_cases(const void *data) {
    const struct replay *replay = data;
    g_autoptr(GDir) folder = g_dir_open(replay->folder, 0, NULL);
    g_assert_nonnull(folder);
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename(replay->folder, name, NULL);
        g_autofree char *bytes = NULL;
        size_t size;
        g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
        g_test_message("%s", name);
        fuzz_run(replay->target, slice_make(bytes, size));
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
#define X(name)                                                                                    \
    g_test_add_data_func("/fuzz/" #name, &(struct replay){CASES_FOLDER "/" #name, &fuzz_##name},   \
                         test_cases);
    TARGETS
    return g_test_run();
}
