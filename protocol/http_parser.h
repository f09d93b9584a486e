/* Gathers one HTTP/1.1 request at a time in one buffer, so that nothing is copied out of it.
 * It does no I/O. */
#pragma once

#include <llhttp.h>

#include "base/buffer.h"
#include "base/limits.h"
#include "protocol/fault.h"
#include "protocol/http.h"

/* A part of the buffer, which may move as it grows. */
struct http_span {
    uint32_t at;
    uint32_t size;
};

struct http_parser {
    llhttp_t llhttp;
    struct buffer input; /* The caller appends what arrives. */
    size_t parsed;
    struct http_span target;
    struct http_span body;
    struct {
        struct http_span name;
        struct http_span value;
    } headers[HTTP_HEADERS_MAX];
    size_t header_count;
    size_t body_bytes_max;
    bool head_complete;
    bool expects_continue;
    bool keep_alive;
    struct error *error;
};

void http_parser_init(struct http_parser *p);
void http_parser_free(struct http_parser *p);

/* Parses what was appended. 1: a request is complete. 0: more is needed. A negative fault: the
 * request is malformed or past a limit, and the connection is of no further use. */
MUST_USE int http_parser_run(struct http_parser *p, struct error *error);

/* The complete request, or at least its complete head. It borrows from `headers` and from the
 * input, which must not grow. */
struct http_request http_parser_request(const struct http_parser *p,
                                        struct http_header headers[HTTP_HEADERS_MAX]);

/* Drops the complete request, and keeps whatever followed it. */
void http_parser_next(struct http_parser *p);
