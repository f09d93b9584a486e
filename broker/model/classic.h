/* The classic API's buses, events, permissions and tags. */
#pragma once

#include "broker/model/bus.h"
#include "broker/model/publish.h"

#define DEFAULT_BUS_NAME "default"
#define SCHEDULE_SOURCE "aws.events"
#define CLASSIC_ENTRIES_MAX 10
#define PARTNER_ENTRIES_MAX 20
#define CLASSIC_POLICY_CHARS_MAX 10240

struct tag {
    bool set;
    struct slice key;
    struct slice value;
};

struct bus_log_config {
    bool set;
    struct slice include_detail;
    struct slice level;
};

/* A classic bus in requests and replies. */
struct classic_bus_view {
    bool set;
    struct slice arn;
    struct slice name; /* Or, to describe one, its ARN. */
    struct slice event_source_name;
    struct slice description;
    struct slice kms_key;
    struct arn_request dead_letter;
    struct bus_log_config log;
    struct slice policy;
    struct slice managed_by;
    struct number created_ms;
    struct number modified_ms;
    struct list tags; /* struct tag */
};

/* An entry of PutEvents. */
struct classic_entry {
    struct envelope_entry envelope;
    struct slice bus; /* A name or an ARN. */
    struct slice trace_header;
};

struct classic_publish_request {
    bool set;
    struct list entries; /* struct classic_entry */
    struct slice endpoint_id;
    struct number stops_at_failure;
};

struct permission_condition {
    bool set;
    struct slice type;
    struct slice key;
    struct slice value;
};

struct permission {
    bool set;
    struct slice bus;
    struct slice action;
    struct slice principal;
    struct slice statement_id;
    struct permission_condition condition;
    struct slice policy;
    struct number removes_all;
};

/* A `struct tagging` here has its tags as `struct tag`s. */
extern const struct shape shape_classic_name, shape_classic_bus_name, shape_classic_bus_reference,
    shape_classic_arn, shape_classic_description, shape_classic_pattern, shape_classic_tags,
    shape_classic_kms_key, shape_dead_letter_config, shape_bus_log_config, shape_classic_token,
    shape_classic_publish_reply, shape_classic_resources, shape_partner_source_name;

/* The members with which every list request ends. */
#define CLASSIC_PAGING                                                                             \
    OPTIONAL(next_token, "NextToken", shape_classic_token),                                        \
        OPTIONAL(max_results, "Limit", shape_max_results)

#define CLASSIC_PAGE_OF(name, list)                                                                \
    STRUCTURE_OF(struct page, OPTIONAL(items, name, list),                                         \
                 OPTIONAL(next_token, "NextToken", shape_string))

/* classic_bus_view -> classic_bus_view */
extern const struct operation operation_create_classic_bus, operation_describe_classic_bus,
    operation_update_classic_bus, operation_delete_classic_bus;
extern const struct operation operation_list_classic_buses; /* list_request -> page */
/* classic_publish_request -> publish_reply */
extern const struct operation operation_put_classic_events;
extern const struct operation operation_put_permission, operation_remove_bus_permission;
extern const struct operation operation_tag_classic, operation_untag_classic,
    operation_list_classic_tags; /* tagging -> tagging */
