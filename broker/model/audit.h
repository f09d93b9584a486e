/* Looking up the audit log, and its setting. */
#pragma once

#include "broker/model/common.h"

#define AUDIT_PAGE_DEFAULT 50
#define AUDIT_PAGE_MAX 1000
#define AUDIT_RETENTION_DAYS_DEFAULT 90
#define AUDIT_RETENTION_DAYS_MAX 3653

#define AUDIT_REQUESTED "REQUESTED"
#define AUDIT_SUCCEEDED "SUCCEEDED"
#define AUDIT_DENIED "DENIED"
#define AUDIT_FAILED "FAILED"

struct audit_request {
    bool set;
    struct number start_ms;
    struct number end_ms;
    struct slice operation;
    struct slice access_key_id;
    struct slice resource_arn;
    struct slice outcome;
    struct slice publishes_to;
    struct number is_for_all;
    struct number max_results;
    struct slice next_token;
};

struct audit_page {
    bool set;
    struct list records; /* struct slice: JSON */
    struct slice next_token;
    struct number retention_days;
};

struct audit_settings {
    bool set;
    struct number retention_days;
};

extern const struct operation operation_lookup_audit_records, operation_update_audit_settings;
