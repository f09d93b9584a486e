/* Numbers, times and bytes as text. */
#pragma once

#include "base/buffer.h"

#define UUID_CHARS 36

/* Writes 2 * `bytes.size` lower-case digits, with no terminator. */
void text_write_hex(char *out, struct slice bytes);

/* The other way, for an even number of digits. */
MUST_USE bool text_parse_hex(struct slice text, uint8_t *ret);

/* Writes 16 bytes as a version 4 UUID, whose six fixed bits replace theirs. No terminator. */
void text_write_uuid(char out[UUID_CHARS], const uint8_t bytes[16]);

/* Writes the last `width` decimal digits of `value`, with leading zeros and no terminator. */
void text_write_digits(char *out, size_t width, uint64_t value);

void text_add_decimal(struct buffer *out, uint64_t value);

/* Accepts decimal digits only, and nothing that overflows. */
MUST_USE bool text_parse_decimal(struct slice text, uint64_t *ret);

enum time_precision {
    TIME_SECONDS,      /* 2026-08-31T07:23:37Z */
    TIME_MILLISECONDS, /* 2026-08-31T07:23:37.826Z */
};
/* The years 0001 to 9999, which those forms can show. */
#define TIME_MS_MIN (-62135596800000LL)
#define TIME_MS_MAX 253402300799999LL
void text_add_time(struct buffer *out, int64_t time_ms, enum time_precision precision);

void text_add_base64(struct buffer *out, struct slice bytes);

/* Escapes everything but RFC 3986's unreserved characters and those in `keep`. */
void text_add_percent_encoded(struct buffer *out, struct slice text, const char *keep);

/* For logs and terminals: control characters become \xNN. */
void text_add_printable(struct buffer *out, struct slice text);

/* Adds UTF-8 `text` as a JSON string, with its quotes. */
void text_add_json_string(struct buffer *out, struct slice text);

/* Whether it has only ASCII letters, digits and the characters of `others`. */
bool text_is_made_of(struct slice text, const char *others);

/* NUL is a valid character. */
bool text_is_utf8(struct slice text);

/* Replaces each byte of a C string that is not valid UTF-8 with a question mark. */
void text_mend_utf8(char *string);

/* The start of valid UTF-8, in whole characters. */
static inline struct slice text_cut(struct slice text, size_t bytes_max) {
    size_t size = MIN(text.size, bytes_max);
    while (size < text.size && size > 0 && (text.data[size] & 0xc0) == 0x80)
        size--;
    return slice_make(text.data, size);
}

/* The number of code points in valid UTF-8. */
size_t text_length(struct slice text);
