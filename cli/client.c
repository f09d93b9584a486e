#include "cli/client.h"

#include <curl/curl.h>

#include "base/clock.h"
#include "broker/model/pipe.h"
#include "broker/model/queue.h"
#include "broker/model/schemas.h"
#include "broker/model/secret.h"
#include "cli/rest_target.h"
#include "protocol/pem.h"
#include "protocol/sigv4.h"

#define CONNECT_TIMEOUT_MS (10 * SECOND_MS)
#define CALL_TIMEOUT_MS (60 * SECOND_MS)
/* A request that crosses the broker's closing of an idle connection has an unknown outcome. */
#define IDLE_SECONDS_MAX 5L
#define REPLY_BYTES_MAX (64 * MiB)

/* What differs between the broker's APIs. */
struct dialect {
    const char *signing_name;
    const char *content_type;
    bool is_json; /* A header names the operation, and not the path. */
    void (*encode)(const struct shape *shape, const void *value, struct buffer *out);
    int (*decode)(const struct shape *shape, struct slice input, struct arena *arena, void *ret,
                  struct error *error);
    const struct shape *error_reply;
};

/* clang-format off */
static const struct shape json_error_reply = STRUCTURE_OF(struct error_reply,
    OPTIONAL(type, "__type", shape_string),
    OPTIONAL(type, "Code", shape_string),
    OPTIONAL(message, "message", shape_string), /* The protocol allows either spelling. */
    OPTIONAL(message, "Message", shape_string));
/* clang-format on */

static const struct dialect events = {SIGNING_NAME,  "application/cbor", false,
                                      shape_to_cbor, shape_from_cbor,    &shape_error_reply};
static const struct dialect queues = {
    QUEUES_SIGNING_NAME, "application/x-amz-json-1.0", true,
    shape_to_aws_json,   shape_from_aws_json,          &json_error_reply};
static const struct dialect classic = {
    SIGNING_NAME,      "application/x-amz-json-1.1", true,
    shape_to_aws_json, shape_from_aws_json,          &json_error_reply};

static const struct dialect schemas = {
    SCHEMAS_SIGNING_NAME, "application/json",  true,
    shape_to_aws_json,    shape_from_aws_json, &json_error_reply};
static const struct dialect pipes = {PIPES_SIGNING_NAME, "application/json",  true,
                                     shape_to_aws_json,  shape_from_aws_json, &json_error_reply};
static const struct dialect secrets = {
    SERVICE_SECRETS,   "application/x-amz-json-1.1", true,
    shape_to_aws_json, shape_from_aws_json,          &json_error_reply};

static bool dialect_is_rest(const struct dialect *dialect) {
    return dialect == &schemas || dialect == &pipes;
}

struct client {
    CURL *curl;
    struct arena strings;
    struct sigv4_credentials credentials;
    struct slice origin; /* scheme://host */
    struct slice host;   /* With the port, if the endpoint has one. */
    struct slice prefix; /* Without a last slash. */
    struct sigv4 signer;
    const struct dialect *dialect; /* Of the current request. */
    struct buffer request;
    struct buffer reply;
    unsigned sends; /* Of the current request. */
    char cause[CURL_ERROR_SIZE];
};

static size_t on_reply_bytes(char *bytes, size_t one, size_t size, void *client) {
    struct client *c = client;
    if (c->reply.size + size > REPLY_BYTES_MAX)
        return 0;
    buffer_add(&c->reply, slice_make(bytes, size));
    return size;
}

/* When a reused connection closes with no reply, libcurl sends the request again on a new one.
 * That could store a publish twice. */
static int on_about_to_send(void *client, char *remote, char *local, int remote_port,
                            int local_port) {
    struct client *c = client;
    return c->sends++ == 0 ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
}

static struct slice url_part(struct client *c, CURLU *url, CURLUPart part) {
    char *text = NULL;
    curl_url_get(url, part, &text, 0);
    struct slice copy = arena_copy(&c->strings, slice_from_string(text));
    curl_free(text);
    return copy;
}

