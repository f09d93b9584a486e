/* SQS's operations. The shapes hold no constraints, since SQS has an error of its own for each. */
#pragma once

#include "broker/model/common.h"

#define SERVICE_QUEUES "AmazonSQS"
#define QUEUES_SIGNING_NAME "sqs"

#define QUEUE_BATCH_MAX 10
#define MESSAGE_BYTES_MAX MiB
#define MESSAGE_ATTRIBUTES_MAX 10
#define DELAY_SECONDS_MAX 900
#define VISIBILITY_SECONDS_MAX 43200
#define WAIT_SECONDS_MAX 20

struct attribute_value {
    bool set;
    struct slice type;
    struct slice text;
    struct slice bytes;
    struct list texts; /* These two only so that they can be refused. */
    struct list blobs;
};

/* An item of a map of those. */
struct message_attribute {
    struct slice name;
    struct attribute_value value;
};

/* A message to send, a handle to act on, or what became of either. Each operation's shape picks the
 * members that it has. */
struct queue_entry {
    bool set;
    struct slice queue_url; /* Where the entry is a whole request. */
    struct slice id;        /* Where it is part of a batch. */
    struct slice body;
    struct number delay_s;
    struct list attributes;        /* struct message_attribute */
    struct list system_attributes; /* The same. */
    struct slice group_id;
    struct slice deduplication_id;
    struct slice receipt_handle;
    struct number visibility_s;
};

struct entry_result {
    bool set;
    struct slice id;
    struct slice message_id;
    struct slice body_md5;
    struct slice attributes_md5;
    struct slice system_attributes_md5;
    struct slice sequence_number;
};

struct entry_failure {
    bool set;
    struct slice id;
    struct number is_sender_fault;
    struct slice code;
    struct slice message;
};

struct batch_request {
    bool set;
    struct slice queue_url;
    struct list entries; /* struct queue_entry */
};

struct batch_reply {
    bool set;
    struct list successful; /* struct entry_result */
    struct list failed;     /* struct entry_failure */
};

struct receive_request {
    bool set;
    struct slice queue_url;
    struct list attribute_names; /* struct slice, as are the next two. */
    struct list system_attribute_names;
    struct list message_attribute_names;
    struct number count_max;
    struct number visibility_s;
    struct number wait_s;
    struct slice attempt_id;
};

struct received_message {
    bool set;
    struct slice message_id;
    struct slice receipt_handle;
    struct slice body_md5;
    struct slice body;
    struct list system_attributes; /* struct pair */
    struct slice attributes_md5;
    struct list attributes; /* struct message_attribute */
};

struct receive_reply {
    bool set;
    struct list messages; /* struct received_message. Absent if there are none. */
};

/* The requests and replies that manage a queue. */
struct queue_view {
    bool set;
    struct slice queue_url;
    struct slice name;
    struct slice owner;
    struct list attributes;      /* struct pair */
    struct list attribute_names; /* struct slice */
    struct list tags;            /* struct pair */
    struct list tag_keys;        /* struct slice */
    struct slice name_prefix;
    struct number max_results;
    struct slice next_token;
    struct list queue_urls; /* struct slice */
    struct slice label;     /* These three for a permission. */
    struct list accounts;   /* struct slice */
    struct list actions;    /* struct slice */
};

struct move_task_view {
    bool set;
    struct slice handle;
    struct slice status;
    struct slice source_arn;
    struct slice destination_arn;
    struct number per_second;
    struct number moved_count;
    struct number total_count;
    struct slice failure_reason;
    struct number started_ms;
    struct number max_results;
    struct list results; /* struct move_task_view */
};

/* queue_view -> queue_view */
extern const struct operation operation_create_queue, operation_delete_queue,
    operation_get_queue_url, operation_list_queues, operation_get_queue_attributes,
    operation_set_queue_attributes, operation_purge_queue, operation_tag_queue,
    operation_untag_queue, operation_list_queue_tags, operation_list_dead_letter_source_queues,
    operation_add_permission, operation_remove_permission;

/* queue_entry -> entry_result */
extern const struct operation operation_send_message, operation_delete_message,
    operation_change_message_visibility;

/* batch_request -> batch_reply */
extern const struct operation operation_send_message_batch, operation_delete_message_batch,
    operation_change_message_visibility_batch;

extern const struct operation operation_receive_message; /* receive_request -> receive_reply */

/* move_task_view -> move_task_view */
extern const struct operation operation_start_message_move_task, operation_cancel_message_move_task,
    operation_list_message_move_tasks;

/* Trestle's own, in CBOR: it shows a queue's oldest messages, wherever they stand, and changes
 * nothing. It takes `queue_url` and a `count_max` of up to PEEK_MESSAGES_MAX. The messages have no
 * handles, and have the further system attribute State: VISIBLE, IN_FLIGHT or DELAYED. */
#define PEEK_MESSAGES_MAX 100
extern const struct operation operation_peek_messages; /* receive_request -> receive_reply */
