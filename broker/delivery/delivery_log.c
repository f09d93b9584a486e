#include "broker/delivery/delivery_log.h"

#include <inttypes.h>

static const struct log_configuration *configuration_of(const struct resource *subscriber) {
    return &subscriber->record.subscriber.definition.log;
}

static void add_target(struct buffer *out, struct slice target) {
    AUTO_BUFFER shown = {0};
    target_add_without_secrets(&shown, target);
    text_add_json_string(out, buffer_slice(&shown));
}

/* Leaves `details` open. */
static void begin(struct buffer *out, const char *type, bool is_error,
                  const struct resource *subscriber, const struct event *event,
                  const struct event_view *view, int64_t now_ms) {
    out->size = 0;
    buffer_add(out, SLICE("{\"timestamp\":\""));
    text_add_time(out, now_ms, TIME_MILLISECONDS);
    buffer_printf(out, "\",\"message_type\":\"%s\",\"log_level\":\"%s\",\"resource_arn\":", type,
                  is_error ? "ERROR" : "INFO");
    text_add_json_string(out, subscriber->record.arn);
    buffer_printf(out, ",\"details\":{\"delivery_type\":\"%s\",\"target_arn\":",
                  event->record->offset < view->live_offset ? "REPLAY" : "LIVE");
    add_target(out, subscriber->record.subscriber.definition.invoke.target_arn);
    buffer_add(out, SLICE(",\"event_metadata\":"));
    event_add_metadata(out, event);
    buffer_add(out, SLICE(",\"event_system_metadata\":"));
    event_add_system_metadata(out, event, view);
}

/* A payload keeps its own line breaks, which in JSON can only be white space. */
static void finish(struct delivery_log *log) {
    struct buffer *line = &log->line;
    for (size_t i = 0; i < line->size; i++) {
        if (line->data[i] == '\n' || line->data[i] == '\r')
            line->data[i] = ' ';
    }
    buffer_add(line, SLICE("}\n"));
    log_file_add(log->file, buffer_slice(line));
}

void delivery_log_matched(struct delivery_log *log, const struct resource *subscriber,
                          const struct event *event, const struct event_view *view,
                          int64_t now_ms) {
    if (!slice_is(configuration_of(subscriber)->level, "INFO"))
        return;
    begin(&log->line, "SUBSCRIBER_MATCHED", false, subscriber, event, view, now_ms);
    if (slice_is(configuration_of(subscriber)->include_payload, "FULL")) {
        buffer_add(&log->line, SLICE(",\"event_detail\":"));
        event_add_data(&log->line, event, view);
    }
    buffer_add_byte(&log->line, '}');
    finish(log);
}

static void add_payloads(struct buffer *out, const struct resource *subscriber,
                         const struct event *event, const struct event_view *view) {
    struct filter_version version =
        subscriber_version_at(&subscriber->record.subscriber, event->record->offset);
    buffer_add(out, SLICE(",\"target_input\":"));
    if (slice_is(version.transformer.type, "WITH_METADATA")) {
        event_add_with_metadata(out, event, view);
        buffer_add(out, SLICE(",\"event_detail\":"));
    }
    event_add_data(out, event, view);
}

void delivery_log_attempt(struct delivery_log *log, const struct resource *subscriber,
                          const struct event_view *view, const struct logged_attempt *attempt) {
    const struct log_configuration *configuration = configuration_of(subscriber);
    const struct call_result *result = attempt->result;
    bool failed = result->verdict != CALL_SUCCEEDED;
    if (!slice_is(configuration->level, "INFO") &&
        !(failed && slice_is(configuration->level, "ERROR")))
        return;

    struct buffer *out = &log->line;
    struct event event;
    event_read(attempt->record, &event);
    begin(out, "EVENT_DELIVERY_ATTEMPT", failed, subscriber, &event, view, attempt->ended_ms);
    buffer_printf(out,
                  ",\"outcome\":\"%s\",\"attempt_count\":%" PRIu32
                  ",\"ingestion_to_start_latency_ms\":%" PRId64
                  ",\"ingestion_to_complete_latency_ms\":%" PRId64,
                  failed ? "FAILURE" : "SUCCESS", attempt->count,
                  MAX(attempt->started_ms - attempt->record->time_ms, 0),
                  MAX(attempt->ended_ms - attempt->record->time_ms, 0));
    if (result->http_status)
        buffer_printf(out, ",\"http_status\":%d", result->http_status);
    if (attempt->is_last)
        buffer_printf(out, ",\"terminal_kind\":\"%s\"",
                      failed ? "EVENTS_DROPPED" : "EVENTS_DELIVERED");
    if (failed || slice_is(configuration->include_payload, "FULL"))
        add_payloads(out, subscriber, &event, view);
    buffer_add_byte(out, '}');
    if (failed) {
        buffer_printf(out, ",\"error\":{\"error_code\":\"%s\",\"error_message\":", result->code);
        text_add_json_string(out, slice_from_string(result->cause));
        buffer_add_byte(out, '}');
    }
    finish(log);
}
