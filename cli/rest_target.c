#include "cli/rest_target.h"

#include "base/text.h"

/* The texts of a member that is one, or a list of them. */
static struct list texts_of(const struct operation *operation, const void *input,
                            struct slice name) {
    const struct field *f = shape_find_field(operation->input, name);
    void *value = (char *)input + f->offset;
    if (!shape_is_set(f->shape, value))
        return (struct list){0};
    ASSERT((f->shape->element ?: f->shape)->kind == SHAPE_STRING);
    return f->shape->element ? *(struct list *)value : LIST(value, 1);
}

struct slice rest_target(struct slice prefix, const struct operation *operation, const void *input,
                         struct arena *arena) {
    struct route route = rest_route_of(operation);
    AUTO_BUFFER out = {0};
    buffer_add(&out, prefix);
    while (route.path.size > 0) {
        buffer_add(&out, slice_split(&route.path, '{'));
        struct list texts = route.path.size > 0
                                ? texts_of(operation, input, slice_split(&route.path, '}'))
                                : (struct list){0};
        if (texts.count > 0)
            text_add_percent_encoded(&out, *(struct slice *)texts.items, "");
    }
    for (char separator = '?'; route.query.size > 0;) {
        struct slice name = slice_split(&route.query, '&');
        struct list texts = texts_of(operation, input, name);
        for (size_t i = 0; i < texts.count; i++, separator = '&') {
            buffer_printf(&out, "%c%.*s=", separator, SLICE_ARGS(name));
            text_add_percent_encoded(&out, ((struct slice *)texts.items)[i], "");
        }
    }
    return arena_copy(arena, buffer_slice(&out));
}
