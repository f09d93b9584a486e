#include "protocol/sigv4.h"

#include "base/limits.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/vectors.h"

#define NOW_S 1440938160 /* 20150830T123600Z */
#define SECRET "secret"

static struct error error;

struct message {
    struct http_request request;
    struct http_header headers[HTTP_HEADERS_MAX];
};

/* The vectors have bare line feeds, folded lines and spaces in paths, which llhttp refuses. */
static struct message *read_message(struct arena *arena, struct slice text) {
    struct message *m = ARENA_NEW(arena, struct message, 1);
    struct slice line = slice_split(&text, '\n');
    m->request.method = slice_split(&line, ' ');
    g_assert_cmpuint(line.size, >, strlen(" HTTP/1.1"));
    line.size -= strlen(" HTTP/1.1");
    m->request.path = slice_split(&line, '?');
    m->request.query = line;
    m->request.headers = m->headers;
    while ((line = slice_split(&text, '\n')).size) {
        struct http_header *h = &m->headers[m->request.header_count];
        if (line.data[0] == ' ') {
            h[-1].value.size += 1 + line.size;
        } else {
            h->name = slice_split(&line, ':');
            h->value = line;
            m->request.header_count++;
        }
    }
    m->request.body = text;
    return m;
}

static int64_t vector_time_s(yyjson_val *context) {
    g_autoptr(GDateTime) time =
        g_date_time_new_from_iso8601(json_member_text(context, "timestamp").data, NULL);
    return g_date_time_to_unix(time);
}

static struct sigv4_credentials vector_credentials(yyjson_val *context) {
    yyjson_val *key = yyjson_obj_get(context, "credentials");
    return (struct sigv4_credentials){
        json_member_text(key, "access_key_id"),
        json_member_text(key, "secret_access_key"),
        json_member_text(context, "region"),
        json_member_text(context, "service"),
    };
}

static void verify_stages(yyjson_val *vector, const char *form) {
    yyjson_val *context = yyjson_obj_get(vector, "context");
    yyjson_val *stages = yyjson_obj_get(vector, form);
    struct sigv4_credentials credentials = vector_credentials(context);
    AUTO_ARENA arena = {0};
    struct message *m = read_message(&arena, json_member_text(stages, "signed_request"));

    struct sigv4_claim claim;
    assert_ok(sigv4_parse(&m->request, &arena, &claim, &error), &error);
    assert_slices_equal(claim.access_key_id, credentials.access_key_id);
    assert_slices_equal(claim.service, credentials.service);
    g_assert_cmpint(claim.time_s, ==, vector_time_s(context));
    g_assert_cmpint(claim.presigned, ==, g_str_equal(form, "query"));
    claim.literal_path = !json_member_is_true(context, "normalize");
    claim.unsigned_token = json_member_is_true(context, "omit_session_token");

    struct sigv4 s = {0};
    int r = sigv4_verify(&s, &m->request, &claim, credentials.secret, claim.time_s, &error);
    assert_slices_equal(buffer_slice(&s.canonical_request),
                        json_member_text(stages, "canonical_request"));
    assert_slices_equal(buffer_slice(&s.string_to_sign),
                        json_member_text(stages, "string_to_sign"));
    assert_slices_equal(slice_make(s.signature, sizeof s.signature),
                        json_member_text(stages, "signature"));
    assert_ok(r, &error);

    assert_fails(sigv4_verify(&s, &m->request, &claim, SLICE("another"), claim.time_s, &error),
                 &error, FAULT_INVALID_SIGNATURE, "does not match");
    sigv4_free(&s);
}

/* One header for each signed name, in lower case and sorted, as sigv4_sign() wants them. */
static struct message *keep_signed_headers(struct arena *arena, const struct message *m,
                                           struct slice names) {
    struct message *kept = ARENA_NEW(arena, struct message, 1);
    kept->request = m->request;
    kept->request.headers = kept->headers;
    kept->request.header_count = 0;
    while (names.data) {
        struct slice name = arena_copy(arena, slice_split(&names, ';'));
        AUTO_BUFFER values = {0};
        for (size_t i = 0; i < m->request.header_count; i++) {
            if (slice_is_folded(m->headers[i].name, name.data))
                buffer_printf(&values, "%s%.*s", values.size ? "," : "",
                              SLICE_ARGS(m->headers[i].value));
        }
        kept->headers[kept->request.header_count++] =
            (struct http_header){name, arena_copy(arena, buffer_slice(&values))};
    }
    return kept;
}

