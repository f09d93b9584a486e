/* What the parser makes of a stream is written down as a transcript, one line for each request. */
#include "protocol/http_parser.h"

#include "tests/unit/support/check.h"

#define POST "POST / HTTP/1.1\r\n"
#define CHUNKED POST "Transfer-Encoding: chunked\r\n\r\n"

static struct error error;

static void transcribe(struct buffer *out, const struct http_parser *p) {
    struct http_header headers[HTTP_HEADERS_MAX];
    struct http_request r = http_parser_request(p, headers);
    buffer_printf(out, "%.*s %.*s ?%.*s", SLICE_ARGS(r.method), SLICE_ARGS(r.path),
                  SLICE_ARGS(r.query));
    for (size_t i = 0; i < r.header_count; i++)
        buffer_printf(out, " [%.*s=%.*s]", SLICE_ARGS(r.headers[i].name),
                      SLICE_ARGS(r.headers[i].value));
    buffer_add(out, SLICE(" <"));
    buffer_add(out, r.body);
    buffer_printf(out, ">%s\n", p->keep_alive ? "" : " close");
}

/* Feeds `first` bytes and then `step` at a time. Returns 0 or the parser's fault. */
static int feed(struct slice stream, size_t first, size_t step, struct buffer *transcript) {
    struct http_parser p;
    http_parser_init(&p);
    int r = 0;
    for (size_t size = first; r == 0 && stream.size; size = step) {
        buffer_add(&p.input, slice_take(&stream, MIN(size, stream.size)));
        while ((r = http_parser_run(&p, &error)) == 1) {
            transcribe(transcript, &p);
            http_parser_next(&p);
        }
    }
    http_parser_free(&p);
    return r;
}

static void assert_fed(struct slice stream, size_t first, size_t step, const char *expected) {
    AUTO_BUFFER transcript = {0};
    assert_ok(feed(stream, first, step, &transcript), &error);
    assert_slice(buffer_slice(&transcript), expected);
}

/* Split in two at every byte, and then a byte at a time. */
static void assert_parses(const char *text, const char *expected) {
    struct slice stream = slice_from_string(text);
    for (size_t first = 0; first <= stream.size; first++)
        assert_fed(stream, first, SIZE_MAX, expected);
    assert_fed(stream, 1, 1, expected);
}

static void assert_accepted(struct slice stream, size_t step) {
    AUTO_BUFFER transcript = {0};
    assert_ok(feed(stream, step, step, &transcript), &error);
    g_assert_cmpuint(transcript.size, >, 0);
}

/* Whole, and in pieces of `step` bytes. */
static void assert_refused(struct slice stream, size_t step, int fault, const char *part) {
    AUTO_BUFFER transcript = {0};
    assert_fails(feed(stream, SIZE_MAX, SIZE_MAX, &transcript), &error, fault, part);
    assert_fails(feed(stream, step, step, &transcript), &error, fault, part);
    g_assert_cmpuint(transcript.size, ==, 0);
}

static void test_request(void) {
    assert_parses("POST /a%20b/c?d=e?&f HTTP/1.1\r\nHost: h:1\r\nX-Two:  a  b\r\nx-two:c\r\n"
                  "Content-Length: 6\r\n\r\nab\r\ncd",
                  "POST /a%20b/c ?d=e?&f [Host=h:1] [X-Two=a  b] [x-two=c] [Content-Length=6] "
                  "<ab\r\ncd>\n");
}

static void test_incomplete(void) {
    assert_parses(POST "Host: h\r\n", "");
    assert_parses(POST "Content-Length: 3\r\n\r\nab", "");
    assert_parses(CHUNKED "1\r\na\r\n0\r\n", "");
}

static void test_empty_header_values(void) {
    assert_parses(POST "A:\r\nB: b\r\nC: \t \r\nD:\r\n\r\n", "POST / ? [A=] [B=b] [C=] [D=] <>\n");
}

static const char pipeline[] = "GET /1?q HTTP/1.1\r\nA: a\r\nB: b\r\n\r\n" /* No body. */
    POST "Content-Length: 3\r\n\r\ntwo\r\n"                                /* A stray line end. */
    CHUNKED "2\r\nth\r\n3\r\nree\r\n0\r\n\r\nGET /4 HTTP/1.1\r\n\r\nGET /unfinished";

static void test_pipelining(void) {
    assert_parses(pipeline, "GET /1 ?q [A=a] [B=b] <>\n"
                            "POST / ? [Content-Length=3] <two>\n"
                            "POST / ? [Transfer-Encoding=chunked] <three>\n"
                            "GET /4 ? <>\n");
}

static void test_chunked(void) {
    assert_parses(CHUNKED "0\r\n\r\n", "POST / ? [Transfer-Encoding=chunked] <>\n");
    assert_parses(CHUNKED "1;name=value\r\na\r\nB\r\n0123456789\n\r\n0\r\nTrailer: t\r\n\r\n",
                  "POST / ? [Transfer-Encoding=chunked] <a0123456789\n>\n");
}

static void test_keep_alive(void) {
    assert_parses(POST "Connection: close\r\n\r\n", "POST / ? [Connection=close] <> close\n");
    assert_parses("GET / HTTP/1.0\r\n\r\n", "GET / ? <> close\n");
    assert_parses("GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n",
                  "GET / ? [Connection=keep-alive] <>\n");
}

static void test_upgrade_is_declined(void) {
    assert_parses(POST "Connection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: 1\r\n\r\nx"
                       "GET / HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n\r\n" POST "\r\n",
                  "POST / ? [Connection=Upgrade] [Upgrade=h2c] [Content-Length=1] <x>\n"
                  "GET / ? [Connection=Upgrade] [Upgrade=h2c] <>\n"
                  "POST / ? <>\n");
}

