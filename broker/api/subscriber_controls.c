/* What AWS has no member for: a subscriber's settings, its target, and its place. */
#include "base/clock.h"
#include "broker/api/classic.h"
#include "broker/api/handlers.h"
#include "broker/api/subscriber_checks.h"
#include "storage/log_reader.h"

static void reply_with_settings(struct call *call, const struct resource *subscriber) {
    const struct subscriber_record *record = &subscriber->record.subscriber;
    call_reply(call,
               &(struct subscriber_settings){
                   .arn = subscriber->record.arn,
                   .target_arn = record->definition.invoke.target_arn,
                   .max_concurrency = NUMBER(record->max_concurrency),
                   .max_calls_per_second = NUMBER(record->max_calls_per_second),
                   .is_signed = NUMBER(record->signing_secret.size > 0),
                   .has_retry_policy = NUMBER(retry_policy_is_given(&record->definition.retry)),
               });
}

static int describe_settings(struct call *call) {
    return call_describe(call, reply_with_settings);
}

static void finish_update_settings(struct call *call) {
    reply_with_settings(call, call->proposal.outcome.resource);
}

/* The part of an archive, a replay or an event source must take each event once. */
static int find_adjustable(struct call *call, struct slice arn) {
    int r = call_find(call, arn);
    uint64_t role = r == 0 ? call->resource->record.subscriber.part.role : 0;
    if (role == RESOURCE_ARCHIVE || role == RESOURCE_REPLAY || role == RESOURCE_SOURCE)
        return call_refuse(call,
                           "The feed of an archive, a replay or an event source cannot be changed");
    return r;
}

static int update_settings(struct call *call) {
    const struct subscriber_settings *in = call->input;
    int r = find_adjustable(call, in->arn) ?: classic_prepare_arn(call, in->target_arn);
    if (r < 0)
        return r;
    const struct subscriber_record *record = &call->resource->record.subscriber;
    if (record->part.set && in->target_arn.data)
        return call_refuse(call,
                           "TargetArn is only for a subscriber. PutTargets changes a rule's.");
    /* Older filter versions keep their parameters, unless the target changes. */
    struct slice target_arn = slice_or(in->target_arn, record->definition.invoke.target_arn);
    bool is_remote = in->target_arn.data ? target_is_remote(call, target_arn) : record->is_remote;
    bool keeps_target = slice_equal(target_arn, record->definition.invoke.target_arn);
    bool checks_past = in->signing_secret.size > 0 && keeps_target;
    if (!keeps_target)
        r = check_passed_role(call, &record->definition.invoke);
    for (size_t i = checks_past ? 0 : record->past_versions.count;
         r == 0 && i <= record->past_versions.count; i++) {
        struct subscriber_view v = record->definition;
        v.invoke = subscriber_version(record, i).invoke;
        v.invoke.target_arn = target_arn;
        r = (record->part.set ? check_target : check_invocation)(
            call, &v, is_remote, slice_or(in->signing_secret, record->signing_secret));
    }
    if (r < 0)
        return r;
    return call_commit(
        call, COMMAND_CHANGE,
        &(struct change_command){.arn = in->arn, .settings = *in, .is_remote = is_remote},
        finish_update_settings);
}

static void finish_seek(struct call *call) {
    uint64_t offset = call->proposal.outcome.resource->record.subscriber.start_offset;
    call_reply(call, &(struct seek_reply){true, sequence_number_text(offset, &call->arena)});
}

/* On another account's bus a seek can reach events that the subscriber was never given, under any
 * of its filters. So each must be one that it could subscribe with now. */
static int check_grant(struct call *call) {
    const struct subscriber_record *record = &call->resource->record.subscriber;
    int r = 0;
    if (slice_equal(arn_account(record->definition.bus_arn), call->account))
        return 0;
    for (size_t i = 0; r == 0 && i <= record->past_versions.count; i++) {
        struct filter_version version = subscriber_version(record, i);
        r = check_bus_allows(call, "events:CreateSubscriber", &version.filters);
    }
    call->facts.filters = NULL;
    return r;
}

static int seek(struct call *call) {
    const struct seek_request *in = call->input;
    int64_t now_ms = clock_wall_ms();
    if (slice_is(in->position, "TIMESTAMP") != in->time_ms.set)
        return call_refuse(call, "Time is %s Position TIMESTAMP",
                           in->time_ms.set ? "only for" : "required for");
    if (number_or(in->time_ms, 0) > now_ms)
        return call_refuse(call, "Time must not be in the future");
    int r = find_adjustable(call, in->arn) ?: check_grant(call);
    if (r < 0)
        return r;

    uint64_t offset = OFFSET_NONE; /* Apply brings it down to the bus's end. */
    g_autoptr(Resource) bus = catalog_find_number(call->on->api->catalog, call->resource->log->bus);
    if (bus && !slice_is(in->position, "LATEST")) {
        int64_t horizon_ms = bus_retention_start_ms(&bus->record, now_ms);
        r = log_offset_at(bus->log, MAX(number_or(in->time_ms, 0), horizon_ms), &offset,
                          call->error);
        if (r < 0)
            return r;
    }
    struct change_command change = {.arn = in->arn, .seek_offset = NUMBER((int64_t)offset)};
    return call_commit(call, COMMAND_CHANGE, &change, finish_seek);
}

const struct handler subscriber_control_handlers[] = {
    {&operation_describe_subscriber_settings, describe_settings, RUNS_CAUGHT_UP, FOR_OWNER,
     DESCRIBES},
    {&operation_update_subscriber_settings, update_settings, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_seek_subscriber, seek, RUNS_CAUGHT_UP, FOR_OWNER},
    {0},
};