static void sign_again(yyjson_val *vector) {
    struct sigv4_credentials credentials = vector_credentials(yyjson_obj_get(vector, "context"));
    AUTO_ARENA arena = {0};
    struct message *m =
        read_message(&arena, json_member_text(yyjson_obj_get(vector, "header"), "signed_request"));
    struct sigv4_claim claim;
    assert_ok(sigv4_parse(&m->request, &arena, &claim, &error), &error);

    struct sigv4 s = {0};
    AUTO_BUFFER authorization = {0};
    sigv4_sign(&s, &keep_signed_headers(&arena, m, claim.signed_headers)->request, &credentials,
               &authorization);
    assert_slices_equal(buffer_slice(&authorization),
                        http_find_header(&m->request, "authorization"));
    sigv4_free(&s);
}

static void test_vector(yyjson_val *vector) {
    verify_stages(vector, "header");
    verify_stages(vector, "query");
    /* The signer always normalises the path. */
    if (json_member_is_true(yyjson_obj_get(vector, "context"), "normalize"))
        sign_again(vector);
}

/* A request whose last header is a good Authorization. */
static struct message *signed_message(struct arena *arena, const char *region) {
    struct message *m = read_message(
        arena, SLICE("POST /a?b=c HTTP/1.1\nhost:h\nx-amz-date:20150830T123600Z\n\nhi"));
    struct sigv4_credentials credentials = {SLICE("KEY"), SLICE(SECRET), slice_from_string(region),
                                            SLICE("events")};
    struct sigv4 s = {0};
    AUTO_BUFFER value = {0};
    sigv4_sign(&s, &m->request, &credentials, &value);
    sigv4_free(&s);
    m->headers[m->request.header_count++] =
        (struct http_header){SLICE("Authorization"), arena_copy(arena, buffer_slice(&value))};
    return m;
}

static int verify_with(struct sigv4 *s, const struct message *m, int64_t now_s) {
    AUTO_ARENA arena = {0};
    struct sigv4_claim claim;
    int r = sigv4_parse(&m->request, &arena, &claim, &error);
    return r < 0 ? r : sigv4_verify(s, &m->request, &claim, SLICE(SECRET), now_s, &error);
}

static int verify(const struct message *m, int64_t now_s) {
    struct sigv4 s = {0};
    int r = verify_with(&s, m, now_s);
    sigv4_free(&s);
    return r;
}

#define assert_refused(result, part) assert_fails(result, &error, FAULT_INVALID_SIGNATURE, part)

static void test_clock_skew(void) {
    AUTO_ARENA arena = {0};
    struct message *m = signed_message(&arena, "r");
    assert_ok(verify(m, NOW_S + 300), &error);
    assert_ok(verify(m, NOW_S - 300), &error);
    assert_refused(verify(m, NOW_S + 301), "Signature expired: it was made at 20150830T123600Z, "
                                           "and the server's time is 20150830T124101Z");
    assert_refused(verify(m, NOW_S - 301), "Signature not yet current");
}

static void test_every_part_is_signed(void) {
    AUTO_ARENA arena = {0};
    struct message *m = signed_message(&arena, "r");
    struct slice *parts[] = {&m->request.method, &m->request.path, &m->request.query,
                             &m->request.body, &m->headers[0].value};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        parts[i]->size--;
        assert_refused(verify(m, NOW_S), "does not match");
        parts[i]->size++;
        assert_ok(verify(m, NOW_S), &error);
    }
    m->headers[m->request.header_count++] = (struct http_header){SLICE("Via"), SLICE("a proxy")};
    assert_ok(verify(m, NOW_S), &error);
    m->headers[m->request.header_count++] = (struct http_header){SLICE("Host"), SLICE("other")};
    assert_refused(verify(m, NOW_S), "does not match");
}

static void test_declared_hash_must_be_true(void) {
    AUTO_ARENA arena = {0};
    struct message *m = signed_message(&arena, "r");
    struct http_header *declared = &m->headers[m->request.header_count++];
    *declared = (struct http_header){SLICE("X-Amz-Content-SHA256"), SLICE("UNSIGNED-PAYLOAD")};
    assert_refused(verify(m, NOW_S), "is not the SHA-256 of the body");
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, "hi", -1);
    declared->value = slice_from_string(hash);
    assert_ok(verify(m, NOW_S), &error);
}

