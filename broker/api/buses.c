/* Every change to a bus is one command, so a bus is never seen in a state other than ACTIVE. */
#include "base/clock.h"
#include "broker/api/handlers.h"
#include "broker/api/paging.h"

static void describe(const struct resource *bus, void *ret) {
    const struct resource_record *record = &bus->record;
    *(struct bus_view *)ret = (struct bus_view){
        .arn = record->arn,
        .name = record->name,
        .account = record->account,
        .description = slice_or(record->bus.description, SLICE("")),
        .storage = {true, NUMBER(record->bus.retention_days),
                    NUMBER(bus_retention_start_ms(record, clock_wall_ms()))},
        .state = SLICE("ACTIVE"),
        .created_ms = NUMBER(record->created_ms),
        .modified_ms = NUMBER(record->modified_ms),
    };
}

static void reply_with(struct call *call, const struct resource *bus) {
    struct bus_view view;
    describe(bus, &view);
    call_reply(call, &view);
}

static int check_encryption(struct call *call, const struct bus_view *in) {
    if (in->encryption.kms_key.size == 0)
        return 0;
    return call_refuse(call, "EncryptionConfiguration.KmsKeyIdentifier is not supported: "
                             "Trestle has no KMS keys");
}

/* From the request, so that a repeated ClientToken gets the first reply even after an update. */
static void finish_create(struct call *call) {
    const struct resource_record *record = &call->proposal.outcome.resource->record;
    struct bus_view view = *(const struct bus_view *)call->input;
    view.arn = record->arn;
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
    int r = check_encryption(call, in);
    if (r == 0)
        r = call_draft(call, "event-busv2", in->name, in->tags, in->client_token, &record);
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
    int r = check_encryption(call, in);
    if (r < 0)
        return r;
    struct change_command change = {.arn = in->arn, .description = in->description};
    if (in->storage.set)
        change.retention_days =
            NUMBER(number_or(in->storage.retention_days, RETENTION_DAYS_DEFAULT));
    return call_commit(call, COMMAND_CHANGE, &change, finish_update);
}

static int list_buses(struct call *call) {
    const struct list_request *in = call->input;
    struct catalog_query query = {.kind = RESOURCE_BUS,
                                  .account = slice_or(in->account, call->account)};
    return call_reply_page(call, query, sizeof(struct bus_view), describe);
}

static void reply_with_settings(struct call *call, const struct resource *bus) {
    call_reply(call, &(struct bus_settings){
                         .arn = bus->record.arn,
                         .deduplication_window_s = NUMBER(bus->record.bus.deduplication_window_s),
                     });
}

static int describe_settings(struct call *call) {
    return call_describe(call, reply_with_settings);
}

static void finish_update_settings(struct call *call) {
    reply_with_settings(call, call->proposal.outcome.resource);
}

static int update_settings(struct call *call) {
    const struct bus_settings *in = call->input;
    struct change_command change = {.arn = in->arn,
                                    .deduplication_window_s = in->deduplication_window_s};
    return call_commit(call, COMMAND_CHANGE, &change, finish_update_settings);
}

const struct handler bus_handlers[] = {
    {&operation_create_bus, create_bus, RUNS_CAUGHT_UP},
    {&operation_describe_bus, describe_bus, RUNS_CAUGHT_UP},
    {&operation_update_bus, update_bus, RUNS_CAUGHT_UP},
    {&operation_delete_bus, call_delete, RUNS_CAUGHT_UP},
    {&operation_list_buses, list_buses, RUNS_CAUGHT_UP},
    {&operation_describe_bus_settings, describe_settings, RUNS_CAUGHT_UP},
    {&operation_update_bus_settings, update_settings, RUNS_CAUGHT_UP},
    {0},
};
