#include "broker/api/subscriber_checks.h"

#include "broker/language/filter.h"
#include "broker/targets/forward.h"
#include "broker/targets/webhook.h"

static int check_filters(struct call *call, const struct filter_configuration *filters) {
    bool may_be_empty = call->operation == &operation_update_subscriber && !filters->language.data;
    if (!filters->set || (!filters->filters.set && may_be_empty))
        return 0;
    if (!filters->filters.set)
        return call_refuse(call, "FilterConfiguration must have at least one filter");
    struct filter_set *set;
    int r = filter_set_compile(filters, &set, call->error);
    if (r == 0)
        filter_set_free(set);
    return r;
}

int check_configuration(struct call *call, const struct subscriber_view *in) {
    if (slice_is(in->transformer.type, "JSONATA") || in->transformer.jsonata.set)
        return call_refuse(call, "The JSONATA Transformer and JsonataConfiguration are not "
                                 "supported; use RAW or WITH_METADATA");
    if (in->on_failure.arn.data)
        return call_refuse(call, "An OnFailureConfiguration queue is not supported; failed events "
                                 "go on the subscriber's failure list");
    return check_filters(call, &in->filters);
}

static int check_role(struct call *call, struct slice role_arn) {
    struct slice account = {0};
    for (int part = 0; part < 5; part++)
        account = slice_split(&role_arn, ':');
    if (slice_equal(account, call->account))
        return 0;
    return error_set(call->error, FAULT_ACCESS_DENIED,
                     "Access denied. RoleArn must be in the caller's account, %.*s",
                     SLICE_ARGS(call->account));
}

/* A URL can hold a secret, so it is not repeated. */
static int check_blocks(struct call *call, const struct invoke_configuration *invoke) {
    bool is_bus = target_is_bus(invoke->target_arn);
    const char *expected = is_bus ? "EventBusV2Parameters" : "HttpParameters";
    struct slice target = is_bus ? invoke->target_arn : SLICE("URLs");
    for (const struct field *f = shape_invoke_configuration.fields; f->shape; f++) {
        if (f->shape->kind == SHAPE_STRUCTURE && !slice_is(f->name, expected) &&
            shape_is_set(f->shape, (const char *)invoke + f->offset))
            return call_refuse(call, "%.*s is not supported for target %.*s. Expected %s",
                               SLICE_ARGS(f->name), SLICE_ARGS(target), expected);
    }
    return 0;
}

static int check_webhook(struct call *call, const struct invoke_configuration *invoke,
                         struct slice signing_secret) {
    struct webhook *webhook;
    int r = webhook_new(invoke, signing_secret, &webhook, call->error);
    if (r < 0)
        return r;
    r = webhook_check_address(webhook, &call->on->api->guard, call->error);
    webhook_unref(webhook);
    return r;
}

int check_invocation(struct call *call, const struct invoke_configuration *invoke,
                     struct slice bus_arn, struct slice signing_secret) {
    struct slice target = invoke->target_arn;
    bool is_bus = target_is_bus(target);
    if (is_bus && !g_strstr_len(target.data, (gssize)target.size, ":event-busv2/"))
        return call_refuse(call,
                           "The target %.*s is not supported: TargetArn must be an http:// or "
                           "https:// URL, or an event bus of this broker",
                           SLICE_ARGS(target));
    if (is_bus && signing_secret.size > 0)
        return call_refuse(call, "A SigningSecret is only for a target URL");
    int r = check_blocks(call, invoke);
    if (r == 0)
        r = is_bus ? forward_check(invoke, bus_arn, call->error)
                   : check_webhook(call, invoke, signing_secret);
    return r < 0 ? r : check_role(call, invoke->role_arn);
}
