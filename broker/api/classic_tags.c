/* Tags in the classic API, on any of its resources. */
#include "broker/api/authority.h"
#include "broker/api/classic.h"
#include "broker/api/handlers.h"
#include "broker/model/tags.h"

static int find(struct call *call) {
    struct slice arn = ((const struct tagging *)call->input)->arn;
    if (target_kind_of(arn) == TARGET_CLASSIC_BUS)
        return classic_find_bus(call, arn);
    g_autoptr(Resource) r = catalog_find_any_arn(call->on->api->catalog, arn);
    call_aim(call, r && resource_is_classic(r) ? r : NULL);
    return call_authorize(call, arn, call->resource)
               ?: call->resource ? 0
                                 : error_set(call->error, FAULT_NOT_FOUND,
                                             "Resource %.*s does not exist.", SLICE_ARGS(arn));
}

static int change_tags(struct call *call) {
    const struct tagging *in = call->input;
    struct change_command change = {.removed_tags = in->keys};
    int r = classic_read_tags(call, in->tags, &change.added_tags)
                ?: call_check_tag_keys(call, &in->keys, sizeof(struct slice));
    call->facts = (struct facts){.request_tags = change.added_tags, .removed_tags = in->keys};
    if (r < 0 || (r = find(call)) < 0)
        return r;
    change.arn = call->resource->record.arn;
    return call_commit(call, COMMAND_CHANGE, &change, call_reply_empty);
}

static int list_tags(struct call *call) {
    int r = find(call);
    if (r < 0)
        return r;
    const struct list *stored = &call->resource->record.tags;
    const struct pair *pairs = stored->items;
    struct tag *tags = ARENA_NEW(&call->arena, struct tag, stored->count);
    for (size_t i = 0; i < stored->count; i++)
        tags[i] = (struct tag){true, pairs[i].key, pairs[i].value};
    call_reply(call, &(struct tagging){.tags = LIST(tags, stored->count)});
    return 0;
}

const struct handler classic_tag_handlers[] = {
    {&operation_tag_classic, change_tags, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_untag_classic, change_tags, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_list_classic_tags, list_tags, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {0},
};
