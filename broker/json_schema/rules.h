/* A compiled schema, for the files of this folder. */
#pragma once

#include <sodium.h>

#include "base/arena.h"
#include "broker/json_schema/json_schema.h"
#include "broker/jsonata/js_regex.h"

enum {
    TYPE_OBJECT = 1 << 0,
    TYPE_ARRAY = 1 << 1,
    TYPE_STRING = 1 << 2,
    TYPE_NUMBER = 1 << 3,
    TYPE_INTEGER = 1 << 4,
    TYPE_BOOLEAN = 1 << 5,
    TYPE_NULL = 1 << 6,
    TYPE_COUNT = 7,
};

/* The keywords that constrain, in the order in which they are checked. */
enum keyword {
    KEY_TYPE,
    KEY_CONST,
    KEY_ENUM,
    KEY_MINIMUM,
    KEY_EXCLUSIVE_MINIMUM,
    KEY_MAXIMUM,
    KEY_EXCLUSIVE_MAXIMUM,
    KEY_MULTIPLE_OF,
    KEY_MIN_LENGTH,
    KEY_MAX_LENGTH,
    KEY_MIN_ITEMS,
    KEY_MAX_ITEMS,
    KEY_MIN_PROPERTIES,
    KEY_MAX_PROPERTIES,
    KEY_PATTERN,
    KEY_FORMAT,
    KEY_PREFIX_ITEMS,
    KEY_ITEMS,
    KEY_ADDITIONAL_ITEMS,
    KEY_CONTAINS,
    KEY_MIN_CONTAINS,
    KEY_MAX_CONTAINS,
    KEY_UNIQUE_ITEMS,
    KEY_PROPERTIES,
    KEY_PATTERN_PROPERTIES,
    KEY_ADDITIONAL_PROPERTIES,
    KEY_PROPERTY_NAMES,
    KEY_REQUIRED,
    KEY_DEPENDENT_REQUIRED,
    KEY_DEPENDENT_SCHEMAS,
    KEY_DEPENDENCIES,
    KEY_REF,
    KEY_ALL_OF,
    KEY_ANY_OF,
    KEY_ONE_OF,
    KEY_NOT,
    KEY_IF,
    KEY_THEN,
    KEY_ELSE,
    KEY_UNEVALUATED_ITEMS,
    KEY_UNEVALUATED_PROPERTIES,
    KEY_COUNT,
};

struct format {
    const char *name;
    bool (*admits_text)(struct slice text); /* NULL if any will do. */
    int integer_bits;                       /* If it is for numbers. */
};

/* An item of a keyword's list or object. */
struct member {
    struct slice name;
    struct rules *schema; /* NULL in a dependency that lists `names`. */
    yyjson_val *names;
    const struct js_regex *regex;
};

/* An arena aligns to 8 bytes only. */
typedef long double __attribute__((aligned(8))) arena_number;

/* One keyword. It uses the members that its kind needs. */
struct rule {
    enum keyword keyword;
    unsigned types; /* Of the values that it is about. */
    yyjson_val *given;
    unsigned wanted_types;
    arena_number number;
    struct rules *schema;
    struct member *members; /* Sorted by name, if they have one. */
    uint64_t *hashes;       /* Sorted. */
    size_t count;           /* Of either. */
    const struct js_regex *regex;
    const struct format *format;
};

/* A schema or subschema. */
struct rules {
    yyjson_val *given;
    struct rule *items; /* In the order of their keywords. */
    size_t count;
    uint64_t keywords; /* A bit for each that it has. */
    bool passes_null;
    /* The compiler's. */
    bool is_referred_to;
    bool is_on_path;
    unsigned checked_lengths; /* Any shorter chain may lead to it. */
    struct rules *next;
};

struct json_schema {
    yyjson_doc *doc;
    struct rules *root;
    GPtrArray *regexes;
    uint8_t hash_key[crypto_shorthash_KEYBYTES];
    struct arena arena;
};

/* NULL if it has no such keyword. */
static inline struct rule *rules_find(const struct rules *rules, enum keyword keyword) {
    uint64_t bit = 1ULL << keyword;
    return rules->keywords & bit ? rules->items + __builtin_popcountll(rules->keywords & (bit - 1))
                                 : NULL;
}

/* Why a value fails. */
struct flaw {
    yyjson_val *value;
    const struct rule *rule; /* NULL if no value may stand there. */
    unsigned wanted_types;
    struct slice missing; /* The member that it lacks. */
    yyjson_val *key;      /* The member that needs that one, or whose name is bad. */
    size_t count;         /* Of characters, items, members or matches. */
};

/* values.c */

extern const char *const json_type_names[TYPE_COUNT];

/* A whole number has two. */
unsigned json_types_of(yyjson_val *value);
long double json_number_of(yyjson_val *number);

/* Equal values have the same hash. Its key is secret, so unequal ones cannot be made to. */
uint64_t json_hash_of(const struct json_schema *schema, yyjson_val *value, int64_t *budget);

/* Appends the way from `root` to a value within it, as in lines[2].price. `start` is where the path
 * begins in `out`. */
void json_add_path(struct buffer *out, size_t start, yyjson_val *root, yyjson_val *value);
void json_add_step(struct buffer *out, size_t start, struct slice name);

/* Appends it in a few dozen characters. */
void json_add_brief(struct buffer *out, yyjson_val *value);

/* formats.c. NULL if it is not known. */
const struct format *json_format_named(struct slice name);

/* wording.c */
void json_add_flaw(struct buffer *out, const struct flaw *flaw, yyjson_val *root, const char *name);
