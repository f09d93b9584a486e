#pragma once

#include "broker/model/bus.h"
#include "broker/model/publish.h"
#include "broker/model/queue.h"

#define BATCH_SIZE_DEFAULT 10
#define BATCH_SIZE_MAX 500
#define BUS_BATCH_SIZE_DEFAULT 100
#define RETRY_ATTEMPTS_DEFAULT 5
#define EVENT_AGE_SECONDS_DEFAULT 300

struct http_parameters {
    bool set;
    struct list path_values; /* struct slice */
    struct list headers;     /* struct pair */
    struct list query;       /* struct pair */
    struct slice timeout_s;
};

struct bus_parameters {
    bool set;
    struct list metadata; /* struct pair */
    struct system_metadata system;
    struct deduplication_configuration deduplication;
};

struct queue_parameters {
    bool set;
    struct slice group_id;
    struct slice deduplication_id;
    struct slice delay_s;
    struct list attributes; /* struct message_attribute, with its bytes in base64 */
    struct list system_attributes;
};

struct lambda_parameters {
    bool set;
    struct slice invocation_type; /* EVENT or REQUEST_RESPONSE */
    struct slice qualifier;
    struct slice execution_name;
    struct slice tenant_id;
    struct slice timeout_s;
};

struct topic_parameters {
    bool set;
    struct slice group_id;
    struct slice deduplication_id;
    struct slice subject;
    struct slice structure;
    struct list attributes; /* As a queue's. */
};

struct stream_parameters {
    bool set;
    struct slice partition_key;
    struct slice hash_key;
};

struct workflow_parameters {
    bool set;
    struct slice invocation_type;
    struct slice name;
    struct slice trace_header;
    struct slice timeout_s;
};

struct universal_parameters {
    bool set;
    struct slice input;
    struct slice timeout_s;
};

struct invoke_configuration {
    bool set;
    struct slice role_arn;
    struct slice target_arn;
    struct http_parameters http;
    struct bus_parameters bus;
    struct queue_parameters queue;
    struct lambda_parameters lambda;
    struct topic_parameters sns;
    struct stream_parameters kinesis;
    struct workflow_parameters step_functions;
    struct universal_parameters universal;
    struct opaque msk; /* It is refused whatever it holds. */
};

struct filter {
    bool set;
    struct slice pattern;
    struct slice scope; /* DATA, METADATA or SYSTEM_METADATA */
};

/* The language of what the broker makes of a classic pattern, which has only its own limits. */
#define FILTER_LANGUAGE_CLASSIC "CLASSIC"

struct filter_configuration {
    bool set;
    struct slice language;
    struct list filters; /* struct filter */
};

struct point_in_time_configuration {
    bool set;
    struct slice type; /* HORIZON or TIMESTAMP */
    struct number start_ms;
    struct number end_ms;
};

struct batch_configuration {
    bool set;
    struct number size;
    struct number window_s;
};

struct jsonata_configuration {
    bool set;
    struct slice expression;
};

struct transformer {
    bool set;
    struct slice type; /* RAW, WITH_METADATA or JSONATA */
    struct jsonata_configuration jsonata;
};

struct retry_policy {
    bool set;
    struct number attempts;
    struct number age_s;
    struct slice strategy;
};

/* A block that sets neither limit is the same as none. */
static inline bool retry_policy_is_given(const struct retry_policy *policy) {
    return policy->attempts.set || policy->age_s.set;
}

struct on_failure_configuration {
    bool set;
    struct slice arn;
};

struct log_configuration {
    bool set;
    struct slice level;
    struct slice include_payload;
};

/* A subscriber in requests and replies. Each operation's shape picks the members that it has. */
struct subscriber_view {
    bool set;
    struct slice arn;
    struct slice name;
    struct slice account;
    struct slice bus_arn;
    struct slice description;
    struct invoke_configuration invoke;
    struct filter_configuration filters;
    struct slice type;              /* FIFO or UNORDERED */
    struct slice starting_position; /* LATEST or POINT_IN_TIME */
    struct point_in_time_configuration point_in_time;
    struct batch_configuration batch;
    struct transformer transformer;
    struct retry_policy retry;
    struct on_failure_configuration on_failure;
    struct log_configuration log;
    struct slice state;           /* RUNNING or STOPPED */
    struct slice resume_position; /* LAST_PROCESSED or LATEST */
    struct number is_revoked;     /* Set only if it is. */
    struct number created_ms;
    struct number modified_ms;
    struct list tags; /* struct pair */
    struct slice client_token;
};

enum target_kind {
    TARGET_URL,
    TARGET_BUS, /* These six are this broker's. */
    TARGET_QUEUE,
    TARGET_CLASSIC_BUS,
    TARGET_ARCHIVE,
    TARGET_API_DESTINATION,
    TARGET_LOG_GROUP,
    TARGET_REMOTE_BUS, /* From here on, they are reached through the operator's endpoints. */
    TARGET_REMOTE_QUEUE,
    TARGET_REMOTE_CLASSIC_BUS,
    TARGET_LAMBDA,
    TARGET_TOPIC,
    TARGET_STREAM,
    TARGET_FIREHOSE,
    TARGET_WORKFLOW,
    TARGET_GATEWAY,
    TARGET_UNIVERSAL,
    TARGET_KAFKA, /* These two are refused. */
    TARGET_UNKNOWN,
};

/* By the ARN alone, so a bus or queue counts as this broker's. */
enum target_kind target_kind_of(struct slice target_arn);

/* The member of InvokeConfiguration that holds that kind's parameters, or NULL. */
const struct field *target_block_of(enum target_kind kind);

/* A URL's user, path and query can each hold a secret, so only its origin is added. */
void target_add_without_secrets(struct buffer *out, struct slice target_arn);
struct slice target_without_secrets(struct slice target_arn, struct arena *arena);

/* The inputs of CreateSubscriber and UpdateSubscriber, and some of their parts. */
extern const struct shape shape_subscriber_definition, shape_subscriber_update,
    shape_subscriber_arn, shape_role_arn, shape_target_arn, shape_invoke_configuration,
    shape_filter_configuration, shape_transformer, shape_on_failure_configuration,
    shape_log_configuration;

extern const struct operation operation_create_subscriber; /* subscriber_view -> subscriber_view */
extern const struct operation operation_update_subscriber; /* subscriber_view -> subscriber_view */
extern const struct operation operation_describe_subscriber; /* arn_request -> subscriber_view */
extern const struct operation operation_delete_subscriber;   /* arn_request */
extern const struct operation operation_list_subscribers;    /* list_request -> page */
