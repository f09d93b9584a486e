#include "broker/targets/oauth.h"

#include <yyjson.h>

#include "base/clock.h"
#include "broker/targets/pairs.h"
#include "broker/targets/webhook.h"

#define TOKEN_BYTES_MAX (16 * KiB)
#define LIFETIME_SECONDS_DEFAULT 3600
#define LIFETIME_SECONDS_MAX (365 * 86400)
#define RENEW_AHEAD_MS_MAX MINUTE_MS

G_DEFINE_AUTOPTR_CLEANUP_FUNC(yyjson_doc, yyjson_doc_free)

static int build(const struct oauth_parameters *oauth, struct buffer *body, struct webhook **ret,
                 struct error *error) {
    AUTO_ARENA arena = {0};
    struct http_parameters http = {.headers = pairs_of_parameters(&oauth->http.headers, 2, &arena),
                                   .query = pairs_of_parameters(&oauth->http.query, 0, &arena)};
    struct list fields = pairs_of_parameters(&oauth->http.body, 1, &arena);
    struct slice grant = SLICE("grant_type");
    if (!pairs_find(&fields, grant, slice_equal).data &&
        !pairs_find(&http.query, grant, slice_equal).data &&
        !g_strstr_len(oauth->endpoint.data, (gssize)oauth->endpoint.size, "grant_type="))
        pairs_add(&fields, grant, SLICE("client_credentials"));
    struct pair client[] = {{SLICE("client_id"), oauth->client.name},
                            {SLICE("client_secret"), oauth->client.secret}};
    fields = pairs_merge(&LIST(client, G_N_ELEMENTS(client)), &fields, slice_equal, &arena);

    struct slice type = pairs_find(&http.headers, SLICE("Content-Type"), slice_equal_folded);
    if (!type.data) {
        type = SLICE("application/x-www-form-urlencoded");
        pairs_add(&http.headers, SLICE("Content-Type"), type);
    }
    if (!pairs_find(&http.headers, SLICE("Accept"), slice_equal_folded).data)
        pairs_add(&http.headers, SLICE("Accept"), SLICE("application/json"));

    if (slice_is(oauth->method, "GET")) {
        http.query = pairs_merge(&fields, &http.query, slice_equal, &arena);
    } else if (slice_is_folded(slice_trim(slice_split(&type, ';')), "application/json")) {
        buffer_add_byte(body, '{');
        pairs_add_json_members(body, &fields);
        buffer_add_byte(body, '}');
    } else {
        pairs_add_form(body, &fields);
    }
    return webhook_at("AuthorizationEndpoint", oauth->endpoint, &http, ret, error);
}

int oauth_check(const struct oauth_parameters *oauth, const struct address_guard *guard,
                struct slice account, struct error *error) {
    AUTO_BUFFER body = {0};
    g_autoptr(Webhook) webhook = NULL;
    return build(oauth, &body, &webhook, error)
               ?: webhook_check_address(webhook, guard, slice_is(account, ROOT_ACCOUNT), error);
}

static bool is_token(yyjson_val *value) {
    size_t size = yyjson_is_str(value) ? yyjson_get_len(value) : 0;
    for (size_t i = 0; i < size; i++) {
        if (!g_ascii_isprint(yyjson_get_str(value)[i]))
            return false;
    }
    return size > 0 && size <= TOKEN_BYTES_MAX;
}

/* Some servers give the number as a string. */
static int64_t lifetime_ms(yyjson_val *expires_in) {
    uint64_t whole;
    double seconds = yyjson_is_num(expires_in) ? yyjson_get_num(expires_in)
                     : text_parse_decimal(slice_from_string(yyjson_get_str(expires_in)), &whole)
                         ? (double)whole
                         : LIFETIME_SECONDS_DEFAULT;
    return (int64_t)(CLAMP(seconds, 1, LIFETIME_SECONDS_MAX) * SECOND_MS);
}

