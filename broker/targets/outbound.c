#include "broker/targets/outbound.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "broker/targets/endpoints_file.h"
#include "broker/targets/http_parameters.h"
#include "broker/targets/rule_target.h"

#define TIMEOUT_MS_DEFAULT (30 * SECOND_MS)
#define HTTPS_PORT 443
#define OWN_HEADERS 5

static struct slice region_of(const struct endpoint *endpoint, struct slice arn) {
    struct slice region = arn_split(arn).region;
    return region.size ? region : endpoint->region;
}

const char *outbound_aws_domain(struct slice arn) {
    static const char *const domains[][2] = {{"aws", "amazonaws.com"},
                                             {"aws-us-gov", "amazonaws.com"},
                                             {"aws-cn", "amazonaws.com.cn"},
                                             {"aws-eusc", "amazonaws.eu"}};
    for (size_t i = 0; i < G_N_ELEMENTS(domains); i++) {
        if (slice_is(arn_split(arn).partition, domains[i][0]))
            return domains[i][1];
    }
    return NULL;
}

/* Under other labels, such as s3 and s3-us-west-2, AWS's domain has hosts that anyone can own. */
static bool is_aws_region(struct slice region) {
    struct slice area = slice_split(&region, '-');
    for (size_t i = 0; i < area.size; i++) {
        if (!g_ascii_islower(area.data[i]))
            return false;
    }
    return area.size > 0 && region.size > 0 && g_ascii_isdigit(region.data[region.size - 1]);
}

/* Why the ARN cannot be called, to follow "the target". NULL if it can. */
static const char *find_obstacle(const struct endpoint *endpoint, struct slice arn) {
    if (!endpoint)
        return "is not mapped to an endpoint for this account in the broker's --targets file";
    struct slice region = region_of(endpoint, arn);
    if (!region.size)
        return "has no region, so its section of the broker's --targets file needs one";
    if (!is_region_name(region) || (!endpoint->host.data && !is_aws_region(region)))
        return "has a region that does not look like us-east-1";
    if (!endpoint->host.data && !outbound_aws_domain(arn))
        return "is in a partition for which the broker's --targets file must give a URL";
    return NULL;
}

int outbound_check(struct endpoints *endpoints, struct slice arn, struct slice account,
                   struct error *error) {
    g_autoptr(Endpoint) endpoint = endpoints_find(endpoints, arn, account);
    const char *obstacle = find_obstacle(endpoint, arn);
    return obstacle ? error_set(error, FAULT_INVALID_INPUT, "%.*s %s", SLICE_ARGS(arn), obstacle)
                    : 0;
}

static bool is_confined_path(struct slice path) {
    if (path.data[0] != '/' || !text_is_made_of(path, "/%-._~!$&'()*+,;=:@"))
        return false;
    /* Some servers decode a path before they resolve it, and some take a backslash for a slash. */
    g_autofree char *plain = g_uri_unescape_segment(path.data, path.data + path.size, NULL);
    if (!plain)
        return false;
    for (struct slice rest = slice_from_string(g_strdelimit(plain, "\\", '/')); rest.data;) {
        struct slice segment = slice_split(&rest, '/');
        if (slice_is(segment, ".") || slice_is(segment, ".."))
            return false;
    }
    return true;
}

static bool is_safe_header(const struct http_header *header) {
    if (http_header_frames_message(header->name) ||
        slice_is_folded(header->name, "authorization") ||
        slice_is_folded(header->name, "x-amz-date") ||
        slice_is_folded(header->name, "x-amz-security-token"))
        return false;
    for (size_t i = 0; i < header->value.size; i++) {
        if (!g_ascii_isprint(header->value.data[i]) && header->value.data[i] != '\t')
            return false;
    }
    return header->name.size > 0 && text_is_made_of(header->name, "!#$%&'*+-.^_`|~");
}

static bool is_repeated(const struct outbound_request *r, const struct http_header *header) {
    for (const struct http_header *other = r->headers; other < header; other++) {
        if (other->value.data && slice_equal_folded(other->name, header->name))
            return true;
    }
    return (r->content_type && slice_is_folded(header->name, "content-type")) ||
           (r->action && slice_is_folded(header->name, "x-amz-target"));
}

