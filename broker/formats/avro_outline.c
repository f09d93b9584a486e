#include "broker/formats/avro_outline.h"

#include <inttypes.h>

#include "base/limits.h"
#include "protocol/json.h"

/* Of unions and named types. The library takes about 2 KB to parse each. A registry's reply has no
 * room for this many fields that can be null. */
#define LARGE_TYPES_MAX 12000

struct outline {
    struct buffer *out;
    GTree *numbers; /* By full name, from 1. */
    size_t union_count;
    unsigned depth;
    struct error *error;
};

#define refuse(o, ...) error_set((o)->error, EINVAL, __VA_ARGS__)

static const char *const primitives[] = {"null",   "boolean", "int",    "long", "float",
                                         "double", "bytes",   "string", NULL};
static const char *const compounds[] = {"array", "map", "record", "error", "enum", "fixed", NULL};

static int add_type(struct outline *o, yyjson_val *json, struct slice space);

/* Avro's rule is narrower, but registries hold schemas from writers that do not apply it. */
int avro_outline_name(yyjson_val *json, const char *what, struct slice *ret, struct error *error) {
    *ret = json_string(json);
    bool is_plain = ret->size > 0;
    for (size_t i = 0; i < ret->size; i++)
        is_plain &= !g_ascii_iscntrl(ret->data[i]) && !strchr("\"\\", ret->data[i]);
    return is_plain ? 0 : error_set(error, EINVAL, "%s has no valid name", what);
}

/* False if it is too long. */
static bool qualify(char out[SCHEMA_NAME_BYTES_MAX + 1], struct slice space, struct slice name) {
    bool is_full = space.size == 0 || memchr(name.data, '.', name.size);
    if ((is_full ? 0 : space.size + 1) + name.size > SCHEMA_NAME_BYTES_MAX)
        return false;
    if (!is_full) {
        out = mempcpy(out, space.data, space.size);
        *out++ = '.';
    }
    *(char *)mempcpy(out, name.data, name.size) = '\0';
    return true;
}

/* 0 if there is none. */
static size_t number_of(struct outline *o, struct slice space, struct slice name) {
    char full_name[SCHEMA_NAME_BYTES_MAX + 1];
    return qualify(full_name, space, name) ? (size_t)g_tree_lookup(o->numbers, full_name) : 0;
}

static int add_use(struct outline *o, struct slice name, struct slice space) {
    size_t number = name.data[0] == '.'
                        ? number_of(o, SLICE(""), slice_make(name.data + 1, name.size - 1))
                        : number_of(o, space, name) ?: number_of(o, SLICE(""), name);
    buffer_printf(o->out, "\"T%zu\"", number);
    return number ? 0 : refuse(o, "the type %.*s is not defined", SLICE_ARGS(name));
}

/* Makes `space` the namespace of what the type holds. */
static int add_name(struct outline *o, yyjson_val *json, struct slice *space) {
    struct slice name;
    if (avro_outline_name(yyjson_obj_get(json, "name"), "a record, enum or fixed", &name, o->error))
        return -EINVAL;
    char full_name[SCHEMA_NAME_BYTES_MAX + 1];
    if (!qualify(full_name, slice_or(json_string(yyjson_obj_get(json, "namespace")), *space), name))
        return refuse(o, "a type's full name has more than %d bytes", SCHEMA_NAME_BYTES_MAX);
    if (g_tree_lookup(o->numbers, full_name))
        return refuse(o, "%s is defined twice", full_name);
    char *key = g_strdup(full_name);
    size_t number = g_tree_nnodes(o->numbers) + 1;
    g_tree_insert(o->numbers, key, GSIZE_TO_POINTER(number));
    buffer_printf(o->out, ",\"name\":\"T%zu\"", number);
    const char *dot = strrchr(key, '.');
    *space = slice_make(key, dot ? dot - key : 0);
    return 0;
}

static int add_fields(struct outline *o, yyjson_val *fields, struct slice space) {
    buffer_add(o->out, SLICE(",\"fields\":["));
    yyjson_arr_iter items = yyjson_arr_iter_with(fields);
    for (yyjson_val *field; (field = yyjson_arr_iter_next(&items));) {
        buffer_add(o->out, SLICE("{\"name\":\"f\",\"type\":"));
        if (add_type(o, yyjson_obj_get(field, "type"), space) < 0)
            return -EINVAL;
        buffer_add(o->out, yyjson_arr_iter_has_next(&items) ? SLICE("},") : SLICE("}"));
    }
    buffer_add_byte(o->out, ']');
    return 0;
}

