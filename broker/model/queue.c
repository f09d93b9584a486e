#include "broker/model/queue.h"

/* clang-format off */
#define URL OPTIONAL(queue_url, "QueueUrl", shape_string)
#define ID OPTIONAL(id, "Id", shape_string)
#define OPERATION(variable, name, input, output)                                                   \
    const struct operation operation_##variable = {SERVICE_QUEUES, name, &(input), &(output)}

static const struct shape attribute_names = LIST_OF(shape_string, .item_name = "AttributeName");
static const struct shape system_names =
    LIST_OF(shape_string, .item_name = "MessageSystemAttributeName");
static const struct shape message_names = LIST_OF(shape_string, .item_name = "MessageAttributeName");
static const struct shape tag_keys = LIST_OF(shape_string, .item_name = "TagKey");
static const struct shape urls = LIST_OF(shape_string, .item_name = "QueueUrl");
static const struct shape tags =
    MAP_OF(shape_string, shape_string, .item_name = "Tag", .key_name = "Key");
static const struct shape attributes =
    MAP_OF(shape_string, shape_string, .item_name = "Attribute", .key_name = "Name");

static const struct shape texts = LIST_OF(shape_string, .item_name = "StringListValue");
static const struct shape blobs = LIST_OF(shape_blob, .item_name = "BinaryListValue");
static const struct shape value = STRUCTURE_OF(struct attribute_value,
    OPTIONAL(text, "StringValue", shape_string),
    OPTIONAL(bytes, "BinaryValue", shape_blob),
    OPTIONAL(texts, "StringListValues", texts),
    OPTIONAL(blobs, "BinaryListValues", blobs),
    OPTIONAL(type, "DataType", shape_string));
static const struct shape message_attributes =
    MAP_OF(shape_string, value, .item_name = "MessageAttribute", .key_name = "Name");
static const struct shape system_attributes =
    MAP_OF(shape_string, value, .item_name = "MessageSystemAttribute", .key_name = "Name");

/* Managing queues */

static const struct shape url_only = STRUCTURE_OF(struct queue_view, URL);
static const struct shape create = STRUCTURE_OF(struct queue_view,
    OPTIONAL(name, "QueueName", shape_string),
    OPTIONAL(attributes, "Attributes", attributes),
    OPTIONAL(tags, "tags", tags));
static const struct shape by_name = STRUCTURE_OF(struct queue_view,
    OPTIONAL(name, "QueueName", shape_string),
    OPTIONAL(owner, "QueueOwnerAWSAccountId", shape_string));

#define NEXT_TOKEN OPTIONAL(next_token, "NextToken", shape_string)
#define MAX_RESULTS OPTIONAL(max_results, "MaxResults", shape_integer)
static const struct shape list = STRUCTURE_OF(struct queue_view,
    OPTIONAL(name_prefix, "QueueNamePrefix", shape_string), NEXT_TOKEN, MAX_RESULTS);
static const struct shape listed = STRUCTURE_OF(struct queue_view,
    OPTIONAL(queue_urls, "QueueUrls", urls), NEXT_TOKEN);
static const struct shape list_sources = STRUCTURE_OF(struct queue_view, URL, NEXT_TOKEN, MAX_RESULTS);
static const struct shape listed_sources = STRUCTURE_OF(struct queue_view,
    OPTIONAL(queue_urls, "queueUrls", urls), NEXT_TOKEN);

static const struct shape with_names = STRUCTURE_OF(struct queue_view, URL,
    OPTIONAL(attribute_names, "AttributeNames", attribute_names));
static const struct shape with_attributes = STRUCTURE_OF(struct queue_view, URL,
    OPTIONAL(attributes, "Attributes", attributes));
static const struct shape with_tags = STRUCTURE_OF(struct queue_view, URL,
    OPTIONAL(tags, "Tags", tags));
static const struct shape with_tag_keys = STRUCTURE_OF(struct queue_view, URL,
    OPTIONAL(tag_keys, "TagKeys", tag_keys));

static const struct shape accounts = LIST_OF(shape_string, .item_name = "AWSAccountId");
static const struct shape actions = LIST_OF(shape_string, .item_name = "ActionName");
#define LABEL OPTIONAL(label, "Label", shape_string)
static const struct shape label_only = STRUCTURE_OF(struct queue_view, URL, LABEL);
static const struct shape permission = STRUCTURE_OF(struct queue_view, URL, LABEL,
    OPTIONAL(accounts, "AWSAccountIds", accounts),
    OPTIONAL(actions, "Actions", actions));

