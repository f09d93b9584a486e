/* Trestle, through its signed API. A consumer is a FIFO subscriber with a webhook. */
#include "bench/drivers/trestle.h"

#include "bench/drivers/trestle_nodes.h"
#include "bench/drivers/trestle_resource.h"
#include "bench/fail.h"
#include "broker/model/account.h"
#include "broker/model/delivery.h"
#include "broker/model/publish.h"
#include "broker/model/read.h"
#include "broker/model/sharing.h"
#include "protocol/cbor.h"

#define STATUS_POLL_SECONDS 0.01

struct state {
    struct api_client client;
    struct api_client publisher;
    struct arena arena;
    struct slice bus_arn;
    GArray *subscriber_arns; /* struct slice */
    uint64_t subscribers_made;
    const struct operation *publish;
    struct stencil entry;
    struct stencil lone_entry;
    struct buffer body;
    struct target consumer;
    struct webhook *webhook;
};

/* The reply lives as long as the state. */
static void call(struct system *s, const struct operation *operation, const void *input,
                 void *ret) {
    struct state *state = s->state;
    api_client_call(&state->client, &s->server->address, operation, input, &state->arena, ret);
}

static void add_entry(const struct system *s, struct slice form, struct slice deduplication_id,
                      struct buffer *out) {
    const struct state *state = s->state;
    struct system_metadata system = {
        .set = true,
        .content_type = SLICE("application/json"),
        .deduplication_id = deduplication_id,
        .group_id = s->events->blanks[PART_GROUP],
    };
    struct raw_entry raw = {.data = form, .system = system};
    struct envelope_entry envelope = {
        .source = SLICE(EVENT_SOURCE),
        .detail_type = SLICE(EVENT_TYPE),
        .detail = form,
        .system = s->is_plain ? (struct system_metadata){0} : system,
    };
    const struct field *entries = shape_find_field(state->publish->input, SLICE("Entries"));
    shape_to_cbor(entries->shape->element, s->put_events ? (void *)&envelope : &raw, out);
}

static void encode_with_id(const void *system, struct slice form, struct buffer *out) {
    const struct system *s = system;
    add_entry(s, form, s->events->blanks[PART_ID], out);
}

static void encode_without_id(const void *system, struct slice form, struct buffer *out) {
    add_entry(system, form, (struct slice){0}, out);
}

static void set_up(struct system *s) {
    struct state *state = s->state = g_new0(struct state, 1);
    state->client.credentials = state->publisher.credentials = trestle_credentials(s);
    state->subscriber_arns = g_array_new(false, false, sizeof(struct slice));
    state->publish = s->put_events ? &operation_put_events : &operation_put_raw_events;
    stencil_init(&state->entry, s->events, s->by_content ? encode_without_id : encode_with_id, s);
    if (s->events->lanes > s->events->first_lone_lane)
        stencil_init(&state->lone_entry, s->events, encode_without_id, s);

    state->bus_arn = trestle_create_bus(s, &state->client, &state->arena);
    struct bus_settings settings = {.arn = state->bus_arn,
                                    .deduplication_window_s = NUMBER(DEDUPLICATION_WINDOW_SECONDS)};
    call(s, &operation_update_bus_settings, &settings, &(struct bus_settings){0});
}

struct slice trestle_bus_arn(const struct system *s) {
    return ((const struct state *)s->state)->bus_arn;
}

void trestle_publish_as_guest(struct system *s) {
    struct state *state = s->state;
    struct account_view request = {.name = SLICE("guest"),
                                   .quotas = {.set = true, .storage_bytes = NUMBER(0)}};
    struct account_view guest = {0};
    call(s, &operation_create_account, &request, &guest);
    state->publisher.credentials.access_key_id = guest.access_key_id;
    state->publisher.credentials.secret = guest.secret;

    const char *condition = s->put_events
                                ? "\"events:source\": \"" EVENT_SOURCE "\""
                                : "\"events:SystemMetadata/ContentType\": \"application/json\"";
    struct policy_view policy = {
        .arn = state->bus_arn,
        .document = arena_printf(
            &state->arena,
            "{\"Version\": \"2012-10-17\", \"Statement\": [{\"Effect\": \"Allow\", "
            "\"Principal\": {\"AWS\": \"%.*s\"}, \"Action\": \"events:%s\", \"Resource\": "
            "\"%.*s\", "
            "\"Condition\": {\"StringEquals\": {%s}}}]}",
            SLICE_ARGS(guest.id), state->publish->name, SLICE_ARGS(state->bus_arn), condition),
    };
    call(s, &operation_put_policy, &policy, &(struct policy_view){0});
}

static void free_state(struct system *s) {
    struct state *state = s->state;
    trestle_remove_resource();
    api_client_free(&state->client);
    api_client_free(&state->publisher);
    arena_free(&state->arena);
    g_array_unref(state->subscriber_arns);
    stencil_free(&state->entry);
    stencil_free(&state->lone_entry);
    buffer_free(&state->body);
    g_free(state);
}

