/* The Query protocol's replies. */
#include "base/text.h"
#include "protocol/shape.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

/* What stands for the character that starts `text`, or NULL if it stands for itself. */
static const char *escape_of(struct slice text, size_t *ret_size) {
    gunichar c = (uint8_t)text.data[0];
    *ret_size = 1;
    if (c >= 0x80) {
        c = g_utf8_get_char_validated(text.data, (gssize)text.size);
        if (!g_unichar_validate(c))
            return REPLACEMENT_CHARACTER;
        *ret_size = g_unichar_to_utf8(c, NULL);
    }
    switch (c) {
    case '&':
        return "&amp;";
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '\r':
        return "&#xD;"; /* A parser would turn the character itself into a line feed. */
    case '\t':
    case '\n':
        return NULL;
    default:
        return c < ' ' || c == 0xfffe || c == 0xffff ? REPLACEMENT_CHARACTER : NULL;
    }
}

static void add_text(struct buffer *out, struct slice text) {
    size_t plain = 0;
    for (size_t size; plain < text.size;) {
        const char *escape = escape_of(slice_make(text.data + plain, text.size - plain), &size);
        if (!escape) {
            plain += size;
            continue;
        }
        buffer_add(out, slice_take(&text, plain));
        buffer_add(out, slice_from_string(escape));
        slice_take(&text, size);
        plain = 0;
    }
    buffer_add(out, text);
}

static void add_tag(struct buffer *out, struct slice opening, struct slice name) {
    buffer_add(out, opening);
    buffer_add(out, name);
    buffer_add_byte(out, '>');
}

static void add_element(struct slice name, const struct shape *shape, const void *value,
                        struct buffer *out) {
    add_tag(out, SLICE("<"), name);
    shape_to_xml(shape, value, out);
    add_tag(out, SLICE("</"), name);
}

static void add_items(struct slice member_name, const struct shape *shape, const struct list *list,
                      struct buffer *out) {
    struct slice name = slice_or(slice_from_string(shape->item_name), member_name);
    for (size_t i = 0; i < list->count; i++) {
        struct item item = shape_item(shape, list, i);
        if (!item.key) {
            add_element(name, shape->element, item.value, out);
            continue;
        }
        add_tag(out, SLICE("<"), name);
        add_element(slice_from_string(shape->key_name ?: "Key"), shape->key, item.key, out);
        add_element(SLICE("Value"), shape->element, item.value, out);
        add_tag(out, SLICE("</"), name);
    }
}

void shape_to_xml(const struct shape *shape, const void *value, struct buffer *out) {
    const struct number *number = value;
    switch (shape->kind) {
    case SHAPE_STRING:
        add_text(out, *(const struct slice *)value);
        break;
    case SHAPE_BLOB:
        text_add_base64(out, *(const struct slice *)value);
        break;
    case SHAPE_INTEGER:
    case SHAPE_COUNTER:
    case SHAPE_BOOLEAN:
        shape_to_aws_json(shape, value, out); /* They are written alike. */
        break;
    case SHAPE_TIMESTAMP:
        text_add_time(out, number->value, TIME_MILLISECONDS);
        break;
    case SHAPE_LIST:
    case SHAPE_MAP:
        add_items(SLICE("member"), shape, value, out);
        break;
    case SHAPE_STRUCTURE:
        for (const struct field *f = shape->fields; f->shape; f++) {
            const void *member = (const char *)value + f->offset;
            if (f->shape->element)
                add_items(f->name, f->shape, member, out);
            else if (shape_is_set(f->shape, member))
                add_element(f->name, f->shape, member, out);
        }
        break;
    }
}
