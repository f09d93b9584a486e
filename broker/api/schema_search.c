/* Finding the versions in a registry whose name or content has some words. */
#include "base/limits.h"
#include "broker/api/handlers.h"
#include "broker/api/paging.h"
#include "broker/api/schema_call.h"

#define KEYWORDS_MAX 10
#define SEARCHED_BYTES_MAX (512 * KiB) /* In one call. */

static bool has_words(const struct resource_record *version, char **words) {
    g_autofree char *both = g_strdup_printf("%.*s %.*s", SLICE_ARGS(schema_name_of(version)),
                                            SLICE_ARGS(version->schema.content));
    g_autofree char *text = g_ascii_strdown(both, -1);
    while (*words && strstr(text, *words))
        words++;
    return !*words;
}

/* A schema's versions come together, so each one's list is a run of `found`. */
static void add_found(struct list *schemas, struct schema_view *found, struct slice registry) {
    struct schema_view *all = schemas->items;
    if (schemas->count == 0 || !slice_equal(all[schemas->count - 1].name, found->name))
        all[schemas->count++] = (struct schema_view){true, found->arn, registry, found->name,
                                                     .versions = LIST(found, 0)};
    all[schemas->count - 1].versions.count++;
}

static int search_schemas(struct call *call) {
    const struct list_request *in = call->input;
    g_autofree char *keywords = g_ascii_strdown(in->keywords.data, (gssize)in->keywords.size);
    g_auto(GStrv) words = g_strsplit(keywords, " ", -1);
    if (g_strv_length(words) > KEYWORDS_MAX)
        return call_refuse(call, "Keywords can have at most %d words.", KEYWORDS_MAX);
    int r = call_find_registry(call, in->registry);
    if (r < 0)
        return r;
    struct catalog_query query = {RESOURCE_SCHEMA_VERSION, call->account,
                                  .parent = call->resource->record.number, .state = in->keywords};
    if (in->next_token.data && call_open_page_token(call, in->next_token, &query) < 0)
        return -call->error->code;

    g_autoptr(GPtrArray) versions = catalog_list(call->on->api->catalog, &query, SIZE_MAX);
    size_t limit = number_or(in->max_results, PAGE_ITEMS_MAX);
    struct page page = {.items = LIST(ARENA_NEW(&call->arena, struct schema_view, limit), 0)};
    struct schema_view *found = ARENA_NEW(&call->arena, struct schema_view, versions->len);
    const struct resource_record *last = NULL;
    for (size_t i = 0, bytes = 0; i < versions->len; i++) {
        const struct resource *v = versions->pdata[i];
        if (last && (bytes >= SEARCHED_BYTES_MAX ||
                     (page.items.count == limit &&
                      !slice_equal(schema_name_of(last), schema_name_of(&v->record))))) {
            g_autofree char *place = catalog_place(&query, last);
            page.next_token = call_make_page_token(call, &query, slice_from_string(place));
            break;
        }
        last = &v->record;
        bytes += last->schema.content.size;
        if (has_words(last, words)) {
            *found = schemas_view(call, v);
            add_found(&page.items, found++, in->registry);
        }
    }
    call_reply(call, &page);
    return 0;
}

const struct handler schema_search_handlers[] = {
    {&operation_search_schemas.operation, search_schemas, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {0},
};