static uint32_t write_batch(struct system *s, struct link *link, const struct batch *batch) {
    struct state *state = s->state;
    struct buffer *body = &state->body;
    body->size = 0;
    bool is_lone = batch->lane >= s->events->first_lone_lane;
    bool by_content = s->by_content && !is_lone;
    cbor_add_map(body, 2 + by_content);
    if (by_content) {
        cbor_add_text(body, SLICE("DeduplicationConfiguration"));
        shape_to_cbor(&shape_deduplication_configuration,
                      &(struct deduplication_configuration){true, SLICE("CONTENT_BASED")}, body);
    }
    cbor_add_text(body, SLICE("EventBusArn"));
    cbor_add_text(body, state->bus_arn);
    cbor_add_text(body, SLICE("Entries"));
    cbor_add_list(body, batch_entries(batch));
    batch_add(s->events, batch, is_lone ? &state->lone_entry : &state->entry, body);
    api_client_write(&state->publisher, link, state->publish, buffer_slice(body));
    return 1;
}

/* It reads no further than FailedEntryCount, since reading back will check each event. */
static bool reports_no_failure(struct slice body) {
    AUTO_ARENA arena = {0};
    struct error error;
    struct cbor_reader reader = {body, &arena, &error};
    struct token map;
    struct token item;
    if (cbor_read(&reader, &map) < 0 || map.kind != TOKEN_MAP)
        return false;
    while (cbor_more(&reader, &map) && cbor_read(&reader, &item) == 0) {
        if (slice_is(item.string, "FailedEntryCount"))
            return cbor_read(&reader, &item) == 0 && item.kind == TOKEN_UNSIGNED && !item.number;
        if (cbor_skip(&reader, 1) < 0)
            break;
    }
    return false;
}

static _Noreturn void fail_for_entry(const struct state *state, struct slice body) {
    AUTO_ARENA arena = {0};
    struct publish_reply reply = {0};
    api_client_decode(state->publish->output, body, &arena, &reply);
    const struct publish_result *results = reply.results.items;
    for (size_t i = 0; i < reply.results.count; i++) {
        if (results[i].error_code.data)
            fail("trestle refused an event, %.*s: %.*s", SLICE_ARGS(results[i].error_code),
                 SLICE_ARGS(results[i].error_message));
    }
    fail("trestle's reply lacks a FailedEntryCount of 0");
}

static uint32_t take_replies(struct system *s, struct link *link) {
    uint32_t count = 0;
    bool unavailable = false;
    bool *tolerated = s->expects_outages ? &unavailable : NULL;
    for (struct slice body; api_client_take_reply(link, &body, tolerated); count++) {
        if (unavailable)
            return REPLY_UNAVAILABLE;
        if (!reports_no_failure(body))
            fail_for_entry(s->state, body);
    }
    return count;
}

void trestle_open_target(struct system *s, struct target *target) {
    struct state *state = s->state;
    state->webhook = webhook_open(target, s->remote ? s->remote->webhook_address : "127.0.0.1:0");
}

static struct slice account_of(struct slice arn) {
    for (int i = 0; i < 4; i++)
        slice_split(&arn, ':');
    return slice_split(&arn, ':');
}

/* The clean-up after an interruption lists the subscribers, which must then stay as they are. */
static void call_undisturbed(struct system *s, const struct operation *operation, const void *input,
                             void *ret) {
    fail_hold();
    call(s, operation, input, ret);
    fail_release();
}

static void create_subscriber(struct system *s, const struct subscription *subscription) {
    struct state *state = s->state;
    g_autofree char *origin = s->remote && s->remote->webhook_url ? g_strdup(s->remote->webhook_url)
                                                                  : webhook_url(state->webhook);
    AUTO_ARENA arena = {0};
    struct slice name = arena_printf(&arena, "bench-%" G_GUINT64_FORMAT, state->subscribers_made++);
    g_autofree char *token = g_uuid_string_random();
    struct subscriber_view definition = {
        .name = name,
        .bus_arn = state->bus_arn,
        .client_token = slice_from_string(token),
        .type = SLICE("FIFO"),
        .starting_position = SLICE("LATEST"),
        .invoke = {.set = true,
                   .role_arn = arena_printf(&arena, "arn:aws:iam::%.*s:role/bench",
                                            SLICE_ARGS(account_of(state->bus_arn))),
                   .target_arn =
                       arena_printf(&arena, "%s/%.*s", origin, SLICE_ARGS(subscription->path))},
        .batch = {.set = true, .size = NUMBER(s->call_size), .window_s = NUMBER(s->call_window_s)},
        .transformer = {.set = true, .type = SLICE("RAW")},
    };
    if (subscription->expression.data)
        definition.transformer =
            (struct transformer){true, SLICE("JSONATA"), {true, subscription->expression}};
    if (subscription->from_horizon) {
        definition.starting_position = SLICE("POINT_IN_TIME");
        definition.point_in_time =
            (struct point_in_time_configuration){.set = true, .type = SLICE("HORIZON")};
    }
    struct filter filter = {true, subscription->pattern, SLICE("DATA")};
    if (filter.pattern.data)
        definition.filters =
            (struct filter_configuration){.set = true, .filters = LIST(&filter, 1)};
    struct subscriber_view created = {0};
    call_undisturbed(s, &operation_create_subscriber, &definition, &created);
    g_array_append_val(state->subscriber_arns, created.arn);
}

