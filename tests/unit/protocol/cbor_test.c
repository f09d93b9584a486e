/* Items and expectations are both turned into RFC 8949's diagnostic notation, and compared so. */
#include "protocol/cbor.h"

#include <math.h>

#include "base/limits.h"
#include "base/text.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/vectors.h"

#define TAG_BIGNUM 2
#define TAG_NEGATIVE_BIGNUM 3

static void show_digits(struct buffer *out, unsigned __int128 value) {
    if (value >= 10)
        show_digits(out, value / 10);
    buffer_add_byte(out, (char)('0' + value % 10));
}

static void show_integer(struct buffer *out, unsigned __int128 number, bool negative) {
    if (negative)
        buffer_add_byte(out, '-');
    show_digits(out, number + negative);
}

static void show_float(struct buffer *out, double value) {
    if (isnan(value))
        buffer_printf(out, "NaN");
    else if (isinf(value))
        buffer_printf(out, "%sInfinity", value < 0 ? "-" : "");
    else
        buffer_printf(out, "%.17g%s", value, value == trunc(value) ? ".0" : "");
}

static void show_bytes(struct buffer *out, struct slice bytes) {
    buffer_printf(out, "h'");
    text_write_hex(buffer_extend(out, 2 * bytes.size), bytes);
    buffer_add_byte(out, '\'');
}

static struct token next(struct cbor_reader *r) {
    struct token token;
    assert_ok(cbor_read(r, &token), r->error);
    return token;
}

static void show_item(struct buffer *out, struct cbor_reader *r);

static void show_tagged(struct buffer *out, struct cbor_reader *r, uint64_t tag) {
    if (tag == TAG_BIGNUM || tag == TAG_NEGATIVE_BIGNUM) {
        struct slice bytes = next(r).string;
        unsigned __int128 number = 0;
        for (size_t i = 0; i < bytes.size; i++)
            number = number << 8 | (uint8_t)bytes.data[i];
        show_integer(out, number, tag == TAG_NEGATIVE_BIGNUM);
        return;
    }
    text_add_decimal(out, tag);
    buffer_add_byte(out, '(');
    show_item(out, r);
    buffer_add_byte(out, ')');
}

static void show_container(struct buffer *out, struct cbor_reader *r, struct token head) {
    bool is_map = head.kind == TOKEN_MAP;
    buffer_add_byte(out, is_map ? '{' : '[');
    for (const char *separator = ""; cbor_more(r, &head); separator = ", ") {
        buffer_printf(out, "%s", separator);
        show_item(out, r);
        if (is_map) {
            buffer_printf(out, ": ");
            show_item(out, r);
        }
    }
    buffer_add_byte(out, is_map ? '}' : ']');
}

static void show_item(struct buffer *out, struct cbor_reader *r) {
    struct token t = next(r);
    if (t.kind == TOKEN_UNSIGNED || t.kind == TOKEN_NEGATIVE)
        show_integer(out, t.number, t.kind == TOKEN_NEGATIVE);
    else if (t.kind == TOKEN_BYTES)
        show_bytes(out, t.string);
    else if (t.kind == TOKEN_TEXT)
        text_add_json_string(out, t.string);
    else if (t.kind == TOKEN_LIST || t.kind == TOKEN_MAP)
        show_container(out, r, t);
    else if (t.kind == TOKEN_TAG)
        show_tagged(out, r, t.number);
    else if (t.kind == TOKEN_FLOAT)
        show_float(out, t.real);
    else if (t.kind == TOKEN_BOOLEAN)
        buffer_printf(out, "%s", t.number ? "true" : "false");
    else
        buffer_printf(out, "%s", t.kind == TOKEN_NULL ? "null" : "break");
}

typedef void show_function(struct buffer *out, yyjson_val *value);

static void show_json_container(struct buffer *out, yyjson_val *container, show_function *show) {
    size_t i;
    size_t count;
    yyjson_val *key;
    yyjson_val *value;
    buffer_add_byte(out, yyjson_is_obj(container) ? '{' : '[');
    yyjson_arr_foreach(container, i, count, value) {
        buffer_printf(out, "%s", i ? ", " : "");
        show(out, value);
    }
    yyjson_obj_foreach(container, i, count, key, value) {
        buffer_printf(out, "%s\"%s\": ", i ? ", " : "", yyjson_get_str(key));
        show(out, value);
    }
    buffer_add_byte(out, yyjson_is_obj(container) ? '}' : ']');
}

static void show_json(struct buffer *out, yyjson_val *value) {
    const char *number = yyjson_get_raw(value);
    if (yyjson_is_ctn(value))
        show_json_container(out, value, show_json);
    else if (yyjson_is_str(value))
        text_add_json_string(out, json_text(value));
    else if (number && strpbrk(number, ".e"))
        show_float(out, g_ascii_strtod(number, NULL));
    else if (number)
        buffer_printf(out, "%s", number);
    else if (yyjson_is_bool(value))
        buffer_printf(out, "%s", yyjson_is_true(value) ? "true" : "false");
    else
        buffer_printf(out, "null");
}

