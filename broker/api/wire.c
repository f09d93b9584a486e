#include "broker/api/wire.h"

#include "broker/api/rest.h"
#include "broker/model/account.h"
#include "broker/model/pipe.h"
#include "broker/model/queue.h"
#include "broker/model/schemas.h"
#include "broker/model/secret.h"

#define EVENTS_NAMESPACE "com.amazonaws.eventbridgev2#"
#define QUEUES_NAMESPACE "com.amazonaws.sqs#"
#define XML_START "<?xml version=\"1.0\"?>"
#define XML_NAMESPACE " xmlns=\"http://queue.amazonaws.com/doc/2012-11-05/\""
#define IDENTITY_XML_NAMESPACE " xmlns=\"https://sts.amazonaws.com/doc/2011-06-15/\""

/* Where an API's name or status for a fault is not EventBridgeV2's. An empty row ends a table. */
struct wording {
    int fault;
    unsigned status;
    const char *name;
};

static const struct wording classic_faults[] = {
    {FAULT_INVALID_INPUT, 400, "ValidationException"},
    {FAULT_CONFLICT, 400, "ConcurrentModificationException"},
    {FAULT_IN_USE, 400, "ConcurrentModificationException"},
    {0},
};

static const struct wording queue_faults[] = {
    {FAULT_INVALID_INPUT, 400, "InvalidParameterValueException"},
    {FAULT_LIMIT_EXCEEDED, 403, "OverLimit"},
    {FAULT_ALREADY_EXISTS, 400, "QueueNameExists"},
    {FAULT_THROTTLING, 403, "RequestThrottled"},
    {FAULT_UNAVAILABLE, 503, "ServiceUnavailable"},
    {FAULT_UNKNOWN_OPERATION, 400, "UnknownOperationException"},
    {0},
};

static const struct wording pipe_faults[] = {
    {FAULT_INVALID_INPUT, 400, "ValidationException"},
    {FAULT_INVALID_PATTERN, 400, "ValidationException"},
    {FAULT_LIMIT_EXCEEDED, 402, "ServiceQuotaExceededException"},
    {FAULT_NOT_FOUND, 404, "NotFoundException"},
    {FAULT_ALREADY_EXISTS, 409, "ConflictException"},
    {0},
};

static const struct wording schemas_faults[] = {
    {FAULT_INVALID_INPUT, 400, "BadRequestException"},
    {FAULT_SERIALIZATION, 400, "BadRequestException"},
    {FAULT_LIMIT_EXCEEDED, 403, "ForbiddenException"},
    {FAULT_NOT_FOUND, 404, "NotFoundException"},
    {FAULT_ALREADY_EXISTS, 409, "ConflictException"},
    {FAULT_TOKEN_MISMATCH, 409, "ConflictException"},
    {FAULT_THROTTLING, 429, "TooManyRequestsException"},
    {FAULT_INTERNAL, 500, "InternalServerErrorException"},
    {0},
};

static const struct wording secret_faults[] = {
    {FAULT_INVALID_INPUT, 400, "ValidationException"},
    {0},
};

/* Senders try again after a 429. */
static const struct wording webhook_faults[] = {
    {FAULT_LIMIT_EXCEEDED, 429, "LimitExceededException"},
    {0},
};

static const struct dialect {
    const char *first_headers;
    const char *error_namespace;
    const struct wording *faults;
    /* A REST API has this. Several share paths, so a request's signature says which it is for. */
    const char *rest_service;
    const char *signing_name;
} dialects[] = {
    [WIRE_CBOR] = {"smithy-protocol: rpc-v2-cbor\r\nContent-Type: application/cbor",
                   EVENTS_NAMESPACE, .faults = NULL},
    [WIRE_CLASSIC] = {"Content-Type: application/x-amz-json-1.1", "", .faults = classic_faults},
    [WIRE_JSON] = {"Content-Type: application/x-amz-json-1.0", QUEUES_NAMESPACE,
                   .faults = queue_faults},
    [WIRE_QUERY] = {"Content-Type: text/xml", .faults = queue_faults},
    [WIRE_PIPES] = {"Content-Type: application/json", "", pipe_faults, SERVICE_PIPES,
                    PIPES_SIGNING_NAME},
    [WIRE_SCHEMAS] = {"Content-Type: application/json", "", schemas_faults, SERVICE_SCHEMAS,
                      SCHEMAS_SIGNING_NAME},
    [WIRE_SECRETS] = {"Content-Type: application/x-amz-json-1.1", "", secret_faults,
                      .signing_name = SERVICE_SECRETS},
    [WIRE_WEBHOOK] = {"Content-Type: application/json", "", .faults = webhook_faults},
};

