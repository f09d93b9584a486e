/* The formats. Constraints are in shape_validate_test.c. */
#include "protocol/shape.h"

#include <yyjson.h>

#include "base/limits.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/values.h"

struct inner {
    bool set;
    struct slice text;
    int64_t counter;
};

struct sample {
    bool set;
    struct slice text, blob;
    struct number integer, flag, time_ms;
    struct list list, few, map, inners;
    struct opaque opaque;
};

/* clang-format off */
static const struct shape inner = STRUCTURE_OF(struct inner,
    OPTIONAL(text, "Text", shape_string),
    OPTIONAL(counter, "Counter", shape_counter));
static const struct shape inners = LIST_OF(inner);
static const struct shape few = LIST_OF(shape_integer, .max = 3);
static const struct shape sample = STRUCTURE_OF(struct sample,
    OPTIONAL(text, "Text", shape_string),
    OPTIONAL(blob, "Blob", shape_blob),
    OPTIONAL(integer, "Integer", shape_integer),
    OPTIONAL(flag, "Flag", shape_boolean),
    OPTIONAL(time_ms, "Time", shape_timestamp),
    OPTIONAL(list, "List", shape_string_list),
    OPTIONAL(few, "Few", few),
    OPTIONAL(map, "Map", shape_string_map),
    OPTIONAL(inners, "Inners", inners),
    OPTIONAL(opaque, "Opaque", shape_opaque));
/* clang-format on */

static struct error error;

static int decode(struct arena *arena, const char *notation, struct sample *ret) {
    *ret = (struct sample){0};
    return shape_from_cbor(&sample, unhex(arena, notation), arena, ret, &error);
}

static void assert_means(const char *notation, const char *canonical) {
    AUTO_ARENA arena = {0};
    AUTO_BUFFER written = {0};
    struct sample value;
    assert_ok(decode(&arena, notation, &value), &error);
    shape_to_cbor(&sample, &value, &written);
    assert_slices_equal(buffer_slice(&written), unhex(&arena, canonical));
}

static const char every_kind[] = "a8 'Text' 'é' 'Blob' 42 00ff 'Integer' 38 63 'Flag' f4"
                                 "'Time' c1 fb 41d452d9ec200000 'List' 82 '' 'b' 'Map' a1 'k' 'v'"
                                 "'Inners' 81 a1 'Counter' 07";

static void test_every_kind(void) {
    AUTO_ARENA arena = {0};
    struct sample value;
    assert_ok(decode(&arena, every_kind, &value), &error);
    assert_slice(value.text, "é");
    assert_slices_equal(value.blob, SLICE("\x00\xff"));
    g_assert_cmpint(number_or(value.integer, 0), ==, -100);
    g_assert_cmpint(number_or(value.flag, 1), ==, 0);
    g_assert_cmpint(number_or(value.time_ms, 0), ==, 1363896240500);
    g_assert_cmpuint(value.list.count, ==, 2);
    assert_slice(((struct slice *)value.list.items)[0], "");
    assert_slice(((struct pair *)value.map.items)[0].key, "k");
    assert_slice(((struct pair *)value.map.items)[0].value, "v");
    g_assert_cmpint(((struct inner *)value.inners.items)[0].counter, ==, 7);
    g_assert_false(value.few.set || value.opaque.set);
    assert_means(every_kind, every_kind);
}

static void test_empty_differs_from_absent(void) {
    const char *empty = "a5 'Text' '' 'Blob' 40 'List' 80 'Map' a0 'Opaque' a0";
    assert_means(empty, empty);
    assert_means("bf 'Text' 7fff 'Blob' 5fff 'List' 9fff 'Map' bfff 'Opaque' bfff ff", empty);
    assert_means("a5 'Text' f6 'Blob' f7 'Time' f6 'List' f7 'Opaque' f6", "a0");
    assert_means("", "a0");
}

static void test_indefinite_forms(void) {
    assert_means("bf 7f 'Te' '' 'xt' ff 7f 'a' 'bc' ff ff", "a1 'Text' 'abc'");
    assert_means("a1 'Blob' 5f 41 01 42 0203 ff", "a1 'Blob' 43 010203");
    assert_means("a1 'List' 9f 'a' 'b' 'c' 'd' 'e' 'f' 'g' 'h' 'i' ff",
                 "a1 'List' 89 'a' 'b' 'c' 'd' 'e' 'f' 'g' 'h' 'i'");
    assert_means("a1 'Map' bf 'a' '1' 'b' '2' 'c' '3' 'd' '4' 'e' '5' ff",
                 "a1 'Map' a5 'a' '1' 'b' '2' 'c' '3' 'd' '4' 'e' '5'");
}

