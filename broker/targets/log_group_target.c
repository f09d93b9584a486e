/* A log group as a target: a line for each event, with its `timestamp` and `message`. */
#include "broker/targets/log_group_target.h"

#include <inttypes.h>
#include <yyjson.h>

#include "base/iso_time.h"
#include "broker/targets/log_group_files.h"
#include "broker/targets/target.h"
#include "protocol/json.h"

#define BATCH_DEFAULT 100

struct slice log_group_name_of(struct slice arn) {
    struct slice name = arn_split(arn).resource;
    slice_split(&name, ':');
    if (name.size >= 2 && slice_is(slice_make(name.data + name.size - 2, 2), ":*"))
        name.size -= 2;
    return name;
}

static int check(const struct target_check *c, struct error *error) {
    struct arn arn = arn_split(c->invoke->target_arn);
    if (!slice_is(arn.partition, "aws") || !slice_equal(arn.region, c->region) ||
        !slice_equal(arn.account, c->account))
        return error_set(error, FAULT_INVALID_INPUT,
                         "A log group must be in the caller's account and this broker's region: "
                         "arn:aws:logs:%.*s:%.*s:log-group:NAME",
                         SLICE_ARGS(c->region), SLICE_ARGS(c->account));
    if (!log_group_name_is_valid(log_group_name_of(c->invoke->target_arn)))
        return error_set(error, FAULT_INVALID_INPUT,
                         "A log group's name must be 1 to 512 letters, digits or any of ._-/#");
    int r = log_groups_prepare(c->log_groups);
    return r == 0 ? 0
                  : error_set(error, FAULT_INVALID_INPUT,
                              "The broker cannot make or write to its folder for log groups: %s. "
                              "Its operator can name another with --log-groups.",
                              g_strerror(-r));
}

/* Milliseconds since 1970, or ISO 8601. */
static bool read_time(yyjson_val *value, int64_t *ret_ms) {
    const char *text = yyjson_is_raw(value) ? yyjson_get_raw(value) : yyjson_get_str(value);
    uint64_t ms;
    if (!text || strnlen(text, yyjson_get_len(value)) < yyjson_get_len(value))
        return false;
    if (text_parse_decimal(slice_make(text, yyjson_get_len(value)), &ms)) {
        *ret_ms = (int64_t)ms;
        return ms <= TIME_MS_MAX;
    }
    return iso_time_parse(json_string(value), ret_ms);
}

void log_group_add_line(struct buffer *out, int64_t time_ms, struct slice message) {
    buffer_printf(out, "{\"timestamp\":%" PRId64 ",\"message\":", time_ms);
    buffer_add(out, message);
    buffer_add(out, SLICE("}\n"));
}

/* As on AWS, a rule's InputTransformer gives the whole log event. */
static bool add_transformed(struct buffer *out, struct slice payload) {
    yyjson_doc *doc = yyjson_read(payload.data, payload.size, YYJSON_READ_NUMBER_AS_RAW);
    yyjson_val *root = yyjson_doc_get_root(doc);
    int64_t time_ms;
    size_t size = 0;
    g_autofree char *message =
        yyjson_obj_size(root) == 2 && read_time(yyjson_obj_get(root, "timestamp"), &time_ms)
            ? yyjson_val_write(yyjson_obj_get(root, "message"), 0, &size)
            : NULL;
    if (message)
        log_group_add_line(out, time_ms, slice_make(message, size));
    yyjson_doc_free(doc);
    return message != NULL;
}

static void add_item(struct shipment *s, struct consignment *item) {
    const struct part_record *part = &s->subscriber->record.subscriber.part;
    if (part->role != RESOURCE_RULE || !part->target.transformer.set) {
        struct buffer *text = &s->context->scratch;
        text->size = 0;
        consignment_add_json(text, item);
        log_group_add_line(&s->body, item->record->time_ms,
                           json_compact(buffer_slice(text), &s->reply));
        if (item->log_stream.size > 0) {
            s->body.size -= strlen("}\n");
            buffer_add(&s->body, SLICE(",\"logStreamName\":"));
            text_add_json_string(&s->body, item->log_stream);
            buffer_add(&s->body, SLICE("}\n"));
        }
    } else if (!add_transformed(&s->body, item->payload)) {
        item->failure = ARENA_NEW(&s->arena, struct call_result, 1);
        *item->failure = call_failure(CALL_HOPELESS, "INPUT_TRANSFORMATION_FAILURE",
                                      "for a log group the template must give only a timestamp, in "
                                      "milliseconds or ISO 8601, and a message",
                                      SLICE(""));
    }
}

static void on_written(void *shipment, int cause) {
    struct shipment *s = shipment;
    if (cause)
        shipment_fail(s, CALL_UNREACHABLE, "TARGET_UNAVAILABLE",
                      "the log group's file cannot be written: %s", g_strerror(cause));
    else
        s->on_done(s, &(struct call_result){.verdict = CALL_SUCCEEDED});
}

static void send_events(struct shipment *s) {
    for (size_t i = 0; i < s->count; i++)
        add_item(s, &s->items[i]);
    struct log_group_request request = {s->subscriber->record.account,
                                        log_group_name_of(s->items->invoke->target_arn),
                                        s->context->loop, on_written, s};
    s->state = log_groups_write(s->context->log_groups, &request, &s->body);
}

static void cancel(struct shipment *s) {
    log_groups_cancel(s->context->log_groups, s->state);
}

const struct target_type target_log_group = {
    .batch_default = BATCH_DEFAULT,
    .batch_max = BATCH_SIZE_MAX,
    .bytes_max = 2 * MiB,
    .check = check,
    .send = send_events,
    .cancel = cancel,
};
