/* SQS's rules for a message. The texts in quotes are those that its clients know. */
#include <inttypes.h>

#include "base/text.h"
#include "broker/event/event.h"
#include "broker/event/message.h"
#include "protocol/sigv4.h"

#define ID_BYTES_MAX 128
#define NAME_BYTES_MAX 256

#define refuse(error, ...) error_set(error, FAULT_INVALID_INPUT, __VA_ARGS__)

static bool is_allowed_at(struct slice text, size_t i) {
    const uint8_t *c = (const uint8_t *)text.data + i;
    if (*c == 0xef) /* U+FFFE and U+FFFF */
        return i + 2 >= text.size || c[1] != 0xbf || c[2] < 0xbe;
    return *c >= ' ' || *c == '\t' || *c == '\n' || *c == '\r';
}

bool message_text_is_allowed(struct slice text) {
    const uint64_t ones = UINT64_MAX / 0xff;
    for (size_t i = 0; i < text.size;) {
        uint64_t word = 0;
        if (text.size - i >= sizeof word)
            memcpy(&word, text.data + i, sizeof word);
        /* Eight bytes at once if each is from a space to 0x7f. */
        if (((word | (word - ones * ' ')) & ones * 0x80) == 0)
            i += sizeof word;
        else if (!is_allowed_at(text, i++))
            return false;
    }
    return true;
}

struct slice message_body_for_json(struct slice json, struct arena *arena) {
    AUTO_BUFFER out = {0};
    for (const char *at; (at = memmem(json.data, json.size, "\xef\xbf", 2));) {
        buffer_add(&out, slice_take(&json, at - json.data));
        struct slice character = slice_take(&json, MIN(json.size, 3));
        buffer_add(&out, is_allowed_at(character, 0) ? character
                         : (uint8_t)at[2] == 0xbe    ? SLICE("\\ufffe")
                                                     : SLICE("\\uffff"));
    }
    if (out.size == 0)
        return json;
    buffer_add(&out, json);
    return arena_copy(arena, buffer_slice(&out));
}

static bool is_sound_id(struct slice id) {
    bool is_sound = id.size >= 1 && id.size <= ID_BYTES_MAX;
    for (size_t i = 0; is_sound && i < id.size; i++)
        is_sound = g_ascii_isgraph(id.data[i]);
    return is_sound;
}

int message_check_id(struct slice id, const char *name, struct error *error) {
    if (!id.data || is_sound_id(id))
        return 0;
    return refuse(error,
                  "Value for parameter %s is invalid. Reason: %s can only include alphanumeric and "
                  "punctuation characters. 1 to 128 in length.",
                  name, name);
}

static struct slice hash_text(struct slice bytes, struct arena *arena) {
    char *hash = arena_alloc(arena, SHA256_HEX_CHARS);
    sigv4_hash_payload(bytes, hash);
    return slice_make(hash, SHA256_HEX_CHARS);
}

struct slice message_group_for(struct slice event_group_id, struct slice publisher,
                               struct slice queue_account, struct arena *arena) {
    struct slice account = publisher_account(publisher);
    if (!slice_equal(account, queue_account)) /* Accounts must not hold up each other's groups. */
        event_group_id =
            arena_printf(arena, "%.*s:%.*s", SLICE_ARGS(account), SLICE_ARGS(event_group_id));
    return is_sound_id(event_group_id) ? arena_copy(arena, event_group_id)
                                       : hash_text(event_group_id, arena);
}

int message_check_ids(const struct queue_entry *entry, const struct queue_settings *settings,
                      struct error *error) {
    if (!settings->is_fifo.value)
        return 0;
    if (!entry->group_id.data)
        return error_set(error, FAULT_MISSING_PARAMETER,
                         "The request must contain the parameter MessageGroupId.");
    if (!entry->deduplication_id.data && !settings->deduplicates_content.value)
        return refuse(error, "The queue should either have ContentBasedDeduplication enabled or "
                             "MessageDeduplicationId provided explicitly");
    return 0;
}

