/* A bus's contract, and the approval of its schemas. */
#include <inttypes.h>

#include "broker/api/authority.h"
#include "broker/api/away.h"
#include "broker/api/classic.h"
#include "broker/api/handlers.h"
#include "broker/api/unmatched.h"
#include "broker/json_schema/json_schema.h"
#include "broker/state/contract.h"
#include "broker/state/schema.h"

static int find_bus(struct call *call, struct slice arn) {
    int r = classic_prepare_arn(call, arn) ?: call_find(call, arn);
    if (r == 0 && call->resource->kind == RESOURCE_ARCHIVE)
        return call_refuse(call, "An archive has no contract. Its event bus can have one.");
    return r;
}

static int commit(struct call *call, struct contract_change change, void (*finish)(struct call *)) {
    change.set = true;
    return call_commit(
        call, COMMAND_CHANGE,
        &(struct change_command){.arn = call->resource->record.arn, .contract = change}, finish);
}

static struct number mode_named(struct slice name) {
    for (int64_t mode = 0; name.data && shape_contract_mode.choices[mode]; mode++) {
        if (slice_is(name, shape_contract_mode.choices[mode]))
            return NUMBER(mode);
    }
    return (struct number){0};
}

/* A bus without a contract has both modes off. */
static struct contract_view view_of(const struct resource *bus) {
    const struct contract_record *c = &bus->record.bus.contract;
    return (struct contract_view){
        .bus_arn = bus->record.arn,
        .unknown_types = slice_from_string(shape_contract_mode.choices[c->unknown_types]),
        .bad_payloads = slice_from_string(shape_contract_mode.choices[c->bad_payloads]),
    };
}

static void finish_put(struct call *call) {
    struct contract_view view = view_of(call->proposal.outcome.resource);
    call_reply(call, &view);
}

static int put_contract(struct call *call) {
    const struct contract_view *in = call->input;
    return find_bus(call, in->bus_arn)
               ?: commit(call,
                         (struct contract_change){.unknown_types = mode_named(in->unknown_types),
                                                  .bad_payloads = mode_named(in->bad_payloads)},
                         finish_put);
}

static int delete_contract(struct call *call) {
    const struct arn_request *in = call->input;
    return find_bus(call, in->arn)
               ?: commit(call, (struct contract_change){.deletes = true}, call_reply_empty);
}

static bool is_asked_for(const struct binding *in, struct slice source, struct slice type) {
    return slice_equal(slice_or(in->source, source), source) &&
           slice_equal(slice_or(in->type, type), type);
}

/* Whoever approves another schema for a type has passed over the versions that there are by then.
 */
static bool waits(const struct resource *schema, const struct resource *version,
                  const struct binding *bound) {
    uint64_t approved;
    if (bound && slice_equal(bound->schema_arn, schema->record.arn) &&
        text_parse_decimal(bound->schema_version, &approved) &&
        version->record.schema.version > approved)
        return true;
    return !bound || version->record.created_ms > bound->approved_ms.value;
}

static struct list list_proposals(struct call *call) {
    struct catalog *catalog = call->on->api->catalog;
    const struct resource *bus = call->resource;
    g_autoptr(GPtrArray) discovered = schema_list_discovered(catalog, bus->record.account);
    struct contract_proposal *proposals =
        ARENA_NEW(&call->arena, struct contract_proposal, discovered->len);
    size_t count = 0;
    for (guint i = 0; i < discovered->len; i++) {
        struct resource *schema = call_hold(call, discovered->pdata[i]);
        const struct schema_record *record = &schema->record.schema;
        struct event_label label = {slice_or(record->source, SLICE("")),
                                    slice_or(record->detail_type, SLICE(""))};
        const struct resource *binding = contract_find_binding(bus->contract, label);
        const struct binding *bound = binding ? binding_of(binding) : NULL;
        if ((record->bus != bus->record.number && !bound) ||
            !is_asked_for(call->input, label.source, label.type))
            continue;
        g_autoptr(Resource) newest = schema_find_version(catalog, schema, (struct slice){0});
        if (newest && waits(schema, newest, bound))
            proposals[count++] = (struct contract_proposal){
                true,
                label.source,
                label.type,
                schema->record.arn,
                arena_printf(&call->arena, "%" PRIu64, newest->record.schema.version),
                bound ? bound->schema_version : (struct slice){0}};
    }
    return LIST(proposals, count);
}

static int describe_contract(struct call *call) {
    const struct binding *in = call->input;
    int r = find_bus(call, in->bus_arn);
    if (r < 0)
        return r;
    const struct contract *c = call->resource->contract;
    size_t count = c ? c->bindings->len : 0;
    struct binding *bindings = ARENA_NEW(&call->arena, struct binding, count);
    struct contract_view view = view_of(call->resource);
    view.bindings = LIST(bindings, 0);
    view.proposals = list_proposals(call);
    for (size_t i = 0; i < count; i++) {
        struct binding b = *binding_of(c->bindings->pdata[i]);
        if (!in->source.data || !in->type.data)
            b.schema = (struct slice){0};
        if (is_asked_for(in, b.source, b.type))
            bindings[view.bindings.count++] = b;
    }
    call_reply(call, &view);
    return 0;
}

