/* Discoverers, and the schema of some given events. broker/schemas has their work. */
#include "broker/api/authority.h"
#include "broker/api/classic.h"
#include "broker/api/handlers.h"
#include "broker/api/paging.h"
#include "broker/api/resource_call.h"
#include "broker/api/schema_call.h"
#include "broker/api/unmatched.h"
#include "broker/schemas/document.h"

static int find(struct call *call) {
    return call_find_discoverer(call, ((const struct schema_view *)call->input)->name);
}

/* A schema shows the keys of payloads, so it takes the right to read them. The call holds it. */
static int find_readable_bus(struct call *call, struct slice arn, const struct resource **ret) {
    g_autoptr(Resource) bus = catalog_find_arn(call->on->api->catalog, arn);
    bool is_bus = bus && (bus->kind == RESOURCE_BUS || bus->kind == RESOURCE_CLASSIC_BUS);
    int r = call_authorize_also(call, "events:ReadEvents", arn, is_bus ? bus : NULL, FOR_OWNER);
    if (r < 0)
        return r;
    if (!is_bus)
        return call_refuse(call, "SourceArn must be that of an event bus, and there is no %.*s.",
                           SLICE_ARGS(arn));
    *ret = call_hold(call, bus);
    return 0;
}

static int create_discoverer(struct call *call) {
    const struct schema_view *in = call->input;
    const struct resource *bus = NULL;
    struct resource_record record;
    int r = schemas_draft(call, RESOURCE_DISCOVERER, discoverer_id_of(in->bus_arn, &call->arena), &record)
                ?: classic_prepare_arn(call, in->bus_arn)
                ?: find_readable_bus(call, in->bus_arn, &bus);
    if (r != 0)
        return r;
    record.schema.bus = bus->record.number;
    record.schema.bus_arn = bus->record.arn;
    record.schema.first_offset = bus->log->end_offset;
    record.schema.skips_other_accounts = !number_or(in->is_cross_account, true);
    return call_commit(call, COMMAND_CREATE, &record, schemas_reply);
}

static int describe_discoverer(struct call *call) {
    return find(call) ?: schemas_describe(call);
}

static int update_discoverer(struct call *call) {
    const struct schema_view *in = call->input;
    int r = find(call);
    if (r < 0)
        return r;
    struct change_command change = call_replacement(call);
    struct schema_record *d = &change.replacement.schema;
    d->description = slice_or(in->description, d->description);
    d->skips_other_accounts = !number_or(in->is_cross_account, !d->skips_other_accounts);
    return call_commit(call, COMMAND_CHANGE, &change, schemas_reply);
}

static int start_or_stop(struct call *call) {
    int r = find(call);
    if (r < 0)
        return r;
    struct change_command change = call_replacement(call);
    struct schema_record *d = &change.replacement.schema;
    g_autoptr(Resource) bus = catalog_find_number(call->on->api->catalog, d->bus);
    if (bus && d->is_stopped)
        d->first_offset = bus->log->end_offset;
    d->is_stopped = call->operation == &operation_stop_discoverer.operation;
    return call_commit(call, COMMAND_CHANGE, &change, schemas_reply);
}

static int delete_discoverer(struct call *call) {
    return find(call) ?: call_delete_found(call, call_reply_empty);
}

static int list_discoverers(struct call *call) {
    const struct list_request *in = call->input;
    struct catalog_query query = {RESOURCE_DISCOVERER, call->account, .source_arn = in->source_arn};
    return call_reply_page(call, query, sizeof(struct schema_view), schemas_summarize);
}

static int list_undiscovered(struct call *call) {
    return call_list_census(call, CENSUS_UNDISCOVERED);
}

/* `label` is absent before the first event. */
static int add_event(struct call *call, struct inference *found, yyjson_val *event,
                     struct event_label *label) {
    yyjson_val *detail = yyjson_obj_get(event, "detail");
    struct event_label own = event_label_of_json(EVENT_JSON, event);
    if (!yyjson_is_obj(detail) || own.source.size == 0 || own.type.size == 0)
        return call_refuse(call, "Each of Events must be JSON with a source, a detail-type, and an "
                                 "object as its detail.");
    if (label->source.data &&
        !(slice_equal(label->source, own.source) && slice_equal(label->type, own.type)))
        return call_refuse(call, "All Events must have the same source and detail-type.");
    *label = own;
    if (!inference_add(found, detail))
        return call_refuse(call, "Events can have at most %d different members, in %d levels.",
                           FORM_PLACES_MAX, FORM_DEPTH_MAX);
    return 0;
}

static int get_discovered_schema(struct call *call) {
    const struct schema_view *in = call->input;
    g_autoptr(GPtrArray) docs = g_ptr_array_new_with_free_func((GDestroyNotify)yyjson_doc_free);
    AUTO_INFERENCE found = {0};
    struct event_label label = {0};
    for (size_t i = 0; i < in->events.count; i++) {
        struct slice text = ((const struct slice *)in->events.items)[i];
        g_ptr_array_add(docs, yyjson_read(text.data, text.size, YYJSON_READ_NUMBER_AS_RAW));
        int r = add_event(call, &found, yyjson_doc_get_root(docs->pdata[i]), &label);
        if (r < 0)
            return r;
    }
    struct slice content = document_write(&found.root, label, true, &call->arena);
    if (slice_is(in->type, SCHEMA_TYPE_DRAFT4))
        content = document_to_draft4(content, &call->arena);
    call_reply(call, &(struct schema_view){.content = content});
    return 0;
}

const struct handler discoverer_handlers[] = {
    {&operation_create_discoverer.operation, create_discoverer, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_describe_discoverer.operation, describe_discoverer, RUNS_CAUGHT_UP, FOR_OWNER,
     DESCRIBES},
    {&operation_update_discoverer.operation, update_discoverer, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_start_discoverer.operation, start_or_stop, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_stop_discoverer.operation, start_or_stop, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_delete_discoverer.operation, delete_discoverer, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_list_discoverers.operation, list_discoverers, RUNS_CAUGHT_UP, FOR_ACCOUNT,
     DESCRIBES},
    {&operation_get_discovered_schema.operation, get_discovered_schema, RUNS_CAUGHT_UP, FOR_ACCOUNT,
     DESCRIBES},
    {&operation_list_undiscovered, list_undiscovered, RUNS_ON_LEADER, FOR_OWNER, REVEALS},
    {0},
};
