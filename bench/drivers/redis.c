/* Redis Streams, from version 8.6: pipelined XADD with IDMP, and a consumer group. In a cluster
 * the first node is the primary, and each batch ends with WAITAOF. */
#include "bench/drivers/redis.h"

#include <math.h>

#include "bench/drivers/redis_client.h"
#include "bench/fail.h"

/* The most that Redis keeps for one producer. Each group is a producer. */
#define IDS_PER_GROUP "10000"
#define REWRITE_POLL_US 20000

struct state {
    struct stencil add;
    struct link *consumer;
    struct audit *audit;
    /* The consumer's place in a reply to XREADGROUP, which is taken as it arrives. */
    int64_t entries_due;
    struct buffer unacknowledged_ids; /* As RESP strings. */
    size_t unacknowledged_count;
};

/* Takes [id, ["g", group, "d", payload]], and audits the payload. */
static bool take_entry(struct slice *in, struct audit *audit, struct slice *ret_id) {
    struct redis_value values[7];
    if (!redis_take_values(in, values, G_N_ELEMENTS(values)))
        return false;
    if (values[0].number != 2 || values[2].number != 4)
        fail("redis sent an entry of another form than was added");
    audit_take(audit, values[6].text);
    *ret_id = values[1].text;
    return true;
}

void redis_start(struct system *s) {
    server_choose_ports(s->nodes, s->node_count);
    g_autofree char *primary_port = g_strdup_printf("%u", s->nodes->port);
    for (struct server *node = s->nodes; node < s->nodes + s->node_count; node++) {
        ASSERT(!node->pid);
        g_autofree char *port = g_strdup_printf("%u", node->port);
        /* clang-format off */
        const char *arguments[] = {
            s->program, "--bind", "127.0.0.1", "--port", port, "--dir", node->data,
            "--appendonly", "yes", "--appendfsync", "always",
            /* Snapshots and rewrites in the background would only slow it. */
            "--save", "", "--auto-aof-rewrite-percentage", "0",
            "--repl-diskless-sync-delay", "0",
            node == s->nodes ? NULL : "--replicaof", "127.0.0.1", primary_port, NULL,
        };
        /* clang-format on */
        g_free(server_start(node, arguments, NULL, "Ready to accept connections"));
    }
}

static struct leadership settle(struct system *s) {
    struct link *link = link_open(s->nodes->port);
    /* WAITAOF waits only for what precedes its own connection's last write. */
    redis_command(link, "INCR settled");
    g_autofree char *wait = g_strdup_printf("WAITAOF 1 %u 0", s->node_count - 1);
    redis_command(link, wait);
    link_close(link);
    return (struct leadership){s->nodes, NAN};
}

static void set_up(struct system *s) {
    struct state *state = s->state = g_new0(struct state, 1);
    struct slice group = s->events->blanks[PART_GROUP];
    const struct slice words[] = {
        SLICE("XADD"), SLICE("ev"), SLICE("IDMP"), group,      s->events->blanks[PART_ID],
        SLICE("*"),    SLICE("g"),  group,         SLICE("d"), s->events->blank_payload,
    };
    redis_cut_stencil(s->events, words, G_N_ELEMENTS(words), &state->add);

    struct link *link = link_open(s->server->port);
    redis_command(link, "XGROUP CREATE ev cg 0 MKSTREAM");
    redis_command(link, "XCFGSET ev IDMP-MAXSIZE " IDS_PER_GROUP
                        " IDMP-DURATION " G_STRINGIFY(DEDUPLICATION_WINDOW_SECONDS));
    link_close(link);
}

static void free_state(struct system *s) {
    struct state *state = s->state;
    stencil_free(&state->add);
    buffer_free(&state->unacknowledged_ids);
    g_free(state);
}

static uint32_t write_batch(struct system *s, struct link *link, const struct batch *batch) {
    struct state *state = s->state;
    batch_add(s, batch, &state->add, &link->output);
    if (s->node_count == 1)
        return batch->count;
    buffer_add(&link->output, SLICE("WAITAOF 1 1 0\r\n"));
    /* Its reply is an array of two numbers, and so three values. */
    return batch->count + 3;
}

uint32_t redis_take_replies(struct system *s, struct link *link) {
    uint32_t count = 0;
    for (struct redis_value id; redis_take_value(&link->unread, &id);)
        count++;
    return count;
}

