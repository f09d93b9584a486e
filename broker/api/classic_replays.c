/* Replays. The leader takes each on from STARTING: see broker/queue/keeper_replays.c. */
#include "base/clock.h"
#include "base/varint.h"
#include "broker/api/authority.h"
#include "broker/api/classic.h"
#include "broker/api/handlers.h"
#include "broker/api/paging.h"
#include "broker/api/resource_call.h"

#define refuse_parameter(call, name, reason, ...)                                                  \
    call_refuse(call, "Parameter " name " is not valid. Reason: " reason, ##__VA_ARGS__)

static void describe(struct call *call, const struct resource *r, void *ret) {
    struct replay_view *view = ret;
    *view = r->record.replay.view;
    view->arn = r->record.arn;
    view->started_ms = NUMBER(r->record.created_ms);
}

static void reply(struct call *call) {
    struct replay_view view;
    describe(call, call_latest(call), &view);
    if (call->operation == &operation_cancel_replay)
        view.state = SLICE("CANCELLING");
    call_reply(call, &view);
}

static int find_archive(struct call *call, struct slice arn) {
    g_autoptr(Resource) archive =
        catalog_find_owned(call->on->api->catalog, RESOURCE_ARCHIVE, call->account, arn);
    call_aim(call, archive);
    int r = call_authorize_also(call, "events:StartReplay", arn, archive, FOR_OWNER);
    slice_split(&arn, '/');
    if (r < 0 || archive)
        return r;
    return refuse_parameter(call, "EventSourceArn", "Archive %.*s does not exist.",
                            SLICE_ARGS(arn));
}

static int find_bus(struct call *call, struct slice arn, struct classic_bus *ret) {
    if (target_kind_of(arn) != TARGET_CLASSIC_BUS)
        return refuse_parameter(call, "Destination.Arn", "It must be a classic event bus's ARN.");
    int r = classic_look_up_bus(call, arn, ret)
                ?: call_authorize_also(call, "events:StartReplay", arn, ret->resource, FOR_OWNER)
                ?: ret->resource ? 0
                                 : classic_not_found(call, RESOURCE_CLASSIC_BUS, ret->name);
    if (r == 0 && !slice_equal(arn, call->resource->record.bus.archive.bus_arn))
        return refuse_parameter(call, "Destination.Arn",
                                "Cross event bus replay is not permitted.");
    return r;
}

static int choose_audience(struct call *call, struct replay_record *replay) {
    const struct list *arns = &replay->view.destination.rule_arns;
    AUTO_BUFFER numbers = {0};
    for (size_t i = 0; i < arns->count; i++) {
        struct slice arn = ((const struct slice *)arns->items)[i];
        g_autoptr(Resource) rule =
            catalog_find_owned(call->on->api->catalog, RESOURCE_RULE, call->account, arn);
        if (!rule || rule->record.rule.bus != replay->bus)
            return refuse_parameter(call, "Destination.FilterArns",
                                    "%.*s is not a rule of the event bus.", SLICE_ARGS(arn));
        varint_add(&numbers, rule->record.number);
    }
    if (arns->count > 0)
        replay->audience = arena_copy(&call->arena, buffer_slice(&numbers));
    return 0;
}

static int start_replay(struct call *call) {
    const struct replay_view *in = call->input;
    if (in->first_event_ms.value >= in->last_event_ms.value)
        return refuse_parameter(call, "EventEndTime",
                                "EventStartTime must be before EventEndTime.");
    struct resource_record record;
    struct classic_bus bus = {0};
    int r = classic_draft(call, RESOURCE_REPLAY, in->name, (struct list){0}, &record)
                ?: find_archive(call, in->archive_arn) ?: find_bus(call, in->destination.arn, &bus);
    if (r < 0)
        return r;
    ASSERT(bus.resource);
    record.replay = (struct replay_record){true, *in, call->resource->record.number,
                                           bus.resource->record.number,
                                           .bus_end_offset = bus.resource->log->end_offset};
    record.replay.view.set = true;
    record.replay.view.state = SLICE(REPLAY_STARTING);
    return choose_audience(call, &record.replay)
               ?: call_commit(call, COMMAND_CREATE, &record, reply);
}

static int find(struct call *call) {
    return classic_find(call, RESOURCE_REPLAY, ((const struct replay_view *)call->input)->name);
}

static int describe_replay(struct call *call) {
    int r = find(call);
    if (r == 0)
        reply(call);
    return r;
}

static int cancel_replay(struct call *call) {
    int r = find(call);
    if (r < 0)
        return r;
    struct slice id = SLICE(FEED_ID);
    struct define_command d = {.change = call_replacement(call), .dropped_ids = LIST(&id, 1)};
    struct replay_record *replay = &d.change.replacement.replay;
    if (!replay_is_active(replay))
        return error_set(call->error, FAULT_ILLEGAL_STATUS,
                         "Replay %.*s is not in a valid state for this operation.",
                         SLICE_ARGS(replay->view.name));
    replay->view.state = SLICE(REPLAY_CANCELLED);
    replay->view.ended_ms = NUMBER(clock_wall_ms());
    return call_commit(call, COMMAND_DEFINE, &d, reply);
}

static int list_replays(struct call *call) {
    const struct list_request *in = call->input;
    struct catalog_query query = {RESOURCE_REPLAY, call->account, .state = in->state,
                                  .source_arn = in->source_arn};
    return call_reply_page(call, query, sizeof(struct replay_view), describe);
}

const struct handler replay_handlers[] = {
    {&operation_start_replay, start_replay, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_describe_replay, describe_replay, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {&operation_cancel_replay, cancel_replay, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_list_replays, list_replays, RUNS_CAUGHT_UP, FOR_ACCOUNT, DESCRIBES},
    {0},
};
