/* The bounds that users can meet. docs/limits.md lists them. */
#pragma once

#include "base/macros.h"

#define HTTP_HEAD_BYTES_MAX (16 * KiB)
#define HTTP_HEADERS_MAX 64
#define HTTP_BODY_BYTES_MAX (2 * MiB)
/* In the JSON and Query protocols, escaping can triple a message. */
#define HTTP_TEXT_BODY_BYTES_MAX (4 * MiB)

#define CBOR_DEPTH_MAX 64
#define JSON_DEPTH_MAX 1000
/* A request in JSON may have at least this many. */
#define JSON_BODY_VALUES_MAX 200000
/* For a list or map whose shape states no maximum. */
#define COLLECTION_ITEMS_MAX 10000

#define SIGNATURE_SKEW_SECONDS_MAX 300

#define PUBLISH_ENTRIES_MAX 100
#define PUBLISH_BYTES_MAX MiB

/* For Avro and Protobuf. One entry, as JSON, is still held to PUBLISH_BYTES_MAX. */
#define DECODED_REQUEST_BYTES_MAX (1792 * KiB)
#define DECODED_DEPTH_MAX 100
#define REGISTRY_TIMEOUT_MS 5000
/* Of a registry's replies, for a schema and those that it refers to. */
#define SCHEMA_REPLY_BYTES_MAX (512 * KiB)
#define SCHEMA_REFERENCES_MAX 64
#define SCHEMA_NAME_BYTES_MAX 512
/* For each account, on one node. */
#define SCHEMA_FETCHES_MAX 32
#define SCHEMA_WAITS_MAX 512

#define TAGS_MAX 50
#define ACCOUNTS_MAX 10000
#define KEYS_PER_ACCOUNT_MAX 100
#define BUSES_MAX 10000
#define QUEUES_MAX 10000
#define PIPES_MAX 10000
#define API_CONNECTIONS_MAX 10000
#define API_DESTINATIONS_MAX 10000
/* Of all its AuthParameters. */
#define CONNECTION_BYTES_MAX (64 * KiB)
#define QUEUE_LEASES_MAX 120000
#define SUBSCRIBERS_PER_BUS_MAX 10000
#define EVENT_SOURCES_MAX 100000
#define PARTNER_SOURCES_MAX 100000
#define RULES_MAX 100000
#define TARGETS_PER_RULE_MAX 100
/* Of all its rules, with its archives. */
#define TARGETS_PER_BUS_MAX 50000
/* For each account. */
#define ACTIVE_REPLAYS_MAX 100
#define REPLAYS_KEPT 1000
/* What a subscriber remembers of its past, within its bus's retention. */
#define FILTER_VERSIONS_MAX 1000
#define FILTER_HISTORY_BYTES_MAX (2 * MiB)
#define JUMPS_MAX 1000

#define WEBHOOK_KEY_BYTES_MIN 16
#define WEBHOOK_KEY_BYTES_MAX 512
#define WEBHOOK_METADATA_VALUE_BYTES_MAX 1024
/* For one source, within the life of a client token. */
#define WEBHOOK_ROTATIONS_MAX 100

/* A command is a request's content and a few dozen bytes for each entry. */
#define COMMAND_BYTES_MAX (HTTP_BODY_BYTES_MAX + 64 * KiB)
