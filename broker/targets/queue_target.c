#include "broker/targets/queue_target.h"

#include <sodium.h>

#include "broker/state/account.h"

static int decode_attributes(const struct list *given, struct arena *arena, struct list *ret,
                             struct error *error) {
    struct message_attribute *items = ARENA_NEW(arena, struct message_attribute, given->count);
    *ret = LIST(items, given->count);
    for (size_t i = 0; i < given->count; i++) {
        items[i] = ((const struct message_attribute *)given->items)[i];
        struct attribute_value *value = &items[i].value;
        struct slice text = value->bytes;
        uint8_t *bytes = arena_alloc(arena, text.size);
        if (text.size > 0 &&
            sodium_base642bin(bytes, text.size, text.data, text.size, NULL, &value->bytes.size,
                              NULL, sodium_base64_VARIANT_ORIGINAL) != 0)
            return error_set(error, FAULT_INVALID_INPUT, "A BinaryValue must be base64.");
        value->bytes.data = text.data ? (const char *)bytes : NULL;
    }
    return 0;
}

int queue_target_read_parameters(const struct queue_parameters *p, struct arena *arena,
                                 struct queue_entry *ret, struct error *error) {
    uint64_t delay_s = 0;
    int r = 0;
    if (p->delay_s.size > 0 &&
        (!text_parse_decimal(p->delay_s, &delay_s) || delay_s > DELAY_SECONDS_MAX))
        r = error_set(error, FAULT_INVALID_INPUT,
                      "DelaySeconds must be a whole number from 0 to 900.");
    *ret = (struct queue_entry){
        .group_id = p->group_id,
        .deduplication_id = p->deduplication_id,
        .delay_s = {p->delay_s.size > 0, (int64_t)delay_s},
    };
    if (r == 0)
        r = decode_attributes(&p->attributes, arena, &ret->attributes, error);
    return r ?: decode_attributes(&p->system_attributes, arena, &ret->system_attributes, error);
}

int queue_target_check_arn(const struct target_check *c, struct slice text, struct error *error) {
    struct arn arn = arn_split(text);
    if (!queue_name_is_valid(arn.resource))
        return error_set(error, FAULT_INVALID_INPUT, "%.*s is not the ARN of a queue",
                         SLICE_ARGS(text));
    if (!slice_equal(arn.account, c->account))
        return error_set(error, FAULT_INVALID_INPUT,
                         "Target resource account (%.*s) must match the subscriber account (%.*s). "
                         "A target elsewhere needs an entry in the broker's --targets.",
                         SLICE_ARGS(arn.account), SLICE_ARGS(c->account));
    g_autoptr(Resource) queue = catalog_find_arn(c->catalog, text);
    if (queue || (slice_is(arn.partition, "aws") && slice_equal(arn.region, c->region)))
        return 0;
    return error_set(error, FAULT_INVALID_INPUT,
                     "%.*s is not a queue of this broker, whose region is %.*s. A target elsewhere "
                     "needs an entry in its --targets.",
                     SLICE_ARGS(text), SLICE_ARGS(c->region));
}

int queue_target_check_parameters(const struct invoke_configuration *given, struct error *error) {
    AUTO_ARENA arena = {0};
    struct invoke_configuration invoke = parameters_with_stand_ins(given, &arena);
    struct queue_settings settings = queue_settings_default(queue_name_is_fifo(invoke.target_arn));
    struct queue_entry entry;
    struct error cause;
    int r = queue_target_read_parameters(&invoke.queue, &arena, &entry, &cause);
    entry.body = SLICE("{}");
    if (settings.is_fifo.value) {
        entry.group_id = slice_or(entry.group_id, SLICE("-"));
        entry.deduplication_id = slice_or(entry.deduplication_id, SLICE("-"));
    }
    if (r == 0)
        r = message_compose(&entry, &settings, &arena, &(struct message){0}, &(struct slice){0},
                            &cause);
    return r < 0 ? error_set(error, FAULT_INVALID_INPUT,
                             "SqsParameters do not make a valid message: %s", cause.text)
                 : 0;
}

static int check(const struct target_check *c, struct error *error) {
    return queue_target_check_arn(c, c->invoke->target_arn, error)
               ?: queue_target_check_parameters(c->invoke, error);
}

struct slice queue_target_group_id(const struct shipment *s, const struct consignment *item,
                                   struct arena *arena) {
    struct buffer *text = &s->context->scratch;
    struct event event;
    event_read(item->record, &event);
    text->size = 0;
    event_add_group_id(text, &event, s->view);
    return message_group_for(buffer_slice(text), item->record->publisher,
                             s->subscriber->record.account, arena);
}

