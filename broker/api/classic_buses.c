/* The classic API's buses. */
#include "base/clock.h"
#include "broker/api/authority.h"
#include "broker/api/classic.h"
#include "broker/api/handlers.h"
#include "broker/api/paging.h"
#include "broker/api/partner.h"
#include "broker/api/resource_call.h"
#include "broker/api/sealing.h"

/* For how long a delete waits for the bus's archives. */
#define DELETE_PATIENCE_MS (5 * SECOND_MS)
#define DELETE_RETRY_MS 100

static const struct bus_record new_bus = {
    .set = true,
    .retention_days = RETENTION_DAYS_DEFAULT,
    .deduplication_window_s = DEDUPLICATION_WINDOW_SECONDS_DEFAULT,
    .classic.set = true,
};

static void run_again(struct call *call) {
    g_clear_pointer(&call->proposal.outcome.resource, resource_unref);
    call_run(call);
}

static struct slice own_arn_of(struct call *call, struct slice name) {
    return arena_printf(&call->arena, "arn:aws:events:%.*s:%.*s:event-bus/%.*s",
                        SLICE_ARGS(call->on->api->region), SLICE_ARGS(call->account),
                        SLICE_ARGS(name));
}

struct resource_record classic_bus_draft(struct call *call, struct slice name) {
    return (struct resource_record){.set = true,
                                    .arn = own_arn_of(call, name),
                                    .account = call->account,
                                    .region = call->on->api->region,
                                    .name = name,
                                    .bus = new_bus};
}

/* It is the broker's own command, and needs no permission. */
static int create_default(struct call *call) {
    struct resource_record record = classic_bus_draft(call, SLICE(DEFAULT_BUS_NAME));
    int r = call_choose_key(call, SLICE(""), record.arn, NULL, &record.sealing);
    if (r < 0)
        return r;
    command_write(&call->proposal.command, COMMAND_CREATE, &record);
    call->explain = call_mind_namesake;
    committer_propose(call->on->api->committer, call_prepare(call, run_again));
    return CALL_GOES_ON;
}

int classic_look_up_bus(struct call *call, struct slice reference, struct classic_bus *ret) {
    const struct api *api = call->on->api;
    reference = slice_or(reference, SLICE(DEFAULT_BUS_NAME));
    bool is_arn = slice_starts_with(reference, SLICE("arn:"));
    *ret = (struct classic_bus){reference, reference, NULL};
    if (is_arn)
        slice_split(&ret->name, '/');
    struct slice own_arn = own_arn_of(call, ret->name);
    ret->arn = is_arn ? reference : own_arn;
    g_autoptr(Resource) r = catalog_find_arn(api->catalog, ret->arn);
    if (!r && slice_equal(ret->arn, own_arn)) /* It may date from another region's time. */
        r = catalog_find_name(api->catalog, RESOURCE_CLASSIC_BUS, call->account, ret->name);
    if (r && r->kind == RESOURCE_CLASSIC_BUS)
        ret->resource = call_hold(call, r);
    if (!r && slice_equal(ret->arn, own_arn) && slice_is(ret->name, DEFAULT_BUS_NAME))
        return create_default(call);
    return 0;
}

int classic_find_bus(struct call *call, struct slice reference) {
    struct classic_bus bus;
    int r = classic_look_up_bus(call, reference, &bus);
    if (r < 0)
        return r;
    call_aim(call, bus.resource);
    return call_authorize(call, bus.arn, bus.resource)
               ?: bus.resource ? 0
                               : classic_not_found(call, RESOURCE_CLASSIC_BUS, bus.name);
}

int classic_prepare_arn(struct call *call, struct slice arn) {
    return target_kind_of(arn) == TARGET_CLASSIC_BUS
               ? classic_look_up_bus(call, arn, &(struct classic_bus){0})
               : 0;
}

static void describe(struct call *call, const struct resource *bus, void *ret) {
    const struct resource_record *record = &bus->record;
    *(struct classic_bus_view *)ret = (struct classic_bus_view){
        .arn = record->arn,
        .name = record->name,
        .description = record->bus.description,
        .kms_key = record->bus.classic.kms_key,
        .dead_letter = record->bus.classic.dead_letter,
        .log = record->bus.classic.log,
        .policy = record->bus.policy,
        .managed_by = record->bus.classic.partner.manager_arn,
        .created_ms = NUMBER(record->created_ms),
        .modified_ms = NUMBER(record->modified_ms),
    };
}

