/* yyjson parses without recursion, and the walk over its tree goes only as deep as the shape does,
 * so no nesting in the input can exhaust the stack. */
#include <math.h>
#include <yyjson.h>

#include "base/limits.h"
#include "base/text.h"
#include "protocol/json.h"
#include "protocol/shape_decode.h"

static int decode(const struct decoder *d, struct slice name, const struct shape *shape,
                  yyjson_val *json, void *ret);

/* Absent for anything but a string. */
static int decode_integer(const struct decoder *d, struct slice name, yyjson_val *json,
                          int64_t *ret) {
    if (!yyjson_is_int(json) || (yyjson_is_uint(json) && yyjson_get_uint(json) > INT64_MAX))
        return decoder_refuse(d, name, "an integer of at most 64 bits");
    *ret = yyjson_get_sint(json);
    return 0;
}

static int decode_timestamp(const struct decoder *d, struct slice name, yyjson_val *json,
                            struct number *ret) {
    double ms = round(yyjson_get_num(json) * 1000);
    if (!yyjson_is_num(json) || ms < TIME_MS_MIN || ms > TIME_MS_MAX)
        return decoder_refuse(d, name, "a timestamp in epoch seconds, in the years 1 to 9999");
    *ret = NUMBER((int64_t)ms);
    return 0;
}

static int decode_structure(const struct decoder *d, struct slice name, const struct shape *shape,
                            yyjson_val *json, char *ret) {
    if (!yyjson_is_obj(json))
        return decoder_refuse(d, name, "an object");
    *(bool *)ret = true;
    yyjson_obj_iter members = yyjson_obj_iter_with(json);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));) {
        const struct field *f = shape_find_field(shape, json_string(key));
        yyjson_val *value = yyjson_obj_iter_get_val(key);
        if (!f || yyjson_is_null(value))
            continue;
        if (f->shape->kind != SHAPE_COUNTER && shape_is_set(f->shape, ret + f->offset))
            return decoder_refuse(d, f->name, "given only once");
        int r = decode(d, f->name, f->shape, value, ret + f->offset);
        if (r < 0)
            return r;
    }
    return 0;
}

/* Leaves out a null item. */
static int add_item(const struct decoder *d, struct slice name, const struct shape *shape,
                    struct slice key, yyjson_val *json, struct list *list) {
    if (yyjson_is_null(json))
        return 0;
    struct item item = shape_item(shape, list, list->count++);
    if (item.key)
        *item.key = key;
    return decode(d, name, shape->element, json, item.value);
}

static int decode_list(const struct decoder *d, struct slice name, const struct shape *shape,
                       yyjson_val *json, struct list *ret) {
    if (!yyjson_is_arr(json))
        return decoder_refuse(d, name, "an array");
    int r = decoder_start_items(d, name, shape, yyjson_arr_size(json), ret);
    yyjson_arr_iter items = yyjson_arr_iter_with(json);
    for (yyjson_val *item; r == 0 && (item = yyjson_arr_iter_next(&items));)
        r = add_item(d, name, shape, (struct slice){0}, item, ret);
    return r;
}

static int decode_map(const struct decoder *d, struct slice name, const struct shape *shape,
                      yyjson_val *json, struct list *ret) {
    if (!yyjson_is_obj(json))
        return decoder_refuse(d, name, "an object");
    int r = decoder_start_items(d, name, shape, yyjson_obj_size(json), ret);
    yyjson_obj_iter items = yyjson_obj_iter_with(json);
    for (yyjson_val *key; r == 0 && (key = yyjson_obj_iter_next(&items));)
        r = add_item(d, name, shape, json_string(key), yyjson_obj_iter_get_val(key), ret);
    return r < 0 ? r : decoder_end_items(d, name, shape, ret);
}

static int decode(const struct decoder *d, struct slice name, const struct shape *shape,
                  yyjson_val *json, void *ret) {
    struct number *number = ret;
    switch (shape->kind) {
    case SHAPE_STRING:
        if (!yyjson_is_str(json))
            return decoder_refuse(d, name, "a string");
        *(struct slice *)ret = json_string(json);
        return 0;
    case SHAPE_BLOB:
        return decoder_read_base64(d, name, json_string(json), ret);
    case SHAPE_INTEGER:
        number->set = true;
        return decode_integer(d, name, json, &number->value);
    case SHAPE_COUNTER:
        return decode_integer(d, name, json, ret);
    case SHAPE_BOOLEAN:
        if (!yyjson_is_bool(json))
            return decoder_refuse(d, name, "a boolean");
        *number = NUMBER(yyjson_get_bool(json));
        return 0;
    case SHAPE_TIMESTAMP:
        return decode_timestamp(d, name, json, number);
    case SHAPE_LIST:
        return decode_list(d, name, shape, json, ret);
    case SHAPE_MAP:
        return decode_map(d, name, shape, json, ret);
    case SHAPE_STRUCTURE:
        return decode_structure(d, name, shape, json, ret);
    }
    g_assert_not_reached();
}

