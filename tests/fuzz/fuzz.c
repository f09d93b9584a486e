#include "tests/fuzz/fuzz.h"

#include "base/text.h"

void fuzz_run(const struct fuzz_target *target, struct slice bytes) {
    struct input in = {slice_or(bytes, SLICE("")), .copies = g_ptr_array_new_with_free_func(free)};
    target->run(&in);
    arena_free(&in.arena);
    g_ptr_array_unref(in.copies);
}

struct slice input_copy(struct input *in, struct slice bytes) {
    /* The spare byte goes in front, since even an empty copy needs an address. */
    char *copy = malloc(1 + bytes.size);
    g_ptr_array_add(in->copies, copy);
    return slice_make(memcpy(copy + 1, bytes.data ?: "", bytes.size), bytes.size);
}

struct slice input_take(struct input *in, size_t size) {
    return input_copy(in, slice_take(&in->rest, MIN(size, in->rest.size)));
}

struct slice input_take_line(struct input *in) {
    struct slice line = slice_split(&in->rest, '\n');
    in->rest = slice_or(in->rest, SLICE(""));
    return input_copy(in, line);
}

struct slice input_take_rest(struct input *in) {
    return input_take(in, in->rest.size);
}

uint8_t input_take_byte(struct input *in) {
    return in->rest.size > 0 ? *slice_take(&in->rest, 1).data : 0;
}

void input_take_into(struct input *in, void *ret, size_t size) {
    struct slice bytes = slice_take(&in->rest, MIN(size, in->rest.size));
    memcpy(memset(ret, 0, size), bytes.data, bytes.size);
}

bool is_refusal(int result, const struct error *error) {
    if (result >= 0)
        return false;
    g_assert_cmpint(error->code, ==, -result);
    g_assert_true(error->text[0] && text_is_utf8(slice_from_string(error->text)));
    return true;
}
