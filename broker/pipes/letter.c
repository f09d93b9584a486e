#include "broker/pipes/letter.h"

#include <sodium.h>
#include <xxhash.h>

#include "protocol/json.h"

struct record_head {
    struct received_message message;
    struct slice source;
    struct slice source_arn;
    struct slice region;
};

/* clang-format off */
static const struct shape value_shape = STRUCTURE_OF(struct attribute_value,
    OPTIONAL(text, "stringValue", shape_string),
    OPTIONAL(bytes, "binaryValue", shape_blob),
    OPTIONAL(type, "dataType", shape_string));
static const struct shape attributes_shape = MAP_OF(shape_string, value_shape);
static const struct shape head_shape = STRUCTURE_OF(struct record_head,
    OPTIONAL(message.message_id, "messageId", shape_string),
    OPTIONAL(message.receipt_handle, "receiptHandle", shape_string),
    OPTIONAL(message.system_attributes, "attributes", shape_string_map),
    OPTIONAL(message.attributes, "messageAttributes", attributes_shape),
    OPTIONAL(message.attributes_md5, "md5OfMessageAttributes", shape_string),
    OPTIONAL(message.body_md5, "md5OfBody", shape_string),
    OPTIONAL(source, "eventSource", shape_string),
    OPTIONAL(source_arn, "eventSourceARN", shape_string),
    OPTIONAL(region, "awsRegion", shape_string));
/* clang-format on */

/* As json_check(), but it mends a copy of JSON that has half of a surrogate pair. */
static int mend_json(struct slice *text, struct buffer *scratch, struct arena *arena) {
    struct error error;
    int r = json_check(*text, scratch, &error);
    if (r != -EBADMSG)
        return r;
    struct slice copy = arena_copy(arena, *text);
    json_replace_lone_surrogates((char *)copy.data, "fffd");
    r = slice_equal(copy, *text) ? r : json_check(copy, scratch, &error);
    if (r == 0)
        *text = copy;
    return r;
}

static struct slice end_record(struct buffer *text, size_t head_size, struct slice body,
                               void (*add)(struct buffer *, struct slice), struct arena *arena) {
    text->size = head_size;
    add(text, body);
    buffer_add_byte(text, '}');
    return arena_copy(arena, buffer_slice(text));
}

void letter_read_message(struct letter *letter, const struct message_viewer *viewer,
                         const struct message *message, const struct taken *taken,
                         struct slice hash_key) {
    const struct resource_record *queue = &viewer->queue->record;
    struct arena *arena = viewer->arena;
    AUTO_ARENA passing = {0};
    struct message_viewer briefly = *viewer;
    briefly.arena = &passing;
    struct record_head head = {message_view(&briefly, message, taken), SLICE("aws:sqs"), queue->arn,
                               queue->region};
    head.message.receipt_handle =
        receipt_handle_text(hash_key, viewer->ids, queue->number, letter->claim, &passing);
    head.message.attributes.set = true;
    letter->message_id = arena_copy(arena, head.message.message_id);
    letter->receive_count = taken->receive_count;
    letter->group_id = arena_copy(arena, slice_unless_empty(message->group_id));

    struct slice body = slice_trim(message->body);
    struct buffer *text = viewer->scratch;
    bool may_be_json = slice_starts_with(body, SLICE("{")) || slice_starts_with(body, SLICE("["));
    int r = may_be_json ? mend_json(&body, text, &passing) : -EBADMSG;
    letter->is_too_deep = r == -E2BIG;
    text->size = 0;
    shape_to_aws_json(&head_shape, &head, text);
    text->size--;
    buffer_add(text, SLICE(",\"body\":"));
    size_t head_size = text->size;
    struct packing_input *input = &letter->input;
    input->payload = end_record(text, head_size, message->body, text_add_json_string, arena);
    input->json = r == 0 ? end_record(text, head_size, body, buffer_add, arena) : input->payload;
    input->time_ms = message->sent_ms;
    if (queue->queue.settings.is_fifo.value)
        input->lane = XXH3_64bits(message->group_id.data, message->group_id.size) | 1;
}

/* Its id is new each time, or a target could take it for a repeat of another reply's item. */
static void add_item(GArray *letters, const struct letter *model, struct slice json,
                     struct slice payload, enum payload_form form) {
    struct letter letter = *model;
    randombytes_buf(&letter.claim.id, sizeof letter.claim.id);
    letter.claim.id = letter.claim.id >> 2 | 1ULL << 62;
    letter.input.json = json;
    letter.input.payload = payload;
    letter.input.form = form;
    g_array_append_val(letters, letter);
}

static void add_value(GArray *letters, const struct letter *model, yyjson_val *value,
                      struct arena *arena) {
    size_t size;
    g_autofree char *text = yyjson_val_write(value, 0, &size);
    struct slice json = arena_copy(arena, slice_make(text, size));
    add_item(letters, model, json, json, PAYLOAD_JSON);
}

bool letters_read_reply(GArray *letters, struct slice reply, const struct letter *model,
                        struct arena *arena) {
    AUTO_BUFFER text = {0};
    if (slice_trim(reply).size == 0)
        return true;
    if (mend_json(&reply, &text, arena) < 0) {
        g_autofree char *valid = g_utf8_make_valid(reply.data, (gssize)reply.size);
        struct slice payload = arena_copy(arena, slice_from_string(valid));
        text.size = 0;
        text_add_json_string(&text, payload);
        add_item(letters, model, arena_copy(arena, buffer_slice(&text)), payload, PAYLOAD_TEXT);
        return true;
    }
    yyjson_doc *doc = yyjson_read(reply.data, reply.size, YYJSON_READ_NUMBER_AS_RAW);
    yyjson_val *root = yyjson_doc_get_root(doc);
    bool fits = yyjson_arr_size(root) <= PIPE_BATCH_SIZE_MAX;
    yyjson_arr_iter each = yyjson_arr_iter_with(root);
    for (yyjson_val *item; fits && (item = yyjson_arr_iter_next(&each));)
        add_value(letters, model, item, arena);
    if (!yyjson_is_arr(root) && (yyjson_is_bool(root) || yyjson_get_len(root) > 0))
        add_value(letters, model, root, arena);
    yyjson_doc_free(doc);
    return fits;
}
