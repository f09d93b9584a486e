/* A bus's policies and shares, and revoking its subscribers and sources. A command's warrant makes
 * sure that the policy which a handler has looked at is the one that the command replaces. */
#include "broker/access/stock.h"
#include "broker/api/authority.h"
#include "broker/api/handlers.h"
#include "broker/api/resource_call.h"
#include "broker/state/account.h"

static const struct bus_record *bus_of(const struct call *call) {
    return &call->resource->record.bus;
}

static bool is_about_shares(const struct call *call) {
    return slice_is(call->facts.policy_name, POLICY_NAME_SHARES);
}

static int find_policy(struct call *call) {
    const struct policy_view *in = call->input;
    call->facts.policy_name = slice_or(in->name, SLICE(POLICY_NAME_DEFAULT));
    if (!is_about_shares(call) && !slice_is(call->facts.policy_name, POLICY_NAME_DEFAULT))
        return call_refuse(call,
                           "PolicyName must be " POLICY_NAME_DEFAULT " or " POLICY_NAME_SHARES);
    call->manages_policy = true;
    return call_find(call, in->arn);
}

static int find_own_policy(struct call *call) {
    int r = find_policy(call);
    if (r < 0 || !is_about_shares(call))
        return r;
    return error_set(call->error, FAULT_ACCESS_DENIED,
                     "User: %.*s is not authorized to perform: events:%s on resource: %.*s because "
                     "only `trestle bus share` changes the policy " POLICY_NAME_SHARES,
                     SLICE_ARGS(call->caller.arn), call->operation->name,
                     SLICE_ARGS(call->resource->record.arn));
}

static int replace_policy(struct call *call, struct slice document, void (*finish)(struct call *)) {
    struct slice expected = ((const struct policy_view *)call->input)->expected_revision;
    struct slice revision = bus_of(call)->policy_revision;
    if (expected.data && !slice_equal(expected, slice_or(revision, SLICE(NO_POLICY))))
        return error_set(call->error, FAULT_CONFLICT,
                         "ExpectedRevisionId does not match: the event bus has %s",
                         revision.data ? "another revision of the policy" : "no such policy");
    struct change_command change = {
        .arn = call->resource->record.arn,
        .policy = {.set = true, .document = document, .revision = random_uuid(&call->arena)}};
    return call_commit(call, COMMAND_CHANGE, &change, finish);
}

static void finish_put(struct call *call) {
    const struct resource_record *bus = &call->proposal.outcome.resource->record;
    call_reply(call, &(struct policy_view){.arn = bus->arn,
                                           .name = SLICE(POLICY_NAME_DEFAULT),
                                           .revision = bus->bus.policy_revision});
}

static int put_policy(struct call *call) {
    const struct policy_view *in = call->input;
    int r = find_own_policy(call);
    if (r < 0)
        return r;
    if (in->document.size > DEFAULT_POLICY_BYTES_MAX)
        return error_set(call->error, FAULT_POLICY_LENGTH,
                         "The policy has %zu bytes, which exceeds the maximum of %d",
                         in->document.size, DEFAULT_POLICY_BYTES_MAX);
    const struct policy *compiled;
    r = policy_compile(in->document, POLICY_RESOURCE, &call->arena, &compiled, call->error);
    if (r == 0 && policy_is_public(compiled))
        return error_set(call->error, FAULT_PUBLIC_POLICY,
                         "The policy is public: it allows any principal, with no condition on the "
                         "caller such as aws:PrincipalOrgID or aws:PrincipalAccount");
    return r ?: replace_policy(call, in->document, finish_put);
}

static void finish_delete(struct call *call) {
    call_reply(call, &(struct policy_view){.revision = bus_of(call)->policy_revision});
}

static int delete_policy(struct call *call) {
    if (slice_is(((const struct policy_view *)call->input)->expected_revision, NO_POLICY))
        return call_refuse(call, "ExpectedRevisionId must not be " NO_POLICY " in a delete");
    return find_own_policy(call) ?: replace_policy(call, (struct slice){0}, finish_delete);
}

