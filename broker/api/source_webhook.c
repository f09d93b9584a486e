/* An event source that takes its events at a URL, and the making and rotating of its credentials.
 */
#include <sodium.h>

#include "broker/access/webhook_proof.h"
#include "broker/api/classic.h"
#include "broker/api/handlers.h"
#include "broker/api/resource_call.h"
#include "broker/api/secrets.h"
#include "broker/api/source_variant.h"
#include "broker/api/webhook_checks.h"
#include "broker/api/webhook_endpoint.h"

/* In lower case alone, which survives any form that a URL or a secret is pasted into. */
#define ALPHABET "abcdefghijklmnopqrstuvwxyz0123456789"
#define USERNAME_CHARS 16
#define SECRET_CHARS 50
#define SECRET_BYTES 32

static struct slice generate_secret(const struct webhook_auth *auth, struct arena *arena) {
    if (!hmac_secret_is_base64(&auth->hmac))
        return random_text(arena, ALPHABET, SECRET_CHARS);
    uint8_t key[SECRET_BYTES];
    randombytes_buf(key, sizeof key);
    AUTO_BUFFER text = {0};
    buffer_add(&text, SLICE(HMAC_SECRET_PREFIX));
    text_add_base64(&text, slice_make(key, sizeof key));
    return arena_copy(arena, buffer_slice(&text));
}

/* `given` may be absent. */
static struct secret_version new_version(const struct webhook_auth *auth, struct slice given,
                                         struct arena *arena) {
    return (struct secret_version){true, random_uuid(arena),
                                   given.data ? given : generate_secret(auth, arena),
                                   clock_wall_ms()};
}

/* Takes the credentials out of the configuration, which replies show. */
static struct webhook_secrets take_secrets(struct webhook_auth *auth, struct arena *arena) {
    struct webhook_secrets secrets = {
        .set = true,
        .url_key = random_text(arena, ALPHABET, WEBHOOK_URL_KEY_CHARS),
        .username = auth->basic.username,
        .current = new_version(auth, webhook_secret_in(auth), arena),
    };
    if (auth->basic.set && !secrets.username.data)
        secrets.username = random_text(arena, ALPHABET, USERNAME_CHARS);
    auth->token.secret = auth->hmac.secret = (struct slice){0};
    auth->basic = (struct basic_auth){.set = auth->basic.set};
    return secrets;
}

static int check(struct call *call, const struct source_configuration *given) {
    return webhook_check_configuration(&given->webhook, call->error);
}

static int configure(struct call *call, struct source_draft *draft) {
    struct source_record *source = &draft->record->source;
    struct webhook_configuration *c = &source->configuration.webhook;
    const struct source_record *old = draft->old ? &draft->old->record.source : NULL;
    int r = old ? webhook_check_update(&c->auth, &old->configuration.webhook.auth, call->error)
                : webhook_check_first_credential(&c->auth, call->error);
    if (r == 0 && !old)
        source->secrets = take_secrets(&c->auth, &call->arena);
    return r ?: classic_check_role(call, c->role_arn);
}

static void describe(struct call *call, const struct resource *source, struct source_view *view) {
    view->details = (struct source_details){true,
                                            {true, webhook_url_of(call, &source->record),
                                             secret_arn_of(&source->record, &call->arena)}};
}

const struct source_variant source_of_webhook_events = {"WEBHOOK_EVENTS", WEBHOOK_ARN_TYPE, check,
                                                        configure, describe};

static void reply_with_secret_arn(struct call *call) {
    call_reply(call, &(struct webhook_details){
                         .secret_arn = secret_arn_of(&call->resource->record, &call->arena)});
}

/* Adds the call to the rotations whose tokens still count. 1: it repeats one of them. */
static int note_rotation(struct call *call, struct slice client_token, struct list *rotations) {
    const struct rotation *old = rotations->items;
    struct rotation this = {true, client_token, call_hash_request(call), clock_wall_ms()};
    struct rotation *kept = ARENA_NEW(&call->arena, struct rotation, rotations->count + 1);
    size_t count = 0;
    for (size_t i = 0; i < rotations->count; i++) {
        if (this.time_ms - old[i].time_ms >= CLIENT_TOKEN_LIFETIME_MS)
            continue;
        if (slice_equal(old[i].client_token, client_token))
            return slice_equal(old[i].request_hash, this.request_hash)
                       ? 1
                       : client_token_mismatch(call->error);
        kept[count++] = old[i];
    }
    if (count >= WEBHOOK_ROTATIONS_MAX)
        return error_set(call->error, FAULT_LIMIT_EXCEEDED,
                         "A webhook's credentials can be rotated at most %d times in %d hours",
                         WEBHOOK_ROTATIONS_MAX, (int)(CLIENT_TOKEN_LIFETIME_MS / HOUR_MS));
    kept[count++] = this;
    *rotations = LIST(kept, count);
    return 0;
}

static int rotate_credentials(struct call *call) {
    const struct rotation_request *in = call->input;
    int r = call_find(call, in->arn);
    if (r < 0)
        return r;
    struct change_command change = {true, in->arn, .replacement = call->resource->record};
    const struct webhook_auth *auth = &change.replacement.source.configuration.webhook.auth;
    struct webhook_secrets *secrets = &change.replacement.source.secrets;
    struct slice given = {0};
    if (in->credential.set)
        r = webhook_check_credential(auth, &in->credential, &given, call->error);
    if (r == 0 && in->client_token.data)
        r = note_rotation(call, in->client_token, &secrets->rotations);
    if (r > 0)
        reply_with_secret_arn(call);
    if (r != 0)
        return MIN(r, 0);
    secrets->previous = secrets->current;
    secrets->current = new_version(auth, given, &call->arena);
    return call_commit(call, COMMAND_CHANGE, &change, reply_with_secret_arn);
}

const struct handler webhook_source_handlers[] = {
    {&operation_rotate_webhook_credentials, rotate_credentials, RUNS_CAUGHT_UP, FOR_OWNER},
    {0},
};
