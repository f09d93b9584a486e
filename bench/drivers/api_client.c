#include "bench/drivers/api_client.h"

#include <llhttp.h>

#include "base/clock.h"
#include "base/text.h"
#include "bench/fail.h"

void api_client_free(struct api_client *c) {
    sigv4_free(&c->signer);
    buffer_free(&c->path);
    buffer_free(&c->host);
}

static void address_request(struct api_client *c, uint16_t port,
                            const struct operation *operation) {
    c->path.size = c->host.size = 0;
    buffer_add(&c->path, SLICE("/service/"));
    buffer_add(&c->path, slice_from_string(operation->service));
    buffer_add(&c->path, SLICE("/operation/"));
    buffer_add(&c->path, slice_from_string(operation->name));
    buffer_add(&c->host, SLICE("127.0.0.1:"));
    text_add_decimal(&c->host, port);
}

void api_client_write(struct api_client *c, uint16_t port, const struct operation *operation,
                      struct slice body, struct buffer *out) {
    address_request(c, port, operation);
    int64_t now_s = clock_wall_ms() / SECOND_MS;
    if (now_s != c->time_s) {
        c->time_s = now_s;
        sigv4_format_time(now_s, c->time);
    }
    /* The headers that boto3 signs. */
    const struct http_header headers[] = {
        {SLICE("accept"), SLICE("application/cbor")},
        {SLICE("content-type"), SLICE("application/cbor")},
        {SLICE("host"), buffer_slice(&c->host)},
        {SLICE("smithy-protocol"), SLICE("rpc-v2-cbor")},
        {SLICE("x-amz-date"), slice_make(c->time, SIGV4_TIME_CHARS)},
    };
    struct http_request request = {
        .method = SLICE("POST"),
        .path = buffer_slice(&c->path),
        .headers = headers,
        .header_count = G_N_ELEMENTS(headers),
        .body = body,
    };

    buffer_add(out, SLICE("POST "));
    buffer_add(out, request.path);
    buffer_add(out, SLICE(" HTTP/1.1\r\n"));
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++) {
        buffer_add(out, headers[i].name);
        buffer_add(out, SLICE(": "));
        buffer_add(out, headers[i].value);
        buffer_add(out, SLICE("\r\n"));
    }
    buffer_add(out, SLICE("authorization: "));
    sigv4_sign(&c->signer, &request, &c->credentials, out);
    buffer_add(out, SLICE("\r\ncontent-length: "));
    text_add_decimal(out, body.size);
    buffer_add(out, SLICE("\r\n\r\n"));
    buffer_add(out, body);
}

void api_client_decode(const struct shape *shape, struct slice body, struct arena *arena,
                       void *ret) {
    struct error error;
    if (shape_from_cbor(shape, body, arena, ret, &error) < 0)
        fail("trestle sent a bad reply: %s", error.text);
}

static int on_body(llhttp_t *parser, const char *at, size_t size) {
    *(struct slice *)parser->data = slice_make(at, size);
    return 0;
}

static int on_complete(llhttp_t *parser) {
    return HPE_PAUSED;
}

/* Each try starts over, so the body comes in one piece. Passing over it costs nothing. */
bool api_client_take_reply(struct link *link, struct slice *ret, bool *ret_unavailable) {
    static const llhttp_settings_t settings = {.on_body = on_body,
                                               .on_message_complete = on_complete};
    if (link->unread.size == 0)
        return false;
    struct slice body = SLICE("");
    llhttp_t parser;
    llhttp_init(&parser, HTTP_RESPONSE, &settings);
    parser.data = &body;
    llhttp_errno_t status = llhttp_execute(&parser, link->unread.data, link->unread.size);
    if (status == HPE_OK)
        return false;
    if (status != HPE_PAUSED)
        fail("trestle sent bad HTTP: %s", llhttp_get_error_reason(&parser));
    slice_take(&link->unread, llhttp_get_error_pos(&parser) - link->unread.data);

    if (parser.status_code == HTTP_STATUS_SERVICE_UNAVAILABLE && ret_unavailable) {
        *ret_unavailable = true;
    } else if (parser.status_code != HTTP_STATUS_OK) {
        AUTO_ARENA arena = {0};
        struct error_reply reply = {0};
        api_client_decode(&shape_error_reply, body, &arena, &reply);
        fail("trestle answered %d, %.*s: %.*s", parser.status_code, SLICE_ARGS(reply.type),
             SLICE_ARGS(reply.message));
    }
    *ret = body;
    return true;
}

void api_client_call(struct api_client *c, uint16_t port, const struct operation *operation,
                     const void *input, struct arena *arena, void *ret) {
    AUTO_BUFFER request = {0};
    shape_to_cbor(operation->input, input, &request);
    struct link *link = c->link ? c->link : link_open(port);
    api_client_write(c, port, operation, buffer_slice(&request), &link->output);
    struct slice reply;
    while (!api_client_take_reply(link, &reply, NULL))
        link_await(link);
    api_client_decode(operation->output, arena_copy(arena, reply), arena, ret);
    if (!c->link)
        link_close(link);
}

void api_client_connect(struct api_client *c, uint16_t port) {
    c->link = link_open(port);
}

void api_client_disconnect(struct api_client *c) {
    link_close(g_steal_pointer(&c->link));
}