static bool parse_endpoint(struct client *c, CURLU *url, const char *endpoint) {
    if (curl_url_set(url, CURLUPART_URL, endpoint, 0) != CURLUE_OK)
        return false;
    struct slice scheme = url_part(c, url, CURLUPART_SCHEME);
    struct slice port = url_part(c, url, CURLUPART_PORT);
    c->host = url_part(c, url, CURLUPART_HOST);
    if (port.data)
        c->host = arena_printf(&c->strings, "%s:%s", c->host.data, port.data);
    c->origin = arena_printf(&c->strings, "%.*s://%.*s", SLICE_ARGS(scheme), SLICE_ARGS(c->host));
    c->prefix = url_part(c, url, CURLUPART_PATH);
    while (c->prefix.size && c->prefix.data[c->prefix.size - 1] == '/')
        c->prefix.size--;
    return (slice_is(scheme, "http") || slice_is(scheme, "https")) &&
           !url_part(c, url, CURLUPART_USER).data && !url_part(c, url, CURLUPART_QUERY).data &&
           !url_part(c, url, CURLUPART_FRAGMENT).data;
}

/* Whether `text` can stand between the slashes of a signature's Credential. */
static bool is_scope_part(const char *text) {
    for (const char *at = text; *at; at++) {
        if (!g_ascii_isgraph(*at) || *at == '/' || *at == ',')
            return false;
    }
    return *text != '\0';
}

/* libcurl would read the file only on connecting, and not say what is wrong with it. */
static int trust(struct client *c, const char *path, struct error *error) {
    g_autoptr(Certificates) certificates = NULL;
    struct error cause;
    if (pem_read_certificates(path, &certificates, &cause) < 0)
        return error_set(error, EINVAL, "AWS_CA_BUNDLE or the profile's ca_bundle: %s", cause.text);
    curl_easy_setopt(c->curl, CURLOPT_CAINFO, path);
    curl_easy_setopt(c->curl, CURLOPT_CAPATH, NULL);
    return 0;
}

