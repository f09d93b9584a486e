#include "broker/model/publish.h"

#include "base/limits.h"

static bool starts_visibly(struct slice text) {
    return text.size > 0 && text.data[0] > ' ' && text.data[0] <= '~';
}

static bool is_json_type(struct slice text) {
    return slice_is(text, "application/json");
}

/* clang-format off */
static const struct shape source = STRING_OF(.min = 1, .max = 256);
static const struct shape detail_type = STRING_OF(.min = 1, .max = 128);
static const struct shape detail = STRING_OF(.sensitive = true);
static const struct shape resource = STRING_OF(.max = 2048);
static const struct shape resources = LIST_OF(resource, .max = 100);
static const struct shape group_id = STRING_OF(.min = 1, .max = 128);
static const struct shape deduplication_id = STRING_OF(.min = 1, .max = 128,
    PATTERN("[\\s\\S]*[^\\u0009-\\u000D\\u001C-\\u0020\\u1680\\u2000-\\u2006\\u2008-\\u200A"
            "\\u2028\\u2029\\u205F\\u3000][\\s\\S]*", .surely_matches = starts_visibly));
static const struct shape content_type = STRING_OF(.min = 1, .max = 256,
    PATTERN("application/.*", .surely_matches = is_json_type));
static const struct shape metadata_key = STRING_OF(.min = 1, .max = 128, PATTERN("[^/]+"));
static const struct shape metadata_value = STRING_OF(.min = 1, .sensitive = true);
static const struct shape metadata = MAP_OF(metadata_key, metadata_value, .max = 100);
static const struct shape deduplication_type = ENUM_OF("CONTENT_BASED");
static const struct shape registry_uri = STRING_OF(.min = 1, .max = 2048,
    PATTERN("(arn:[a-z0-9-]+:glue:[a-z0-9-]+:[0-9]{12}:registry/[-_$#A-Za-z0-9]{1,255}|"
            "https://((([A-Za-z0-9]+-)*[A-Za-z0-9]+)\\.)*([A-Za-z]([A-Za-z0-9-]*[A-Za-z0-9])?)"
            "(:[0-9]{1,5})?)" PATTERN_END));
static const struct shape connection_arn = STRING_OF(.min = 1, .max = 1600,
    PATTERN("arn:aws(-[a-z0-9]+)*:events:[a-z0-9-]+:\\d{12}:connection/.+"));

static const struct shape envelope_system = STRUCTURE_OF(struct system_metadata,
    OPTIONAL(group_id, "EventGroupId", group_id),
    OPTIONAL(deduplication_id, "DeduplicationId", deduplication_id));

static const struct shape envelope_entry = STRUCTURE_OF(struct envelope_entry,
    REQUIRED(source, "Source", source),
    REQUIRED(detail_type, "DetailType", detail_type),
    OPTIONAL(detail, "Detail", detail),
    OPTIONAL(resources, "Resources", resources),
    OPTIONAL(time_ms, "Time", shape_timestamp),
    OPTIONAL(system, "SystemMetadata", envelope_system));

static const struct shape raw_system = STRUCTURE_OF(struct system_metadata,
    REQUIRED(content_type, "ContentType", content_type),
    OPTIONAL(deduplication_id, "DeduplicationId", deduplication_id),
    OPTIONAL(group_id, "EventGroupId", group_id));

static const struct shape raw_entry = STRUCTURE_OF(struct raw_entry,
    REQUIRED(data, "Data", shape_blob),
    OPTIONAL(metadata, "Metadata", metadata),
    REQUIRED(system, "SystemMetadata", raw_system));

static const struct shape envelope_entries =
    LIST_OF(envelope_entry, .min = 1, .max = PUBLISH_ENTRIES_MAX);
static const struct shape raw_entries = LIST_OF(raw_entry, .min = 1, .max = PUBLISH_ENTRIES_MAX);

const struct shape shape_deduplication_configuration =
    STRUCTURE_OF(struct deduplication_configuration,
        REQUIRED(type, "DeduplicationType", deduplication_type));

static const struct shape confluent = STRUCTURE_OF(struct confluent_configuration,
    REQUIRED(connection_arn, "ConnectionArn", connection_arn));

static const struct shape registry = STRUCTURE_OF(struct registry_configuration,
    REQUIRED(uri, "RegistryUri", registry_uri),
    OPTIONAL(confluent, "ConfluentPublicRegistryConfiguration", confluent));

static const struct shape envelope_request = STRUCTURE_OF(struct publish_request,
    REQUIRED(bus_arn, "EventBusArn", shape_bus_arn),
    REQUIRED(entries, "Entries", envelope_entries),
    OPTIONAL(deduplication, "DeduplicationConfiguration", shape_deduplication_configuration),
    OPTIONAL(stops_at_failure, STOP_AT_FAILURE_MEMBER, shape_boolean));

static const struct shape raw_request = STRUCTURE_OF(struct publish_request,
    REQUIRED(bus_arn, "EventBusArn", shape_bus_arn),
    REQUIRED(entries, "Entries", raw_entries),
    OPTIONAL(registry, "SchemaRegistryConfiguration", registry),
    OPTIONAL(deduplication, "DeduplicationConfiguration", shape_deduplication_configuration),
    OPTIONAL(stops_at_failure, STOP_AT_FAILURE_MEMBER, shape_boolean));

static const struct shape result = STRUCTURE_OF(struct publish_result,
    OPTIONAL(event_id, "EventId", shape_string),
    OPTIONAL(sequence_number, "SequenceNumber", shape_string),
    OPTIONAL(success_code, "SuccessCode", shape_string),
    OPTIONAL(error_code, "ErrorCode", shape_string),
    OPTIONAL(error_message, "ErrorMessage", shape_string));
static const struct shape results = LIST_OF(result);

static const struct shape reply = STRUCTURE_OF(struct publish_reply,
    OPTIONAL(failed_count, "FailedEntryCount", shape_integer),
    OPTIONAL(results, "Entries", results));

const struct operation operation_put_events =
    {SERVICE_EVENTS, "PutEvents", &envelope_request, &reply};
const struct operation operation_put_raw_events =
    {SERVICE_EVENTS, "PutRawEvents", &raw_request, &reply};
/* clang-format on */
