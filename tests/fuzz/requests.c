/* The targets for what a request passes before its handler. */
#include "base/limits.h"
#include "base/text.h"
#include "broker/access/policy.h"
#include "broker/api/handlers.h"
#include "broker/api/rest.h"
#include "broker/api/wire.h"
#include "broker/event/message.h"
#include "broker/model/common.h"
#include "broker/model/pipe.h"
#include "broker/model/schemas.h"
#include "broker/model/secret.h"
#include "protocol/http_parser.h"
#include "protocol/json.h"
#include "protocol/sigv4.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/values.h"

/* == request ==
 * An HTTP request in any of the protocols, for any operation. If its head gives it no body, all
 * that follows is the body, so that no length has to be right. */

#define FOR_EACH_HANDLER(h)                                                                        \
    for (size_t table = 0; handler_tables[table]; table++)                                         \
        for (const struct handler *(h) = handler_tables[table]; (h)->operation; (h)++)

#define AUTO_PARSER __attribute__((cleanup(http_parser_free))) struct http_parser

static void check_json_round_trip(const struct shape *shape, const void *value,
                                  struct arena *arena) {
    AUTO_BUFFER text = {0};
    struct error error;
    void *again = arena_alloc(arena, shape->size);
    shape_to_aws_json(shape, value, &text);
    assert_ok(shape_from_aws_json(shape, buffer_slice(&text), arena, again, &error), &error);
    assert_same(shape, again, value);
}

static void check_error_reply(enum wire wire, const struct error *error) {
    AUTO_BUFFER body = {0};
    struct wire_reply reply = {.wire = wire, .body = &body};
    wire_write_error(&reply, error);
    g_assert_cmpuint(reply.status / 100, ==, 4);
    g_assert_true(wire == WIRE_CBOR || wire == WIRE_QUERY || json_is_valid(buffer_slice(&body)));
}

/* SQS has text within its members that is parsed further. */
static void parse_queue_members(const struct shape *shape, const char *input, struct arena *arena) {
    struct queue_settings settings = queue_settings_default(false);
    struct error error;
    const struct field *entries = shape_find_field(shape, SLICE("Entries"));
    const struct field *attributes = shape_find_field(shape, SLICE("Attributes"));
    if (attributes)
        is_refusal(queue_settings_parse((const void *)(input + attributes->offset), true, arena,
                                        &settings, &error),
                   &error);
    if (!entries || !shape_find_field(entries->shape->element, SLICE("MessageBody")))
        return;
    const struct list *list = (const void *)(input + entries->offset);
    for (size_t i = 0; i < list->count; i++)
        is_refusal(message_compose(shape_item(entries->shape, list, i).value, &settings, arena,
                                   &(struct message){0}, &(struct slice){0}, &error),
                   &error);
}

static void decode(const struct wire_request *request, const struct operation *operation,
                   struct arena *arena) {
    const struct shape *shape = operation->input;
    void *input = arena_alloc(arena, shape->size);
    struct error error;
    if (is_refusal(wire_read_input(request, operation, arena, input, &error), &error)) {
        check_error_reply(request->wire, &error);
        return;
    }
    *(bool *)input = true;
    assert_round_trip(shape, input);
    check_json_round_trip(shape, input, arena);
    if (wire_is_for_queues(request->wire))
        parse_queue_members(shape, input, arena);
}

static void route(const struct http_request *http, struct arena *arena) {
    enum wire wire = wire_of(http);
    struct wire_request request;
    struct error error;
    if (is_refusal(wire_check_unsigned(wire, http, &error)
                       ?: wire_read_request(wire, http, arena, &request, &error),
                   &error)) {
        check_error_reply(wire, &error);
        return;
    }
    FOR_EACH_HANDLER(h) {
        const struct operation *o = h->operation;
        if ((request.rest || slice_is(request.operation, o->name)) &&
            slice_is(request.service, o->service) && (!request.rest || rest_route_fit(o, http)))
            decode(&request, o, arena);
    }
}

