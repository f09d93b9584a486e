#include "broker/model/queue_settings.h"

#include <inttypes.h>
#include <yyjson.h>

#include "base/text.h"
#include "protocol/json.h"

#define ATTRIBUTE_BYTES_MAX (32 * KiB)
#define RECEIVE_COUNT_MAX 1000
#define ALLOWED_SOURCES_MAX 10

/* clang-format off */
static const struct shape visibility = INTEGER_OF(.max = VISIBILITY_SECONDS_MAX);
static const struct shape retention = INTEGER_OF(.min = 60, .max = 1209600);
static const struct shape message_bytes = INTEGER_OF(.min = KiB, .max = MESSAGE_BYTES_MAX);
static const struct shape delay = INTEGER_OF(.max = DELAY_SECONDS_MAX);
static const struct shape wait = INTEGER_OF(.max = WAIT_SECONDS_MAX);
static const struct shape key_reuse = INTEGER_OF(.min = 60, .max = 86400);
static const struct shape scope = ENUM_OF("queue", "messageGroup");
static const struct shape throughput = ENUM_OF("perQueue", "perMessageGroupId");

/* An attribute's stored name is its own. Those in lower case are derived. */
const struct shape shape_queue_settings = STRUCTURE_OF(struct queue_settings,
    OPTIONAL(visibility_s, "VisibilityTimeout", visibility),
    OPTIONAL(retention_s, "MessageRetentionPeriod", retention),
    OPTIONAL(message_bytes_max, "MaximumMessageSize", message_bytes),
    OPTIONAL(delay_s, "DelaySeconds", delay),
    OPTIONAL(wait_s, "ReceiveMessageWaitTimeSeconds", wait),
    OPTIONAL(is_encrypted, "SqsManagedSseEnabled", shape_boolean),
    OPTIONAL(key_reuse_s, "KmsDataKeyReusePeriodSeconds", key_reuse),
    OPTIONAL(key_id, "KmsMasterKeyId", shape_string),
    OPTIONAL(policy, "Policy", shape_string),
    OPTIONAL(redrive_policy, "RedrivePolicy", shape_string),
    OPTIONAL(redrive_allow_policy, "RedriveAllowPolicy", shape_string),
    OPTIONAL(is_fifo, "FifoQueue", shape_boolean),
    OPTIONAL(deduplicates_content, "ContentBasedDeduplication", shape_boolean),
    OPTIONAL(deduplication_scope, "DeduplicationScope", scope),
    OPTIONAL(throughput_limit, "FifoThroughputLimit", throughput),
    OPTIONAL(dead_letter_arn, "dead_letter_arn", shape_string),
    OPTIONAL(receive_count_max, "receive_count_max", shape_integer));
/* clang-format on */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(yyjson_doc, yyjson_doc_free)

bool queue_name_is_valid(struct slice name) {
    size_t stem_size = name.size - (queue_name_is_fifo(name) ? strlen(".fifo") : 0);
    return name.size <= QUEUE_NAME_BYTES_MAX && is_plain_name(slice_make(name.data, stem_size));
}

struct queue_settings queue_settings_default(bool is_fifo) {
    struct queue_settings s = {
        .set = true,
        .visibility_s = NUMBER(30),
        .retention_s = NUMBER(345600),
        .message_bytes_max = NUMBER(MESSAGE_BYTES_MAX),
        .delay_s = NUMBER(0),
        .wait_s = NUMBER(0),
        .is_encrypted = NUMBER(true),
    };
    if (is_fifo) {
        s.is_fifo = NUMBER(true);
        s.deduplicates_content = NUMBER(false);
        s.deduplication_scope = SLICE("queue");
        s.throughput_limit = SLICE("perQueue");
    }
    return s;
}

static bool is_attribute(const struct field *f) {
    return f && f->shape && g_ascii_isupper(f->name.data[0]);
}

/* NULL if a queue of that kind has no such attribute. */
static const struct field *find_attribute(struct slice name, bool is_fifo) {
    const struct field *f = shape_find_field(&shape_queue_settings, name);
    return is_attribute(f) && (is_fifo || f->offset < offsetof(struct queue_settings, is_fifo))
               ? f
               : NULL;
}

bool queue_settings_knows(struct slice attribute_name, bool is_fifo) {
    return find_attribute(attribute_name, is_fifo);
}

static int bad_value(struct error *error, const char *name, const char *reason) {
    return error_set(error, FAULT_ATTRIBUTE_VALUE,
                     "Invalid value for the parameter %s. Reason: %s.", name, reason);
}