struct query_error {
    bool set;
    struct slice type;
    struct slice code;
    struct slice message;
};

/* clang-format off */
static const struct shape query_error_shape = STRUCTURE_OF(struct query_error,
    OPTIONAL(type, "Type", shape_string),
    OPTIONAL(code, "Code", shape_string),
    OPTIONAL(message, "Message", shape_string));
static const struct shape json_error_shape = STRUCTURE_OF(struct error_reply,
    OPTIONAL(type, "__type", shape_string),
    OPTIONAL(message, "message", shape_string));
static const struct shape schemas_error_shape = STRUCTURE_OF(struct error_reply,
    OPTIONAL(type, "Code", shape_string),
    OPTIONAL(message, "Message", shape_string));
/* clang-format on */

/* Still encoded. Absent if the form has none. */
static struct slice action_in(struct slice form) {
    while (form.size > 0) {
        struct slice value = slice_split(&form, '&');
        if (slice_is(slice_split(&value, '='), "Action") && value.data)
            return value;
    }
    return (struct slice){0};
}

static bool has_action(struct slice query) {
    return action_in(query).data != NULL;
}

/* By the last four segments, since an endpoint URL's own path comes before them. */
static bool read_rpc_path(struct slice path, struct wire_request *ret) {
    ret->operation = path_take_last_segment(&path);
    bool is_rpc = slice_is(path_take_last_segment(&path), "operation");
    ret->service = path_take_last_segment(&path);
    return is_rpc && slice_is(path_take_last_segment(&path), "service");
}

const char *wire_signing_name(enum wire wire) {
    return wire_is_for_queues(wire) ? QUEUES_SIGNING_NAME : dialects[wire].signing_name ?: SIGNING_NAME;
}

/* Only a guess, which the check of the signature follows. In a query the slashes are escaped. */
static bool is_signed_for(const struct http_request *request, const char *service) {
    struct slice text = http_find_header(request, "authorization");
    char end[64];
    int size = text.data ? g_snprintf(end, sizeof end, "/%s/aws4_request", service)
                         : g_snprintf(end, sizeof end, "%%2F%s%%2Faws4_request", service);
    text = slice_or(text, request->query);
    return text.size > 0 && memmem(text.data, text.size, end, size);
}

enum wire wire_of(const struct http_request *request) {
    if (slice_starts_with(request->path, SLICE(WEBHOOK_PATH_START)))
        return WIRE_WEBHOOK;
    if (read_rpc_path(request->path, &(struct wire_request){0}))
        return WIRE_CBOR;
    struct slice target = http_find_header(request, "x-amz-target");
    if (slice_starts_with(target, SLICE(SERVICE_QUEUES ".")))
        return WIRE_JSON;
    if (slice_starts_with(target, SLICE(SERVICE_CLASSIC ".")))
        return WIRE_CLASSIC;
    if (slice_starts_with(target, SLICE(SERVICE_SECRETS ".")))
        return WIRE_SECRETS;
    for (enum wire wire = 0; wire < G_N_ELEMENTS(dialects); wire++) {
        if (dialects[wire].rest_service && is_signed_for(request, dialects[wire].signing_name))
            return wire;
    }
    if (slice_starts_with(request->path, SLICE("/v1/pipes")))
        return WIRE_PIPES;
    return http_body_kind(request) == BODY_FORM || has_action(request->query) ? WIRE_QUERY
                                                                              : WIRE_CBOR;
}