const char *outbound_find_flaw(const struct outbound_request *r) {
    if (r->path.size && !is_confined_path(r->path))
        return "the path has a . or .. segment, or a character that must be percent-encoded";
    if (!text_is_made_of(r->query, "%-._~=&+"))
        return "the query has a character that must be percent-encoded";
    if (!text_is_made_of(slice_from_string(r->host_prefix), ".-"))
        return "the host's name has a character that it cannot have";
    for (size_t i = 0; i < r->header_count; i++) {
        if (r->headers[i].value.data && !is_safe_header(&r->headers[i]))
            return "a parameter for a header has a reserved or invalid name, or a value that is "
                   "not printable ASCII";
        if (r->headers[i].value.data && is_repeated(r, &r->headers[i]))
            return "a header is set twice";
    }
    return NULL;
}

/* In lower case and sorted, for signing. */
static void gather_headers(const struct outbound_request *r, const struct http_header *own,
                           struct arena *arena, struct http_request *ret) {
    struct http_header *all = ARENA_NEW(arena, struct http_header, OWN_HEADERS + r->header_count);
    size_t count = 0;
    for (size_t i = 0; i < OWN_HEADERS + r->header_count; i++) {
        const struct http_header *h = i < OWN_HEADERS ? &own[i] : &r->headers[i - OWN_HEADERS];
        if (!h->value.data)
            continue;
        char *name = arena_alloc(arena, h->name.size);
        for (size_t c = 0; c < h->name.size; c++)
            name[c] = g_ascii_tolower(h->name.data[c]);
        all[count++] = (struct http_header){slice_make(name, h->name.size), slice_trim(h->value)};
    }
    qsort(all, count, sizeof *all, compare_slices);
    ret->headers = all;
    ret->header_count = count;
}

static void sign(struct target_context *context, const struct http_request *http,
                 const struct sigv4_credentials *credentials, struct arena *arena,
                 struct http_post *post) {
    AUTO_BUFFER authorization = {0};
    buffer_add(&authorization, SLICE("authorization: "));
    sigv4_sign(&context->sigv4, http, credentials, &authorization);
    http_post_add_line(post, arena, arena_copy(arena, buffer_slice(&authorization)));
    /* To libcurl, `Name:` removes a header of its own and `Name;` sends an empty one. */
    http_post_add_line(post, arena, SLICE("Expect:"));
    if (!http_find_header(http, "content-type").data)
        http_post_add_line(post, arena, SLICE("Content-Type:"));
    for (size_t i = 0; i < http->header_count; i++) {
        const struct http_header *h = &http->headers[i];
        http_post_add_line(post, arena,
                           arena_printf(arena, "%.*s%s%.*s", SLICE_ARGS(h->name),
                                        h->value.size ? ": " : ";", SLICE_ARGS(h->value)));
    }
}

static bool fail(struct call_result *ret, enum call_verdict verdict, const char *code,
                 const char *subject, const char *cause) {
    *ret = (struct call_result){.verdict = verdict, .code = code};
    g_snprintf(ret->cause, sizeof ret->cause, "%s%s", subject, cause);
    return false;
}

bool outbound_address(struct target_context *context, const struct outbound_request *r,
                      struct arena *arena, struct http_post *post,
                      struct call_result *ret_failure) {
    g_autoptr(Endpoint) e = endpoints_find(context->endpoints, r->arn, r->account);
    const char *cause = find_obstacle(e, r->arn);
    if (cause)
        return fail(ret_failure, CALL_UNREACHABLE, "ACCESS_DENIED", "the target ", cause);
    cause = outbound_find_flaw(r);
    if (cause)
        return fail(ret_failure, CALL_HOPELESS, "CUSTOMER_VALIDATION", "", cause);

    struct slice region = region_of(e, r->arn);
    struct slice host = e->host.data
                            ? arena_copy(arena, e->host)
                            : arena_printf(arena, "%s.%.*s.%s", r->host_prefix ?: r->signing_name,
                                           SLICE_ARGS(region), outbound_aws_domain(r->arn));
    struct slice authority = slice_or(e->authority, host);
    char time[SIGV4_TIME_CHARS + 1];
    sigv4_format_time(clock_wall_ms() / SECOND_MS, time);
    const struct http_header own[OWN_HEADERS] = {
        {SLICE("host"), authority},
        {SLICE("content-type"), slice_from_string(r->content_type)},
        {SLICE("x-amz-date"), slice_from_string(time)},
        {SLICE("x-amz-security-token"), e->session_token},
        {SLICE("x-amz-target"), slice_from_string(r->action)},
    };
    struct slice path = r->path.size ? r->path : SLICE("/");
    struct http_request http = {
        .method = arena_copy(arena, slice_from_string(r->method ?: "POST")),
        .path = arena_printf(arena, "%.*s%.*s", SLICE_ARGS(e->path), SLICE_ARGS(path)),
        .query = r->query,
    };
    if (!slice_is(http.method, "GET") && !slice_is(http.method, "HEAD"))
        http.body = r->body;
    gather_headers(r, own, arena, &http);

    post->method = http.method.data;
    post->url = arena_printf(arena, "%s://%s%s%s%.*s", e->scheme.data ?: "https", authority.data,
                             http.path.data, r->query.size ? "?" : "", SLICE_ARGS(r->query))
                    .data;
    post->destination = (struct destination){host.data, e->port ?: HTTPS_PORT, .is_for_root = true};
    post->body = http.body;
    post->timeout_ms = r->timeout_ms ?: TIMEOUT_MS_DEFAULT;
    post->headers = NULL;
    sign(context, &http,
         &(struct sigv4_credentials){e->access_key_id, e->secret, region,
                                     slice_from_string(r->signing_name)},
         arena, post);
    return true;
}

