/* The Schemas API's registries, and its tags. */
#include "broker/api/handlers.h"
#include "broker/api/paging.h"
#include "broker/api/resource_call.h"
#include "broker/api/schema_call.h"
#include "broker/api/tags.h"

static int find(struct call *call) {
    return call_find_registry(call, ((const struct schema_view *)call->input)->registry);
}

static int create_registry(struct call *call) {
    const struct schema_view *in = call->input;
    if (slice_is(in->registry, DISCOVERED_REGISTRY) ||
        slice_starts_with(in->registry, SLICE("aws.")))
        return call_refuse(call, "The registry name %.*s is reserved.", SLICE_ARGS(in->registry));
    struct resource_record record;
    return schemas_draft(call, RESOURCE_REGISTRY, in->registry, &record)
               ?: call_commit(call, COMMAND_CREATE, &record, schemas_reply);
}

static int describe_registry(struct call *call) {
    return find(call) ?: schemas_describe(call);
}

static int update_registry(struct call *call) {
    const struct schema_view *in = call->input;
    int r = find(call);
    if (r < 0)
        return r;
    struct change_command change = call_replacement(call);
    struct schema_record *registry = &change.replacement.schema;
    registry->description = slice_or(in->description, registry->description);
    return call_commit(call, COMMAND_CHANGE, &change, schemas_reply);
}

static int delete_registry(struct call *call) {
    return find(call) ?: call_delete_found(call, call_reply_empty);
}

/* None is AWS's. */
static int list_registries(struct call *call) {
    const struct list_request *in = call->input;
    if (!slice_is(in->state, "AWS"))
        return call_reply_page(call,
                               (struct catalog_query){RESOURCE_REGISTRY, .account = call->account},
                               sizeof(struct schema_view), schemas_summarize);
    call_reply(call, &(struct page){.items = LIST(NULL, 0)});
    return 0;
}

const struct handler registry_handlers[] = {
    {&operation_create_registry.operation, create_registry, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_describe_registry.operation, describe_registry, RUNS_CAUGHT_UP, FOR_OWNER,
     DESCRIBES},
    {&operation_update_registry.operation, update_registry, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_delete_registry.operation, delete_registry, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_list_registries.operation, list_registries, RUNS_CAUGHT_UP, FOR_ACCOUNT, DESCRIBES},
    {&operation_tag_schemas.operation, call_change_tags, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_untag_schemas.operation, call_change_tags, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_list_schemas_tags.operation, call_list_tags, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {0},
};
