#include "bench/trace.h"

#include <yyjson.h>

#include "base/text.h"
#include "bench/drivers/trestle.h"
#include "bench/drivers/trestle_nodes.h"
#include "bench/fail.h"
#include "bench/statistics.h"
#include "broker/model/bus.h"
#include "broker/model/delivery.h"
#include "broker/model/queue.h"
#include "broker/model/read.h"
#include "broker/model/trace.h"

#define FEW_EVENTS 10000
#define TRACES 2000
#define ROUNDS 20
#define HOPS 2
#define POLL_SECONDS 0.05

/* A broker whose bus forwards to a second, which feeds a queue. */
struct subject {
    struct trial *trial;
    struct api_client client;
    struct arena arena;
    struct slice subscriber_arns[HOPS];
    struct slice ids[TRACES];
    GArray *latencies_us;
};

static void call(struct subject *s, const struct operation *operation, const void *input,
                 void *ret) {
    api_client_call(&s->client, &s->trial->system.server->address, operation, input, &s->arena,
                    ret);
}

static struct slice add_hop(struct subject *s, const char *name, struct slice from,
                            struct slice to) {
    struct subscriber_view definition = {
        .name = slice_from_string(name),
        .bus_arn = from,
        .client_token = slice_from_string(name),
        .invoke = {true, SLICE("arn:aws:iam::" ROOT_ACCOUNT ":role/bench"), .target_arn = to},
    };
    struct subscriber_view created = {0};
    call(s, &operation_create_subscriber, &definition, &created);
    return created.arn;
}

static void lay_route(struct subject *s) {
    s->client.credentials.service = SLICE(QUEUES_SIGNING_NAME);
    call(s, &operation_create_queue, &(struct queue_view){.name = SLICE("end")},
         &(struct queue_view){0});
    s->client.credentials = trestle_credentials(&s->trial->system);
    struct bus_view second = {0};
    call(s, &operation_create_bus,
         &(struct bus_view){.name = SLICE("second"), .client_token = SLICE("second")}, &second);
    s->subscriber_arns[0] = add_hop(s, "forward", trestle_bus_arn(&s->trial->system), second.arn);
    s->subscriber_arns[1] = add_hop(s, "enqueue", second.arn,
                                    arena_printf(&s->arena, "arn:aws:sqs:%.*s:" ROOT_ACCOUNT ":end",
                                                 SLICE_ARGS(s->client.credentials.region)));
}

static void await_hop(struct subject *s, struct slice arn) {
    int64_t least = INT64_MAX;
    for (uint64_t progress_at_ns = 0;; links_back_off(progress_at_ns, "the forwards")) {
        struct subscriber_status status = {0};
        call(s, &operation_describe_subscriber_status, &(struct arn_request){.arn = arn}, &status);
        int64_t lag = status.unread_events.value + status.pending_events.value;
        if (lag == 0)
            return;
        if (lag < least) {
            least = lag;
            progress_at_ns = uv_hrtime();
        }
        links_pause(POLL_SECONDS);
    }
}

static struct slice draw_id(struct subject *s, uint64_t count) {
    uint64_t offset = (uint64_t)(g_random_double() * (double)count);
    struct read_request request = {
        .bus_arn = trestle_bus_arn(&s->trial->system),
        .from_sequence_number = arena_printf(&s->arena, "%llu", SEQUENCE_NUMBER_BASE + offset),
        .max_results = NUMBER(1),
    };
    struct read_reply reply = {0};
    call(s, &operation_read_events, &request, &reply);
    const struct slice *event = reply.events.items;
    yyjson_doc *doc = reply.events.count > 0 ? yyjson_read(event->data, event->size, 0) : NULL;
    const char *text = yyjson_get_str(yyjson_doc_ptr_get(doc, "/SystemMetadata/aws:EventId"));
    if (!text)
        fail("trestle lacks an event that it acknowledged");
    struct slice id = arena_copy(&s->arena, slice_from_string(text));
    yyjson_doc_free(doc);
    return id;
}

static struct subject *fill(struct trial *t, uint64_t count) {
    struct subject *s = g_new0(struct subject, 1);
    s->trial = t;
    s->client.credentials = trestle_credentials(&s->trial->system);
    s->latencies_us = statistics_new();
    lay_route(s);
    struct load_plan plan = trial_plan(t, NULL);
    plan.count = count;
    trial_record_cost(t, trial_run(t, &plan));
    api_client_connect(&s->client, &t->system.server->address);
    for (size_t i = 0; i < HOPS; i++)
        await_hop(s, s->subscriber_arns[i]);
    for (size_t i = 0; i < MIN(TRACES, t->settings->count); i++)
        s->ids[i] = draw_id(s, count);
    api_client_disconnect(&s->client);
    return s;
}

static void time_trace(struct subject *s, struct slice id) {
    struct trace_reply reply = {0};
    uint64_t start_ns = uv_hrtime();
    call(s, &operation_trace_event, &(struct trace_request){.event_id = id}, &reply);
    statistics_add_us(s->latencies_us, uv_hrtime() - start_ns);
    const struct trace_stop *stops = reply.stops.items;
    if (reply.stops.count != HOPS + 1 || !slice_equal(stops[0].id, id) ||
        !slice_is(stops[HOPS].state, "WAITING"))
        fail("trestle's trace of %.*s does not end in the queue", SLICE_ARGS(id));
}

static void time_round(struct subject *s, size_t round) {
    api_client_connect(&s->client, &s->trial->system.server->address);
    for (size_t i = round; i < TRACES && s->ids[i].data; i += ROUNDS)
        time_trace(s, s->ids[i]);
    api_client_disconnect(&s->client);
}

static void finish(struct subject *s, double *ret_p50_us, double *ret_p99_us) {
    struct latency latency = statistics_summarise(s->latencies_us);
    *ret_p50_us = latency.p50_us;
    *ret_p99_us = latency.p99_us;
    g_array_unref(s->latencies_us);
    api_client_free(&s->client);
    arena_free(&s->arena);
    g_free(s);
}

void trace_run(struct trial *t) {
    struct trial *small = trial_open(t->settings, 0);
    struct subject *many = fill(t, t->settings->count);
    struct subject *few = fill(small, MIN(FEW_EVENTS, t->settings->count));
    for (size_t round = 0; round < ROUNDS; round++) {
        time_round(round % 2 ? few : many, round);
        time_round(round % 2 ? many : few, round);
    }
    double *metrics = t->outcome.metrics;
    finish(many, &metrics[METRIC_TRACE_P50], &metrics[METRIC_TRACE_P99]);
    finish(few, &metrics[METRIC_FEW_TRACE_P50], &metrics[METRIC_FEW_TRACE_P99]);
    metrics[METRIC_TRACE_TIMES] = metrics[METRIC_TRACE_P50] / metrics[METRIC_FEW_TRACE_P50];
    trial_check_store(small);
    checks_add(&t->other_checks, &small->outcome.checks);
    trial_close(small);
}
