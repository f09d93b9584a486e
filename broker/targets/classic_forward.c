/* A classic bus of this broker as a target, or an archive. As with any forward, each event arrives
 * exactly once. What it keeps of its past depends on whom the subscriber works for. */
#include "base/varint.h"
#include "broker/event/envelope.h"
#include "broker/state/account.h"
#include "broker/targets/forward.h"
#include "protocol/json.h"

static int check(const struct target_check *c, struct error *error) {
    struct slice text = c->invoke->target_arn;
    struct arn arn = arn_split(text);
    g_autoptr(Resource) account = catalog_find_account(c->catalog, arn.account);
    g_autoptr(Resource) bus = catalog_find_arn(c->catalog, text);
    if (!bus &&
        (!account || !slice_is(arn.partition, "aws") || !slice_equal(arn.region, c->region)))
        return error_set(error, FAULT_INVALID_INPUT,
                         "%.*s is in no account and region of this broker, whose region is %.*s. A "
                         "target elsewhere needs an entry in its --targets.",
                         SLICE_ARGS(text), SLICE_ARGS(c->region));
    if (slice_starts_with(arn.resource, SLICE("event-bus/aws.partner/")))
        return error_set(error, FAULT_INVALID_INPUT,
                         "A partner event bus takes only its partner's events");
    return forward_check_other_bus(c, error) ?: forward_check_raw(c, error);
}

static int refuse_archive(const struct target_check *c, struct error *error) {
    return error_set(error, FAULT_INVALID_INPUT,
                     "An archive cannot be a target. CreateArchive gives it a bus's events.");
}

static struct event_history history_for(struct shipment *s, const struct event *event,
                                        const struct resource *bus) {
    const struct part_record *part = &s->subscriber->record.subscriber.part;
    struct event_history h = event->history;
    h.publisher = h.publisher.size > 0 ? h.publisher : event->record->publisher;
    h.audience = part->replay.audience;
    if (part->role == RESOURCE_REPLAY) {
        h.replay_name = part->replay.view.name;
        h.keeps_id = h.has_hopped = false;
        return h;
    }
    if (!h.keeps_id) {
        h.first_bus = s->view->bus;
        h.first_offset = event->record->offset;
    }
    h.keeps_id = true;
    h.has_hopped |= part->role == RESOURCE_RULE;
    /* Another account learns only the publisher's account. */
    if (!slice_equal(bus->record.account, s->subscriber->record.account)) {
        AUTO_BUFFER publisher = {0};
        publisher_write(&publisher, &(struct publisher){publisher_account(h.publisher), {0}, {0}});
        h.publisher = arena_copy(&s->arena, buffer_slice(&publisher));
    }
    return h;
}

/* NULL if the event may go. An archive and a replay were allowed when they were made. */
static const char *object_to(const struct shipment *s, const struct event *event,
                             const struct resource *bus, const char **ret_code) {
    uint64_t role = s->subscriber->record.subscriber.part.role;
    *ret_code = "THIRD_ACCOUNT_HOP_DETECTED";
    if (role == RESOURCE_RULE && event->history.has_hopped)
        return "a rule has already sent the event from one classic bus to another";
    *ret_code = "LOOP_DETECTED";
    if (varints_contain(event->trail, bus->record.number) && role != RESOURCE_REPLAY)
        return "the event has already passed through the target bus";
    *ret_code = "CUSTOMER_VALIDATION";
    if (!role && !may_publish_source(s->subscriber->record.account, &bus->record, event->source))
        return "only root may publish an aws. source, and only to a default bus";
    return NULL;
}

static void tell_facts(const struct shipment *s, const struct consignment *item,
                       struct event_facts *ret) {
    struct event event;
    event_read(item->record, &event);
    *ret = (struct event_facts){.source = slice_or(event.source, SLICE(RAW_EVENT_SOURCE)),
                                .detail_type = event.source.data ? event.detail_type
                                                                 : event_content_type(event.kind)};
}

static bool write_events(struct shipment *s, struct buffer *command,
                         struct call_result *ret_failure) {
    const struct part_record *part = &s->subscriber->record.subscriber.part;
    bool is_checked = part->role != RESOURCE_ARCHIVE && part->role != RESOURCE_REPLAY;
    g_autoptr(Resource) bus = forward_find_bus(s, is_checked ? tell_facts : NULL, ret_failure);
    if (!bus)
        return false;
    AUTO_BUFFER compacted = {0};
    struct publish_writer writer = forward_begin(s, bus, command, false);
    for (const struct consignment *item = s->items; item < s->items + s->count; item++) {
        struct event event;
        event_read(item->record, &event);
        const char *code;
        const char *objection = object_to(s, &event, bus, &code);
        if (objection)
            return forward_give_up(ret_failure, code, objection, "");
        if (part->role == RESOURCE_REPLAY) /* It starts afresh. */
            event.trail = SLICE("");
        struct envelope_entry entry = event_as_envelope(&event, &s->arena);
        if (!part->set)
            entry.detail = json_compact(entry.detail, &compacted);
        struct event_origin origin = forward_origin(s, &event);
        struct event_history history = part->set ? history_for(s, &event, bus) : event.history;
        publish_add_envelope(&writer, &entry, &origin, part->set ? &history : NULL);
        /* Base64 can make an event too large for the bus's own rules and archives to forward. */
        if (publish_size(&writer) > FORWARD_BYTES_MAX ||
            (!part->set && envelope_entry_bytes(&entry) > PUBLISH_BYTES_MAX + 4 * KiB))
            return forward_give_up(ret_failure, "REQUEST_TOO_LARGE",
                                   "the event is too large for a bus", "");
    }
    return forward_screen(s, &writer, bus, ret_failure) && forward_end(&writer, bus, ret_failure);
}

/* A record gains an origin and a history. */
#define ADDED_BYTES KiB

static size_t measure(const struct consignment *item) {
    return item->payload.size + ADDED_BYTES;
}

#define TYPE(check_function)                                                                       \
    {                                                                                              \
        .batch_default = PUBLISH_ENTRIES_MAX, .batch_max = PUBLISH_ENTRIES_MAX,                    \
        .batch_unseen = BATCH_SIZE_MAX, .bytes_max = PUBLISH_BYTES_MAX + 128 * KiB + ADDED_BYTES,  \
        .takes_raw_only = true, .takes_records = true, .check = (check_function),                  \
        .measure = measure, .write = write_events,                                                 \
    }

const struct target_type target_classic_bus = TYPE(check);
const struct target_type target_archive = TYPE(refuse_archive);
