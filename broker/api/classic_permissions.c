/* A classic bus's policy. Unlike an EventBridgeV2 bus's it may be public, which means every account
 * of the cluster. */
#include "broker/access/statements.h"
#include "broker/api/classic.h"
#include "broker/api/handlers.h"
#include "broker/api/resource_call.h"

static int find_bus(struct call *call) {
    call->manages_policy = true;
    return classic_find_bus(call, ((const struct permission *)call->input)->bus);
}

static int save(struct call *call, struct slice policy) {
    if (text_length(policy) > CLASSIC_POLICY_CHARS_MAX)
        return error_set(call->error, FAULT_POLICY_LENGTH,
                         "The policy would have more than %d characters.",
                         CLASSIC_POLICY_CHARS_MAX);
    const struct policy *compiled;
    int r = policy.data
                ? policy_compile(policy, POLICY_RESOURCE, &call->arena, &compiled, call->error)
                : 0;
    struct change_command change = call_replacement(call);
    change.replacement.bus.policy = policy;
    return r ?: call_commit(call, COMMAND_CHANGE, &change, call_reply_empty);
}

static void add_member(yyjson_mut_doc *doc, yyjson_mut_val *to, struct slice key,
                       yyjson_mut_val *value) {
    yyjson_mut_obj_add(to, yyjson_mut_strn(doc, key.data, key.size), value);
}

static void add_text(yyjson_mut_doc *doc, yyjson_mut_val *to, struct slice key, struct slice text) {
    add_member(doc, to, key, yyjson_mut_strn(doc, text.data, text.size));
}

static int put_permission(struct call *call) {
    const struct permission *in = call->input;
    int given_count = !!in->statement_id.data + !!in->action.data + !!in->principal.data;
    if (in->policy.data ? given_count > 0 || in->condition.set : given_count < 3)
        return call_refuse(call, "Give either Policy, or StatementId, Action and Principal.");
    if (in->action.data && !slice_is_folded(in->action, "events:putevents") &&
        !slice_is_folded(in->action, "events:describeeventbus"))
        return call_refuse(call, "Action must be events:PutEvents or events:DescribeEventBus. No "
                                 "other can be granted on a classic bus.");
    int r = find_bus(call);
    if (r < 0 || in->policy.data)
        return r ?: save(call, in->policy);

    AUTO_STATEMENTS s = statements_open(call->resource->record.bus.policy);
    statements_remove(&s, in->statement_id);
    yyjson_mut_val *statement = statements_add(&s, in->statement_id);
    if (slice_is(in->principal, "*"))
        add_text(s.doc, statement, SLICE("Principal"), in->principal);
    else
        add_text(s.doc, yyjson_mut_obj_add_obj(s.doc, statement, "Principal"), SLICE("AWS"),
                 arena_printf(&call->arena, "arn:aws:iam::%.*s:root", SLICE_ARGS(in->principal)));
    add_text(s.doc, statement, SLICE("Action"), in->action);
    add_text(s.doc, statement, SLICE("Resource"), call->resource->record.arn);
    if (in->condition.set) {
        yyjson_mut_val *test = yyjson_mut_obj(s.doc);
        add_text(s.doc, test, in->condition.key, in->condition.value);
        add_member(s.doc, yyjson_mut_obj_add_obj(s.doc, statement, "Condition"), in->condition.type,
                   test);
    }
    return save(call, statements_write(&s, &call->arena));
}

static int remove_permission(struct call *call) {
    const struct permission *in = call->input;
    if (!in->statement_id.data == !in->removes_all.value)
        return call_refuse(call, "Give either StatementId or RemoveAllPermissions.");
    int r = find_bus(call);
    if (r < 0 || in->removes_all.value)
        return r ?: save(call, (struct slice){0});
    AUTO_STATEMENTS s = statements_open(call->resource->record.bus.policy);
    if (!statements_remove(&s, in->statement_id))
        return error_set(call->error, FAULT_NOT_FOUND,
                         "Statement with the provided id does not exist.");
    return save(call, slice_unless_empty(statements_write(&s, &call->arena)));
}

const struct handler classic_permission_handlers[] = {
    {&operation_put_permission, put_permission, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_remove_bus_permission, remove_permission, RUNS_CAUGHT_UP, FOR_OWNER},
    {0},
};
