/* JSON values as JSON Schema sees them, and as its messages show them. */
#include <math.h>

#include "base/text.h"
#include "broker/json_schema/rules.h"
#include "protocol/json.h"

#define HASH_COST 40
#define SHOWN_BYTES_MAX 60
#define PATH_BYTES_MAX 240

const char *const json_type_names[TYPE_COUNT] = {"object",  "array",   "string", "number",
                                                 "integer", "boolean", "null"};

/* It holds any 64-bit integer exactly. A raw value is a number beyond those, and beyond doubles. */
long double json_number_of(yyjson_val *number) {
    if (yyjson_is_uint(number))
        return yyjson_get_uint(number);
    if (yyjson_is_sint(number))
        return yyjson_get_sint(number);
    if (yyjson_is_real(number))
        return yyjson_get_real(number);
    const char *text = yyjson_get_raw(number);
    return yyjson_get_len(number) > DBL_MAX_10_EXP ? (*text == '-' ? -INFINITY : INFINITY)
                                                   : g_ascii_strtod(text, NULL);
}

unsigned json_types_of(yyjson_val *value) {
    switch (yyjson_get_type(value)) {
    case YYJSON_TYPE_OBJ:
        return TYPE_OBJECT;
    case YYJSON_TYPE_ARR:
        return TYPE_ARRAY;
    case YYJSON_TYPE_STR:
        return TYPE_STRING;
    case YYJSON_TYPE_BOOL:
        return TYPE_BOOLEAN;
    case YYJSON_TYPE_NUM:
    case YYJSON_TYPE_RAW:
        return yyjson_is_real(value) && yyjson_get_real(value) != floor(yyjson_get_real(value))
                   ? TYPE_NUMBER
                   : TYPE_NUMBER | TYPE_INTEGER;
    default:
        return TYPE_NULL;
    }
}

static uint64_t hash_bytes(const struct json_schema *schema, const void *bytes, size_t size) {
    uint64_t hash;
    crypto_shorthash((uint8_t *)&hash, bytes, size, schema->hash_key);
    return hash;
}

static uint64_t hash_pair(const struct json_schema *schema, uint64_t a, uint64_t b) {
    return hash_bytes(schema, (uint64_t[]){a, b}, 2 * sizeof a);
}

uint64_t json_hash_of(const struct json_schema *schema, yyjson_val *value, int64_t *budget) {
    unsigned types = json_types_of(value);
    uint64_t hash = 0;
    size_t i, count;
    yyjson_val *key, *item;
    *budget -= HASH_COST;
    if (types & TYPE_STRING) {
        *budget -= (int64_t)yyjson_get_len(value);
        hash = hash_bytes(schema, yyjson_get_str(value), yyjson_get_len(value));
    } else if (types & TYPE_NUMBER) {
        long double n = json_number_of(value);
        double parts[] = {(double)n + 0.0, isinf(n) ? 0 : (double)(n - (double)n) + 0.0};
        hash = hash_bytes(schema, parts, sizeof parts);
    } else if (types & TYPE_ARRAY) {
        yyjson_arr_foreach(value, i, count, item) {
            hash = hash_pair(schema, hash, json_hash_of(schema, item, budget));
        }
    } else if (types & TYPE_OBJECT) {
        yyjson_obj_foreach(value, i, count, key, item) {
            hash += hash_pair(schema, json_hash_of(schema, key, budget),
                              json_hash_of(schema, item, budget));
        }
    } else {
        hash = yyjson_is_true(value);
    }
    return hash_pair(schema, types, hash);
}

static void add_quoted(struct buffer *out, struct slice text) {
    struct slice shown = text_cut(text, SHOWN_BYTES_MAX);
    text_add_json_string(out, shown);
    if (shown.size < text.size)
        buffer_add(out, SLICE("..."));
}

void json_add_step(struct buffer *out, size_t start, struct slice name) {
    if (name.size > 0 && name.size <= SHOWN_BYTES_MAX && text_is_made_of(name, "_-$@")) {
        buffer_printf(out, "%s%.*s", out->size > start ? "." : "", SLICE_ARGS(name));
        return;
    }
    buffer_add_byte(out, '[');
    add_quoted(out, name);
    buffer_add_byte(out, ']');
}

/* yyjson lays values out in document order, each container before its contents. */
void json_add_path(struct buffer *out, size_t start, yyjson_val *root, yyjson_val *value) {
    while (root != value) {
        if (out->size - start > PATH_BYTES_MAX) {
            buffer_add(out, SLICE("..."));
            return;
        }
        size_t key_count = yyjson_is_obj(root), index = 0;
        yyjson_val *item = root + 1 + key_count;
        for (; unsafe_yyjson_get_next(item) <= value; index++)
            item = unsafe_yyjson_get_next(item) + key_count;
        if (key_count)
            json_add_step(out, start, json_string(item - 1));
        else
            buffer_printf(out, "[%zu]", index);
        root = item;
    }
}

void json_add_brief(struct buffer *out, yyjson_val *value) {
    if (yyjson_is_str(value)) {
        add_quoted(out, json_string(value));
        return;
    }
    if (yyjson_is_ctn(value)) {
        buffer_add(out, yyjson_is_obj(value) ? SLICE("an object") : SLICE("an array"));
        return;
    }
    size_t size;
    g_autofree char *text = yyjson_val_write(value, 0, &size);
    buffer_printf(out, "%.*s%s", SHOWN_BYTES_MAX, text, size > SHOWN_BYTES_MAX ? "..." : "");
}
