#include <yyjson.h>

#include "base/limits.h"
#include "broker/formats/avro.h"
#include "protocol/json.h"

struct compiler {
    struct schema *schema;
    GTree *names;
    unsigned depth;
    struct error *error;
};

#define refuse(c, ...) error_set((c)->error, EINVAL, __VA_ARGS__)

static const char *const kind_names[] = {
    "null",   "boolean", "int", "long",   "float", "double", "bytes",
    "string", "array",   "map", "record", "enum",  "fixed",
};

static int compile(struct compiler *c, yyjson_val *json, struct slice space,
                   const struct avro_type **ret);

/* Avro's rule is narrower, but registries hold schemas from writers that do not apply it. */
static int read_name(struct compiler *c, yyjson_val *json, const char *what, struct slice *ret) {
    *ret = json_string(json);
    bool is_plain = ret->size > 0;
    for (size_t i = 0; i < ret->size; i++)
        is_plain &= !g_ascii_iscntrl(ret->data[i]) && !strchr("\"\\", ret->data[i]);
    return is_plain ? 0 : refuse(c, "%s has no valid name", what);
}

static bool is_full_name(struct slice name) {
    return memchr(name.data, '.', name.size);
}

/* Enters a named type, and makes `space` the namespace of what it holds. */
static int define(struct compiler *c, yyjson_val *json, struct avro_type *type,
                  struct slice *space) {
    struct slice name;
    int r = read_name(c, yyjson_obj_get(json, "name"), "a record, enum or fixed", &name);
    if (r < 0)
        return r;
    struct slice scope = slice_or(json_string(yyjson_obj_get(json, "namespace")), *space);
    r = schema_names_add(c->names, is_full_name(name) ? SLICE("") : scope, name, type, &name,
                         c->error);
    if (r < 0)
        return r;
    const char *dot = memrchr(name.data, '.', name.size);
    *space = slice_make(name.data, dot ? dot - name.data : 0);
    return 0;
}

static int find(struct compiler *c, struct slice name, struct slice space,
                const struct avro_type **ret) {
    if (name.data[0] == '.')
        *ret = schema_names_find(c->names, SLICE(""), slice_make(name.data + 1, name.size - 1));
    else
        *ret = (is_full_name(name) ? NULL : schema_names_find(c->names, space, name))
                   ?: schema_names_find(c->names, SLICE(""), name);
    return *ret ? 0 : refuse(c, "the type %.*s is not defined", SLICE_ARGS(name));
}

static int compile_member(struct compiler *c, enum avro_kind kind, yyjson_val *json,
                          struct slice space, struct avro_member *ret) {
    if (kind == AVRO_UNION)
        return yyjson_is_arr(json) ? refuse(c, "a union holds a union")
                                   : compile(c, json, space, &ret->type);
    bool is_field = kind == AVRO_RECORD;
    int r = read_name(c, is_field ? yyjson_obj_get(json, "name") : json,
                      is_field ? "a field" : "a symbol", &ret->name);
    if (r < 0)
        return r;
    ret->name = schema_copy(c->schema, ret->name);
    return is_field ? compile(c, yyjson_obj_get(json, "type"), space, &ret->type) : 0;
}

static int check_fields_differ(struct compiler *c, const struct avro_type *type) {
    g_autofree struct avro_member *sorted = g_memdup2(type->members, type->count * sizeof *sorted);
    qsort(sorted, type->count, sizeof *sorted, compare_slices);
    for (size_t i = 1; i < type->count; i++) {
        if (slice_equal(sorted[i - 1].name, sorted[i].name))
            return refuse(c, "a record has two fields named %.*s", SLICE_ARGS(sorted[i].name));
    }
    return 0;
}

static int compile_members(struct compiler *c, yyjson_val *list, struct slice space,
                           struct avro_type *type) {
    if (!yyjson_is_arr(list))
        return refuse(c, "a record has no list of fields, or an enum none of symbols");
    type->count = yyjson_arr_size(list);
    type->members = schema_alloc(c->schema, type->count * sizeof *type->members);
    yyjson_arr_iter items = yyjson_arr_iter_with(list);
    for (size_t i = 0; i < type->count; i++) {
        int r =
            compile_member(c, type->kind, yyjson_arr_iter_next(&items), space, &type->members[i]);
        if (r < 0)
            return r;
    }
    return type->kind == AVRO_RECORD && type->count > 1 ? check_fields_differ(c, type) : 0;
}

