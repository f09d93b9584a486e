#include "broker/targets/forward.h"

#include "base/varint.h"
#include "broker/state/account.h"
#include "broker/state/publish_screen.h"
#include "protocol/json.h"

#define METADATA_BYTES_MAX (64 * KiB)

/* The parameters go into a publish, so they must pass for one. */
static int check_as_publish(const struct invoke_configuration *invoke, struct error *error) {
    struct raw_entry entry = {true, SLICE(""), invoke->bus.metadata, invoke->bus.system};
    entry.system.set = true;
    entry.system.content_type = event_content_type(EVENT_JSON);
    struct publish_request request = {.bus_arn = invoke->target_arn, .entries = LIST(&entry, 1)};
    struct error cause;
    if (shape_validate(operation_put_raw_events.input, &request, &cause) == 0)
        return 0;
    const char *member = strstr(cause.text, " at '");
    return error_set(error, FAULT_INVALID_INPUT,
                     "TargetArn and EventBusV2Parameters do not make a valid publish: the value%s",
                     member ? member : "");
}

int forward_check_parameters(const struct invoke_configuration *invoke, struct error *error) {
    const struct bus_parameters *p = &invoke->bus;
    const struct slice *texts = p->metadata.items; /* A pair is two slices. */
    size_t bytes = 0;
    for (size_t i = 0; i < 2 * p->metadata.count; i++)
        bytes += texts[i].size;
    if (bytes > METADATA_BYTES_MAX)
        return error_set(error, FAULT_INVALID_INPUT,
                         "EventBusV2Parameters.Metadata must total at most %zu bytes",
                         METADATA_BYTES_MAX);
    return check_as_publish(invoke, error);
}

int forward_check_other_bus(const struct target_check *c, struct error *error) {
    if (!slice_equal(c->invoke->target_arn, c->definition->bus_arn))
        return 0;
    return error_set(error, FAULT_INVALID_INPUT,
                     "TargetArn must not be the subscriber's own event bus");
}

int forward_check_raw(const struct target_check *c, struct error *error) {
    if (slice_is(slice_or(c->definition->transformer.type, SLICE("RAW")), "RAW"))
        return 0;
    return error_set(error, FAULT_INVALID_INPUT,
                     "A classic event bus as a target allows only the Transformer Type RAW");
}

static int check(const struct target_check *c, struct error *error) {
    AUTO_ARENA arena = {0};
    struct invoke_configuration invoke = parameters_with_stand_ins(c->invoke, &arena);
    return forward_check_other_bus(c, error) ?: forward_check_parameters(&invoke, error);
}

static enum event_kind kind_of(const struct shipment *s, const struct event *event) {
    return !s->is_raw                      ? EVENT_JSON
           : event->kind == EVENT_ENVELOPE ? EVENT_FORWARDED_ENVELOPE
                                           : event->kind;
}

struct event_origin forward_origin(struct shipment *s, const struct event *event) {
    struct buffer *trail = &s->context->scratch;
    trail->size = 0;
    buffer_add(trail, event->trail);
    varint_add(trail, s->view->bus);
    return (struct event_origin){buffer_slice(trail), event->record->offset, event->source,
                                 event->detail_type};
}

static void add_event(struct shipment *s, struct publish_writer *writer,
                      const struct consignment *item, const struct event *event) {
    AUTO_BUFFER text = {0};
    if (item->form == PAYLOAD_TEXT)
        consignment_add_json(&text, item);
    struct event_origin origin = forward_origin(s, event);
    const struct bus_parameters *p = &item->invoke->bus;
    struct raw_entry entry = {true,
                              item->form == PAYLOAD_TEXT ? buffer_slice(&text) : item->payload,
                              p->metadata, p->system};
    publish_add_raw(writer, kind_of(s, event), &entry, &origin);
}

/* As the target bus would store the event. A service's or a partner's counts as PutEvents. */
static void tell_facts(const struct shipment *s, const struct consignment *item,
                       struct event_facts *ret) {
    struct event event;
    event_read(item->record, &event);
    bool is_sourced = s->is_raw && slice_starts_with(event.source, SLICE("aws."));
    *ret = (struct event_facts){
        .source = is_sourced ? event.source : (struct slice){0},
        .detail_type = is_sourced ? event.detail_type : (struct slice){0},
        .content_type = event_content_type(kind_of(s, &event)),
        .aws_source = s->is_raw ? event.source : (struct slice){0},
        .aws_detail_type = s->is_raw ? event.detail_type : (struct slice){0},
        .metadata = item->invoke->bus.metadata,
    };
}

static bool same_facts(const struct event_facts *a, const struct event_facts *b) {
    return a->content_type.data == b->content_type.data && a->metadata.items == b->metadata.items &&
           slice_equal(a->source, b->source) && slice_equal(a->detail_type, b->detail_type) &&
           slice_equal(a->aws_source, b->aws_source) &&
           slice_equal(a->aws_detail_type, b->aws_detail_type) &&
           !a->aws_source.data == !b->aws_source.data;
}

/* NULL, or the action that is denied. A bus that does not exist in another account refuses as one
 * that does. */
