/* Every change to a bus is one command, so a bus is never seen in a state other than ACTIVE. */
#include "base/clock.h"
#include "broker/api/classic.h"
#include "broker/api/handlers.h"
#include "broker/api/paging.h"
#include "broker/api/sealing.h"

static void describe(struct call *call, const struct resource *bus, void *ret) {
    const struct resource_record *record = &bus->record;
    struct slice key_arn = call_key_arn(call, record);
    *(struct bus_view *)ret = (struct bus_view){
        .arn = record->arn,
        .name = record->name,
        .account = record->account,
        .description = slice_or(record->bus.description, SLICE("")),
        .storage = {true, NUMBER(record->bus.retention_days),
                    NUMBER(bus_retention_start_ms(record, clock_wall_ms()))},
        .encryption = {key_arn.data != NULL, key_arn},
        .state = SLICE("ACTIVE"),
        .created_ms = NUMBER(record->created_ms),
        .modified_ms = NUMBER(record->modified_ms),
    };
}

static void reply_with(struct call *call, const struct resource *bus) {
    struct bus_view view;
    describe(call, bus, &view);
    call_reply(call, &view);
}

/* From the request, so that a repeated ClientToken gets the first reply even after an update. */
static void finish_create(struct call *call) {
    const struct resource_record *record = &call->proposal.outcome.resource->record;
    struct bus_view view = *(const struct bus_view *)call->input;
    view.arn = record->arn;
    view.encryption.kms_key =
        view.encryption.kms_key.size > 0 ? call_key_arn(call, record) : (struct slice){0};
    view.encryption.set = view.encryption.kms_key.data != NULL;
    view.state = SLICE("CREATING");
    view.created_ms = NUMBER(record->created_ms);
    view.storage = (struct storage_configuration){
        true, NUMBER(number_or(view.storage.retention_days, RETENTION_DAYS_DEFAULT)),
        view.created_ms};
    call_reply(call, &view);
}

static int create_bus(struct call *call) {
    const struct bus_view *in = call->input;
    struct resource_record record;
    int r = call_draft(call, "event-busv2", in->name, in->tags, in->client_token, &record)
                ?: call_choose_key(call, in->encryption.kms_key, record.arn, NULL, &record.sealing);
    if (r < 0)
        return r;
    record.bus = (struct bus_record){
        .set = true,
        .description = in->description,
        .retention_days = number_or(in->storage.retention_days, RETENTION_DAYS_DEFAULT),
        .deduplication_window_s = DEDUPLICATION_WINDOW_SECONDS_DEFAULT,
    };
    return call_commit(call, COMMAND_CREATE, &record, finish_create);
}

static int describe_bus(struct call *call) {
    return call_describe(call, reply_with);
}

static void finish_update(struct call *call) {
    reply_with(call, call->proposal.outcome.resource);
}

static int update_bus(struct call *call) {
    const struct bus_view *in = call->input;
    struct change_command change = {.arn = in->arn, .description = in->description};
    int r = call_find(call, in->arn);
    if (r == 0 && in->encryption.set)
        r = call_choose_key(call, in->encryption.kms_key, in->arn, call->resource, &change.sealing);
    if (r < 0)
        return r;
    if (in->storage.set)
        change.retention_days =
            NUMBER(number_or(in->storage.retention_days, RETENTION_DAYS_DEFAULT));
    return call_commit(call, COMMAND_CHANGE, &change, finish_update);
}

static void summarise(struct call *call, const struct resource *bus, void *ret) {
    const struct resource_record *record = &bus->record;
    if (slice_equal(record->account, call->account))
        describe(call, bus, ret);
    else
        *(struct bus_view *)ret =
            (struct bus_view){true, record->arn, record->name, .account = record->account};
}

static int list_buses(struct call *call) {
    const struct list_request *in = call->input;
    struct catalog_query query = {
        .kind = RESOURCE_BUS, .account = call->account, .owner = in->account};
    return call_reply_page(call, query, sizeof(struct bus_view), summarise);
}

static void reply_with_settings(struct call *call, const struct resource *r) {
    const struct bus_record *bus = &r->record.bus;
    call_reply(call,
               &(struct bus_settings){
                   .arn = r->record.arn,
                   .deduplication_window_s = {r->kind == RESOURCE_BUS, bus->deduplication_window_s},
                   .retention_days = {r->kind != RESOURCE_BUS, bus->retention_days},
               });
}

static int describe_settings(struct call *call) {
    return classic_prepare_arn(call, ((const struct arn_request *)call->input)->arn)
               ?: call_describe(call, reply_with_settings);
}

static void finish_update_settings(struct call *call) {
    reply_with_settings(call, call->proposal.outcome.resource);
}

static int update_settings(struct call *call) {
    const struct bus_settings *in = call->input;
    struct change_command change = {.arn = in->arn,
                                    .retention_days = in->retention_days,
                                    .deduplication_window_s = in->deduplication_window_s};
    int r = classic_prepare_arn(call, in->arn) ?: call_find(call, in->arn);
    if (r == 0 && call->resource->kind != RESOURCE_BUS && in->deduplication_window_s.set)
        return call_refuse(call, "DeduplicationWindowInSeconds is only for an EventBridgeV2 bus: "
                                 "the classic API has no deduplication");
    if (r == 0 && call->resource->kind != RESOURCE_CLASSIC_BUS && in->retention_days.set)
        return call_refuse(call, "RetentionPeriodInDays is only for a classic bus here: use "
                                 "UpdateEventBus or UpdateArchive");
    return r ?: call_commit(call, COMMAND_CHANGE, &change, finish_update_settings);
}

const struct handler bus_handlers[] = {
    {&operation_create_bus, create_bus, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_describe_bus, describe_bus, RUNS_CAUGHT_UP, FOR_GRANTEE, DESCRIBES},
    {&operation_update_bus, update_bus, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_delete_bus, call_delete, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_list_buses, list_buses, RUNS_CAUGHT_UP, FOR_ACCOUNT, DESCRIBES},
    {&operation_describe_bus_settings, describe_settings, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {&operation_update_bus_settings, update_settings, RUNS_CAUGHT_UP, FOR_OWNER},
    {0},
};
