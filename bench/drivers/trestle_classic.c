#include "bench/drivers/trestle_classic.h"

#include "base/text.h"
#include "bench/drivers/api_client.h"
#include "bench/drivers/trestle.h"
#include "bench/drivers/trestle_nodes.h"
#include "bench/fail.h"
#include "broker/model/read.h"
#include "broker/model/rule.h"

#define BUS_NAME "bench"
#define SINK_POLL_SECONDS 0.002

struct state {
    struct api_client client;
    struct arena arena;
    struct slice bus_arn;
    struct slice sink_arn;
    struct stencil entry;
    struct buffer body;
};

static struct slice create_bus(struct system *s, struct slice name) {
    struct state *state = s->state;
    struct classic_bus_view bus = {0};
    api_client_call(&state->client, &s->server->address, &operation_create_classic_bus,
                    &(struct classic_bus_view){.name = name}, &state->arena, &bus);
    return bus.arn;
}

static void encode_entry(const void *unused, struct slice form, struct buffer *out) {
    struct classic_entry entry = {{true, SLICE(EVENT_SOURCE), SLICE(EVENT_TYPE), .detail = form},
                                  .bus = SLICE(BUS_NAME)};
    const struct field *entries =
        shape_find_field(operation_put_classic_events.input, SLICE("Entries"));
    shape_to_aws_json(entries->shape->element, &entry, out);
    buffer_add_byte(out, ',');
}

static void set_up(struct system *s) {
    struct state *state = s->state = g_new0(struct state, 1);
    state->client.credentials = trestle_credentials(s);
    state->bus_arn = create_bus(s, SLICE(BUS_NAME));
    state->sink_arn = create_bus(s, SLICE("sink"));
    stencil_init(&state->entry, s->events, encode_entry, NULL);
}

static void free_state(struct system *s) {
    struct state *state = s->state;
    api_client_free(&state->client);
    arena_free(&state->arena);
    stencil_free(&state->entry);
    buffer_free(&state->body);
    g_free(state);
}

static uint32_t write_batch(struct system *s, struct link *link, const struct batch *batch) {
    struct state *state = s->state;
    struct buffer *body = &state->body;
    body->size = 0;
    buffer_add(body, SLICE("{\"Entries\":["));
    batch_add(s->events, batch, &state->entry, body);
    body->size--;
    buffer_add(body, SLICE("]}"));
    api_client_write(&state->client, link, &operation_put_classic_events, buffer_slice(body));
    return 1;
}

static uint32_t take_replies(struct system *s, struct link *link) {
    uint32_t count = 0;
    for (struct slice body; api_client_take_reply(link, &body, NULL); count++) {
        if (!slice_starts_with(body, SLICE("{\"FailedEntryCount\":0,")))
            fail("trestle refused an event: %.*s", SLICE_ARGS(body));
    }
    return count;
}

static void read_back(struct system *s, struct audit *audit) {
    struct state *state = s->state;
    trestle_read_bus(s, &state->client, state->bus_arn, audit);
}

void trestle_read_sink(struct system *s, struct audit *audit) {
    struct state *state = s->state;
    trestle_read_bus(s, &state->client, state->sink_arn, audit);
}

void trestle_add_rules(struct system *s, const struct slice *patterns, size_t count) {
    struct state *state = s->state;
    struct rule_target target = {true, SLICE("sink"), .arn = state->sink_arn};
    api_client_connect(&state->client, &s->server->address);
    for (size_t i = 0; i < count; i++) {
        AUTO_ARENA arena = {0};
        struct rule_view rule = {.name = arena_printf(&arena, "rule-%zu", i),
                                 .bus = SLICE(BUS_NAME),
                                 .pattern = patterns[i],
                                 .targets = LIST(&target, 1)};
        api_client_call(&state->client, &s->server->address, &operation_put_rule, &rule, &arena,
                        &(struct rule_view){0});
        api_client_call(&state->client, &s->server->address, &operation_put_targets, &rule, &arena,
                        &(struct publish_reply){0});
    }
    api_client_disconnect(&state->client);
}

static uint64_t count_sink(struct system *s) {
    struct state *state = s->state;
    AUTO_ARENA arena = {0};
    struct read_reply reply = {0};
    api_client_call(&state->client, &s->server->address, &operation_read_events,
                    &(struct read_request){
                        .bus_arn = state->sink_arn, .last = NUMBER(0), .max_results = NUMBER(1)},
                    &arena, &reply);
    uint64_t next;
    if (!text_parse_decimal(reply.next_sequence_number, &next))
        fail("trestle's ReadEvents gives no NextSequenceNumber");
    return next - SEQUENCE_NUMBER_BASE;
}

void trestle_await_sink(struct system *s, uint64_t count) {
    uint64_t progress_at_ns = uv_hrtime();
    for (uint64_t found, before = 0; (found = count_sink(s)) < count; before = found) {
        progress_at_ns = found > before ? uv_hrtime() : progress_at_ns;
        links_turn(progress_at_ns, "the rules to deliver");
        links_pause(SINK_POLL_SECONDS);
    }
}

const struct driver driver_trestle_classic = {
    .name = "trestle",
    .program_name = "trestle",
    .commit_thread = TRESTLE_COMMIT_THREAD,
    .start = trestle_start,
    .set_up = set_up,
    .free_state = free_state,
    .connect = link_open,
    .write_batch = write_batch,
    .take_replies = take_replies,
    .read_back = read_back,
};