/* The server's other words could echo a secret. */
static const char *standard_error(yyjson_val *reply) {
    static const char *const codes[] = {"invalid_request",       "invalid_client", "invalid_grant",
                                        "unauthorized_client",   "invalid_scope",  "access_denied",
                                        "unsupported_grant_type"};
    for (size_t i = 0; i < G_N_ELEMENTS(codes); i++) {
        if (yyjson_equals_str(yyjson_obj_get(reply, "error"), codes[i]))
            return codes[i];
    }
    return NULL;
}

static struct call_result explain(const struct call_result *result, yyjson_val *reply) {
    const char *code = standard_error(reply);
    g_autofree char *cause = g_strdup_printf(
        "no OAuth token: %s%s%s",
        result->verdict == CALL_SUCCEEDED ? "the reply has no usable access_token" : result->cause,
        code ? ", " : "", code ?: "");
    bool is_refused = result->verdict == CALL_SUCCEEDED ||
                      (result->verdict == CALL_REFUSED && result->http_status < 500);
    /* An outage of the token server is one of the target, and costs no event its attempts. */
    enum call_verdict verdict = is_refused                         ? CALL_REFUSED
                                : result->verdict == CALL_NOT_MADE ? CALL_NOT_MADE
                                                                   : CALL_UNREACHABLE;
    struct call_result failure =
        call_failure(verdict, is_refused ? "ACCESS_DENIED" : result->code, cause, SLICE(""));
    failure.retry_after_ms = result->retry_after_ms;
    return failure;
}

static void release(struct oauth_call *call) {
    g_clear_pointer(&call->webhook, webhook_unref);
    buffer_free(&call->body);
    buffer_free(&call->reply);
}

static void on_posted(struct http_post *post, const struct call_result *result) {
    struct oauth_call *call = CONTAINER_OF(post, struct oauth_call, post);
    g_autoptr(yyjson_doc) doc = yyjson_read(call->reply.data, call->reply.size, 0);
    release(call);
    yyjson_val *reply = yyjson_doc_get_root(doc);
    yyjson_val *text = yyjson_obj_get(reply, "access_token");
    if (result->verdict != CALL_SUCCEEDED || !is_token(text)) {
        struct call_result failure = explain(result, reply);
        call->on_done(call, NULL, &failure);
        return;
    }
    int64_t life_ms = lifetime_ms(yyjson_obj_get(reply, "expires_in"));
    struct oauth_token token = {yyjson_get_str(text), .expires_ms = call->started_ms + life_ms};
    token.renew_ms = token.expires_ms - MIN(life_ms / 2, RENEW_AHEAD_MS_MAX);
    call->on_done(call, &token, NULL);
}

void oauth_start(struct oauth_call *call, struct http_client *client,
                 const struct oauth_parameters *oauth, struct slice account) {
    struct error error;
    /* The libcurl that checked the URL may have been a more lenient one. */
    if (build(oauth, &call->body, &call->webhook, &error) < 0) {
        struct call_result failure = call_failure(
            CALL_REFUSED, "CUSTOMER_VALIDATION", "no OAuth token: its URL is not valid", SLICE(""));
        release(call);
        call->on_done(call, NULL, &failure);
        return;
    }
    const struct webhook *w = call->webhook;
    call->started_ms = clock_steady_ms();
    call->post = (struct http_post){
        .method = slice_is(oauth->method, "GET")   ? "GET"
                  : slice_is(oauth->method, "PUT") ? "PUT"
                                                   : NULL,
        .url = w->url,
        .destination = {w->host, w->port, slice_is(account, ROOT_ACCOUNT)},
        .headers = w->headers,
        .body = buffer_slice(&call->body),
        .timeout_ms = CONNECTION_TIMEOUT_MS,
        .reply_body = &call->reply,
        .on_done = on_posted,
    };
    http_post_start(client, &call->post);
}

void oauth_cancel(struct oauth_call *call) {
    http_post_cancel(&call->post);
    release(call);
}
