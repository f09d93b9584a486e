#include "broker/api/paging.h"

#include <sodium.h>

#define SEAL_CHARS (2 * (size_t)crypto_shorthash_BYTES)

/* A token is the base64 of a place in the catalog, led by a keyed hash of it and the query. */
static struct slice make_token(struct call *call, const struct catalog_query *query,
                               struct slice place) {
    struct slice sealed =
        arena_printf(&call->arena, "%c %.*s %.*s %lu %.*s", query->kind, SLICE_ARGS(query->account),
                     SLICE_ARGS(query->name_prefix), query->bus, SLICE_ARGS(place));
    uint8_t seal[crypto_shorthash_BYTES];
    crypto_shorthash(seal, (const uint8_t *)sealed.data, sealed.size,
                     (const uint8_t *)call->on->api->identity->hash_key.data);
    AUTO_BUFFER token = {0};
    text_write_hex(buffer_extend(&token, SEAL_CHARS), slice_make(seal, sizeof seal));
    text_add_base64(&token, place);
    return arena_copy(&call->arena, buffer_slice(&token));
}

static int open_token(struct call *call, struct slice token, struct catalog_query *query) {
    if (token.size > SEAL_CHARS + 1) {
        char *text = (char *)arena_copy(&call->arena, token).data + SEAL_CHARS;
        size_t size;
        g_autofree guchar *place = g_base64_decode(text, &size);
        query->after = arena_copy(&call->arena, slice_make(place, size));
        if (slice_equal(token, make_token(call, query, query->after)))
            return 0;
    }
    return call_refuse(call, "NextToken is not valid for this request");
}

int call_reply_page(struct call *call, struct catalog_query query, size_t item_size,
                    void (*describe)(const struct resource *resource, void *ret)) {
    const struct list_request *in = call->input;
    query.name_prefix = in->name_prefix;
    if (in->next_token.data) {
        int r = open_token(call, in->next_token, &query);
        if (r < 0)
            return r;
    }
    size_t count = number_or(in->max_results, PAGE_ITEMS_MAX);
    g_autoptr(GPtrArray) found = catalog_list(call->on->api->catalog, &query, count + 1);

    struct page page = {0};
    if (found->len > count) {
        const struct resource *last = found->pdata[count - 1];
        g_autofree char *place = catalog_place(&last->record);
        page.next_token = make_token(call, &query, slice_from_string(place));
    }
    count = MIN(count, found->len);
    page.items = LIST(arena_alloc(&call->arena, count * item_size), count);
    for (size_t i = 0; i < count; i++)
        describe(found->pdata[i], (char *)page.items.items + i * item_size);
    call_reply(call, &page);
    return 0;
}
