#include "base/text.h"

#include "tests/unit/support/check.h"
#include "tests/unit/support/vectors.h"

#define assert_adds(expected, function, ...)                                                       \
    do {                                                                                           \
        AUTO_BUFFER added = {0};                                                                   \
        function(&added, __VA_ARGS__);                                                             \
        assert_slice(buffer_slice(&added), expected);                                              \
    } while (0)

static void test_hex(void) {
    char out[] = "........!";
    text_write_hex(out, SLICE("\x00\x9f\xa0\xff"));
    g_assert_cmpstr(out, ==, "009fa0ff!");

    for (unsigned byte = 0; byte <= UINT8_MAX; byte++) {
        char digits[3] = {0};
        text_write_hex(digits, slice_make(&(uint8_t){byte}, 1));
        g_autofree char *expected = g_strdup_printf("%02x", byte);
        g_assert_cmpstr(digits, ==, expected);
    }
}

static void test_uuid(void) {
    char out[UUID_CHARS + 1] = {0};
    uint8_t bytes[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    text_write_uuid(out, bytes);
    g_assert_cmpstr(out, ==, "00010203-0405-4607-8809-0a0b0c0d0e0f");
    memset(bytes, 0xff, sizeof bytes);
    text_write_uuid(out, bytes);
    g_assert_cmpstr(out, ==, "ffffffff-ffff-4fff-bfff-ffffffffffff");
}

static void test_digits(void) {
    char out[] = "....!";
    text_write_digits(out, 4, 42);
    g_assert_cmpstr(out, ==, "0042!");
    text_write_digits(out, 4, 123456);
    g_assert_cmpstr(out, ==, "3456!");
    assert_adds("0", text_add_decimal, 0);
    assert_adds("9", text_add_decimal, 9);
    assert_adds("10", text_add_decimal, 10);
    assert_adds("18446744073709551615", text_add_decimal, UINT64_MAX);
}

static void test_parse_decimal(void) {
    uint64_t value;
    g_assert_true(text_parse_decimal(SLICE("007"), &value));
    g_assert_cmpuint(value, ==, 7);
    g_assert_true(text_parse_decimal(SLICE("18446744073709551615"), &value));
    g_assert_cmpuint(value, ==, UINT64_MAX);

    const char *refused[] = {
        NULL,
        "",
        "-1",
        "+1",
        " 1",
        "1 ",
        "0x1",
        "1.0",
        "18446744073709551616",
        "99999999999999999999",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        g_assert_false(text_parse_decimal(slice_from_string(refused[i]), &value));
}

static void test_time(void) {
    assert_adds("1970-01-01T00:00:00.000Z", text_add_time, 0, TIME_MILLISECONDS);
    assert_adds("1969-12-31T23:59:59.999Z", text_add_time, -1, TIME_MILLISECONDS);
    assert_adds("2024-02-29T12:00:00.007Z", text_add_time, 1709208000007, TIME_MILLISECONDS);
    assert_adds("2024-02-29T12:00:00Z", text_add_time, 1709208000999, TIME_SECONDS);
    assert_adds("0001-01-01T00:00:00.000Z", text_add_time, TIME_MS_MIN, TIME_MILLISECONDS);
    assert_adds("9999-12-31T23:59:59.999Z", text_add_time, TIME_MS_MAX, TIME_MILLISECONDS);
    assert_adds("1970-01-01T00:00:00Z", text_add_time, 0, TIME_SECONDS);
}

static void test_base64(void) {
    assert_adds("", text_add_base64, SLICE(""));
    assert_adds("Zg==", text_add_base64, SLICE("f"));
    assert_adds("Zm8=", text_add_base64, SLICE("fo"));
    assert_adds("+/8A", text_add_base64, SLICE("\xfb\xff\x00"));

    AUTO_ARENA arena = {0};
    for (size_t size = 1; size < 200; size++) {
        struct slice bytes = random_bytes(&arena, size);
        g_autofree char *expected = g_base64_encode((const guchar *)bytes.data, size);
        assert_adds(expected, text_add_base64, bytes);
    }
}

static void test_percent_encoding(void) {
    assert_adds("aZ0-._~", text_add_percent_encoded, SLICE("aZ0-._~"), "");
    assert_adds("%20%2F%25%2B%0D%0A%C3%A9", text_add_percent_encoded, SLICE(" /%+\r\né"), "");
    assert_adds("a/b%00%3F", text_add_percent_encoded, SLICE("a/b\0?"), "/");
}

static void test_printable(void) {
    assert_adds("plain é 水 \xc2\xa0", text_add_printable, SLICE("plain é 水 \xc2\xa0"));
    assert_adds("\\x00\\x0a\\x1b[2J\\x7f", text_add_printable, SLICE("\0\n\x1b[2J\x7f"));
    assert_adds("\\x9b2J", text_add_printable, SLICE("\302\2332J"));
    assert_adds("a\\u202eb…", text_add_printable, SLICE("a\342\200\256b…"));
}

static void test_json_string(void) {
    assert_adds("\"\"", text_add_json_string, SLICE(""));
    assert_adds("\"a\\\"b\\\\c\\u000a\\u0000é\"", text_add_json_string, SLICE("a\"b\\c\n\0é"));

    char ascii[128];
    for (size_t i = 0; i < sizeof ascii; i++)
        ascii[i] = (char)i;
    AUTO_BUFFER json = {0};
    text_add_json_string(&json, slice_make(ascii, sizeof ascii));
    g_autoptr(yyjson_doc) doc = yyjson_read(json.data, json.size, 0);
    assert_slices_equal(json_text(yyjson_doc_get_root(doc)), slice_make(ascii, sizeof ascii));
}

/* It is written a word, and a piece, at a time. */
static void test_long_json_strings(void) {
    AUTO_ARENA arena = {0};
    for (size_t round = 0; round < 300; round++) {
        struct slice text = repeat(&arena, "a", random_below(1200));
        for (size_t marks = random_below(round % 2 ? 8 : 4000); marks > 0 && text.size; marks--)
            ((char *)text.data)[random_below(text.size)] = "\"\\\x01\x1f !\x7f"[random_below(7)];
        AUTO_BUFFER json = {0};
        text_add_json_string(&json, text);
        g_autoptr(yyjson_doc) doc = yyjson_read(json.data, json.size, 0);
        assert_slices_equal(json_text(yyjson_doc_get_root(doc)), text);
    }
}

static void test_utf8(void) {
    g_assert_true(text_is_utf8(SLICE("")));
    g_assert_true(text_is_utf8(SLICE("é\0水\0😀\0")));
    g_assert_false(text_is_utf8(SLICE("é\0\xff")));
    g_assert_false(text_is_utf8(SLICE("\xc0\x80")));         /* Overlong. */
    g_assert_false(text_is_utf8(SLICE("\xed\xa0\x80")));     /* A surrogate. */
    g_assert_false(text_is_utf8(SLICE("\xf4\x90\x80\x80"))); /* Past U+10FFFF. */
    g_assert_false(text_is_utf8(SLICE("\xe6\xb0")));         /* Cut short. */

    /* ASCII is checked a word at a time, so a bad byte must show in every position. */
    char text[21];
    for (size_t at = 0; at < sizeof text; at++) {
        memset(text, 'a', sizeof text);
        text[at] = '\x80';
        g_assert_false(text_is_utf8(slice_make(text, sizeof text)));
        g_assert_true(text_is_utf8(slice_make(text, at)));
    }
}

static void test_length(void) {
    g_assert_cmpuint(text_length(SLICE("")), ==, 0);
    g_assert_cmpuint(text_length(SLICE("aé水😀\0")), ==, 5);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/text/hex", test_hex);
    g_test_add_func("/text/uuid", test_uuid);
    g_test_add_func("/text/digits", test_digits);
    g_test_add_func("/text/parse-decimal", test_parse_decimal);
    g_test_add_func("/text/time", test_time);
    g_test_add_func("/text/base64", test_base64);
    g_test_add_func("/text/percent-encoding", test_percent_encoding);
    g_test_add_func("/text/printable", test_printable);
    g_test_add_func("/text/json-string", test_json_string);
    g_test_add_func("/text/long-json-strings", test_long_json_strings);
    g_test_add_func("/text/utf8", test_utf8);
    g_test_add_func("/text/length", test_length);
    return g_test_run();
}