static int copy_version(struct call *call, struct binding *b) {
    struct catalog *catalog = call->on->api->catalog;
    g_autoptr(Resource) schema =
        catalog_find_owned(catalog, RESOURCE_SCHEMA, call->account, b->schema_arn);
    int r = call_authorize_also(call, "schemas:DescribeSchema", b->schema_arn, schema, FOR_OWNER);
    if (r < 0)
        return r;
    g_autoptr(Resource) version =
        schema ? schema_find_version(catalog, schema, b->schema_version) : NULL;
    if (!version)
        return error_set(call->error, FAULT_NOT_FOUND, "There is no version %.*s of schema %.*s",
                         SLICE_ARGS(b->schema_version), SLICE_ARGS(b->schema_arn));
    b->schema = call_hold(call, version)->record.schema.content;
    return 0;
}

/* A discovered schema says which events it is for, and describes their envelope. */
static int read_schema(struct call *call, struct binding *b) {
    if (b->schema.size > CONTRACT_SCHEMA_BYTES_MAX)
        return call_refuse(call, "The schema has %zu bytes, which exceeds the maximum of %d",
                           b->schema.size, CONTRACT_SCHEMA_BYTES_MAX);
    struct json_schema *schema;
    struct error cause;
    if (json_schema_compile(b->schema, &schema, &cause) < 0)
        return call_refuse(call, "The schema is not valid: %s", cause.text);
    struct slice source = json_schema_annotation(schema, "x-amazon-events-source");
    struct slice type = json_schema_annotation(schema, "x-amazon-events-detail-type");
    b->source = slice_or(b->source, arena_copy(&call->arena, source));
    b->type = slice_or(b->type, arena_copy(&call->arena, type));
    b->describes = slice_or(b->describes, type.data ? SLICE("ENVELOPE") : SLICE("DETAIL"));
    json_schema_free(schema);
    return shape_validate(&shape_binding, b, call->error);
}

static int check_label(struct call *call, struct binding *b) {
    b->set = true;
    b->source = slice_or(b->source, SLICE(""));
    return b->type.data ? 0
                        : call_refuse(call, "Type is required. It is empty for events that have "
                                            "no type, as Source is for those with no source.");
}

static void finish_approval(struct call *call) {
    const struct binding *b = call->notes;
    call_reply(call, binding_of(contract_find_binding(call->proposal.outcome.resource->contract,
                                                      (struct event_label){b->source, b->type})));
}

static int commit_approval(struct call *call) {
    struct binding *b = call->notes;
    b->approved_by = call->caller.arn;
    b->access_key_id = call->access_key_id;
    return check_label(call, b)
               ?: commit(call, (struct contract_change){.approved = *b}, finish_approval);
}

static void compile_away(struct call *call) {
    call->error->code = -read_schema(call, call->notes);
}

static void on_compiled(struct call *call) {
    if (call->error->code || commit_approval(call) < 0)
        call_fail(call);
}

static int approve_schema(struct call *call) {
    struct binding *b = call->notes = ARENA_NEW(&call->arena, struct binding, 1);
    *b = *(const struct binding *)call->input;
    if (b->schema.data && b->schema_arn.data)
        return call_refuse(call, "Schema and SchemaArn exclude each other");
    if (!b->schema_version.data != !b->schema_arn.data)
        return call_refuse(call, "SchemaArn and SchemaVersion need each other");
    if (b->describes.data && !b->schema.data && !b->schema_arn.data)
        return call_refuse(call, "Describes needs a Schema or a SchemaArn");
    int r = find_bus(call, b->bus_arn);
    if (r == 0 && b->schema_arn.data)
        r = copy_version(call, b);
    if (r < 0 || !b->schema.data)
        return r ?: commit_approval(call);
    call_work_away(call, TIER_CONTRACTS, compile_away, on_compiled);
    return 0;
}

static int remove_binding(struct call *call) {
    struct binding b = *(const struct binding *)call->input;
    return find_bus(call, b.bus_arn)
               ?: check_label(call, &b)
                      ?: commit(call, (struct contract_change){.removed = b}, call_reply_empty);
}

static int list_violations(struct call *call) {
    return call_list_census(call, CENSUS_VIOLATION);
}

const struct handler contract_handlers[] = {
    {&operation_put_contract, put_contract, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_describe_contract, describe_contract, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {&operation_delete_contract, delete_contract, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_approve_schema, approve_schema, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_remove_binding, remove_binding, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_list_violations, list_violations, RUNS_ON_LEADER, FOR_OWNER, REVEALS},
    {0},
};
