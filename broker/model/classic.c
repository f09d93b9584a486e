#include "broker/model/classic.h"

#include "broker/model/tags.h"

#define BUS_ARN_START "(arn:aws[\\w-]*:events:[a-z0-9-]+:[0-9]{12}:event-bus\\/)?"

/* clang-format off */
const struct shape shape_classic_name =
    STRING_OF(.min = 1, .max = 64, PATTERN("[\\.\\-_A-Za-z0-9]+"));
const struct shape shape_classic_bus_name =
    STRING_OF(.min = 1, .max = 256, PATTERN("[/\\.\\-_A-Za-z0-9]+"));
const struct shape shape_classic_bus_reference =
    STRING_OF(.min = 1, .max = 1600, PATTERN(BUS_ARN_START "[/\\.\\-_A-Za-z0-9]+"));
const struct shape shape_classic_arn = STRING_OF(.min = 1, .max = 1600);
const struct shape shape_classic_description = STRING_OF(.max = 512);
const struct shape shape_classic_pattern = STRING_OF(.max = 4096);
const struct shape shape_classic_token = STRING_OF(.min = 1, .max = 2048);
const struct shape shape_classic_kms_key = STRING_OF(.max = 2048, PATTERN("[a-zA-Z0-9_\\-/:]*"));

static const struct shape tag_key = STRING_OF(.min = 1, .max = 128);
static const struct shape tag_value = STRING_OF(.max = 256);
static const struct shape tag = STRUCTURE_OF(struct tag,
    REQUIRED(key, "Key", tag_key),
    REQUIRED(value, "Value", tag_value));
const struct shape shape_classic_tags = LIST_OF(tag);
static const struct shape tag_keys = LIST_OF(tag_key);

const struct shape shape_dead_letter_config = STRUCTURE_OF(struct arn_request,
    OPTIONAL(arn, "Arn", shape_classic_arn));
static const struct shape include_detail = ENUM_OF("NONE", "FULL");
static const struct shape level = ENUM_OF("OFF", "ERROR", "INFO", "TRACE");
const struct shape shape_bus_log_config = STRUCTURE_OF(struct bus_log_config,
    OPTIONAL(include_detail, "IncludeDetail", include_detail),
    OPTIONAL(level, "Level", level));
const struct shape shape_partner_source_name =
    STRING_OF(.min = 1, .max = 256, PATTERN("aws\\.partner(/[\\.\\-_A-Za-z0-9]+){2,}"));

#define SETTINGS                                                                                   \
    OPTIONAL(description, "Description", shape_classic_description),                               \
    OPTIONAL(kms_key, "KmsKeyIdentifier", shape_classic_kms_key),                                  \
    OPTIONAL(dead_letter, "DeadLetterConfig", shape_dead_letter_config),                           \
    OPTIONAL(log, "LogConfig", shape_bus_log_config)
#define IDENTITY OPTIONAL(name, "Name", shape_string), OPTIONAL(arn, "Arn", shape_string)
#define FACTS                                                                                      \
    OPTIONAL(policy, "Policy", shape_string),                                                      \
    OPTIONAL(created_ms, "CreationTime", shape_timestamp),                                         \
    OPTIONAL(modified_ms, "LastModifiedTime", shape_timestamp),                                    \
    OPTIONAL(managed_by, "ManagedBy", shape_string)

static const struct shape create_request = STRUCTURE_OF(struct classic_bus_view,
    REQUIRED(name, "Name", shape_classic_bus_name),
    OPTIONAL(event_source_name, "EventSourceName", shape_partner_source_name),
    SETTINGS,
    OPTIONAL(tags, "Tags", shape_classic_tags));
static const struct shape create_reply = STRUCTURE_OF(struct classic_bus_view,
    OPTIONAL(arn, "EventBusArn", shape_string), SETTINGS);
static const struct shape describe_request = STRUCTURE_OF(struct classic_bus_view,
    OPTIONAL(name, "Name", shape_classic_bus_reference));
static const struct shape describe_reply =
    STRUCTURE_OF(struct classic_bus_view, IDENTITY, SETTINGS, FACTS);
static const struct shape update_request = STRUCTURE_OF(struct classic_bus_view,
    OPTIONAL(name, "Name", shape_classic_bus_name), SETTINGS);
static const struct shape update_reply = STRUCTURE_OF(struct classic_bus_view, IDENTITY, SETTINGS);
static const struct shape delete_request = STRUCTURE_OF(struct classic_bus_view,
    REQUIRED(name, "Name", shape_classic_bus_name));

static const struct shape list_request = STRUCTURE_OF(struct list_request,
    OPTIONAL(name_prefix, "NamePrefix", shape_classic_bus_name), CLASSIC_PAGING);
static const struct shape summary = STRUCTURE_OF(struct classic_bus_view,
    IDENTITY, OPTIONAL(description, "Description", shape_string), FACTS);
static const struct shape summaries = LIST_OF(summary);
static const struct shape list_reply = CLASSIC_PAGE_OF("EventBuses", summaries);

static const struct shape resource = STRING_OF(.max = 2048);
const struct shape shape_classic_resources = LIST_OF(resource);
static const struct shape publish_bus =
    STRING_OF(.min = 1, .max = 1600, PATTERN(BUS_ARN_START "[\\.\\-_A-Za-z0-9]+"));
