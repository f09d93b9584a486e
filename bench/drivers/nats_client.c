#include "bench/drivers/nats_client.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "bench/fail.h"

#define CALL_PATIENCE_MS 1000

static bool contains(struct slice text, const char *part) {
    return text.size && memmem(text.data, text.size, part, strlen(part));
}

/* Takes MSG or HMSG, whose `words` are: subject, id, [reply subject], [header size], size. */
static bool take_body(struct slice *in, struct slice words, bool has_headers,
                      struct nats_message *ret) {
    struct slice word[5];
    size_t count = 0;
    while (words.data && count < G_N_ELEMENTS(word)) {
        word[count] = slice_split(&words, ' ');
        count += word[count].size > 0;
    }
    size_t required = has_headers ? 4 : 3;
    uint64_t size = 0;
    uint64_t header_size = 0;
    if (count < required || !text_parse_decimal(word[count - 1], &size) ||
        (has_headers && !text_parse_decimal(word[count - 2], &header_size)) || header_size > size)
        fail("nats sent a malformed message");
    if (!take_sized_line(in, size, &ret->payload))
        return false;
    ret->headers = slice_take(&ret->payload, header_size);
    ret->reply_to = count > required ? word[2] : (struct slice){0};
    return true;
}

bool nats_take_message(struct link *link, struct nats_message *ret) {
    struct slice rest = link->unread;
    for (struct slice line; take_line(&rest, &line); link->unread = rest) {
        struct slice verb = slice_split(&line, ' ');
        if (slice_is(verb, "MSG") || slice_is(verb, "HMSG")) {
            if (!take_body(&rest, line, slice_is(verb, "HMSG"), ret))
                return false;
            link->unread = rest;
            return true;
        }
        if (slice_is(verb, "-ERR"))
            fail("nats answered %.*s", SLICE_ARGS(line));
        if (slice_is(verb, "PING")) {
            buffer_add(&link->output, SLICE("PONG\r\n"));
            link_flush(link);
        }
    }
    return false;
}

bool nats_is_error(const struct nats_message *reply) {
    return reply->headers.size || contains(reply->payload, "\"error\"");
}

struct link *nats_connect(const struct address *address) {
    struct link *link = link_open(address);
    buffer_printf(&link->output,
                  "CONNECT {\"verbose\":false,\"headers\":true,\"no_responders\":true}\r\n"
                  "SUB in.%" PRIu64 " 1\r\nPING\r\n",
                  link->serial);
    while (!contains(link->unread, "PONG\r\n"))
        link_await(link);
    return link;
}

static void add_request(struct link *link, const char *api, const char *body) {
    buffer_printf(&link->output, "PUB $JS.API.%s in.%" PRIu64 " %zu\r\n%s\r\n", api, link->serial,
                  strlen(body), body);
}

void nats_add_pull(struct link *link, const char *consumer, uint32_t count) {
    g_autofree char *api = g_strconcat("CONSUMER.MSG.NEXT.ev.", consumer, NULL);
    char body[sizeof "4294967295"];
    g_snprintf(body, sizeof body, "%u", count);
    add_request(link, api, body);
}

yyjson_doc *nats_try_call(const struct server *node, const char *api, const char *body,
                          struct buffer *ret_cause) {
    struct link *link = nats_connect(&node->address);
    add_request(link, api, body);
    link_flush(link);
    int64_t deadline_ms = clock_steady_ms() + CALL_PATIENCE_MS;
    struct nats_message reply = {.headers = SLICE("no reply")};
    for (struct nats_message taken; clock_steady_ms() < deadline_ms;) {
        links_turn(uv_hrtime(), "a reply");
        if (nats_take_message(link, &taken)) {
            reply = taken;
            break;
        }
    }
    yyjson_doc *doc =
        nats_is_error(&reply) ? NULL : yyjson_read(reply.payload.data, reply.payload.size, 0);
    if (!doc && ret_cause) {
        buffer_add(ret_cause, reply.headers);
        buffer_add(ret_cause, reply.payload);
    }
    link_close(link);
    return doc;
}

yyjson_doc *nats_call(const struct server *node, const char *api, const char *body) {
    for (uint64_t since_ns = uv_hrtime();;) {
        AUTO_BUFFER awaited = {0};
        buffer_printf(&awaited, "nats to accept %s; the last try got ", api);
        yyjson_doc *doc = nats_try_call(node, api, body, &awaited);
        if (doc)
            return doc;
        links_back_off(since_ns, buffer_string(&awaited));
    }
}
