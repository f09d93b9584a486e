#pragma once

#include "broker/model/common.h"

struct system_metadata {
    bool set;
    struct slice content_type; /* PutRawEvents only. */
    struct slice deduplication_id;
    struct slice group_id;
};

/* An entry of PutEvents. */
struct envelope_entry {
    bool set;
    struct slice source;
    struct slice detail_type;
    struct slice detail;
    struct list resources; /* struct slice */
    struct number time_ms;
    struct system_metadata system;
};

/* What it counts towards the size limit. */
static inline size_t envelope_entry_bytes(const struct envelope_entry *entry) {
    const size_t time_bytes = 14;
    const struct slice *resources = entry->resources.items;
    size_t bytes = entry->source.size + entry->detail_type.size + entry->detail.size +
                   (entry->time_ms.set ? time_bytes : 0);
    for (size_t i = 0; i < entry->resources.count; i++)
        bytes += resources[i].size;
    return bytes;
}

/* An entry of PutRawEvents. */
struct raw_entry {
    bool set;
    struct slice data;
    struct list metadata; /* struct pair */
    struct system_metadata system;
};

/* What it counts towards the size limit. */
static inline size_t raw_entry_bytes(const struct raw_entry *entry) {
    const struct pair *pairs = entry->metadata.items;
    size_t bytes = entry->data.size;
    for (size_t i = 0; i < entry->metadata.count; i++)
        bytes += pairs[i].key.size + pairs[i].value.size;
    return bytes;
}

struct deduplication_configuration {
    bool set;
    struct slice type; /* CONTENT_BASED */
};

struct confluent_configuration {
    bool set;
    struct slice connection_arn;
};

struct registry_configuration {
    bool set;
    struct slice uri;
    struct confluent_configuration confluent;
};

struct publish_request {
    bool set;
    struct slice bus_arn;
    struct list entries; /* struct envelope_entry or struct raw_entry */
    struct deduplication_configuration deduplication;
    struct registry_configuration registry; /* PutRawEvents only. */
    struct number stops_at_failure;
};

/* Trestle's own member of a publish request: no entry is stored after one that fails. */
#define STOP_AT_FAILURE_MEMBER "TrestleStopAtFailure"
#define NOT_ATTEMPTED_CODE "NotAttempted"
#define NOT_ATTEMPTED_MESSAGE "An earlier entry failed"

/* Either the first three members or the last two. */
struct publish_result {
    bool set;
    struct slice event_id;
    struct slice sequence_number;
    struct slice success_code; /* PUBLISHED or DEDUPLICATED */
    struct slice error_code;
    struct slice error_message;
};

struct publish_reply {
    bool set;
    struct number failed_count;
    struct list results; /* struct publish_result */
};

extern const struct shape shape_deduplication_configuration;

extern const struct operation operation_put_events;     /* publish_request -> publish_reply */
extern const struct operation operation_put_raw_events; /* publish_request -> publish_reply */
