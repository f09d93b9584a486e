/* NATS JetStream, from version 2.12: one file stream with a subject for each group, Nats-Msg-Id,
 * and a pull consumer. It syncs every event unless a batch is atomic, so batches are.
 * A cluster syncs in groups either way, so there the plain mode competes too. */
#include "bench/drivers/nats.h"

#include "base/text.h"
#include "bench/drivers/content_key.h"
#include "bench/drivers/nats_client.h"
#include "bench/drivers/nats_nodes.h"
#include "bench/fail.h"

#define GIVE_UP_MS 50

struct consumer {
    char *name;
    uint32_t pull_size;
    struct link *link;
    struct audit *audit;
    uint64_t received;
    struct buffer owed_ack; /* The subject that acknowledges everything received. */
};

struct state {
    struct stencil payload;
    struct buffer headers;
    struct buffer text;
    struct consumer *consumers;
    uint32_t consumer_count;
};

static bool is_queue(const struct system *s) {
    return s->driver == &driver_nats_queue;
}

static bool batches_atomically(const struct system *s) {
    return !s->lazy && s->batch_size > 1 && s->driver != &driver_nats_plain;
}

void nats_set_up(struct system *s) {
    struct state *state = s->state = g_new0(struct state, 1);
    stencil_init(&state->payload, s->events, NULL, NULL);
    g_autofree char *stream = g_strdup_printf(
        "{\"name\":\"ev\",\"subjects\":[\"ev.*\"],\"storage\":\"file\",\"num_replicas\":%u,"
        "\"duplicate_window\":%d000000000,\"allow_atomic\":%s,\"retention\":\"%s\","
        "\"compression\":\"%s\"}",
        s->node_count, DEDUPLICATION_WINDOW_SECONDS, batches_atomically(s) ? "true" : "false",
        is_queue(s) ? "workqueue" : "limits", s->driver == &driver_nats_s2 ? "s2" : "none");
    yyjson_doc_free(nats_call(s->server, "STREAM.CREATE.ev", stream));
}

void nats_free_state(struct system *s) {
    struct state *state = s->state;
    stencil_free(&state->payload);
    buffer_free(&state->headers);
    buffer_free(&state->text);
    g_free(state);
}

/* An event's place in an atomic batch. */
struct place {
    uint64_t batch_id;
    uint32_t sequence; /* From 1. */
    uint32_t last;
};

static void add_headers(const struct system *s, const struct event *event, struct slice payload,
                        const struct place *place, struct buffer *out) {
    buffer_add(out, SLICE("NATS/1.0"));
    if (!is_queue(s)) {
        buffer_add(out, SLICE("\r\nNats-Msg-Id: "));
        if (s->by_content)
            content_key_write(payload, buffer_extend(out, EVENT_ID_CHARS));
        else
            buffer_add(out, slice_make(event->id, sizeof event->id));
    }
    if (place) {
        buffer_add(out, SLICE("\r\nNats-Batch-Id: "));
        text_add_decimal(out, place->batch_id);
        buffer_add(out, SLICE("\r\nNats-Batch-Sequence: "));
        text_add_decimal(out, place->sequence);
        if (place->sequence == place->last)
            buffer_add(out, SLICE("\r\nNats-Batch-Commit: 1"));
    }
    buffer_add(out, SLICE("\r\n\r\n"));
}

/* Returns whether it will get a reply. */
static bool write_event(struct system *s, struct link *link, const struct event *event,
                        const struct place *place) {
    struct state *state = s->state;
    struct buffer *out = &link->output;
    state->text.size = state->headers.size = 0;
    stencil_add(&state->payload, event, &state->text);
    add_headers(s, event, buffer_slice(&state->text), place, &state->headers);

    buffer_add(out, SLICE("HPUB ev."));
    struct slice group = slice_make(event->group, s->events->blanks[PART_GROUP].size);
    buffer_add(out, is_queue(s) ? SLICE("q") : group);
    bool is_answered = !place || place->sequence == place->last;
    if (is_answered) {
        buffer_add(out, SLICE(" in."));
        text_add_decimal(out, link->serial);
    }
    buffer_add_byte(out, ' ');
    text_add_decimal(out, state->headers.size);
    buffer_add_byte(out, ' ');
    text_add_decimal(out, state->headers.size + state->text.size);
    buffer_add(out, SLICE("\r\n"));
    buffer_add(out, buffer_slice(&state->headers));
    buffer_add(out, buffer_slice(&state->text));
    buffer_add(out, SLICE("\r\n"));
    return is_answered;
}

