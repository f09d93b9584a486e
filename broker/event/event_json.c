#include "broker/event/event_json.h"

#include "base/varint.h"

static void add_id(struct buffer *out, enum id_purpose purpose, const struct event *event,
                   const struct event_view *view) {
    event_ids_write(view->ids, purpose, view->bus, &event->record->offset, 1,
                    (void *)buffer_extend(out, UUID_CHARS));
}

static void add_first_id(struct buffer *out, const struct event *event,
                         const struct event_view *view) {
    event_ids_write(view->ids, ID_EVENT, event->history.first_bus, &event->history.first_offset, 1,
                    (void *)buffer_extend(out, UUID_CHARS));
}

/* As a list's items, or as an object's keys and values. */
static void add_strings(struct buffer *out, struct slice strings, bool are_pairs) {
    for (size_t i = 0; strings.size > 0; i++) {
        if (i > 0)
            buffer_add_byte(out, are_pairs && i % 2 ? ':' : ',');
        text_add_json_string(out, varint_take_slice(&strings));
    }
}

static void add_envelope(struct buffer *out, const struct event *event,
                         const struct event_view *view) {
    const struct event_history *history = &event->history;
    buffer_add(out, SLICE("{\"version\":\"0\",\"id\":\""));
    if (history->keeps_id)
        add_first_id(out, event, view);
    else
        add_id(out, ID_EVENT, event, view);
    buffer_add(out, SLICE("\",\"detail-type\":"));
    text_add_json_string(out, event->detail_type);
    buffer_add(out, SLICE(",\"source\":"));
    text_add_json_string(out, event->source);
    buffer_add(out, SLICE(",\"account\":"));
    text_add_json_string(out, history->first_bus ? publisher_account(history->publisher)
                                                 : event->account);
    buffer_add(out, SLICE(",\"time\":\""));
    text_add_time(out, event->time_ms, TIME_SECONDS);
    buffer_add(out, SLICE("\",\"region\":"));
    text_add_json_string(out, view->region);
    if (history->replay_name.size > 0) {
        buffer_add(out, SLICE(",\"replay-name\":"));
        text_add_json_string(out, history->replay_name);
    }
    buffer_add(out, SLICE(",\"resources\":["));
    add_strings(out, event->strings, false);
    buffer_add(out, SLICE("],\"detail\":"));
    buffer_add(out, event->data);
    buffer_add_byte(out, '}');
}

void event_add_data(struct buffer *out, const struct event *event, const struct event_view *view) {
    if (event->kind == EVENT_ENVELOPE) {
        add_envelope(out, event, view);
    } else if (event->kind == EVENT_BYTES) {
        buffer_add_byte(out, '"');
        text_add_base64(out, event->data);
        buffer_add_byte(out, '"');
    } else {
        buffer_add(out, event->data);
    }
}

/* What stands for an id that the publisher left out: the content hash, or else a UUID. */
static void add_stand_in(struct buffer *out, enum id_purpose purpose, const struct event *event,
                         const struct event_view *view) {
    if (event->hashed)
        text_write_hex(buffer_extend(out, 2 * event->deduplication_id.size),
                       event->deduplication_id);
    else
        add_id(out, purpose, event, view);
}

void event_add_group_id(struct buffer *out, const struct event *event,
                        const struct event_view *view) {
    if (event->group_id.size > 0)
        buffer_add(out, event->group_id);
    else
        add_stand_in(out, ID_GROUP, event, view);
}

static void add_given_id(struct buffer *out, struct slice given, enum id_purpose purpose,
                         const struct event *event, const struct event_view *view) {
    if (given.size > 0) {
        text_add_json_string(out, given);
        return;
    }
    buffer_add_byte(out, '"');
    add_stand_in(out, purpose, event, view);
    buffer_add_byte(out, '"');
}

