/* API destinations. One is ACTIVE for as long as its connection is there and authorized. */
#include "broker/api/classic.h"
#include "broker/api/handlers.h"
#include "broker/api/paging.h"
#include "broker/api/resource_call.h"
#include "broker/targets/webhook.h"

static void describe(struct call *call, const struct resource *r, void *ret) {
    const struct resource_record *record = &r->record;
    const struct destination_record *d = &record->destination;
    g_autoptr(Resource) connection = catalog_find_owned(call->on->api->catalog, RESOURCE_CONNECTION,
                                                        record->account, d->connection_arn);
    bool is_active = connection && connection_is_authorized(&connection->record.connection);
    *(struct destination_view *)ret = (struct destination_view){
        .arn = record->arn,
        .name = record->name,
        .description = d->description,
        .connection_arn = d->connection_arn,
        .endpoint = d->endpoint,
        .method = d->method,
        .calls_per_second = d->calls_per_second,
        .state = is_active ? SLICE("ACTIVE") : SLICE("INACTIVE"),
        .created_ms = NUMBER(record->created_ms),
        .modified_ms = NUMBER(record->modified_ms),
    };
}

static void reply(struct call *call) {
    struct destination_view view;
    describe(call, call_latest(call), &view);
    call_reply(call, &view);
}

static int check_endpoint(struct call *call, struct slice endpoint) {
    g_autoptr(Webhook) webhook = NULL;
    return webhook_at("InvocationEndpoint", endpoint, &(struct http_parameters){0}, &webhook,
                      call->error)
               ?: webhook_check_address(webhook, &call->on->api->guard,
                                        slice_is(call->account, ROOT_ACCOUNT), call->error);
}

/* Works out the record that the request makes of `old`, which is empty for a new one. */
static int define(struct call *call, const struct destination_record *old,
                  struct destination_record *ret) {
    const struct destination_view *in = call->input;
    *ret = (struct destination_record){
        .set = true,
        .description = slice_or(in->description, old->description),
        .connection_arn = slice_or(in->connection_arn, old->connection_arn),
        .endpoint = slice_or(in->endpoint, old->endpoint),
        .method = slice_or(in->method, old->method),
        .calls_per_second = in->calls_per_second.set ? in->calls_per_second : old->calls_per_second,
    };
    if (slice_equal(ret->endpoint, old->endpoint) && slice_equal(ret->method, old->method) &&
        slice_equal(ret->connection_arn, old->connection_arn))
        return 0;
    return call_authorize_credentials(call, ret->connection_arn)
               ?: check_endpoint(call, ret->endpoint);
}

static int create_destination(struct call *call) {
    const struct destination_view *in = call->input;
    struct resource_record record;
    return classic_draft(call, RESOURCE_DESTINATION, in->name, (struct list){0}, &record)
               ?: define(call, &(struct destination_record){0}, &record.destination)
               ?: call_commit(call, COMMAND_CREATE, &record, reply);
}

static int find(struct call *call) {
    const struct destination_view *in = call->input;
    return classic_find(call, RESOURCE_DESTINATION, in->name);
}

static int describe_destination(struct call *call) {
    int r = find(call);
    if (r == 0)
        reply(call);
    return r;
}

static int update_destination(struct call *call) {
    int r = find(call);
    if (r < 0)
        return r;
    struct change_command change = call_replacement(call);
    return define(call, &call->resource->record.destination, &change.replacement.destination)
               ?: call_commit(call, COMMAND_CHANGE, &change, reply);
}

static int delete_destination(struct call *call) {
    return find(call) ?: call_delete_found(call, call_reply_empty);
}

static int list_destinations(struct call *call) {
    const struct list_request *in = call->input;
    struct catalog_query query = {
        .kind = RESOURCE_DESTINATION, .account = call->account, .source_arn = in->source_arn};
    return call_reply_page(call, query, sizeof(struct destination_view), describe);
}

const struct handler destination_handlers[] = {
    {&operation_create_destination, create_destination, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_describe_destination, describe_destination, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {&operation_update_destination, update_destination, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_delete_destination, delete_destination, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_list_destinations, list_destinations, RUNS_CAUGHT_UP, FOR_ACCOUNT, DESCRIBES},
    {0},
};