OPERATION(create_queue, "CreateQueue", create, url_only);
OPERATION(delete_queue, "DeleteQueue", url_only, shape_opaque);
OPERATION(get_queue_url, "GetQueueUrl", by_name, url_only);
OPERATION(list_queues, "ListQueues", list, listed);
OPERATION(get_queue_attributes, "GetQueueAttributes", with_names, with_attributes);
OPERATION(set_queue_attributes, "SetQueueAttributes", with_attributes, shape_opaque);
OPERATION(purge_queue, "PurgeQueue", url_only, shape_opaque);
OPERATION(tag_queue, "TagQueue", with_tags, shape_opaque);
OPERATION(untag_queue, "UntagQueue", with_tag_keys, shape_opaque);
OPERATION(add_permission, "AddPermission", permission, shape_opaque);
OPERATION(remove_permission, "RemovePermission", label_only, shape_opaque);
OPERATION(list_queue_tags, "ListQueueTags", url_only, with_tags);
OPERATION(list_dead_letter_source_queues, "ListDeadLetterSourceQueues", list_sources, listed_sources);

/* Sending, deleting and changing visibility */

#define MESSAGE                                                                                    \
    OPTIONAL(body, "MessageBody", shape_string),                                                   \
    OPTIONAL(group_id, "MessageGroupId", shape_string),                                            \
    OPTIONAL(deduplication_id, "MessageDeduplicationId", shape_string),                            \
    OPTIONAL(delay_s, "DelaySeconds", shape_integer),                                              \
    OPTIONAL(attributes, "MessageAttributes", message_attributes),                                 \
    OPTIONAL(system_attributes, "MessageSystemAttributes", system_attributes)
#define SENT                                                                                       \
    OPTIONAL(message_id, "MessageId", shape_string),                                               \
    OPTIONAL(body_md5, "MD5OfMessageBody", shape_string),                                          \
    OPTIONAL(attributes_md5, "MD5OfMessageAttributes", shape_string),                              \
    OPTIONAL(system_attributes_md5, "MD5OfMessageSystemAttributes", shape_string),                 \
    OPTIONAL(sequence_number, "SequenceNumber", shape_string)
#define HANDLE OPTIONAL(receipt_handle, "ReceiptHandle", shape_string)
#define VISIBILITY OPTIONAL(visibility_s, "VisibilityTimeout", shape_integer)

static const struct shape send = STRUCTURE_OF(struct queue_entry, URL, MESSAGE);
static const struct shape sent = STRUCTURE_OF(struct entry_result, SENT);
static const struct shape delete = STRUCTURE_OF(struct queue_entry, URL, HANDLE);
static const struct shape change = STRUCTURE_OF(struct queue_entry, URL, HANDLE, VISIBILITY);
OPERATION(send_message, "SendMessage", send, sent);
OPERATION(delete_message, "DeleteMessage", delete, shape_opaque);
OPERATION(change_message_visibility, "ChangeMessageVisibility", change, shape_opaque);

static const struct shape send_entry = STRUCTURE_OF(struct queue_entry, ID, MESSAGE);
static const struct shape sent_entry = STRUCTURE_OF(struct entry_result, ID, SENT);
static const struct shape delete_entry = STRUCTURE_OF(struct queue_entry, ID, HANDLE);
static const struct shape change_entry = STRUCTURE_OF(struct queue_entry, ID, HANDLE, VISIBILITY);
static const struct shape done_entry = STRUCTURE_OF(struct entry_result, ID);
static const struct shape failure = STRUCTURE_OF(struct entry_failure, ID,
    OPTIONAL(is_sender_fault, "SenderFault", shape_boolean),
    OPTIONAL(code, "Code", shape_string),
    OPTIONAL(message, "Message", shape_string));
static const struct shape failures = LIST_OF(failure, .item_name = "BatchResultErrorEntry");

