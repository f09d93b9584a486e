/* A queue's message as a record's body holds it. Numbers are varints, and strings are
 * varint-prefixed.
 *
 *   | MD5 of the body:16 | delay | group id | deduplication id | attributes | trace header |
 *   | 0, or 1 and its past | body |
 *   past:  | 1 + id | origin queue | origin id | sent | receive count | first receive | publisher |
 *          | source ARN |
 *
 * The attributes are in the form that their MD5 is taken of, sorted by name. */
#pragma once

#include "broker/model/queue_settings.h"
#include "storage/block.h"

#define MD5_BYTES 16
#define MD5_CHARS 32
#define TRACE_HEADER_NAME "AWSTraceHeader"

struct message {
    uint8_t body_md5[MD5_BYTES];
    int64_t delay_s;
    struct slice group_id; /* These are empty if it has none. */
    struct slice deduplication_id;
    struct slice attributes;
    struct slice trace_header;
    struct slice body;

    /* Its past. In a new message these are zero, and reading it fills in the first five. */
    bool has_id;
    uint64_t id;           /* The offset at which it entered this queue. */
    uint64_t origin_queue; /* These two make its MessageId. */
    uint64_t origin_id;
    int64_t sent_ms;
    struct slice publisher;
    uint64_t receive_count; /* In earlier queues. */
    int64_t first_received_ms;
    struct slice source_arn; /* Of the queue whose dead letter it is. */
};

void message_write(struct buffer *out, const struct message *message);

/* It borrows from the record. */
void message_read(const struct record *record, uint64_t queue, struct message *ret);

void md5_of(struct slice bytes, uint8_t ret[MD5_BYTES]);
struct slice md5_text(const uint8_t md5[MD5_BYTES], struct arena *arena);

/* Absent if there are none. */
struct slice attributes_md5_text(struct slice attributes, struct arena *arena);

void attribute_write(struct buffer *out, const struct message_attribute *attribute);

/* Takes the first off `attributes`, and returns its stored form. */
struct slice attribute_take(struct slice *attributes, struct message_attribute *ret);

/* Whether UTF-8 `text` has only the characters that SQS allows. */
bool message_text_is_allowed(struct slice text);

/* JSON may hold U+FFFE and U+FFFF as they are, but a message only as escapes. This gives `json`
 * itself, or a copy that has those. */
struct slice message_body_for_json(struct slice json, struct arena *arena);

/* Checks an entry against SQS's rules and the queue's settings, and makes it a new message, which
 * borrows from it and from `arena`. `ret_system_attributes` is their stored form. */
MUST_USE int message_compose(const struct queue_entry *entry, const struct queue_settings *settings,
                             struct arena *arena, struct message *ret,
                             struct slice *ret_system_attributes, struct error *error);

/* The part of that which fails a whole batch: a FIFO message's ids must be there. */
MUST_USE int message_check_ids(const struct queue_entry *entry,
                               const struct queue_settings *settings, struct error *error);

/* A group, deduplication or attempt id. */
MUST_USE int message_check_id(struct slice id, const char *name, struct error *error);

/* An event's group id as a FIFO queue can have it: as it is, or else its SHA-256 in hex. */
struct slice message_group_for(struct slice event_group_id, struct slice publisher,
                               struct slice queue_account, struct arena *arena);

/* What counts towards the size limits. */
size_t message_billed_bytes(const struct queue_entry *entry);
