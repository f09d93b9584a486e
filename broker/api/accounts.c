/* Creating, changing and listing accounts. */
#include "broker/api/handlers.h"
#include "broker/commit/quotas.h"
#include "broker/state/account.h"

#define ACCOUNT_ID_CHARS 12
#define STORAGE_SHARE_OF_DISK 4

static struct account_view describe(const struct resource *account) {
    const struct resource_record *record = &account->record;
    return (struct account_view){
        .set = true,
        .id = record->tenant.id,
        .name = record->name,
        .is_enabled = NUMBER(!record->tenant.is_disabled),
        .quotas = record->tenant.quotas,
        .created_ms = {record->created_ms != 0, record->created_ms},
    };
}

static void finish_change(struct call *call) {
    struct account_view view = describe(call->proposal.outcome.resource);
    const struct access_key *key = call->notes;
    if (key) {
        view.access_key_id = key->id;
        view.secret = key->secret;
    }
    call_reply(call, &view);
}

static int create_account(struct call *call) {
    const struct account_view *in = call->input;
    const struct api *api = call->on->api;
    struct arena *arena = &call->arena;
    struct access_key *key = call->notes = ARENA_NEW(arena, struct access_key, 1);
    *key = access_key_generate(arena);
    /* With no leading zero, which YAML and spreadsheets drop. */
    struct slice id = arena_printf(arena, "%s%s", random_text(arena, "123456789", 1).data,
                                   random_text(arena, "0123456789", ACCOUNT_ID_CHARS - 1).data);
    struct enrol_command enrol = {
        .account = account_record_new(id, in->name, api->identity->organization_id, arena),
        .key = key_record_new(id, key->id, key->secret, (struct slice){0}, arena),
    };
    struct quotas *quotas = &enrol.account.tenant.quotas;
    quotas->storage_bytes.value = (int64_t)api->folder->disk_bytes / STORAGE_SHARE_OF_DISK;
    quotas->resources.value = ACCOUNT_RESOURCES_DEFAULT;
    quotas_merge(quotas, &in->quotas);
    return call_commit(call, COMMAND_ENROL, &enrol, finish_change);
}

int call_find_account(struct call *call, struct slice id) {
    call->resource = call_keep(call, catalog_find_account(call->on->api->catalog, id));
    return call->resource ? 0
                          : error_set(call->error, FAULT_NOT_FOUND, "There is no account %.*s",
                                      SLICE_ARGS(id));
}

static int update_account(struct call *call) {
    const struct account_view *in = call->input;
    if (slice_is(in->id, ROOT_ACCOUNT))
        return call_refuse(call, "The root account cannot be disabled, and has no quotas");
    return call_find_account(call, in->id)
               ?: call_commit(call, COMMAND_CHANGE,
                              &(struct change_command){.arn = call->resource->record.arn,
                                                       .principal = {.set = true,
                                                                     .is_enabled = in->is_enabled,
                                                                     .quotas = in->quotas}},
                              finish_change);
}

static void survey(struct proposal *query, struct state *state) {
    struct call *call = call_of(query);
    g_autoptr(GPtrArray) found = catalog_list(
        state->catalog,
        &(struct catalog_query){.kind = RESOURCE_ACCOUNT, .account = SLICE(ROOT_ACCOUNT)},
        SIZE_MAX);
    struct account_view *views = ARENA_NEW(&call->arena, struct account_view, found->len);
    for (guint i = 0; i < found->len; i++) {
        struct account_view *view = &views[i];
        *view = describe(found->pdata[i]);
        view->id = arena_copy(&call->arena, view->id);
        view->name = arena_copy(&call->arena, view->name);
        view->stored_bytes = NUMBER((int64_t)quotas_measure_storage(state, view->id));
        view->resource_count = NUMBER((int64_t)account_count_resources(state->catalog, view->id));
    }
    ((struct account_list *)call->notes)->accounts = LIST(views, found->len);
}

static int list_accounts(struct call *call) {
    struct account_list *list = call->notes = ARENA_NEW(&call->arena, struct account_list, 1);
    list->organization_id = call->caller.organization_id;
    call_query(call, survey, call_reply_with_notes);
    return 0;
}

static int get_caller_identity(struct call *call) {
    const struct caller *caller = &call->caller;
    call_reply(call,
               &(struct caller_identity){true, caller->user_id, caller->account, caller->arn});
    return 0;
}

const struct handler account_handlers[] = {
    {&operation_create_account, create_account, RUNS_CAUGHT_UP, FOR_ROOT},
    {&operation_update_account, update_account, RUNS_CAUGHT_UP, FOR_ROOT},
    {&operation_list_accounts, list_accounts, RUNS_CAUGHT_UP, FOR_ROOT, DESCRIBES},
    {&operation_get_caller_identity, get_caller_identity, RUNS_CAUGHT_UP, FOR_ANY_KEY, DESCRIBES},
    {0},
};
