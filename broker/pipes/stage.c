#include "broker/pipes/stage.h"

#include "base/clock.h"
#include "base/iso_time.h"
#include "protocol/json.h"

#define refuse(error, ...) error_set(error, FAULT_INVALID_INPUT, __VA_ARGS__)

/* No subscriber has parameters for a classic bus or a log group. A recipe resolves them as path
 * values, in this order. */
enum {
    LOG_STREAM,
    LOG_TIMESTAMP,
    LOG_VALUES
};

enum {
    BUS_SOURCE,
    BUS_DETAIL_TYPE,
    BUS_TIME,
    BUS_RESOURCES
};

static const char *block_of(enum target_kind kind) {
    static const char *const names[TARGET_UNKNOWN + 1] = {
        [TARGET_URL] = "HttpParameters",
        [TARGET_API_DESTINATION] = "HttpParameters",
        [TARGET_GATEWAY] = "HttpParameters",
        [TARGET_QUEUE] = "SqsQueueParameters",
        [TARGET_CLASSIC_BUS] = "EventBridgeEventBusParameters",
        [TARGET_LOG_GROUP] = "CloudWatchLogsParameters",
        [TARGET_LAMBDA] = "LambdaFunctionParameters",
        [TARGET_STREAM] = "KinesisStreamParameters",
        [TARGET_WORKFLOW] = "StepFunctionStateMachineParameters",
    };
    return names[kind] ?: "";
}

bool pipe_parameter_suits(const struct field *member, enum target_kind kind) {
    return member->shape->kind != SHAPE_STRUCTURE || slice_is(member->name, block_of(kind));
}

static bool can_enrich(enum target_kind kind) {
    return kind == TARGET_LAMBDA || kind == TARGET_WORKFLOW || kind == TARGET_API_DESTINATION ||
           kind == TARGET_GATEWAY || kind == TARGET_URL;
}

static int check(const struct pipe_parameters *p, enum pipe_stage stage, enum target_kind kind,
                 struct error *error) {
    const char *name = pipe_stage_name(stage);
    if (stage == PIPE_ENRICHMENT && !can_enrich(kind))
        return refuse(error, "Enrichment must be a Lambda function, an Express state machine, an "
                             "API destination, an API Gateway route or a URL.");
    for (const struct field *f = shape_pipe_parameters.fields; f->shape; f++) {
        if (shape_is_set(f->shape, (const char *)p + f->offset) && !pipe_parameter_suits(f, kind))
            return refuse(error, "%sParameters.%s is not supported for this %s.", name,
                          f->name.data, name);
    }
    if (p->bus.endpoint_id.data)
        return refuse(error, "EndpointId is not supported: Trestle has no global endpoints.");
    if (slice_starts_with(p->bus.source, SLICE("aws.")))
        return refuse(error, "EventBridgeEventBusParameters.Source must not start with aws.");
    return 0;
}

static struct slice invocation_type(struct slice given) {
    return slice_is(given, "FIRE_AND_FORGET") ? SLICE("EVENT") : SLICE("REQUEST_RESPONSE");
}

