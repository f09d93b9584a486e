#include "broker/targets/target.h"

#include "base/clock.h"
#include "broker/targets/aws_error.h"
#include "protocol/json.h"

#define TIMEOUT_SECONDS_MAX 30

extern const struct target_type target_url;
extern const struct target_type target_bus;
extern const struct target_type target_queue;
extern const struct target_type target_api_destination;
extern const struct target_type target_log_group;
extern const struct target_type target_remote_bus;
extern const struct target_type target_remote_queue;
extern const struct target_type target_classic_bus;
extern const struct target_type target_archive;
extern const struct target_type target_remote_classic_bus;
extern const struct target_type target_lambda;
extern const struct target_type target_topic;
extern const struct target_type target_stream;
extern const struct target_type target_firehose;
extern const struct target_type target_workflow;
extern const struct target_type target_gateway;
extern const struct target_type target_universal;

const struct target_type *target_type_of(enum target_kind kind) {
    static const struct target_type *const types[TARGET_UNKNOWN + 1] = {
        [TARGET_URL] = &target_url,
        [TARGET_BUS] = &target_bus,
        [TARGET_QUEUE] = &target_queue,
        [TARGET_API_DESTINATION] = &target_api_destination,
        [TARGET_LOG_GROUP] = &target_log_group,
        [TARGET_REMOTE_BUS] = &target_remote_bus,
        [TARGET_REMOTE_QUEUE] = &target_remote_queue,
        [TARGET_CLASSIC_BUS] = &target_classic_bus,
        [TARGET_ARCHIVE] = &target_archive,
        [TARGET_REMOTE_CLASSIC_BUS] = &target_remote_classic_bus,
        [TARGET_LAMBDA] = &target_lambda,
        [TARGET_TOPIC] = &target_topic,
        [TARGET_STREAM] = &target_stream,
        [TARGET_FIREHOSE] = &target_firehose,
        [TARGET_WORKFLOW] = &target_workflow,
        [TARGET_GATEWAY] = &target_gateway,
        [TARGET_UNIVERSAL] = &target_universal,
    };
    return types[kind];
}

enum target_kind target_kind_at(struct slice target_arn, bool is_remote) {
    enum target_kind kind = target_kind_of(target_arn);
    return !is_remote                   ? kind
           : kind == TARGET_BUS         ? TARGET_REMOTE_BUS
           : kind == TARGET_QUEUE       ? TARGET_REMOTE_QUEUE
           : kind == TARGET_CLASSIC_BUS ? TARGET_REMOTE_CLASSIC_BUS
                                        : kind;
}

const struct target_type *subscriber_target_type(const struct subscriber_record *record) {
    return target_type_of(target_kind_at(record->definition.invoke.target_arn, record->is_remote));
}

struct subscriber_view subscriber_resolve(const struct subscriber_record *record) {
    struct subscriber_view v = record->definition;
    int64_t batch_size = (int64_t)subscriber_target_type(record)->batch_default;
    v.type = slice_or(v.type, SLICE("UNORDERED"));
    v.starting_position = slice_or(v.starting_position, SLICE("LATEST"));
    v.state = slice_or(v.state, SLICE("RUNNING"));
    if (v.filters.set)
        v.filters.language = SLICE("EVENT_BRIDGE_PATTERN");
    v.batch = (struct batch_configuration){true, NUMBER(number_or(v.batch.size, batch_size)),
                                           NUMBER(number_or(v.batch.window_s, 0))};
    v.retry = (struct retry_policy){
        true, NUMBER(number_or(v.retry.attempts, RETRY_ATTEMPTS_DEFAULT)),
        NUMBER(number_or(v.retry.age_s, EVENT_AGE_SECONDS_DEFAULT)), SLICE("ALL")};
    if (target_kind_of(v.invoke.target_arn) != TARGET_UNIVERSAL)
        v.transformer = (struct transformer){true, slice_or(v.transformer.type, SLICE("RAW")),
                                             v.transformer.jsonata};
    return v;
}

void shipment_fail(struct shipment *s, enum call_verdict verdict, const char *code,
                   const char *format, ...) {
    struct call_result result = {.verdict = verdict, .code = code};
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(result.cause, sizeof result.cause, format, arguments);
    va_end(arguments);
    text_mend_utf8(result.cause);
    s->on_done(s, &result);
}

