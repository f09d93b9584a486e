#include "broker/model/subscriber.h"

#include "broker/model/tags.h"

/* clang-format off */
const struct shape shape_subscriber_arn =
    STRING_OF(.min = 1, .max = 1011, PATTERN(ARN_PATTERN_HEAD "subscriber" ARN_PATTERN_TAIL));
const struct shape shape_role_arn = STRING_OF(.min = 1, .max = 1600,
    PATTERN("arn:aws(-[a-z0-9]+)*:iam::\\d{12}:role\\/[\\w+=,.@/-]+"));
/* Unlike AWS's, it admits a URL, which can hold a secret. */
const struct shape shape_target_arn = STRING_OF(.min = 1, .max = 1600, .sensitive = true,
    PATTERN("(arn:aws(-[a-z0-9]+)*:|https?://)[^\\s]+" PATTERN_END));
static const struct shape queue_arn = STRING_OF(.min = 1, .max = 1600,
    PATTERN("arn:aws(-[a-z0-9]+)*:sqs:[a-z][a-z0-9]*(-[a-z0-9]+)*:[0-9]{12}:"
            "([A-Za-z0-9_-]{1,80}|[A-Za-z0-9_-]{1,75}\\.fifo)" PATTERN_END));

static const struct shape ordering = ENUM_OF("FIFO", "UNORDERED");
static const struct shape starting_position = ENUM_OF("LATEST", "POINT_IN_TIME");
static const struct shape point_type = ENUM_OF("HORIZON", "TIMESTAMP");
static const struct shape state = ENUM_OF("RUNNING", "STOPPED");
static const struct shape transformer_type = ENUM_OF("RAW", "WITH_METADATA", "JSONATA");
static const struct shape retry_strategy = ENUM_OF("ALL");
static const struct shape log_level = ENUM_OF("OFF", "ERROR", "INFO");
static const struct shape include_payload = ENUM_OF("FULL", "ON_ERROR_ONLY");
static const struct shape resume_position = ENUM_OF("LAST_PROCESSED", "LATEST");
static const struct shape filter_language = ENUM_OF("EVENT_BRIDGE_PATTERN");
static const struct shape filter_scope = ENUM_OF("DATA", "METADATA", "SYSTEM_METADATA");
static const struct shape event_pattern = STRING_OF(.max = 4096, .sensitive = true);

static const struct shape batch_size = INTEGER_OF(.min = 1, .max = BATCH_SIZE_MAX);
static const struct shape batch_window = INTEGER_OF(.min = 0, .max = 300);
static const struct shape retry_attempts = INTEGER_OF(.min = 0, .max = 185);
static const struct shape event_age = INTEGER_OF(.min = 60, .max = 86400);

static const struct shape path_value = STRING_OF(PATTERN("(?!\\s*$).+"));
static const struct shape header_key = STRING_OF(.max = 512,
    PATTERN("([!#$%&'*+\\-.^_`|~0-9a-zA-Z]+|\\{%[\\s\\S]+?%\\})"));
static const struct shape header_value = STRING_OF(.max = 2048,
    PATTERN("([ \\t]*[\\x20-\\x7E]+([ \\t]+[\\x20-\\x7E]+)*[ \\t]*|\\{%[\\s\\S]+?%\\})"));
static const struct shape query_key = STRING_OF(.max = 512, PATTERN("[^\\x00-\\x1F\\x7F]+"));
static const struct shape query_value =
    STRING_OF(.max = 512, PATTERN("[^\\x00-\\x09\\x0B\\x0C\\x0E-\\x1F\\x7F]+"));
static const struct shape path_values = LIST_OF(path_value, .max = 50);
static const struct shape headers = MAP_OF(header_key, header_value, .max = 50);
static const struct shape query = MAP_OF(query_key, query_value, .max = 50);

static const struct shape http = SENSITIVE_STRUCTURE_OF(struct http_parameters,
    OPTIONAL(path_values, "PathParameterValues", path_values),
    OPTIONAL(headers, "HeaderParameters", headers),
    OPTIONAL(query, "QueryStringParameters", query),
    OPTIONAL(timeout_s, "InvocationTimeoutSeconds", shape_string));

static const struct shape bus_metadata = MAP_OF(shape_string, shape_string, .max = 100);

static const struct shape bus_system = STRUCTURE_OF(struct system_metadata,
    OPTIONAL(group_id, "EventGroupId", shape_string),
    OPTIONAL(deduplication_id, "DeduplicationId", shape_string));

static const struct shape bus_parameters = SENSITIVE_STRUCTURE_OF(struct bus_parameters,
    OPTIONAL(metadata, "Metadata", bus_metadata),
    OPTIONAL(system, "SystemMetadata", bus_system),
    OPTIONAL(deduplication, "DeduplicationConfiguration", shape_deduplication_configuration));