static uint64_t raw_unsigned(yyjson_val *value) {
    return g_ascii_strtoull(yyjson_get_raw(value), NULL, 10);
}

/* Smithy's form is an object whose one key is the type. */
static void show_smithy(struct buffer *out, yyjson_val *typed) {
    yyjson_obj_iter members = yyjson_obj_iter_with(typed);
    yyjson_val *key = yyjson_obj_iter_next(&members);
    yyjson_val *value = yyjson_obj_iter_get_val(key);
    union {
        uint64_t bits;
        float single;
        double whole;
    } real = {yyjson_is_raw(value) ? raw_unsigned(value) : 0};

    if (yyjson_equals_str(key, "list") || yyjson_equals_str(key, "map")) {
        show_json_container(out, value, show_smithy);
    } else if (yyjson_equals_str(key, "float32")) {
        show_float(out, real.single);
    } else if (yyjson_equals_str(key, "float64")) {
        show_float(out, real.whole);
    } else if (yyjson_equals_str(key, "null")) {
        buffer_printf(out, "null");
    } else if (yyjson_equals_str(key, "bytestring")) {
        AUTO_BUFFER bytes = {0};
        for (size_t i = 0; i < yyjson_arr_size(value); i++)
            buffer_add_byte(&bytes, (char)raw_unsigned(yyjson_arr_get(value, i)));
        show_bytes(out, buffer_slice(&bytes));
    } else if (yyjson_equals_str(key, "tag")) {
        show_json(out, yyjson_obj_get(value, "id"));
        buffer_add_byte(out, '(');
        show_smithy(out, yyjson_obj_get(value, "value"));
        buffer_add_byte(out, ')');
    } else {
        show_json(out, value);
    }
}

static void show_expected(struct buffer *out, yyjson_val *vector) {
    struct slice diagnostic = json_member_text(vector, "diagnostic");
    if (yyjson_obj_get(vector, "expect"))
        show_smithy(out, yyjson_obj_get(vector, "expect"));
    else if (!diagnostic.data)
        show_json(out, yyjson_obj_get(vector, "decoded"));
    else if (slice_is(diagnostic, "undefined")) /* The reader makes no difference. */
        buffer_printf(out, "null");
    else if (slice_is(diagnostic, "(_ h'0102', h'030405')")) /* The reader joins chunks. */
        buffer_printf(out, "h'0102030405'");
    else
        buffer_add(out, diagnostic);
}

/* Writes definite items again. False at an integer too large for the writer. */
static bool rewrite(struct buffer *out, struct cbor_reader *r) {
    while (r->rest.size) {
        struct token t = next(r);
        bool is_integer = t.kind == TOKEN_UNSIGNED || t.kind == TOKEN_NEGATIVE;
        if (is_integer && t.number > INT64_MAX)
            return false;
        if (is_integer)
            cbor_add_integer(out, (int64_t)(t.kind == TOKEN_UNSIGNED ? t.number : ~t.number));
        else if (t.kind == TOKEN_BYTES || t.kind == TOKEN_TEXT)
            (t.kind == TOKEN_TEXT ? cbor_add_text : cbor_add_bytes)(out, t.string);
        else if (t.kind == TOKEN_LIST || t.kind == TOKEN_MAP)
            (t.kind == TOKEN_MAP ? cbor_add_map : cbor_add_list)(out, t.number);
        else if (t.kind == TOKEN_TAG)
            cbor_add_tag(out, t.number);
        else if (t.kind == TOKEN_FLOAT)
            cbor_add_float(out, t.real);
        else
            cbor_add_boolean(out, t.number);
    }
    return true;
}

/* The writers have no null, and no floats shorter than 64 bits. */
static bool has_writer(struct slice item) {
    uint8_t head = item.data[0];
    return head != 0xf6 && head != 0xf7 && head != 0xf9 && head != 0xfa;
}

static struct error error;

static int skip_all(struct slice input) {
    AUTO_ARENA arena = {0};
    struct cbor_reader r = {input, &arena, &error};
    int result = cbor_skip(&r, 1);
    if (result == 0)
        g_assert_cmpuint(r.rest.size, ==, 0);
    return result;
}