void trestle_subscribe(struct system *s, const struct subscription *subscriptions, size_t count) {
    struct state *state = s->state;
    api_client_connect(&state->client, &s->server->address);
    for (size_t i = 0; i < count; i++)
        create_subscriber(s, &subscriptions[i]);
    api_client_disconnect(&state->client);
}

static struct slice subscriber_arn(const struct system *s, size_t index) {
    const struct state *state = s->state;
    return g_array_index(state->subscriber_arns, struct slice, index);
}

void trestle_unsubscribe_all(struct system *s) {
    struct state *state = s->state;
    api_client_connect(&state->client, &s->server->address);
    for (size_t i = 0; i < state->subscriber_arns->len; i++) {
        struct arn_request subscriber = {.arn = subscriber_arn(s, i)};
        call_undisturbed(s, &operation_delete_subscriber, &subscriber, &(struct opaque){0});
    }
    api_client_disconnect(&state->client);
    g_array_set_size(state->subscriber_arns, 0);
}

void trestle_close_target(struct system *s) {
    struct state *state = s->state;
    trestle_unsubscribe_all(s);
    webhook_close(state->webhook);
}

uint64_t trestle_await_pending(struct system *s) {
    struct arn_request subscriber = {.arn = subscriber_arn(s, 0)};
    int64_t least_unread = INT64_MAX;
    for (uint64_t progress_at_ns = 0;; links_turn(progress_at_ns, "the subscriber to read on")) {
        struct subscriber_status status = {0};
        call(s, &operation_describe_subscriber_status, &subscriber, &status);
        if (status.unread_events.value == 0)
            return status.pending_events.value;
        if (status.unread_events.value < least_unread) {
            least_unread = status.unread_events.value;
            progress_at_ns = uv_hrtime();
        }
        links_pause(STATUS_POLL_SECONDS);
    }
}

void trestle_redrive(struct system *s) {
    struct event_selection all = {.arn = subscriber_arn(s, 0), .all = NUMBER(true)};
    call(s, &operation_redrive_failures, &all, &(struct selection_reply){0});
}

static void start_consumers(struct system *s, struct audit *audits, uint32_t count) {
    struct state *state = s->state;
    state->consumer = (struct target){audits, .audit_count = count};
    trestle_open_target(s, &state->consumer);
    struct subscription *each = ARENA_NEW(&state->arena, struct subscription, count);
    for (uint32_t i = 0; i < count; i++)
        each[i] = (struct subscription){.path = arena_printf(&state->arena, "all/%u", i),
                                        .from_horizon = true};
    trestle_subscribe(s, each, count);
}

void trestle_read_bus(struct system *s, struct api_client *client, struct slice arn,
                      struct audit *audit) {
    AUTO_ARENA places = {0};
    struct read_request request = {.bus_arn = arn, .max_results = NUMBER(READ_EVENTS_MAX)};
    for (;;) {
        AUTO_ARENA arena = {0};
        struct read_reply reply = {0};
        api_client_call(client, &s->server->address, &operation_read_events, &request, &arena,
                        &reply);
        if (reply.events.count == 0)
            return;
        for (size_t i = 0; i < reply.events.count; i++)
            audit_take(audit, ((const struct slice *)reply.events.items)[i]);
        if (slice_compare(reply.next_sequence_number, request.from_sequence_number) <= 0)
            fail("trestle's ReadEvents does not advance");
        request.from_sequence_number = arena_copy(&places, reply.next_sequence_number);
    }
}

static void read_back(struct system *s, struct audit *audit) {
    struct state *state = s->state;
    trestle_read_bus(s, &state->client, state->bus_arn, audit);
}

const struct driver driver_trestle = {
    .name = "trestle",
    .program_name = "trestle",
    .commit_thread = TRESTLE_COMMIT_THREAD,
    .elects = true,
    .start = trestle_start,
    .set_up = set_up,
    .free_state = free_state,
    .settle = trestle_settle,
    .connect = link_open,
    .write_batch = write_batch,
    .take_replies = take_replies,
    .start_consumers = start_consumers,
    .stop_consumers = trestle_close_target,
    .read_back = read_back,
    .as_queue = &driver_trestle_queue,
};
