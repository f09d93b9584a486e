#include "cli/source_webhook.h"

#include "broker/model/secret.h"
#include "cli/accounts.h"
#include "cli/members.h"

const char *const webhook_senders[] = {"token", "basic", "github", "stripe", "standard", NULL};

#define AUTH(kind, members) "\"AuthConfiguration\": {\"" kind "AuthConfiguration\": {" members "}}"
#define HMAC(encoding, signs, header, prefix, more)                                                \
    "\"DeduplicationConfiguration\": {\"DeduplicationType\": \"CONTENT_BASED\"}, " AUTH(           \
        "Hmac", "\"Algorithm\": \"SHA256\", \"Encoding\": \"" encoding "\", "                      \
                "\"SignedMessageComposition\": \"" signs "\", \"SignatureHttpHeader\": \"" header  \
                "\", \"SignaturePrefix\": \"" prefix "\"" more)

/* clang-format off */
/* In the order of the senders. */
static const char *const presets[] = {
    AUTH("StaticToken", "\"TokenHttpHeader\": \"X-Token\""),
    AUTH("BasicHttp", ""),
    HMAC("HEX", SIGNS_BODY, "X-Hub-Signature-256", "sha256=", "")
        ", \"MetadataHttpHeaders\": [\"X-GitHub-Event\", \"X-GitHub-Delivery\"]",
    HMAC("HEX", SIGNS_TIMESTAMP, "Stripe-Signature", "v1=",
         ", \"TimestampHttpHeader\": \"Stripe-Signature\", \"TimestampPrefix\": \"t=\""
         ", \"Delimiter\": \",\""),
    HMAC("BASE64", SIGNS_MESSAGE_ID, "webhook-signature", "v1,",
         ", \"SecretEncoding\": \"BASE64\", \"MessageIdHttpHeader\": \"webhook-id\""
         ", \"TimestampHttpHeader\": \"webhook-timestamp\", \"Delimiter\": \" \"")
        ", \"MetadataHttpHeaders\": [\"webhook-id\"]",
};
/* clang-format on */

static bool lists_header(const struct list *names, struct slice name) {
    for (size_t i = 0; i < names->count; i++) {
        if (slice_equal_folded(((struct slice *)names->items)[i], name))
            return true;
    }
    return false;
}

/* Without the sender's id, deduplication would take two messages with one body for a retry. */
static void add_headers(struct list *given, const struct list *preset, struct arena *arena) {
    struct slice *names = ARENA_NEW(arena, struct slice, given->count + preset->count);
    size_t count = 0;
    for (size_t i = 0; i < preset->count; i++) {
        struct slice name = ((struct slice *)preset->items)[i];
        if (!lists_header(given, name))
            names[count++] = name;
    }
    memcpy(names + count, given->items, given->count * sizeof *names);
    *given = LIST(names, count + given->count);
}

static int apply_preset(struct session *s, struct slice sender,
                        struct webhook_configuration *webhook) {
    size_t i = options_choose("webhook", sender.data, webhook_senders);
    struct webhook_configuration preset = {0};
    int r =
        members_from_json(&shape_webhook_configuration, arena_printf(&s->arena, "{%s}", presets[i]),
                          sender.data, &s->arena, &preset, &s->error);
    if (webhook->metadata_headers.count > 0)
        add_headers(&webhook->metadata_headers, &preset.metadata_headers, &s->arena);
    members_fill(&shape_webhook_configuration, webhook, &preset);
    webhook->set = true;
    return r;
}

int webhook_prepare_create(struct invocation *in, struct webhook_configuration *webhook) {
    struct session *s = &in->session;
    struct slice sender = flags_text(&in->flags, "webhook"), secret;
    int r = flags_read_secret(s, &in->flags, &secret);
    if (r == 0 && sender.data)
        r = apply_preset(s, sender, webhook);
    if (r < 0 || (!webhook->set && !secret.data))
        return r;
    struct webhook_auth *auth = &webhook->auth;
    if (auth->token.set + auth->basic.set + auth->hmac.set != 1)
        usage_error("the options for a webhook need a --webhook that suits them");
    if (secret.data)
        *(auth->token.set   ? &auth->token.secret
          : auth->basic.set ? &auth->basic.secret
                            : &auth->hmac.secret) = secret;
    return accounts_choose_role(s, &webhook->role_arn);
}

int webhook_finish_create(struct invocation *in) {
    const struct webhook_details *webhook = &((struct source_view *)in->reply)->details.webhook;
    /* From now on it goes by its ARN. */
    in->id.key = ((struct source_view *)in->reply)->arn;
    int r = verb_print_result(in);
    if (r == 0 && webhook->url.data && !in->session.json) {
        report_print_line("Its URL is %.*s", SLICE_ARGS(webhook->url));
        report_print_line("To see its secret, run: trestle source secret %s", in->id.name);
    }
    return r;
}

static int describe(struct invocation *in, struct source_view *ret) {
    int r = kind_describe(&in->session, in->kind, &in->id, ret);
    if (r == 0 && !ret->configuration.webhook.set)
        return error_set(&in->session.error, EINVAL,
                         "'%s' is not a webhook source, and so has no secret", in->id.name);
    return r;
}

int webhook_prepare_rotation(struct invocation *in) {
    struct source_view source = {0};
    struct slice secret = {0};
    int r = flags_read_secret(&in->session, &in->flags, &secret) ?: describe(in, &source);
    const struct webhook_auth *auth = &source.configuration.webhook.auth;
    struct webhook_credential *credential = &((struct rotation_request *)in->request)->credential;
    credential->set = secret.data != NULL;
    *(auth->token.set   ? &credential->token
      : auth->basic.set ? &credential->password
                        : &credential->hmac) = secret;
    return r;
}

int webhook_print_secret(struct invocation *in) {
    struct source_view source = {0};
    struct secret_view secret = {0};
    int r = describe(in, &source);
    struct secret_request request = {.id = source.details.webhook.secret_arn};
    r = r ?: session_call(&in->session, &operation_get_secret_value, &request, &secret);
    if (r == 0 && in->session.json)
        report_print_value(operation_get_secret_value.output, &secret);
    else if (r == 0)
        report_print_line("%.*s", SLICE_ARGS(secret.text));
    return r;
}