int pipe_stage_define(const struct resource_record *pipe, enum pipe_stage stage,
                      struct arena *arena, struct resource_record *ret, struct error *error) {
    const struct pipe_view *v = pipe_definition(&pipe->pipe);
    const struct pipe_parameters *p = &v->stages[stage].parameters;
    enum target_kind kind = target_kind_of(v->stages[stage].arn);
    struct invoke_configuration invoke = {
        true,
        v->role_arn,
        v->stages[stage].arn,
        .http = recipe_mark_http(&p->http, arena),
        .queue = {p->queue.set,
                  .group_id = recipe_mark(slice_unless_empty(p->queue.group_id), arena),
                  recipe_mark(slice_unless_empty(p->queue.deduplication_id), arena)},
        .lambda = {kind == TARGET_LAMBDA,
                   .invocation_type = invocation_type(p->lambda.invocation_type)},
        .kinesis = {p->kinesis.set, .partition_key = recipe_mark(p->kinesis.partition_key, arena)},
        .step_functions = {kind == TARGET_WORKFLOW,
                           .invocation_type = invocation_type(p->workflow.invocation_type)},
        .universal = {kind == TARGET_UNIVERSAL, .input = SLICE(RECIPE_PAYLOAD)},
    };
    *ret = (struct resource_record){
        .set = true,
        .number = pipe->number,
        .arn = pipe->arn,
        .account = pipe->account,
        .region = pipe->region,
        .name = pipe->name,
        .subscriber = {true, .is_remote = stage == PIPE_TARGET && pipe->pipe.is_remote,
                       .definition = {true, .name = pipe->name, .bus_arn = v->source_arn,
                                      .invoke = invoke}},
    };
    if (kind == TARGET_UNIVERSAL)
        ret->subscriber.definition.batch = (struct batch_configuration){true, NUMBER(1), NUMBER(0)};
    return check(p, stage, kind, error);
}

struct pipe_bus_parameters pipe_bus_parameters(const struct resource_record *pipe,
                                               struct arena *arena) {
    struct pipe_bus_parameters p = pipe_definition(&pipe->pipe)->stages[PIPE_TARGET].parameters.bus;
    p.source = slice_or(p.source, arena_printf(arena, "Pipe %.*s", SLICE_ARGS(pipe->name)));
    p.detail_type = slice_or(p.detail_type, SLICE("Event from aws:sqs"));
    return p;
}

static struct http_parameters mark_bus_parameters(struct pipe_bus_parameters p,
                                                  struct arena *arena) {
    size_t count = BUS_RESOURCES + p.resources.count;
    struct slice *values = ARENA_NEW(arena, struct slice, count);
    values[BUS_SOURCE] = p.source;
    values[BUS_DETAIL_TYPE] = p.detail_type;
    values[BUS_TIME] = slice_or(p.time, SLICE(""));
    for (size_t i = 0; i < p.resources.count; i++)
        values[BUS_RESOURCES + i] = ((const struct slice *)p.resources.items)[i];
    return recipe_mark_http(&(struct http_parameters){true, .path_values = LIST(values, count)},
                            arena);
}

static struct http_parameters mark_log_parameters(const struct pipe_log_parameters *p,
                                                  struct arena *arena) {
    struct slice values[] = {[LOG_STREAM] = slice_or(p->stream, SLICE("")),
                             [LOG_TIMESTAMP] = slice_or(p->timestamp, SLICE(""))};
    return recipe_mark_http(
        &(struct http_parameters){true, .path_values = LIST(values, LOG_VALUES)}, arena);
}

int pipe_stage_recipe(struct recipe *r, const struct resource_record *pipe, enum pipe_stage stage,
                      const struct invoke_configuration *invoke, struct error *error) {
    const struct pipe_view *v = pipe_definition(&pipe->pipe);
    struct invoke_configuration whole = *invoke;
    struct arena marks = {0};
    if (target_kind_of(invoke->target_arn) == TARGET_CLASSIC_BUS)
        whole.http = mark_bus_parameters(pipe_bus_parameters(pipe, &marks), &marks);
    if (v->stages[stage].parameters.logs.set)
        whole.http = mark_log_parameters(&v->stages[stage].parameters.logs, &marks);
    recipe_init_classic_in(r, &whole, marks);

    struct pair constants[] = {
        {SLICE("pipe-arn"), pipe->arn},
        {SLICE("pipe-name"), pipe->name},
        {SLICE("source-arn"), v->source_arn},
        {SLICE("enrichment-arn"), slice_or(v->stages[PIPE_ENRICHMENT].arn, SLICE(""))},
        {SLICE("target-arn"), v->stages[PIPE_TARGET].arn},
    };
    struct template_names names = {"aws.pipes.", LIST(constants, G_N_ELEMENTS(constants)),
                                   .is_for_pipe = true};
    struct slice text = v->stages[stage].parameters.template;
    struct error cause;
    if (text.size > 0 && template_compile(text, &names, &r->arena, &r->template, &cause) < 0)
        return refuse(error, "%sParameters.InputTemplate %s.", pipe_stage_name(stage), cause.text);
    return 0;
}