static void test_longer_forms(void) {
    assert_means("a1 'Few' 83 18 01 19 0002 1a 00000003", "a1 'Few' 83 01 02 03");
    assert_means("a1 'Few' 98 02 1b 0000000000000004 3b 0000000000000000", "a1 'Few' 82 04 20");
    assert_means("b9 0001 78 04 54657874 7b 0000000000000001 61", "a1 'Text' 'a'");
}

static void test_any_key_order(void) {
    assert_means("a2 'Map' a3 'b' '' 'ab' '' 'a' '' 'Text' 't'",
                 "a2 'Text' 't' 'Map' a3 'a' '' 'ab' '' 'b' ''");
}

static void test_unknown_members_are_skipped(void) {
    assert_means("a4 'New' bf 01 9f c1 f9 3c00 f6 ff ff 'Text' 't' 'text' 00 '' 5f 41 00 ff",
                 "a1 'Text' 't'");
    assert_means("a1 'Opaque' a1 'Anything' 81 00", "a1 'Opaque' a0");
}

static void test_timestamp_forms(void) {
    const struct {
        const char *notation;
        int64_t time_ms;
    } cases[] = {
        {"c1 1a 514b67b0", 1363896240000},
        {"c1 1b 00000000514b67b0", 1363896240000},
        {"d8 01 01", 1000},
        {"c1 20", -1000},
        {"c1 f9 3e00", 1500},
        {"c1 fa 47c35000", 100000000},
        {"c1 fb 3ff0041893749bc6", 1001}, /* Just under 1.001. */
        {"1a 514b67b0", 1363896240000},
    };
    AUTO_ARENA a = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct sample value;
        assert_ok(decode(&a, arena_printf(&a, "a1 'Time' %s", cases[i].notation).data, &value),
                  &error);
        g_assert_cmpint(value.time_ms.value, ==, cases[i].time_ms);
    }
}

static void test_cbor_errors(void) {
    const char *cases[][2] = {
        {"80", "The body must be a map"},
        {"a1 01 02", "The body must be a map with text keys"},
        {"a0 00 00", "The body is not valid CBOR: 2 bytes follow its end"},
        {"a1 'Text'", "The body is not valid CBOR: it ends too early"},
        {"a1 'Text' 41 61", "Text must be UTF-8 text"},
        {"a1 'Text' 61 ff", "Text must be UTF-8 text"},
        {"a2 'Text' 'a' 'Text' 'b'", "Text must be given only once"},
        {"a1 'Blob' 'a'", "Blob must be a byte string"},
        {"a1 'Integer' f9 3e00", "Integer must be an integer"},
        {"a1 'Integer' 1b 8000000000000000", "Integer must be an integer of at most 64 bits"},
        {"a1 'Integer' 3b 8000000000000000", "Integer must be an integer of at most 64 bits"},
        {"a1 'Flag' 01", "Flag must be a boolean"},
        {"a1 'Time' c0 '2013-03-21T20:04:00Z'", "Time must be a timestamp"},
        {"a1 'Time' c1 f9 7e00", "Time must be a timestamp"},
        {"a1 'Time' c1 f9 7c00", "Time must be a timestamp"},
        {"a1 'Time' c1 1b 0000003afff44180", "in the years 1 to 9999"},
        {"a1 'List' a0", "List must be a list"},
        {"a1 'List' 81 01", "List must be UTF-8 text"},
        {"a1 'List' 9b ffffffffffffffff", "it ends too early"},
        {"a1 'Map' 80", "Map must be a map"},
        {"a1 'Map' a1 f6 'v'", "Map must be a map with text keys"},
        {"a1 'Map' a3 'k' '1' 'j' '2' 'k' '3'", "Map must be a map without repeated keys"},
        {"a1 'Inners' 81 'a'", "Inners must be a map"},
    };
    AUTO_ARENA arena = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct sample value;
        assert_fails(decode(&arena, cases[i][0], &value), &error, FAULT_SERIALIZATION, cases[i][1]);
    }
}

static void test_unknown_member_too_deep(void) {
    AUTO_ARENA a = {0};
    const char *deep = arena_printf(&a, "a1 'New' %s 00", repeat(&a, "81", 100000).data).data;
    struct sample value;
    assert_fails(decode(&a, deep, &value), &error, FAULT_SERIALIZATION, "nested more than");
}