static int parse_value(const struct field *f, struct slice text, void *ret, struct error *error) {
    const struct shape *shape = f->shape;
    uint64_t number;
    if (shape->kind == SHAPE_BOOLEAN) {
        *(struct number *)ret = NUMBER(slice_is_folded(text, "true"));
        if (!slice_is_folded(text, "true") && !slice_is_folded(text, "false"))
            return bad_value(error, f->name.data, "It must be true or false");
    } else if (shape == &key_reuse && text.size == 0) {
        *(struct number *)ret = NUMBER(0); /* Which clears it. */
    } else if (shape->kind == SHAPE_INTEGER) {
        if (!text_parse_decimal(text, &number) || number < (uint64_t)shape->min ||
            number > (uint64_t)shape->max) {
            g_autofree char *range = g_strdup_printf(
                "It must be a whole number from %" PRId64 " to %" PRId64, shape->min, shape->max);
            return bad_value(error, f->name.data, range);
        }
        *(struct number *)ret = NUMBER((int64_t)number);
    } else if (shape->choices && !slice_is(text, shape->choices[0]) &&
               !slice_is(text, shape->choices[1])) {
        g_autofree char *choice =
            g_strdup_printf("It must be %s or %s", shape->choices[0], shape->choices[1]);
        return bad_value(error, f->name.data, choice);
    } else if (text.size > ATTRIBUTE_BYTES_MAX) {
        return bad_value(error, f->name.data, "It must be at most 32768 bytes");
    } else {
        *(struct slice *)ret = text;
    }
    return 0;
}

/* NULL unless it is a JSON object. */
static yyjson_doc *read_object(struct slice text) {
    yyjson_doc *doc = yyjson_read(text.data, text.size, 0);
    if (doc && !yyjson_is_obj(yyjson_doc_get_root(doc)))
        g_clear_pointer(&doc, yyjson_doc_free);
    return doc;
}

static yyjson_val *member_of(yyjson_doc *doc, const char *name) {
    return yyjson_obj_get(yyjson_doc_get_root(doc), name);
}

static int bad_policy(struct error *error, const char *name, const char *reason) {
    return error_set(error, FAULT_INVALID_INPUT, "Value for parameter %s is invalid. Reason: %s.",
                     name, reason);
}

static int parse_redrive_policy(struct queue_settings *s, struct arena *arena,
                                struct error *error) {
    s->dead_letter_arn = SLICE("");
    if (s->redrive_policy.size == 0)
        return 0;
    g_autoptr(yyjson_doc) doc = read_object(s->redrive_policy);
    if (!doc)
        return bad_policy(error, "RedrivePolicy", "Redrive policy is not a valid JSON map");
    s->dead_letter_arn = arena_copy(arena, json_string(member_of(doc, "deadLetterTargetArn")));
    yyjson_val *count = member_of(doc, "maxReceiveCount");
    if (s->dead_letter_arn.size == 0 || !count || yyjson_obj_size(yyjson_doc_get_root(doc)) != 2)
        return bad_policy(error, "RedrivePolicy",
                          "It must have deadLetterTargetArn and maxReceiveCount, and nothing else");
    uint64_t number = yyjson_is_uint(count) ? yyjson_get_uint(count) : 0;
    if ((yyjson_is_str(count) && !text_parse_decimal(json_string(count), &number)) || number < 1 ||
        number > RECEIVE_COUNT_MAX)
        return bad_policy(error, "RedrivePolicy",
                          "Invalid value for maxReceiveCount: valid values are from 1 to 1000 both "
                          "inclusive");
    s->receive_count_max = NUMBER((int64_t)number);
    return 0;
}

static int check_allow_policy(struct slice text, struct error *error) {
    g_autoptr(yyjson_doc) doc = read_object(text);
    struct slice permission = json_string(member_of(doc, "redrivePermission"));
    yyjson_val *sources = member_of(doc, "sourceQueueArns");
    size_t count = yyjson_arr_size(sources);
    if (slice_is(permission, "byQueue") ? count >= 1 && count <= ALLOWED_SOURCES_MAX
        : slice_is(permission, "allowAll") || slice_is(permission, "denyAll") ? count == 0
                                                                              : false)
        return 0;
    return bad_policy(error, "RedriveAllowPolicy",
                      "Its redrivePermission must be allowAll, denyAll, or byQueue with 1 to 10 "
                      "sourceQueueArns");
}

