#include "broker/api/call.h"

#include <sodium.h>

#include "base/budget.h"
#include "base/limits.h"
#include "base/log.h"
#include "broker/api/auditing.h"
#include "broker/api/authority.h"
#include "broker/api/dispatch.h"
#include "broker/state/footprint.h"

#define RESOURCE_ID_CHARS 25
/* Enough for most calls, which then take one allocation and not a dozen. */
#define FIRST_ARENA_BYTES (10 * KiB)
#define SMALL_REPLY_BYTES (64 * KiB)
#define KEPT_REPLY_BYTES_MAX (4 * MiB)

struct call *call_new(struct api_loop *on, struct http_connection *connection) {
    struct call *call = g_malloc(sizeof *call + FIRST_ARENA_BYTES);
    *call = (struct call){.arena = arena_starting_in(call + 1, FIRST_ARENA_BYTES)};
    call->on = on;
    call->connection = connection;
    call->error = &call->proposal.outcome.error;
    return call;
}

static void write_request_id(struct api_loop *on, char ret[UUID_CHARS]) {
    on->request_id[0]++;
    text_write_uuid(ret, (const uint8_t *)on->request_id);
}

struct slice call_request_id(struct call *call) {
    if (!call->request_id.data) {
        char *id = arena_alloc(&call->arena, UUID_CHARS);
        write_request_id(call->on, id);
        call->request_id = slice_make(id, UUID_CHARS);
    }
    return call->request_id;
}

static struct wire_reply begin_reply(struct call *call) {
    struct api_loop *on = call->on;
    struct wire_reply reply = {.wire = call->wire, .body = &on->reply};
    if (call->request_id.data)
        memcpy(reply.request_id, call->request_id.data, UUID_CHARS);
    else
        write_request_id(on, reply.request_id);
    on->reply.size = 0;
    return reply;
}

static void send_and_free(struct call *call, const struct wire_reply *reply) {
    char headers[WIRE_HEADERS_BYTES_MAX];
    budget_hold(BUDGET_REPLIES, &call->reply_bytes, 0);
    if (!call->relay)
        request_counts_add(&call->on->requests, call->operation, reply);
    if (call->relay)
        dispatch_answer_relay(call, reply->status, buffer_slice(reply->body));
    else
        http_reply(call->connection, reply->status, wire_write_headers(reply, headers),
                   buffer_slice(reply->body));
    g_clear_pointer(&call->proposal.outcome.resource, resource_unref);
    for (const GSList *held = call->held; held; held = held->next)
        resource_unref(held->data);
    buffer_free(&call->proposal.command);
    buffer_free(&call->proposal.outcome.bodies);
    if (call->on->reply.capacity > KEPT_REPLY_BYTES_MAX)
        buffer_free(&call->on->reply);
    budget_give_back(BUDGET_REQUESTS, call->reserved_bytes + call->rerun_bytes);
    arena_free(&call->arena);
    g_free(call);
}

void call_send(struct call *call, unsigned status, struct slice body) {
    struct wire_reply reply = begin_reply(call);
    reply.status = status;
    buffer_add(reply.body, body);
    send_and_free(call, &reply);
}

static int refuse_for_memory(struct call *call) {
    budget_count_refusal(BUDGET_REQUESTS);
    return error_set(call->error, FAULT_THROTTLING,
                     "The broker has no memory for another such request. Try again later.");
}

int call_reserve(struct call *call, size_t bytes) {
    if (call->reserved_bytes == 0 && budget_is_spent(BUDGET_REQUESTS))
        return refuse_for_memory(call);
    budget_hold(BUDGET_REQUESTS, &call->reserved_bytes, bytes);
    return 0;
}

int call_reserve_reply(struct call *call, size_t bytes) {
    if (bytes <= SMALL_REPLY_BYTES || call->relay)
        return 0;
    if (budget_used(BUDGET_REPLIES) - call->reply_bytes < budget_size(BUDGET_REPLIES) / 2) {
        budget_hold(BUDGET_REPLIES, &call->reply_bytes, bytes);
        return 0;
    }
    budget_count_refusal(BUDGET_REPLIES);
    return call_refuse_reply(call);
}

int call_refuse_reply(struct call *call) {
    return error_set(call->error, FAULT_THROTTLING,
                     "The broker has no memory for another large reply. Try again later.");
}

static bool fail_if_unchecked(struct call *call) {
    if (call->is_authorized)
        return false;
    error_format(call->error, FAULT_INTERNAL, "%s has not checked its caller",
                 call->operation->name);
    log_error("%s", call->error->text);
    call_fail(call);
    return true;
}

static void commit_record(struct call *call, void (*finish)(struct call *call)) {
    call->proposal.command.size = 0;
    g_clear_pointer(&call->proposal.outcome.resource, resource_unref);
    call_attach_record(call);
    committer_propose(call->on->api->committer, call_prepare(call, finish));
}

struct held_reply {
    unsigned status;
    struct slice body;
};