/* An atomic batch that holds a duplicate is refused, not deduplicated. So duplicates go beside it,
 * which spares NATS a sync for each new event, though a real client could not tell them apart. */
uint32_t nats_write_batch(struct system *s, struct link *link, const struct batch *batch) {
    struct event events[PUBLISH_ENTRIES_MAX];
    batch_make(s->events, batch, events);
    struct place place = {events_number(s->events, batch->lane, batch->first_index),
                          .last = batch->count};
    uint32_t replies = 0;
    for (uint32_t i = 0; i < batch_entries(batch); i++) {
        bool atomic = batches_atomically(s) && !batch->repeated && !batch_is_duplicate(batch, i);
        place.sequence += atomic;
        replies += write_event(s, link, &events[i], atomic ? &place : NULL);
    }
    return replies;
}

uint32_t nats_take_replies(struct system *s, struct link *link) {
    uint32_t count = 0;
    for (struct nats_message reply; nats_take_message(link, &reply); count++) {
        if (!nats_is_error(&reply))
            continue;
        if (s->expects_outages)
            return REPLY_UNAVAILABLE;
        fail("nats answered %.*s%.*s", SLICE_ARGS(reply.headers), SLICE_ARGS(reply.payload));
    }
    return count;
}

static void pull(struct consumer *c) {
    nats_add_pull(c->link, c->name, c->pull_size);
}

static void acknowledge(struct consumer *c) {
    if (c->owed_ack.size)
        buffer_printf(&c->link->output, "PUB %s 0\r\n\r\n", buffer_string(&c->owed_ack));
    c->owed_ack.size = 0;
}

static void on_deliveries(struct link *link) {
    struct consumer *c = link->owner;
    for (struct nats_message message; nats_take_message(link, &message);) {
        if (!message.reply_to.data)
            fail("nats told the consumer %.*s", SLICE_ARGS(message.headers));
        audit_take(c->audit, message.payload);
        c->owed_ack.size = 0;
        buffer_add(&c->owed_ack, message.reply_to);
        if (++c->received % c->pull_size == 0) {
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
    yyjson_doc_free(nats_call(s->server, api, definition));
    if (s->node_count > 1)
        nats_move_consumer(s, name);

    *c = (struct consumer){g_strdup(name), system_pull_size(s), nats_connect(&s->server->address),
                           .audit = audit};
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
    g_free(c->name);
}

static void start_consumers(struct system *s, struct audit *audits, uint32_t count) {
    struct state *state = s->state;
    state->consumers = g_new(struct consumer, count);
    state->consumer_count = count;
    for (uint32_t i = 0; i < count; i++) {
        g_autofree char *name = g_strdup_printf("c%u", i);
        open_consumer(s, &state->consumers[i], name, &audits[i]);
    }
}

static void stop_consumers(struct system *s) {
    struct state *state = s->state;
    for (uint32_t i = 0; i < state->consumer_count; i++)
        close_consumer(&state->consumers[i]);
    g_free(state->consumers);
}

uint64_t nats_count_messages(struct system *s) {
    g_autoptr(yyjson_doc) info = nats_call(s->server, "STREAM.INFO.ev", "");
    return yyjson_get_uint(yyjson_doc_ptr_get(info, "/state/messages"));
}

static void read_back(struct system *s, struct audit *audit) {
    uint64_t stored = nats_count_messages(s);
    g_autofree char *name = g_strdup_printf("check-%u", s->server->address.port);
    struct consumer reader;
    open_consumer(s, &reader, name, audit);
    links_await_count(&reader.received, stored, "stored events");
    close_consumer(&reader);
}

#define EITHER_MODE                                                                                \
    .program_name = "nats-server", .fills_lazily = true, .elects = true, .give_up_ms = GIVE_UP_MS, \
    .start = nats_start, .set_up = nats_set_up, .free_state = nats_free_state,                     \
    .settle = nats_settle, .connect = nats_connect, .write_batch = nats_write_batch,               \
    .take_replies = nats_take_replies, .start_consumers = start_consumers,                         \
    .stop_consumers = stop_consumers, .read_back = read_back

const struct driver driver_nats = {.name = "nats", .as_queue = &driver_nats_queue, EITHER_MODE};
const struct driver driver_nats_plain = {
    .name = "nats-plain", .variant_for = "cluster", EITHER_MODE};
const struct driver driver_nats_s2 = {.name = "nats-s2", .variant_for = "restart", EITHER_MODE};
