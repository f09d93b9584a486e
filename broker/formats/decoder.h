/* What the walkers of Avro and Protobuf bytes share: bounds, JSON's scalars, and the way to a
 * fault. Whatever can fail here fails with -EBADMSG, in a clause that can follow a field's name. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define DECIMAL_BYTES_MAX 32
#define DECIMAL_DIGITS_MAX 76

/* The caller sets the members down to `error`, and zeroes the rest. */
struct decoder {
    struct buffer *out; /* Empty at first. */
    size_t bytes_max;   /* Of `out`. */
    size_t work_max;    /* Of `work` and the size of `out` together. */
    struct error *error;

    /* What left no trace in `out`, in steps that take about as long as a byte there. */
    size_t work;
    unsigned depth;
    char path[256]; /* Of the field at fault, such as .lines[2].price. */
};

#define decoder_refuse(d, ...) error_set((d)->error, EBADMSG, __VA_ARGS__)

/* Whether it is within its bounds, and would be with that many more `bytes` in `out`. */
MUST_USE int decoder_check_room(struct decoder *d, size_t bytes);

/* Walkers call it for each value, since a value can take no input at all. */
static inline MUST_USE int decoder_check_bounds(struct decoder *d) {
    return decoder_check_room(d, 0);
}

/* Goes one level down. The caller decrements `depth` afterwards. */
MUST_USE int decoder_descend(struct decoder *d);

/* For the way out of a failure: these put a step before the path, and return -EBADMSG. */
int decoder_blame_field(struct decoder *d, struct slice name);
int decoder_blame_item(struct decoder *d, size_t index);

MUST_USE int decoder_take_varint(struct decoder *d, struct slice *in, uint64_t *ret);
MUST_USE int decoder_take_bytes(struct decoder *d, struct slice *in, uint64_t size,
                                struct slice *ret);

static inline int64_t unzigzag(uint64_t value) {
    return (int64_t)((value >> 1) ^ -(value & 1));
}

/* Adds a comma, unless an array or object has just been opened. */
static inline void decoder_add_comma(struct decoder *d) {
    char last = d->out->data[d->out->size - 1];
    if (last != '[' && last != '{')
        buffer_add_byte(d->out, ',');
}

/* For a schema's names, which need no escapes. A key gets its comma and its colon. */
void decoder_add_name(struct decoder *d, struct slice name);
void decoder_add_key(struct decoder *d, struct slice name);

void decoder_add_integer(struct decoder *d, int64_t value);
void decoder_add_float(struct decoder *d, float value);
void decoder_add_double(struct decoder *d, double value);
void decoder_add_bytes(struct decoder *d, struct slice bytes);
MUST_USE int decoder_add_string(struct decoder *d, struct slice text);

/* From a big-endian integer in two's complement, of which `scale` digits follow the point. */
MUST_USE int decoder_add_decimal(struct decoder *d, struct slice bytes, size_t scale);
