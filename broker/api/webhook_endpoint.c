#include "broker/api/webhook_endpoint.h"

#include <sodium.h>

#include "broker/api/authority.h"
#include "broker/api/publish.h"
#include "broker/api/webhook_metadata.h"
#include "broker/state/account.h"

/* The call's input, which lasts when the handler runs again. */
struct visit {
    struct publish_request publish;
    struct raw_entry entry;
    const struct http_request *request;
    bool is_counted; /* Against the account's rate. */
};

struct slice webhook_url_of(struct call *call, const struct resource_record *source) {
    struct slice origin = call_public_origin(call);
    return arena_printf(&call->arena, "%.*s" WEBHOOK_PATH_START "%.*s/%.*s/%.*s",
                        SLICE_ARGS(origin), SLICE_ARGS(source->account), SLICE_ARGS(source->name),
                        SLICE_ARGS(source->source.secrets.url_key));
}

/* The source stands where an access key would, so the command's warrant covers it. */
static int find_source(struct call *call, struct slice path) {
    slice_take(&path, strlen(WEBHOOK_PATH_START));
    struct slice account = slice_split(&path, '/');
    struct slice name = slice_split(&path, '/');
    call->key = call_keep(
        call, path.size == WEBHOOK_URL_KEY_CHARS
                  ? catalog_find_name(call->on->api->catalog, RESOURCE_SOURCE, account, name)
                  : NULL);
    struct slice key = call->key ? call->key->record.source.secrets.url_key : (struct slice){0};
    if (key.data && key.size == path.size && sodium_memcmp(key.data, path.data, key.size) == 0)
        return 0;
    return error_set(call->error, FAULT_NOT_FOUND, "No webhook has this URL");
}

static int admit(struct call *call) {
    const struct resource_record *source = &call->key->record;
    if (resource_was_revoked(call->key))
        return error_set(call->error, FAULT_ACCESS_DENIED,
                         "The owner of its event bus has revoked this webhook");
    call->tenant = call_keep(call, catalog_find_account(call->on->api->catalog, source->account));
    if (call->tenant->record.tenant.is_disabled)
        return error_set(call->error, FAULT_ACCESS_DENIED,
                         "This webhook belongs to a disabled account");
    call->account = source->account;
    call->access_key_id = source->arn;
    call->caller = (struct caller){
        .account = source->account,
        .organization_id = call->tenant->record.tenant.organization_id,
        .arn = source->source.configuration.webhook.role_arn,
        .user_id = source->account,
        .address = call->address,
        .source_arn = source->arn,
        .region = source->region,
        .is_secure = call->is_secure,
        .is_webhook = true,
    };
    return 0;
}

/* Only a sender that has the secret can use up the account's rate. */
static int check_sender(struct call *call, struct visit *visit) {
    const struct source_record *source = &call->key->record.source;
    const struct http_request *request = visit->request;
    if (!slice_is(request->method, "POST"))
        return call_refuse(call, "A webhook takes only POST");
    int r = wire_check_encoding(request, call->error)
                ?: webhook_secrets_admit(&source->secrets, &source->configuration.webhook.auth,
                                         request, clock_wall_ms(), call->error)
                ?: admit(call);
    if (r < 0 || visit->is_counted)
        return r;
    visit->is_counted = true;
    return call_check_rate(call);
}

/* curl gives a form's type to JSON too. But in JSON, only a string can have a `=`. */
static bool has_form(const struct http_request *request) {
    if (http_body_kind(request) != BODY_FORM)
        return false;
    struct slice rest = request->body;
    struct slice name = slice_split(&rest, '=');
    return rest.data && !memchr(name.data, '"', name.size);
}

static int publish_body(struct call *call, struct visit *visit) {
    if (has_form(visit->request))
        return call_refuse(call, "The body is a form, and a webhook takes only JSON. Set the "
                                 "sender's content type to application/json.");
    const struct source_record *source = &call->key->record.source;
    const struct webhook_configuration *c = &source->configuration.webhook;
    visit->entry = (struct raw_entry){
        .set = true,
        .data = slice_or(visit->request->body, SLICE("")),
        .metadata = webhook_metadata_of(&c->metadata_headers, visit->request, &call->arena),
        .system = {true, .content_type = SLICE("application/json")},
    };
    visit->publish = (struct publish_request){true, source->bus_arn, LIST(&visit->entry, 1),
                                              .deduplication = c->deduplication};
    return publish_lone_entry(call);
}

static int take_event(struct call *call) {
    struct visit *visit = CONTAINER_OF(call->input, struct visit, publish);
    int r = find_source(call, visit->request->path)
                ?: check_sender(call, visit) ?: publish_body(call, visit);
    /* Another node may just have made the source, rotated its secret, or granted its bus. */
    if ((r != -FAULT_NOT_FOUND && r != -FAULT_ACCESS_DENIED) || !call->may_lag)
        return r;
    committer_catch_up_quietly(call->on->api->committer, call_prepare(call, call_run));
    return 0;
}

int webhook_serve(struct call *call, const struct http_request *request) {
    static const struct handler handler = {&operation_put_webhook_events, take_event, RUNS_AT_ONCE,
                                           FOR_GRANTEE, CARRIES_EVENTS};
    struct visit *visit = ARENA_NEW(&call->arena, struct visit, 1);
    visit->request = request;
    call->input = &visit->publish;
    call->handler = &handler;
    call->operation = handler.operation;
    call->may_lag = !committer_is_alone(call->on->api->committer);
    return call_try(call);
}
