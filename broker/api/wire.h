/* The protocols that a request can come in, and its reply goes out in. */
#pragma once

#include "base/text.h"
#include "broker/model/common.h"
#include "protocol/http.h"

enum wire {
    WIRE_CBOR,    /* EventBridgeV2's and Trestle's own: /service/<service>/operation/<name> */
    WIRE_CLASSIC, /* The classic EventBridge API's JSON 1.1: X-Amz-Target: AWSEvents.<name> */
    WIRE_JSON,    /* SQS's two. */
    WIRE_QUERY,
    WIRE_PIPES,   /* REST-JSON, by each operation's route. */
    WIRE_SCHEMAS, /* The same. */
    WIRE_SECRETS, /* Secrets Manager's JSON 1.1. */
    WIRE_WEBHOOK, /* A request to a webhook source's URL, which is not signed. */
};

#define WEBHOOK_PATH_START "/webhooks/"

static inline bool wire_is_for_queues(enum wire wire) {
    return wire == WIRE_JSON || wire == WIRE_QUERY;
}

/* The service that its requests are signed for, which is also the prefix of its IAM actions. */
const char *wire_signing_name(enum wire wire);

/* By the head alone. */
enum wire wire_of(const struct http_request *request);

struct wire_request {
    enum wire wire;
    struct slice service;
    struct slice operation;
    struct slice body;
    struct list fields;              /* In the Query protocol. */
    const struct http_request *rest; /* In a REST API, in place of `operation`. */
};

MUST_USE int wire_read_request(enum wire wire, const struct http_request *request,
                               struct arena *arena, struct wire_request *ret, struct error *error);

/* Fails with FAULT_UNKNOWN_OPERATION. */
int wire_refuse_operation(struct slice service, struct slice name, struct error *error);

/* Refuses by name the operations of STS that clients do not sign. */
MUST_USE int wire_check_unsigned(enum wire wire, const struct http_request *request,
                                 struct error *error);

/* Refuses a compressed body. */
MUST_USE int wire_check_encoding(const struct http_request *request, struct error *error);

/* Decodes and validates. */
MUST_USE int wire_read_input(const struct wire_request *request, const struct operation *operation,
                             struct arena *arena, void *ret, struct error *error);

struct wire_reply {
    enum wire wire;
    char request_id[UUID_CHARS];
    struct buffer *body;
    unsigned status; /* The writers set these three. */
    int fault;
    const char *fault_name;
};

void wire_write_output(struct wire_reply *reply, const struct operation *operation,
                       const void *output);
void wire_write_error(struct wire_reply *reply, const struct error *error);

/* What that API calls the error. */
const char *wire_fault_name(enum wire wire, int code);

#define WIRE_HEADERS_BYTES_MAX 256
struct slice wire_write_headers(const struct wire_reply *reply, char out[WIRE_HEADERS_BYTES_MAX]);
