/* application/x-www-form-urlencoded, as the Query protocol's requests come. */
#include <stdlib.h>

#include "base/limits.h"
#include "base/text.h"
#include "protocol/shape.h"

/* Writes at `*room`, which it advances. False if an escape is broken. */
static bool unescape(struct slice text, char **room, struct slice *ret) {
    char *out = *room;
    for (size_t i = 0; i < text.size; i++) {
        const char *c = text.data + i;
        if (*c != '%') {
            *out++ = (char)(*c == '+' ? ' ' : *c);
            continue;
        }
        if (text.size - i < 3 || !g_ascii_isxdigit(c[1]) || !g_ascii_isxdigit(c[2]))
            return false;
        *out++ = (char)(g_ascii_xdigit_value(c[1]) * 16 + g_ascii_xdigit_value(c[2]));
        i += 2;
    }
    *ret = slice_make(*room, out - *room);
    *room = out;
    return true;
}

static int refuse(struct error *error, struct slice name, const char *complaint) {
    return error_set(error, FAULT_SERIALIZATION, "The field %.*s %s",
                     SLICE_ARGS(slice_make(name.data, MIN(name.size, 200))), complaint);
}

static size_t count_fields(struct slice form) {
    size_t count = 0;
    while (form.size)
        count += slice_split(&form, '&').size > 0;
    return count;
}

int query_parse_form(struct slice form, struct arena *arena, struct list *ret,
                     struct error *error) {
    size_t count = count_fields(form);
    if (count > COLLECTION_ITEMS_MAX)
        return error_set(error, FAULT_SERIALIZATION, "The form has more than %d fields",
                         COLLECTION_ITEMS_MAX);
    struct pair *fields = ARENA_NEW(arena, struct pair, count);
    char *room = arena_alloc(arena, form.size);
    for (struct pair *field = fields; form.size;) {
        struct slice text = slice_split(&form, '&');
        if (text.size == 0)
            continue;
        struct slice name = slice_split(&text, '=');
        if (!unescape(name, &room, &field->key) || !unescape(text, &room, &field->value))
            return refuse(error, name, "has a % without two hexadecimal digits after it");
        if (!text_is_utf8(field->key) || !text_is_utf8(field->value))
            return refuse(error, name, "must be UTF-8 text");
        field++;
    }

    qsort(fields, count, sizeof *fields, compare_slices);
    for (size_t i = 1; i < count; i++) {
        if (slice_equal(fields[i - 1].key, fields[i].key))
            return refuse(error, fields[i].key, "must be given only once");
    }
    *ret = LIST(fields, count);
    return 0;
}

struct slice query_find_field(const struct list *fields, const char *name) {
    struct slice key = slice_from_string(name);
    const struct pair *found =
        fields->count ? bsearch(&key, fields->items, fields->count, sizeof *found, compare_slices)
                      : NULL;
    return found ? found->value : (struct slice){0};
}
