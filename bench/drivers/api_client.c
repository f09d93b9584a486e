#include "bench/drivers/api_client.h"

#include <llhttp.h>

#include "base/clock.h"
#include "base/text.h"
#include "bench/fail.h"
#include "broker/model/queue.h"

void api_client_free(struct api_client *c) {
    sigv4_free(&c->signer);
    buffer_free(&c->route);
    buffer_free(&c->host);
}

static bool speaks_sqs(const struct api_client *c) {
    return slice_is(c->credentials.service, QUEUES_SIGNING_NAME);
}

static bool is_json(const struct api_client *c, const struct operation *operation) {
    return speaks_sqs(c) || g_str_equal(operation->service, SERVICE_CLASSIC);
}

static void address_request(struct api_client *c, const struct address *address,
                            const struct operation *operation) {
    c->route.size = c->host.size = 0;
    buffer_add(&c->route, is_json(c, operation) ? SLICE("") : SLICE("/service/"));
    buffer_add(&c->route, slice_from_string(operation->service));
    buffer_add(&c->route, is_json(c, operation) ? SLICE(".") : SLICE("/operation/"));
    buffer_add(&c->route, slice_from_string(operation->name));
    buffer_add(&c->host, slice_or(slice_from_string(address->authority), SLICE("127.0.0.1:")));
    if (!address->authority)
        text_add_decimal(&c->host, address->port);
}

void api_client_write(struct api_client *c, struct link *link, const struct operation *operation,
                      struct slice body) {
    struct buffer *out = &link->output;
    address_request(c, link->address, operation);
    int64_t now_s = clock_wall_ms() / SECOND_MS;
    if (now_s != c->time_s) {
        c->time_s = now_s;
        sigv4_format_time(now_s, c->time);
    }
    /* The headers that boto3 signs. */
    const struct http_header cbor_headers[] = {
        {SLICE("accept"), SLICE("application/cbor")},
        {SLICE("content-type"), SLICE("application/cbor")},
        {SLICE("host"), buffer_slice(&c->host)},
        {SLICE("smithy-protocol"), SLICE("rpc-v2-cbor")},
        {SLICE("x-amz-date"), slice_make(c->time, SIGV4_TIME_CHARS)},
    };
    const struct http_header json_headers[] = {
        {SLICE("content-type"),
         speaks_sqs(c) ? SLICE("application/x-amz-json-1.0") : SLICE("application/x-amz-json-1.1")},
        {SLICE("host"), buffer_slice(&c->host)},
        {SLICE("x-amz-date"), slice_make(c->time, SIGV4_TIME_CHARS)},
        {SLICE("x-amz-target"), buffer_slice(&c->route)},
        {SLICE("x-amzn-query-mode"), SLICE("true")},
    };
    bool in_json = is_json(c, operation);
    G_STATIC_ASSERT(sizeof json_headers == sizeof cbor_headers);
    const struct http_header *headers = in_json ? json_headers : cbor_headers;
    struct http_request request = {
        .method = SLICE("POST"),
        .path = in_json ? SLICE("/") : buffer_slice(&c->route),
        .headers = headers,
        .header_count = G_N_ELEMENTS(cbor_headers) - (in_json && !speaks_sqs(c)),
        .body = body,
    };

    buffer_add(out, SLICE("POST "));
    buffer_add(out, request.path);
    buffer_add(out, SLICE(" HTTP/1.1\r\n"));
    for (size_t i = 0; i < request.header_count; i++) {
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
    link_end_output(link, body);
}

static void decode(bool in_json, const struct shape *shape, struct slice body, struct arena *arena,
                   void *ret) {
    struct error error;
    if ((in_json ? shape_from_aws_json : shape_from_cbor)(shape, body, arena, ret, &error) < 0)
        fail("trestle sent a bad reply: %s", error.text);
}

void api_client_decode(const struct shape *shape, struct slice body, struct arena *arena,
                       void *ret) {
    decode(false, shape, body, arena, ret);
}

static int on_body(llhttp_t *parser, const char *at, size_t size) {
    struct slice *body = parser->data;
    if (body->size)
        fail("a reply came in chunks, as Trestle's own never do");
    *body = slice_make(at, size);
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
        struct error error;
        struct error_reply reply = {0};
        if (shape_from_cbor(&shape_error_reply, body, &arena, &reply, &error) < 0)
            fail("trestle answered %d, %.*s", parser.status_code, SLICE_ARGS(body));
        fail("trestle answered %d, %.*s: %.*s", parser.status_code, SLICE_ARGS(reply.type),
             SLICE_ARGS(reply.message));
    }
    *ret = body;
    return true;
}

void api_client_call(struct api_client *c, const struct address *address,
                     const struct operation *operation, const void *input, struct arena *arena,
                     void *ret) {
    AUTO_BUFFER request = {0};
    (is_json(c, operation) ? shape_to_aws_json : shape_to_cbor)(operation->input, input, &request);
    struct link *link = c->link ? c->link : link_open(address);
    api_client_write(c, link, operation, buffer_slice(&request));
    struct slice reply;
    while (!api_client_take_reply(link, &reply, NULL))
        link_await(link);
    decode(is_json(c, operation), operation->output, arena_copy(arena, reply), arena, ret);
    if (!c->link)
        link_close(link);
}

void api_client_connect(struct api_client *c, const struct address *address) {
    c->link = link_open(address);
}

void api_client_disconnect(struct api_client *c) {
    link_close(g_steal_pointer(&c->link));
}
