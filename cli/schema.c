/* Schemas with their versions, and turning their discovery on and off. */
#include "broker/model/schemas.h"
#include "broker/model/unmatched.h"
#include "cli/commands.h"
#include "cli/json_line.h"
#include "cli/unmatched.h"
#include "cli/verb.h"

#define REGISTRY_HELP "Its registry (" DISCOVERED_REGISTRY ")"

static int locate(struct session *s, struct identity *id) {
    if (id->is_new && !id->scope)
        usage_error("--registry is required; 'trestle registry create' makes one");
    id->scope_key = slice_or(id->scope_key, SLICE(DISCOVERED_REGISTRY));
    return 0;
}

const struct kind kind_schema = {
    "schema",        "schema",
    "SCHEMA",        &operation_describe_schema.operation,
    "SchemaArn",     .scope = {"registry", "REGISTRY", REGISTRY_HELP, "registryName"},
    .locate = locate};

/* The look only improves on the broker's answer, so it does not matter if it is denied. */
static int prepare_list(struct invocation *in) {
    struct list_request *request = in->request;
    request->registry = slice_or(request->registry, SLICE(DISCOVERED_REGISTRY));
    struct identity id = {request->registry.data, .key = request->registry};
    if (kind_describe(&in->session, &kind_registry, &id, NULL) != -FAULT_NOT_FOUND)
        return 0;
    if (!slice_is(id.key, DISCOVERED_REGISTRY))
        return -FAULT_NOT_FOUND;
    return error_set(&in->session.error, ENOENT,
                     "nothing is being discovered; start with 'trestle schema discover BUS on', or "
                     "give --registry");
}

/* The broker takes only the type that the content has. */
static int prepare_content(struct invocation *in) {
    struct schema_view *schema = in->request;
    g_autoptr(yyjson_doc) doc = json_line_parse(schema->content);
    bool is_openapi = yyjson_obj_get(yyjson_doc_get_root(doc), "openapi");
    if (schema->content.data)
        schema->type = slice_from_string(is_openapi ? SCHEMA_TYPE_OPENAPI : SCHEMA_TYPE_DRAFT4);
    return 0;
}

static int prepare_type(struct invocation *in) {
    struct schema_view *request = in->request;
    bool is_export = in->verb->operation == &operation_export_schema.operation;
    request->type = slice_or(
        request->type, slice_from_string(is_export ? SCHEMA_TYPE_DRAFT4 : SCHEMA_TYPE_OPENAPI));
    return 0;
}

static int print_content(struct invocation *in) {
    if (in->session.json)
        report_print_value(in->verb->operation->output, in->reply);
    else
        report_print_document(((struct schema_view *)in->reply)->content);
    return 0;
}

static int print_details(struct invocation *in) {
    AUTO_REPORT report = {0};
    if (!in->session.json)
        ((struct schema_view *)in->reply)->content = (struct slice){0};
    report_add(&report, in->verb->operation->output, in->reply);
    report_print(&report, in->session.json);
    return 0;
}

static int print_change(struct invocation *in) {
    if (in->session.json)
        return verb_print_result(in);
    report_print_line("%s schema %s, whose newest version is %.*s", in->verb->done, in->id.name,
                      SLICE_ARGS(((struct schema_view *)in->reply)->version));
    return 0;
}

static int print_found(struct invocation *in) {
    if (in->session.json)
        return verb_print_result(in);
    const struct list *found = &((struct page *)in->reply)->items;
    AUTO_TABLE table = {0};
    REPORT_ROW(&table, SLICE("NAME"), SLICE("VERSION"), SLICE("TYPE"), SLICE("CREATED"));
    for (size_t i = 0; i < found->count; i++) {
        const struct schema_view *schema = (struct schema_view *)found->items + i;
        const struct schema_view *versions = schema->versions.items;
        for (size_t j = 0; j < schema->versions.count; j++)
            REPORT_ROW(&table, schema->name, versions[j].version, versions[j].type,
                       versions[j].version_created);
    }
    report_print_table(&table);
    return 0;
}

static int discover(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const struct option_row options[] = {SESSION_OPTIONS(s), {0}};
    const struct usage usage = {"BUS on|off",
                                2,
                                2,
                                "Start or stop discovering schemas from a bus's new events.",
                                options,
                                WORDS("trestle schema discover orders on")};
    char **operands = options_parse(&usage, argc, argv);
    bool is_on = g_ascii_strcasecmp(operands[1], "on") == 0;
    if (!is_on && g_ascii_strcasecmp(operands[1], "off") != 0)
        usage_error("the last word must be on or off, not '%s'", operands[1]);
    struct schema_view request = {0}, v = {0};
    int r = resource_open_any_bus(&s, operands[0], &request.bus_arn);
    if (r < 0)
        return session_status(&s, r);
    request.name = discoverer_id_of(request.bus_arn, &s.arena);
    const struct operation *change =
        is_on ? &operation_start_discoverer.operation : &operation_stop_discoverer.operation;
    r = session_call(&s, change, &request, &v);
    if (r == -FAULT_NOT_FOUND && is_on)
        r = session_call_once(&s, &operation_create_discoverer.operation, &request, &v);
    if (r == 0 && s.json)
        report_print_value(change->output, &v);
    else if (r == 0)
        report_print_line("Discovery is %s for %s.", is_on ? "on" : "off", operands[0]);
    return session_status(&s, r);
}

