#include "broker/api/router.h"

#include <sodium.h>

#include "base/clock.h"
#include "broker/api/handlers.h"

static const struct handler *const tables[] = {
    publish_handlers,
    read_handlers,
    bus_handlers,
    subscriber_handlers,
    subscriber_control_handlers,
    subscriber_status_handlers,
    failure_handlers,
    tag_handlers,
};

void api_loop_init(struct api_loop *on, struct api *api, struct loop *loop, struct event_ids *ids) {
    *on = (struct api_loop){.api = api, .loop = loop, .ids = ids};
    randombytes_buf(on->request_id, sizeof on->request_id);
}

void api_loop_free(struct api_loop *on) {
    sigv4_free(&on->sigv4);
    buffer_free(&on->reply);
    buffer_free(&on->scratch);
}

static int authenticate(struct call *call, const struct http_request *request) {
    struct sigv4_claim claim;
    int r = sigv4_parse(request, &call->arena, &claim, call->error);
    if (r < 0)
        return r;
    const struct access_key *root = &call->on->api->identity->root;
    if (!slice_equal(claim.access_key_id, root->id))
        return error_set(call->error, FAULT_UNRECOGNIZED_CLIENT,
                         "The access key id in the request is not known to this broker");
    if (!slice_is(claim.service, SIGNING_NAME))
        return error_set(call->error, FAULT_INVALID_SIGNATURE,
                         "Credential should be scoped to the service '" SIGNING_NAME "'");
    call->account = SLICE(ROOT_ACCOUNT);
    call->access_key_id = root->id;
    return sigv4_verify(&call->on->sigv4, request, &claim, root->secret,
                        clock_wall_ms() / SECOND_MS, call->error);
}

static struct slice take_last_segment(struct slice *path) {
    const char *slash = path->size > 0 ? memrchr(path->data, '/', path->size) : NULL;
    if (!slash)
        return SLICE("");
    struct slice segment = slice_make(slash + 1, path->data + path->size - slash - 1);
    path->size = slash - path->data;
    return segment;
}

/* By the last four segments, since an endpoint URL's own path comes before them. */
static int route(struct call *call, const struct http_request *request,
                 const struct handler **ret) {
    struct slice path = request->path;
    struct slice name = take_last_segment(&path);
    bool is_rpc = slice_is(take_last_segment(&path), "operation");
    struct slice service = take_last_segment(&path);
    if (!is_rpc || !slice_is(take_last_segment(&path), "service") ||
        !slice_is(request->method, "POST"))
        return error_set(call->error, FAULT_UNKNOWN_OPERATION,
                         "Operations are POSTed to /service/" SERVICE_EVENTS "/operation/<name>");

    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        for (const struct handler *h = tables[i]; h->operation; h++) {
            if (slice_is(name, h->operation->name) && slice_is(service, h->operation->service)) {
                *ret = h;
                return 0;
            }
        }
    }
    return error_set(call->error, FAULT_UNKNOWN_OPERATION,
                     "The operation %.*s of %.*s is not supported", SLICE_ARGS(name),
                     SLICE_ARGS(service));
}

static int serve(struct call *call, const struct http_request *request) {
    int r = authenticate(call, request);
    if (r < 0)
        return r;
    const struct handler *handler;
    r = route(call, request, &handler);
    if (r < 0)
        return r;
    struct slice encoding = http_find_header(request, "content-encoding");
    if (encoding.size > 0 && !slice_is_folded(encoding, "identity"))
        return error_set(call->error, FAULT_SERIALIZATION, "Content-Encoding is not supported");

    call->operation = handler->operation;
    const struct shape *shape = handler->operation->input;
    call->input = arena_alloc(&call->arena, shape->size);
    r = shape_from_cbor(shape, request->body, &call->arena, call->input, call->error);
    if (r == 0)
        r = shape_validate(shape, call->input, call->error);
    return r < 0 ? r : handler->run(call);
}

void api_on_request(void *context, struct http_connection *connection,
                    const struct http_request *request) {
    struct api_loop *on = context;
    if (slice_is(request->path, "/ready") &&
        (slice_is(request->method, "GET") || slice_is(request->method, "HEAD"))) {
        bool is_ready = on->api->is_ready;
        http_reply(connection, is_ready ? 200 : 503, SLICE("Content-Type: text/plain\r\n"),
                   is_ready ? SLICE("ready\n") : SLICE("draining\n"));
        return;
    }
    struct call *call = call_new(on, connection);
    if (serve(call, request) < 0)
        call_fail(call);
}

void api_on_refusal(void *context, struct http_connection *connection, const struct error *error) {
    struct call *call = call_new(context, connection);
    *call->error = *error;
    call_fail(call);
}