static void test_vector(yyjson_val *vector) {
    AUTO_ARENA arena = {0};
    struct slice input = unhex(&arena, json_member_text(vector, "hex").data);
    if (json_member_is_true(vector, "error")) {
        assert_fails(skip_all(input), &error, FAULT_SERIALIZATION, "not valid CBOR");
        return;
    }
    if (slice_starts_with(json_member_text(vector, "diagnostic"), SLICE("simple("))) {
        assert_fails(skip_all(input), &error, FAULT_SERIALIZATION, "unassigned");
        return;
    }

    AUTO_BUFFER actual = {0};
    AUTO_BUFFER expected = {0};
    show_item(&actual, &(struct cbor_reader){input, &arena, &error});
    show_expected(&expected, vector);
    assert_slices_equal(buffer_slice(&actual), buffer_slice(&expected));

    assert_ok(skip_all(input), &error);
    for (size_t size = 0; size < input.size; size++)
        assert_fails(skip_all(slice_make(input.data, size)), &error, FAULT_SERIALIZATION, "early");

    AUTO_BUFFER written = {0};
    if (json_member_is_true(vector, "roundtrip") && has_writer(input) &&
        rewrite(&written, &(struct cbor_reader){input, &arena, &error}))
        assert_slices_equal(buffer_slice(&written), input);
}

static void test_malformed(void) {
    const char *cases[][2] = {
        {"ff", "a break stands"},
        {"82 01 ff", "a break stands"},
        {"bf 'key' ff", "a break stands"},
        {"c1 ff", "a break stands"},
        {"1c", "reserved"},
        {"7f 41 00 ff", "a chunk of another type"},
        {"5f 5f ff ff", "a chunk of another type"},
        /* Lengths that overflow a position, or that would take forever to count off. */
        {"5b ffffffffffffffff 00", "ends too early"},
        {"7b fffffffffffffff7 00", "ends too early"},
        {"9b ffffffffffffffff 00", "ends too early"},
        {"bb 8000000000000000 00 00", "ends too early"},
    };
    AUTO_ARENA arena = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_fails(skip_all(unhex(&arena, cases[i][0])), &error, FAULT_SERIALIZATION,
                     cases[i][1]);
}

static int skip_nested(const char *opening, size_t depth) {
    AUTO_ARENA a = {0};
    return skip_all(unhex(&a, arena_printf(&a, "%s 00", repeat(&a, opening, depth - 1).data).data));
}

static void test_depth(void) {
    const char *openings[] = {"81", "a1 00", "c1"};
    for (size_t i = 0; i < G_N_ELEMENTS(openings); i++) {
        assert_ok(skip_nested(openings[i], CBOR_DEPTH_MAX), &error);
        assert_fails(skip_nested(openings[i], CBOR_DEPTH_MAX + 1), &error, FAULT_SERIALIZATION,
                     "nested more than 64");
    }
}

static void test_integer_extremes(void) {
    AUTO_ARENA arena = {0};
    AUTO_BUFFER out = {0};
    cbor_add_integer(&out, INT64_MIN);
    cbor_add_integer(&out, INT64_MAX);
    assert_slices_equal(buffer_slice(&out),
                        unhex(&arena, "3b 7fffffffffffffff 1b 7fffffffffffffff"));
}

/* Every first byte, with each size that follows it, in input that is whole or cut short. */
static void test_short_reads_agree(void) {
    AUTO_ARENA arena = {0};
    const size_t sizes[] = {1, 2, 3, 4, 24, 25, 26, 258, 259, 260, 600};
    for (size_t round = 0; round < (size_t)256 * 40; round++) {
        struct slice input = random_bytes(&arena, sizes[random_below(G_N_ELEMENTS(sizes))]);
        ((uint8_t *)input.data)[0] = round;
        if (input.size > 2 && random_below(2))
            memcpy((char *)input.data + 1, (uint8_t[]){random_below(3), random_below(3)}, 2);
        struct cbor_reader ours = {input, &arena, &error}, library = ours;
        struct token got = {0}, expected = {0};
        int r = cbor_read_any(&library, &expected);
        g_assert_cmpint(cbor_read(&ours, &got), ==, r);
        if (r < 0)
            continue;
        g_assert_cmpuint(ours.rest.size, ==, library.rest.size);
        g_assert_cmpint(got.kind, ==, expected.kind);
        g_assert_cmpint(got.indefinite, ==, expected.indefinite);
        g_assert_cmpuint(got.number, ==, expected.number);
        assert_slices_equal(got.string, expected.string);
    }
}

static void test_short_writes_agree(void) {
    AUTO_ARENA arena = {0};
    for (size_t size = 0; size < 260; size++) {
        AUTO_BUFFER ours = {0};
        AUTO_BUFFER library = {0};
        cbor_add_text(&ours, repeat(&arena, "x", size));
        cbor_add_any_text(&library, repeat(&arena, "x", size));
        assert_slices_equal(buffer_slice(&ours), buffer_slice(&library));
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cbor/malformed", test_malformed);
    g_test_add_func("/cbor/depth", test_depth);
    g_test_add_func("/cbor/integer-extremes", test_integer_extremes);
    g_test_add_func("/cbor/short-reads-agree", test_short_reads_agree);
    g_test_add_func("/cbor/short-writes-agree", test_short_writes_agree);
    vectors_add("/cbor/vectors", "cbor.jsonl", test_vector);
    return g_test_run();
}
