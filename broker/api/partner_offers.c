/* A customer's side of partner event sources. All that it decides is kept with its bus. */
#include "broker/api/authority.h"
#include "broker/api/classic.h"
#include "broker/api/handlers.h"
#include "broker/api/paging.h"
#include "broker/api/partner.h"
#include "broker/api/resource_call.h"

static struct catalog_query offers_to(const struct call *call) {
    return (struct catalog_query){RESOURCE_PARTNER_SOURCE, call->account,
                                  .parent = call->tenant->record.number};
}

/* NULL if the caller has no such offer. The call holds it. */
static struct resource *find_offer(struct call *call, struct slice name) {
    struct catalog_query query = offers_to(call);
    query.name_prefix = name;
    g_autoptr(GPtrArray) found = catalog_list(call->on->api->catalog, &query, 1);
    struct resource *first = found->len > 0 ? found->pdata[0] : NULL;
    return first && slice_equal(first->record.name, name) ? call_hold(call, first) : NULL;
}

int partner_accept(struct call *call, struct slice name, struct partner_bus_record *ret) {
    const struct resource *source = find_offer(call, name);
    if (!source)
        return classic_not_found(call, RESOURCE_PARTNER_SOURCE, name);
    *ret = (struct partner_bus_record){.set = true, .account = source->record.account};
    return 0;
}

/* Gives the source that the request names, or NULL if only its bus is left. Sets `call->resource`
 * to that bus, or to NULL. */
static int find(struct call *call, const struct resource **ret) {
    struct slice name = ((const struct partner_source_view *)call->input)->name;
    g_autoptr(Resource) bus =
        catalog_find_name(call->on->api->catalog, RESOURCE_CLASSIC_BUS, call->account, name);
    *ret = find_offer(call, name);
    call_aim(call, *ret ? partner_find_bus(call, *ret) : bus);
    return call_authorize(call, partner_source_arn(call, name), NULL)
               ?: *ret || bus ? 0
                              : classic_not_found(call, RESOURCE_PARTNER_SOURCE, name);
}

static int describe_offer(struct call *call) {
    const struct partner_source_view *in = call->input;
    const struct resource *source;
    int r = find(call, &source);
    if (r < 0)
        return r;
    struct partner_source_view view = {true, partner_source_arn(call, in->name), in->name,
                                       .state = SLICE("DELETED")};
    if (source)
        partner_describe(call, source, &view);
    call_reply(call, &view);
    return 0;
}

static int switch_offer(struct call *call) {
    const struct partner_source_view *in = call->input;
    const struct resource *source;
    int r = find(call, &source);
    if (r < 0)
        return r;
    if (!source || !call->resource)
        return error_set(call->error, FAULT_INVALID_STATE, "Event source %.*s %s.",
                         SLICE_ARGS(in->name),
                         source ? "has no event bus yet" : "has been deleted by its partner");
    struct slice manager_arn = call->resource->record.bus.classic.partner.manager_arn;
    g_autoptr(Resource) manager =
        manager_arn.data ? catalog_find_arn(call->on->api->catalog, manager_arn) : NULL;
    if (manager && resource_was_revoked(manager))
        return resource_is_revoked(manager, call->error);
    struct change_command change = call_replacement(call);
    change.replacement.bus.classic.partner.is_deactivated =
        call->operation == &operation_deactivate_offer;
    return call_commit(call, COMMAND_CHANGE, &change, call_reply_empty);
}

static int list_offers(struct call *call) {
    return call_reply_page(call, offers_to(call), sizeof(struct partner_source_view),
                           partner_describe);
}

const struct handler partner_offer_handlers[] = {
    {&operation_describe_offer, describe_offer, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {&operation_activate_offer, switch_offer, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_deactivate_offer, switch_offer, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_list_offers, list_offers, RUNS_CAUGHT_UP, FOR_ACCOUNT, DESCRIBES},
    {0},
};
