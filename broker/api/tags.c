#include "broker/api/tags.h"

#include "broker/api/authority.h"
#include "broker/api/handlers.h"
#include "broker/model/tags.h"

static int find_for_rest(struct call *call, struct slice arn) {
    g_autoptr(Resource) r = catalog_find_any_arn(call->on->api->catalog, arn);
    bool is_pipe = call->wire == WIRE_PIPES;
    bool fits = r && (is_pipe ? r->kind == RESOURCE_PIPE
                              : r->record.schema.set && r->kind != RESOURCE_SCHEMA_VERSION);
    call_aim(call, fits ? r : NULL);
    return call_authorize(call, arn, call->resource)
               ?: fits ? 0
                       : error_set(call->error, FAULT_NOT_FOUND, "%s %.*s does not exist.",
                                   is_pipe ? "Pipe" : "Resource", SLICE_ARGS(arn));
}

static bool is_rest(const struct call *call) {
    return call->wire == WIRE_PIPES || call->wire == WIRE_SCHEMAS;
}

int call_change_tags(struct call *call) {
    const struct tagging *in = call->input;
    call->facts = (struct facts){.request_tags = in->tags, .removed_tags = in->keys};
    struct change_command change = {true, in->arn, in->tags, .removed_tags = in->keys};
    return call_check_tag_keys(call, &in->tags, sizeof(struct pair))
               ?: call_check_tag_keys(call, &in->keys, sizeof(struct slice))
               ?: (is_rest(call) ? find_for_rest : call_find)(call, in->arn)
               ?: call_commit(call, COMMAND_CHANGE, &change, call_reply_empty);
}

int call_list_tags(struct call *call) {
    int r = is_rest(call)
                ? find_for_rest(call, ((const struct tagging *)call->input)->arn)
                : call_find_even_revoked(call, ((const struct arn_request *)call->input)->arn);
    if (r < 0)
        return r;
    const struct list *tags = &call->resource->record.tags;
    call_reply(call, &(struct tagging){.tags = LIST(tags->items, tags->count)});
    return 0;
}

const struct handler tag_handlers[] = {
    {&operation_tag_resource, call_change_tags, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_untag_resource, call_change_tags, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_list_tags, call_list_tags, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {0},
};