static void reply(struct call *call) {
    struct classic_bus_view view;
    describe(call, call_latest(call), &view);
    if (!slice_equal(arn_account(view.arn), call->account)) /* It would name the other grantees. */
        view.policy = (struct slice){0};
    call_reply(call, &view);
}

/* A member that is absent stays, and one that is empty goes. */
static void configure(struct bus_record *bus, const struct classic_bus_view *in) {
    struct classic_bus_record *classic = &bus->classic;
    bus->description = slice_unless_empty(slice_or(in->description, bus->description));
    classic->kms_key = slice_unless_empty(slice_or(in->kms_key, classic->kms_key));
    /* Terraform removes these two by leaving them out. */
    classic->dead_letter = in->dead_letter.arn.data ? in->dead_letter : (struct arn_request){0};
    classic->log = in->log;
}

static int create_bus(struct call *call) {
    const struct classic_bus_view *in = call->input;
    if (in->event_source_name.data && !slice_equal(in->event_source_name, in->name))
        return call_refuse(call, "Event bus name must match the event source name.");
    if (!in->event_source_name.data && memchr(in->name.data, '/', in->name.size))
        return call_refuse(call, "Event bus name must not contain '/'.");
    struct resource_record record;
    int r = classic_look_up_bus(call, in->name, &(struct classic_bus){0})
                ?: classic_draft(call, RESOURCE_CLASSIC_BUS, in->name, in->tags, &record)
                ?: call_choose_key(call, in->kms_key, record.arn, NULL, &record.sealing);
    if (r < 0)
        return r;
    record.bus = new_bus;
    configure(&record.bus, in);
    if (in->event_source_name.data)
        r = partner_accept(call, in->name, &record.bus.classic.partner);
    return r ?: call_commit(call, COMMAND_CREATE, &record, reply);
}

static int describe_bus(struct call *call) {
    int r = classic_find_bus(call, ((const struct classic_bus_view *)call->input)->name);
    if (r == 0)
        reply(call);
    return r;
}

static int check_unmanaged(struct call *call) {
    struct slice manager = call->resource->record.bus.classic.partner.manager_arn;
    return manager.data ? call_refuse(call,
                                      "The event bus is managed by %.*s. Change or delete that "
                                      "event source instead.",
                                      SLICE_ARGS(manager))
                        : 0;
}

static int update_bus(struct call *call) {
    const struct classic_bus_view *in = call->input;
    int r = classic_find_bus(call, in->name) ?: check_unmanaged(call);
    if (r < 0)
        return r;
    struct change_command change = call_replacement(call);
    configure(&change.replacement.bus, in);
    if (in->kms_key.data)
        r = call_choose_key(call, in->kms_key, change.arn, call->resource, &change.sealing);
    return r ?: call_commit(call, COMMAND_CHANGE, &change, reply);
}

static void wait_for_archives(struct call *call) {
    const int64_t *deadline_ms = call->notes;
    if (call->error->code != FAULT_CONFLICT || clock_steady_ms() >= *deadline_ms)
        return;
    call->error->code = ESTALE;
    call->pause_ms = DELETE_RETRY_MS;
}

static int delete_bus(struct call *call) {
    const struct classic_bus_view *in = call->input;
    int r = classic_find_bus(call, in->name) ?: check_unmanaged(call);
    if (r == -FAULT_NOT_FOUND)
        call_reply_empty(call);
    if (r < 0)
        return r == -FAULT_NOT_FOUND ? 0 : r;
    if (slice_is(in->name, DEFAULT_BUS_NAME))
        return call_refuse(call, "Cannot delete event bus default.");
    if (!call->notes) {
        call->notes = ARENA_NEW(&call->arena, int64_t, 1);
        *(int64_t *)call->notes = clock_steady_ms() + DELETE_PATIENCE_MS;
    }
    call->explain = wait_for_archives;
    return call_delete_found(call, call_reply_empty);
}

static int list_buses(struct call *call) {
    return classic_look_up_bus(call, (struct slice){0}, &(struct classic_bus){0})
               ?: call_reply_page(
                      call, (struct catalog_query){RESOURCE_CLASSIC_BUS, .account = call->account},
                      sizeof(struct classic_bus_view), describe);
}

const struct handler classic_bus_handlers[] = {
    {&operation_create_classic_bus, create_bus, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_describe_classic_bus, describe_bus, RUNS_CAUGHT_UP, FOR_GRANTEE, DESCRIBES},
    {&operation_update_classic_bus, update_bus, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_delete_classic_bus, delete_bus, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_list_classic_buses, list_buses, RUNS_CAUGHT_UP, FOR_ACCOUNT, DESCRIBES},
    {0},
};