static const struct shape trace_header = STRING_OF(.min = 1, .max = 500);
static const struct shape entry = STRUCTURE_OF(struct classic_entry,
    OPTIONAL(envelope.time_ms, "Time", shape_timestamp),
    OPTIONAL(envelope.source, "Source", shape_string),
    OPTIONAL(envelope.resources, "Resources", shape_classic_resources),
    OPTIONAL(envelope.detail_type, "DetailType", shape_string),
    OPTIONAL(envelope.detail, "Detail", shape_string),
    OPTIONAL(bus, "EventBusName", publish_bus),
    OPTIONAL(trace_header, "TraceHeader", trace_header));
static const struct shape entries = LIST_OF(entry, .min = 1, .max = CLASSIC_ENTRIES_MAX);
static const struct shape publish_request = STRUCTURE_OF(struct classic_publish_request,
    REQUIRED(entries, "Entries", entries),
    OPTIONAL(endpoint_id, "EndpointId", shape_string),
    OPTIONAL(stops_at_failure, STOP_AT_FAILURE_MEMBER, shape_boolean));
static const struct shape result = STRUCTURE_OF(struct publish_result,
    OPTIONAL(event_id, "EventId", shape_string),
    OPTIONAL(error_code, "ErrorCode", shape_string),
    OPTIONAL(error_message, "ErrorMessage", shape_string));
static const struct shape results = LIST_OF(result);
const struct shape shape_classic_publish_reply = STRUCTURE_OF(struct publish_reply,
    OPTIONAL(failed_count, "FailedEntryCount", shape_integer),
    REQUIRED(results, "Entries", results));

static const struct shape plain_bus_name =
    STRING_OF(.min = 1, .max = 256, PATTERN("[\\.\\-_A-Za-z0-9]+"));
static const struct shape action = STRING_OF(.min = 1, .max = 64, PATTERN("events:[a-zA-Z]+"));
static const struct shape principal = STRING_OF(.min = 1, .max = 12, PATTERN("(\\d{12}|\\*)"));
static const struct shape statement_id = STRING_OF(.min = 1, .max = 64, PATTERN("[a-zA-Z0-9_-]+"));
static const struct shape condition = STRUCTURE_OF(struct permission_condition,
    REQUIRED(type, "Type", shape_string),
    REQUIRED(key, "Key", shape_string),
    REQUIRED(value, "Value", shape_string));
static const struct shape put_permission = STRUCTURE_OF(struct permission,
    OPTIONAL(bus, "EventBusName", plain_bus_name),
    OPTIONAL(action, "Action", action),
    OPTIONAL(principal, "Principal", principal),
    OPTIONAL(statement_id, "StatementId", statement_id),
    OPTIONAL(condition, "Condition", condition),
    OPTIONAL(policy, "Policy", shape_string));
static const struct shape remove_permission = STRUCTURE_OF(struct permission,
    OPTIONAL(statement_id, "StatementId", statement_id),
    OPTIONAL(removes_all, "RemoveAllPermissions", shape_boolean),
    OPTIONAL(bus, "EventBusName", plain_bus_name));

#define TAGGED REQUIRED(arn, "ResourceARN", shape_classic_arn)
static const struct shape tag_request = STRUCTURE_OF(struct tagging,
    TAGGED, REQUIRED(tags, "Tags", shape_classic_tags));
static const struct shape untag_request = STRUCTURE_OF(struct tagging,
    TAGGED, REQUIRED(keys, "TagKeys", tag_keys));
static const struct shape tags_request = STRUCTURE_OF(struct tagging, TAGGED);
static const struct shape tags_reply = STRUCTURE_OF(struct tagging,
    OPTIONAL(tags, "Tags", shape_classic_tags));

const struct operation operation_create_classic_bus =
    {SERVICE_CLASSIC, "CreateEventBus", &create_request, &create_reply};
const struct operation operation_describe_classic_bus =
    {SERVICE_CLASSIC, "DescribeEventBus", &describe_request, &describe_reply};
const struct operation operation_update_classic_bus =
    {SERVICE_CLASSIC, "UpdateEventBus", &update_request, &update_reply};
const struct operation operation_delete_classic_bus =
    {SERVICE_CLASSIC, "DeleteEventBus", &delete_request, &shape_opaque};
const struct operation operation_list_classic_buses =
    {SERVICE_CLASSIC, "ListEventBuses", &list_request, &list_reply};
const struct operation operation_put_classic_events =
    {SERVICE_CLASSIC, "PutEvents", &publish_request, &shape_classic_publish_reply};
const struct operation operation_put_permission =
    {SERVICE_CLASSIC, "PutPermission", &put_permission, &shape_opaque};
const struct operation operation_remove_bus_permission =
    {SERVICE_CLASSIC, "RemovePermission", &remove_permission, &shape_opaque};
const struct operation operation_tag_classic =
    {SERVICE_CLASSIC, "TagResource", &tag_request, &shape_opaque};
const struct operation operation_untag_classic =
    {SERVICE_CLASSIC, "UntagResource", &untag_request, &shape_opaque};
const struct operation operation_list_classic_tags =
    {SERVICE_CLASSIC, "ListTagsForResource", &tags_request, &tags_reply};
/* clang-format on */