static int read_envelope(const struct consignment *item, struct envelope_entry *ret,
                         struct error *error) {
    const struct list *list = &item->invoke->http.path_values;
    struct slice *values = list->items;
    *ret = (struct envelope_entry){true, values[BUS_SOURCE], values[BUS_DETAIL_TYPE], item->payload,
                                   .resources =
                                       LIST(values + BUS_RESOURCES, list->count - BUS_RESOURCES)};
    AUTO_BUFFER scratch = {0};
    if (!slice_starts_with(slice_trim(item->payload), SLICE("{")) ||
        json_check(item->payload, &scratch, error) < 0)
        return error_set(error, EINVAL, "a classic bus takes only a JSON object");
    ret->time_ms.set = values[BUS_TIME].size > 0;
    if (ret->time_ms.set && !iso_time_parse(values[BUS_TIME], &ret->time_ms.value))
        return error_set(error, EINVAL, "the path for Time gave no RFC 3339 time");
    if (slice_starts_with(ret->source, SLICE("aws.")))
        return error_set(error, EINVAL, "the path for Source gave one that starts with aws.");
    struct classic_entry entry = {.envelope = *ret};
    if (ret->source.size == 0 || ret->detail_type.size == 0 ||
        shape_validate(operation_put_classic_events.input,
                       &(struct classic_publish_request){.entries = LIST(&entry, 1)}, error) < 0)
        return error_set(error, EINVAL,
                         "a path for Source, DetailType or Resources gave too little or too much");
    return 0;
}

static int read_log_values(struct consignment *item, struct record *record, struct error *error) {
    const struct slice *values = item->invoke->http.path_values.items;
    uint64_t time_ms = record->time_ms;
    if (values[LOG_TIMESTAMP].size > 0 &&
        (!text_parse_decimal(values[LOG_TIMESTAMP], &time_ms) || time_ms > TIME_MS_MAX))
        return error_set(error, EINVAL, "the path for Timestamp gave no time in milliseconds");
    record->time_ms = (int64_t)time_ms;
    item->log_stream = values[LOG_STREAM];
    return 0;
}

static void pass_group_on(struct consignment *item, struct slice group_id, struct arena *arena) {
    struct invoke_configuration *invoke = ARENA_NEW(arena, struct invoke_configuration, 1);
    *invoke = *item->invoke;
    invoke->bus.system = (struct system_metadata){true, .group_id = group_id};
    item->invoke = invoke;
}

int pipe_stage_make_record(const struct resource *subscriber, struct consignment *item,
                           struct slice group_id, struct record *record, struct arena *arena,
                           struct error *error) {
    enum target_kind kind = target_kind_of(item->invoke->target_arn);
    struct envelope_entry envelope;
    int r = kind == TARGET_CLASSIC_BUS ? read_envelope(item, &envelope, error)
            : kind == TARGET_LOG_GROUP && item->invoke->http.set
                ? read_log_values(item, record, error)
                : 0;
    if (r < 0)
        return r;
    if ((kind == TARGET_BUS || kind == TARGET_REMOTE_BUS) && group_id.size > 0)
        pass_group_on(item, group_id, arena);
    AUTO_BUFFER bytes = {0};
    publisher_write(&bytes, &(struct publisher){.account = subscriber->record.account});
    size_t publisher_size = bytes.size;
    if (kind == TARGET_CLASSIC_BUS)
        event_write_envelope(&bytes, &envelope, NULL, NULL, NULL);
    else /* The others take the item's payload. */
        event_write_raw(&bytes, EVENT_JSON, &(struct raw_entry){.system.group_id = group_id}, NULL,
                        NULL);
    record->body = arena_copy(arena, buffer_slice(&bytes));
    record->publisher = slice_take(&record->body, publisher_size);
    return 0;
}
