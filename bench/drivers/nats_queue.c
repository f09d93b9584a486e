/* A JetStream work queue: atomic batches, pulls from one consumer, and an ack for each message. */
#include "base/text.h"
#include "bench/drivers/nats.h"
#include "bench/drivers/nats_client.h"
#include "bench/drivers/nats_nodes.h"
#include "bench/fail.h"

static void set_up(struct system *s) {
    nats_set_up(s);
    g_autofree char *definition = g_strdup_printf(
        "{\"stream_name\":\"ev\",\"config\":{\"durable_name\":\"c\",\"ack_policy\":\"explicit\","
        "\"max_ack_pending\":-1,\"max_waiting\":%u,\"ack_wait\":%d000000000}}",
        s->events->lanes, LEASE_SECONDS);
    yyjson_doc_free(nats_call(s->server, "CONSUMER.DURABLE.CREATE.ev.c", definition));
}

static void write_receive(struct system *s, struct link *link, uint32_t count) {
    nats_add_pull(link, "c", count);
}

/* A pull stays open until it is full. */
static bool take_messages(struct system *s, struct link *link, struct receipt *receipt) {
    for (struct nats_message message; nats_take_message(link, &message);) {
        if (!message.reply_to.data)
            fail("nats answered a pull with %.*s", SLICE_ARGS(message.headers));
        audit_take(receipt->audit, message.payload);
        buffer_add(&receipt->handles, SLICE("PUB "));
        buffer_add(&receipt->handles, message.reply_to);
        /* Acks are carried out in order, so confirming the last confirms all. */
        if (++receipt->count == receipt->wanted) {
            buffer_add(&receipt->handles, SLICE(" in."));
            text_add_decimal(&receipt->handles, link->serial);
        }
        buffer_add(&receipt->handles, SLICE(" 0\r\n\r\n"));
    }
    return receipt->count >= receipt->wanted;
}

static uint32_t write_delete(struct system *s, struct link *link, const struct receipt *receipt) {
    buffer_add(&link->output, buffer_slice(&receipt->handles));
    return 1;
}

const struct driver driver_nats_queue = {
    .name = "nats",
    .start = nats_start,
    .set_up = set_up,
    .free_state = nats_free_state,
    .connect = nats_connect,
    .write_batch = nats_write_batch,
    .take_replies = nats_take_replies,
    .write_receive = write_receive,
    .take_messages = take_messages,
    .write_delete = write_delete,
    .count_messages = nats_count_messages,
};