static void test_overlong_lists_take_bounded_memory(void) {
    AUTO_ARENA a = {0};
    struct sample value;
    assert_ok(decode(&a, "a2 'Few' 86 01 02 03 04 05 06 'Text' 'after'", &value), &error);
    g_assert_cmpuint(value.few.count, ==, 4);
    assert_slice(value.text, "after");
    assert_fails(shape_validate(&sample, &value, &error), &error, FAULT_INVALID_INPUT, "'few'");

    const char *many = arena_printf(&a, "a1 'Inners' 9f %s ff", repeat(&a, "a0", 50000).data).data;
    assert_ok(decode(&a, many, &value), &error);
    g_assert_cmpuint(value.inners.count, ==, COLLECTION_ITEMS_MAX + 1);
    assert_fails(shape_validate(&sample, &value, &error), &error, FAULT_INVALID_INPUT, "'inners'");
}

static int load(const struct shape *shape, struct slice stored) {
    AUTO_ARENA arena = {0};
    return shape_from_msgpack(shape, stored, &arena, arena_alloc(&arena, shape->size));
}

/* Data folders hold these bytes, so they must not change. */
static void test_stored_form(void) {
    const struct slice expected = SLICE("\202\244Text\242hi\247Counter\315\001\000");
    AUTO_BUFFER stored = {0};
    shape_to_msgpack(&inner, &(struct inner){.text = SLICE("hi"), .counter = 256}, &stored);
    assert_slices_equal(buffer_slice(&stored), expected);

    /* Another shape finds the member that it knows, as another release would. */
    AUTO_ARENA arena = {0};
    struct sample value = {0};
    g_assert_cmpint(shape_from_msgpack(&sample, expected, &arena, &value), ==, 0);
    assert_slice(value.text, "hi");
    g_assert_cmpuint(shape_count_set(&sample, &value), ==, 1);

    for (size_t size = 0; size < expected.size; size++)
        g_assert_cmpint(load(&inner, slice_make(expected.data, size)), ==, -EBADMSG);
}

static void test_stored_form_errors(void) {
    const char *cases[] = {
        "\220",             /* A list for the structure. */
        "\200\200",         /* Bytes after the end. */
        "\201\001\001",     /* A number for a name. */
        "\201\244Text\001", /* Members of other types. */
        "\201\244Blob\241a",
        "\201\247Integer\241a",
        "\201\244List\200",
        "\201\244List\221\001",
        "\201\243Map\201\001\241a",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpint(load(&sample, slice_from_string(cases[i])), ==, -EBADMSG);
}

static void test_json(void) {
    AUTO_ARENA arena = {0};
    struct sample value;
    assert_ok(decode(&arena, every_kind, &value), &error);
    yyjson_mut_doc *doc = yyjson_mut_doc_new(NULL);
    g_autofree char *json = yyjson_mut_val_write(shape_to_json(&sample, &value, doc), 0, NULL);
    yyjson_mut_doc_free(doc);
    g_strdelimit(json, "\"", '\'');
    g_assert_cmpstr(json, ==,
                    "{'Text':'é','Blob':'AP8=','Integer':-100,'Flag':false,"
                    "'Time':'2013-03-21T20:04:00.500Z','List':['','b'],'Map':{'k':'v'},"
                    "'Inners':[{'Counter':7}]}");
}

static void test_round_trips(void) {
    check_round_trips(&sample, 2000);
}

static void test_mutations(void) {
    check_mutations(&sample, 20000);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/shape/cbor/every-kind", test_every_kind);
    g_test_add_func("/shape/cbor/empty-differs-from-absent", test_empty_differs_from_absent);
    g_test_add_func("/shape/cbor/indefinite-forms", test_indefinite_forms);
    g_test_add_func("/shape/cbor/longer-forms", test_longer_forms);
    g_test_add_func("/shape/cbor/any-key-order", test_any_key_order);
    g_test_add_func("/shape/cbor/unknown-members-are-skipped", test_unknown_members_are_skipped);
    g_test_add_func("/shape/cbor/timestamp-forms", test_timestamp_forms);
    g_test_add_func("/shape/cbor/errors", test_cbor_errors);
    g_test_add_func("/shape/cbor/unknown-member-too-deep", test_unknown_member_too_deep);
    g_test_add_func("/shape/cbor/overlong-lists", test_overlong_lists_take_bounded_memory);
    g_test_add_func("/shape/cbor/mutations", test_mutations);
    g_test_add_func("/shape/msgpack/stored-form", test_stored_form);
    g_test_add_func("/shape/msgpack/errors", test_stored_form_errors);
    g_test_add_func("/shape/json", test_json);
    g_test_add_func("/shape/round-trips", test_round_trips);
    return g_test_run();
}
