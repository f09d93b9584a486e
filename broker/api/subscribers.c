#include "base/clock.h"
#include "broker/api/handlers.h"
#include "broker/api/paging.h"
#include "broker/targets/webhook.h"
#include "storage/log_reader.h"

/* The definition, with its defaults resolved. */
static void describe(const struct resource *subscriber, void *ret) {
    const struct resource_record *record = &subscriber->record;
    struct subscriber_view *v = ret;
    *v = record->subscriber.definition;
    v->arn = record->arn;
    v->account = record->account;
    v->created_ms = NUMBER(record->created_ms);
    v->modified_ms = NUMBER(record->modified_ms);
    v->type = slice_or(v->type, SLICE("UNORDERED"));
    v->starting_position = slice_or(v->starting_position, SLICE("LATEST"));
    v->state = slice_or(v->state, SLICE("RUNNING"));
    v->batch =
        (struct batch_configuration){true, NUMBER(number_or(v->batch.size, BATCH_SIZE_DEFAULT)),
                                     NUMBER(number_or(v->batch.window_s, 0))};
    v->retry = (struct retry_policy){
        true, NUMBER(number_or(v->retry.attempts, RETRY_ATTEMPTS_DEFAULT)),
        NUMBER(number_or(v->retry.age_s, EVENT_AGE_SECONDS_DEFAULT)), SLICE("ALL")};
    v->transformer =
        (struct transformer){.set = true, .type = slice_or(v->transformer.type, SLICE("RAW"))};
}

static void reply_with(struct call *call, const struct resource *subscriber) {
    struct subscriber_view view;
    describe(subscriber, &view);
    call_reply(call, &view);
}

static int check_supported(struct call *call, const struct subscriber_view *in) {
    if (in->filters.set)
        return call_refuse(call, "FilterConfiguration is not supported");
    if (slice_is(in->transformer.type, "JSONATA") || in->transformer.jsonata.set)
        return call_refuse(call, "The JSONATA Transformer and JsonataConfiguration are not "
                                 "supported; use RAW or WITH_METADATA");
    if (in->on_failure.arn.data)
        return call_refuse(call, "OnFailureConfiguration is not supported");
    if (in->log.level.data && !slice_is(in->log.level, "OFF"))
        return call_refuse(call, "A LogConfiguration Level other than OFF is not supported");
    return 0;
}

static int check_start(struct call *call, const struct subscriber_view *in) {
    const struct point_in_time_configuration *point = &in->point_in_time;
    if (slice_is(in->starting_position, "POINT_IN_TIME") != point->set)
        return call_refuse(call, "PointInTimeConfiguration is %s StartingPosition POINT_IN_TIME",
                           point->set ? "only for" : "required for");
    if (slice_is(point->type, "TIMESTAMP") != point->start_ms.set)
        return call_refuse(call, "StartingPoint is %s PointType TIMESTAMP",
                           point->start_ms.set ? "only for" : "required for");
    if (point->start_ms.set && point->start_ms.value > clock_wall_ms())
        return call_refuse(call, "StartingPoint must not be in the future");
    return 0;
}

static int check_role(struct call *call, struct slice role_arn) {
    struct slice account = {0};
    for (int part = 0; part < 5; part++)
        account = slice_split(&role_arn, ':');
    if (slice_equal(account, call->account))
        return 0;
    return error_set(call->error, FAULT_ACCESS_DENIED,
                     "Access denied. RoleArn must be in the caller's account, %.*s",
                     SLICE_ARGS(call->account));
}

