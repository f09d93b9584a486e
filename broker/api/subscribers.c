#include "base/clock.h"
#include "broker/api/authority.h"
#include "broker/api/classic.h"
#include "broker/api/handlers.h"
#include "broker/api/paging.h"
#include "broker/api/subscriber_checks.h"
#include "broker/targets/target.h"
#include "storage/log_reader.h"

static void describe(const struct resource *subscriber, struct subscriber_view *v) {
    const struct resource_record *record = &subscriber->record;
    *v = subscriber_resolve(&record->subscriber);
    v->arn = record->arn;
    v->account = record->account;
    v->is_revoked = (struct number){record->subscriber.revoked_ms != 0, true};
    v->created_ms = NUMBER(record->created_ms);
    v->modified_ms = NUMBER(record->modified_ms);
}

static void reply_with(struct call *call, const struct resource *subscriber) {
    struct subscriber_view view;
    describe(subscriber, &view);
    call_reply(call, &view);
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

/* A repeated ClientToken gets the first reply, even if the subscriber has been stopped since. */
static void finish_create(struct call *call) {
    struct subscriber_view view;
    describe(call->proposal.outcome.resource, &view);
    view.state = slice_or(((const struct subscriber_view *)call->input)->state, SLICE("RUNNING"));
    call_reply(call, &view);
}

static int create_subscriber(struct call *call) {
    const struct subscriber_view *in = call->input;
    struct resource_record record;
    uint64_t start_offset;
    int r = classic_prepare_arn(call, in->invoke.target_arn) ?: check_configuration(call, in);
    bool is_remote = r == 0 && target_is_remote(call, in->invoke.target_arn);
    if (r == 0)
        r = check_start(call, in);
    if (r == 0)
        r = check_invocation(call, in, is_remote, SLICE(""));
    call->facts.filters = &in->filters;
    if (r == 0)
        r = call_draft(call, "subscriber", in->name, in->tags, in->client_token, &record);
    if (r == 0)
        r = check_passed_role(call, &in->invoke)
                ?: call_find_bus(call, "events:CreateSubscriber", in->bus_arn);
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
        .is_remote = is_remote,
        .max_concurrency = CONCURRENCY_DEFAULT,
    };
    struct subscriber_view *definition = &record.subscriber.definition;
    definition->tags = (struct list){0};
    definition->client_token = (struct slice){0};
    if (slice_trim(definition->description).size == 0)
        definition->description = (struct slice){0};
    return call_commit(call, COMMAND_CREATE, &record, finish_create);
}

static void finish_update(struct call *call) {
    reply_with(call, call->proposal.outcome.resource);
}

/* The target, as the update would leave the subscriber that has been found. */
static int check_updated(struct call *call, const struct subscriber_view *in) {
    const struct subscriber_record *record = &call->resource->record.subscriber;
    struct subscriber_view v = record->definition;
    if (in->invoke.set)
        v.invoke = in->invoke;
    v.invoke.target_arn = record->definition.invoke.target_arn;
    if (in->batch.set)
        v.batch = in->batch;
    if (in->transformer.set)
        v.transformer = in->transformer;
    return check_invocation(call, &v, record->is_remote, record->signing_secret)
               ?: in->invoke.set ? check_passed_role(call, &v.invoke)
                                 : 0;
}

static int update_subscriber(struct call *call) {
    const struct subscriber_view *in = call->input;
    int r = check_configuration(call, in);
    call->facts.filters = in->filters.set ? &in->filters : NULL;
    if (r == 0)
        r = call_find(call, in->arn);
    if (r == 0 && in->filters.set)
        r = check_bus_allows(call, "events:UpdateSubscriber", &in->filters);
    if (r == 0 && (in->invoke.set || in->batch.set || in->transformer.set))
        r = check_updated(call, in);
    if (r < 0)
        return r;
    return call_commit(call, COMMAND_CHANGE,
                       &(struct change_command){.arn = in->arn, .update = *in}, finish_update);
}

static int describe_subscriber(struct call *call) {
    return call_describe(call, reply_with);
}

/* Another account's URL can hold its secrets. */
static void summarise(struct call *call, const struct resource *subscriber, void *ret) {
    struct subscriber_view *v = ret;
    describe(subscriber, v);
    if (!slice_equal(v->account, call->account))
        v->invoke.target_arn = target_without_secrets(v->invoke.target_arn, &call->arena);
}

static int list_subscribers(struct call *call) {
    return call_reply_page_on_bus(call, RESOURCE_SUBSCRIBER, sizeof(struct subscriber_view),
                                  summarise);
}

const struct handler subscriber_handlers[] = {
    {&operation_create_subscriber, create_subscriber, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_describe_subscriber, describe_subscriber, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {&operation_update_subscriber, update_subscriber, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_delete_subscriber, call_delete, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_list_subscribers, list_subscribers, RUNS_CAUGHT_UP, FOR_ACCOUNT, DESCRIBES},
    {0},
};
