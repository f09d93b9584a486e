/* libavro reads the bytes, and these callbacks write the JSON, so no tree is built.
 *
 * The library does not tell where it is. It also drops the bits of a number past the 64th, cuts an
 * index to 32 bits and a map's key at a NUL, and ignores a block's size. So each callback moves a
 * cursor of our own past what was read, and checks it.
 *
 * The callbacks fail with -EBADMSG, and the library itself with a positive errno. */
#include <avro.h>
#include <avro/consumer.h>
#include <inttypes.h>

#include "broker/formats/avro.h"
#include "broker/formats/avro_sandbox.h"

/* Enough for the strings of most events. */
#define SCRATCH_WORDS 512
#define VALUE_WORK 3

struct reading {
    struct decoder *decoder;
    avro_reader_t reader;
    struct slice rest; /* The cursor. */
    avro_consumer_t nothing;
};

/* A value that is being read. */
struct value {
    struct reading *reading;
    struct decoder *d;
    const struct avro_type *type;
    /* Of an array or map. */
    size_t index;
    uint64_t block_items_left;
    bool has_block_size;
    uint64_t bytes_after_block;
};

static int add_value(struct reading *reading, const struct avro_type *type);

static int pass_bytes(struct value *v, uint64_t size) {
    return decoder_take_bytes(v->d, &v->reading->rest, size, &(struct slice){0});
}

static int take_long(struct value *v, int64_t *ret) {
    uint64_t bits = 0;
    int r = decoder_take_varint(v->d, &v->reading->rest, &bits);
    *ret = unzigzag(bits);
    return r;
}

static int take_counted_bytes(struct value *v, struct slice *ret) {
    int64_t size;
    int r = take_long(v, &size);
    if (r == 0 && size < 0)
        return decoder_refuse(v->d, "a length is negative");
    return r ?: decoder_take_bytes(v->d, &v->reading->rest, size, ret);
}

static int take_member(struct value *v, const char *what, const struct avro_member **ret) {
    int64_t index;
    if (take_long(v, &index) < 0)
        return -EBADMSG;
    if ((uint64_t)index >= v->type->count)
        return decoder_refuse(v->d, "the index %" PRId64 " is outside %s of %zu", index, what,
                              v->type->count);
    *ret = &v->type->members[index];
    return 0;
}

static int on_nothing(avro_consumer_t *consumer, void *unused) {
    return 0;
}

static int on_null(avro_consumer_t *consumer, void *value) {
    struct value *v = value;
    buffer_add(v->d->out, SLICE("null"));
    return 0;
}

static int on_boolean(avro_consumer_t *consumer, int byte, void *value) {
    struct value *v = value;
    if (byte != 0 && byte != 1)
        return decoder_refuse(v->d, "a boolean is neither 0 nor 1");
    buffer_add(v->d->out, byte ? SLICE("true") : SLICE("false"));
    return pass_bytes(v, 1);
}

static int on_long(avro_consumer_t *consumer, int64_t number, void *value) {
    struct value *v = value;
    decoder_add_integer(v->d, number);
    return take_long(v, &(int64_t){0});
}

static int on_int(avro_consumer_t *consumer, int32_t number, void *value) {
    return on_long(consumer, number, value);
}

static int on_float(avro_consumer_t *consumer, float number, void *value) {
    struct value *v = value;
    decoder_add_float(v->d, number);
    return pass_bytes(v, sizeof number);
}

static int on_double(avro_consumer_t *consumer, double number, void *value) {
    struct value *v = value;
    decoder_add_double(v->d, number);
    return pass_bytes(v, sizeof number);
}

/* The size counts a terminator. */
static int on_string(avro_consumer_t *consumer, const void *text, size_t size, void *value) {
    struct value *v = value;
    return take_counted_bytes(v, &(struct slice){0})
               ?: decoder_add_string(v->d, slice_make(text, size - 1));
}

/* Or a fixed. */
static int on_bytes(avro_consumer_t *consumer, const void *bytes, size_t size, void *value) {
    struct value *v = value;
    int r = is_avro_fixed(consumer->schema) ? pass_bytes(v, size)
                                            : take_counted_bytes(v, &(struct slice){0});
    if (r < 0 || v->type->is_decimal)
        return r ?: decoder_add_decimal(v->d, slice_make(bytes, size), v->type->scale);
    decoder_add_bytes(v->d, slice_make(bytes, size));
    return 0;
}

static int on_enum(avro_consumer_t *consumer, int cut_index, void *value) {
    struct value *v = value;
    const struct avro_member *symbol;
    if (take_member(v, "an enum", &symbol) < 0)
        return -EBADMSG;
    decoder_add_name(v->d, symbol->name);
    return 0;
}

/* The library has no call for the end of a value. So an inner one is read within the callback that
 * announces it, and the library is then given nothing to read. */
static int add_inner(struct value *v, const struct avro_type *type, avro_consumer_t **ret_next) {
    *ret_next = &v->reading->nothing;
    return add_value(v->reading, type);
}

static int on_branch(avro_consumer_t *consumer, unsigned cut_index, avro_consumer_t **ret_next,
                     void **unused, void *value) {
    const struct avro_member *branch;
    if (take_member(value, "a union", &branch) < 0)
        return -EBADMSG;
    return add_inner(value, branch->type, ret_next);
}