static const struct shape parameter = STRING_OF(.max = 8192);
static const struct shape queue_attribute = STRUCTURE_OF(struct attribute_value,
    OPTIONAL(type, "DataType", parameter),
    OPTIONAL(text, "StringValue", shape_string),
    OPTIONAL(bytes, "BinaryValue", shape_string));
static const struct shape queue_attributes = MAP_OF(parameter, queue_attribute, .max = 50);
static const struct shape queue_block = SENSITIVE_STRUCTURE_OF(struct queue_parameters,
    OPTIONAL(group_id, "MessageGroupId", parameter),
    OPTIONAL(deduplication_id, "MessageDeduplicationId", parameter),
    OPTIONAL(delay_s, "DelaySeconds", parameter),
    OPTIONAL(attributes, "MessageAttributes", queue_attributes),
    OPTIONAL(system_attributes, "MessageSystemAttributes", queue_attributes));

static const struct shape invocation_type = ENUM_OF("EVENT", "REQUEST_RESPONSE");
#define TIMEOUT(shape) OPTIONAL(timeout_s, "InvocationTimeoutSeconds", shape)

static const struct shape lambda_block = SENSITIVE_STRUCTURE_OF(struct lambda_parameters,
    OPTIONAL(invocation_type, "InvocationType", invocation_type),
    OPTIONAL(qualifier, "Qualifier", parameter),
    OPTIONAL(execution_name, "DurableExecutionName", parameter),
    OPTIONAL(tenant_id, "TenantId", parameter), TIMEOUT(parameter));

static const struct shape topic_block = SENSITIVE_STRUCTURE_OF(struct topic_parameters,
    OPTIONAL(group_id, "MessageGroupId", parameter),
    OPTIONAL(deduplication_id, "MessageDeduplicationId", parameter),
    OPTIONAL(subject, "Subject", parameter),
    OPTIONAL(structure, "MessageStructure", parameter),
    OPTIONAL(attributes, "MessageAttributes", queue_attributes));

static const struct shape stream_block = SENSITIVE_STRUCTURE_OF(struct stream_parameters,
    OPTIONAL(partition_key, "PartitionKey", parameter),
    OPTIONAL(hash_key, "ExplicitHashKey", parameter));

static const struct shape workflow_block = SENSITIVE_STRUCTURE_OF(struct workflow_parameters,
    OPTIONAL(invocation_type, "InvocationType", invocation_type),
    OPTIONAL(name, "Name", parameter),
    OPTIONAL(trace_header, "TraceHeader", parameter), TIMEOUT(parameter));

static const struct shape universal_input = STRING_OF(.min = 1, .max = 262144);
static const struct shape universal_block = SENSITIVE_STRUCTURE_OF(struct universal_parameters,
    REQUIRED(input, "Input", universal_input), TIMEOUT(shape_string));

#define ROLE_AND_PARAMETERS                                                                        \
    REQUIRED(role_arn, "RoleArn", shape_role_arn),                                                 \
    OPTIONAL(http, "HttpParameters", http),                                                        \
    OPTIONAL(bus, "EventBusV2Parameters", bus_parameters),                                         \
    OPTIONAL(lambda, "LambdaParameters", lambda_block),                                            \
    OPTIONAL(queue, "SqsParameters", queue_block),                                                  \
    OPTIONAL(sns, "SnsParameters", topic_block),                                                   \
    OPTIONAL(kinesis, "KinesisParameters", stream_block),                                          \
    OPTIONAL(step_functions, "StepFunctionsParameters", workflow_block),                           \
    OPTIONAL(universal, "UniversalTargetParameters", universal_block),                             \
    OPTIONAL(msk, "MskParameters", shape_opaque)

const struct shape shape_invoke_configuration = STRUCTURE_OF(struct invoke_configuration,
    ROLE_AND_PARAMETERS,
    REQUIRED(target_arn, "TargetArn", shape_target_arn));
static const struct shape invoke_update =
    STRUCTURE_OF(struct invoke_configuration, ROLE_AND_PARAMETERS);

static const struct shape filter = STRUCTURE_OF(struct filter,
    REQUIRED(pattern, "Pattern", event_pattern),
    REQUIRED(scope, "Scope", filter_scope));
static const struct shape filters = LIST_OF(filter, .min = 1, .max = 50);

const struct shape shape_filter_configuration = STRUCTURE_OF(struct filter_configuration,
    OPTIONAL(language, "Language", filter_language),
    OPTIONAL(filters, "Filters", filters));

static const struct shape point_in_time = STRUCTURE_OF(struct point_in_time_configuration,
    REQUIRED(type, "PointType", point_type),
    OPTIONAL(start_ms, "StartingPoint", shape_timestamp),
    OPTIONAL(end_ms, "EndPoint", shape_timestamp));

