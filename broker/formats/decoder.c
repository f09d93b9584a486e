#include "broker/formats/decoder.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <yyjson.h>

#include "base/limits.h"
#include "base/text.h"

/* Every integer below it is a double. */
#define WHOLE_DOUBLE_MAX 0x1p53
#define REAL_WORK 16

int decoder_check_room(struct decoder *d, size_t bytes) {
    if (d->out->size + bytes > d->bytes_max)
        return decoder_refuse(d, "as JSON, with its metadata, the event exceeds %zu bytes",
                              PUBLISH_BYTES_MAX);
    if (d->work + d->out->size > d->work_max)
        return decoder_refuse(d, "it takes too much work to decode");
    return 0;
}

int decoder_descend(struct decoder *d) {
    if (++d->depth > DECODED_DEPTH_MAX)
        return decoder_refuse(d, "it is nested more than %d levels deep", DECODED_DEPTH_MAX);
    return 0;
}

/* A path that is too long loses its end. */
int decoder_blame_field(struct decoder *d, struct slice name) {
    g_autofree char *path = g_strdup_printf(".%.*s%s", SLICE_ARGS(name), d->path);
    g_strlcpy(d->path, path, sizeof d->path);
    return -EBADMSG;
}

int decoder_blame_item(struct decoder *d, size_t index) {
    g_autofree char *path = g_strdup_printf("[%zu]%s", index, d->path);
    g_strlcpy(d->path, path, sizeof d->path);
    return -EBADMSG;
}

int decoder_take_varint(struct decoder *d, struct slice *in, uint64_t *ret) {
    uint64_t value = 0;
    for (unsigned shift = 0; in->size > 0; shift += 7) {
        uint8_t byte = *slice_take(in, 1).data;
        if (shift == 63 && byte > 1)
            return decoder_refuse(d, "a number has more than 64 bits");
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *ret = value;
            return 0;
        }
    }
    return decoder_refuse(d, "the data ends too soon");
}

int decoder_take_bytes(struct decoder *d, struct slice *in, uint64_t size, struct slice *ret) {
    if (size > in->size)
        return decoder_refuse(d, "the data ends too soon, with %zu of %" PRIu64 " bytes", in->size,
                              size);
    *ret = slice_take(in, size);
    return 0;
}

void decoder_add_name(struct decoder *d, struct slice name) {
    buffer_add_byte(d->out, '"');
    buffer_add(d->out, name);
    buffer_add_byte(d->out, '"');
}

void decoder_add_key(struct decoder *d, struct slice name) {
    decoder_add_comma(d);
    decoder_add_name(d, name);
    buffer_add_byte(d->out, ':');
}

void decoder_add_integer(struct decoder *d, int64_t value) {
    if (value < 0)
        buffer_add_byte(d->out, '-');
    text_add_decimal(d->out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void decoder_add_bytes(struct decoder *d, struct slice bytes) {
    buffer_add_byte(d->out, '"');
    text_add_base64(d->out, bytes);
    buffer_add_byte(d->out, '"');
}

int decoder_add_string(struct decoder *d, struct slice text) {
    if (!text_is_utf8(text))
        return decoder_refuse(d, "a string is not valid UTF-8");
    text_add_json_string(d->out, text);
    return 0;
}

/* The double with few digits that stands for the same float, so that 0.1f matches a filter's 0.1.
 */
static double widen(float value) {
    if (!isnormal(value))
        return value;
    int exponent = (int)floorf(log10f(fabsf(value)));
    long double scale = __builtin_powil(10, FLT_DIG - 1 - exponent);
    for (int digits = FLT_DIG; digits <= FLT_DECIMAL_DIG; digits++) {
        double rounded = (double)(rint((double)(value * scale)) / scale);
        if ((float)rounded == value)
            return rounded;
        scale *= 10;
    }
    return value;
}

static void add_shortest(struct buffer *out, double value) {
    char memory[256];
    yyjson_alc pool;
    yyjson_alc_pool_init(&pool, memory, sizeof memory);
    yyjson_val number = {0};
    yyjson_set_real(&number, value);
    size_t size;
    const char *text = yyjson_val_write_opts(&number, 0, &pool, &size, NULL);
    ASSERT(text);
    buffer_add(out, slice_make(text, size));
}

void decoder_add_float(struct decoder *d, float value) {
    decoder_add_double(d, widen(value));
}

void decoder_add_double(struct decoder *d, double value) {
    d->work += REAL_WORK;
    if (isnan(value))
        decoder_add_name(d, SLICE("NaN"));
    else if (isinf(value))
        decoder_add_name(d, value < 0 ? SLICE("-Infinity") : SLICE("Infinity"));
    else if (fabs(value) < WHOLE_DOUBLE_MAX && value == (double)(int64_t)value)
        decoder_add_integer(d, (int64_t)value);
    else
        add_shortest(d->out, value);
}

int decoder_add_decimal(struct decoder *d, struct slice bytes, size_t scale) {
    if (bytes.size == 0)
        return decoder_refuse(d, "a decimal has no bytes");
    if (bytes.size > DECIMAL_BYTES_MAX)
        return decoder_refuse(d, "a decimal has more than %d bytes", DECIMAL_BYTES_MAX);
    ASSERT(scale <= DECIMAL_DIGITS_MAX);
    d->work += bytes.size * bytes.size;

    /* Least significant first. A negative number's magnitude is its complement plus one. */
    uint8_t digits[DECIMAL_DIGITS_MAX + 2] = {0};
    size_t count = 0;
    bool is_negative = bytes.size > 0 && (bytes.data[0] & 0x80);
    for (size_t i = 0; i < bytes.size; i++) {
        unsigned carry = (uint8_t)bytes.data[i];
        if (is_negative)
            carry = 0xff - carry + (i == bytes.size - 1);
        for (size_t k = 0; k < count || carry > 0; k++) {
            carry += digits[k] * 256U;
            digits[k] = carry % 10;
            carry /= 10;
            count = MAX(count, k + 1);
        }
    }

    size_t last = 0;
    while (last < scale && digits[last] == 0)
        last++;
    if (is_negative)
        buffer_add_byte(d->out, '-');
    for (size_t k = MAX(count, scale + 1); k-- > last;) {
        if (k + 1 == scale)
            buffer_add_byte(d->out, '.');
        buffer_add_byte(d->out, (char)('0' + digits[k]));
    }
    return 0;
}