static void test_kept_key_follows_the_scope(void) {
    const char *regions[] = {"one", "one", "two", "one", "three"};
    AUTO_ARENA arena = {0};
    struct sigv4 s = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(regions); i++)
        assert_ok(verify_with(&s, signed_message(&arena, regions[i]), NOW_S), &error);
    sigv4_free(&s);
}

static void test_malformed_claims(void) {
    const char *cases[][3] = {
        /* What is replaced, by what, and the complaint. */
        {"HMAC", "ECDSA", "algorithm must be"},
        {"Credential=", "Other=", "needs Credential"},
        {"Signature=", "Other=", "needs Credential"},
        {"Signature=", "Signature=0", "does not match"},
        {"/aws4_request", "", "Credential must be"},
        {"/r/", "//", "Credential must be"},
        {"/20150830/", "/20150831/", "does not match X-Amz-Date"},
        {"host;", "", "must include host"},
        {"host;", "host;host;", "without repeats"},
        {"host;x-amz-date", "x-amz-date;host", "must be sorted"},
        {"host;", "Host;", "lower case"},
    };
    AUTO_ARENA arena = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct message *m = signed_message(&arena, "r");
        g_autoptr(GString) value = g_string_new(m->headers[2].value.data);
        g_assert_cmpuint(g_string_replace(value, cases[i][0], cases[i][1], 1), ==, 1);
        m->headers[2].value = slice_from_string(value->str);
        assert_refused(verify(m, NOW_S), cases[i][2]);
    }

    struct message *m = signed_message(&arena, "r");
    m->headers[1].value = SLICE("2015-08-30T12:36:00Z");
    assert_refused(verify(m, NOW_S), "X-Amz-Date must be");
    m->request.header_count--;
    assert_fails(verify(m, NOW_S), &error, FAULT_MISSING_AUTHENTICATION, "Missing");
}

static struct message *presigned_message(struct arena *arena, const char *lifetime) {
    return read_message(
        arena, arena_printf(arena,
                            "GET /?X-Amz-Algorithm=" SIGV4_ALGORITHM "&X-Amz-Date=20150830T123600Z"
                            "&X-Amz-Credential=KEY/20150830/r/events/aws4_request&X-Amz-Expires=%s"
                            "&X-Amz-SignedHeaders=host&X-Amz-Signature=0 HTTP/1.1\nhost:h\n\n",
                            lifetime));
}

/* The time is checked first, so a complaint about the signature shows that the time passed. */
static void test_presigned_lifetime(void) {
    AUTO_ARENA a = {0};
    assert_refused(verify(presigned_message(&a, "10"), NOW_S + 10), "does not match");
    assert_refused(verify(presigned_message(&a, "10"), NOW_S + 11), "expired");
    assert_refused(verify(presigned_message(&a, "604800"), NOW_S + 604800), "does not match");
    assert_refused(verify(presigned_message(&a, "604801"), NOW_S), "X-Amz-Expires must be");
    assert_refused(verify(presigned_message(&a, "-1"), NOW_S), "X-Amz-Expires must be");
}

static void test_mutated_claims(void) {
    AUTO_ARENA arena = {0};
    struct message *m = signed_message(&arena, "r");
    struct slice good = m->headers[2].value;
    const char *signature = good.data + good.size - SHA256_HEX_CHARS;
    for (int round = 0; round < 5000; round++) {
        g_autoptr(GBytes) damaged = mutate(good);
        struct slice value = m->headers[2].value = slice_from_bytes(damaged);
        int r = verify(m, NOW_S);
        /* White space and the key's id can change, since the caller looks up the secret. */
        if (r == 0)
            g_assert_true(value.data &&
                          memmem(value.data, value.size, signature, SHA256_HEX_CHARS));
        else
            g_assert_cmpuint(fault_status(-r), ==, 403);
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/sigv4/clock-skew", test_clock_skew);
    g_test_add_func("/sigv4/every-part-is-signed", test_every_part_is_signed);
    g_test_add_func("/sigv4/declared-hash-must-be-true", test_declared_hash_must_be_true);
    g_test_add_func("/sigv4/kept-key-follows-the-scope", test_kept_key_follows_the_scope);
    g_test_add_func("/sigv4/malformed-claims", test_malformed_claims);
    g_test_add_func("/sigv4/presigned-lifetime", test_presigned_lifetime);
    g_test_add_func("/sigv4/mutated-claims", test_mutated_claims);
    vectors_add("/sigv4/vectors", "sigv4.jsonl", test_vector);
    return g_test_run();
}
