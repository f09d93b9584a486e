#include "protocol/shape_decode.h"

#include <stdlib.h>

#include "base/limits.h"
#include "base/text.h"

/* GLib's decoder skips whatever it does not know. */
static bool is_base64(struct slice text) {
    if (text.size % 4 != 0)
        return false;
    for (int padding = 0; padding < 2 && text.size && text.data[text.size - 1] == '='; padding++)
        text.size--;
    return text_is_made_of(text, "+/");
}

int decoder_read_base64(const struct decoder *d, struct slice name, struct slice text,
                        struct slice *ret) {
    if (!text.data || !is_base64(text))
        return decoder_refuse(d, name, "base64 text");
    int state = 0;
    unsigned saved = 0;
    guchar *bytes = arena_alloc(d->arena, text.size / 4 * 3);
    *ret = slice_make(bytes, g_base64_decode_step(text.data, text.size, bytes, &state, &saved));
    return 0;
}

int decoder_start_items(const struct decoder *d, struct slice name, const struct shape *shape,
                        size_t count, struct list *ret) {
    if (count > COLLECTION_ITEMS_MAX)
        return decoder_refuse(d, name, "at most " G_STRINGIFY(COLLECTION_ITEMS_MAX) " items long");
    *ret = LIST(arena_alloc(d->arena, count * shape_item_size(shape)), 0);
    return 0;
}

int decoder_end_items(const struct decoder *d, struct slice name, const struct shape *shape,
                      struct list *list) {
    if (!shape->key)
        return 0;
    qsort(list->items, list->count, shape_item_size(shape), compare_slices);
    for (size_t i = 1; i < list->count; i++) {
        if (slice_equal(*shape_item(shape, list, i - 1).key, *shape_item(shape, list, i).key))
            return decoder_refuse(d, name, "a map without repeated keys");
    }
    return 0;
}
