/* One operation of a botocore model, compiled: all that a universal target needs to call it. */
#pragma once

#include <yyjson.h>

#include "base/arena.h"
#include "protocol/fault.h"

enum sdk_protocol {
    SDK_JSON,
    SDK_QUERY,
    SDK_REST_JSON
};

enum sdk_type {
    SDK_STRUCTURE,
    SDK_LIST,
    SDK_MAP,
    SDK_DOCUMENT,
    SDK_STRING,
    SDK_BLOB,
    SDK_BOOLEAN,
    SDK_INTEGER,
    SDK_LONG,
    SDK_FLOAT,
    SDK_TIMESTAMP,
};

enum sdk_place {
    IN_BODY,
    IN_URI,
    IN_QUERY,
    IN_HEADER,
    IN_HEADERS
};

enum sdk_time_format {
    AS_USUAL,
    AS_ISO_8601,
    AS_EPOCH_SECONDS,
    AS_HTTP_DATE
};

/* A use of a shape. Texts here and below are NUL-terminated. */
struct sdk_member {
    struct slice name; /* As in Input. */
    struct slice wire_name;
    const struct sdk_shape *shape;
    enum sdk_place place;
    enum sdk_time_format time_format;
    bool is_renamed; /* The model gave the wire name. */
    bool is_required;
    bool is_flattened;
    bool is_token; /* For idempotency. */
    bool is_json;  /* A string that holds JSON. */
    bool is_payload;
};

/* Shapes can form cycles. */
struct sdk_shape {
    enum sdk_type type;
    struct sdk_member *members; /* Sorted by name. */
    size_t member_count;
    struct sdk_member key;
    struct sdk_member item; /* Of a list, or a map's value. */
    bool is_union;
    bool is_sparse; /* Its items may be null. */
};

/* A part of a successful reply that can say that the work was not all done. */
struct sdk_sign {
    enum {
        SIGN_FILLED, /* It is neither empty nor 0. */
        SIGN_ENTRY,  /* One of its items has the member `detail`. */
        SIGN_HEADER, /* The header is there. */
        SIGN_STATUS, /* It is not `detail`. */
    } kind;
    const char *name;
    const char *detail;
    const struct sdk_sign *next;
};

/* It never changes, and any thread may hold a reference. */
struct sdk_operation {
    enum sdk_protocol protocol;
    const char *name;
    const char *version;
    const char *signing_name;
    const char *host_prefix;
    const char *method;
    const char *uri;    /* With {labels}, and perhaps a query. */
    const char *target; /* These two for SDK_JSON. */
    const char *content_type;
    bool is_query_compatible;
    bool has_raw_output; /* The body of a reply is one member, and need not be JSON. */
    struct sdk_member input;
    const struct sdk_sign *signs;
    size_t bytes; /* Roughly what it takes in memory. */
    struct arena arena;
};

/* `model` is a service-2.json, which need not outlive the result. Fails with FAULT_INVALID_INPUT if
 * it is not that service's, is damaged, or has no such action that can be called. */
MUST_USE int sdk_operation_compile(yyjson_val *model, const char *service, const char *action,
                                   struct sdk_operation **ret, struct error *error);
void sdk_operation_unref(struct sdk_operation *operation);

typedef struct sdk_operation SdkOperation;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SdkOperation, sdk_operation_unref)

/* Whether `name`, in lower case and with only its letters and digits, is `service`. */
bool sdk_names_service(const char *name, const char *service);