static int check_name(struct slice name, struct error *error) {
    bool is_sound =
        name.size >= 1 && name.size <= NAME_BYTES_MAX && name.data[name.size - 1] != '.';
    for (size_t i = 0; is_sound && i < name.size; i++) {
        char c = name.data[i];
        is_sound = g_ascii_isalnum(c) || c == '_' || c == '-' ||
                   (c == '.' && i > 0 && name.data[i - 1] != '.');
    }
    if (!is_sound)
        return refuse(
            error,
            "Message attribute name '%.*s' is invalid. It must be 1 to 256 letters, digits, "
            "hyphens, underscores and dots, with no dot first, last or doubled.",
            (int)MIN(name.size, NAME_BYTES_MAX), name.data ? name.data : "");
    struct slice rest = name;
    struct slice first = slice_split(&rest, '.');
    if (rest.data && (slice_is_folded(first, "aws") || slice_is_folded(first, "amazon")))
        return refuse(error, "You can't use message attribute names beginning with 'AWS.' or "
                             "'Amazon.'. These strings are reserved for internal use.");
    return 0;
}

static size_t take_digits(struct slice *text) {
    size_t count = 0;
    for (; text->size > 0 && g_ascii_isdigit(text->data[0]); count++)
        slice_take(text, 1);
    return count;
}

static bool take_one_of(struct slice *text, const char *characters) {
    bool is_there = text->size > 0 && text->data[0] && strchr(characters, text->data[0]);
    slice_take(text, is_there);
    return is_there;
}

static bool is_number(struct slice text) {
    take_one_of(&text, "+-");
    size_t digits = take_digits(&text);
    if (take_one_of(&text, "."))
        digits += take_digits(&text);
    if (digits > 0 && take_one_of(&text, "eE")) {
        take_one_of(&text, "+-");
        digits = take_digits(&text);
    }
    return digits > 0 && text.size == 0;
}

static int check_value(const struct message_attribute *attribute, struct error *error) {
    const struct attribute_value *value = &attribute->value;
    struct slice label = value->type;
    struct slice kind = slice_split(&label, '.');
    bool is_binary = slice_is(kind, "Binary");
    if (!(is_binary || slice_is(kind, "String") || slice_is(kind, "Number")) ||
        (label.data && label.size == 0) || value->type.size > NAME_BYTES_MAX ||
        !message_text_is_allowed(value->type))
        return refuse(error,
                      "The type of message attribute '%.*s' is invalid. You must use only the "
                      "following supported type prefixes: Binary, Number, String.",
                      SLICE_ARGS(attribute->name));
    if (value->texts.count + value->blobs.count > 0)
        return refuse(error,
                      "Message attribute '%.*s' has list values, which SQS does not support.",
                      SLICE_ARGS(attribute->name));
    if ((is_binary ? value->bytes : value->text).size == 0 ||
        (is_binary ? value->text : value->bytes).size > 0)
        return refuse(error,
                      "Message attribute '%.*s' must contain a non-empty value of type '%.*s', and "
                      "no other.",
                      SLICE_ARGS(attribute->name), SLICE_ARGS(kind));
    if (slice_is(kind, "Number") && !is_number(value->text))
        return refuse(error, "Can't cast the value of message attribute '%.*s' to a number.",
                      SLICE_ARGS(attribute->name));
    if (!is_binary && !message_text_is_allowed(value->text))
        return refuse(error, "Message attribute '%.*s' contains characters that are not allowed.",
                      SLICE_ARGS(attribute->name));
    return 0;
}

static int pack_attributes(const struct list *list, struct arena *arena, struct slice *ret,
                           struct error *error) {
    if (list->count > MESSAGE_ATTRIBUTES_MAX)
        return refuse(error, "Number of message attributes [%zu] exceeds the allowed maximum [%d].",
                      list->count, MESSAGE_ATTRIBUTES_MAX);
    AUTO_BUFFER packed = {0};
    const struct message_attribute *attributes = list->items;
    for (size_t i = 0; i < list->count; i++) {
        int r = check_name(attributes[i].name, error) ?: check_value(&attributes[i], error);
        if (r < 0)
            return r;
        attribute_write(&packed, &attributes[i]);
    }
    *ret = packed.size > 0 ? arena_copy(arena, buffer_slice(&packed)) : SLICE("");
    return 0;
}

