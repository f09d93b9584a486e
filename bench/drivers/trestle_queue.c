/* One of Trestle's queues, through SQS's signed JSON protocol. */
#include "bench/drivers/trestle_queue.h"

#include <yyjson.h>

#include "base/text.h"
#include "bench/drivers/api_client.h"
#include "bench/drivers/trestle_nodes.h"
#include "bench/drivers/trestle_resource.h"
#include "bench/fail.h"
#include "broker/model/queue.h"

struct state {
    struct api_client client;
    struct arena arena;
    struct slice url;
    struct slice held_handle;
    struct stencil entry; /* What follows an entry's id. */
    struct buffer body;
    size_t opening_size; /* Every body starts with the queue's URL, which stays in place. */
    struct buffer parser_memory;
};

/* The reply lives as long as the state. */
static void call(struct system *s, const struct operation *operation, const void *input,
                 void *ret) {
    struct state *state = s->state;
    api_client_call(&state->client, &s->server->address, operation, input, &state->arena, ret);
}

static void encode_entry(const void *system, struct slice form, struct buffer *out) {
    const struct system *s = system;
    buffer_add(out, SLICE("\"MessageBody\":"));
    text_add_json_string(out, form);
    if (s->fifo)
        buffer_printf(out, ",\"MessageGroupId\":\"%.*s\",\"MessageDeduplicationId\":\"%.*s\"",
                      SLICE_ARGS(s->events->blanks[PART_GROUP]),
                      SLICE_ARGS(s->events->blanks[PART_ID]));
    buffer_add_byte(out, '}');
}

static void set_up(struct system *s) {
    struct state *state = s->state = g_new0(struct state, 1);
    state->client.credentials = trestle_credentials(s);
    state->client.credentials.service = SLICE(QUEUES_SIGNING_NAME);
    stencil_init(&state->entry, s->events, encode_entry, s);

    struct pair attributes[] = {{SLICE("VisibilityTimeout"), SLICE(G_STRINGIFY(LEASE_SECONDS))},
                                {SLICE("FifoQueue"), SLICE("true")}};
    state->url =
        trestle_create_queue(s, &state->client, LIST(attributes, s->fifo ? 2 : 1), &state->arena);
    buffer_add(&state->body, SLICE("{\"QueueUrl\":"));
    text_add_json_string(&state->body, state->url);
    state->opening_size = state->body.size;
}

static void free_state(struct system *s) {
    struct state *state = s->state;
    trestle_remove_resource();
    api_client_free(&state->client);
    arena_free(&state->arena);
    stencil_free(&state->entry);
    buffer_free(&state->body);
    buffer_free(&state->parser_memory);
    g_free(state);
}

static struct buffer *begin_request(struct state *state, struct slice text) {
    state->body.size = state->opening_size;
    buffer_add(&state->body, text);
    return &state->body;
}

static void end_request(struct state *state, struct link *link, const struct operation *operation,
                        struct slice text) {
    buffer_add(&state->body, text);
    api_client_write(&state->client, link, operation, buffer_slice(&state->body));
}

static void begin_entry(struct buffer *out, uint32_t index) {
    buffer_add(out, index ? SLICE(",{\"Id\":\"") : SLICE("{\"Id\":\""));
    text_add_decimal(out, index);
    buffer_add(out, SLICE("\","));
}

static uint32_t write_batch(struct system *s, struct link *link, const struct batch *batch) {
    struct state *state = s->state;
    struct event events[PUBLISH_ENTRIES_MAX];
    batch_make(s->events, batch, events);
    struct buffer *body = begin_request(state, SLICE(",\"Entries\":["));
    for (uint32_t i = 0; i < batch->count; i++) {
        begin_entry(body, i);
        stencil_add(&state->entry, &events[i], body);
    }
    end_request(state, link, &operation_send_message_batch, SLICE("]}"));
    return 1;
}

/* It looks only for a member that every failed entry has. The audit will show anything else. */
static uint32_t take_replies(struct system *s, struct link *link) {
    uint32_t count = 0;
    for (struct slice body; api_client_take_reply(link, &body, NULL); count++) {
        if (memmem(body.data, body.size, "SenderFault", strlen("SenderFault")))
            fail("trestle refused part of a batch: %.*s", SLICE_ARGS(body));
    }
    return count;
}

