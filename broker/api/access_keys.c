/* Creating, changing, rotating and listing access keys. */
#include "broker/access/stock.h"
#include "broker/api/handlers.h"
#include "broker/api/resource_call.h"
#include "broker/state/account.h"

/* If the reply with the new key is lost, its caller must still be able to make another. */
#define OWN_GRACE_SECONDS_MIN 60

static struct key_view describe(const struct resource *r) {
    const struct resource_record *record = &r->record;
    const struct key_record *key = &record->key;
    return (struct key_view){
        .set = true,
        .id = record->name,
        .account = record->account,
        .user = key->user,
        .arn = key->principal_arn,
        .policy = key->preset.data ? preset_policy(key->preset) : key->policy,
        .preset = key->preset,
        .is_enabled = NUMBER(!key->is_disabled),
        .created_ms = {record->created_ms != 0, record->created_ms},
        .expires_ms = {key->expires_ms != 0, key->expires_ms},
    };
}

static void finish_change(struct call *call) {
    const struct resource *key = call->proposal.outcome.resource;
    struct key_view view = describe(key);
    if (call->operation != &operation_update_key)
        view.secret = key->record.key.secret;
    call_reply(call, &view);
}

static int check_narrowing(struct call *call, const struct key_view *in) {
    if (in->policy.data && in->preset.data)
        return call_refuse(call, "Give at most one of Policy and Preset");
    if (in->policy.size > KEY_POLICY_BYTES_MAX)
        return call_refuse(call, "A key's Policy must be at most %d bytes", KEY_POLICY_BYTES_MAX);
    const struct policy *compiled;
    return in->policy.size > 0
               ? policy_compile(in->policy, POLICY_IDENTITY, &call->arena, &compiled, call->error)
               : 0;
}

static int enrol(struct call *call, struct slice account, const struct key_record *like,
                 struct change_command retirement) {
    struct access_key made = access_key_generate(&call->arena);
    struct enrol_command command = {
        .key = key_record_new(account, made.id, made.secret, like->user, &call->arena),
        .retirement = retirement,
    };
    command.key.key.account_number = like->account_number;
    command.key.key.policy = like->policy;
    command.key.key.preset = like->preset;
    return call_commit(call, COMMAND_ENROL, &command, finish_change);
}

static int create_key(struct call *call) {
    const struct key_view *in = call->input;
    if (in->policy.data && in->policy.size == 0)
        return call_refuse(call, "Policy must not be empty; leave it out for a key with no limits");
    int r = check_narrowing(call, in) ?: call_find_account(call, in->account);
    if (r < 0)
        return r;
    struct key_record like = {.account_number = call->resource->record.number,
                              .user = in->user,
                              .policy = in->policy,
                              .preset = in->preset};
    return enrol(call, in->account, &like, (struct change_command){0});
}

static int find_key(struct call *call) {
    struct slice id = ((const struct key_view *)call->input)->id;
    call->resource = call_keep(call, catalog_find_key(call->on->api->catalog, id));
    return call->resource ? 0
                          : error_set(call->error, FAULT_NOT_FOUND, "There is no access key %.*s",
                                      SLICE_ARGS(id));
}

static bool is_own_key(const struct call *call) {
    return call->resource->record.number == call->key->record.number;
}

static int update_key(struct call *call) {
    const struct key_view *in = call->input;
    int r = check_narrowing(call, in) ?: find_key(call);
    if (r < 0)
        return r;
    if (is_own_key(call) &&
        (!number_or(in->is_enabled, true) || in->policy.data || in->preset.data))
        return call_refuse(call, "A key cannot disable itself or change its own policy; sign this "
                                 "request with another");
    struct change_command change = {
        .arn = call->resource->record.arn,
        .principal = {true, in->is_enabled, .policy = in->policy, .preset = in->preset}};
    return call_commit(call, COMMAND_CHANGE, &change, finish_change);
}

static int rotate_key(struct call *call) {
    const struct key_view *in = call->input;
    int r = find_key(call);
    if (r < 0)
        return r;
    int64_t grace_s = number_or(in->grace_s, KEY_GRACE_SECONDS_DEFAULT);
    if (is_own_key(call) && grace_s < OWN_GRACE_SECONDS_MIN)
        return call_refuse(call, "A key that rotates itself needs a grace period of %d seconds",
                           OWN_GRACE_SECONDS_MIN);
    const struct resource_record *old = &call->resource->record;
    return enrol(call, old->account, &old->key,
                 (struct change_command){true, old->arn,
                                         .principal = {.set = true, .grace_s = NUMBER(grace_s)}});
}

static int delete_key(struct call *call) {
    int r = find_key(call);
    if (r < 0)
        return r;
    if (call->resource->record.number == ROOT_KEY_NUMBER)
        return call_refuse(call, "Root's first key cannot be deleted; disable or rotate it");
    if (is_own_key(call))
        return call_refuse(call, "A key cannot delete itself; sign this request with another");
    return call_delete_found(call, call_reply_empty);
}

static int list_keys(struct call *call) {
    const struct key_view *in = call->input;
    int r = call_find_account(call, in->account);
    if (r < 0)
        return r;
    g_autoptr(GPtrArray) found = catalog_list(
        call->on->api->catalog,
        &(struct catalog_query){.kind = RESOURCE_KEY, .account = in->account}, SIZE_MAX);
    struct key_view *views = ARENA_NEW(&call->arena, struct key_view, found->len);
    for (guint i = 0; i < found->len; i++)
        views[i] = describe(found->pdata[i]);
    call_reply(call, &(struct page){.items = LIST(views, found->len)});
    return 0;
}

const struct handler access_key_handlers[] = {
    {&operation_create_key, create_key, RUNS_CAUGHT_UP, FOR_ROOT},
    {&operation_update_key, update_key, RUNS_CAUGHT_UP, FOR_ROOT},
    {&operation_rotate_key, rotate_key, RUNS_CAUGHT_UP, FOR_ROOT},
    {&operation_delete_key, delete_key, RUNS_CAUGHT_UP, FOR_ROOT},
    {&operation_list_keys, list_keys, RUNS_CAUGHT_UP, FOR_ROOT, DESCRIBES},
    {0},
};
