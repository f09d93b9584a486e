/* AWS Glue's schema registry, through the operator's map. */
#include "broker/formats/registry.h"
#include "broker/targets/outbound.h"

struct version {
    bool set;
    struct slice definition;
    struct slice format;
    struct slice schema_arn;
    struct slice status;
};

/* clang-format off */
static const struct shape version_shape = STRUCTURE_OF(struct version,
    REQUIRED(definition, "SchemaDefinition", shape_string),
    REQUIRED(format, "DataFormat", shape_string),
    REQUIRED(schema_arn, "SchemaArn", shape_string),
    REQUIRED(status, "Status", shape_string));
/* clang-format on */

/* The call names no registry, and the operator's key may reach others than the caller's. */
static bool is_in_registry(struct registry_call *call, struct slice schema_arn) {
    struct slice uri = call->registry.uri;
    struct slice name = arn_split(uri).resource;
    int head = (int)(uri.size - name.size);
    slice_split(&name, '/');
    return slice_starts_with(schema_arn, arena_printf(&call->arena, "%.*sschema/%.*s/", head,
                                                      uri.data, SLICE_ARGS(name)));
}

static int read_version(struct registry_call *call, struct call_result result) {
    struct aws_error error = outbound_judge(&call->post, &call->arena, &result);
    if (slice_is(error.name, "EntityNotFoundException"))
        return registry_call_unknown(call);
    if (result.verdict != CALL_SUCCEEDED)
        return registry_call_fail(call, &result);
    struct version version = {0};
    int r = registry_call_read(call, &version_shape, &version);
    if (r < 0)
        return r;
    if (!is_in_registry(call, version.schema_arn))
        return registry_call_unknown(call);
    if (!slice_is(version.status, "AVAILABLE"))
        return error_set(&call->error, ENOENT, "Schema %s does not have the status AVAILABLE",
                         call->schema_id);
    registry_call_add_text(call, (struct schema_text){.text = version.definition});
    return registry_call_set_format(call, version.format);
}

static void on_reply(struct registry_call *call, const struct call_result *result) {
    read_version(call, *result);
    call->on_done(call);
}

void glue_start(struct registry_call *call) {
    struct outbound_request request = {
        .arn = call->registry.uri,
        .account = call->registry.account,
        .signing_name = "glue",
        .content_type = "application/x-amz-json-1.1",
        .action = "AWSGlue.GetSchemaVersion",
        .body = arena_printf(&call->arena, "{\"SchemaVersionId\":\"%s\"}", call->schema_id),
    };
    struct call_result failure;
    if (outbound_address(call->context, &request, &call->arena, &call->post, &failure)) {
        registry_call_send(call, on_reply);
        return;
    }
    registry_call_fail(call, &failure);
    call->on_done(call);
}
