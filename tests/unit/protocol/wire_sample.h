/* A shape with a member of every kind, for the tests of SQS's protocols. */
#pragma once

#include "base/text.h"
#include "protocol/shape.h"
#include "tests/unit/support/check.h"

struct part {
    bool set;
    struct slice text;
    struct list labels;
};

struct sample {
    bool set;
    struct slice text, blob;
    struct number integer, flag, time_ms;
    struct list names, tags, parts, named_parts;
    struct part part;
};

/* clang-format off */
static const struct shape names = LIST_OF(shape_string, .item_name = "Name");
static const struct shape tags =
    MAP_OF(shape_string, shape_string, .item_name = "Tag", .key_name = "Key");
static const struct shape part = STRUCTURE_OF(struct part,
    OPTIONAL(text, "Text", shape_string),
    OPTIONAL(labels, "Tags", tags));
static const struct shape parts = LIST_OF(part, .item_name = "Entry");
static const struct shape named_parts =
    MAP_OF(shape_string, part, .item_name = "Attribute", .key_name = "Name");
static const struct shape sample = STRUCTURE_OF(struct sample,
    OPTIONAL(text, "Text", shape_string),
    OPTIONAL(blob, "Blob", shape_blob),
    OPTIONAL(integer, "Integer", shape_integer),
    OPTIONAL(flag, "Flag", shape_boolean),
    OPTIONAL(time_ms, "Time", shape_timestamp),
    OPTIONAL(names, "Names", names),
    OPTIONAL(tags, "tags", tags),
    OPTIONAL(parts, "Entries", parts),
    OPTIONAL(named_parts, "Attributes", named_parts),
    OPTIONAL(part, "Part", part));
/* clang-format on */

static inline void assert_json(const struct sample *value, const char *expected) {
    AUTO_ARENA arena = {0};
    AUTO_BUFFER written = {0};
    shape_to_aws_json(&sample, value, &written);
    assert_slices_equal(buffer_slice(&written), double_quoted(&arena, expected));
}

/* CBOR, which is tested by itself, is the judge of whether two values are the same. */
static inline void assert_same(const struct sample *a, const struct sample *b) {
    AUTO_BUFFER left = {0};
    AUTO_BUFFER right = {0};
    shape_to_cbor(&sample, a, &left);
    shape_to_cbor(&sample, b, &right);
    assert_slices_equal(buffer_slice(&left), buffer_slice(&right));
}

/* Also shows that the value's strings are UTF-8 and its keys distinct, or they would be refused. */
static inline void assert_survives_json(const struct sample *value) {
    AUTO_ARENA arena = {0};
    AUTO_BUFFER json = {0};
    struct error error;
    struct sample again = {0};
    shape_to_aws_json(&sample, value, &json);
    assert_ok(shape_from_aws_json(&sample, buffer_slice(&json), &arena, &again, &error), &error);
    assert_same(&again, value);
}

typedef int sample_decoder(struct arena *arena, struct slice input, struct sample *ret,
                           struct error *error);

/* Damaged input is refused with the API's error, or else decodes to a sound value. */
static inline void check_damage(sample_decoder *decode, struct slice original, unsigned rounds) {
    unsigned refused = 0;
    for (unsigned i = 0; i < rounds; i++) {
        AUTO_ARENA arena = {0};
        g_autoptr(GBytes) damaged = mutate(original);
        struct error error;
        struct sample value;
        int r = decode(&arena, slice_from_bytes(damaged), &value, &error);
        if (r < 0)
            assert_fails(r, &error, FAULT_SERIALIZATION, "");
        else
            assert_survives_json(&value);
        refused += r < 0;
    }
    g_assert_cmpuint(refused, >, 0);
    g_assert_cmpuint(refused, <, rounds);
}

/* Runs of plain text between ASCII of every kind and characters of every length. */
static inline struct slice random_unicode(struct arena *arena) {
    static const gunichar bounds[] = {0x80, 0x80, 0x800, 0x10000, 0x110000};
    AUTO_BUFFER text = {0};
    for (size_t left = random_below(12); left > 0; left--) {
        gunichar c = random_below(bounds[random_below(G_N_ELEMENTS(bounds))]);
        if (g_unichar_validate(c))
            text.size += g_unichar_to_utf8(c, buffer_reserve(&text, 6));
        buffer_add(&text, slice_make("plain text", random_below(11)));
    }
    return arena_copy(arena, buffer_slice(&text));
}

/* Every scalar, one name and one tag. */
static inline struct sample random_sample(struct arena *arena) {
    struct pair *tag = ARENA_NEW(arena, struct pair, 1);
    *tag = (struct pair){random_unicode(arena), random_unicode(arena)};
    int64_t integer;
    memcpy(&integer, random_bytes(arena, sizeof integer).data, sizeof integer);
    return (struct sample){
        .text = random_unicode(arena),
        .blob = random_bytes(arena, random_below(40)),
        .integer = NUMBER(integer >> random_below(64)),
        .flag = NUMBER(g_test_rand_bit()),
        .time_ms = NUMBER((int64_t)g_test_rand_double_range(TIME_MS_MIN, TIME_MS_MAX)),
        .names = LIST(&tag->value, 1),
        .tags = LIST(tag, 1),
    };
}
