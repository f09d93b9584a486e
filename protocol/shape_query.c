/* A form's dotted names make a tree. The fields are sorted, so those below one node are neighbours,
 * and each level of a shape passes over its own fields a fixed number of times. */
#include <stdlib.h>

#include "base/iso_time.h"
#include "base/text.h"
#include "protocol/shape_decode.h"

struct node {
    struct slice path;        /* Such as Attribute.1 */
    struct slice value;       /* Of the field with just that name. */
    const struct pair *below; /* The fields whose names go on from there with a dot. */
    size_t below_count;
};

struct numbered_node {
    uint64_t index; /* First, for sorting. */
    struct node node;
};

static int decode(const struct decoder *d, const struct shape *shape, const struct node *node,
                  void *ret);

static bool exists(const struct node *node) {
    return node->value.data || node->below_count;
}

/* The part of a field's name that follows the parent's path, up to the next dot. */
static struct slice step_of(const struct node *parent, const struct pair *field) {
    struct slice rest = field->key;
    slice_take(&rest, parent->path.size ? parent->path.size + 1 : 0);
    return slice_split(&rest, '.');
}

/* Adds a field, whose step is `step`, to the child of that name. */
static void adopt(struct node *child, const struct pair *field, struct slice step) {
    child->path = slice_make(field->key.data, step.data + step.size - field->key.data);
    if (child->path.size == field->key.size)
        child->value = field->value;
    else if (child->below_count++ == 0)
        child->below = field;
}

static struct node child_of(const struct node *parent, struct slice name) {
    struct node child = {0};
    for (size_t i = 0; i < parent->below_count; i++) {
        struct slice step = step_of(parent, &parent->below[i]);
        if (slice_equal(step, name))
            adopt(&child, &parent->below[i], step);
    }
    return child;
}

static int decode_integer(const struct decoder *d, const struct node *node, int64_t *ret) {
    struct slice digits = node->value;
    bool is_negative = slice_starts_with(digits, SLICE("-"));
    slice_take(&digits, is_negative);
    uint64_t size;
    if (!text_parse_decimal(digits, &size) || size > (uint64_t)INT64_MAX + is_negative)
        return decoder_refuse(d, node->path, "an integer of at most 64 bits");
    *ret = (int64_t)(is_negative ? -size : size);
    return 0;
}

static int decode_timestamp(const struct decoder *d, const struct node *node, struct number *ret) {
    ret->set = iso_time_parse(node->value, &ret->value);
    if (!ret->set)
        return decoder_refuse(d, node->path, "a time such as 2026-08-31T07:23:37Z");
    return 0;
}

/* The items of a list or map stand under its item name. Some clients use the member's own name
 * instead, with a capital, and most do to say that it is empty. */
static int find_member(const struct decoder *d, const struct node *parent, const struct field *f,
                       struct node *ret) {
    *ret = child_of(parent, f->name);
    if (!f->shape->item_name || slice_is(f->name, f->shape->item_name))
        return 0;
    if (!exists(ret) && g_ascii_islower(f->name.data[0]))
        *ret = child_of(parent, arena_printf(d->arena, "%c%s", g_ascii_toupper(f->name.data[0]),
                                             f->name.data + 1));
    struct node items = child_of(parent, slice_from_string(f->shape->item_name));
    if (!exists(&items))
        return 0;
    if (ret->value.size || ret->below_count)
        return decoder_refuse(d, ret->path, "given under only one name");
    *ret = items;
    return 0;
}

static int decode_structure(const struct decoder *d, const struct shape *shape,
                            const struct node *node, char *ret) {
    if (node->value.size)
        return decoder_refuse(d, node->path, "followed by a member's name");
    *(bool *)ret = true;
    for (const struct field *f = shape->fields; f->shape; f++) {
        struct node member;
        int r = find_member(d, node, f, &member);
        if (r == 0 && exists(&member))
            r = decode(d, f->shape, &member, ret + f->offset);
        if (r < 0)
            return r;
    }
    return 0;
}