static int feed(struct http_parser *p, struct slice bytes, size_t piece_bytes) {
    struct error error;
    int r = 0;
    http_parser_init(p);
    while (r == 0 && bytes.size > 0) {
        buffer_add(&p->input, slice_take(&bytes, MIN(piece_bytes, bytes.size)));
        r = http_parser_run(p, &error);
    }
    return is_refusal(r, &error) ? -1 : r;
}

static void run_request(struct input *in) {
    AUTO_PARSER whole;
    AUTO_PARSER pieces;
    int r = feed(&whole, in->rest, SIZE_MAX);
    g_assert_cmpint(feed(&pieces, in->rest, 1 + in->rest.size % 7), ==, r);
    if (r != 1)
        return;
    struct http_header headers[HTTP_HEADERS_MAX], others[HTTP_HEADERS_MAX];
    struct http_request request = http_parser_request(&whole, headers);
    struct http_request other = http_parser_request(&pieces, others);
    g_assert_true(
        slice_equal(request.path, other.path) && slice_equal(request.query, other.query) &&
        slice_equal(request.body, other.body) && request.header_count == other.header_count);
    for (size_t i = 0; i < request.header_count; i++) {
        g_assert_true(slice_equal(headers[i].name, others[i].name) &&
                      slice_equal(headers[i].value, others[i].value));
        headers[i].value = input_copy(in, headers[i].value);
    }

    slice_take(&in->rest, whole.parsed);
    request.path = input_copy(in, request.path);
    request.query = input_copy(in, request.query);
    request.body = input_copy(in, request.body.size > 0 ? request.body : in->rest);
    route(&request, &in->arena);
}

static void invent_request(struct buffer *out) {
    const struct operation *o = NULL;
    size_t count = 0;
    FOR_EACH_HANDLER(h)
    o = random_below(++count) == 0 ? h->operation : o;
    g_assert_nonnull(o);
    bool is_pipes = g_str_equal(o->service, SERVICE_PIPES);
    bool is_cbor = false;
    if (is_pipes || g_str_equal(o->service, SERVICE_SCHEMAS)) {
        struct route r = rest_route_of(o);
        buffer_printf(out, "%.*s %.*s?%.*s=1 HTTP/1.1\r\nAuthorization:/%s/aws4_request\r\n\r\n",
                      SLICE_ARGS(r.method), SLICE_ARGS(r.path), SLICE_ARGS(r.query),
                      is_pipes ? PIPES_SIGNING_NAME : SCHEMAS_SIGNING_NAME);
    } else if (g_strv_contains(
                   (const char *[]){SERVICE_CLASSIC, SERVICE_QUEUES, SERVICE_SECRETS, NULL},
                   o->service)) {
        buffer_printf(out, "POST / HTTP/1.1\r\nX-Amz-Target:%s.%s\r\n\r\n", o->service, o->name);
    } else {
        buffer_printf(out, "POST /service/%s/operation/%s HTTP/1.1\r\n\r\n", o->service, o->name);
        is_cbor = true;
    }
    AUTO_ARENA arena = {0};
    (is_cbor ? shape_to_cbor : shape_to_aws_json)(
        o->input, random_value(o->input, 20 + random_below(80), &arena), out);
}

const struct fuzz_target fuzz_request = {run_request, invent_request};

/* == sigv4 ==
 * Lines: a method, a path with its query, and headers up to an empty line. The rest is the body. */

#define SECRET SLICE("secret")

static struct http_request take_request(struct input *in) {
    struct http_header *headers = ARENA_NEW(&in->arena, struct http_header, HTTP_HEADERS_MAX);
    struct http_request request = {.method = input_take_line(in), .headers = headers};
    request.query = input_take_line(in);
    request.path = input_copy(in, slice_split(&request.query, '?'));
    while (request.header_count < HTTP_HEADERS_MAX) {
        struct slice line = input_take_line(in);
        if (line.size == 0)
            break;
        struct slice name = input_copy(in, slice_split(&line, ':'));
        headers[request.header_count++] = (struct http_header){name, slice_or(line, SLICE(""))};
    }
    request.body = input_take_rest(in);
    return request;
}