/* From inside ContentType's quotes to inside those of the last value. */
static void add_schema(struct buffer *out, const struct event_schema *schema) {
    buffer_add(out, schema->is_protobuf ? SLICE(CONTENT_TYPE_PROTOBUF) : SLICE(CONTENT_TYPE_AVRO));
    buffer_add(out, SLICE("\",\"aws:SchemaId\":\""));
    buffer_add(out, schema->id);
    buffer_add(out, SLICE("\",\"aws:RegistryType\":\""));
    buffer_add(out, schema->is_glue ? SLICE("Glue") : SLICE("Confluent"));
}

/* From inside one value's quotes to inside those of the last. */
static void add_original(struct buffer *out, const struct event *event,
                         const struct event_view *view) {
    struct publisher publisher = publisher_read(event->history.publisher);
    buffer_add(out, SLICE("\",\"trestle:OriginalEventId\":\""));
    add_first_id(out, event, view);
    buffer_add(out, SLICE("\",\"trestle:OriginalAccount\":\""));
    buffer_add(out, publisher.account);
    if (publisher.access_key_id.size == 0)
        return;
    buffer_add(out, SLICE("\",\"trestle:OriginalPublisher\":"));
    text_add_json_string(out, publisher.access_key_id);
    out->size--;
}

void event_add_system_metadata(struct buffer *out, const struct event *event,
                               const struct event_view *view) {
    const struct record *record = event->record;
    buffer_add(out, SLICE("{\"EventGroupId\":"));
    add_given_id(out, event->group_id, ID_GROUP, event, view);
    buffer_add(out, SLICE(",\"DeduplicationId\":"));
    add_given_id(out, event->hashed ? SLICE("") : event->deduplication_id, ID_DEDUPLICATION, event,
                 view);
    if (event->source.data) {
        buffer_add(out, SLICE(",\"aws:Source\":"));
        text_add_json_string(out, event->source);
        buffer_add(out, SLICE(",\"aws:DetailType\":"));
        text_add_json_string(out, event->detail_type);
    }
    if (event->history.trace_header.size > 0) {
        buffer_add(out, SLICE(",\"trestle:TraceHeader\":"));
        text_add_json_string(out, event->history.trace_header);
    }
    buffer_add(out, SLICE(",\"ContentType\":\""));
    if (event->schema.id.data)
        add_schema(out, &event->schema);
    else
        buffer_add(out, event_content_type(event->kind));
    buffer_add(out, SLICE("\",\"aws:EventId\":\""));
    add_id(out, ID_EVENT, event, view);
    buffer_add(out, SLICE("\",\"aws:SequenceNumber\":\""));
    sequence_number_write(buffer_extend(out, SEQUENCE_NUMBER_CHARS), record->offset);
    buffer_add(out, SLICE("\",\"aws:IngestionTime\":\""));
    text_add_time(out, record->time_ms, TIME_MILLISECONDS);
    buffer_add(out, SLICE("\",\"aws:DeliveryType\":\""));
    buffer_add(out, record->offset < view->live_offset ? SLICE("REPLAY") : SLICE("LIVE"));
    if (record->group_sequence > 0) {
        buffer_add(out, SLICE("\",\"trestle:GroupSequence\":\""));
        text_add_decimal(out, record->group_sequence);
    }
    if (event->history.first_bus)
        add_original(out, event, view);
    buffer_add(out, SLICE("\"}"));
}

void event_add_metadata(struct buffer *out, const struct event *event) {
    buffer_add_byte(out, '{');
    if (event->kind != EVENT_ENVELOPE)
        add_strings(out, event->strings, true);
    buffer_add_byte(out, '}');
}

void event_add_with_metadata(struct buffer *out, const struct event *event,
                             const struct event_view *view) {
    buffer_add(out, SLICE("{\"Data\":"));
    event_add_data(out, event, view);
    buffer_add(out, SLICE(",\"Metadata\":"));
    event_add_metadata(out, event);
    buffer_add(out, SLICE(",\"SystemMetadata\":"));
    event_add_system_metadata(out, event, view);
    buffer_add_byte(out, '}');
}