static int read_form(const struct http_request *request, struct arena *arena,
                     struct wire_request *ret, struct error *error) {
    bool is_in_url = request->body.size == 0 || has_action(request->query);
    struct slice form = is_in_url ? request->query : request->body;
    if (is_in_url && request->body.size > 0) {
        AUTO_BUFFER both = {0};
        buffer_printf(&both, "%.*s&", SLICE_ARGS(request->query));
        buffer_add(&both, request->body);
        form = arena_copy(arena, buffer_slice(&both));
    }
    int r = query_parse_form(form, arena, &ret->fields, error);
    if (r < 0)
        return r;
    ret->operation = query_find_field(&ret->fields, "Action");
    if (!ret->operation.data)
        return error_set(error, FAULT_MISSING_PARAMETER,
                         "The request must contain the parameter Action.");
    return 0;
}

int wire_read_request(enum wire wire, const struct http_request *request, struct arena *arena,
                      struct wire_request *ret, struct error *error) {
    *ret = (struct wire_request){
        .wire = wire, .service = SLICE(SERVICE_QUEUES), .body = request->body};
    if (dialects[wire].rest_service) {
        ret->service = slice_from_string(dialects[wire].rest_service);
        ret->rest = request;
        return 0;
    }
    bool is_post = slice_is(request->method, "POST");
    if (wire == WIRE_QUERY && (is_post || slice_is(request->method, "GET")))
        return read_form(request, arena, ret, error);
    if ((wire == WIRE_JSON || wire == WIRE_CLASSIC || wire == WIRE_SECRETS) && is_post) {
        ret->operation = http_find_header(request, "x-amz-target");
        ret->service = slice_split(&ret->operation, '.');
        return 0;
    }
    if (is_post && read_rpc_path(request->path, ret) && !slice_is(ret->service, SERVICE_QUEUES) &&
        !slice_is(ret->service, SERVICE_CLASSIC) && !slice_is(ret->service, SERVICE_PIPES) &&
        !slice_is(ret->service, SERVICE_SCHEMAS) && !slice_is(ret->service, SERVICE_SECRETS))
        return 0;
    return error_set(error, FAULT_UNKNOWN_OPERATION,
                     "Operations are POSTed to /service/" SERVICE_EVENTS
                     "/operation/<name>, or to / in SQS's protocols and the classic API's");
}

int wire_check_unsigned(enum wire wire, const struct http_request *request, struct error *error) {
    struct slice name = wire == WIRE_QUERY ? action_in(request->body) : SLICE("");
    if (slice_is(name, "AssumeRoleWithSAML") || slice_is(name, "AssumeRoleWithWebIdentity"))
        return wire_refuse_operation(SLICE(SERVICE_IDENTITY), name, error);
    return 0;
}

int wire_refuse_operation(struct slice service, struct slice name, struct error *error) {
    return error_set(error, FAULT_UNKNOWN_OPERATION, "The operation %.*s of %.*s is not supported",
                     SLICE_ARGS(name), SLICE_ARGS(service));
}

int wire_check_encoding(const struct http_request *request, struct error *error) {
    struct slice encoding = http_find_header(request, "content-encoding");
    if (encoding.size > 0 && !slice_is_folded(encoding, "identity"))
        return error_set(error, FAULT_SERIALIZATION, "Content-Encoding is not supported");
    return 0;
}

int wire_read_input(const struct wire_request *request, const struct operation *operation,
                    struct arena *arena, void *ret, struct error *error) {
    const struct shape *shape = operation->input;
    if (wire_is_for_queues(request->wire)) {
        int r = request->wire == WIRE_JSON
                    ? shape_from_aws_json(shape, request->body, arena, ret, error)
                    : shape_from_query(shape, &request->fields, arena, ret, error);
        /* SQS has one error for any bad value. */
        return r < 0 ? -(error->code = FAULT_INVALID_INPUT) : 0;
    }
    return (request->wire == WIRE_CBOR ? shape_from_cbor : shape_from_aws_json)(
               shape, request->body, arena, ret, error)
               ?: (request->rest ? rest_read_route(operation, request->rest, arena, ret, error) : 0) ?: shape_validate(shape, ret, error);
}

