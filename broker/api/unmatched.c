/* Counting and listing the events that nothing matched. */
#include "broker/api/unmatched.h"

#include "broker/api/classic.h"
#include "broker/api/handlers.h"
#include "broker/api/paging.h"
#include "storage/log_keys.h"

int call_list_census(struct call *call, enum census_kind kind) {
    struct slice arn = ((const struct arn_request *)call->input)->arn;
    int r = classic_prepare_arn(call, arn) ?: call_find(call, arn);
    if (r < 0)
        return r;
    if (!census_covers(call->resource))
        return call_refuse(call, "EventBusArn must be that of an event bus, not of an archive");
    r = bus_log_check_unlocked(call->resource->log, call->error);
    if (r < 0)
        return r;
    struct census_view view =
        census_describe(call->on->api->census, call->resource, kind, call->on->ids, &call->arena);
    call_reply(call, &view);
    return 0;
}

static int list_unmatched(struct call *call) {
    return call_list_census(call, CENSUS_UNMATCHED);
}

/* Adds buses of one kind while the page has room. A token is the kind's letter, and then the token
 * of that kind's list, if it has begun. */
static int add_buses(struct call *call, enum resource_kind kind, struct slice token,
                     struct count_unmatched_reply *reply, size_t count_max) {
    struct catalog_query query = {.kind = kind, .account = call->account, .owner = call->account};
    struct slice next_token = SLICE("");
    g_autoptr(GPtrArray) found = NULL;
    size_t room = count_max - reply->buses.count;
    int r =
        room > 0 ? call_list(call, query, slice_unless_empty(token), room, &found, &next_token) : 0;
    for (guint i = 0; found && i < found->len; i++)
        ((struct census_view *)reply->buses.items)[reply->buses.count++] =
            census_describe(call->on->api->census, call_hold(call, found->pdata[i]),
                            CENSUS_UNMATCHED, NULL, &call->arena);
    if (next_token.data)
        reply->next_token = arena_printf(&call->arena, "%c%.*s", kind, SLICE_ARGS(next_token));
    return r;
}

static int count_unmatched(struct call *call) {
    const struct count_unmatched_request *in = call->input;
    size_t count_max = number_or(in->max_results, COUNTED_BUSES_MAX);
    struct count_unmatched_reply reply = {
        .buses = LIST(ARENA_NEW(&call->arena, struct census_view, count_max), 0)};
    struct slice token = in->next_token;
    int kind = token.data ? *slice_take(&token, 1).data : RESOURCE_BUS;
    if (kind != RESOURCE_BUS && kind != RESOURCE_CLASSIC_BUS)
        return refuse_next_token(call->error);
    int r = add_buses(call, kind, token, &reply, count_max);
    if (r == 0 && kind == RESOURCE_BUS && !reply.next_token.data)
        r = add_buses(call, RESOURCE_CLASSIC_BUS, SLICE(""), &reply, count_max);
    if (r == 0)
        call_reply(call, &reply);
    return r;
}

const struct handler unmatched_handlers[] = {
    {&operation_count_unmatched, count_unmatched, RUNS_ON_LEADER, FOR_ACCOUNT, DESCRIBES},
    {&operation_list_unmatched, list_unmatched, RUNS_ON_LEADER, FOR_OWNER, REVEALS},
    {0},
};
