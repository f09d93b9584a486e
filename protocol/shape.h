/* Shapes describe C structs, so that one walker per format can decode, check and encode them all.
 *
 *   kind                          C type                        absent when
 *   STRING, BLOB                  struct slice                  data is NULL
 *   INTEGER, BOOLEAN, TIMESTAMP   struct number                 !set
 *   LIST, MAP                     struct list                   !set
 *   STRUCTURE                     a struct led by `bool set`    !set
 *   COUNTER                       int64_t or uint64_t           never
 *
 * All zeros is therefore a value with nothing set. Timestamps are milliseconds since the epoch. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "protocol/fault.h"

struct number {
    bool set;
    int64_t value;
};
#define NUMBER(n) ((struct number){.set = true, .value = (n)})

static inline int64_t number_or(struct number n, int64_t fallback) {
    return n.set ? n.value : fallback;
}

/* A map's items are each a key slice and then the value. Decoded maps are sorted by key. */
struct list {
    bool set;
    size_t count;
    void *items;
};
#define LIST(array, n) ((struct list){.set = true, .count = (n), .items = (array)})

/* An item of a map of strings. */
struct pair {
    struct slice key;
    struct slice value;
};

/* A structure whose members are not looked at. */
struct opaque {
    bool set;
};

enum shape_kind {
    SHAPE_STRING,
    SHAPE_BLOB,
    SHAPE_INTEGER,
    SHAPE_BOOLEAN,
    SHAPE_TIMESTAMP,
    SHAPE_COUNTER,
    SHAPE_LIST,
    SHAPE_MAP,
    SHAPE_STRUCTURE,
};

/* A regular expression that must match a whole string. It is compiled on first use. */
struct pattern {
    const char *source;
    /* Optional. It tells the usual text that matches, where the expression would be too slow. */
    bool (*surely_matches)(struct slice text);
    void *compiled;
};

struct field {
    struct slice name;
    size_t offset;
    const struct shape *shape;
    bool required;
};

struct shape {
    enum shape_kind kind;
    bool sensitive; /* Error messages leave the value out. */
    int64_t min;    /* A length in characters, a count or a value. */
    int64_t max;    /* 0 is no bound; for an integer, no bounds at all. */
    struct pattern *pattern;
    const char *const *choices; /* The values of an enum, ended by NULL. */
    const struct shape *key;
    const struct shape *element;
    /* In the Query protocol, a list's or map's items stand in their structure under this name. A
     * map's item has its key under `key_name`, and then a Value. */
    const char *item_name;
    const char *key_name;
    const struct field *fields; /* Ended by one with no shape. */
    size_t size;                /* Of a structure. */
};

/* Initialisers. All but ENUM_OF take further members of `struct shape`, such as `.max = 64`. */
#define PATTERN(text, ...) .pattern = (&(struct pattern){.source = (text), __VA_ARGS__})
#define STRING_OF(...)                                                                             \
    { .kind = SHAPE_STRING, __VA_ARGS__ }
#define INTEGER_OF(...)                                                                            \
    { .kind = SHAPE_INTEGER, __VA_ARGS__ }
#define ENUM_OF(...)                                                                               \
    {                                                                                              \
        .kind = SHAPE_STRING, .choices = (const char *const[]) {                                   \
            __VA_ARGS__, NULL                                                                      \
        }                                                                                          \
    }
#define LIST_OF(item, ...)                                                                         \
    { .kind = SHAPE_LIST, .element = &(item), __VA_ARGS__ }
#define MAP_OF(name, item, ...)                                                                    \
    { .kind = SHAPE_MAP, .key = &(name), .element = &(item), __VA_ARGS__ }

/* STRUCTURE_OF(struct point, REQUIRED(x, "X", shape_integer), OPTIONAL(y, "Y", shape_integer)),
 * with up to 48 members. */
#define STRUCTURE_OF(type, ...) STRUCTURE_WITH(false, type, __VA_ARGS__)
#define SENSITIVE_STRUCTURE_OF(type, ...) STRUCTURE_WITH(true, type, __VA_ARGS__)
#define REQUIRED(member, name, shape) (member, name, shape, true)
#define OPTIONAL(member, name, shape) (member, name, shape, false)

/* clang-format off */
#define STRUCTURE_WITH(is_sensitive, type, ...)                                                    \
    {.kind = SHAPE_STRUCTURE, .sensitive = (is_sensitive), .size = sizeof(type),                   \
     .fields = (const struct field[]){RESCAN_27(RESCAN_9(FIELDS(type, __VA_ARGS__))) {.shape = NULL}}}
#define FIELD(type, member, name, shape, required)                                                 \
    {{name, sizeof(name) - 1}, offsetof(type, member), &(shape), required},
/* The preprocessor has no loops: each rescan lets FIELDS expand for one more member. */
#define FIELDS(type, first, ...)                                                                   \
    FIELD_FROM(type, UNWRAP first) __VA_OPT__(FIELDS_AGAIN NO_ARGUMENTS(type, __VA_ARGS__))