static void *allocate_tree(void *unused, size_t size) {
    return g_malloc(size);
}

/* Its first size follows from the text's, and is only outgrown by masses of tiny values. */
static void *grow_tree(void *unused, void *tree, size_t old_size, size_t size) {
    return size > JSON_BODY_VALUES_MAX * sizeof(yyjson_val) * 2 ? NULL : g_realloc(tree, size);
}

static void free_tree(void *unused, void *tree) {
    g_free(tree);
}

static const yyjson_alc tree_allocator = {allocate_tree, grow_tree, free_tree, NULL};

int shape_from_aws_json(const struct shape *shape, struct slice input, struct arena *arena,
                        void *ret, struct error *error) {
    if (input.size == 0)
        return 0;
    /* Strings are unescaped within this one copy. The tree is not needed after the walk, so it
     * stays out of the arena, which would zero it and hold it for as long as the request waits. */
    char *text =
        memcpy(arena_alloc(arena, input.size + YYJSON_PADDING_SIZE), input.data, input.size);
    yyjson_read_err cause;
    yyjson_doc *doc =
        yyjson_read_opts(text, input.size, YYJSON_READ_INSITU, &tree_allocator, &cause);
    if (!doc && cause.code == YYJSON_READ_ERROR_INVALID_STRING) {
        /* Then only the one message fails, for a character that SQS does not allow. */
        json_replace_lone_surrogates(memcpy(text, input.data, input.size), "ffff");
        doc = yyjson_read_opts(text, input.size, YYJSON_READ_INSITU, &tree_allocator, &cause);
    }
    if (!doc && cause.code == YYJSON_READ_ERROR_MEMORY_ALLOCATION)
        return error_set(error, FAULT_SERIALIZATION, "The body has more than %d values",
                         JSON_BODY_VALUES_MAX);
    if (!doc)
        return error_set(error, FAULT_SERIALIZATION, "The body is not valid JSON: %s at byte %zu",
                         cause.msg, cause.pos);
    int r = decode(&(struct decoder){arena, error}, SLICE("The body"), shape,
                   yyjson_doc_get_root(doc), ret);
    yyjson_doc_free(doc);
    return r;
}

static void add_integer(struct buffer *out, int64_t value) {
    if (value < 0)
        buffer_add_byte(out, '-');
    text_add_decimal(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* Every item is followed by a comma, and the closing bracket takes the place of the last. */
static void add_closing(struct buffer *out, char bracket) {
    out->size -= out->data[out->size - 1] == ',';
    buffer_add_byte(out, bracket);
}

static void add_collection(const struct shape *shape, const struct list *list, struct buffer *out) {
    buffer_add_byte(out, shape->key ? '{' : '[');
    for (size_t i = 0; i < list->count; i++) {
        struct item item = shape_item(shape, list, i);
        if (shape->key) {
            text_add_json_string(out, *item.key);
            buffer_add_byte(out, ':');
        }
        shape_to_aws_json(shape->element, item.value, out);
        buffer_add_byte(out, ',');
    }
    add_closing(out, shape->key ? '}' : ']');
}

static void add_structure(const struct shape *shape, const char *value, struct buffer *out) {
    buffer_add_byte(out, '{');
    for (const struct field *f = shape->fields; f->shape; f++) {
        if (!shape_is_set(f->shape, value + f->offset))
            continue;
        buffer_add_byte(out, '"');
        buffer_add(out, f->name);
        buffer_add(out, SLICE("\":"));
        shape_to_aws_json(f->shape, value + f->offset, out);
        buffer_add_byte(out, ',');
    }
    add_closing(out, '}');
}

void shape_to_aws_json(const struct shape *shape, const void *value, struct buffer *out) {
    const struct number *number = value;
    switch (shape->kind) {
    case SHAPE_STRING:
        text_add_json_string(out, *(const struct slice *)value);
        break;
    case SHAPE_BLOB:
        buffer_add_byte(out, '"');
        text_add_base64(out, *(const struct slice *)value);
        buffer_add_byte(out, '"');
        break;
    case SHAPE_INTEGER:
        add_integer(out, number->value);
        break;
    case SHAPE_COUNTER:
        add_integer(out, *(const int64_t *)value);
        break;
    case SHAPE_BOOLEAN:
        buffer_add(out, number->value ? SLICE("true") : SLICE("false"));
        break;
    case SHAPE_TIMESTAMP:
        buffer_printf(out, "%.3f", (double)number->value / 1000);
        break;
    case SHAPE_LIST:
    case SHAPE_MAP:
        add_collection(shape, value, out);
        break;
    case SHAPE_STRUCTURE:
        add_structure(shape, value, out);
        break;
    }
}