static const char *find_denial(const struct shipment *s, const struct resource *bus,
                               fact_teller *tell) {
    struct slice arn = s->items->invoke->target_arn;
    g_autoptr(Resource) account =
        catalog_find_account(s->context->catalog, s->subscriber->record.account);
    struct caller caller = caller_of_subscriber(s->subscriber, account);
    struct facts facts = {.publishes = true};
    AUTO_ARENA arena = {0};
    struct permit permit = {
        .caller = &caller,
        .facts = &facts,
        .service = SLICE("events"),
        .arn = arn,
        .owner = arn_account(arn),
        .is_grantable = true,
        .is_granted = s->subscriber->record.subscriber.part.role == RESOURCE_SOURCE,
        .arena = &arena,
    };
    if (bus)
        permit_aim(&permit, bus);
    if (!permit.policies[0] && !permit.policies[1] && slice_equal(permit.owner, caller.account))
        return NULL;
    struct error error;
    for (size_t i = 0; i < s->count; i++) {
        struct event_facts last = facts.event;
        tell(s, &s->items[i], &facts.event);
        struct slice verb = facts.event.source.data ? SLICE("PutEvents") : SLICE("PutRawEvents");
        bool is_new_verb = !slice_equal(verb, permit.verb);
        permit.verb = verb;
        if (!is_new_verb && (!permit_depends_on_event(&permit) || same_facts(&last, &facts.event)))
            continue;
        if ((is_new_verb ? permit_check : permit_check_again)(&permit, &error) < 0)
            return verb.data;
    }
    return NULL;
}

struct resource *forward_find_bus(const struct shipment *s, fact_teller *tell,
                                  struct call_result *ret_failure) {
    g_autoptr(Resource) bus = catalog_find_arn(s->context->catalog, s->items->invoke->target_arn);
    const char *verb = tell ? find_denial(s, bus, tell) : NULL;
    if (verb) {
        *ret_failure = (struct call_result){.verdict = CALL_REFUSED, .code = "ACCESS_DENIED"};
        g_snprintf(ret_failure->cause, sizeof ret_failure->cause,
                   "the target bus does not allow events:%s for this subscriber and event", verb);
        return NULL;
    }
    if (!bus)
        *ret_failure = call_failure(CALL_REFUSED, "RESOURCE_NOT_FOUND",
                                    "the target bus does not exist", SLICE(""));
    return g_steal_pointer(&bus);
}

bool forward_end(struct publish_writer *writer, const struct resource *target,
                 struct call_result *ret_failure) {
    struct error error;
    if (publish_end(writer, target->log, &error) == 0)
        return true;
    *ret_failure = (struct call_result){.verdict = CALL_UNREACHABLE,
                                        .code = "KMS_INVALID_STATE",
                                        .cause = "the target's key is missing from the keyring"};
    return false;
}

struct publish_writer forward_begin(struct shipment *s, const struct resource *target,
                                    struct buffer *command, bool deduplicates_content) {
    const struct resource_record *subscriber = &s->subscriber->record;
    struct publish_writer writer = {
        .command = command,
        .bodies = &s->body,
        .hash_key = s->context->hash_key,
        .publisher = {subscriber->account, subscriber->arn, SLICE("")},
        .deduplicates_content = deduplicates_content,
    };
    publish_begin(&writer, COMMAND_FORWARD, target->record.number, s->count);
    return writer;
}

bool forward_give_up(struct call_result *ret, const char *code, const char *cause,
                     const char *words) {
    *ret = call_failure(CALL_HOPELESS, code, cause, slice_from_string(words));
    ret->leaves_no_gap = g_str_equal(code, "LOOP_DETECTED");
    return false;
}

bool forward_screen(struct shipment *s, struct publish_writer *writer, struct resource *bus,
                    struct call_result *ret_failure) {
    if (!publish_screen(&s->screening, writer, bus, s->view->ids, &s->arena))
        return false;
    const struct slice *reason = s->screening.reasons;
    if (!reason)
        return true;
    while (!reason->data)
        reason++;
    if (s->count == 1) /* A larger call is split, and its events come again. */
        contract_count_rejection(bus->contract);
    return forward_give_up(ret_failure, "CONTRACT_VIOLATION",
                           "the target bus's contract rejects the event", reason->data);
}

static bool write_events(struct shipment *s, struct buffer *command,
                         struct call_result *ret_failure) {
    const struct invoke_configuration *invoke = s->items->invoke;
    g_autoptr(Resource) bus = forward_find_bus(s, tell_facts, ret_failure);
    if (!bus)
        return false;
    struct publish_writer writer = forward_begin(s, bus, command, invoke->bus.deduplication.set);
    for (const struct consignment *item = s->items; item < s->items + s->count; item++) {
        struct event event;
        struct error error;
        event_read(item->record, &event);
        if (varints_contain(event.trail, bus->record.number))
            return forward_give_up(ret_failure, "LOOP_DETECTED",
                                   "the event has already passed through the target bus", "");
        if ((!s->memo && forward_check_parameters(item->invoke, &error) < 0) ||
            (!s->is_raw && item->form == PAYLOAD_JSON &&
             json_check(item->payload, &s->context->scratch, &error) < 0))
            return forward_give_up(ret_failure, "CUSTOMER_VALIDATION", "it makes no valid publish",
                                   error.text);
        add_event(s, &writer, item, &event);
        if (publish_size(&writer) > FORWARD_BYTES_MAX)
            return forward_give_up(ret_failure, "REQUEST_TOO_LARGE",
                                   "the event is too large for a bus", "");
    }
    return forward_screen(s, &writer, bus, ret_failure) && forward_end(&writer, bus, ret_failure);
}

const struct target_type target_bus = {
    .batch_default = BUS_BATCH_SIZE_DEFAULT,
    .batch_max = PUBLISH_ENTRIES_MAX,
    .bytes_max = FORWARD_BYTES_MAX,
    .check = check,
    .write = write_events,
};

struct call_result forward_result(const struct error *outcome) {
    /* A target that has just been deleted is missed by the next try. */
    if (outcome->code == FAULT_LIMIT_EXCEEDED)
        return (struct call_result){.verdict = CALL_UNREACHABLE,
                                    .code = "THROTTLING",
                                    .cause = "the target's account has used up its storage quota"};
    return (struct call_result){.verdict = outcome->code ? CALL_NOT_MADE : CALL_SUCCEEDED};
}
