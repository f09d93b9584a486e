#include "broker/model/audit.h"

/* clang-format off */
static const struct shape page_size = INTEGER_OF(.min = 1, .max = AUDIT_PAGE_MAX);
static const struct shape days = INTEGER_OF(.min = 1, .max = AUDIT_RETENTION_DAYS_MAX);
static const struct shape wanted = STRING_OF(.min = 1, .max = 1600);
static const struct shape outcome =
    ENUM_OF(AUDIT_SUCCEEDED, AUDIT_DENIED, AUDIT_FAILED, AUDIT_REQUESTED);

static const struct shape request = STRUCTURE_OF(struct audit_request,
    OPTIONAL(start_ms, "StartTime", shape_timestamp),
    OPTIONAL(end_ms, "EndTime", shape_timestamp),
    OPTIONAL(operation, "EventName", wanted),
    OPTIONAL(access_key_id, "AccessKeyId", wanted),
    OPTIONAL(resource_arn, "ResourceArn", wanted),
    OPTIONAL(outcome, "Outcome", outcome),
    OPTIONAL(publishes_to, "PublishesTo", shape_any_bus_arn),
    OPTIONAL(is_for_all, "AllAccounts", shape_boolean),
    OPTIONAL(max_results, "MaxResults", page_size),
    OPTIONAL(next_token, "NextToken", shape_next_token));

static const struct shape page = STRUCTURE_OF(struct audit_page,
    OPTIONAL(records, "Records", shape_string_list),
    OPTIONAL(next_token, "NextToken", shape_string),
    OPTIONAL(retention_days, "RetentionDays", shape_integer));

static const struct shape settings = STRUCTURE_OF(struct audit_settings,
    REQUIRED(retention_days, "RetentionDays", days));

const struct operation operation_lookup_audit_records =
    {SERVICE_TRESTLE, "LookupAuditRecords", &request, &page};
const struct operation operation_update_audit_settings =
    {SERVICE_TRESTLE, "UpdateAuditSettings", &settings, &shape_opaque};
/* clang-format on */