static int get_policy(struct call *call) {
    int r = find_policy(call);
    if (r < 0)
        return r;
    const struct bus_record *bus = bus_of(call);
    struct policy_view view = {
        .arn = call->resource->record.arn,
        .name = call->facts.policy_name,
        .document = bus->policy,
        .revision = is_about_shares(call) ? bus->shares_revision : bus->policy_revision,
    };
    if (!view.revision.data)
        return error_set(call->error, FAULT_NOT_FOUND,
                         "No '%.*s' resource policy is attached to this event bus",
                         SLICE_ARGS(view.name));
    AUTO_BUFFER shares = {0};
    if (is_about_shares(call)) {
        shares_add_policy(&shares, view.arn, &bus->shares);
        view.document = buffer_slice(&shares);
    }
    call_reply(call, &view);
    return 0;
}

/* With only two names, a token is the second. */
static int list_policies(struct call *call) {
    const struct policy_view *in = call->input;
    if (in->next_token.data && !slice_is(in->next_token, POLICY_NAME_DEFAULT))
        return refuse_next_token(call->error);
    call->manages_policy = true;
    int r = call_find(call, in->arn);
    if (r < 0)
        return r;
    const struct bus_record *bus = bus_of(call);
    struct policy_view views[2];
    struct page page = {.items = LIST(views, 0)};
    if (bus->shares_revision.data && !in->next_token.data)
        views[page.items.count++] = (struct policy_view){
            .set = true, .name = SLICE(POLICY_NAME_SHARES), .revision = bus->shares_revision};
    if (bus->policy.data && (int64_t)page.items.count == number_or(in->max_results, PAGE_ITEMS_MAX))
        page.next_token = SLICE(POLICY_NAME_DEFAULT);
    else if (bus->policy.data)
        views[page.items.count++] = (struct policy_view){
            .set = true, .name = SLICE(POLICY_NAME_DEFAULT), .revision = bus->policy_revision};
    call_reply(call, &page);
    return 0;
}

static void finish_share(struct call *call) {
    const struct resource_record *bus = &call_latest(call)->record;
    call_reply(call, &(struct share_request){true, bus->arn,
                                             LIST(bus->bus.shares.items, bus->bus.shares.count)});
}

static int share_bus(struct call *call) {
    const struct share_request *in = call->input;
    call->facts.policy_name = SLICE(POLICY_NAME_SHARES);
    int r = call_find(call, in->arn);
    if (r < 0)
        return r;
    for (size_t i = 0; i < in->shares.count; i++) {
        struct slice id = ((const struct share *)in->shares.items)[i].account;
        g_autoptr(Resource) account = catalog_find_account(call->on->api->catalog, id);
        if (!account)
            return call_refuse(call, "There is no account %.*s", SLICE_ARGS(id));
        if (slice_equal(id, call->account))
            return call_refuse(call, "Account %.*s owns the event bus, and needs no share",
                               SLICE_ARGS(id));
    }
    if (in->shares.count == 0) {
        finish_share(call);
        return 0;
    }
    struct change_command change = {
        .arn = in->arn,
        .policy = {.set = true, .shares = in->shares, .revision = random_uuid(&call->arena)}};
    return call_commit(call, COMMAND_CHANGE, &change, finish_share);
}

static void finish_revoke(struct call *call) {
    call_reply(call, call->input);
}

/* The check is on the bus, but only those who know the resource are told which that is. */
static int revoke_resource(struct call *call) {
    const struct arn_request *in = call->input;
    struct catalog *catalog = call->on->api->catalog;
    struct resource *revoked = call_keep(call, catalog_find_arn(catalog, in->arn));
    struct slice bus_arn = revoked ? resource_bus_arn(&revoked->record) : SLICE("");
    if (!revoked || (!slice_equal(arn_account(bus_arn), call->account) &&
                     !slice_equal(revoked->record.account, call->account)))
        return call_authorize(call, in->arn, NULL) ?: resource_not_found(in->arn, call->error);
    call->resource = call_keep(call, catalog_find_arn(catalog, bus_arn));
    return call_authorize(call, bus_arn, call->resource)
               ?: call_commit(call, COMMAND_CHANGE,
                              &(struct change_command){.arn = in->arn, .revokes = true},
                              finish_revoke);
}

const struct handler sharing_handlers[] = {
    {&operation_put_policy, put_policy, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_get_policy, get_policy, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {&operation_delete_policy, delete_policy, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_list_policies, list_policies, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {&operation_share_bus, share_bus, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_revoke, revoke_resource, RUNS_CAUGHT_UP, FOR_OWNER},
    {0},
};
