#include "cli/members.h"

#include <inttypes.h>

#include "base/spelling.h"
#include "base/text.h"
#include "cli/json_line.h"
#include "cli/options.h"

static void *first_item(const struct shape *shape, struct list *list, struct arena *arena) {
    if (list && list->count == 0 && arena)
        *list = LIST(arena_alloc(arena, shape_item_size(shape)), 1);
    return list && list->count > 0 ? list->items : NULL;
}

struct member member_at(const struct shape *shape, void *value, const char *path,
                        struct arena *arena) {
    for (struct slice rest = slice_from_string(path);;) {
        const struct field *f = shape_find_field(shape, slice_split(&rest, '.'));
        ASSERT(f);
        value = value ? (char *)value + f->offset : NULL;
        if (!rest.data)
            return (struct member){f, value};
        shape = f->shape;
        if (shape->kind == SHAPE_LIST) {
            value = first_item(shape, value, arena);
            shape = shape->element;
        }
        if (value && arena)
            *(bool *)value = true;
        if (value && !shape_is_set(shape, value))
            value = NULL;
    }
}

void member_check_text(const struct shape *shape, struct slice text, const char *what) {
    if (shape_admits(shape, text))
        return;
    int64_t length = (int64_t)text_length(text);
    if (shape->max > 0 && length > shape->max)
        usage_error("%s may have at most %" PRId64 " characters, not %" PRId64, what, shape->max,
                    length);
    if (length == 0)
        usage_error("%s must not be empty", what);
    if (shape->pattern)
        usage_error("%s must match %s", what, shape->pattern->source);
    usage_error("%s must have at least %" PRId64 " characters", what, shape->min);
}

void members_fill(const struct shape *shape, void *into, const void *from) {
    for (const struct field *f = shape->fields; f->shape; f++) {
        void *own = (char *)into + f->offset;
        const void *other = (const char *)from + f->offset;
        if (!shape_is_set(f->shape, own))
            memcpy(own, other, shape_size(f->shape));
        else if (f->shape->kind == SHAPE_STRUCTURE)
            members_fill(f->shape, own, other);
    }
}

static int refuse_member(const struct shape *shape, struct slice name, const char *origin,
                         struct error *error) {
    struct spelling spelling = {.given = name};
    for (const struct field *f = shape->fields; f->shape; f++)
        spelling_consider(&spelling, f->name);
    if (!spelling.nearest.data)
        return error_set(error, EINVAL, "%s: unknown member '%.*s'", origin, SLICE_ARGS(name));
    return error_set(error, EINVAL, "%s: unknown member '%.*s'; did you mean '%.*s'?", origin,
                     SLICE_ARGS(name), SLICE_ARGS(spelling.nearest));
}

/* It goes only as deep as the shape does. */
static int check_names(const struct shape *shape, yyjson_val *json, const char *origin,
                       struct error *error) {
    int r = 0;
    yyjson_arr_iter items = yyjson_arr_iter_with(shape->element ? json : NULL);
    for (yyjson_val *item; r == 0 && (item = yyjson_arr_iter_next(&items));)
        r = check_names(shape->element, item, origin, error);
    bool is_known = shape->kind == SHAPE_STRUCTURE && shape != &shape_opaque;
    yyjson_obj_iter members = yyjson_obj_iter_with(is_known ? json : NULL);
    for (yyjson_val *key; r == 0 && (key = yyjson_obj_iter_next(&members));) {
        struct slice name = slice_make(yyjson_get_str(key), yyjson_get_len(key));
        const struct field *f = shape_find_field(shape, name);
        r = f ? check_names(f->shape, yyjson_obj_iter_get_val(key), origin, error)
              : refuse_member(shape, name, origin, error);
    }
    return r;
}

int members_from_json(const struct shape *shape, struct slice text, const char *origin,
                      struct arena *arena, void *ret, struct error *error) {
    struct error cause;
    if (shape_from_aws_json(shape, text, arena, ret, &cause) < 0)
        return error_set(error, EINVAL, "%s: %s", origin, cause.text);
    g_autoptr(yyjson_doc) doc = json_line_parse(text);
    if (!doc)
        return error_set(error, EINVAL, "%s is not valid JSON", origin);
    return check_names(shape, yyjson_doc_get_root(doc), origin, error);
}
