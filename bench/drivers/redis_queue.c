/* A stream of Redis or Valkey as a work queue: pipelined XADD, XREADGROUP, and a delete. */
#include "bench/drivers/redis_client.h"
#include "bench/drivers/redis_nodes.h"
#include "bench/fail.h"
#include "broker/model/queue.h"

static void encode_add(const void *unused, struct slice form, struct buffer *out) {
    redis_add_head(out, '*', 5);
    REDIS_ADD_STRINGS(out, SLICE("XADD"), SLICE("q"), SLICE("*"), SLICE("d"), form);
}

static void set_up(struct system *s) {
    s->state = g_new(struct stencil, 1);
    stencil_init(s->state, s->events, encode_add, NULL);
    struct link *link = link_open(&s->server->address);
    redis_command(link, "XGROUP CREATE q cg 0 MKSTREAM");
    link_close(link);
}

static void free_state(struct system *s) {
    stencil_free(s->state);
    g_free(s->state);
}

static uint32_t write_batch(struct system *s, struct link *link, const struct batch *batch) {
    batch_add(s->events, batch, s->state, &link->output);
    return batch->count;
}

static void add_number(struct buffer *out, uint32_t number) {
    char digits[sizeof "4294967295"];
    redis_add_string(out, slice_make(digits, g_snprintf(digits, sizeof digits, "%u", number)));
}

static void write_receive(struct system *s, struct link *link, uint32_t count) {
    buffer_add(&link->output, SLICE("*9\r\n$10\r\nXREADGROUP\r\n$5\r\nGROUP\r\n$2\r\ncg\r\n"
                                    "$1\r\nc\r\n$5\r\nCOUNT\r\n"));
    add_number(&link->output, count);
    /* Without BLOCK: no group is ever locked, so what was sent is there to be read. */
    buffer_add(&link->output, SLICE("$7\r\nSTREAMS\r\n$1\r\nq\r\n$1\r\n>\r\n"));
}

/* The reply is [["q", [[id, ["d", payload]], ...]]], or a null. */
static bool take_messages(struct system *s, struct link *link, struct receipt *receipt) {
    struct slice rest = link->unread;
    struct redis_value head[4] = {0};
    if (!redis_take_value(&rest, head) ||
        (head[0].number > 0 && !redis_take_values(&rest, head + 1, 3)))
        return false;
    struct redis_value entries[QUEUE_BATCH_MAX][5];
    int64_t count = head[3].number;
    if (count > receipt->wanted)
        fail("%s sent more entries than were asked for", s->driver->name);
    for (int64_t i = 0; i < count; i++) {
        if (!redis_take_values(&rest, entries[i], G_N_ELEMENTS(entries[i])))
            return false;
    }
    for (int64_t i = 0; i < count; i++) {
        redis_add_string(&receipt->handles, entries[i][1].text);
        audit_take(receipt->audit, entries[i][4].text);
        receipt->count++;
    }
    link->unread = rest;
    return true;
}

static uint32_t write_delete(struct system *s, struct link *link, const struct receipt *receipt) {
    redis_add_head(&link->output, '*', 5 + receipt->count);
    buffer_add(&link->output, SLICE("$7\r\nXACKDEL\r\n$1\r\nq\r\n$2\r\ncg\r\n$3\r\nIDS\r\n"));
    add_number(&link->output, receipt->count);
    buffer_add(&link->output, buffer_slice(&receipt->handles));
    /* An array, with a number for each. */
    return 1 + receipt->count;
}

/* Valkey has no XACKDEL. */
static uint32_t write_ack_and_delete(struct system *s, struct link *link,
                                     const struct receipt *receipt) {
    redis_add_head(&link->output, '*', 3 + receipt->count);
    REDIS_ADD_STRINGS(&link->output, SLICE("XACK"), SLICE("q"), SLICE("cg"));
    buffer_add(&link->output, buffer_slice(&receipt->handles));
    redis_add_head(&link->output, '*', 2 + receipt->count);
    REDIS_ADD_STRINGS(&link->output, SLICE("XDEL"), SLICE("q"));
    buffer_add(&link->output, buffer_slice(&receipt->handles));
    return 2;
}

static uint64_t count_messages(struct system *s) {
    struct link *link = link_open(&s->server->address);
    int64_t count = redis_command(link, "XLEN q").number;
    link_close(link);
    return count;
}

#define EITHER_SERVER                                                                              \
    .start = redis_start, .set_up = set_up, .free_state = free_state, .connect = link_open,        \
    .write_batch = write_batch, .take_replies = redis_take_replies,                                \
    .write_receive = write_receive, .take_messages = take_messages,                                \
    .count_messages = count_messages

const struct driver driver_redis_queue = {
    .name = "redis", .write_delete = write_delete, EITHER_SERVER};
const struct driver driver_valkey_queue = {
    .name = "valkey", .write_delete = write_ack_and_delete, EITHER_SERVER};
