#include <inttypes.h>

#include "broker/formats/avro.h"

static int add_value(struct decoder *d, const struct avro_type *type, struct slice *in);

static int take_long(struct decoder *d, struct slice *in, int64_t *ret) {
    uint64_t bits = 0;
    int r = decoder_take_varint(d, in, &bits);
    *ret = unzigzag(bits);
    return r;
}

static int take_counted_bytes(struct decoder *d, struct slice *in, struct slice *ret) {
    int64_t size;
    int r = take_long(d, in, &size);
    if (r == 0 && size < 0)
        return decoder_refuse(d, "a length is negative");
    return r ?: decoder_take_bytes(d, in, size, ret);
}

static int add_string(struct decoder *d, struct slice *in) {
    struct slice text;
    return take_counted_bytes(d, in, &text) ?: decoder_add_string(d, text);
}

static int add_integer(struct decoder *d, const struct avro_type *type, struct slice *in) {
    int64_t value;
    int r = take_long(d, in, &value);
    if (type->kind == AVRO_INT && (value < INT32_MIN || value > INT32_MAX))
        return decoder_refuse(d, "%" PRId64 " is too large for an int", value);
    decoder_add_integer(d, value);
    return r;
}

static int add_boolean(struct decoder *d, struct slice *in) {
    struct slice byte;
    int r = decoder_take_bytes(d, in, 1, &byte);
    if (r < 0 || (uint8_t)*byte.data > 1)
        return r ?: decoder_refuse(d, "a boolean is neither 0 nor 1");
    buffer_add(d->out, *byte.data ? SLICE("true") : SLICE("false"));
    return 0;
}

static int add_real(struct decoder *d, size_t size, struct slice *in) {
    struct slice bytes;
    int r = decoder_take_bytes(d, in, size, &bytes);
    if (r < 0)
        return r;
    union {
        float narrow;
        double wide;
    } number;
    memcpy(&number, bytes.data, size);
    if (size == sizeof(float))
        decoder_add_float(d, number.narrow);
    else
        decoder_add_double(d, number.wide);
    return 0;
}

static int add_bytes(struct decoder *d, const struct avro_type *type, struct slice *in) {
    struct slice bytes = {0};
    int r = type->kind == AVRO_FIXED ? decoder_take_bytes(d, in, type->count, &bytes)
                                     : take_counted_bytes(d, in, &bytes);
    if (r < 0 || type->is_decimal)
        return r ?: decoder_add_decimal(d, bytes, type->scale);
    decoder_add_bytes(d, bytes);
    return 0;
}

static int add_choice(struct decoder *d, const struct avro_type *type, struct slice *in) {
    int64_t index;
    int r = take_long(d, in, &index);
    if (r < 0)
        return r;
    if ((uint64_t)index >= type->count)
        return decoder_refuse(d, "the index %" PRId64 " is outside %s of %zu", index,
                              type->kind == AVRO_ENUM ? "an enum" : "a union", type->count);
    if (type->kind == AVRO_UNION)
        return add_value(d, type->members[index].type, in);
    decoder_add_name(d, type->members[index].name);
    return 0;
}

static int add_fields(struct decoder *d, const struct avro_type *type, struct slice *in) {
    for (size_t i = 0; i < type->count; i++) {
        decoder_add_key(d, type->members[i].name);
        if (add_value(d, type->members[i].type, in) < 0)
            return decoder_blame_field(d, type->members[i].name);
    }
    return 0;
}

static int add_item(struct decoder *d, const struct avro_type *type, struct slice *in) {
    decoder_add_comma(d);
    if (type->kind == AVRO_MAP) {
        if (add_string(d, in) < 0)
            return -EBADMSG;
        buffer_add_byte(d->out, ':');
    }
    return add_value(d, type->items, in);
}

/* Items come in blocks, up to an empty one. A negated count is followed by the block's size. */
static int add_items(struct decoder *d, const struct avro_type *type, struct slice *in) {
    for (size_t index = 0;;) {
        int64_t count;
        int64_t size = 0;
        int r = take_long(d, in, &count) ?: count < 0 ? take_long(d, in, &size) : 0;
        if (r < 0 || count == 0)
            return r;
        size_t before = in->size;
        for (uint64_t left = count < 0 ? -(uint64_t)count : (uint64_t)count; left > 0; left--) {
            if (add_item(d, type, in) < 0)
                return decoder_blame_item(d, index);
            index++;
        }
        if (count < 0 && before - in->size != (uint64_t)size)
            return decoder_refuse(d, "a block does not have the size that it states");
    }
}

static int add_container(struct decoder *d, const struct avro_type *type, struct slice *in) {
    buffer_add_byte(d->out, type->kind == AVRO_ARRAY ? '[' : '{');
    int r = decoder_descend(d) ?: (type->kind == AVRO_RECORD ? add_fields : add_items)(d, type, in);
    d->depth--;
    buffer_add_byte(d->out, type->kind == AVRO_ARRAY ? ']' : '}');
    return r;
}

static int add_value(struct decoder *d, const struct avro_type *type, struct slice *in) {
    if (decoder_check_bounds(d) < 0)
        return -EBADMSG;
    switch (type->kind) {
    case AVRO_NULL:
        buffer_add(d->out, SLICE("null"));
        return 0;
    case AVRO_BOOLEAN:
        return add_boolean(d, in);
    case AVRO_INT:
    case AVRO_LONG:
        return add_integer(d, type, in);
    case AVRO_FLOAT:
        return add_real(d, sizeof(float), in);
    case AVRO_DOUBLE:
        return add_real(d, sizeof(double), in);
    case AVRO_BYTES:
    case AVRO_FIXED:
        return add_bytes(d, type, in);
    case AVRO_STRING:
        return add_string(d, in);
    case AVRO_ENUM:
    case AVRO_UNION:
        return add_choice(d, type, in);
    case AVRO_ARRAY:
    case AVRO_MAP:
    case AVRO_RECORD:
        return add_container(d, type, in);
    }
    g_assert_not_reached();
}

int avro_decode(const struct avro_type *type, struct slice in, struct decoder *d) {
    int r = add_value(d, type, &in);
    if (r == 0 && in.size > 0)
        return decoder_refuse(d, "%zu bytes are left after the value", in.size);
    return r;
}
