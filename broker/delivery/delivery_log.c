#include "broker/delivery/delivery_log.h"

#include <inttypes.h>
#include <yyjson.h>

#include "base/clock.h"
#include "base/iso_time.h"
#include "protocol/json.h"
#include "storage/log_keys.h"

/* A line's ARN ends within this many bytes. */
#define HEAD_BYTES_MAX KiB

static struct seal_place place_of(const struct resource *subscriber) {
    return (struct seal_place){SEALED_LOG_LINE, subscriber->record.number, 0};
}

static const struct log_configuration *configuration_of(const struct resource *subscriber) {
    return &subscriber->record.subscriber.definition.log;
}

static void add_target(struct buffer *out, struct slice target) {
    AUTO_BUFFER shown = {0};
    target_add_without_secrets(&shown, target);
    text_add_json_string(out, buffer_slice(&shown));
}

/* Leaves `details` open. Returns the size of the members before that, which are not secret. */
static size_t begin(struct buffer *out, const char *type, bool is_error,
                    const struct resource *subscriber, const struct event *event,
                    const struct event_view *view, int64_t now_ms) {
    out->size = 0;
    buffer_add(out, SLICE("{\"timestamp\":\""));
    text_add_time(out, now_ms, TIME_MILLISECONDS);
    buffer_printf(out, "\",\"message_type\":\"%s\",\"log_level\":\"%s\",\"resource_arn\":", type,
                  is_error ? "ERROR" : "INFO");
    text_add_json_string(out, subscriber->record.arn);
    size_t head_size = out->size;
    buffer_printf(out, ",\"details\":{\"delivery_type\":\"%s\",\"target_arn\":",
                  event->record->offset < view->live_offset ? "REPLAY" : "LIVE");
    add_target(out, subscriber->record.subscriber.definition.invoke.target_arn);
    buffer_add(out, SLICE(",\"event_metadata\":"));
    event_add_metadata(out, event);
    buffer_add(out, SLICE(",\"event_system_metadata\":"));
    event_add_system_metadata(out, event, view);
    return head_size;
}

static const char *outcome_of(const struct call_result *result) {
    return result->verdict == CALL_SUCCEEDED ? "SUCCESS" : "FAILURE";
}

/* `result` is NULL unless the record is of an attempt. */
static void finish(struct delivery_log *log, const struct resource *subscriber, size_t head_size,
                   const struct call_result *result) {
    struct buffer *line = &log->line;
    /* A payload keeps its own line breaks, which in JSON can only be white space. */
    for (size_t i = 0; i < line->size; i++) {
        if (line->data[i] == '\n' || line->data[i] == '\r')
            line->data[i] = ' ';
    }
    buffer_add_byte(line, '}');
    AUTO_BUFFER sealed = {0};
    bus_log_seal_note(subscriber->log, place_of(subscriber), buffer_slice(line), &sealed);

    line->size = head_size;
    if (result)
        buffer_printf(line, ",\"outcome\":\"%s\"", outcome_of(result));
    if (result && result->verdict != CALL_SUCCEEDED)
        buffer_printf(line, ",\"error_code\":\"%s\"", result->code);
    buffer_add(line, SLICE(",\"sealed\":\""));
    text_add_base64(line, buffer_slice(&sealed));
    buffer_add(line, SLICE("\"}\n"));
    log_file_add(log->file, buffer_slice(line));
}

void delivery_log_matched(struct delivery_log *log, const struct resource *subscriber,
                          const struct event *event, const struct event_view *view,
                          int64_t now_ms) {
    if (!slice_is(configuration_of(subscriber)->level, "INFO"))
        return;
    size_t head_size =
        begin(&log->line, "SUBSCRIBER_MATCHED", false, subscriber, event, view, now_ms);
    if (slice_is(configuration_of(subscriber)->include_payload, "FULL")) {
        buffer_add(&log->line, SLICE(",\"event_detail\":"));
        event_add_data(&log->line, event, view);
    }
    buffer_add_byte(&log->line, '}');
    finish(log, subscriber, head_size, NULL);
}

static void add_payloads(struct buffer *out, const struct resource *subscriber,
                         const struct event *event, const struct event_view *view,
                         const struct consignment *transformed) {
    struct filter_version version =
        subscriber_version_at(&subscriber->record.subscriber, event->record->offset);
    bool adds_metadata = slice_is(version.transformer.type, "WITH_METADATA");
    if (transformed || !version.transformer.jsonata.set)
        buffer_add(out, SLICE(",\"target_input\":"));
    if (transformed)
        consignment_add_json(out, transformed);
    else if (adds_metadata)
        event_add_with_metadata(out, event, view);
    if (adds_metadata || version.transformer.jsonata.set)
        buffer_add(out, SLICE(",\"event_detail\":"));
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
    size_t head_size =
        begin(out, "EVENT_DELIVERY_ATTEMPT", failed, subscriber, &event, view, attempt->ended_ms);
    buffer_printf(out,
                  ",\"outcome\":\"%s\",\"attempt_count\":%" PRIu32
                  ",\"ingestion_to_start_latency_ms\":%" PRId64
                  ",\"ingestion_to_complete_latency_ms\":%" PRId64,
                  outcome_of(result), attempt->count,
                  MAX(attempt->started_ms - attempt->record->time_ms, 0),
                  MAX(attempt->ended_ms - attempt->record->time_ms, 0));
    if (result->http_status)
        buffer_printf(out, ",\"http_status\":%d", result->http_status);
    if (attempt->is_last)
        buffer_printf(out, ",\"terminal_kind\":\"%s\"",
                      failed ? "EVENTS_DROPPED" : "EVENTS_DELIVERED");
    if (failed || slice_is(configuration->include_payload, "FULL"))
        add_payloads(out, subscriber, &event, view, attempt->transformed);
    buffer_add_byte(out, '}');
    if (failed) {
        buffer_printf(out, ",\"error\":{\"error_code\":\"%s\",\"error_message\":", result->code);
        text_add_json_string(out, slice_from_string(result->cause));
        buffer_add_byte(out, '}');
    }
    finish(log, subscriber, head_size, result);
}

static int open_members(const struct resource *subscriber, yyjson_val *members, int64_t since_ms,
                        struct buffer *out, int64_t *ret_time_ms, struct error *error) {
    const char *encoded = yyjson_get_str(yyjson_obj_get(members, "sealed"));
    int64_t time_ms;
    if (!encoded || !iso_time_parse(json_string(yyjson_obj_get(members, "timestamp")), &time_ms))
        return error_set(error, EBADMSG, "A line of the subscribers' log is damaged");
    if (time_ms < since_ms)
        return 0;
    gsize size;
    g_autofree guchar *sealed = g_base64_decode(encoded, &size);
    int r = bus_log_open_sealed(subscriber->log, place_of(subscriber), slice_make(sealed, size),
                                out, error);
    if (r < 0)
        return r;
    *ret_time_ms = time_ms;
    return 1;
}

int delivery_log_open_line(const struct resource *subscriber, struct slice line, int64_t since_ms,
                           struct buffer *out, int64_t *ret_time_ms, struct error *error) {
    struct slice arn = subscriber->record.arn;
    if (!memmem(line.data, MIN(line.size, HEAD_BYTES_MAX), arn.data, arn.size))
        return 0;
    yyjson_doc *doc = yyjson_read(line.data, line.size, 0);
    int r = open_members(subscriber, yyjson_doc_get_root(doc), since_ms, out, ret_time_ms, error);
    yyjson_doc_free(doc);
    return r;
}
