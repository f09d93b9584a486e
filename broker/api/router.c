#include "broker/api/router.h"

#include <sodium.h>

#include "base/clock.h"
#include "broker/api/authority.h"
#include "broker/api/console.h"
#include "broker/api/dispatch.h"
#include "broker/api/scrape.h"
#include "broker/api/webhook_endpoint.h"

#define PLAIN_TEXT SLICE("Content-Type: text/plain\r\n")

void api_loop_init(struct api_loop *on, struct api *api, struct loop *loop, struct event_ids *ids) {
    *on = (struct api_loop){.api = api, .loop = loop, .ids = ids};
    randombytes_buf(on->request_id, sizeof on->request_id);
}

void api_loop_free(struct api_loop *on) {
    sigv4_free(&on->sigv4);
    buffer_free(&on->reply);
    buffer_free(&on->scratch);
    log_reader_release(&on->queue_reader);
}

static int check_signature(struct call *call, const struct http_request *request,
                           const struct sigv4_claim *claim) {
    struct slice secret = call->key->record.key.secret;
    int64_t now_s = clock_wall_ms() / SECOND_MS;
    int r = sigv4_verify(&call->on->sigv4, request, claim, secret, now_s, call->error);
    struct http_request public;
    if (r < 0 && front_restore_host(call->on->api->front, request, &call->arena, &public))
        r = sigv4_verify(&call->on->sigv4, &public, claim, secret, now_s, call->error);
    return r;
}

/* Only its scope tells a form for STS from one for SQS. */
static bool is_for_identity(const struct call *call, const struct sigv4_claim *claim) {
    return call->wire == WIRE_QUERY && slice_is(claim->service, IDENTITY_SIGNING_NAME);
}

static int authenticate(struct call *call, const struct http_request *request,
                        struct sigv4_claim *claim) {
    int r = sigv4_parse(request, &call->arena, claim, call->error);
    if (r < 0)
        return wire_check_unsigned(call->wire, request, call->error) ?: r;
    call->access_key_id = claim->access_key_id;
    r = call_find_key(call);
    if (r < 0)
        return r;
    const char *service = wire_signing_name(call->wire);
    if (!slice_is(claim->service, service) && !is_for_identity(call, claim))
        return error_set(call->error, FAULT_INVALID_SIGNATURE,
                         "Credential should be scoped to the service '%s'", service);
    return check_signature(call, request, claim) ?: call_admit(call);
}

static int serve(struct call *call, const struct http_request *request, bool is_caught_up);

static void serve_caught_up(struct call *call) {
    if (serve(call, g_steal_pointer(&call->notes), true) < 0)
        call_fail(call);
}

static int serve(struct call *call, const struct http_request *request, bool is_caught_up) {
    const struct front *front = call->on->api->front;
    struct slice peer = http_peer_address(call->connection);
    call->address = front_client_address(front, peer, request);
    call->is_secure = front_is_secure(front, peer, request, http_is_secure(call->connection));
    if (call->wire == WIRE_WEBHOOK)
        return webhook_serve(call, request);

    struct sigv4_claim claim;
    struct wire_request parts;
    int r = authenticate(call, request, &claim);
    /* Another node may just have made or enabled the key. */
    if (r == -FAULT_UNRECOGNIZED_CLIENT && !is_caught_up) {
        call->notes = (void *)request;
        committer_catch_up(call->on->api->committer, call_prepare(call, serve_caught_up));
        return 0;
    }
    if (r == 0)
        r = call_check_rate(call)
                ?: wire_read_request(call->wire, request, &call->arena, &parts, call->error);
    if (r < 0)
        return r;
    if (is_for_identity(call, &claim))
        parts.service = SLICE(SERVICE_IDENTITY);
    call->host = http_find_header(request, "host");
    call->path = request->path;
    return wire_check_encoding(request, call->error) ?: dispatch_start(call, &parts);
}

/* NULL if it is ready. */
static const char *explain_unreadiness(const struct api *api) {
    if (api->is_withdrawn || api->is_draining)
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
        if (!objection)
            on->api->probed_ms = clock_steady_ms();
        http_reply(connection, objection ? 503 : 200, PLAIN_TEXT,
                   slice_from_string(objection ?: "ready\n"));
        return;
    }
    if (slice_is(request->path, SCRAPE_PATH) && slice_is(request->method, "GET")) {
        scrape_serve(on, connection, request);
        return;
    }
    if (console_serve(connection, request))
        return;
    struct call *call = call_new(on, connection);
    call->request = request;
    call->wire = wire_of(request);
    const struct committer *committer = on->api->committer;
    int r = committer ? serve(call, request, committer_is_alone(committer))
                      : error_set(call->error, FAULT_UNAVAILABLE,
                                  "This node is catching up with its cluster. " NOTHING_STORED
                                  "; try again.");
    if (r < 0)
        call_fail(call);
}

void api_on_refusal(void *context, struct http_connection *connection,
                    const struct http_request *head, const struct error *error) {
    enum wire wire = wire_of(head);
    if (wire == WIRE_CBOR && slice_is(head->method, "GET")) { /* A browser, or a probe. */
        g_autofree char *line = g_strconcat(error->text, "\n", NULL);
        http_reply(connection, fault_status(error->code), PLAIN_TEXT, slice_from_string(line));
        return;
    }
    struct call *call = call_new(context, connection);
    call->wire = wire;
    *call->error = *error;
    call_fail(call);
}