static const struct shape batch = STRUCTURE_OF(struct batch_configuration,
    OPTIONAL(size, "MaxBatchSize", batch_size),
    OPTIONAL(window_s, "MaxBatchWindowInSeconds", batch_window));

static const struct shape expression =
    STRING_OF(.min = 1, .max = 8192, PATTERN("\\{%[\\s\\S]+?%\\}" PATTERN_END));
static const struct shape jsonata = SENSITIVE_STRUCTURE_OF(struct jsonata_configuration,
    REQUIRED(expression, "Expression", expression));

const struct shape shape_transformer = STRUCTURE_OF(struct transformer,
    OPTIONAL(type, "Type", transformer_type),
    OPTIONAL(jsonata, "JsonataConfiguration", jsonata));

static const struct shape retry = STRUCTURE_OF(struct retry_policy,
    OPTIONAL(attempts, "MaxRetryAttempts", retry_attempts),
    OPTIONAL(age_s, "MaxEventAgeInSeconds", event_age),
    OPTIONAL(strategy, "RetryStrategy", retry_strategy));

const struct shape shape_on_failure_configuration = STRUCTURE_OF(struct on_failure_configuration,
    OPTIONAL(arn, "Arn", queue_arn));

const struct shape shape_log_configuration = STRUCTURE_OF(struct log_configuration,
    OPTIONAL(level, "Level", log_level),
    OPTIONAL(include_payload, "IncludePayload", include_payload));

#define IDENTITY                                                                                   \
    REQUIRED(name, "Name", shape_resource_name),                                                   \
    REQUIRED(bus_arn, "EventBusArn", shape_bus_arn),                                               \
    OPTIONAL(type, "Type", ordering),                                                              \
    OPTIONAL(state, "State", state)
#define START                                                                                      \
    OPTIONAL(starting_position, "StartingPosition", starting_position),                            \
    OPTIONAL(point_in_time, "PointInTimeConfiguration", point_in_time)
#define CONFIGURATION                                                                              \
    OPTIONAL(description, "Description", shape_description),                                       \
    OPTIONAL(filters, "FilterConfiguration", shape_filter_configuration),                          \
    OPTIONAL(batch, "BatchConfiguration", batch),                                                  \
    OPTIONAL(transformer, "Transformer", shape_transformer),                                       \
    OPTIONAL(retry, "RetryPolicy", retry),                                                         \
    OPTIONAL(on_failure, "OnFailureConfiguration", shape_on_failure_configuration),                \
    OPTIONAL(log, "LogConfiguration", shape_log_configuration)
#define INVOKE REQUIRED(invoke, "InvokeConfiguration", shape_invoke_configuration)
#define ASSIGNED                                                                                   \
    OPTIONAL(arn, "SubscriberArn", shape_string),                                                  \
    OPTIONAL(created_ms, "CreationTime", shape_timestamp)
#define REVOKED OPTIONAL(is_revoked, "Revoked", shape_boolean)
#define MODIFIED OPTIONAL(modified_ms, "LastModifiedTime", shape_timestamp)

const struct shape shape_subscriber_definition = STRUCTURE_OF(struct subscriber_view,
    IDENTITY, START, INVOKE, CONFIGURATION,
    OPTIONAL(tags, "Tags", shape_tags),
    OPTIONAL(client_token, "ClientToken", shape_client_token));

const struct shape shape_subscriber_update = STRUCTURE_OF(struct subscriber_view,
    REQUIRED(arn, "SubscriberArn", shape_subscriber_arn),
    OPTIONAL(state, "State", state),
    OPTIONAL(resume_position, "ResumePosition", resume_position),
    OPTIONAL(invoke, "InvokeConfiguration", invoke_update),
    CONFIGURATION);

static const struct shape create_reply =
    STRUCTURE_OF(struct subscriber_view, IDENTITY, ASSIGNED, START);
static const struct shape update_reply = STRUCTURE_OF(struct subscriber_view,
    IDENTITY, MODIFIED, START,
    OPTIONAL(arn, "SubscriberArn", shape_string));
static const struct shape describe_reply = STRUCTURE_OF(struct subscriber_view,
    IDENTITY, ASSIGNED, MODIFIED, START, INVOKE, CONFIGURATION, REVOKED);
static const struct shape summary = STRUCTURE_OF(struct subscriber_view,
    IDENTITY, ASSIGNED, MODIFIED,
    OPTIONAL(invoke.target_arn, "TargetArn", shape_string),
    REVOKED,
    OPTIONAL(account, "SubscriberAccountId", shape_string));
static const struct shape summaries = LIST_OF(summary);

