/* A term is one alternative in a pattern's array: a test of a single value. */
#pragma once

#include <yyjson.h>

#include "broker/language/wildcard.h"

enum value_type {
    VALUE_NULL,
    VALUE_FALSE,
    VALUE_TRUE,
    VALUE_NUMBER,
    VALUE_STRING
};

struct value {
    enum value_type type;
    union {
        double number; /* Never -0. */
        struct slice text;
    };
};

static inline struct slice string_of(yyjson_val *string) {
    return slice_make(unsafe_yyjson_get_str(string), unsafe_yyjson_get_len(string));
}

/* For anything but an array or object. The value borrows its text. */
static inline struct value value_of(yyjson_val *json) {
    if (yyjson_is_str(json))
        return (struct value){VALUE_STRING, .text = string_of(json)};
    if (yyjson_is_num(json))
        return (struct value){VALUE_NUMBER, .number = yyjson_get_num(json) + 0.0};
    if (yyjson_is_raw(json))
        return (struct value){VALUE_NUMBER,
                              .number = g_ascii_strtod(yyjson_get_raw(json), NULL) + 0.0};
    if (yyjson_is_null(json))
        return (struct value){.type = VALUE_NULL};
    return (struct value){.type = yyjson_is_true(json) ? VALUE_TRUE : VALUE_FALSE};
}

/* Any total order. 0 if a literal of one passes the other. */
int values_compare(const struct value *a, const struct value *b);

enum term_kind {
    TERM_LITERAL,
    TERM_PREFIX,
    TERM_SUFFIX,
    TERM_ANY_CASE,
    TERM_ANY_CASE_PREFIX,
    TERM_ANY_CASE_SUFFIX,
    TERM_WILDCARD,
    TERM_CIDR,
    TERM_RANGE,
    TERM_EXISTS,
    TERM_ANYTHING_BUT,
};

/* Literals come first, in order, for a binary search. */
struct terms {
    const struct term *items;
    uint32_t count;
    uint32_t literal_count;
};

/* Both ends are included. */
struct range {
    double low;
    double high;
};

struct term {
    enum term_kind kind;
    union {
        struct value literal;
        struct slice text; /* For TERM_CIDR, the prefix of cidr.h. */
        struct wildcard wildcard;
        struct range range;
        struct {
            struct terms excluded;
            const struct lexicon *lexicon; /* Of those, or NULL. */
        };
    };
};

/* Reads an array of alternatives. {"exists": false} tests no value, so it makes no term and sets
 * `ret_may_be_absent`. Nothing is borrowed. -EINVAL, with the reason. */
MUST_USE int terms_parse(struct arena *arena, yyjson_val *array, struct terms *ret,
                         bool *ret_may_be_absent, struct error *error);

/* Puts `items` in the order that terms_pass() needs. */
struct terms terms_arrange(struct term *items, size_t count);

#define TERM_ALONE(term) (&(struct terms){term, 1, (term)->kind == TERM_LITERAL})

/* Whether any of them passes. */
bool terms_pass(const struct terms *terms, const struct value *value);

/* Whether a branch of an $or may not use that name for a field. */
bool term_name_is_reserved(struct slice name);
