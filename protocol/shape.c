#include "protocol/shape.h"

const struct shape shape_string = {.kind = SHAPE_STRING};
const struct shape shape_blob = {.kind = SHAPE_BLOB};
const struct shape shape_integer = {.kind = SHAPE_INTEGER};
const struct shape shape_boolean = {.kind = SHAPE_BOOLEAN};
const struct shape shape_timestamp = {.kind = SHAPE_TIMESTAMP};
const struct shape shape_counter = {.kind = SHAPE_COUNTER};
const struct shape shape_string_list = LIST_OF(shape_string);
const struct shape shape_string_map = MAP_OF(shape_string, shape_string);
const struct shape shape_opaque = {
    .kind = SHAPE_STRUCTURE,
    .size = sizeof(struct opaque),
    .fields = &(const struct field){.shape = NULL},
};

const struct field *shape_find_field(const struct shape *shape, struct slice name) {
    for (const struct field *f = shape->fields; f->shape; f++) {
        if (slice_equal(f->name, name))
            return f;
    }
    return NULL;
}

size_t shape_count_set(const struct shape *shape, const void *value) {
    size_t count = 0;
    for (const struct field *f = shape->fields; f->shape; f++)
        count += shape_is_set(f->shape, (const char *)value + f->offset);
    return count;
}
