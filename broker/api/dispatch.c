#include "broker/api/dispatch.h"

#include "broker/api/authority.h"
#include "broker/api/handlers.h"
#include "broker/api/rest.h"
#include "broker/model/schemas.h"

const struct handler *const handler_tables[] = {
    publish_handlers,
    classic_publish_handlers,
    queue_send_handlers,
    queue_receive_handlers,
    queue_settle_handlers,
    queue_handlers,
    queue_peek_handlers,
    move_task_handlers,
    read_handlers,
    unmatched_handlers,
    trace_handlers,
    bus_handlers,
    subscriber_handlers,
    subscriber_control_handlers,
    subscriber_status_handlers,
    subscriber_log_handlers,
    failure_handlers,
    source_handlers,
    webhook_source_handlers,
    secret_handlers,
    tag_handlers,
    trial_handlers,
    cluster_handlers,
    metrics_handlers,
    doctor_handlers,
    queue_permission_handlers,
    sharing_handlers,
    sealing_handlers,
    backup_handlers,
    contract_handlers,
    audit_handlers,
    account_handlers,
    access_key_handlers,
    connection_handlers,
    destination_handlers,
    pipe_handlers,
    registry_handlers,
    schema_handlers,
    schema_search_handlers,
    discoverer_handlers,
    classic_bus_handlers,
    classic_permission_handlers,
    classic_tag_handlers,
    classic_rule_handlers,
    classic_target_handlers,
    partner_source_handlers,
    partner_offer_handlers,
    archive_handlers,
    replay_handlers,
    NULL,
};

/* A call on its way to the leader, or its reply on the way back. */
struct relayed {
    bool set;
    struct slice service;
    struct slice operation;
    struct slice access_key_id;
    struct slice address;
    uint64_t is_secure;
    uint64_t status;
    struct slice body;
};

/* clang-format off */
static const struct shape relayed_shape = STRUCTURE_OF(struct relayed,
    OPTIONAL(service, "service", shape_string),
    OPTIONAL(operation, "operation", shape_string),
    OPTIONAL(access_key_id, "access_key_id", shape_string),
    OPTIONAL(address, "address", shape_string),
    REQUIRED(is_secure, "secure", shape_counter),
    REQUIRED(status, "status", shape_counter),
    REQUIRED(body, "body", shape_blob));
/* clang-format on */

static int find_handler(struct call *call, struct slice service, struct slice name) {
    for (size_t i = 0; handler_tables[i]; i++) {
        for (const struct handler *h = handler_tables[i]; h->operation; h++) {
            if (slice_is(name, h->operation->name) && slice_is(service, h->operation->service)) {
                call->handler = h;
                call->operation = h->operation;
                return 0;
            }
        }
    }
    return wire_refuse_operation(service, name, call->error);
}

/* The route that accounts for most of the path. */
static int find_route(struct call *call, struct slice service, const struct http_request *request) {
    size_t best = 0;
    for (size_t i = 0; handler_tables[i]; i++) {
        for (const struct handler *h = handler_tables[i]; h->operation; h++) {
            size_t fit = slice_is(service, h->operation->service)
                             ? rest_route_fit(h->operation, request)
                             : 0;
            if (fit > best) {
                best = fit;
                call->handler = h;
                call->operation = h->operation;
            }
        }
    }
    const char *refused = NULL;
    for (const struct rest_operation *o = refused_schemas_routes;
         slice_is(service, SERVICE_SCHEMAS) && o->route; o++) {
        size_t fit = rest_route_fit(&o->operation, request);
        refused = fit > best ? o->operation.name : refused;
        best = MAX(best, fit);
    }
    if (refused)
        return wire_refuse_operation(service, slice_from_string(refused), call->error);
    return best > 0 ? 0
                    : error_set(call->error, FAULT_UNKNOWN_OPERATION,
                                "The route %.*s %.*s of %.*s is not supported",
                                SLICE_ARGS(request->method), SLICE_ARGS(request->path),
                                SLICE_ARGS(service));
}

