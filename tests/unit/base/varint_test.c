#include "base/varint.h"

#include "tests/unit/support/check.h"

static void test_stored_form(void) {
    AUTO_BUFFER out = {0};
    varint_add(&out, 0);
    varint_add(&out, 300);
    varint_add_slice(&out, SLICE("xy"));
    assert_slices_equal(buffer_slice(&out), SLICE("\x00\xac\x02\x02xy"));

    struct slice in = buffer_slice(&out);
    g_assert_cmpuint(varint_take(&in), ==, 0);
    g_assert_cmpuint(varint_take(&in), ==, 300);
    assert_slice(varint_take_slice(&in), "xy");
    g_assert_cmpuint(in.size, ==, 0);
}

static void test_every_width(void) {
    for (unsigned bits = 1; bits <= 64; bits++) {
        uint64_t value = UINT64_MAX >> (64 - bits);
        char bytes[VARINT_BYTES_MAX];
        struct slice in = slice_make(bytes, varint_write(bytes, value) - bytes);
        g_assert_cmpuint(in.size, ==, (bits + 6) / 7);
        g_assert_cmpuint(varint_take(&in), ==, value);
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/varint/stored-form", test_stored_form);
    g_test_add_func("/varint/every-width", test_every_width);
    return g_test_run();
}