static int on_field(avro_consumer_t *consumer, unsigned index, avro_consumer_t **ret_next,
                    void **unused, void *value) {
    struct value *v = value;
    const struct avro_member *field = &v->type->members[index];
    decoder_add_key(v->d, field->name);
    return add_inner(v, field->type, ret_next) < 0 ? decoder_blame_field(v->d, field->name) : 0;
}

/* Items come in blocks, up to an empty one. A negated count is followed by the block's size. */
static int on_block(avro_consumer_t *consumer, int is_first, unsigned cut_count, void *value) {
    struct value *v = value;
    if (v->has_block_size && v->reading->rest.size != v->bytes_after_block)
        return decoder_refuse(v->d, "a block does not have the size that it states");
    int64_t count;
    int64_t size = 0;
    int r = take_long(v, &count) ?: count < 0 ? take_long(v, &size) : 0;
    if (r == 0 && count == INT64_MIN) /* The library would take the block for an empty one. */
        return decoder_refuse(v->d, "a block has too many items");
    v->block_items_left = r == 0 ? llabs(count) : 0;
    v->has_block_size = count < 0;
    v->bytes_after_block = v->reading->rest.size - size;
    return r;
}

static int add_item(struct value *v, avro_consumer_t **ret_next) {
    if (add_inner(v, v->type->items, ret_next) < 0)
        return -EBADMSG;
    v->index++;
    v->block_items_left--;
    return 0;
}

static int on_element(avro_consumer_t *consumer, unsigned index, avro_consumer_t **ret_next,
                      void **unused, void *value) {
    struct value *v = value;
    decoder_add_comma(v->d);
    return add_item(v, ret_next);
}

static int on_entry(avro_consumer_t *consumer, unsigned index, const char *cut_key,
                    avro_consumer_t **ret_next, void **unused, void *value) {
    struct value *v = value;
    struct slice key = {0};
    decoder_add_comma(v->d);
    if (take_counted_bytes(v, &key) < 0 || decoder_add_string(v->d, key) < 0)
        return -EBADMSG;
    buffer_add_byte(v->d->out, ':');
    return add_item(v, ret_next);
}

static const avro_consumer_t callbacks = {
    .null_value = on_null,
    .boolean_value = on_boolean,
    .int_value = on_int,
    .long_value = on_long,
    .float_value = on_float,
    .double_value = on_double,
    .string_value = on_string,
    .bytes_value = on_bytes,
    .fixed_value = on_bytes,
    .enum_value = on_enum,
    .union_branch = on_branch,
    .record_start = on_nothing,
    .record_field = on_field,
    .array_start_block = on_block,
    .array_element = on_element,
    .map_start_block = on_block,
    .map_element = on_entry,
};

/* The library's own words would be those of a failed allocation or of a short buffer. */
static int explain(struct value *v, int code) {
    avro_schema_t schema = v->type->schema;
    int64_t number;
    int r = 0;
    if (is_avro_fixed(schema))
        r = pass_bytes(v, avro_schema_fixed_size(schema));
    else if (is_avro_string(schema) || is_avro_bytes(schema) || is_avro_map(schema))
        r = take_counted_bytes(v, &(struct slice){0});
    else if (code == ERANGE || code == EILSEQ)
        r = take_long(v, &number)
                ?: decoder_refuse(v->d, "%" PRId64 " is too large for an int", number);
    return r ?: decoder_refuse(v->d, "the data ends too soon");
}

static int consume(struct value *v) {
    avro_consumer_t consumer = callbacks;
    consumer.schema = v->type->schema;
    int r = avro_consume_binary(v->reading->reader, &consumer, v);
    if (r > 0)
        r = explain(v, r);
    return r < 0 && v->block_items_left > 0 ? decoder_blame_item(v->d, v->index) : r;
}

static int add_value(struct reading *reading, const struct avro_type *type) {
    struct decoder *d = reading->decoder;
    struct value v = {.reading = reading, .d = d, .type = type};
    d->work += VALUE_WORK;
    if (decoder_check_bounds(d) < 0)
        return -EBADMSG;
    bool is_array = is_avro_array(type->schema);
    if (!is_array && !is_avro_map(type->schema) && !is_avro_record(type->schema))
        return consume(&v);
    buffer_add_byte(d->out, is_array ? '[' : '{');
    int r = decoder_descend(d) ?: consume(&v);
    d->depth--;
    buffer_add_byte(d->out, is_array ? ']' : '}');
    return r;
}

int avro_decode(const struct avro_type *type, struct slice in, struct decoder *d) {
    uint64_t scratch[SCRATCH_WORDS];
    AUTO_ARENA arena = arena_starting_in(scratch, sizeof scratch);
    struct avro_sandbox sandbox = {.arena = &arena, .block_bytes_max = in.size + sizeof scratch};
    avro_sandbox_enter(&sandbox);
    struct reading reading = {
        .decoder = d,
        .reader = avro_reader_memory(in.data, (int64_t)in.size),
        .rest = in,
        .nothing = {.schema = avro_schema_null(), .null_value = on_nothing},
    };
    int r = add_value(&reading, type);
    avro_sandbox_leave();
    if (r == 0 && reading.rest.size > 0)
        return decoder_refuse(d, "%zu bytes are left after the value", reading.rest.size);
    return r;
}