bool queue_settings_allow_source(const struct queue_settings *settings, struct slice source_arn) {
    if (!settings->redrive_allow_policy.data)
        return true;
    g_autoptr(yyjson_doc) doc = read_object(settings->redrive_allow_policy);
    bool allows = slice_is(json_string(member_of(doc, "redrivePermission")), "allowAll");
    yyjson_arr_iter each = yyjson_arr_iter_with(member_of(doc, "sourceQueueArns"));
    for (yyjson_val *source; (source = yyjson_arr_iter_next(&each));)
        allows |= slice_equal(json_string(source), source_arn);
    return allows;
}

int queue_settings_parse(const struct list *attributes, bool is_fifo, struct arena *arena,
                         struct queue_settings *ret, struct error *error) {
    const struct pair *pairs = attributes->items;
    *ret = (struct queue_settings){.set = true};
    int r = 0;
    for (size_t i = 0; r == 0 && i < attributes->count; i++) {
        const struct field *f = find_attribute(pairs[i].key, is_fifo);
        if (!f)
            return error_set(error, FAULT_ATTRIBUTE_NAME, "Unknown Attribute %.*s.",
                             SLICE_ARGS(pairs[i].key));
        r = parse_value(f, slice_or(pairs[i].value, SLICE("")), (char *)ret + f->offset, error);
    }
    if (r == 0 && ret->is_fifo.set && !ret->is_fifo.value)
        r = bad_value(error, "FifoQueue", "Modifying queue type is not supported");
    if (r == 0 && ret->redrive_policy.data)
        r = parse_redrive_policy(ret, arena, error);
    if (r == 0 && ret->redrive_allow_policy.size > 0)
        r = check_allow_policy(ret->redrive_allow_policy, error);
    return r;
}

static const void *member_at(const struct queue_settings *settings, const struct field *f) {
    return (const char *)settings + f->offset;
}

void queue_settings_describe(const struct queue_settings *settings, struct arena *arena,
                             GArray *pairs) {
    for (const struct field *f = shape_queue_settings.fields; is_attribute(f); f++) {
        const struct number *number = member_at(settings, f);
        if (!shape_is_set(f->shape, number))
            continue;
        struct pair pair = {f->name, number->value ? SLICE("true") : SLICE("false")};
        if (f->shape->kind == SHAPE_STRING)
            pair.value = *(const struct slice *)member_at(settings, f);
        else if (f->shape->kind == SHAPE_INTEGER)
            pair.value = arena_printf(arena, "%" PRId64, number->value);
        g_array_append_val(pairs, pair);
    }
}

void queue_settings_merge(struct queue_settings *settings, const struct queue_settings *change) {
    for (const struct field *f = shape_queue_settings.fields; f->shape; f++) {
        const struct slice *text = member_at(change, f);
        char *member = (char *)settings + f->offset;
        if (shape_is_set(f->shape, text))
            memcpy(member, text, shape_size(f->shape));
        if (f->shape->kind == SHAPE_STRING && text->data && text->size == 0)
            memset(member, 0, sizeof *text);
    }
    settings->key_reuse_s.set = settings->key_reuse_s.value > 0;
}

static bool same_json(struct slice a, struct slice b) {
    g_autoptr(yyjson_doc) left = read_object(a);
    g_autoptr(yyjson_doc) right = read_object(b);
    return left && right && yyjson_equals(yyjson_doc_get_root(left), yyjson_doc_get_root(right));
}

struct slice queue_settings_find_difference(const struct queue_settings *settings,
                                            const struct queue_settings *change) {
    for (const struct field *f = shape_queue_settings.fields; f->shape; f++) {
        /* A redrive policy counts by what is derived from it. */
        if (!shape_is_set(f->shape, member_at(change, f)) ||
            f->offset == offsetof(struct queue_settings, redrive_policy))
            continue;
        const struct slice *texts[] = {member_at(settings, f), member_at(change, f)};
        const struct number *numbers[] = {member_at(settings, f), member_at(change, f)};
        if (f->shape->kind == SHAPE_STRING
                ? !slice_equal(*texts[0], *texts[1]) && !same_json(*texts[0], *texts[1])
                : (!numbers[0]->set && f->shape != &key_reuse) ||
                      numbers[0]->value != numbers[1]->value)
            return is_attribute(f) ? f->name : SLICE("RedrivePolicy");
    }
    return (struct slice){0};
}