static const struct shape arn_request = STRUCTURE_OF(struct arn_request,
    REQUIRED(arn, "SubscriberArn", shape_subscriber_arn));

static const struct shape list_request = STRUCTURE_OF(struct list_request,
    OPTIONAL(bus_arn, "EventBusArn", shape_bus_arn),
    OPTIONAL(name_prefix, "NamePrefix", shape_resource_name),
    OPTIONAL(next_token, "NextToken", shape_next_token),
    OPTIONAL(max_results, "MaxResults", shape_max_results));

static const struct shape list_reply = STRUCTURE_OF(struct page,
    OPTIONAL(items, "Subscribers", summaries),
    OPTIONAL(next_token, "NextToken", shape_string));

const struct operation operation_create_subscriber =
    {SERVICE_EVENTS, "CreateSubscriber", &shape_subscriber_definition, &create_reply};
const struct operation operation_update_subscriber =
    {SERVICE_EVENTS, "UpdateSubscriber", &shape_subscriber_update, &update_reply};
const struct operation operation_describe_subscriber =
    {SERVICE_EVENTS, "DescribeSubscriber", &arn_request, &describe_reply};
const struct operation operation_delete_subscriber =
    {SERVICE_EVENTS, "DeleteSubscriber", &arn_request, &shape_opaque};
const struct operation operation_list_subscribers =
    {SERVICE_EVENTS, "ListSubscribers", &list_request, &list_reply};
/* clang-format on */

void target_add_without_secrets(struct buffer *out, struct slice target) {
    if (target_kind_of(target) == TARGET_URL) {
        buffer_add(out, slice_split(&target, '/'));
        buffer_add(out, SLICE("//"));
        slice_split(&target, '/');
        for (const char *end = "/?#"; *end; end++)
            target = slice_split(&target, *end);
        while (target.data && memchr(target.data, '@', target.size))
            slice_split(&target, '@');
    }
    buffer_add(out, target);
}

struct slice target_without_secrets(struct slice target_arn, struct arena *arena) {
    AUTO_BUFFER text = {0};
    target_add_without_secrets(&text, target_arn);
    return arena_copy(arena, buffer_slice(&text));
}

enum target_kind target_kind_of(struct slice target_arn) {
    static const struct {
        const char *service;
        const char *start; /* Of the ARN's last part. */
        enum target_kind kind;
    } rows[] = {
        {"sqs", "", TARGET_QUEUE},
        {"events", "event-busv2/", TARGET_BUS},
        {"events", "event-bus/", TARGET_CLASSIC_BUS},
        {"events", "archive/", TARGET_ARCHIVE},
        {"events", "api-destination/", TARGET_API_DESTINATION},
        {"events", "aws-sdk:", TARGET_UNIVERSAL},
        {"logs", "log-group:", TARGET_LOG_GROUP},
        {"lambda", "function:", TARGET_LAMBDA},
        {"sns", "", TARGET_TOPIC},
        {"kinesis", "stream/", TARGET_STREAM},
        {"firehose", "deliverystream/", TARGET_FIREHOSE},
        {"states", "stateMachine:", TARGET_WORKFLOW},
        {"execute-api", "", TARGET_GATEWAY},
        {"kafka", "", TARGET_KAFKA},
    };
    if (!slice_starts_with(target_arn, SLICE("arn:")))
        return TARGET_URL;
    struct arn arn = arn_split(target_arn);
    for (size_t i = 0; arn.resource.size > 0 && i < G_N_ELEMENTS(rows); i++) {
        if (slice_is(arn.service, rows[i].service) &&
            slice_starts_with(arn.resource, slice_from_string(rows[i].start)))
            return rows[i].kind;
    }
    return TARGET_UNKNOWN;
}

const struct field *target_block_of(enum target_kind kind) {
    static const char *const names[TARGET_UNKNOWN + 1] = {
        [TARGET_URL] = "HttpParameters",
        [TARGET_BUS] = "EventBusV2Parameters",
        [TARGET_QUEUE] = "SqsParameters",
        [TARGET_API_DESTINATION] = "HttpParameters",
        [TARGET_REMOTE_BUS] = "EventBusV2Parameters",
        [TARGET_REMOTE_QUEUE] = "SqsParameters",
        [TARGET_LAMBDA] = "LambdaParameters",
        [TARGET_TOPIC] = "SnsParameters",
        [TARGET_STREAM] = "KinesisParameters",
        [TARGET_WORKFLOW] = "StepFunctionsParameters",
        [TARGET_GATEWAY] = "HttpParameters",
        [TARGET_UNIVERSAL] = "UniversalTargetParameters",
    };
    return shape_find_field(&shape_invoke_configuration, slice_from_string(names[kind]));
}
