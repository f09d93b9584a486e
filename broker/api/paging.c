#include "broker/api/paging.h"

#include <inttypes.h>
#include <sodium.h>

#define SEAL_CHARS (2 * (size_t)crypto_shorthash_BYTES)

/* A token is the base64 of a place in the catalog, led by a keyed hash of it and the query. */
struct slice call_make_page_token(struct call *call, const struct catalog_query *query,
                                  struct slice place) {
    struct slice sealed = arena_printf(
        &call->arena, "%c %" PRIu64 " %.*s %.*s %.*s %.*s %.*s %.*s %.*s %.*s", query->kind,
        query->parent, SLICE_ARGS(query->account), SLICE_ARGS(query->name_prefix),
        SLICE_ARGS(query->owner), SLICE_ARGS(query->bus_arn), SLICE_ARGS(query->state),
        SLICE_ARGS(query->source_arn), SLICE_ARGS(query->target_arn), SLICE_ARGS(place));
    uint8_t seal[crypto_shorthash_BYTES];
    crypto_shorthash(seal, (const uint8_t *)sealed.data, sealed.size,
                     (const uint8_t *)call->on->api->identity->hash_key.data);
    AUTO_BUFFER token = {0};
    text_write_hex(buffer_extend(&token, SEAL_CHARS), slice_make(seal, sizeof seal));
    text_add_base64(&token, place);
    return arena_copy(&call->arena, buffer_slice(&token));
}

int call_open_page_token(struct call *call, struct slice token, struct catalog_query *query) {
    if (token.size > SEAL_CHARS + 1) {
        char *text = (char *)arena_copy(&call->arena, token).data + SEAL_CHARS;
        size_t size;
        g_autofree guchar *place = g_base64_decode(text, &size);
        query->after = arena_copy(&call->arena, slice_make(place, size));
        if (slice_equal(token, call_make_page_token(call, query, query->after)))
            return 0;
    }
    return refuse_next_token(call->error);
}

int call_list(struct call *call, struct catalog_query query, struct slice token, size_t count_max,
              GPtrArray **ret, struct slice *ret_token) {
    int r = token.data ? call_open_page_token(call, token, &query) : 0;
    if (r < 0)
        return r;
    GPtrArray *found = *ret = catalog_list(call->on->api->catalog, &query, count_max + 1);
    *ret_token = (struct slice){0};
    if (found->len > count_max) {
        const struct resource *last = found->pdata[count_max - 1];
        g_autofree char *place = catalog_place(&query, &last->record);
        *ret_token = call_make_page_token(call, &query, slice_from_string(place));
        g_ptr_array_set_size(found, (gint)count_max);
    }
    return 0;
}

int call_reply_page(struct call *call, struct catalog_query query, size_t item_size,
                    void (*describe)(struct call *call, const struct resource *resource,
                                     void *ret)) {
    const struct list_request *in = call->input;
    query.name_prefix = in->name_prefix;
    g_autoptr(GPtrArray) found = NULL;
    struct page page = {0};
    int r = call_list(call, query, in->next_token, number_or(in->max_results, PAGE_ITEMS_MAX),
                      &found, &page.next_token);
    if (r < 0)
        return r;
    size_t count = found->len;
    page.items = LIST(arena_alloc(&call->arena, count * item_size), count);
    for (size_t i = 0; i < count; i++)
        describe(call, found->pdata[i], (char *)page.items.items + i * item_size);
    call_reply(call, &page);
    return 0;
}

int call_reply_page_on_bus(struct call *call, enum resource_kind kind, size_t item_size,
                           void (*describe)(struct call *call, const struct resource *resource,
                                            void *ret)) {
    const struct list_request *in = call->input;
    struct catalog_query query = {.kind = kind, .account = call->account, .bus_arn = in->bus_arn};
    if (in->bus_arn.data && slice_equal(arn_account(in->bus_arn), call->account)) {
        g_autoptr(Resource) bus = catalog_find_arn(call->on->api->catalog, in->bus_arn);
        if (!bus)
            return resource_not_found(in->bus_arn, call->error);
        query.parent = bus->record.number;
    }
    return call_reply_page(call, query, item_size, describe);
}