#define BATCH_OPERATION(variable, name, entry, result)                                             \
    static const struct shape variable##_entries = LIST_OF(entry, .item_name = name "RequestEntry"); \
    static const struct shape variable##_results = LIST_OF(result, .item_name = name "ResultEntry"); \
    static const struct shape variable##_input = STRUCTURE_OF(struct batch_request, URL,           \
        OPTIONAL(entries, "Entries", variable##_entries));                                         \
    static const struct shape variable##_output = STRUCTURE_OF(struct batch_reply,                 \
        OPTIONAL(successful, "Successful", variable##_results),                                    \
        OPTIONAL(failed, "Failed", failures));                                                     \
    OPERATION(variable, name, variable##_input, variable##_output)

BATCH_OPERATION(send_message_batch, "SendMessageBatch", send_entry, sent_entry);
BATCH_OPERATION(delete_message_batch, "DeleteMessageBatch", delete_entry, done_entry);
BATCH_OPERATION(change_message_visibility_batch, "ChangeMessageVisibilityBatch", change_entry,
    done_entry);

/* Receiving */

#define COUNT_MAX OPTIONAL(count_max, "MaxNumberOfMessages", shape_integer)
static const struct shape receive = STRUCTURE_OF(struct receive_request, URL, COUNT_MAX, VISIBILITY,
    OPTIONAL(wait_s, "WaitTimeSeconds", shape_integer),
    OPTIONAL(attribute_names, "AttributeNames", attribute_names),
    OPTIONAL(system_attribute_names, "MessageSystemAttributeNames", system_names),
    OPTIONAL(message_attribute_names, "MessageAttributeNames", message_names),
    OPTIONAL(attempt_id, "ReceiveRequestAttemptId", shape_string));
static const struct shape peek = STRUCTURE_OF(struct receive_request, URL, COUNT_MAX);

static const struct shape message = STRUCTURE_OF(struct received_message,
    OPTIONAL(message_id, "MessageId", shape_string), HANDLE,
    OPTIONAL(body_md5, "MD5OfBody", shape_string),
    OPTIONAL(body, "Body", shape_string),
    OPTIONAL(system_attributes, "Attributes", attributes),
    OPTIONAL(attributes_md5, "MD5OfMessageAttributes", shape_string),
    OPTIONAL(attributes, "MessageAttributes", message_attributes));
static const struct shape messages = LIST_OF(message, .item_name = "Message");
static const struct shape received = STRUCTURE_OF(struct receive_reply,
    OPTIONAL(messages, "Messages", messages));

OPERATION(receive_message, "ReceiveMessage", receive, received);
const struct operation operation_peek_messages = {SERVICE_TRESTLE, "PeekMessages", &peek, &received};

/* Move tasks */

#define TASK_HANDLE OPTIONAL(handle, "TaskHandle", shape_string)
#define SOURCE OPTIONAL(source_arn, "SourceArn", shape_string)
#define DESTINATION                                                                                \
    OPTIONAL(destination_arn, "DestinationArn", shape_string),                                     \
    OPTIONAL(per_second, "MaxNumberOfMessagesPerSecond", shape_integer)
#define MOVED OPTIONAL(moved_count, "ApproximateNumberOfMessagesMoved", shape_integer)

static const struct shape start_task = STRUCTURE_OF(struct move_task_view, SOURCE, DESTINATION);
static const struct shape task_handle = STRUCTURE_OF(struct move_task_view, TASK_HANDLE);
static const struct shape moved = STRUCTURE_OF(struct move_task_view, MOVED);
static const struct shape list_tasks = STRUCTURE_OF(struct move_task_view, SOURCE, MAX_RESULTS);
static const struct shape task = STRUCTURE_OF(struct move_task_view, TASK_HANDLE,
    OPTIONAL(status, "Status", shape_string), SOURCE, DESTINATION, MOVED,
    OPTIONAL(total_count, "ApproximateNumberOfMessagesToMove", shape_integer),
    OPTIONAL(failure_reason, "FailureReason", shape_string),
    OPTIONAL(started_ms, "StartedTimestamp", shape_integer));
static const struct shape tasks = LIST_OF(task, .item_name = "ListMessageMoveTasksResultEntry");
static const struct shape listed_tasks = STRUCTURE_OF(struct move_task_view,
    OPTIONAL(results, "Results", tasks));

OPERATION(start_message_move_task, "StartMessageMoveTask", start_task, task_handle);
OPERATION(cancel_message_move_task, "CancelMessageMoveTask", task_handle, moved);
OPERATION(list_message_move_tasks, "ListMessageMoveTasks", list_tasks, listed_tasks);
/* clang-format on */