int client_new(const struct client_settings *settings, struct client **ret, struct error *error) {
    g_autoptr(Client) c = g_new0(struct client, 1);
    c->curl = curl_easy_init();
    CURLU *url = curl_url();
    ASSERT(c->curl && url);
    bool usable = parse_endpoint(c, url, settings->endpoint);
    curl_url_cleanup(url);
    if (!usable)
        return error_set(error, EINVAL, "the endpoint must be a URL like http://HOST:PORT");
    if (!is_scope_part(settings->access_key_id) || !is_scope_part(settings->region))
        return error_set(error, EINVAL, "the %s must be ASCII without spaces, commas or slashes",
                         is_scope_part(settings->region) ? "access key id" : "region");
    bool is_https = slice_starts_with(c->origin, SLICE("https:"));
    int r = is_https && settings->ca_bundle ? trust(c, settings->ca_bundle, error) : 0;
    if (r < 0)
        return r;

    c->credentials = (struct sigv4_credentials){
        .access_key_id = arena_copy(&c->strings, slice_from_string(settings->access_key_id)),
        .secret = arena_copy(&c->strings, slice_from_string(settings->secret)),
        .region = arena_copy(&c->strings, slice_from_string(settings->region)),
    };
    /* A proxy that the environment names would look for the broker on its own machine. */
    if (g_regex_match_simple("^(localhost|127(\\.\\d+){3}|\\[::1\\])(:|$)", c->host.data, 0, 0))
        curl_easy_setopt(c->curl, CURLOPT_PROXY, "");
    curl_easy_setopt(c->curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(c->curl, CURLOPT_PATH_AS_IS, 1L); /* A pipe can be named "..". */
    curl_easy_setopt(c->curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(c->curl, CURLOPT_USERAGENT, "trestle/" TRESTLE_VERSION);
    curl_easy_setopt(c->curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    curl_easy_setopt(c->curl, CURLOPT_TIMEOUT_MS, (long)CALL_TIMEOUT_MS);
    curl_easy_setopt(c->curl, CURLOPT_MAXAGE_CONN, IDLE_SECONDS_MAX);
    curl_easy_setopt(c->curl, CURLOPT_ERRORBUFFER, c->cause);
    curl_easy_setopt(c->curl, CURLOPT_WRITEFUNCTION, on_reply_bytes);
    curl_easy_setopt(c->curl, CURLOPT_WRITEDATA, c);
    curl_easy_setopt(c->curl, CURLOPT_PREREQFUNCTION, on_about_to_send);
    curl_easy_setopt(c->curl, CURLOPT_PREREQDATA, c);
    *ret = g_steal_pointer(&c);
    return 0;
}

void client_free(struct client *c) {
    curl_easy_cleanup(c->curl);
    arena_free(&c->strings);
    sigv4_free(&c->signer);
    buffer_free(&c->request);
    buffer_free(&c->reply);
    g_free(c);
}

static struct curl_slist *signed_headers(struct client *c, const struct operation *operation,
                                         struct slice method, struct slice url_end,
                                         struct arena *arena) {
    struct slice path = slice_split(&url_end, '?');
    char time[SIGV4_TIME_CHARS + 1];
    sigv4_format_time(clock_wall_ms() / SECOND_MS, time);
    struct http_header date = {SLICE("x-amz-date"), slice_from_string(time)};
    struct http_header protocol = {SLICE("smithy-protocol"), SLICE("rpc-v2-cbor")};
    struct http_header target = {SLICE("x-amz-target"),
                                 arena_printf(arena, "%s.%s", operation->service, operation->name)};
    /* In the order of their names. */
    struct http_header headers[] = {
        {SLICE("accept"), slice_from_string(c->dialect->content_type)},
        {SLICE("content-type"), slice_from_string(c->dialect->content_type)},
        {SLICE("host"), c->host},
        c->dialect->is_json ? date : protocol,
        c->dialect->is_json ? target : date,
    };
    struct http_request request = {
        .method = method,
        .path = path,
        .query = url_end,
        .headers = headers,
        .header_count = G_N_ELEMENTS(headers),
        .body = buffer_slice(&c->request),
    };
    AUTO_BUFFER authorization = {0};
    buffer_add(&authorization, SLICE("authorization: "));
    c->credentials.service = slice_from_string(c->dialect->signing_name);
    sigv4_sign(&c->signer, &request, &c->credentials, &authorization);

    struct curl_slist *list = curl_slist_append(NULL, buffer_string(&authorization));
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++) {
        struct slice line = arena_printf(arena, "%.*s: %.*s", SLICE_ARGS(headers[i].name),
                                         SLICE_ARGS(headers[i].value));
        list = curl_slist_append(list, line.data);
    }
    return curl_slist_append(list, "Expect:");
}

static int exchange(struct client *c, const struct operation *operation, const void *input,
                    struct error *error) {
    AUTO_ARENA arena = {0};
    bool is_rest = dialect_is_rest(c->dialect);
    struct slice method =
        is_rest ? arena_copy(&arena, rest_route_of(operation).method) : SLICE("POST");
    struct slice path = is_rest               ? rest_target(c->prefix, operation, input, &arena)
                        : c->dialect->is_json ? arena_printf(&arena, "%.*s/", SLICE_ARGS(c->prefix))
                                              : arena_printf(&arena, "%.*s/service/%s/operation/%s",
                                                             SLICE_ARGS(c->prefix),
                                                             operation->service, operation->name);
    struct curl_slist *headers = signed_headers(c, operation, method, path, &arena);
    struct slice url = arena_printf(&arena, "%s%s", c->origin.data, path.data);
    curl_easy_setopt(c->curl, CURLOPT_URL, url.data);
    curl_easy_setopt(c->curl, CURLOPT_CUSTOMREQUEST, method.data);
    curl_easy_setopt(c->curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(c->curl, CURLOPT_POSTFIELDS, c->request.data);
    curl_easy_setopt(c->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)c->request.size);
    c->reply.size = 0;
    c->sends = 0;
    CURLcode code = curl_easy_perform(c->curl);
    curl_slist_free_all(headers);

    if (code == CURLE_OK)
        return 0;
    const char *cause = c->cause[0] ? c->cause : curl_easy_strerror(code);
    if (code == CURLE_PEER_FAILED_VERIFICATION && c->sends == 0)
        return error_set(error, EKEYREJECTED, "the certificate of %s is not trusted: %s",
                         c->origin.data, cause);
    if (code == CURLE_SSL_CONNECT_ERROR && c->sends == 0)
        return error_set(error, ENOTCONN,
                         "no TLS handshake with %s, which may be serving plain http://: %s",
                         c->origin.data, cause);
    if (c->sends == 0)
        return error_set(error, ENOTCONN, "cannot reach %s: %s", c->origin.data, cause);
    bool closed = code == CURLE_ABORTED_BY_CALLBACK || code == CURLE_COULDNT_CONNECT;
    return error_set(error, EIO, "no reply from %s: %s", c->origin.data,
                     closed ? "the connection was closed" : cause);
}

/* SQS has names of its own for some faults, but also sends a code that the table has. */
static int fault_named(struct client *c, struct slice name) {
    struct curl_header *header;
    struct slice given_code = {0};
    if (curl_easy_header(c->curl, "x-amzn-query-error", 0, CURLH_HEADER, -1, &header) == CURLHE_OK)
        given_code = slice_from_string(header->value);
    given_code = slice_split(&given_code, ';');
#define X(code, wire_name, status, query_code)                                                     \
    if (slice_is(name, wire_name) || slice_is(given_code, query_code))                             \
        return code;
    FAULTS(X)
#undef X
    if (slice_is(name, "ValidationException")) /* These two are the classic API's. */
        return FAULT_INVALID_INPUT;
    if (slice_is(name, "ConcurrentModificationException"))
        return FAULT_CONFLICT;
    if (slice_is(name, "TooManyRequestsException")) /* The Schemas API's. */
        return FAULT_THROTTLING;
    if (slice_is(name, "BadRequestException") || slice_is(name, "ForbiddenException"))
        return FAULT_INVALID_INPUT;
    if (slice_is(name, "NotFoundException"))
        return FAULT_NOT_FOUND;
    if (slice_is(name, "ServiceQuotaExceededException")) /* That of Pipes. */
        return FAULT_LIMIT_EXCEEDED;
    return FAULT_INTERNAL;
}

static int read_error(struct client *c, long status, struct error *error) {
    AUTO_ARENA arena = {0};
    struct error_reply reply = {0};
    if (c->dialect->decode(c->dialect->error_reply, buffer_slice(&c->reply), &arena, &reply,
                           error) < 0 ||
        !reply.type.data) {
        /* A proxy's own 429 also means that nothing was done. */
        int code = status == fault_status(FAULT_THROTTLING) ? FAULT_THROTTLING : EIO;
        return error_set(error, code, "%s answered with HTTP status %ld, and not as Trestle does",
                         c->origin.data, status);
    }
    struct slice before_hash = slice_split(&reply.type, '#');
    struct slice name = slice_or(reply.type, before_hash);
    int code = fault_named(c, name);
    return error_set(error, code, "%.*s: %.*s", SLICE_ARGS(name), SLICE_ARGS(reply.message));
}

int client_call(struct client *c, const struct operation *operation, const void *input,
                struct arena *arena, void *output, struct error *error) {
    c->request.size = 0;
    c->dialect = g_str_equal(operation->service, SERVICE_QUEUES)    ? &queues
                 : g_str_equal(operation->service, SERVICE_CLASSIC) ? &classic
                 : g_str_equal(operation->service, SERVICE_SCHEMAS) ? &schemas
                 : g_str_equal(operation->service, SERVICE_PIPES)   ? &pipes
                 : g_str_equal(operation->service, SERVICE_SECRETS) ? &secrets
                                                                    : &events;
    c->dialect->encode(operation->input, input, &c->request);
    bool is_rest = dialect_is_rest(c->dialect);
    if (is_rest && slice_is(rest_route_of(operation).method, "GET"))
        c->request.size = 0;
    int r = exchange(c, operation, input, error);
    if (r < 0)
        return r;

    long status = 0;
    curl_easy_getinfo(c->curl, CURLINFO_RESPONSE_CODE, &status);
    if (status != (is_rest ? rest_route_of(operation).status : 200))
        return read_error(c, status, error);
    if (status == 204)
        buffer_add(&c->reply, SLICE("{}"));
    size_t size = operation->output->size;
    output = output ? memset(output, 0, size) : arena_alloc(arena, size);
    struct slice body = arena_copy(arena, buffer_slice(&c->reply));
    if (body.size == 0 || c->dialect->decode(operation->output, body, arena, output, error) < 0)
        return error_set(error, EIO, "%s answered, but not as Trestle does", c->origin.data);
    return 0;
}

int64_t client_retry_after_ms(const struct client *c) {
    curl_off_t seconds = 0;
    curl_easy_getinfo(c->curl, CURLINFO_RETRY_AFTER, &seconds);
    return CLAMP(seconds, 0, DAY_MS / SECOND_MS) * SECOND_MS;
}