static bool verifies(struct sigv4 *s, const struct http_request *request,
                     const struct sigv4_claim *claim, struct slice secret, int64_t now_s) {
    struct error error;
    return !is_refusal(sigv4_verify(s, request, claim, secret, now_s, &error), &error);
}

static void run_sigv4(struct input *in) {
    size_t size = in->rest.size;
    struct http_request request = take_request(in);
    struct sigv4_claim claim;
    struct error error;
    if (is_refusal(sigv4_parse(&request, &in->arena, &claim, &error), &error))
        return;

    char hash[SHA256_HEX_CHARS];
    sigv4_hash_payload(request.body, hash);
    __attribute__((cleanup(sigv4_free))) struct sigv4 s = {0};
    sigv4_compute(&s, &request, &claim, SECRET, hash);
    g_assert_cmpuint(s.canonical_request.size, <=, 4 * size + 100);
    claim.signature = input_copy(in, slice_make(s.signature, sizeof s.signature));

    /* The right signature holds, and only for this secret, time and body. */
    g_assert_true(verifies(&s, &request, &claim, SECRET, claim.time_s) ||
                  http_find_header(&request, "x-amz-content-sha256").data);
    g_assert_false(verifies(&s, &request, &claim, SLICE("secreT"), claim.time_s));
    g_assert_false(verifies(&s, &request, &claim, SECRET,
                            claim.time_s + claim.lifetime_s + SIGNATURE_SKEW_SECONDS_MAX + 1));
    request.body = request.body.size > 0 ? SLICE("") : SLICE("x");
    g_assert_false(verifies(&s, &request, &claim, SECRET, claim.time_s));
}

const struct fuzz_target fuzz_sigv4 = {.run = run_sigv4};

/* == policy ==
 * Lines: a policy, an action, a resource, the caller's ARN, and the values of every context key,
 * between commas. */

#define VALUES_MAX 4
#define ACTION_BYTES 100 /* Actions are the daemon's own words. */

struct asking {
    struct policy_question question;
    struct slice values[VALUES_MAX];
    size_t count;
};

static struct context_values look_up(const struct policy_question *question, enum context_key key,
                                     struct slice name) {
    const struct asking *a = CONTAINER_OF(question, const struct asking, question);
    return (struct context_values){a->values, a->count};
}

static enum policy_effect decide(const struct policy *policy, int copies, const struct asking *a,
                                 struct arena *arena) {
    struct policy_selection selection = {0};
    while (copies-- > 0)
        policy_select(policy, &a->question, arena, &selection);
    return policy_decide(&selection, &a->question);
}

static void run_policy(struct input *in) {
    struct slice text = input_take_line(in);
    if (!text_is_utf8(in->rest))
        return;
    struct asking a = {.question.look_up = look_up};
    a.question.action = text_cut(input_take_line(in), ACTION_BYTES);
    a.question.resource = input_take_line(in);
    a.question.principal_arn = input_take_line(in);
    a.question.account = slice_or(arn_account(a.question.principal_arn), SLICE(ROOT_ACCOUNT));
    for (struct slice line = input_take_line(in); line.size > 0 && a.count < VALUES_MAX;)
        a.values[a.count++] = input_copy(in, slice_split(&line, ','));

    for (enum policy_kind kind = POLICY_IDENTITY; kind <= POLICY_RESOURCE; kind++) {
        const struct policy *policy;
        struct error error;
        if (is_refusal(policy_compile(text, kind, &in->arena, &policy, &error), &error))
            continue;
        enum policy_effect effect = decide(policy, 1, &a, &in->arena);
        g_assert_cmpint(decide(policy, 2, &a, &in->arena), ==, effect);
    }
}

const struct fuzz_target fuzz_policy = {.run = run_policy};
