/* Schemas and their versions. */
#include "broker/api/handlers.h"
#include "broker/api/paging.h"
#include "broker/api/resource_call.h"
#include "broker/api/schema_call.h"
#include "broker/schemas/document.h"

static int find(struct call *call) {
    const struct schema_view *in = call->input;
    return call_find_schema(call, in->registry, in->name);
}

/* The call holds it. */
static int find_version(struct call *call, const struct resource **ret) {
    const struct schema_view *in = call->input;
    int r = find(call);
    if (r < 0)
        return r;
    g_autoptr(Resource) v =
        schema_find_version(call->on->api->catalog, call->resource, in->version);
    if (!v)
        return error_set(call->error, FAULT_NOT_FOUND, "The schema %.*s has no version %.*s.",
                         SLICE_ARGS(in->name), SLICE_ARGS(slice_or(in->version, SLICE("left"))));
    *ret = call_hold(call, v);
    return 0;
}

static struct schema_view view_of(struct call *call, const struct resource *schema,
                                  const struct resource *version) {
    struct schema_view whole = schemas_view(call, schema);
    struct schema_view v = schemas_view(call, version);
    v.description = whole.description;
    v.tags = whole.tags;
    v.modified = whole.modified;
    return v;
}

static int reply_with(struct call *call, const struct resource *schema,
                      const struct resource *version) {
    struct schema_view v = view_of(call, schema, version);
    call_reply(call, &v);
    return 0;
}

static void reply_added(struct call *call) {
    const struct resource *version = call->proposal.outcome.resource;
    g_autoptr(Resource) schema =
        catalog_find_any_arn(call->on->api->catalog, schema_arn_of(&version->record));
    reply_with(call, schema ?: version, version);
}

static void reply_changed(struct call *call) {
    reply_with(call, call->proposal.outcome.resource, call->notes);
}

static int check_content(struct call *call, struct slice type, struct slice content) {
    const struct schema_view *in = call->input;
    if (slice_is(in->registry, DISCOVERED_REGISTRY))
        return call_refuse(call, "Only discoverers add to the registry " DISCOVERED_REGISTRY ".");
    yyjson_read_err cause;
    yyjson_doc *doc = yyjson_read_opts((char *)content.data, content.size,
                                       YYJSON_READ_NUMBER_AS_RAW, NULL, &cause);
    if (!doc)
        return call_refuse(call, "Content is not valid JSON: %s at byte %zu.", cause.msg,
                           cause.pos);
    yyjson_val *root = yyjson_doc_get_root(doc);
    const char *openapi = yyjson_get_str(yyjson_obj_get(root, "openapi"));
    bool wants_openapi = slice_is(type, SCHEMA_TYPE_OPENAPI);
    const char *objection = !yyjson_is_obj(root) ? "must be a JSON object"
                            : wants_openapi && !g_str_has_prefix(openapi ?: "", "3.")
                                ? "must have an openapi member of 3.x"
                            : !wants_openapi && openapi ? "must not be an OpenAPI document"
                                                        : NULL;
    yyjson_doc_free(doc);
    return objection ? call_refuse(call, "Content of type %.*s %s.", SLICE_ARGS(type), objection)
                     : 0;
}

static int create_schema(struct call *call) {
    const struct schema_view *in = call->input;
    struct resource_record record;
    int r = schemas_draft(call, RESOURCE_SCHEMA, in->name, &record)
                ?: check_content(call, in->type, in->content);
    if (r < 0)
        return r;
    g_autoptr(Resource) registry =
        catalog_find_name(call->on->api->catalog, RESOURCE_REGISTRY, call->account, in->registry);
    if (!registry)
        return error_set(call->error, FAULT_NOT_FOUND, "The registry %.*s does not exist.",
                         SLICE_ARGS(in->registry));
    record.schema.parent = registry->record.number;
    record.schema.type = in->type;
    record.schema.content = in->content;
    return call_commit(call, COMMAND_CREATE, &record, reply_added);
}

