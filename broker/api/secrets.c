/* A secret's name is NAME_START and then its source's name and id. */
#include "broker/api/secrets.h"

#include "broker/api/authority.h"
#include "broker/api/handlers.h"
#include "broker/model/secret.h"

#define NAME_START "events-webhook/"

static struct slice arn_of_name(struct slice region, struct slice account, struct slice name,
                                struct arena *arena) {
    return arena_printf(arena, "arn:aws:" SERVICE_SECRETS ":%.*s:%.*s:secret:%.*s",
                        SLICE_ARGS(region), SLICE_ARGS(account), SLICE_ARGS(name));
}

static struct slice name_of(const struct resource_record *source, struct arena *arena) {
    struct slice tail = arn_split(source->arn).resource;
    slice_take(&tail, strlen(WEBHOOK_ARN_TYPE "/"));
    return arena_printf(arena, NAME_START "%.*s", SLICE_ARGS(tail));
}

struct slice secret_arn_of(const struct resource_record *source, struct arena *arena) {
    return arn_of_name(source->region, source->account, name_of(source, arena), arena);
}

static int find_source(struct call *call, struct slice arn) {
    struct slice rest = arn_split(arn).resource;
    slice_split(&rest, '/');
    g_autoptr(Resource) source = catalog_find_name(call->on->api->catalog, RESOURCE_SOURCE,
                                                   call->account, slice_split(&rest, '/'));
    if (!source || !source->record.source.secrets.set ||
        !slice_equal(arn, secret_arn_of(&source->record, &call->arena)))
        return error_set(call->error, FAULT_NOT_FOUND,
                         "Secrets Manager can't find the specified secret. Only the SecretArn of "
                         "a webhook source can be read here.");
    call_aim(call, source);
    return 0;
}

static struct slice text_of(const struct webhook_secrets *secrets,
                            const struct secret_version *version, struct arena *arena) {
    if (!secrets->username.data)
        return version->value;
    AUTO_BUFFER json = {0};
    buffer_add(&json, SLICE("{\"username\":"));
    text_add_json_string(&json, secrets->username);
    buffer_add(&json, SLICE(",\"password\":"));
    text_add_json_string(&json, version->value);
    buffer_add_byte(&json, '}');
    return arena_copy(arena, buffer_slice(&json));
}

static int get_secret_value(struct call *call) {
    const struct secret_request *in = call->input;
    struct arena *arena = &call->arena;
    struct slice arn = slice_starts_with(in->id, SLICE("arn:"))
                           ? in->id
                           : arn_of_name(call->on->api->region, call->account, in->id, arena);
    int r = call_authorize(call, arn, NULL) ?: find_source(call, arn);
    if (r < 0)
        return r;

    const struct resource_record *source = &call->resource->record;
    const struct webhook_secrets *secrets = &source->source.secrets;
    const struct secret_version *versions[] = {&secrets->current, &secrets->previous};
    struct slice stages[] = {SLICE(STAGE_CURRENT), SLICE(STAGE_PREVIOUS)};
    for (size_t i = 0; i < G_N_ELEMENTS(versions); i++) {
        const struct secret_version *v = versions[i];
        if (!v->set || !slice_admits(in->version_id, v->id) || !slice_admits(in->stage, stages[i]))
            continue;
        call_reply(call, &(struct secret_view){true, arn, name_of(source, arena), v->id,
                                               text_of(secrets, v, arena), LIST(&stages[i], 1),
                                               NUMBER(v->created_ms)});
        return 0;
    }
    return error_set(call->error, FAULT_NOT_FOUND,
                     "The secret has no such version. It keeps " STAGE_CURRENT
                     ", and after a rotation " STAGE_PREVIOUS ".");
}

const struct handler secret_handlers[] = {
    {&operation_get_secret_value, get_secret_value, RUNS_CAUGHT_UP, FOR_OWNER, REVEALS},
    {0},
};
