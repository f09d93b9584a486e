/* A runner's calls: each is packed, sent by its kind of target, and settled. */
#include "base/budget.h"
#include "broker/delivery/runner.h"
#include "broker/targets/rule_target.h"

struct target_call {
    struct packing packing;
    struct shipment shipment;
    struct runner *runner; /* NULL once it has been given up while it was being packed. */
    struct batch *batch;
    bool is_packed;
    size_t bytes;      /* That count as in flight. */
    size_t held_bytes; /* As the budget counts them, from its packing on. */
    struct stake stake;
    GList link;
};

static void free_call(struct target_call *call) {
    shipment_free(&call->shipment);
    budget_give_back(BUDGET_CALLS, call->held_bytes);
    stake_give_back(&call->stake);
    packing_free(&call->packing);
    g_free(call);
}

/* For the log, which cannot work it out again. */
static void show_payload(const struct target_call *call, struct parcel *p,
                         const struct consignment *item) {
    p->transformed = call->packing.plan->recipe.transformer && item->payload.data ? item : NULL;
}

static void settle(struct target_call *call, const struct call_result *result) {
    struct runner *r = call->runner;
    const struct shipment *s = &call->shipment;
    struct call_result final;
    uint64_t role = r->subscription.record->part.role;
    if (role == RESOURCE_RULE || role == RESOURCE_SOURCE) {
        final = rule_target_judge(*result);
        result = &final;
    }
    for (size_t i = 0; i < s->count; i++) {
        show_payload(call, call->batch->parcels[i], &s->items[i]);
        struct call_result *refusal = s->items[i].failure;
        if (refusal)
            memcpy(refusal->request_id, result->request_id, sizeof result->request_id);
        if (result->verdict == CALL_SUCCEEDED)
            call->batch->parcels[i]->refusal = refusal;
    }
    struct delivery_counts *counts = &r->subscription.counts;
    uint64_t delivered_before = counts->delivered;
    int64_t waited_ms = clock_wall_ms() - call->batch->parcels[0]->record.time_ms;
    dispatcher_settle(&r->subscription.dispatcher, call->batch, result, runner_now_ms(r->context));
    delivery_counts_add_latency(counts, &r->context->latencies,
                                counts->delivered - delivered_before, waited_ms);
    runner_wake(r);
}

static void end_call(struct target_call *call, const struct call_result *result) {
    struct runner *r = call->runner;
    settle(call, result);
    if (call->link.data)
        g_queue_unlink(&r->calls, &call->link);
    r->body_bytes -= call->bytes;
    free_call(call);
}

static void on_done(struct shipment *s, const struct call_result *result) {
    end_call(CONTAINER_OF(s, struct target_call, shipment), result);
}

void runner_cancel_packing(struct runner *r) {
    struct target_call *call = g_steal_pointer(&r->next_call);
    if (!call)
        return;
    dispatcher_settle(&r->subscription.dispatcher, call->batch,
                      &(struct call_result){.verdict = CALL_PUT_OFF}, runner_now_ms(r->context));
    call->runner = NULL;
    call->packing.is_called_off = true;
    if (call->is_packed)
        free_call(call);
}

void runner_cancel_calls(struct runner *r) {
    runner_cancel_packing(r);
    for (struct target_call *call; (call = g_queue_peek_head(&r->calls));) {
        shipment_cancel(&call->shipment);
        end_call(call, &(struct call_result){.verdict = CALL_NOT_MADE});
    }
}

static void on_packed(struct packing *packing) {
    struct target_call *call = CONTAINER_OF(packing, struct target_call, packing);
    call->is_packed = true;
    if (call->runner)
        runner_wake(call->runner);
    else
        free_call(call);
}

