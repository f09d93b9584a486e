#include "broker/targets/pairs.h"

#include "base/text.h"

struct list pairs_of_parameters(const struct list *parameters, size_t spare, struct arena *arena) {
    const struct connection_parameter *items = parameters->items;
    struct pair *pairs = ARENA_NEW(arena, struct pair, parameters->count + spare);
    for (size_t i = 0; i < parameters->count; i++)
        pairs[i] = (struct pair){items[i].key, items[i].value};
    return LIST(pairs, parameters->count);
}

void pairs_add(struct list *pairs, struct slice key, struct slice value) {
    ((struct pair *)pairs->items)[pairs->count++] = (struct pair){key, value};
}

struct slice pairs_find(const struct list *pairs, struct slice key, key_equality *equal) {
    const struct pair *items = pairs->items;
    for (size_t i = 0; i < pairs->count; i++) {
        if (equal(items[i].key, key))
            return items[i].value;
    }
    return (struct slice){0};
}

struct list pairs_merge(const struct list *winners, const struct list *others, key_equality *equal,
                        struct arena *arena) {
    struct list merged = LIST(ARENA_NEW(arena, struct pair, winners->count + others->count), 0);
    const struct pair *first = winners->items;
    const struct pair *second = others->items;
    for (size_t i = 0; i < winners->count; i++)
        pairs_add(&merged, first[i].key, first[i].value);
    for (size_t i = 0; i < others->count; i++) {
        if (!pairs_find(winners, second[i].key, equal).data)
            pairs_add(&merged, second[i].key, second[i].value);
    }
    return merged;
}

void pairs_add_json_members(struct buffer *out, const struct list *pairs) {
    const struct pair *items = pairs->items;
    for (size_t i = 0; i < pairs->count; i++) {
        if (i > 0)
            buffer_add_byte(out, ',');
        text_add_json_string(out, items[i].key);
        buffer_add_byte(out, ':');
        text_add_json_string(out, items[i].value);
    }
}

void pairs_add_form(struct buffer *out, const struct list *pairs) {
    const struct pair *items = pairs->items;
    for (size_t i = 0; i < pairs->count; i++) {
        if (i > 0)
            buffer_add_byte(out, '&');
        text_add_percent_encoded(out, items[i].key, "");
        buffer_add_byte(out, '=');
        text_add_percent_encoded(out, items[i].value, "");
    }
}