/* The operator's token is not for the account that reads the failure. */
static void hide_token(const struct http_post *post, struct call_result *result) {
    for (const struct curl_slist *line = post->headers; line; line = line->next) {
        struct slice value = slice_from_string(line->data);
        if (slice_is(slice_split(&value, ':'), "x-amz-security-token") &&
            reply_echoes(slice_from_string(result->excerpt), slice_trim(value)))
            call_result_withhold(result);
    }
}

struct aws_error outbound_judge(const struct http_post *post, struct arena *arena,
                                struct call_result *result) {
    if (result->verdict == CALL_SUCCEEDED || result->http_status == 0)
        return (struct aws_error){0};
    struct aws_error error =
        aws_error_read(arena_copy(arena, http_post_reply_header(post, "x-amzn-errortype")),
                       buffer_slice(post->reply_body), arena);
    aws_error_judge(&error, result);
    hide_token(post, result);
    return error;
}

struct voyage {
    outbound_reader *read;
    const char *harmless_error;
};

static void on_reply(struct http_post *post, const struct call_result *by_status) {
    struct shipment *s = CONTAINER_OF(post, struct shipment, post);
    const struct voyage *v = s->state;
    struct call_result result = *by_status;
    struct aws_error error = outbound_judge(post, &s->arena, &result);
    if (result.verdict == CALL_SUCCEEDED && v->read)
        v->read(s, &result);
    else if (v->harmless_error && slice_is(error.name, v->harmless_error))
        result = (struct call_result){.verdict = CALL_SUCCEEDED, .http_status = result.http_status};
    hide_token(post, &result);
    for (size_t i = 0; i < s->count; i++) {
        if (s->items[i].failure)
            hide_token(post, s->items[i].failure);
    }
    s->on_done(s, &result);
}

void outbound_ship(struct shipment *s, struct outbound_request request, outbound_reader *read) {
    request.arn = s->subscriber->record.subscriber.definition.invoke.target_arn;
    request.account = s->subscriber->record.account;
    request.body = buffer_slice(&s->body);
    struct call_result failure;
    if (!outbound_address(s->context, &request, &s->arena, &s->post, &failure)) {
        s->on_done(s, &failure);
        return;
    }
    rule_target_pass_trace_header(s);
    struct voyage *v = s->state = ARENA_NEW(&s->arena, struct voyage, 1);
    *v = (struct voyage){read, request.harmless_error};
    s->reply.size = 0;
    s->post.reply_body = &s->reply;
    s->post.on_done = on_reply;
    http_post_start(s->context->client, &s->post);
}

void outbound_unreadable(struct call_result *result) {
    result->verdict = CALL_OVERLOADED;
    result->code = "INVOCATION_DEPENDENCY_INTERNAL";
    g_snprintf(result->cause, sizeof result->cause,
               "HTTP status %d, with a reply that cannot be read", result->http_status);
}

bool outbound_read_json(struct shipment *s, const struct shape *shape, void *ret,
                        struct call_result *result) {
    struct error ignored;
    if (s->reply.size > 0 &&
        shape_from_aws_json(shape, buffer_slice(&s->reply), &s->arena, ret, &ignored) == 0) {
        *(bool *)ret = true;
        if (shape_validate(shape, ret, &ignored) == 0)
            return true;
    }
    outbound_unreadable(result);
    return false;
}