void runner_pack(struct runner *r, struct batch *batch) {
    struct subscription *s = &r->subscription;
    struct filter_version version = subscriber_version_at(s->record, batch->call.first_offset);
    if (!r->plan || r->plan->version != version.first_offset) {
        g_clear_pointer(&r->plan, plan_unref);
        r->plan = plan_new(s->subscriber, &version);
    }
    struct target_call *call = r->next_call = g_new0(struct target_call, 1);
    call->runner = r;
    call->batch = batch;
    call->packing.packers = &r->context->packers;
    call->packing.plan = g_rc_box_acquire(r->plan);
    call->packing.on_packed = on_packed;
    size_t bytes = 0;
    for (size_t i = 0; i < batch->count; i++)
        bytes += batch->parcels[i]->record.body.size;
    budget_hold(BUDGET_CALLS, &call->held_bytes, CALL_COPIES * bytes);
    call->is_packed = packing_start(&call->packing, batch, &s->view);
}

bool runner_is_packed(const struct runner *r) {
    return r->next_call->is_packed;
}

/* Takes the events that will not go out of the batch. False if that ends it. */
static bool load(struct target_call *call) {
    struct runner *r = call->runner;
    const struct packing *p = &call->packing;
    struct batch *batch = call->batch;
    struct shipment *s = &call->shipment;
    *s = (struct shipment){
        .context = &r->context->targets,
        .subscriber = p->plan->subscriber,
        .view = &r->subscription.view,
        .type = p->plan->type,
        .items = p->items,
        .is_array = r->subscription.dispatcher.policy.batch_size > 1,
        .on_done = on_done,
        .memo = recipe_has_parameters(&p->plan->recipe) ? NULL : &p->plan->memo,
        .is_raw = !recipe_transforms(&p->plan->recipe) && !p->plan->recipe.adds_metadata,
    };
    for (size_t i = 0; i < p->count; i++) {
        struct parcel *parcel = batch->parcels[i];
        parcel->transformed = NULL;
        parcel->refusal = p->items[i].failure;
        parcel->is_left_out = !p->items[i].invoke;
        if (parcel->is_left_out)
            continue;
        s->items[s->count] = p->items[i];
        s->items[s->count++].record = &parcel->record;
    }
    if (s->count < p->count &&
        !dispatcher_trim(&r->subscription.dispatcher, batch, runner_now_ms(r->context)))
        return false;
    s->attempt = batch->parcels[0]->attempts.count + 1;
    return true;
}

void runner_end_forward(struct runner *r, const struct call_result *result) {
    end_call(g_steal_pointer(&r->forward), result);
}

void runner_drop_forward(struct runner *r) {
    struct target_call *call = g_steal_pointer(&r->forward);
    g_free(call->batch);
    free_call(call);
}

static void count_bytes(struct target_call *call, size_t bytes) {
    call->bytes = bytes;
    call->runner->body_bytes += bytes;
    budget_hold(BUDGET_CALLS, &call->held_bytes, MAX(call->held_bytes, CALL_COPIES * bytes));
    struct packing *p = &call->packing;
    budget_hold(BUDGET_CALLS, &p->held_bytes, MIN(p->held_bytes, p->made_bytes));
}

struct batch *runner_send(struct runner *r) {
    struct target_call *call = g_steal_pointer(&r->next_call);
    struct shipment *s = &call->shipment;
    struct call_result failure = call->packing.failure;
    if (!call->packing.screening && !load(call)) {
        free_call(call);
    } else if (failure.code) {
        end_call(call, &failure);
    } else if (!s->type->write) {
        call->link.data = call;
        g_queue_push_tail_link(&r->calls, &call->link);
        count_bytes(call, MAX(call->packing.bytes, call->packing.made_bytes) +
                              s->items->invoke->universal.input.size);
        call->stake = stake_take(r->tenancy, &r->subscription.dispatcher.pacer,
                                 call->held_bytes + call->packing.held_bytes);
        s->type->send(s);
    } else if (s->type->write(s, &r->save.command, &failure)) {
        r->forward = call;
        count_bytes(call, r->save.command.size);
        return call->batch;
    } else if (shipment_awaits_screening(s)) {
        buffer_free(&r->save.command);
        r->next_call = call;
        call->is_packed = false;
        packing_finish_screening(&call->packing, &s->screening);
    } else {
        buffer_free(&r->save.command);
        end_call(call, &failure);
    }
    return NULL;
}