static int describe_schema(struct call *call) {
    const struct resource *version = NULL;
    return find_version(call, &version) ?: reply_with(call, call->resource, version);
}

static int add_version(struct call *call, struct slice type, struct slice content) {
    const struct schema_view *in = call->input;
    const struct resource_record *schema = &call->resource->record;
    struct resource_record record = {
        .set = true,
        .arn = schema->arn,
        .account = schema->account,
        .region = schema->region,
        .name = schema->name,
        .client_token = slice_unless_empty(in->client_token),
        .request_hash = call_hash_request(call),
        .schema = {true, RESOURCE_SCHEMA_VERSION, schema->schema.parent,
                   .description = in->description, .type = type, .content = content},
    };
    return check_content(call, type, content)
               ?: call_commit(call, COMMAND_CREATE, &record, reply_added);
}

static int update_schema(struct call *call) {
    const struct schema_view *in = call->input;
    const struct resource *newest = NULL;
    int r = find_version(call, &newest);
    if (r < 0)
        return r;
    const struct schema_record *old = &newest->record.schema;
    struct slice type = slice_or(in->type, old->type);
    struct slice content = slice_or(in->content, old->content);
    if (!slice_equal(type, old->type) || !slice_equal(content, old->content))
        return add_version(call, type, content);
    struct change_command change = call_replacement(call);
    struct schema_record *schema = &change.replacement.schema;
    schema->description = slice_or(in->description, schema->description);
    call->notes = (void *)newest;
    return call_commit(call, COMMAND_CHANGE, &change, reply_changed);
}

static int delete_schema(struct call *call) {
    return find(call) ?: call_delete_found(call, call_reply_empty);
}

static int delete_version(struct call *call) {
    const struct resource *version = NULL;
    return find_version(call, &version)
               ?: call_commit(call, COMMAND_DELETE,
                              &(struct change_command){.arn = version->record.arn},
                              call_reply_empty);
}

static int export_schema(struct call *call) {
    const struct schema_view *in = call->input;
    const struct resource *version = NULL;
    int r = find_version(call, &version);
    if (r < 0)
        return r;
    struct schema_view v = view_of(call, call->resource, version);
    if (!slice_equal(in->type, v.type)) {
        if (!version->record.schema.is_discovered)
            return call_refuse(call, "Only a discovered schema can be exported as another type.");
        v.content = document_to_draft4(v.content, &call->arena);
        v.type = in->type;
    }
    call_reply(call, &v);
    return 0;
}

static int reply_page(struct call *call, enum resource_kind kind, uint64_t registry) {
    return call_reply_page(call, (struct catalog_query){kind, call->account, .parent = registry},
                           sizeof(struct schema_view), schemas_summarize);
}

static int list_schemas(struct call *call) {
    const struct list_request *in = call->input;
    return call_find_registry(call, in->registry)
               ?: reply_page(call, RESOURCE_SCHEMA, call->resource->record.number);
}

static int list_versions(struct call *call) {
    struct list_request *in = call->input;
    in->name_prefix = arena_printf(&call->arena, "%.*s/", SLICE_ARGS(in->schema));
    return call_find_schema(call, in->registry, in->schema)
               ?: reply_page(call, RESOURCE_SCHEMA_VERSION, call->resource->record.schema.parent);
}

const struct handler schema_handlers[] = {
    {&operation_create_schema.operation, create_schema, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_describe_schema.operation, describe_schema, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {&operation_update_schema.operation, update_schema, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_delete_schema.operation, delete_schema, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_delete_schema_version.operation, delete_version, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_export_schema.operation, export_schema, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {&operation_list_schemas.operation, list_schemas, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {&operation_list_schema_versions.operation, list_versions, RUNS_CAUGHT_UP, FOR_OWNER,
     DESCRIBES},
    {0},
};
