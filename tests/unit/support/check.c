#include "tests/unit/support/check.h"

#include "base/text.h"

static const char *show(struct buffer *out, struct slice s) {
    if (!s.data)
        return "nothing";
    buffer_add_byte(out, '"');
    text_add_percent_encoded(out, s, " !\"#$&'()*+,/:;<=>?@[\\]{}");
    buffer_add_byte(out, '"');
    return buffer_string(out);
}

void check_slices(const char *where, struct slice actual, struct slice expected) {
    if (slice_equal(actual, expected) && !actual.data == !expected.data)
        return;
    AUTO_BUFFER left = {0};
    AUTO_BUFFER right = {0};
    g_error("%s: got %s, expected %s", where, show(&left, actual), show(&right, expected));
}

void check_contains(const char *where, const char *text, const char *part) {
    if (!strstr(text, part))
        g_error("%s: \"%s\" lacks \"%s\"", where, text, part);
}

void check_result(const char *where, int result, const struct error *error, int code,
                  const char *part) {
    if (result != -code)
        g_error("%s: got %d (%s), expected %d (%s)", where, result, result < 0 ? error->text : "ok",
                -code, code ? part : "ok");
    if (code) {
        g_assert_cmpint(error->code, ==, code);
        check_contains(where, error->text, part);
    }
}

struct slice double_quoted(struct arena *arena, const char *text) {
    struct slice copy = arena_copy(arena, slice_from_string(text));
    g_strdelimit((char *)copy.data, "'", '"');
    return copy;
}

struct slice repeat(struct arena *arena, const char *text, size_t count) {
    AUTO_BUFFER all = {0};
    for (size_t i = 0; i < count; i++)
        buffer_add(&all, slice_from_string(text));
    return arena_copy(arena, buffer_slice(&all));
}

struct slice unhex(struct arena *arena, const char *notation) {
    AUTO_BUFFER out = {0};
    for (struct slice rest = slice_trim(slice_from_string(notation)); rest.size;
         rest = slice_trim(rest)) {
        if (rest.data[0] == '\'') {
            slice_take(&rest, 1);
            struct slice text = slice_split(&rest, '\'');
            g_assert_cmpuint(text.size, <, 24); /* Longer text has a longer head. */
            buffer_add_byte(&out, (char)(0x60 + text.size));
            buffer_add(&out, text);
        } else {
            int high = g_ascii_xdigit_value(rest.data[0]);
            int low = g_ascii_xdigit_value(rest.data[1]);
            g_assert_true(high >= 0 && low >= 0);
            buffer_add_byte(&out, (char)(high * 16 + low));
            slice_take(&rest, 2);
        }
    }
    return arena_copy(arena, buffer_slice(&out));
}

size_t random_below(size_t bound) {
    return g_test_rand_int_range(0, (gint32)bound);
}

struct slice random_bytes(struct arena *arena, size_t size) {
    char *bytes = arena_alloc(arena, size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)random_below(256);
    return slice_make(bytes, size);
}

GBytes *mutate(struct slice original) {
    g_autoptr(GString) s = g_string_new_len(original.data, (gssize)original.size);
    for (size_t edits = 1 + random_below(3); edits > 0 && s->len > 0; edits--) {
        size_t at = random_below(s->len);
        char byte = (char)random_below(256);
        switch (random_below(8)) {
        case 0:
            g_string_truncate(s, at);
            break;
        case 1:
            g_string_erase(s, (gssize)at, 1);
            break;
        case 2:
            g_string_insert_c(s, (gssize)at, byte);
            break;
        case 3:
        case 4:
            s->str[at] = (char)(s->str[at] ^ (1 << random_below(8)));
            break;
        default:
            s->str[at] = byte;
        }
    }
    return g_bytes_new(s->str, s->len);
}