#define FIELDS_AGAIN() FIELDS
#define FIELD_FROM(...) FIELD(__VA_ARGS__)
#define NO_ARGUMENTS ()
#define UNWRAP(...) __VA_ARGS__
#define RESCAN_1(...) __VA_ARGS__
#define RESCAN_3(...) RESCAN_1(RESCAN_1(RESCAN_1(__VA_ARGS__)))
#define RESCAN_9(...) RESCAN_3(RESCAN_3(RESCAN_3(__VA_ARGS__)))
#define RESCAN_27(...) RESCAN_9(RESCAN_9(RESCAN_9(__VA_ARGS__)))
/* clang-format on */

/* Shapes with no constraints. */
extern const struct shape shape_string, shape_blob, shape_integer, shape_boolean, shape_timestamp,
    shape_counter, shape_opaque, shape_string_list, shape_string_map;

/* The size of the C type. */
static inline size_t shape_size(const struct shape *shape) {
    switch (shape->kind) {
    case SHAPE_STRING:
    case SHAPE_BLOB:
        return sizeof(struct slice);
    case SHAPE_COUNTER:
        return sizeof(int64_t);
    case SHAPE_LIST:
    case SHAPE_MAP:
        return sizeof(struct list);
    case SHAPE_STRUCTURE:
        return shape->size;
    default:
        return sizeof(struct number);
    }
}

static inline bool shape_is_set(const struct shape *shape, const void *value) {
    if (shape->kind == SHAPE_STRING || shape->kind == SHAPE_BLOB)
        return ((const struct slice *)value)->data != NULL;
    return shape->kind == SHAPE_COUNTER || *(const bool *)value;
}

/* The size of one item of a list or map. */
static inline size_t shape_item_size(const struct shape *shape) {
    return (shape->key ? sizeof(struct slice) : 0) +
           ROUND_UP(shape_size(shape->element), shape->key ? sizeof(void *) : 1);
}

struct item {
    struct slice *key; /* NULL in a list. */
    void *value;
};

static inline struct item shape_item(const struct shape *shape, const struct list *list, size_t i) {
    char *start = (char *)list->items + i * shape_item_size(shape);
    if (!shape->key)
        return (struct item){NULL, start};
    return (struct item){(struct slice *)start, start + sizeof(struct slice)};
}

/* NULL if the structure has no such member. */
const struct field *shape_find_field(const struct shape *shape, struct slice name);

/* How many of a structure's members are set. */
size_t shape_count_set(const struct shape *shape, const void *value);

/* Checks every constraint. The first that fails gives FAULT_INVALID_INPUT, in AWS's words. */
MUST_USE int shape_validate(const struct shape *shape, const void *value, struct error *error);

/* Whether the text satisfies a string's shape. */
bool shape_admits(const struct shape *shape, struct slice text);

/* The decoders fill in a zeroed structure, which borrows from `input` and from `arena`. They skip
 * unknown members. The encoders append a structure whether or not it is marked as set. */

/* The RPCv2 CBOR wire format. Empty input is an empty structure. */
MUST_USE int shape_from_cbor(const struct shape *shape, struct slice input, struct arena *arena,
                             void *ret, struct error *error);
void shape_to_cbor(const struct shape *shape, const void *value, struct buffer *out);

/* AWS's JSON protocols: blobs are base64, and timestamps are seconds. Empty input is an empty
 * structure. Fails with FAULT_SERIALIZATION. */
MUST_USE int shape_from_aws_json(const struct shape *shape, struct slice input, struct arena *arena,
                                 void *ret, struct error *error);
void shape_to_aws_json(const struct shape *shape, const void *value, struct buffer *out);

/* The Query protocol. A form's fields are `struct pair`s, decoded and sorted by name. Both fail
 * with FAULT_SERIALIZATION. The encoder appends the members' XML elements, with none around them.
 */
MUST_USE int query_parse_form(struct slice form, struct arena *arena, struct list *ret,
                              struct error *error);
struct slice query_find_field(const struct list *fields, const char *name);
MUST_USE int shape_from_query(const struct shape *shape, const struct list *fields,
                              struct arena *arena, void *ret, struct error *error);
void shape_to_xml(const struct shape *shape, const void *value, struct buffer *out);

/* The stored format. -EBADMSG: the input is not of this shape. */
MUST_USE int shape_from_msgpack(const struct shape *shape, struct slice input, struct arena *arena,
                                void *ret);
void shape_to_msgpack(const struct shape *shape, const void *value, struct buffer *out);

/* JSON for people and scripts, as a value that `doc` owns. Timestamps are RFC 3339 text and blobs
 * are base64. */
struct yyjson_mut_doc;
struct yyjson_mut_val *shape_to_json(const struct shape *shape, const void *value,
                                     struct yyjson_mut_doc *doc);