/* A part that is missing is left out, for the library to complain of. */
static int add_parts(struct outline *o, struct slice kind, yyjson_val *json, struct slice space) {
    if (slice_is(kind, "array") || slice_is(kind, "map")) {
        const char *key = slice_is(kind, "map") ? "values" : "items";
        if (!yyjson_obj_get(json, key))
            return 0;
        buffer_printf(o->out, ",\"%s\":", key);
        return add_type(o, yyjson_obj_get(json, key), space);
    }
    if (add_name(o, json, &space) < 0)
        return -EINVAL;
    if (slice_is(kind, "record") && yyjson_is_arr(yyjson_obj_get(json, "fields")))
        return add_fields(o, yyjson_obj_get(json, "fields"), space);
    if (yyjson_is_arr(yyjson_obj_get(json, "symbols")))
        buffer_add(o->out, SLICE(",\"symbols\":[\"s\"]"));
    yyjson_val *size = yyjson_obj_get(json, "size");
    if (yyjson_is_uint(size) && yyjson_get_uint(size) <= INT64_MAX)
        buffer_printf(o->out, ",\"size\":%" PRIu64, yyjson_get_uint(size));
    return 0;
}

static int add_object(struct outline *o, struct slice kind, yyjson_val *json, struct slice space) {
    kind = slice_is(kind, "error") ? SLICE("record") : kind;
    buffer_printf(o->out, "{\"type\":\"%.*s\"", SLICE_ARGS(kind));
    int r = add_parts(o, kind, json, space);
    buffer_add_byte(o->out, '}');
    return r;
}

static int add_union(struct outline *o, yyjson_val *json, struct slice space) {
    o->union_count++;
    buffer_add(o->out, yyjson_arr_size(json) > 0 ? SLICE("[") : SLICE("[\"null\""));
    yyjson_arr_iter items = yyjson_arr_iter_with(json);
    for (yyjson_val *branch; (branch = yyjson_arr_iter_next(&items));) {
        if (yyjson_is_arr(branch))
            return refuse(o, "a union holds a union");
        if (add_type(o, branch, space) < 0)
            return -EINVAL;
        if (yyjson_arr_iter_has_next(&items))
            buffer_add_byte(o->out, ',');
    }
    buffer_add_byte(o->out, ']');
    return 0;
}

static int add_type(struct outline *o, yyjson_val *json, struct slice space) {
    struct slice name = {0};
    bool is_object = yyjson_is_obj(json);
    if (!yyjson_is_arr(json) && avro_outline_name(is_object ? yyjson_obj_get(json, "type") : json,
                                                  "a type", &name, o->error))
        return -EINVAL;
    bool is_primitive = name.data && g_strv_contains(primitives, name.data);
    if (name.data && !is_primitive && !(is_object && g_strv_contains(compounds, name.data)))
        return add_use(o, name, space);

    if (++o->depth > DECODED_DEPTH_MAX)
        return refuse(o, "it is nested more than %d levels deep", DECODED_DEPTH_MAX);
    int r = 0;
    if (is_primitive)
        buffer_printf(o->out, "\"%s\"", name.data);
    else
        r = is_object ? add_object(o, name, json, space) : add_union(o, json, space);
    o->depth--;
    if (r == 0 && o->union_count + g_tree_nnodes(o->numbers) > LARGE_TYPES_MAX)
        return refuse(o, "it has more than %d unions and named types", LARGE_TYPES_MAX);
    return r;
}

static int compare_names(const void *a, const void *b, void *unused) {
    return strcmp(a, b);
}

int avro_outline(yyjson_doc *const *docs, size_t count, struct buffer *out, struct error *error) {
    g_autoptr(GTree) numbers = g_tree_new_full(compare_names, NULL, g_free, NULL);
    struct outline o = {out, numbers, .error = error};
    for (size_t i = 0; i < count; i++) {
        buffer_add_byte(out, i == 0 ? '[' : ',');
        if (add_type(&o, yyjson_doc_get_root(docs[i]), SLICE("")) < 0)
            return -EINVAL;
    }
    buffer_add_byte(out, ']');
    return 0;
}
