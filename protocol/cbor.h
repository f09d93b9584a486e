/* CBOR (RFC 8949) one item at a time, over libcbor's streaming calls. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "protocol/fault.h"

/* Up to TOKEN_TAG, these are CBOR's major types. */
enum token_kind {
    TOKEN_UNSIGNED,
    TOKEN_NEGATIVE, /* The value is -1 - `number`. */
    TOKEN_BYTES,
    TOKEN_TEXT,
    TOKEN_LIST,
    TOKEN_MAP,
    TOKEN_TAG, /* The tagged item follows. */
    TOKEN_FLOAT,
    TOKEN_BOOLEAN,
    TOKEN_NULL, /* Also `undefined`. */
    TOKEN_BREAK,
};

struct token {
    enum token_kind kind;
    bool indefinite;
    uint64_t number; /* An integer, a boolean, a tag, or how many items or pairs follow. */
    double real;
    struct slice string; /* Whole, even if it came in chunks. Text is not checked for UTF-8. */
};

struct cbor_reader {
    struct slice rest;
    struct arena *arena; /* For strings that come in chunks; others borrow from the input. */
    struct error *error; /* Every failure is FAULT_SERIALIZATION. */
};

/* The first byte of an item has its type in three bits, then its size or where to find that. */
#define CBOR_HEAD(kind, size) ((kind) << 5 | (size))
#define CBOR_SIZE_IN_1_BYTE 24
#define CBOR_SIZE_IN_2_BYTES 25

MUST_USE int cbor_read_any(struct cbor_reader *r, struct token *ret);

/* Reads the next item, or the head of a list, map or tag. A stray break is an error. A publish is
 * made of short strings and maps, which are read here without a call. */
MUST_USE static inline int cbor_read(struct cbor_reader *r, struct token *ret) {
    const uint8_t *head = (const uint8_t *)r->rest.data;
    if (r->rest.size < 3)
        return cbor_read_any(r, ret);
    enum token_kind kind = head[0] >> 5;
    size_t size = head[0] & 31;
    if (kind < TOKEN_BYTES || kind > TOKEN_MAP || size > CBOR_SIZE_IN_2_BYTES)
        return cbor_read_any(r, ret);
    size_t head_size = size < CBOR_SIZE_IN_1_BYTE ? 1 : size == CBOR_SIZE_IN_1_BYTE ? 2 : 3;
    size = head_size == 1 ? size : head_size == 2 ? head[1] : (size_t)head[1] << 8 | head[2];
    bool is_string = kind <= TOKEN_TEXT;
    if (is_string && head_size + size > r->rest.size)
        return cbor_read_any(r, ret);
    slice_take(&r->rest, head_size);
    *ret = is_string ? (struct token){.kind = kind, .string = slice_take(&r->rest, size)}
                     : (struct token){.kind = kind, .number = size};
    return 0;
}

/* Whether the list or map `container` has another item or pair. It counts that one off, or
 * consumes the closing break. */
static inline bool cbor_more(struct cbor_reader *r, struct token *container) {
    if (!container->indefinite)
        return container->number-- > 0;
    if (r->rest.size == 0 || (uint8_t)r->rest.data[0] != 0xff)
        return true;
    slice_take(&r->rest, 1);
    return false;
}

/* Passes over one whole item, which lies `depth` containers deep. */
MUST_USE int cbor_skip(struct cbor_reader *r, unsigned depth);

/* The writers use the shortest form, except that a float is always 64 bits. */
void cbor_add_integer(struct buffer *out, int64_t value);
void cbor_add_boolean(struct buffer *out, bool value);
void cbor_add_float(struct buffer *out, double value);
void cbor_add_bytes(struct buffer *out, struct slice bytes);
void cbor_add_any_text(struct buffer *out, struct slice text);
void cbor_add_list(struct buffer *out, size_t items);
void cbor_add_map(struct buffer *out, size_t pairs);
void cbor_add_tag(struct buffer *out, uint64_t tag);

static inline void cbor_add_text(struct buffer *out, struct slice text) {
    if (text.size == 0 || text.size > UINT8_MAX) {
        cbor_add_any_text(out, text);
        return;
    }
    bool is_tiny = text.size < CBOR_SIZE_IN_1_BYTE;
    uint8_t *at = (uint8_t *)buffer_extend(out, text.size + 2 - is_tiny);
    *at++ = CBOR_HEAD(TOKEN_TEXT, is_tiny ? text.size : CBOR_SIZE_IN_1_BYTE);
    if (!is_tiny)
        *at++ = text.size;
    memcpy(at, text.data, text.size);
}
