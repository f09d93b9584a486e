/* A partner's side of partner event sources.
 *
 * Any account can be a partner, under the name that root gave it and no other. So a customer can
 * tell from a source's name who sends its events, and no one can take another's names. */
#include "broker/api/authority.h"
#include "broker/api/classic.h"
#include "broker/api/classic_publish.h"
#include "broker/api/handlers.h"
#include "broker/api/paging.h"
#include "broker/api/partner.h"
#include "broker/api/resource_call.h"
#include "broker/state/account.h"

struct slice partner_source_arn(struct call *call, struct slice name) {
    return arena_printf(&call->arena, "arn:aws:events:%.*s::event-source/%.*s",
                        SLICE_ARGS(call->on->api->region), SLICE_ARGS(name));
}

struct resource *partner_find_bus(struct call *call, const struct resource *source) {
    const struct resource_record *record = &source->record;
    g_autoptr(Resource) bus = catalog_find_name(call->on->api->catalog, RESOURCE_CLASSIC_BUS,
                                                record->partner.customer, record->name);
    return bus && slice_equal(bus->record.bus.classic.partner.account, record->account)
               ? call_hold(call, bus)
               : NULL;
}

void partner_describe(struct call *call, const struct resource *source, void *ret) {
    const struct resource_record *record = &source->record;
    const struct resource *bus = partner_find_bus(call, source);
    bool is_active = bus && !bus->record.bus.classic.partner.is_deactivated;
    *(struct partner_source_view *)ret = (struct partner_source_view){
        .set = true,
        .arn = record->arn,
        .name = record->name,
        .customer = record->partner.customer,
        .created_by = record->partner.created_by,
        .state = is_active ? SLICE("ACTIVE") : SLICE("PENDING"),
        .created_ms = NUMBER(record->created_ms),
    };
}

static void reply(struct call *call) {
    struct partner_source_view view;
    partner_describe(call, call_latest(call), &view);
    call_reply(call, &view);
}

/* Sets `call->resource`, or leaves it NULL if the caller has no such source. */
static int look_up(struct call *call, struct slice name) {
    g_autoptr(Resource) source =
        catalog_find_name(call->on->api->catalog, RESOURCE_PARTNER_SOURCE, call->account, name);
    call_aim(call, source);
    return call_authorize(call, partner_source_arn(call, name), source);
}

static int find(struct call *call, struct slice name) {
    return look_up(call, name)
               ?: call->resource ? 0
                                 : classic_not_found(call, RESOURCE_PARTNER_SOURCE, name);
}

static int check_name(struct call *call, struct slice name) {
    struct slice own = call->tenant->record.name;
    slice_split(&name, '/');
    if (slice_equal(slice_split(&name, '/'), own) || slice_is(call->account, ROOT_ACCOUNT))
        return 0;
    return error_set(call->error, FAULT_ACCESS_DENIED,
                     "A partner goes by its account's name, so Name must start with aws.partner/"
                     "%.*s/. Only root can use another.",
                     SLICE_ARGS(own));
}

static int create_source(struct call *call) {
    const struct partner_source_view *in = call->input;
    int r = look_up(call, in->name) ?: check_name(call, in->name);
    if (r < 0)
        return r;
    g_autoptr(Resource) customer = catalog_find_account(call->on->api->catalog, in->customer);
    if (!customer)
        return call_refuse(call,
                           "Parameter Account is not valid. Reason: There is no account %.*s.",
                           SLICE_ARGS(in->customer));
    if (call->resource)
        return error_set(call->error, FAULT_ALREADY_EXISTS, "Event source %.*s already exists.",
                         SLICE_ARGS(in->name));
    struct resource_record record = {
        .arn = partner_source_arn(call, in->name),
        .account = call->account,
        .region = call->on->api->region,
        .name = in->name,
        .partner = {true, call->tenant->record.name, in->customer, customer->record.number},
    };
    return call_commit(call, COMMAND_CREATE, &record, reply);
}

static int describe_source(struct call *call) {
    int r = find(call, ((const struct partner_source_view *)call->input)->name);
    if (r == 0)
        reply(call);
    return r;
}

/* The customer keeps its bus, and the events on it. */
static int delete_source(struct call *call) {
    const struct partner_source_view *in = call->input;
    int r = look_up(call, in->name);
    if (r == 0 && !call->resource)
        call_reply_empty(call);
    else if (r == 0 && !slice_equal(call->resource->record.partner.customer, in->customer))
        r = call_refuse(call, "Parameter Account is not valid. Reason: The event source is for "
                              "another account.");
    else if (r == 0)
        r = call_delete_found(call, call_reply_empty);
    return r;
}

static int list_sources(struct call *call) {
    return call_reply_page(
        call, (struct catalog_query){RESOURCE_PARTNER_SOURCE, .account = call->account},
        sizeof(struct partner_source_view), partner_describe);
}

/* A source has one customer, so there is never a second page. */
static int list_accounts(struct call *call) {
    const struct partner_source_view *in = call->input;
    if (in->next_token.data)
        return refuse_next_token(call->error);
    int r = find(call, in->name);
    if (r < 0)
        return r;
    struct partner_source_view view;
    partner_describe(call, call->resource, &view);
    call_reply(call, &(struct page){.items = LIST(&view, 1)});
    return 0;
}

static int route(struct call *call, const struct classic_entry *entry, struct resource **ret_bus,
                 struct error *ret_refusal) {
    struct slice name = slice_or(entry->envelope.source, SLICE(""));
    int r = look_up(call, name);
    if (r < 0)
        return r;
    struct resource *bus = call->resource ? partner_find_bus(call, call->resource) : NULL;
    if (!call->resource)
        error_format(ret_refusal, FAULT_NOT_FOUND, "Event source %.*s does not exist.",
                     SLICE_ARGS(name));
    else if (!bus || bus->record.bus.classic.partner.is_deactivated)
        error_format(ret_refusal, FAULT_INVALID_STATE,
                     "Event source %.*s is PENDING: its customer has %s. " NOTHING_STORED ".",
                     SLICE_ARGS(name), bus ? "deactivated it" : "no event bus for it");
    else
        *ret_bus = bus;
    return 0;
}

static int put_events(struct call *call) {
    return classic_publish(call, route);
}

/* A publish's warrant covers the bus and not the source, so it too waits to be caught up. */
const struct handler partner_source_handlers[] = {
    {&operation_put_partner_events, put_events, RUNS_CAUGHT_UP, FOR_OWNER, CARRIES_EVENTS},
    {&operation_create_partner_source, create_source, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_describe_partner_source, describe_source, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {&operation_delete_partner_source, delete_source, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_list_partner_sources, list_sources, RUNS_CAUGHT_UP, FOR_ACCOUNT, DESCRIBES},
    {&operation_list_partner_accounts, list_accounts, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {0},
};