void shipment_free(struct shipment *s) {
    screening_drop(&s->screening);
    buffer_free(&s->body);
    buffer_free(&s->reply);
    arena_free(&s->arena);
}

void shipment_cancel(struct shipment *s) {
    if (s->type->cancel)
        s->type->cancel(s);
    else
        http_post_cancel(&s->post);
}

struct call_result call_failure(enum call_verdict verdict, const char *code, const char *cause,
                                struct slice words) {
    struct call_result result = {.verdict = verdict, .code = code};
    g_strlcpy(result.cause, cause, sizeof result.cause);
    call_result_quote(&result, words);
    return result;
}

void shipment_refuse_entry(struct shipment *s, size_t index, struct slice code,
                           struct slice message) {
    struct slice words = arena_printf(&s->arena, "%.*s%s%.*s", SLICE_ARGS(code),
                                      code.size && message.size ? ": " : "", SLICE_ARGS(message));
    struct call_result meaning = {.verdict = CALL_REFUSED};
    aws_error_judge(&(struct aws_error){.name = code}, &meaning);
    struct call_result *failure = ARENA_NEW(&s->arena, struct call_result, 1);
    *failure = call_failure(meaning.verdict, "PARTIAL_BATCH_FAILURE",
                            "the target refused the entry", words);
    s->items[index].failure = failure;
}

void shipment_hash_event_ids(const struct shipment *s, crypto_generichash_state *state) {
    for (size_t i = 0; i < s->count; i++) {
        char id[UUID_CHARS];
        event_ids_write(s->view->ids, ID_EVENT, s->view->bus, &s->items[i].record->offset, 1, &id);
        crypto_generichash_update(state, (const uint8_t *)id, sizeof id);
    }
}

void consignment_add_json(struct buffer *out, const struct consignment *item) {
    if (item->form == PAYLOAD_BYTES) {
        buffer_add_byte(out, '"');
        text_add_base64(out, item->payload);
        buffer_add_byte(out, '"');
    } else if (item->form == PAYLOAD_JSON || json_is_valid(item->payload)) {
        buffer_add(out, item->payload);
    } else {
        text_add_json_string(out, item->payload);
    }
}

size_t consignment_json_size(const struct consignment *item) {
    if (item->form == PAYLOAD_JSON)
        return item->payload.size + 1;
    if (item->form == PAYLOAD_BYTES)
        return (item->payload.size + 2) / 3 * 4 + strlen("\"\",");
    AUTO_BUFFER json = {0};
    consignment_add_json(&json, item);
    return json.size + 1;
}

void shipment_add_payloads(struct buffer *out, const struct shipment *s, bool must_be_json) {
    if (!s->is_array && !must_be_json && s->items->form == PAYLOAD_TEXT) {
        buffer_add(out, s->items->payload);
        return;
    }
    size_t size = s->count + 1;
    for (size_t i = 0; i < s->count; i++)
        size += s->items[i].payload.size;
    buffer_reserve(out, size);
    for (size_t i = 0; i < s->count; i++) {
        if (s->is_array)
            buffer_add_byte(out, i == 0 ? '[' : ',');
        consignment_add_json(out, &s->items[i]);
    }
    if (s->is_array)
        buffer_add_byte(out, ']');
}

int64_t invocation_timeout_ms(struct slice seconds) {
    g_autofree char *text = g_strndup(seconds.data ?: "", seconds.size);
    char *end;
    double value = g_ascii_strtod(text, &end);
    if (end == text || *end || !(value < TIMEOUT_SECONDS_MAX))
        return TIMEOUT_SECONDS_MAX * SECOND_MS;
    return (int64_t)(MAX(value, 1) * SECOND_MS);
}

int invocation_timeout_check(struct slice seconds, struct error *error) {
    uint64_t value;
    if (!seconds.data || is_expression(seconds) ||
        (text_parse_decimal(seconds, &value) && value >= 1 && value <= TIMEOUT_SECONDS_MAX))
        return 0;
    return error_set(error, FAULT_INVALID_INPUT,
                     "InvocationTimeoutSeconds must be a whole number from 1 to %d",
                     TIMEOUT_SECONDS_MAX);
}
