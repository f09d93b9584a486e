/* Unsigned LEB128 numbers, and byte strings prefixed by one, for stored records. */
#pragma once

#include "base/buffer.h"

#define VARINT_BYTES_MAX ((size_t)10)

/* Returns the end of what it wrote. */
static inline char *varint_write(char *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *out++ = (char)(value | 0x80);
    *out++ = (char)value;
    return out;
}

static inline void varint_add(struct buffer *out, uint64_t value) {
    char *start = buffer_reserve(out, VARINT_BYTES_MAX);
    out->size += varint_write(start, value) - start;
}

static inline void varint_add_slice(struct buffer *out, struct slice s) {
    varint_add(out, s.size);
    buffer_add(out, s);
}

/* These two are false if the bytes run short. */
static inline MUST_USE bool varint_parse(struct slice *in, uint64_t *ret) {
    uint64_t value = 0;
    for (unsigned shift = 0; in->size > 0 && shift < 64; shift += 7) {
        uint8_t byte = *slice_take(in, 1).data;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *ret = value;
            return true;
        }
    }
    return false;
}

static inline MUST_USE bool varint_parse_slice(struct slice *in, struct slice *ret) {
    uint64_t size;
    if (!varint_parse(in, &size) || size > in->size)
        return false;
    *ret = slice_take(in, size);
    return true;
}

/* These take bytes that we wrote and whose checksum held, so running short is our bug. */
static inline uint64_t varint_take(struct slice *in) {
    uint64_t value;
    bool is_whole = varint_parse(in, &value);
    ASSERT(is_whole);
    return value;
}

static inline struct slice varint_take_slice(struct slice *in) {
    struct slice s;
    bool is_whole = varint_parse_slice(in, &s);
    ASSERT(is_whole);
    return s;
}

static inline bool varints_contain(struct slice varints, uint64_t value) {
    while (varints.size > 0) {
        if (varint_take(&varints) == value)
            return true;
    }
    return false;
}
