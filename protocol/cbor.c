#include "protocol/cbor.h"

#include <cbor.h>

#include "base/limits.h"

#define HEAD_BYTES_MAX 9

#define ON_NUMBER(name, type, token_kind)                                                          \
    static void name(void *token, type value) {                                                    \
        *(struct token *)token = (struct token){.kind = (token_kind), .number = value};            \
    }
#define ON_REAL(name, type)                                                                        \
    static void name(void *token, type value) {                                                    \
        *(struct token *)token = (struct token){.kind = TOKEN_FLOAT, .real = value};               \
    }
#define ON_STRING(name, token_kind)                                                                \
    static void name(void *token, cbor_data data, uint64_t size) {                                 \
        *(struct token *)token =                                                                   \
            (struct token){.kind = (token_kind), .string = slice_make(data, size)};                \
    }
#define ON_MARK(name, token_kind, is_indefinite)                                                   \
    static void name(void *token) {                                                                \
        *(struct token *)token =                                                                   \
            (struct token){.kind = (token_kind), .indefinite = (is_indefinite)};                   \
    }

ON_NUMBER(on_uint8, uint8_t, TOKEN_UNSIGNED)
ON_NUMBER(on_uint16, uint16_t, TOKEN_UNSIGNED)
ON_NUMBER(on_uint32, uint32_t, TOKEN_UNSIGNED)
ON_NUMBER(on_uint64, uint64_t, TOKEN_UNSIGNED)
ON_NUMBER(on_negint8, uint8_t, TOKEN_NEGATIVE)
ON_NUMBER(on_negint16, uint16_t, TOKEN_NEGATIVE)
ON_NUMBER(on_negint32, uint32_t, TOKEN_NEGATIVE)
ON_NUMBER(on_negint64, uint64_t, TOKEN_NEGATIVE)
ON_NUMBER(on_list, uint64_t, TOKEN_LIST)
ON_NUMBER(on_map, uint64_t, TOKEN_MAP)
ON_NUMBER(on_tag, uint64_t, TOKEN_TAG)
ON_NUMBER(on_boolean, bool, TOKEN_BOOLEAN)
ON_REAL(on_float, float)
ON_REAL(on_double, double)
ON_STRING(on_bytes, TOKEN_BYTES)
ON_STRING(on_text, TOKEN_TEXT)
ON_MARK(on_bytes_start, TOKEN_BYTES, true)
ON_MARK(on_text_start, TOKEN_TEXT, true)
ON_MARK(on_list_start, TOKEN_LIST, true)
ON_MARK(on_map_start, TOKEN_MAP, true)
ON_MARK(on_null, TOKEN_NULL, false)
ON_MARK(on_break, TOKEN_BREAK, false)

static const struct cbor_callbacks callbacks = {
    .uint8 = on_uint8,
    .uint16 = on_uint16,
    .uint32 = on_uint32,
    .uint64 = on_uint64,
    .negint8 = on_negint8,
    .negint16 = on_negint16,
    .negint32 = on_negint32,
    .negint64 = on_negint64,
    .byte_string = on_bytes,
    .byte_string_start = on_bytes_start,
    .string = on_text,
    .string_start = on_text_start,
    .array_start = on_list,
    .indef_array_start = on_list_start,
    .map_start = on_map,
    .indef_map_start = on_map_start,
    .tag = on_tag,
    .float2 = on_float,
    .float4 = on_float,
    .float8 = on_double,
    .undefined = on_null,
    .null = on_null,
    .boolean = on_boolean,
    .indef_break = on_break,
};

static int malformed(struct cbor_reader *r, const char *cause) {
    return error_set(r->error, FAULT_SERIALIZATION, "The body is not valid CBOR: %s", cause);
}

static inline int read_head(struct cbor_reader *r, struct token *ret) {
    if (r->rest.size == 0)
        return malformed(r, "it ends too early");
    struct cbor_decoder_result result =
        cbor_stream_decode((cbor_data)r->rest.data, r->rest.size, &callbacks, ret);
    if (result.status == CBOR_DECODER_ERROR)
        return malformed(r, "an item has a reserved or unassigned type");
    if (result.status != CBOR_DECODER_FINISHED || result.read > r->rest.size ||
        ret->string.size > result.read)
        return malformed(r, "it ends too early");
    if (ret->kind == TOKEN_BREAK)
        return malformed(r, "a break stands where an item belongs");
    slice_take(&r->rest, result.read);
    return 0;
}

static int join_chunks(struct cbor_reader *r, struct token *string) {
    AUTO_BUFFER joined = {0};
    while (cbor_more(r, string)) {
        struct token chunk;
        int result = read_head(r, &chunk);
        if (result < 0)
            return result;
        if (chunk.kind != string->kind || chunk.indefinite)
            return malformed(r, "a string has a chunk of another type");
        buffer_add(&joined, chunk.string);
    }
    string->string = arena_copy(r->arena, buffer_slice(&joined));
    return 0;
}

int cbor_read_any(struct cbor_reader *r, struct token *ret) {
    int result = read_head(r, ret);
    if (result == 0 && ret->indefinite && (ret->kind == TOKEN_BYTES || ret->kind == TOKEN_TEXT))
        return join_chunks(r, ret);
    return result;
}

int cbor_skip(struct cbor_reader *r, unsigned depth) {
    if (depth > CBOR_DEPTH_MAX)
        return error_set(r->error, FAULT_SERIALIZATION,
                         "The body is nested more than %d levels deep", CBOR_DEPTH_MAX);
    struct token token;
    int result = cbor_read(r, &token);
    if (result < 0)
        return result;
    if (token.kind == TOKEN_TAG)
        return cbor_skip(r, depth + 1);
    if (token.kind != TOKEN_LIST && token.kind != TOKEN_MAP)
        return 0;
    while (result == 0 && cbor_more(r, &token)) {
        result = cbor_skip(r, depth + 1);
        if (result == 0 && token.kind == TOKEN_MAP)
            result = cbor_skip(r, depth + 1);
    }
    return result;
}

#define ADD_HEAD(out, encode, value)                                                               \
    do {                                                                                           \
        unsigned char *head = (unsigned char *)buffer_reserve(out, HEAD_BYTES_MAX);                \
        (out)->size += encode(value, head, HEAD_BYTES_MAX);                                        \
    } while (0)

void cbor_add_integer(struct buffer *out, int64_t value) {
    if (value >= 0)
        ADD_HEAD(out, cbor_encode_uint, value);
    else
        ADD_HEAD(out, cbor_encode_negint, -1 - value);
}

void cbor_add_boolean(struct buffer *out, bool value) {
    ADD_HEAD(out, cbor_encode_bool, value);
}

void cbor_add_float(struct buffer *out, double value) {
    ADD_HEAD(out, cbor_encode_double, value);
}

void cbor_add_bytes(struct buffer *out, struct slice bytes) {
    ADD_HEAD(out, cbor_encode_bytestring_start, bytes.size);
    buffer_add(out, bytes);
}

void cbor_add_any_text(struct buffer *out, struct slice text) {
    ADD_HEAD(out, cbor_encode_string_start, text.size);
    buffer_add(out, text);
}

void cbor_add_list(struct buffer *out, size_t items) {
    ADD_HEAD(out, cbor_encode_array_start, items);
}

void cbor_add_map(struct buffer *out, size_t pairs) {
    ADD_HEAD(out, cbor_encode_map_start, pairs);
}

void cbor_add_tag(struct buffer *out, uint64_t tag) {
    ADD_HEAD(out, cbor_encode_tag, tag);
}