static void forgive(struct call *call) {
    call->error->code = 0;
}

static void run_caught_up(struct call *call) {
    struct committer *committer = call->on->api->committer;
    if (committer_is_alone(committer))
        call_run(call);
    else
        committer_catch_up(committer, call_prepare(call, call_run));
}

static int unpack(struct call *call, const struct buffer *bytes, struct relayed *ret) {
    if (shape_from_msgpack(&relayed_shape, buffer_slice(bytes), &call->arena, ret) == 0)
        return 0;
    return error_set(call->error, FAULT_INTERNAL, "Another node sent what this one cannot read");
}

static void on_relayed(struct call *call) {
    struct relayed reply = {0};
    if (call->proposal.command.size == 0)
        run_caught_up(call);
    else if (unpack(call, &call->proposal.command, &reply) < 0)
        call_fail(call);
    else
        call_send(call, reply.status, reply.body);
}

void dispatch_to_leader(struct call *call) {
    const struct operation *operation = call->operation;
    AUTO_BUFFER body = {0};
    shape_to_cbor(operation->input, call->input, &body);
    call->proposal.command.size = 0;
    shape_to_msgpack(&relayed_shape,
                     &(struct relayed){true, slice_from_string(operation->service),
                                       slice_from_string(operation->name), call->access_key_id,
                                       call->address, call->is_secure, 0, buffer_slice(&body)},
                     &call->proposal.command);
    committer_relay(call->on->api->committer, call_prepare(call, on_relayed),
                    call->handler->venue == RUNS_ON_LEADER);
}

int dispatch_start(struct call *call, const struct wire_request *request) {
    int r = request->rest ? find_route(call, request->service, request->rest)
                          : find_handler(call, request->service, request->operation);
    if (r < 0)
        return r;
    call->input = arena_alloc(&call->arena, call->operation->input->size);
    r = wire_read_input(request, call->operation, &call->arena, call->input, call->error);
    if (r < 0)
        return r;

    /* First, since it may become alone after a handler has missed something. */
    struct committer *committer = call->on->api->committer;
    enum venue venue = call->handler->venue;
    if (committer_is_alone(committer) ||
        (venue == RUNS_EVEN_CUT_OFF && !committer_is_ready(committer)))
        return call_try(call);
    call->may_lag = true;
    if (venue == RUNS_AT_ONCE && call_try(call) == 0)
        return 0;
    call->explain = NULL;
    if (venue == RUNS_EVEN_CUT_OFF) {
        call->explain = forgive;
        committer_catch_up(committer, call_prepare(call, call_run));
    } else if (venue >= RUNS_ON_LEADER && !call->relay) {
        dispatch_to_leader(call);
    } else {
        committer_catch_up(committer, call_prepare(call, call_run));
    }
    return 0;
}

static void serve_relay(struct task *task) {
    struct relay *relay = CONTAINER_OF(task, struct relay, task);
    struct call *call = call_new(relay->handler, NULL);
    call->relay = relay;
    call->on->relay_count++;
    struct relayed request = {0};
    int r = unpack(call, &relay->bytes, &request);
    call->access_key_id = request.access_key_id;
    call->address = request.address;
    call->is_secure = request.is_secure;
    if (r == 0)
        r = call_find_key(call) ?: call_admit(call);
    if (r < 0 || dispatch_start(call, &(struct wire_request){.service = request.service,
                                                             .operation = request.operation,
                                                             .body = request.body}) < 0)
        call_fail(call);
}

void dispatch_relay(struct api_loop *on, struct relay *relay) {
    relay->handler = on;
    relay->task.run = serve_relay;
    loop_post(on->loop, &relay->task);
}

void dispatch_answer_relay(struct call *call, unsigned status, struct slice body) {
    call->relay->bytes.size = 0;
    shape_to_msgpack(&relayed_shape, &(struct relayed){.status = status, .body = body},
                     &call->relay->bytes);
    committer_answer(call->relay);
    call->on->relay_count--;
}
