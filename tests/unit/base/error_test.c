#include "base/error.h"

#include "tests/unit/support/check.h"

static void test_errno_is_described(void) {
    struct error error;
    errno = ENOSPC;
    int r = error_set_errno(&error, "cannot write %s", "journal/0");
    assert_fails(r, &error, ENOSPC, "cannot write journal/0: No space left on device");
}

static void test_text_stays_utf8(void) {
    struct error error;
    assert_fails(error_set(&error, EINVAL, "a%sz", "\xff"), &error, EINVAL, "a?z");

    AUTO_ARENA arena = {0};
    const char *overlong = repeat(&arena, "😀", sizeof error.text).data;
    assert_fails(error_set(&error, EINVAL, "%s", overlong), &error, EINVAL, "😀");
    g_assert_cmpuint(strlen(error.text), ==, sizeof error.text - 1);
    g_assert_true(g_utf8_validate(error.text, -1, NULL));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/error/errno-is-described", test_errno_is_described);
    g_test_add_func("/error/text-stays-utf8", test_text_stays_utf8);
    return g_test_run();
}
