/* libavro parses the outline. Each of its schemas then gets names and decimals from the JSON. */
#include <avro.h>

#include "broker/formats/avro.h"
#include "broker/formats/avro_outline.h"
#include "broker/formats/avro_sandbox.h"

struct compiler {
    struct arena *arena;
    GHashTable *named; /* From the library's schemas to our types. */
    avro_schema_t any_union;
    avro_schema_t any_enum;
    struct error *error;
};

static int annotate(struct compiler *c, avro_schema_t schema, yyjson_val *json,
                    const struct avro_type **ret);

static int annotate_member(struct compiler *c, avro_schema_t schema, int index, yyjson_val *json,
                           struct avro_member *ret) {
    if (is_avro_union(schema))
        return annotate(c, avro_schema_union_branch(schema, index), json, &ret->type);
    bool is_field = is_avro_record(schema);
    int r = avro_outline_name(is_field ? yyjson_obj_get(json, "name") : json,
                              is_field ? "a field" : "a symbol", &ret->name, c->error);
    ret->name = arena_copy(c->arena, ret->name);
    if (r < 0 || !is_field)
        return r;
    return annotate(c, avro_schema_record_field_get_by_index(schema, index),
                    yyjson_obj_get(json, "type"), &ret->type);
}

static int annotate_members(struct compiler *c, avro_schema_t schema, yyjson_val *list,
                            struct avro_type *type) {
    type->count = yyjson_arr_size(list);
    type->members = ARENA_NEW(c->arena, struct avro_member, type->count);
    yyjson_arr_iter items = yyjson_arr_iter_with(list);
    int r = 0;
    for (int i = 0; r == 0 && yyjson_arr_iter_has_next(&items); i++)
        r = annotate_member(c, schema, i, yyjson_arr_iter_next(&items), &type->members[i]);
    return r;
}

static int check_fields_differ(struct compiler *c, const struct avro_type *type) {
    if (type->count < 2)
        return 0;
    g_autofree struct avro_member *sorted = g_memdup2(type->members, type->count * sizeof *sorted);
    qsort(sorted, type->count, sizeof *sorted, compare_slices);
    for (size_t i = 1; i < type->count; i++) {
        if (slice_equal(sorted[i - 1].name, sorted[i].name))
            return error_set(c->error, EINVAL, "a record has two fields named %.*s",
                             SLICE_ARGS(sorted[i].name));
    }
    return 0;
}

/* As Avro asks, a logical type that cannot be applied leaves the type beneath it. */
static void read_decimal(yyjson_val *json, struct avro_type *type) {
    int64_t precision = yyjson_get_sint(yyjson_obj_get(json, "precision"));
    int64_t scale = yyjson_get_sint(yyjson_obj_get(json, "scale"));
    type->is_decimal = yyjson_equals_str(yyjson_obj_get(json, "logicalType"), "decimal") &&
                       precision > 0 && precision <= DECIMAL_DIGITS_MAX && scale >= 0 &&
                       scale <= precision;
    type->scale = type->is_decimal ? scale : 0;
}

/* The library's tables take 2 KB for each union, and so for each field that can be null. It is
 * given one value at a time to read, so it needs no more than a type's kind and size. */
static avro_schema_t copy_outside(struct compiler *c, avro_schema_t schema) {
    switch (avro_typeof(schema)) {
    case AVRO_UNION:
        return c->any_union = c->any_union ?: avro_schema_union();
    case AVRO_ENUM:
        return c->any_enum = c->any_enum ?: avro_schema_enum("E");
    case AVRO_ARRAY:
        return avro_schema_array(avro_schema_null());
    case AVRO_MAP:
        return avro_schema_map(avro_schema_null());
    case AVRO_FIXED:
        return avro_schema_fixed("F", avro_schema_fixed_size(schema));
    case AVRO_RECORD: {
        avro_schema_t copy = avro_schema_record("R", NULL);
        for (size_t i = 0; i < avro_schema_record_size(schema); i++)
            avro_schema_record_field_append(copy, "f", avro_schema_null());
        return copy;
    }
    default:
        return schema; /* The primitives are static. */
    }
}

static int annotate(struct compiler *c, avro_schema_t schema, yyjson_val *json,
                    const struct avro_type **ret) {
    if (is_avro_link(schema)) {
        *ret = g_hash_table_lookup(c->named, avro_schema_link_target(schema));
        return 0;
    }
    struct avro_type *type = ARENA_NEW(c->arena, struct avro_type, 1);
    type->schema = copy_outside(c, schema);
    *ret = type;
    if (is_avro_named_type(schema))
        g_hash_table_insert(c->named, schema, type);
    switch (avro_typeof(schema)) {
    case AVRO_ARRAY:
        return annotate(c, avro_schema_array_items(schema), yyjson_obj_get(json, "items"),
                        &type->items);
    case AVRO_MAP:
        return annotate(c, avro_schema_map_values(schema), yyjson_obj_get(json, "values"),
                        &type->items);
    case AVRO_UNION:
        return annotate_members(c, schema, json, type);
    case AVRO_ENUM:
        return annotate_members(c, schema, yyjson_obj_get(json, "symbols"), type);
    case AVRO_RECORD:
        return annotate_members(c, schema, yyjson_obj_get(json, "fields"), type)
                   ?: check_fields_differ(c, type);
    case AVRO_FIXED:
    case AVRO_BYTES:
        if (is_avro_bytes(schema) || avro_schema_fixed_size(schema) <= DECIMAL_BYTES_MAX)
            read_decimal(json, type);
        return 0;
    default:
        return 0;
    }
}

static int compile(struct schema *s, yyjson_doc *const *docs, size_t count, struct error *error) {
    AUTO_BUFFER outline = {0};
    if (avro_outline(docs, count, &outline, error) < 0)
        return -EINVAL;
    AUTO_ARENA parsed = {0};
    struct avro_sandbox sandbox = {&parsed, SIZE_MAX, error};
    avro_sandbox_enter(&sandbox);
    avro_schema_t all;
    int r = avro_schema_from_json_length(outline.data, outline.size, &all) == 0 ? 0 : -EINVAL;

    sandbox.arena = &s->arena;
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    struct compiler c = {&s->arena, named, .error = error};
    for (size_t i = 0; r == 0 && i < count; i++)
        r = annotate(&c, avro_schema_union_branch(all, (int)i), yyjson_doc_get_root(docs[i]),
                     &s->avro);
    avro_sandbox_leave();
    return r;
}

static void free_doc(void *doc) {
    yyjson_doc_free(doc);
}

int avro_compile(struct schema *s, const struct schema_text *texts, size_t count,
                 struct error *error) {
    g_autoptr(GPtrArray) docs = g_ptr_array_new_with_free_func(free_doc);
    for (size_t i = 0; i < count; i++) {
        /* Java writes a default of NaN without quotes. */
        yyjson_read_err cause;
        yyjson_doc *doc = yyjson_read_opts((char *)texts[i].text.data, texts[i].text.size,
                                           YYJSON_READ_ALLOW_INF_AND_NAN, NULL, &cause);
        if (!doc)
            return error_set(error, EINVAL, "it is not JSON: %s at byte %zu", cause.msg, cause.pos);
        g_ptr_array_add(docs, doc);
    }
    int r = compile(s, (yyjson_doc **)docs->pdata, count, error);
    s->bytes += s->arena.chunk_bytes;
    return r;
}
