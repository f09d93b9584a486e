#include "protocol/http_parser.h"

/* Chunk framing takes room in the buffer too. */
#define FRAMED_SHARE 2

static struct http_parser *parser_of(llhttp_t *llhttp) {
    return CONTAINER_OF(llhttp, struct http_parser, llhttp);
}

static struct slice resolve(const struct http_parser *p, struct http_span span) {
    return slice_make(p->input.data + span.at, span.size);
}

static int refuse_head(struct http_parser *p) {
    return error_set(p->error, FAULT_INVALID_INPUT,
                     "A request may have at most %d headers, in %zu bytes", HTTP_HEADERS_MAX,
                     HTTP_HEAD_BYTES_MAX);
}

static int refuse_body(struct http_parser *p) {
    return error_set(p->error, FAULT_INVALID_INPUT,
                     "The request body exceeds the maximum size of %zu bytes. The entries of one "
                     "publish may total %zu bytes.",
                     p->body_bytes_max, PUBLISH_BYTES_MAX);
}

/* llhttp reports a token in as many pieces as it arrived in. They are adjacent in the buffer. */
static int extend(struct http_parser *p, struct http_span *span, const char *at, size_t size) {
    size_t start = at - p->input.data;
    if (start + size > HTTP_HEAD_BYTES_MAX)
        return refuse_head(p) < 0 ? -1 : 0;
    if (span->size == 0)
        span->at = start;
    span->size = start + size - span->at;
    return 0;
}

static int on_target(llhttp_t *llhttp, const char *at, size_t size) {
    struct http_parser *p = parser_of(llhttp);
    return extend(p, &p->target, at, size);
}

static int on_name(llhttp_t *llhttp, const char *at, size_t size) {
    struct http_parser *p = parser_of(llhttp);
    if (p->head_complete)
        return 0; /* A trailer. */
    if (p->header_count == HTTP_HEADERS_MAX)
        return refuse_head(p) < 0 ? -1 : 0;
    return extend(p, &p->headers[p->header_count].name, at, size);
}

static int on_value(llhttp_t *llhttp, const char *at, size_t size) {
    struct http_parser *p = parser_of(llhttp);
    return p->head_complete ? 0 : extend(p, &p->headers[p->header_count].value, at, size);
}

static int on_header_complete(llhttp_t *llhttp) {
    struct http_parser *p = parser_of(llhttp);
    if (p->head_complete)
        return 0;
    if (slice_is_folded(resolve(p, p->headers[p->header_count].name), "expect"))
        p->expects_continue = true;
    p->header_count++;
    return 0;
}

static int on_head_complete(llhttp_t *llhttp) {
    struct http_parser *p = parser_of(llhttp);
    p->head_complete = true;
    /* An offer to upgrade, as Java's client makes, is declined by going on in HTTP/1.1. */
    llhttp->upgrade = 0;
    struct http_header headers[HTTP_HEADERS_MAX];
    struct http_request head = http_parser_request(p, headers);
    p->body_bytes_max =
        http_body_kind(&head) == BODY_OTHER ? HTTP_BODY_BYTES_MAX : HTTP_TEXT_BODY_BYTES_MAX;
    if (llhttp->content_length > p->body_bytes_max)
        return refuse_body(p) < 0 ? -1 : 0;
    return 0;
}

static int on_body(llhttp_t *llhttp, const char *at, size_t size) {
    struct http_parser *p = parser_of(llhttp);
    if (p->body.size + size > p->body_bytes_max)
        return refuse_body(p) < 0 ? -1 : 0;
    if (p->body.size == 0)
        p->body.at = at - p->input.data;
    char *end = p->input.data + p->body.at + p->body.size;
    if (end != at)
        memmove(end, at, size); /* Closes the gap that chunk framing leaves. */
    p->body.size += size;
    return 0;
}

static int on_complete(llhttp_t *llhttp) {
    parser_of(llhttp)->keep_alive = llhttp_should_keep_alive(llhttp);
    return HPE_PAUSED;
}

static const llhttp_settings_t settings = {
    .on_url = on_target,
    .on_header_field = on_name,
    .on_header_value = on_value,
    .on_header_value_complete = on_header_complete,
    .on_headers_complete = on_head_complete,
    .on_body = on_body,
    .on_message_complete = on_complete,
};

void http_parser_init(struct http_parser *p) {
    *p = (struct http_parser){0};
    llhttp_init(&p->llhttp, HTTP_REQUEST, &settings);
}

void http_parser_free(struct http_parser *p) {
    buffer_free(&p->input);
}

int http_parser_run(struct http_parser *p, struct error *error) {
    if (p->parsed == p->input.size)
        return 0;
    p->error = error;
    error->code = 0;
    llhttp_errno_t status =
        llhttp_execute(&p->llhttp, p->input.data + p->parsed, p->input.size - p->parsed);
    if (status == HPE_PAUSED) {
        p->parsed = llhttp_get_error_pos(&p->llhttp) - p->input.data;
        return 1;
    }
    if (error->code)
        return -error->code;
    if (status != HPE_OK)
        return error_set(error, FAULT_SERIALIZATION, "The request is not valid HTTP/1.1: %s",
                         llhttp_get_error_reason(&p->llhttp));

    p->parsed = p->input.size;
    if (!p->head_complete && p->parsed > HTTP_HEAD_BYTES_MAX)
        return refuse_head(p);
    return p->parsed > FRAMED_SHARE * MAX(p->body_bytes_max, HTTP_BODY_BYTES_MAX) ? refuse_body(p)
                                                                                  : 0;
}

struct http_request http_parser_request(const struct http_parser *p,
                                        struct http_header headers[HTTP_HEADERS_MAX]) {
    for (size_t i = 0; i < p->header_count; i++)
        headers[i] =
            (struct http_header){resolve(p, p->headers[i].name), resolve(p, p->headers[i].value)};
    struct slice target = resolve(p, p->target);
    struct slice path = slice_split(&target, '?');
    return (struct http_request){
        .method = slice_from_string(llhttp_method_name(p->llhttp.method)),
        .path = path,
        .query = target,
        .headers = headers,
        .header_count = p->header_count,
        .body = resolve(p, p->body),
    };
}

void http_parser_next(struct http_parser *p) {
    struct buffer input = p->input;
    input.size -= p->parsed;
    memmove(input.data, input.data + p->parsed, input.size);
    http_parser_init(p);
    p->input = input;
}