static void send_held_reply(struct call *call) {
    const struct held_reply *held = call->notes;
    call_send(call, held->status, held->body);
}

static void explain_missing_record(struct call *call) {
    error_format(call->error, FAULT_UNAVAILABLE,
                 "The audit log cannot be written. The outcome is unknown: the request may have "
                 "taken effect.");
}

void call_reply(struct call *call, const void *output) {
    if (fail_if_unchecked(call))
        return;
    enum effect effect = call->handler ? call->handler->effect : CARRIES_EVENTS;
    call->error->code = 0;
    if (effect == REVEALS || call_is_recorded_first(call))
        call_leave_record(call);
    bool owes_record = effect == CHANGES && !call->is_recorded;
    if (owes_record)
        call_request_id(call);
    struct wire_reply reply = begin_reply(call);
    wire_write_output(&reply, call->operation, output);
    if ((effect == REVEALS || effect == DESCRIBES) &&
        call_reserve_reply(call, reply.body->size) < 0) {
        call_fail(call);
        return;
    }
    if (!owes_record) {
        send_and_free(call, &reply);
        return;
    }
    struct held_reply *held = call->notes = ARENA_NEW(&call->arena, struct held_reply, 1);
    *held = (struct held_reply){reply.status, arena_copy(&call->arena, buffer_slice(reply.body))};
    call->explain = explain_missing_record;
    commit_record(call, send_held_reply);
}

void call_reply_empty(struct call *call) {
    call_reply(call, arena_alloc(&call->arena, call->operation->output->size));
}

void call_reply_with_notes(struct call *call) {
    call_reply(call, call->notes);
}

void call_fail(struct call *call) {
    if (call->error->code == ENOKEY)
        call->error->code = wire_is_for_queues(call->wire) ? FAULT_KEY_MISSING
                            : call->wire == WIRE_WEBHOOK   ? FAULT_UNAVAILABLE
                                                           : FAULT_ACCESS_DENIED;
    call_leave_record(call);
    struct wire_reply reply = begin_reply(call);
    wire_write_error(&reply, call->error);
    send_and_free(call, &reply);
}

int call_try(struct call *call) {
    call->explain = NULL;
    int r = call_check_audience(call);
    if (r == 0 && call_is_recorded_first(call) && !call->is_recorded)
        commit_record(call, call_run);
    else if (r == 0)
        r = call->handler->run(call);
    return r == CALL_GOES_ON ? 0 : r;
}

void call_run(struct call *call) {
    /* A webhook's handler finds out for itself who is calling. */
    int r = call->wire == WIRE_WEBHOOK ? 0 : call_find_key(call) ?: call_admit(call);
    if (r < 0 || call_try(call) < 0)
        call_fail(call);
}

static void on_paused(uv_timer_t *timer) {
    struct call *call = timer->data;
    uv_close((uv_handle_t *)timer, (uv_close_cb)g_free);
    call->pause_ms = 0;
    call_run(call);
}

static void pause_call(struct call *call) {
    uv_timer_t *timer = g_new(uv_timer_t, 1);
    uv_timer_init(&call->on->loop->uv, timer);
    timer->data = call;
    uv_timer_start(timer, on_paused, call->pause_ms, 0);
}

/* Of many changes to one resource at once, all but one run again, and each run adds to an arena.
 * A publish or a send may have stored a part already, and so cannot be throttled. */
static void run_again(struct call *call) {
    bool is_large_change = call->handler && call->handler->effect == CHANGES &&
                           call->arena.chunk_bytes > FIRST_ARENA_BYTES;
    if (is_large_change && budget_is_spent(BUDGET_REQUESTS)) {
        refuse_for_memory(call);
        call_fail(call);
        return;
    }
    if (is_large_change)
        budget_hold(BUDGET_REQUESTS, &call->rerun_bytes, call->arena.chunk_bytes);
    call_run(call);
}

static void on_committed(struct proposal *proposal) {
    struct call *call = call_of(proposal);
    if (call->error->code)
        call->is_recorded = false;
    if (call->error->code && call->explain)
        call->explain(call);
    call->may_lag = false;
    if (call->pause_ms)
        pause_call(call);
    else if (call->error->code == ESTALE)
        run_again(call);
    else if (call->error->code)
        call_fail(call);
    else
        call->finish(call);
}

struct proposal *call_prepare(struct call *call, void (*finish)(struct call *call)) {
    call->finish = finish;
    call->proposal.loop = call->on->loop;
    call->proposal.on_done = on_committed;
    call->proposal.travels_in_bulk = true;
    return &call->proposal;
}

void call_propose(struct call *call, void (*finish)(struct call *call)) {
    if (fail_if_unchecked(call))
        return;
    call_write_warrant(call);
    committer_propose(call->on->api->committer, call_prepare(call, finish));
}

