#include "broker/api/authority.h"

#include <inttypes.h>

#include "broker/state/account.h"

int call_find_key(struct call *call) {
    struct resource *key = catalog_find_key(call->on->api->catalog, call->access_key_id);
    if (!key)
        return error_set(call->error, FAULT_UNRECOGNIZED_CLIENT,
                         "The access key id in the request is not known to this broker");
    call->key = call_keep(call, key);
    call->access_key_id = key->record.name;
    call->account = key->record.account;
    return 0;
}

int call_admit(struct call *call) {
    const struct api *api = call->on->api;
    const struct key_record *key = &call->key->record.key;
    call->tenant = call_keep(call, catalog_find_number(api->catalog, key->account_number));
    const char *objection =
        call->tenant->record.tenant.is_disabled                 ? "belongs to a disabled account"
        : key->is_disabled                                      ? "is disabled"
        : key->expires_ms && clock_wall_ms() >= key->expires_ms ? "was rotated, and has expired"
                                                                : NULL;
    if (objection)
        return error_set(call->error, FAULT_UNRECOGNIZED_CLIENT, "The access key %.*s %s",
                         SLICE_ARGS(call->access_key_id), objection);
    call->caller = (struct caller){
        .account = call->account,
        .organization_id = api->identity->organization_id,
        .arn = key->principal_arn,
        .user_id = key->user.data ? call->access_key_id : call->account,
        .user_name = key->user,
        .policy = call->key->policies[0],
        .address = call->address,
        .region = api->region,
        .is_secure = call->is_secure,
    };
    return 0;
}

int call_check_rate(struct call *call) {
    int64_t rate = call->tenant->record.tenant.quotas.requests_per_second.value;
    if (rate == 0 || rate_spend(&call->tenant->meter->requests_due_ns, rate, 1, clock_steady_ms()))
        return 0;
    return error_set(call->error, FAULT_THROTTLING,
                     "Rate exceeded. The account's MaxRequestsPerSecond quota is %" PRId64
                     ". " NOTHING_STORED "; try again later.",
                     rate);
}

/* SQS's batch forms have no actions of their own. */
static struct slice verb_of(const struct operation *operation) {
    struct slice verb = slice_from_string(
        operation == &operation_peek_messages ? operation_receive_message.name : operation->name);
    size_t suffix = strlen("Batch");
    if (verb.size > suffix && slice_is(slice_make(verb.data + verb.size - suffix, suffix), "Batch"))
        verb.size -= suffix;
    return verb;
}

static struct permit permit_of(struct call *call, struct slice arn, const struct resource *r,
                               enum audience audience) {
    bool is_queue = wire_is_for_queues(call->wire) || slice_starts_with(arn, SLICE("arn:aws:sqs:"));
    struct permit p = {
        .caller = &call->caller,
        .facts = &call->facts,
        .service = is_queue ? SLICE("sqs") : slice_from_string(wire_signing_name(call->wire)),
        .verb = verb_of(call->operation),
        .arn = arn,
        .owner = call->account,
        .is_grantable = audience == FOR_GRANTEE,
        .arena = &call->arena,
    };
    if (r) {
        permit_aim(&p, r);
        return p;
    }
    /* No one's secrets are kept for an account that does not exist. */
    g_autoptr(Resource) owner = catalog_find_account(call->on->api->catalog, arn_account(arn));
    if (owner)
        p.owner = arn_account(arn);
    return p;
}

static int conclude(struct call *call) {
    int r = permit_check(&call->permit, call->error);
    call->is_authorized = r == 0;
    return r;
}

int call_authorize(struct call *call, struct slice arn, const struct resource *r) {
    struct permit *p = &call->permit;
    *p = permit_of(call, arn, r, call->handler->audience);
    /* So that a policy cannot lock its owner out. */
    if (call->manages_policy && !call->caller.policy && slice_equal(p->owner, call->account))
        memset(p->policies, 0, sizeof p->policies);
    return conclude(call);
}

static int check_action(struct call *call, const char *action, struct permit p) {
    p.verb = slice_from_string(action);
    p.service = slice_split(&p.verb, ':');
    return permit_check(&p, call->error);
}

int call_authorize_also(struct call *call, const char *action, struct slice arn,
                        const struct resource *r, enum audience audience) {
    return check_action(call, action, permit_of(call, arn, r, audience));
}

int call_authorize_elsewhere(struct call *call, const char *action, struct slice arn) {
    struct permit p = permit_of(call, arn, NULL, FOR_OWNER);
    p.owner = call->account;
    return check_action(call, action, p);
}

int call_authorize_new(struct call *call, struct slice arn, struct list tags) {
    call->facts.request_tags = tags;
    int r = call_authorize(call, arn, NULL);
    if (r < 0 || tags.count == 0)
        return r;
    struct slice action = arena_printf(&call->arena, "%s:%s", wire_signing_name(call->wire),
                                       wire_is_for_queues(call->wire) ? "TagQueue" : "TagResource");
    return call_authorize_also(call, action.data, arn, NULL, FOR_OWNER);
}

int call_check_audience(struct call *call) {
    enum audience audience = call->handler->audience;
    call->facts = (struct facts){0};
    call->is_authorized = audience == FOR_ANY_KEY;
    if (audience != FOR_ROOT && audience != FOR_ACCOUNT)
        return 0;
    struct slice all =
        !wire_is_for_queues(call->wire)
            ? SLICE("*")
            : arena_printf(&call->arena, "arn:aws:sqs:%.*s:%.*s:*", SLICE_ARGS(call->caller.region),
                           SLICE_ARGS(call->account));
    call->permit = permit_of(call, all, NULL, audience);
    if (audience == FOR_ROOT) {
        call->permit.service = SLICE("trestle");
        call->permit.owner = SLICE(ROOT_ACCOUNT);
    }
    return conclude(call);
}

void call_write_warrant(struct call *call) {
    ((struct command_header *)call->proposal.command.data)->warrant =
        warrant_of(call->tenant, call->key, call->resource);
}
