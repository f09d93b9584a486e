#include "broker/api/router.h"

#include <sodium.h>

#include "base/clock.h"
#include "broker/api/dispatch.h"
#include "broker/model/queue.h"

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
    const struct api *api = call->on->api;
    const struct access_key *root = &api->identity->root;
    if (!slice_equal(claim.access_key_id, root->id))
        return error_set(call->error, FAULT_UNRECOGNIZED_CLIENT,
                         "The access key id in the request is not known to this broker");
    const char *service = call->wire == WIRE_CBOR ? SIGNING_NAME : QUEUES_SIGNING_NAME;
    if (!slice_is(claim.service, service))
        return error_set(call->error, FAULT_INVALID_SIGNATURE,
                         "Credential should be scoped to the service '%s'", service);
    call->account = SLICE(ROOT_ACCOUNT);
    call->access_key_id = root->id;
    call->address = front_client_address(api->front, http_peer_address(call->connection), request);
    int64_t now_s = clock_wall_ms() / SECOND_MS;
    r = sigv4_verify(&call->on->sigv4, request, &claim, root->secret, now_s, call->error);
    struct http_request public;
    if (r < 0 && front_restore_host(api->front, request, &call->arena, &public))
        r = sigv4_verify(&call->on->sigv4, &public, &claim, root->secret, now_s, call->error);
    return r;
}

static int serve(struct call *call, const struct http_request *request) {
    if (!call->on->api->committer)
        return error_set(call->error, FAULT_UNAVAILABLE,
                         "This node is catching up with its cluster. " NOTHING_STORED
                         "; try again.");
    struct wire_request parts;
    int r = authenticate(call, request);
    if (r == 0)
        r = wire_read_request(call->wire, request, &call->arena, &parts, call->error);
    if (r < 0)
        return r;
    struct slice encoding = http_find_header(request, "content-encoding");
    if (encoding.size > 0 && !slice_is_folded(encoding, "identity"))
        return error_set(call->error, FAULT_SERIALIZATION, "Content-Encoding is not supported");
    call->host = http_find_header(request, "host");
    call->path = request->path;
    return dispatch_start(call, &parts);
}

/* NULL if it is ready. */
static const char *explain_unreadiness(const struct api *api) {
    if (api->is_draining)
        return "draining\n";
    if (!api->committer)
        return "catching up\n";
    return committer_is_ready(api->committer) ? NULL : "joining, or without a majority\n";
}

void api_on_request(void *context, struct http_connection *connection,
                    const struct http_request *request) {
    struct api_loop *on = context;
    if (slice_is(request->path, "/ready") &&
        (slice_is(request->method, "GET") || slice_is(request->method, "HEAD"))) {
        const char *objection = explain_unreadiness(on->api);
        http_reply(connection, objection ? 503 : 200, SLICE("Content-Type: text/plain\r\n"),
                   slice_from_string(objection ?: "ready\n"));
        return;
    }
    struct call *call = call_new(on, connection);
    call->wire = wire_of(request);
    if (serve(call, request) < 0)
        call_fail(call);
}

void api_on_refusal(void *context, struct http_connection *connection,
                    const struct http_request *head, const struct error *error) {
    struct call *call = call_new(context, connection);
    call->wire = wire_of(head);
    *call->error = *error;
    call_fail(call);
}
