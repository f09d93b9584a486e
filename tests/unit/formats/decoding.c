#include "tests/unit/formats/decoding.h"

#include "base/limits.h"
#include "protocol/json.h"

static struct slice requote(struct arena *arena, struct slice text) {
    struct slice copy = arena_copy(arena, text);
    g_strdelimit((char *)copy.data, "'", '"');
    return copy;
}

static struct slice decode(struct arena *arena, const struct schema *schema,
                           const struct frame *frame) {
    AUTO_BUFFER out = {0};
    AUTO_BUFFER scratch = {0};
    struct error error;
    struct decoder d = {&out, PUBLISH_BYTES_MAX, 4 * PUBLISH_BYTES_MAX, .error = &error};
    if (schema_decode(schema, frame, &d) < 0)
        return arena_printf(arena, "!%s", error.text);
    assert_ok(json_check(buffer_slice(&out), &scratch, &error), &error);
    return arena_copy(arena, buffer_slice(&out));
}

struct slice decode_frame(struct arena *arena, enum schema_format format, struct slice schema,
                          const struct frame *frame) {
    struct schema_text text = {.text = requote(arena, schema)};
    struct schema *compiled;
    struct error error;
    if (schema_compile(format, &text, 1, &compiled, &error) < 0)
        return arena_printf(arena, "!%s", error.text);
    struct slice result = decode(arena, compiled, frame);
    schema_free(compiled);
    return result;
}

void check_decoding(enum schema_format format, struct slice schema, struct slice body,
                    const char *result) {
    AUTO_ARENA arena = {0};
    struct slice actual = decode_frame(&arena, format, schema, &(struct frame){.body = body});
    if (result[0] == '!' && actual.data[0] == '!')
        assert_contains(actual.data, result + 1);
    else
        assert_slices_equal(actual, requote(&arena, slice_from_string(result)));
}

void check_examples(enum schema_format format, const struct example *examples, size_t count) {
    AUTO_ARENA arena = {0};
    for (const struct example *e = examples; e < examples + count; e++)
        check_decoding(format, slice_from_string(e->schema), unhex(&arena, e->hex), e->result);
}

void check_mutants(enum schema_format format, const struct example *examples, size_t count) {
    size_t decoded_count = 0;
    for (size_t round = 0; round < 1000; round++) {
        AUTO_ARENA arena = {0};
        const struct example *e = &examples[random_below(count)];
        struct slice schema = slice_from_string(e->schema);
        struct slice body = unhex(&arena, e->hex);
        struct slice *victim = random_below(3) == 0 || body.size == 0 ? &schema : &body;
        g_autoptr(GBytes) mutant = mutate(*victim);
        *victim = slice_from_bytes(mutant);
        struct slice result = decode_frame(&arena, format, schema, &(struct frame){.body = body});
        decoded_count += result.data[0] != '!';
    }
    g_assert_cmpuint(decoded_count, >, 20);
}
