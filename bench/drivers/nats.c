/* NATS JetStream, from version 2.12: one file stream with a subject for each group, Nats-Msg-Id,
 * and a pull consumer. It syncs every event unless a batch is atomic, so batches are. */
#include <yyjson.h>

#include "base/text.h"
#include "bench/driver.h"
#include "bench/fail.h"

struct consumer {
    const char *name;
    struct link *link;
    struct audit *audit;
    uint64_t received;
    struct buffer owed_ack; /* The subject that acknowledges everything received. */
};

struct state {
    struct stencil payload;
    struct buffer headers;
    struct consumer consumer;
};

struct message {
    struct slice reply_to;
    struct slice headers;
    struct slice payload;
};

static bool contains(struct slice text, const char *part) {
    return text.size && memmem(text.data, text.size, part, strlen(part));
}

/* Takes MSG or HMSG, whose `words` are: subject, id, [reply subject], [header size], size. */
static bool take_body(struct slice *in, struct slice words, bool has_headers, struct message *ret) {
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

/* Takes the next message, and answers any PING before it. False if more must arrive first. */
static bool take_message(struct link *link, struct message *ret) {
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

/* The same for a reply of the JetStream API, which must be a success. */
static bool take_reply(struct link *link, struct slice *ret) {
    struct message reply;
    if (!take_message(link, &reply))
        return false;
    if (reply.headers.size || contains(reply.payload, "\"error\""))
        fail("nats answered %.*s%.*s", SLICE_ARGS(reply.headers), SLICE_ARGS(reply.payload));
    *ret = reply.payload;
    return true;
}

/* Messages to the subject "in.<inbox>" will arrive on the link. */
static struct link *open_inbox(struct system *s, const char *inbox) {
    struct link *link = link_open(s->server.port);
    buffer_printf(&link->output,
                  "CONNECT {\"verbose\":false,\"headers\":true,\"no_responders\":true}\r\n"
                  "SUB in.%s 1\r\nPING\r\n",
                  inbox);
    while (!contains(link->unread, "PONG\r\n"))
        link_await(link);
    return link;
}

static void add_request(struct link *link, const char *inbox, const char *api, const char *body) {
    buffer_printf(&link->output, "PUB $JS.API.%s in.%s %zu\r\n%s\r\n", api, inbox, strlen(body),
                  body);
}

/* Returns the reply, which the caller frees. */
static char *call(struct system *s, const char *api, const char *body) {
    struct link *link = open_inbox(s, "api");
    add_request(link, "api", api, body);
    struct slice reply;
    while (!take_reply(link, &reply))
        link_await(link);
    char *copy = g_strndup(reply.data, reply.size);
    link_close(link);
    return copy;
}

static bool batches_atomically(const struct system *s) {
    return !s->lazy && s->batch_size > 1;
}

static void start(struct system *s) {
    s->server.port = server_find_free_port();
    /* By default only 50 atomic batches may be open at once. */
    g_autofree char *text = g_strdup_printf(
        "listen: 127.0.0.1:%u\n"
        "jetstream {\n"
        "  %s\n"
        "  limits { batch { max_inflight_per_stream: %u, max_inflight_total: %u } }\n"
        "}\n",
        s->server.port, s->lazy ? "" : "sync_interval: always", 50 + s->events->lanes,
        50 + s->events->lanes);
    g_autofree char *path = g_build_filename(s->server.folder, "nats.conf", NULL);
    GError *error = NULL;
    if (!g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, &error))
        fail("%s", error->message);
    const char *arguments[] = {s->program, "--config", path, "--store_dir", s->server.data, NULL};
    g_free(server_start(&s->server, arguments, NULL, "Server is ready"));
}

static void set_up(struct system *s) {
    struct state *state = s->state = g_new0(struct state, 1);
    stencil_init(&state->payload, s->events, s->events->blank_payload);
    g_autofree char *stream = g_strdup_printf(
        "{\"name\":\"ev\",\"subjects\":[\"ev.*\"],\"storage\":\"file\",\"num_replicas\":1,"
        "\"duplicate_window\":%d000000000,\"allow_atomic\":%s}",
        DEDUPLICATION_WINDOW_SECONDS, batches_atomically(s) ? "true" : "false");
    g_free(call(s, "STREAM.CREATE.ev", stream));
}

static void free_state(struct system *s) {
    struct state *state = s->state;
    stencil_free(&state->payload);
    buffer_free(&state->headers);
    g_free(state);
}

static struct link *connect_lane(struct system *s, uint32_t lane) {
    g_autofree char *inbox = g_strdup_printf("%u", lane);
    return open_inbox(s, inbox);
}

static void add_batch_headers(const struct system *s, const struct batch *batch, uint32_t i,
                              struct buffer *out) {
    buffer_add(out, SLICE("\r\nNats-Batch-Id: "));
    text_add_decimal(out, events_number(s->events, batch->lane, batch->first_index));
    buffer_add(out, SLICE("\r\nNats-Batch-Sequence: "));
    text_add_decimal(out, i + 1);
    if (i + 1 == batch->count)
        buffer_add(out, SLICE("\r\nNats-Batch-Commit: 1"));
}

static uint32_t write_batch(struct system *s, struct link *link, const struct batch *batch) {
    struct state *state = s->state;
    struct buffer *headers = &state->headers;
    struct buffer *out = &link->output;
    /* An atomic batch that holds a duplicate is refused, not deduplicated. */
    bool atomic = batches_atomically(s) && !batch->repeated;
    for (uint32_t i = 0; i < batch->count; i++) {
        struct event event;
        batch_make_event(s, batch, i, &event);
        headers->size = 0;
        buffer_add(headers, SLICE("NATS/1.0\r\nNats-Msg-Id: "));
        buffer_add(headers, slice_make(event.id, sizeof event.id));
        if (atomic)
            add_batch_headers(s, batch, i, headers);
        buffer_add(headers, SLICE("\r\n\r\n"));

        buffer_add(out, SLICE("HPUB ev."));
        buffer_add(out, slice_make(event.group, s->events->blanks[PART_GROUP].size));
        if (!atomic || i + 1 == batch->count) {
            buffer_add(out, SLICE(" in."));
            text_add_decimal(out, batch->lane);
        }
        buffer_add_byte(out, ' ');
        text_add_decimal(out, headers->size);
        buffer_add_byte(out, ' ');
        text_add_decimal(out, headers->size + s->events->blank_payload.size);
        buffer_add(out, SLICE("\r\n"));
        buffer_add(out, buffer_slice(headers));
        stencil_add(&state->payload, &event, out);
        buffer_add(out, SLICE("\r\n"));
    }
    return atomic ? 1 : batch->count;
}

static uint32_t take_replies(struct system *s, struct link *link) {
    uint32_t count = 0;
    for (struct slice reply; take_reply(link, &reply);)
        count++;
    return count;
}

static void pull(struct consumer *c) {
    g_autofree char *api = g_strconcat("CONSUMER.MSG.NEXT.ev.", c->name, NULL);
    add_request(c->link, c->name, api, G_STRINGIFY(PULL_EVENTS));
}

static void acknowledge(struct consumer *c) {
    if (c->owed_ack.size)
        buffer_printf(&c->link->output, "PUB %s 0\r\n\r\n", buffer_string(&c->owed_ack));
    c->owed_ack.size = 0;
}

static void on_deliveries(struct link *link) {
    struct consumer *c = link->owner;
    for (struct message message; take_message(link, &message);) {
        if (!message.reply_to.data)
            fail("nats told the consumer %.*s", SLICE_ARGS(message.headers));
        audit_take(c->audit, message.payload);
        c->owed_ack.size = 0;
        buffer_add(&c->owed_ack, message.reply_to);
        if (++c->received % PULL_EVENTS == 0) {
            acknowledge(c);
            pull(c);
        }
    }
    link_flush(link);
}

/* It starts at the beginning of the stream. One acknowledgement covers all before it. */
static void open_consumer(struct system *s, struct consumer *c, const char *name,
                          struct audit *audit) {
    g_autofree char *api = g_strconcat("CONSUMER.DURABLE.CREATE.ev.", name, NULL);
    g_autofree char *definition = g_strdup_printf(
        "{\"stream_name\":\"ev\",\"config\":{\"durable_name\":\"%s\",\"ack_policy\":\"all\","
        "\"max_ack_pending\":%d,\"ack_wait\":%d000000000}}",
        name, CONSUMER_LEAD_MAX, DEDUPLICATION_WINDOW_SECONDS);
    g_free(call(s, api, definition));

    *c = (struct consumer){.name = name, .link = open_inbox(s, name), .audit = audit};
    c->link->owner = c;
    c->link->on_input = on_deliveries;
    for (int i = 0; i < PULLS_IN_FLIGHT; i++)
        pull(c);
    link_flush(c->link);
}

static void close_consumer(struct consumer *c) {
    acknowledge(c);
    link_flush(c->link);
    link_close(c->link);
    buffer_free(&c->owed_ack);
}

static void start_consumer(struct system *s, struct audit *audit) {
    struct state *state = s->state;
    open_consumer(s, &state->consumer, "pipeline", audit);
}

static void stop_consumer(struct system *s) {
    struct state *state = s->state;
    close_consumer(&state->consumer);
}

static uint64_t count_stored(struct system *s) {
    g_autofree char *info = call(s, "STREAM.INFO.ev", "");
    yyjson_doc *doc = yyjson_read(info, strlen(info), 0);
    uint64_t count = yyjson_get_uint(yyjson_doc_ptr_get(doc, "/state/messages"));
    yyjson_doc_free(doc);
    return count;
}

static void read_back(struct system *s, struct audit *audit) {
    uint64_t stored = count_stored(s);
    struct consumer reader;
    open_consumer(s, &reader, "check", audit);
    links_await_count(&reader.received, stored, "stored events");
    close_consumer(&reader);
}

const struct driver driver_nats = {
    .name = "nats",
    .program_name = "nats-server",
    .fills_lazily = true,
    .start = start,
    .set_up = set_up,
    .free_state = free_state,
    .connect = connect_lane,
    .write_batch = write_batch,
    .take_replies = take_replies,
    .start_consumer = start_consumer,
    .stop_consumer = stop_consumer,
    .read_back = read_back,
};