/* As Avro asks, a logical type that cannot be applied leaves the type beneath it. */
static void read_decimal(yyjson_val *json, struct avro_type *type) {
    int64_t precision = yyjson_get_sint(yyjson_obj_get(json, "precision"));
    int64_t scale = yyjson_get_sint(yyjson_obj_get(json, "scale"));
    type->is_decimal = yyjson_equals_str(yyjson_obj_get(json, "logicalType"), "decimal") &&
                       precision > 0 && precision <= DECIMAL_DIGITS_MAX && scale >= 0 &&
                       scale <= precision && type->count <= DECIMAL_BYTES_MAX;
    type->scale = type->is_decimal ? scale : 0;
}

static int compile_parts(struct compiler *c, yyjson_val *json, struct slice space,
                         struct avro_type *type) {
    switch (type->kind) {
    case AVRO_ARRAY:
        return compile(c, yyjson_obj_get(json, "items"), space, &type->items);
    case AVRO_MAP:
        return compile(c, yyjson_obj_get(json, "values"), space, &type->items);
    case AVRO_UNION:
        return compile_members(c, json, space, type);
    case AVRO_RECORD:
    case AVRO_ENUM: {
        yyjson_val *list = yyjson_obj_get(json, type->kind == AVRO_ENUM ? "symbols" : "fields");
        return define(c, json, type, &space) ?: compile_members(c, list, space, type);
    }
    case AVRO_FIXED:
        if (!yyjson_is_uint(yyjson_obj_get(json, "size")))
            return refuse(c, "a fixed has no valid size");
        type->count = yyjson_get_uint(yyjson_obj_get(json, "size"));
        read_decimal(json, type);
        return define(c, json, type, &space);
    case AVRO_BYTES:
        read_decimal(json, type);
        return 0;
    default:
        return 0;
    }
}

/* False if the name is none of Avro's own. Only an object can define more than a primitive. */
static bool read_kind(struct slice name, bool is_object, enum avro_kind *ret) {
    if (is_object && slice_is(name, "error"))
        name = SLICE("record");
    for (*ret = AVRO_NULL; *ret <= (is_object ? AVRO_FIXED : AVRO_STRING); ++*ret) {
        if (slice_is(name, kind_names[*ret]))
            return true;
    }
    return false;
}

static int compile(struct compiler *c, yyjson_val *json, struct slice space,
                   const struct avro_type **ret) {
    enum avro_kind kind = AVRO_UNION;
    if (!yyjson_is_arr(json)) {
        struct slice name;
        bool is_object = yyjson_is_obj(json);
        int r = read_name(c, is_object ? yyjson_obj_get(json, "type") : json, "a type", &name);
        if (r < 0 || !read_kind(name, is_object, &kind))
            return r ?: find(c, name, space, ret);
    }
    if (++c->depth > DECODED_DEPTH_MAX)
        return refuse(c, "it is nested more than %d levels deep", DECODED_DEPTH_MAX);
    struct avro_type *type = schema_alloc(c->schema, sizeof *type);
    type->kind = kind;
    *ret = type;
    int r = compile_parts(c, json, space, type);
    c->depth--;
    return r;
}

int avro_compile(struct schema *s, const struct slice *texts, size_t count, struct error *error) {
    g_autoptr(GTree) names = schema_names_new();
    struct compiler c = {.schema = s, .names = names, .error = error};
    int r = 0;
    for (size_t i = 0; r == 0 && i < count; i++) {
        /* Java writes a default of NaN without quotes. */
        yyjson_read_err cause;
        yyjson_doc *doc = yyjson_read_opts((char *)texts[i].data, texts[i].size,
                                           YYJSON_READ_ALLOW_INF_AND_NAN, NULL, &cause);
        if (!doc)
            return refuse(&c, "it is not JSON: %s at byte %zu", cause.msg, cause.pos);
        r = compile(&c, yyjson_doc_get_root(doc), SLICE(""), &s->avro);
        yyjson_doc_free(doc);
    }
    return r;
}
