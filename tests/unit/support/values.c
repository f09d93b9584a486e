#include "tests/unit/support/values.h"

#include "base/text.h"
#include "tests/unit/support/check.h"

static struct slice random_text(struct arena *arena) {
    static const char *const pieces[] = {"a", "Z9", " ", "\"", "\n", "é", "水", "😀"};
    AUTO_BUFFER text = {0};
    for (size_t left = random_below(20); left > 0; left--)
        buffer_add(&text, slice_from_string(pieces[random_below(G_N_ELEMENTS(pieces))]));
    return arena_copy(arena, buffer_slice(&text));
}

/* Of every magnitude, since each has its own encoding. */
static int64_t random_integer(void) {
    uint64_t bits = (uint64_t)g_test_rand_int() << 32 | (uint32_t)g_test_rand_int();
    return (int64_t)bits >> random_below(64);
}

/* Of the right types, with no regard for constraints. */
static void fill(const struct shape *shape, size_t percent, struct arena *arena, void *ret) {
    struct number *number = ret;
    struct list *list = ret;
    switch (shape->kind) {
    case SHAPE_STRING:
        *(struct slice *)ret =
            shape->choices && random_below(4) > 0
                ? slice_from_string(
                      shape->choices[random_below(g_strv_length((char **)shape->choices))])
                : random_text(arena);
        break;
    case SHAPE_BLOB:
        *(struct slice *)ret = random_bytes(arena, random_below(40));
        break;
    case SHAPE_INTEGER:
        *number = NUMBER(random_integer());
        break;
    case SHAPE_BOOLEAN:
        *number = NUMBER(g_test_rand_bit());
        break;
    case SHAPE_TIMESTAMP:
        *number = NUMBER((int64_t)g_test_rand_double_range(TIME_MS_MIN, TIME_MS_MAX));
        break;
    case SHAPE_COUNTER:
        *(int64_t *)ret = random_integer();
        break;
    case SHAPE_LIST:
    case SHAPE_MAP:
        *list = LIST(NULL, random_below(4));
        list->items = arena_alloc(arena, list->count * shape_item_size(shape));
        for (size_t i = 0; i < list->count; i++) {
            struct item item = shape_item(shape, list, i);
            if (shape->key) /* The index keeps the keys distinct and sorted. */
                *item.key = arena_printf(arena, "%zu%s", i, random_text(arena).data);
            fill(shape->element, percent, arena, item.value);
        }
        break;
    case SHAPE_STRUCTURE:
        *(bool *)ret = true;
        for (const struct field *f = shape->fields; f->shape; f++) {
            if (random_below(100) < percent)
                fill(f->shape, percent, arena, (char *)ret + f->offset);
        }
        break;
    }
}

void assert_same(const struct shape *shape, const void *a, const void *b) {
    g_assert_cmpint(shape_is_set(shape, a), ==, shape_is_set(shape, b));
    const struct list *list = a;
    switch (shape->kind) {
    case SHAPE_STRING:
    case SHAPE_BLOB:
        assert_slices_equal(*(const struct slice *)a, *(const struct slice *)b);
        break;
    case SHAPE_COUNTER:
        g_assert_cmpint(*(const int64_t *)a, ==, *(const int64_t *)b);
        break;
    case SHAPE_LIST:
    case SHAPE_MAP:
        g_assert_cmpuint(list->count, ==, ((const struct list *)b)->count);
        for (size_t i = 0; i < list->count; i++) {
            struct item left = shape_item(shape, a, i);
            struct item right = shape_item(shape, b, i);
            if (shape->key)
                assert_slices_equal(*left.key, *right.key);
            assert_same(shape->element, left.value, right.value);
        }
        break;
    case SHAPE_STRUCTURE:
        for (const struct field *f = shape->fields; f->shape; f++)
            assert_same(f->shape, (const char *)a + f->offset, (const char *)b + f->offset);
        break;
    default:
        g_assert_cmpint(((const struct number *)a)->value, ==, ((const struct number *)b)->value);
    }
}

void assert_round_trip(const struct shape *shape, const void *value) {
    AUTO_ARENA arena = {0};
    struct error error;

    AUTO_BUFFER wire = {0};
    void *received = arena_alloc(&arena, shape->size);
    shape_to_cbor(shape, value, &wire);
    assert_ok(shape_from_cbor(shape, buffer_slice(&wire), &arena, received, &error), &error);
    assert_same(shape, received, value);

    AUTO_BUFFER stored = {0};
    void *loaded = arena_alloc(&arena, shape->size);
    shape_to_msgpack(shape, value, &stored);
    g_assert_cmpint(shape_from_msgpack(shape, buffer_slice(&stored), &arena, loaded), ==, 0);
    assert_same(shape, loaded, value);
}

void *random_value(const struct shape *shape, size_t percent, struct arena *arena) {
    void *value = arena_alloc(arena, shape->size);
    fill(shape, percent, arena, value);
    return value;
}

void check_round_trips(const struct shape *shape, unsigned rounds) {
    for (unsigned i = 0; i < rounds; i++) {
        AUTO_ARENA arena = {0};
        assert_round_trip(shape, random_value(shape, 75, &arena));
    }
}

void check_mutations(const struct shape *shape, unsigned rounds) {
    unsigned refused = 0;
    for (unsigned i = 0; i < rounds; i++) {
        AUTO_ARENA arena = {0};
        AUTO_BUFFER wire = {0};
        shape_to_cbor(shape, random_value(shape, 75, &arena), &wire);
        g_autoptr(GBytes) damaged = mutate(buffer_slice(&wire));

        struct error error;
        bool *value = arena_alloc(&arena, shape->size);
        int r = shape_from_cbor(shape, slice_from_bytes(damaged), &arena, value, &error);
        if (r < 0) {
            assert_fails(r, &error, FAULT_SERIALIZATION, "");
            refused++;
            continue;
        }
        r = shape_validate(shape, value, &error);
        if (r < 0)
            assert_fails(r, &error, FAULT_INVALID_INPUT, "failed to satisfy constraint");
        else if (*value)
            assert_round_trip(shape, value);
    }
    g_assert_cmpuint(refused, >, 0);
    g_assert_cmpuint(refused, <, rounds);
}