int call_commit(struct call *call, enum command_kind kind, const void *body,
                void (*finish)(struct call *call)) {
    command_write(&call->proposal.command, kind, body);
    if (call->proposal.command.size > HTTP_BODY_BYTES_MAX)
        return call_refuse(call, "The request is too large to store at once. Send it in parts.");
    int r = footprint_admit(kind, body, call->proposal.command.size, call->resource, call->error);
    if (r < 0)
        return r;
    if (call->handler && call->handler->effect == CHANGES)
        call_attach_record(call);
    call_propose(call, finish);
    return 0;
}

void call_query(struct call *call, void (*read)(struct proposal *proposal, struct state *state),
                void (*finish)(struct call *call)) {
    committer_query(call->on->api->committer, call_prepare(call, finish), read);
}

struct resource *call_keep(struct call *call, struct resource *r) {
    if (r) {
        GSList *link = ARENA_NEW(&call->arena, GSList, 1);
        *link = (GSList){r, call->held};
        call->held = link;
    }
    return r;
}

struct resource *call_hold(struct call *call, struct resource *r) {
    return call_keep(call, r ? resource_ref(r) : NULL);
}

void call_aim(struct call *call, struct resource *r) {
    call->resource = call_hold(call, r);
}

int call_find_even_revoked(struct call *call, struct slice arn) {
    struct resource *r = call_keep(call, catalog_find_arn(call->on->api->catalog, arn));
    call->resource = r && r->kind != RESOURCE_ACCOUNT && r->kind != RESOURCE_KEY ? r : NULL;
    return call_authorize(call, arn, call->resource)
               ?: call->resource ? 0
                                 : resource_not_found(arn, call->error);
}

int call_find(struct call *call, struct slice arn) {
    int r = call_find_even_revoked(call, arn);
    return r < 0 || !resource_was_revoked(call->resource)
               ? r
               : resource_is_revoked(call->resource, call->error);
}

int call_find_bus(struct call *call, const char *action, struct slice arn) {
    call->resource = call_keep(call, catalog_find_arn(call->on->api->catalog, arn));
    return call_authorize_also(call, action, arn, call->resource, FOR_GRANTEE)
               ?: call->resource ? 0
                                 : resource_not_found(arn, call->error);
}

struct slice call_public_origin(struct call *call) {
    struct slice origin = call->on->api->front->public_origin;
    return origin.data ? origin
                       : arena_printf(&call->arena, "%s://%.*s", call->is_secure ? "https" : "http",
                                      SLICE_ARGS(text_is_utf8(call->host) ? call->host
                                                                          : SLICE("localhost")));
}

int call_describe(struct call *call, void (*reply)(struct call *, const struct resource *)) {
    const struct arn_request *in = call->input;
    int r = call_find_even_revoked(call, in->arn);
    if (r == 0)
        reply(call, call->resource);
    return r;
}

int call_delete(struct call *call) {
    const struct arn_request *in = call->input;
    return call_find_even_revoked(call, in->arn)
               ?: call_commit(call, COMMAND_DELETE, &(struct change_command){.arn = in->arn},
                              call_reply_empty);
}

int call_check_tag_keys(struct call *call, const struct list *items, size_t stride) {
    for (size_t i = 0; i < items->count; i++) {
        const struct slice *key = (const void *)((const char *)items->items + i * stride);
        if (key->size >= 4 && slice_is_folded(slice_make(key->data, 4), "aws:"))
            return call_refuse(call, "Tag keys must not start with the reserved prefix aws:");
    }
    return 0;
}

/* The stored form has members in the shape's order and maps sorted, so equal requests hash alike
 * however a client encodes them. */
struct slice call_hash_request(struct call *call) {
    AUTO_BUFFER packed = {0};
    shape_to_msgpack(call->operation->input, call->input, &packed);
    uint8_t *hash = arena_alloc(&call->arena, crypto_generichash_BYTES);
    crypto_generichash(hash, crypto_generichash_BYTES, (const uint8_t *)packed.data, packed.size,
                       NULL, 0);
    return slice_make(hash, crypto_generichash_BYTES);
}

int call_draft(struct call *call, const char *type, struct slice name, struct list tags,
               struct slice client_token, struct resource_record *ret) {
    if (!client_token.data)
        return call_refuse(call, "ClientToken is required");
    struct slice region = call->on->api->region;
    struct slice id =
        random_text(&call->arena, "abcdefghijklmnopqrstuvwxyz0123456789", RESOURCE_ID_CHARS);
    *ret = (struct resource_record){
        .arn = arena_printf(&call->arena, "arn:aws:events:%.*s:%.*s:%s/%.*s/%s", SLICE_ARGS(region),
                            SLICE_ARGS(call->account), type, SLICE_ARGS(name), id.data),
        .account = call->account,
        .region = region,
        .name = name,
        .tags = tags,
        .client_token = client_token,
        .request_hash = call_hash_request(call),
    };
    /* As on AWS, the check is on the ARN with a star for the id that it does not have yet. */
    struct slice wanted =
        arena_printf(&call->arena, "%.*s*", (int)ret->arn.size - RESOURCE_ID_CHARS, ret->arn.data);
    return call_check_tag_keys(call, &tags, sizeof(struct pair))
               ?: call_authorize_new(call, wanted, tags);
}