static void write_receive(struct system *s, struct link *link, uint32_t count) {
    text_add_decimal(begin_request(s->state, SLICE(",\"MaxNumberOfMessages\":")), count);
    end_request(s->state, link, &operation_receive_message,
                SLICE(",\"WaitTimeSeconds\":" G_STRINGIFY(WAIT_SECONDS_MAX) "}"));
}

static struct slice text_of(yyjson_val *message, const char *name) {
    yyjson_val *text = yyjson_obj_get(message, name);
    if (!yyjson_is_str(text))
        fail("trestle sent a message with no %s", name);
    return slice_make(yyjson_get_str(text), yyjson_get_len(text));
}

static bool take_messages(struct system *s, struct link *link, struct receipt *receipt) {
    struct state *state = s->state;
    struct slice body;
    if (!api_client_take_reply(link, &body, NULL))
        return false;
    size_t room = yyjson_read_max_memory_usage(body.size, 0);
    yyjson_alc pool;
    yyjson_alc_pool_init(&pool, buffer_reserve(&state->parser_memory, room), room);
    yyjson_doc *doc = yyjson_read_opts((char *)body.data, body.size, 0, &pool, NULL);
    if (!doc)
        fail("trestle answered a receive with something other than JSON");
    yyjson_arr_iter messages =
        yyjson_arr_iter_with(yyjson_obj_get(yyjson_doc_get_root(doc), "Messages"));
    for (yyjson_val *message; (message = yyjson_arr_iter_next(&messages));) {
        audit_take(receipt->audit, text_of(message, "Body"));
        /* SQS's handles hold nothing that JSON escapes. */
        begin_entry(&receipt->handles, receipt->count++);
        buffer_add(&receipt->handles, SLICE("\"ReceiptHandle\":\""));
        buffer_add(&receipt->handles, text_of(message, "ReceiptHandle"));
        buffer_add(&receipt->handles, SLICE("\"}"));
    }
    return true;
}

static uint32_t write_delete(struct system *s, struct link *link, const struct receipt *receipt) {
    buffer_add(begin_request(s->state, SLICE(",\"Entries\":[")), buffer_slice(&receipt->handles));
    end_request(s->state, link, &operation_delete_message_batch, SLICE("]}"));
    return 1;
}

static uint64_t count_messages(struct system *s) {
    struct state *state = s->state;
    struct slice names[] = {SLICE("ApproximateNumberOfMessages"),
                            SLICE("ApproximateNumberOfMessagesNotVisible"),
                            SLICE("ApproximateNumberOfMessagesDelayed")};
    struct queue_view request = {.queue_url = state->url,
                                 .attribute_names = LIST(names, G_N_ELEMENTS(names))};
    struct queue_view reply = {0};
    call(s, &operation_get_queue_attributes, &request, &reply);
    const struct pair *counts = reply.attributes.items;
    uint64_t sum = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        uint64_t count = 0;
        if (i >= reply.attributes.count || !text_parse_decimal(counts[i].value, &count))
            fail("trestle does not count the queue's messages");
        sum += count;
    }
    return sum;
}

void trestle_hold_message(struct system *s) {
    struct state *state = s->state;
    struct receive_reply reply = {0};
    call(s, &operation_receive_message, &(struct receive_request){.queue_url = state->url}, &reply);
    if (reply.messages.count != 1)
        fail("trestle gave %zu messages rather than one", reply.messages.count);
    state->held_handle = ((const struct received_message *)reply.messages.items)->receipt_handle;
}

void trestle_release_message(struct system *s) {
    struct state *state = s->state;
    struct queue_entry change = {
        .queue_url = state->url, .receipt_handle = state->held_handle, .visibility_s = NUMBER(0)};
    call(s, &operation_change_message_visibility, &change, &(struct entry_result){0});
}

const struct driver driver_trestle_queue = {
    .name = "trestle",
    .commit_thread = TRESTLE_COMMIT_THREAD,
    .start = trestle_start,
    .set_up = set_up,
    .free_state = free_state,
    .connect = link_open,
    .write_batch = write_batch,
    .take_replies = take_replies,
    .write_receive = write_receive,
    .take_messages = take_messages,
    .write_delete = write_delete,
    .count_messages = count_messages,
};