struct slice queue_target_body(const struct shipment *s, const struct consignment *item,
                               struct arena *arena) {
    if (item->form == PAYLOAD_JSON && !s->is_raw)
        return message_body_for_json(item->payload, arena);
    if (item->form != PAYLOAD_BYTES)
        return item->payload;
    struct buffer *text = &s->context->scratch;
    text->size = 0;
    text_add_base64(text, item->payload);
    return arena_copy(arena, buffer_slice(text));
}

/* The event's own id is never taken for a duplicate: the journal already makes this exactly once,
 * and a seek or redrive is meant. -EMSGSIZE: the event is too large. -E2BIG: the command is. */
static int add_event(struct shipment *s, struct publish_writer *writer,
                     const struct queue_settings *settings, struct queue_entry entry,
                     const struct consignment *item, struct error *error) {
    AUTO_ARENA arena = {0};
    bool deduplicates = entry.deduplication_id.data;
    if (settings->is_fifo.value && !entry.group_id.data)
        entry.group_id = queue_target_group_id(s, item, &arena);
    if (settings->is_fifo.value && !deduplicates)
        entry.deduplication_id =
            event_id_text(s->view->ids, s->view->bus, item->record->offset, &arena);
    entry.body = queue_target_body(s, item, &arena);
    struct message message;
    int r = message_compose(&entry, settings, &arena, &message, &(struct slice){0}, error);
    if (r == 0 && s->subscriber->record.subscriber.part.set) {
        struct event event;
        event_read(item->record, &event);
        if (message_text_is_allowed(event.history.trace_header))
            message.trace_header = slice_unless_empty(event.history.trace_header);
    }
    if (r == 0)
        publish_add_message(writer, settings, &message, deduplicates);
    if (message_billed_bytes(&entry) > (size_t)settings->message_bytes_max.value)
        return -EMSGSIZE;
    return publish_size(writer) > FORWARD_BYTES_MAX ? -E2BIG : r;
}

int queue_authorize(struct catalog *catalog, const struct resource *subscriber,
                    const struct resource *queue, const char *verb, struct error *error) {
    g_autoptr(Resource) account = catalog_find_account(catalog, subscriber->record.account);
    struct caller caller = caller_of_subscriber(subscriber, account);
    AUTO_ARENA arena = {0};
    struct permit permit = {&caller,
                            &(struct facts){0},
                            SLICE("sqs"),
                            slice_from_string(verb),
                            .is_grantable = true,
                            .arena = &arena};
    permit_aim(&permit, queue);
    return permit_check(&permit, error);
}

static bool write_events(struct shipment *s, struct buffer *command,
                         struct call_result *ret_failure) {
    struct catalog *catalog = s->context->catalog;
    g_autoptr(Resource) queue = catalog_find_arn(catalog, s->items->invoke->target_arn);
    struct error error;
    if (!queue || queue_authorize(catalog, s->subscriber, queue, "SendMessage", &error) < 0) {
        *ret_failure = call_failure(CALL_REFUSED, queue ? "ACCESS_DENIED" : "RESOURCE_NOT_FOUND",
                                    queue ? "the target queue's policy denies sqs:SendMessage"
                                          : "the target queue does not exist",
                                    SLICE(""));
        return false;
    }
    struct publish_writer writer = forward_begin(s, queue, command, false);
    struct queue_entry entry;
    int r = 0;
    for (const struct consignment *item = s->items; r == 0 && item < s->items + s->count; item++) {
        if (item == s->items || item->invoke != item[-1].invoke)
            r = queue_target_read_parameters(&item->invoke->queue, &s->arena, &entry, &error);
        if (r == 0)
            r = add_event(s, &writer, &queue->record.queue.settings, entry, item, &error);
    }
    if (r == 0)
        return forward_end(&writer, queue, ret_failure);
    *ret_failure = r == -E2BIG || r == -EMSGSIZE
                       ? call_failure(CALL_HOPELESS, "REQUEST_TOO_LARGE",
                                      "the event is too large for the queue", SLICE(""))
                       : call_failure(CALL_HOPELESS, "CUSTOMER_VALIDATION",
                                      "it makes no valid message", slice_from_string(error.text));
    ret_failure->blames_one = r == -EMSGSIZE;
    return false;
}

const struct target_type target_queue = {
    .batch_default = QUEUE_BATCH_MAX,
    .batch_max = QUEUE_BATCH_MAX,
    .batch_unseen = PUBLISH_ENTRIES_MAX,
    .bytes_max = FORWARD_BYTES_MAX,
    .check = check,
    .write = write_events,
};