static int decode_item(const struct decoder *d, const struct shape *shape, const struct node *node,
                       struct item item) {
    if (!item.key)
        return decode(d, shape->element, node, item.value);
    const char *key_name = shape->key_name ?: "Key";
    struct node value = child_of(node, SLICE("Value"));
    *item.key = child_of(node, slice_from_string(key_name)).value;
    /* A structure with no members leaves no field. */
    if (!item.key->data || (!exists(&value) && shape->element->kind != SHAPE_STRUCTURE))
        return decoder_refuse(d, node->path,
                              arena_printf(d->arena, "given a %s and a Value", key_name).data);
    return decode(d, shape->element, &value, item.value);
}

/* Fills `items` with the node's children in the order of their indexes, and returns their count. */
static int find_items(const struct decoder *d, const struct node *node,
                      struct numbered_node *items) {
    int count = 0;
    struct slice previous = {0};
    for (size_t i = 0; i < node->below_count; i++) {
        struct slice step = step_of(node, &node->below[i]);
        if ((count == 0 || !slice_equal(step, previous)) &&
            !text_parse_decimal(step, &items[count++].index))
            return decoder_refuse(d, node->path, "followed by an index of at most 64 bits");
        adopt(&items[count - 1].node, &node->below[i], step);
        previous = step;
    }
    qsort(items, count, sizeof *items, compare_uint64s);
    for (int i = 1; i < count; i++) {
        if (items[i - 1].index == items[i].index)
            return decoder_refuse(d, items[i].node.path, "given only once");
    }
    return count;
}

/* As in AttributeName=All, or Attribute.Name=A&Attribute.Value=1. */
static bool is_lone_item(const struct node *node) {
    for (size_t i = 0; i < node->below_count; i++) {
        struct slice step = step_of(node, &node->below[i]);
        if (step.size == 0 || !g_ascii_isalpha(step.data[0]))
            return false;
    }
    return node->value.size || node->below_count;
}

static int decode_collection(const struct decoder *d, const struct shape *shape,
                             const struct node *node, struct list *ret) {
    g_autofree struct numbered_node *items = g_new0(struct numbered_node, node->below_count + 1);
    int count = 1;
    if (is_lone_item(node))
        items[0].node = *node;
    else if (node->value.size)
        return decoder_refuse(d, node->path, "given either with indexes or without");
    else
        count = find_items(d, node, items);

    int r = count < 0 ? count : decoder_start_items(d, node->path, shape, count, ret);
    for (int i = 0; r == 0 && i < count; i++)
        r = decode_item(d, shape, &items[i].node, shape_item(shape, ret, ret->count++));
    return r < 0 ? r : decoder_end_items(d, node->path, shape, ret);
}

static int decode(const struct decoder *d, const struct shape *shape, const struct node *node,
                  void *ret) {
    if (shape->kind == SHAPE_STRUCTURE)
        return decode_structure(d, shape, node, ret);
    if (shape->element)
        return decode_collection(d, shape, node, ret);
    if (node->below_count || !node->value.data)
        return decoder_refuse(d, node->path, "a single value");

    struct number *number = ret;
    switch (shape->kind) {
    case SHAPE_STRING:
        *(struct slice *)ret = node->value;
        return 0;
    case SHAPE_BLOB:
        return decoder_read_base64(d, node->path, node->value, ret);
    case SHAPE_INTEGER:
        number->set = true;
        return decode_integer(d, node, &number->value);
    case SHAPE_COUNTER:
        return decode_integer(d, node, ret);
    case SHAPE_BOOLEAN:
        *number = NUMBER(slice_is(node->value, "true"));
        if (!number->value && !slice_is(node->value, "false"))
            return decoder_refuse(d, node->path, "true or false");
        return 0;
    case SHAPE_TIMESTAMP:
        return decode_timestamp(d, node, number);
    default:
        g_assert_not_reached();
    }
}

int shape_from_query(const struct shape *shape, const struct list *fields, struct arena *arena,
                     void *ret, struct error *error) {
    struct node root = {.below = fields->items, .below_count = fields->count};
    return decode(&(struct decoder){arena, error}, shape, &root, ret);
}