static int take_trace_header(const struct list *list, struct message *message,
                             struct error *error) {
    const struct message_attribute *attributes = list->items;
    for (size_t i = 0; i < list->count; i++) {
        if (!slice_is(attributes[i].name, TRACE_HEADER_NAME) ||
            !slice_is(attributes[i].value.type, "String"))
            return refuse(error, "The only message system attribute is " TRACE_HEADER_NAME
                                 ", of type String.");
        message->trace_header = attributes[i].value.text;
    }
    if (message->trace_header.size > 4 * KiB)
        return refuse(error, TRACE_HEADER_NAME " must be at most 4096 bytes.");
    return 0;
}

size_t message_billed_bytes(const struct queue_entry *entry) {
    const struct message_attribute *a = entry->attributes.items;
    size_t bytes = entry->body.size;
    for (size_t i = 0; i < entry->attributes.count; i++)
        bytes +=
            a[i].name.size + a[i].value.type.size + a[i].value.text.size + a[i].value.bytes.size;
    return bytes;
}

static int check_content(const struct queue_entry *entry, const struct queue_settings *settings,
                         struct error *error) {
    if (entry->body.size == 0)
        return error_set(error, FAULT_MISSING_PARAMETER,
                         "The request must contain the parameter MessageBody.");
    if (message_billed_bytes(entry) > (size_t)settings->message_bytes_max.value)
        return refuse(
            error,
            "One or more parameters are invalid. Reason: Message must be shorter than %" PRId64
            " bytes.",
            settings->message_bytes_max.value);
    if (!message_text_is_allowed(entry->body))
        return error_set(error, FAULT_MESSAGE_CONTENTS,
                         "Invalid characters found. Valid unicode characters are #x9 | #xA | #xD | "
                         "#x20 to #xD7FF | #xE000 to #xFFFD | #x10000 to #x10FFFF");
    return 0;
}

static int check_delivery(const struct queue_entry *entry, const struct queue_settings *settings,
                          struct error *error) {
    int64_t delay_s = entry->delay_s.value;
    if (delay_s < 0 || delay_s > DELAY_SECONDS_MAX || (delay_s > 0 && settings->is_fifo.value))
        return refuse(error, "Value %" PRId64 " for parameter DelaySeconds is invalid. Reason: %s.",
                      delay_s,
                      settings->is_fifo.value
                          ? "The request include parameter that is not valid for this queue type"
                          : "DelaySeconds must be >= 0 and <= 900");
    if (entry->deduplication_id.data && !settings->is_fifo.value)
        return refuse(error, "Value for parameter MessageDeduplicationId is invalid. Reason: The "
                             "request include parameter that is not valid for this queue type.");
    return message_check_id(entry->group_id, "MessageGroupId", error)
               ?: message_check_id(entry->deduplication_id, "MessageDeduplicationId", error);
}

int message_compose(const struct queue_entry *entry, const struct queue_settings *settings,
                    struct arena *arena, struct message *ret, struct slice *ret_system_attributes,
                    struct error *error) {
    bool is_fifo = settings->is_fifo.value;
    *ret = (struct message){
        .delay_s =
            is_fifo ? settings->delay_s.value : number_or(entry->delay_s, settings->delay_s.value),
        .group_id = entry->group_id,
        .deduplication_id = entry->deduplication_id,
        .body = entry->body,
    };
    int r = check_content(entry, settings, error);
    if (r == 0)
        r = message_check_ids(entry, settings, error) ?: check_delivery(entry, settings, error);
    if (r == 0)
        r = pack_attributes(&entry->attributes, arena, &ret->attributes, error);
    if (r == 0)
        r = take_trace_header(&entry->system_attributes, ret, error);
    if (r == 0)
        r = pack_attributes(&entry->system_attributes, arena, ret_system_attributes, error);
    if (r < 0)
        return r;
    md5_of(ret->body, ret->body_md5);
    if (is_fifo && !ret->deduplication_id.data)
        ret->deduplication_id = hash_text(ret->body, arena);
    return 0;
}
