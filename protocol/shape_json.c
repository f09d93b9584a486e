#include <yyjson.h>

#include "base/text.h"
#include "protocol/shape.h"

static yyjson_mut_val *string_of(yyjson_mut_doc *doc, struct slice text) {
    return yyjson_mut_strncpy(doc, text.size ? text.data : "", text.size);
}

static yyjson_mut_val *collection_of(const struct shape *shape, const struct list *list,
                                     yyjson_mut_doc *doc) {
    yyjson_mut_val *result = shape->key ? yyjson_mut_obj(doc) : yyjson_mut_arr(doc);
    for (size_t i = 0; i < list->count; i++) {
        struct item item = shape_item(shape, list, i);
        yyjson_mut_val *element = shape_to_json(shape->element, item.value, doc);
        if (item.key)
            yyjson_mut_obj_add(result, string_of(doc, *item.key), element);
        else
            yyjson_mut_arr_append(result, element);
    }
    return result;
}

static yyjson_mut_val *object_of(const struct shape *shape, const char *value,
                                 yyjson_mut_doc *doc) {
    yyjson_mut_val *result = yyjson_mut_obj(doc);
    for (const struct field *f = shape->fields; f->shape; f++) {
        if (shape_is_set(f->shape, value + f->offset))
            yyjson_mut_obj_add(result, yyjson_mut_strn(doc, f->name.data, f->name.size),
                               shape_to_json(f->shape, value + f->offset, doc));
    }
    return result;
}

yyjson_mut_val *shape_to_json(const struct shape *shape, const void *value, yyjson_mut_doc *doc) {
    const struct number *number = value;
    AUTO_BUFFER text = {0};
    switch (shape->kind) {
    case SHAPE_STRING:
        return string_of(doc, *(const struct slice *)value);
    case SHAPE_BLOB:
        text_add_base64(&text, *(const struct slice *)value);
        return string_of(doc, buffer_slice(&text));
    case SHAPE_INTEGER:
        return yyjson_mut_sint(doc, number->value);
    case SHAPE_COUNTER:
        return yyjson_mut_sint(doc, *(const int64_t *)value);
    case SHAPE_BOOLEAN:
        return yyjson_mut_bool(doc, number->value);
    case SHAPE_TIMESTAMP:
        text_add_time(&text, number->value, TIME_MILLISECONDS);
        return string_of(doc, buffer_slice(&text));
    case SHAPE_LIST:
    case SHAPE_MAP:
        return collection_of(shape, value, doc);
    case SHAPE_STRUCTURE:
        return object_of(shape, value, doc);
    }
    g_assert_not_reached();
}