void wire_write_output(struct wire_reply *reply, const struct operation *operation,
                       const void *output) {
    struct buffer *out = reply->body;
    reply->status = dialects[reply->wire].rest_service ? rest_route_of(operation).status : 200;
    if (reply->status == 204)
        return;
    if (reply->wire != WIRE_QUERY) {
        (reply->wire == WIRE_CBOR ? shape_to_cbor : shape_to_aws_json)(operation->output, output,
                                                                       out);
        return;
    }
    buffer_printf(out, XML_START "<%sResponse%s>", operation->name,
                  g_str_equal(operation->service, SERVICE_IDENTITY) ? IDENTITY_XML_NAMESPACE
                                                                    : XML_NAMESPACE);
    if (operation->output != &shape_opaque) {
        buffer_printf(out, "<%sResult>", operation->name);
        shape_to_xml(operation->output, output, out);
        buffer_printf(out, "</%sResult>", operation->name);
    }
    buffer_printf(out,
                  "<ResponseMetadata><RequestId>%.*s</RequestId></ResponseMetadata></%sResponse>",
                  UUID_CHARS, reply->request_id, operation->name);
}

static const char *blame(const struct wire_reply *reply) {
    return reply->status >= 500 ? "Receiver" : "Sender";
}

static struct wording word_fault(enum wire wire, int code) {
    for (const struct wording *w = dialects[wire].faults; w && w->fault; w++) {
        if (w->fault == code)
            return *w;
    }
    unsigned status = fault_status(code);
    bool is_flat = (wire == WIRE_CLASSIC || wire == WIRE_SECRETS) && status < 500;
    return (struct wording){.name = fault_name(code), .status = is_flat ? 400 : status};
}

const char *wire_fault_name(enum wire wire, int code) {
    return word_fault(wire, code).name;
}

void wire_write_error(struct wire_reply *reply, const struct error *error) {
    struct wording wording = word_fault(reply->wire, error->code);
    reply->fault = error->code;
    reply->status = wording.status;
    reply->fault_name = wording.name;
    struct slice message = slice_from_string(error->text);
    if (reply->wire == WIRE_QUERY) {
        buffer_add(reply->body, SLICE(XML_START "<ErrorResponse" XML_NAMESPACE "><Error>"));
        shape_to_xml(&query_error_shape,
                     &(struct query_error){true, slice_from_string(blame(reply)),
                                           slice_from_string(fault_query_code(error->code)),
                                           message},
                     reply->body);
        buffer_printf(reply->body, "</Error><RequestId>%.*s</RequestId></ErrorResponse>",
                      UUID_CHARS, reply->request_id);
        return;
    }
    g_autofree char *type = g_strconcat(dialects[reply->wire].error_namespace, wording.name, NULL);
    struct error_reply body = {true, slice_from_string(type), message};
    if (reply->wire != WIRE_CBOR)
        shape_to_aws_json(reply->wire == WIRE_SCHEMAS ? &schemas_error_shape : &json_error_shape,
                          &body, reply->body);
    else
        shape_to_cbor(&shape_error_reply, &body, reply->body);
}

struct slice wire_write_headers(const struct wire_reply *reply, char out[WIRE_HEADERS_BYTES_MAX]) {
    char *end = stpcpy(stpcpy(out, dialects[reply->wire].first_headers), "\r\nx-amzn-RequestId: ");
    end = stpcpy(mempcpy(end, reply->request_id, UUID_CHARS), "\r\n");
    if (reply->status == 429)
        end = stpcpy(end, "Retry-After: 1\r\n");
    if (reply->wire == WIRE_JSON && reply->fault)
        end += g_snprintf(end, out + WIRE_HEADERS_BYTES_MAX - end, "x-amzn-query-error: %s;%s\r\n",
                          fault_query_code(reply->fault), blame(reply));
    if (dialects[reply->wire].rest_service && reply->fault)
        end += g_snprintf(end, out + WIRE_HEADERS_BYTES_MAX - end, "x-amzn-ErrorType: %s\r\n",
                          reply->fault_name);
    return slice_make(out, end - out);
}