static int list_undiscovered(int argc, char **argv) {
    return unmatched_run_for_bus(
        "List the events that a limit kept out of the discovered schemas, by source and type.",
        "trestle schema undiscovered orders", &operation_list_undiscovered,
        "did not fit a discoverer's limits", argc, argv);
}

/* clang-format off */
#define REGISTRY_FLAG FLAG("registry", "REGISTRY", "registryName", REGISTRY_HELP)
#define VERSION_FLAG FLAG("version", "N", "schemaVersion", "The version (the newest)")
#define CONTENT_FLAG                                                                               \
    FLAG("content", "JSON|FILE", "Content", "A JSON Schema, or an OpenAPI 3 document",             \
         flags_read_json)

static const struct verb verbs[] = {
    {"create", "Store a schema", VERB_CREATE, &operation_create_schema.operation, "Created",
     "It needs --registry and --content. To enforce it, use 'trestle contract approve'.",
     WORDS("trestle schema create order --registry shop --content order.json"),
     FLAGS(CONTENT_FLAG, DESCRIPTION_FLAG, TAG_FLAG("tags")), .prepare = prepare_content,
     print_change},
    {"list", "List a registry's schemas", VERB_LIST, &operation_list_schemas.operation,
     .examples = WORDS("trestle schema list", "trestle schema list --registry shop"),
     FLAGS(REGISTRY_FLAG),
     COLUMNS(COLUMN("NAME", "SchemaName"), COLUMN("VERSIONS", "VersionCount"),
             COLUMN("MODIFIED", "LastModified")),
     prepare_list},
    {"search", "Find the versions whose name or text has all of some words", VERB_LIST,
     &operation_search_schemas.operation,
     .examples = WORDS("trestle schema search 'customer total' --registry shop"),
     FLAGS(OPERAND("WORDS", "keywords"), REGISTRY_FLAG), .prepare = prepare_list, print_found},
    {"versions", "List a schema's versions", VERB_LIST, &operation_list_schema_versions.operation,
     .examples = WORDS("trestle schema versions shop@OrderCreated"),
     FLAGS(OPERAND("SCHEMA", "schemaName"), REGISTRY_FLAG),
     COLUMNS(COLUMN("VERSION", "SchemaVersion"), COLUMN("TYPE", "Type")), prepare_list},
    {"show", "Print a schema's text", VERB_DESCRIBE, &operation_describe_schema.operation,
     .examples = WORDS("trestle schema show shop@OrderCreated --version 2"), FLAGS(VERSION_FLAG),
     .finish = print_content},
    {"describe", "Show a schema's version, type and tags", VERB_DESCRIBE,
     &operation_describe_schema.operation,
     .examples = WORDS("trestle schema describe order --registry shop"), FLAGS(VERSION_FLAG),
     .finish = print_details},
    {"export", "Print a discovered schema as a JSON Schema", VERB_DESCRIBE,
     &operation_export_schema.operation,
     .examples = WORDS("trestle schema export shop@OrderCreated > order.json"), FLAGS(VERSION_FLAG),
     .prepare = prepare_type, print_content},
    {"update", "Add a version to a schema, or change its description", VERB_UPDATE,
     &operation_update_schema.operation, "Updated",
     "Content that is the same as the newest adds no version.",
     WORDS("trestle schema update order --registry shop --content order.json"),
     FLAGS(CONTENT_FLAG, DESCRIPTION_FLAG), .prepare = prepare_content, print_change},
    {"infer", "Print one schema that fits up to 10 sample events", VERB_SEND,
     &operation_get_discovered_schema.operation,
     .details = "They must be envelopes of one source and type. Nothing is stored.",
     WORDS("trestle schema infer first.json second.json --type JSONSchemaDraft4"),
     FLAGS(OPERAND("JSON|FILE...", "Events", .read = flags_read_json),
           FLAG("type", "TYPE", "Type", "Its form (" SCHEMA_TYPE_OPENAPI ")")),
     .prepare = prepare_type, print_content},
    {"discover", "Start or stop discovering schemas on a bus", .run = discover},
    {"undiscovered", "List the events that discovery has left out", .run = list_undiscovered},
    {"delete-version", "Delete one version of a schema", VERB_DELETE,
     &operation_delete_schema_version.operation, "Deleted that version of",
     .examples = WORDS("trestle schema delete-version order 2 --registry shop"),
     FLAGS(OPERAND("VERSION", "schemaVersion"))},
    {"delete", "Delete a schema, with all its versions", VERB_DELETE,
     &operation_delete_schema.operation, "Deleted",
     .examples = WORDS("trestle schema delete order --registry shop")},
    {0},
};
/* clang-format on */

int command_schema(int argc, char **argv) {
    return verb_dispatch(&kind_schema, verbs, "Schemas, and their discovery.", argc, argv);
}
