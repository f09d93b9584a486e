/* CBOR (RFC 8949) one item at a time, over libcbor's streaming calls. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "protocol/fault.h"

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

/* Reads the next item, or the head of a list, map or tag. A stray break is an error. */
MUST_USE int cbor_read(struct cbor_reader *r, struct token *ret);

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
void cbor_add_text(struct buffer *out, struct slice text);
void cbor_add_list(struct buffer *out, size_t items);
void cbor_add_map(struct buffer *out, size_t pairs);
void cbor_add_tag(struct buffer *out, uint64_t tag);