static int check_target(struct call *call, const struct invoke_configuration *invoke) {
    if (slice_starts_with(invoke->target_arn, SLICE("arn:")))
        return call_refuse(call,
                           "The target %.*s is not supported: TargetArn must be an http:// or "
                           "https:// URL",
                           SLICE_ARGS(invoke->target_arn));
    const struct shape *shape =
        shape_find_field(&shape_subscriber_definition, SLICE("InvokeConfiguration"))->shape;
    for (const struct field *f = shape->fields; f->shape; f++) {
        if (f->shape == &shape_opaque && shape_is_set(f->shape, (const char *)invoke + f->offset))
            return call_refuse(call,
                               "%.*s is not supported for target URLs. Expected HttpParameters",
                               SLICE_ARGS(f->name));
    }
    __attribute__((cleanup(webhook_free))) struct webhook webhook;
    int r = webhook_init(&webhook, invoke, call->error);
    return r < 0 ? r : webhook_check_address(&webhook, &call->on->api->guard, call->error);
}

static int find_start_offset(struct call *call, const struct point_in_time_configuration *point,
                             uint64_t *ret) {
    *ret = OFFSET_NONE; /* Apply brings it down to the bus's end. */
    if (!point->set)
        return 0;
    int64_t horizon_ms = bus_retention_start_ms(&call->resource->record, clock_wall_ms());
    int64_t start_ms = number_or(point->start_ms, horizon_ms);
    /* Some clients drop the fraction of a second, even from a time that the API gave them. */
    if (start_ms < horizon_ms && start_ms != horizon_ms - horizon_ms % SECOND_MS) {
        AUTO_BUFFER horizon = {0};
        text_add_time(&horizon, horizon_ms, TIME_MILLISECONDS);
        return call_refuse(
            call, "StartingPoint must not be before the bus's RetentionWindowStartTime, %s",
            buffer_string(&horizon));
    }
    if (point->end_ms.set && point->end_ms.value <= start_ms)
        return call_refuse(call, "EndPoint must be after the starting point");
    return log_offset_at(call->resource->log, MAX(start_ms, horizon_ms), ret, call->error);
}

static void finish_create(struct call *call) {
    reply_with(call, call->proposal.outcome.resource);
}

static int create_subscriber(struct call *call) {
    const struct subscriber_view *in = call->input;
    struct resource_record record;
    uint64_t start_offset;
    int r = check_supported(call, in);
    if (r == 0)
        r = check_start(call, in);
    if (r == 0)
        r = check_target(call, &in->invoke);
    if (r == 0)
        r = check_role(call, in->invoke.role_arn);
    if (r == 0)
        r = call_draft(call, "subscriber", in->name, in->tags, in->client_token, &record);
    if (r == 0)
        r = call_find(call, in->bus_arn);
    if (r == 0)
        r = find_start_offset(call, &in->point_in_time, &start_offset);
    if (r < 0)
        return r;

    record.region = call->resource->record.region;
    record.subscriber = (struct subscriber_record){
        .set = true,
        .bus = call->resource->record.number,
        .start_offset = start_offset,
        .definition = *in,
    };
    struct subscriber_view *definition = &record.subscriber.definition;
    definition->tags = (struct list){0};
    definition->client_token = (struct slice){0};
    if (slice_trim(definition->description).size == 0)
        definition->description = (struct slice){0};
    return call_commit(call, COMMAND_CREATE, &record, finish_create);
}

static int describe_subscriber(struct call *call) {
    const struct arn_request *in = call->input;
    int r = call_find(call, in->arn);
    if (r == 0)
        reply_with(call, call->resource);
    return r;
}

static int list_subscribers(struct call *call) {
    const struct list_request *in = call->input;
    struct catalog_query query = {.kind = RESOURCE_SUBSCRIBER, .account = call->account};
    if (in->bus_arn.data) {
        int r = call_find(call, in->bus_arn);
        if (r < 0)
            return r;
        query.bus = call->resource->record.number;
    }
    return call_reply_page(call, query, sizeof(struct subscriber_view), describe);
}

const struct handler subscriber_handlers[] = {
    {&operation_create_subscriber, create_subscriber},
    {&operation_describe_subscriber, describe_subscriber},
    {&operation_delete_subscriber, call_delete},
    {&operation_list_subscribers, list_subscribers},
    {0},
};