static void test_expect_continue(void) {
    struct http_parser p;
    http_parser_init(&p);
    buffer_add(&p.input, SLICE(POST "EXPECT: 100-continue\r\nContent-Length: 1\r\n\r\n"));
    assert_ok(http_parser_run(&p, &error), &error);
    g_assert_true(p.head_complete && p.expects_continue);
    buffer_add_byte(&p.input, 'x');
    g_assert_cmpint(http_parser_run(&p, &error), ==, 1);
    http_parser_next(&p);
    g_assert_false(p.head_complete || p.expects_continue);
    http_parser_free(&p);
}

static void test_malformed(void) {
    const char *streams[] = {
        "\x16\x03\x01\x02", /* TLS. */
        "GET /a b HTTP/1.1\r\n\r\n",
        "GET / HTTP/7.0\r\n\r\n",
        "GET / HTTP/1.1\n\n",
        POST "No colon\r\n\r\n",
        POST "Space : before\r\n\r\n",
        POST ": no name\r\n\r\n",
        POST "A: \x01\r\n\r\n",
        POST "Content-Length: -1\r\n\r\n",
        POST "Content-Length: 99999999999999999999\r\n\r\n",
        POST "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab",
        POST "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        POST "Transfer-Encoding: gzip\r\n\r\n",
        CHUNKED "x\r\n",
        CHUNKED "1\r\nab\r\n0\r\n\r\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++)
        assert_refused(slice_from_string(streams[i]), 1, FAULT_SERIALIZATION, "not valid HTTP");
}

static void test_header_count_limit(void) {
    const char *lines[] = {"A: a\r\n", "A:\r\n"};
    AUTO_ARENA a = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        const char *most = repeat(&a, lines[i], HTTP_HEADERS_MAX).data;
        assert_accepted(arena_printf(&a, POST "%s\r\n", most), 1);
        assert_refused(arena_printf(&a, POST "%s%s\r\n", most, lines[i]), 1, FAULT_INVALID_INPUT,
                       "at most 64 headers");
    }
}

static void test_head_size_limit(void) {
    AUTO_ARENA a = {0};
    const char *fits = repeat(&a, "x", HTTP_HEAD_BYTES_MAX - strlen(POST "A: \r\n\r\n")).data;
    assert_accepted(arena_printf(&a, POST "A: %s\r\n\r\n", fits), 1);
    assert_accepted(arena_printf(&a, POST "A: %s\r\n\r\n", fits), SIZE_MAX);

    const char *huge = repeat(&a, "x", HTTP_HEAD_BYTES_MAX).data;
    struct slice streams[] = {
        arena_printf(&a, POST "A: %s\r\n\r\n", huge),
        arena_printf(&a, POST "%s: a\r\n\r\n", huge),
        arena_printf(&a, "GET /%s HTTP/1.1\r\n\r\n", huge),
        repeat(&a, "\r\n", HTTP_HEAD_BYTES_MAX),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++)
        assert_refused(streams[i], 1, FAULT_INVALID_INPUT, "in 16384 bytes");
}

static void test_body_size_limit(void) {
    AUTO_ARENA a = {0};
    const size_t max = HTTP_BODY_BYTES_MAX;
    const char *most = repeat(&a, "x", max).data;
    assert_accepted(arena_printf(&a, POST "Content-Length: %zu\r\n\r\n%s", max, most), 4 * KiB);
    assert_accepted(arena_printf(&a, CHUNKED "%zx\r\n%s\r\n0\r\n\r\n", max, most), 4 * KiB);

    struct slice streams[] = {
        arena_printf(&a, POST "Content-Length: %zu\r\n\r\n", max + 1), /* Before it is sent. */
        arena_printf(&a, CHUNKED "%zx\r\n%s\r\n1\r\nx\r\n0\r\n\r\n", max, most),
        arena_printf(&a, CHUNKED "1;%s%s", most, most),
        arena_printf(&a, CHUNKED "0\r\nTrailer: %s%s", most, most),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++)
        assert_refused(streams[i], 4 * KiB, FAULT_INVALID_INPUT, "body exceeds the maximum size");
}

static void test_splits_never_change_the_outcome(void) {
    for (int round = 0; round < 5000; round++) {
        g_autoptr(GBytes) damaged = mutate(slice_from_string(pipeline));
        AUTO_BUFFER whole = {0};
        AUTO_BUFFER pieces = {0};
        int expected = feed(slice_from_bytes(damaged), SIZE_MAX, SIZE_MAX, &whole);
        int actual = feed(slice_from_bytes(damaged), 0, 1 + random_below(20), &pieces);
        g_assert_cmpint(actual, ==, expected);
        assert_slices_equal(buffer_slice(&pieces), buffer_slice(&whole));
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/http/request", test_request);
    g_test_add_func("/http/incomplete", test_incomplete);
    g_test_add_func("/http/empty-header-values", test_empty_header_values);
    g_test_add_func("/http/pipelining", test_pipelining);
    g_test_add_func("/http/chunked", test_chunked);
    g_test_add_func("/http/keep-alive", test_keep_alive);
    g_test_add_func("/http/upgrade-is-declined", test_upgrade_is_declined);
    g_test_add_func("/http/expect-continue", test_expect_continue);
    g_test_add_func("/http/malformed", test_malformed);
    g_test_add_func("/http/header-count-limit", test_header_count_limit);
    g_test_add_func("/http/head-size-limit", test_head_size_limit);
    g_test_add_func("/http/body-size-limit", test_body_size_limit);
    g_test_add_func("/http/splits-never-change-the-outcome", test_splits_never_change_the_outcome);
    return g_test_run();
}