/* Acknowledges what has been read, and asks for more. */
static void pull(struct state *state) {
    struct buffer *out = &state->consumer->output;
    if (state->unacknowledged_count) {
        redis_add_head(out, '*', 3 + state->unacknowledged_count);
        redis_add_string(out, SLICE("XACK"));
        redis_add_string(out, SLICE("ev"));
        redis_add_string(out, SLICE("cg"));
        buffer_add(out, buffer_slice(&state->unacknowledged_ids));
        state->unacknowledged_ids.size = state->unacknowledged_count = 0;
    }
    buffer_add(out, SLICE("XREADGROUP GROUP cg c COUNT " G_STRINGIFY(
                        PULL_EVENTS) " BLOCK 10 STREAMS ev >\r\n"));
}

/* Takes XACK's count, an empty read, or what precedes the entries in [["ev", [entries]]]. */
static bool take_reply_head(struct state *state, struct slice *in) {
    struct slice rest = *in;
    struct redis_value head;
    struct redis_value stream[3];
    if (!redis_take_value(&rest, &head))
        return false;
    if (head.type == '*' && head.number > 0) {
        if (!redis_take_values(&rest, stream, G_N_ELEMENTS(stream)))
            return false;
        state->entries_due = stream[2].number;
    }
    if (head.type == '*' && state->entries_due == 0)
        pull(state);
    *in = rest;
    return true;
}

static bool take_delivery(struct state *state, struct slice *in) {
    struct slice id;
    if (!take_entry(in, state->audit, &id))
        return false;
    redis_add_string(&state->unacknowledged_ids, id);
    state->unacknowledged_count++;
    if (--state->entries_due == 0)
        pull(state);
    return true;
}

static void on_deliveries(struct link *link) {
    struct state *state = link->owner;
    while ((state->entries_due ? take_delivery : take_reply_head)(state, &link->unread))
        continue;
    link_flush(link);
}

static void start_consumer(struct system *s, struct audit *audit) {
    struct state *state = s->state;
    state->audit = audit;
    state->consumer = link_open(s->server->port);
    state->consumer->owner = state;
    state->consumer->on_input = on_deliveries;
    for (int i = 0; i < PULLS_IN_FLIGHT; i++)
        pull(state);
    link_flush(state->consumer);
}

static void stop_consumer(struct system *s) {
    struct state *state = s->state;
    link_close(state->consumer);
}

static void read_back(struct system *s, struct audit *audit) {
    struct link *link = link_open(s->server->port);
    AUTO_BUFFER request = {0};
    buffer_printf(&request, "XRANGE ev - + COUNT %d", PULL_EVENTS);
    for (int64_t count; (count = redis_command(link, buffer_string(&request)).number) > 0;) {
        struct slice id = {0};
        for (int64_t i = 0; i < count; i++) {
            while (!take_entry(&link->unread, audit, &id))
                link_await(link);
        }
        request.size = 0;
        buffer_printf(&request, "XRANGE ev (%.*s + COUNT %d", SLICE_ARGS(id), PULL_EVENTS);
    }
    link_close(link);
}

static bool persistence_is(struct link *link, const char *line) {
    struct slice info = redis_command(link, "INFO persistence").text;
    return memmem(info.data, info.size, line, strlen(line)) != NULL;
}

/* It leaves a compressed snapshot, with no commands after it to replay. */
static void compact(struct system *s) {
    struct link *link = link_open(s->server->port);
    redis_command(link, "BGREWRITEAOF");
    while (!persistence_is(link, "aof_rewrite_scheduled:0") ||
           !persistence_is(link, "aof_rewrite_in_progress:0"))
        g_usleep(REWRITE_POLL_US);
    if (!persistence_is(link, "aof_last_bgrewrite_status:ok"))
        fail("redis could not rewrite its append-only file");
    link_close(link);
}

const struct driver driver_redis = {
    .name = "redis",
    .program_name = "redis-server",
    .start = redis_start,
    .set_up = set_up,
    .free_state = free_state,
    .settle = settle,
    .connect = link_open,
    .write_batch = write_batch,
    .take_replies = redis_take_replies,
    .start_consumer = start_consumer,
    .stop_consumer = stop_consumer,
    .read_back = read_back,
    .compact = compact,
    .as_queue = &driver_redis_queue,
};
