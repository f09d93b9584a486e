#include "broker/formats/registry.h"

#include "base/limits.h"

void registry_call_cancel(struct registry_call *call) {
    if (call->on_reply)
        http_post_cancel(&call->post);
    call->on_reply = NULL;
    connection_auth_end(&call->auth);
    buffer_free(&call->reply);
}

void registry_call_end(struct registry_call *call) {
    registry_call_cancel(call);
    buffer_free(&call->texts);
    arena_free(&call->arena);
}

static void on_posted(struct http_post *post, const struct call_result *result) {
    struct registry_call *call = CONTAINER_OF(post, struct registry_call, post);
    __auto_type on_reply = call->on_reply;
    call->on_reply = NULL;
    on_reply(call, result);
}

void registry_call_send(struct registry_call *call,
                        void (*on_reply)(struct registry_call *, const struct call_result *)) {
    call->on_reply = on_reply;
    call->reply.size = 0;
    call->post.reply_body = &call->reply;
    call->post.timeout_ms = REGISTRY_TIMEOUT_MS;
    call->post.on_done = on_posted;
    http_post_start(call->context->client, &call->post);
}

/* Another try cannot help if the credential or the address is refused. */
int registry_call_fail(struct registry_call *call, const struct call_result *failure) {
    if (!g_strcmp0(failure->code, "ACCESS_DENIED"))
        return error_set(&call->error, ENOENT, "Access to the schema registry is denied: %s",
                         failure->cause);
    return error_set(&call->error, FAULT_REGISTRY_UNAVAILABLE,
                     "The schema registry is unavailable: %s. " NOTHING_STORED "; try again.",
                     failure->cause[0] ? failure->cause : "this node is out of sockets");
}

int registry_call_unknown(struct registry_call *call) {
    return error_set(&call->error, ENOENT, "Schema %s is not in the registry", call->schema_id);
}

static int registry_call_unreadable(struct registry_call *call) {
    return registry_call_fail(call, &(struct call_result){.cause = "its reply cannot be read"});
}

int registry_call_read(struct registry_call *call, const struct shape *shape, void *ret) {
    call->reply_bytes += call->reply.size;
    if (call->reply_bytes > SCHEMA_REPLY_BYTES_MAX)
        return error_set(&call->error, ENOENT,
                         "Schema %s is larger than %zu bytes, with those that it refers to",
                         call->schema_id, SCHEMA_REPLY_BYTES_MAX);
    struct error ignored;
    struct slice reply = arena_copy(&call->arena, buffer_slice(&call->reply));
    if (shape_from_aws_json(shape, reply, &call->arena, ret, &ignored) < 0)
        return registry_call_unreadable(call);
    *(bool *)ret = true;
    return shape_validate(shape, ret, &ignored) < 0 ? registry_call_unreadable(call) : 0;
}

int registry_call_set_format(struct registry_call *call, struct slice name) {
    call->format = slice_is(name, "AVRO") ? FORMAT_AVRO : FORMAT_PROTOBUF;
    if (call->format == FORMAT_PROTOBUF && !slice_is(name, "PROTOBUF"))
        return error_set(&call->error, ENOENT, "Schema %s is for neither Avro nor Protobuf",
                         call->schema_id);
    return 0;
}

void registry_call_add_text(struct registry_call *call, struct schema_text text) {
    buffer_add(&call->texts, slice_make(&text, sizeof text));
}
