#include "broker/delivery/runner.h"

#include "base/budget.h"
#include "base/limits.h"
#include "broker/state/account.h"
#include "broker/targets/forward.h"

/* Saves come further apart when there are many to make, or much to save. */
#define SAVE_EVERY_MS 100
#define SAVES_PER_MS 2
#define SAVED_EVENTS_PER_MS 100

/* What a subscriber may have in flight even when its loop is at its limit. */
#define CALLS_MIN 4

/* Calls can use up their memory or descriptors while targets hang. With half of either in use, a
 * subscriber may have the first allowance in flight, or else one call. With three quarters, it may
 * have one call within the second allowance, unless its target is down; or any one call, if its
 * account has no other. */
#define FIRST_ALLOWANCE_BYTES (256 * KiB)
#define SECOND_ALLOWANCE_BYTES (64 * KiB)
/* It is asked again further apart when many may be asking. */
#define ROOM_RETRY_MS 20
#define ROOM_RETRIES_PER_MS 20
#define LEASE_RETRY_MS 50
#define HOLD_RETRY_MS 250
#define CALLING_MS_PER_TURN 2
/* Replies are read between turns. So a quick target gets by with a few connections, whose memory
 * stays in the processor's cache. */
#define CALLS_PER_TURN 8

void runner_wake(struct runner *r) {
    if (r->due_link.data)
        return;
    r->due_link.data = r;
    g_queue_push_tail_link(&r->context->due, &r->due_link);
}

static void on_timer(uv_timer_t *timer) {
    runner_wake(CONTAINER_OF(timer, struct runner, timer));
}

static void on_closed(uv_handle_t *timer) {
    struct runner *r = CONTAINER_OF(timer, struct runner, timer);
    r->context->runner_count--;
    g_free(r);
}

static void end_visits(GSList **visits, bool is_saved) {
    for (const GSList *link = *visits; link; link = link->next) {
        struct visit *visit = link->data;
        visit->is_saved = is_saved;
        loop_post(visit->loop, &visit->done);
    }
    g_clear_slist(visits, NULL);
}

static void set_save_due(struct runner *r, int64_t due_ms) {
    r->context->busy_count += (due_ms != NEVER) - (r->save_due_ms != NEVER);
    r->save_due_ms = due_ms;
}

static void on_saved(struct proposal *save) {
    struct runner *r = CONTAINER_OF(save, struct runner, save);
    bool is_saved = save->outcome.error.code == 0;
    r->is_saving = false;
    end_visits(&r->save_visits, is_saved);
    if (r->is_freed) {
        uv_close((uv_handle_t *)&r->timer, on_closed);
        return;
    }
    r->save_was_refused = !is_saved && !r->forward;
    subscription_end_save(&r->subscription, is_saved);
    if (r->forward) {
        struct call_result result = forward_result(&save->outcome.error);
        if (save->outcome.error.code == FAULT_THROTTLING)
            subscription_note_error(&r->subscription, "THROTTLING", save->outcome.error.text,
                                    runner_now_ms(r->context));
        runner_end_forward(r, &result);
    }
    runner_wake(r);
}

/* The command has been started. */
static void start_save(struct runner *r, const struct batch *forwarded) {
    subscription_begin_save(&r->subscription, forwarded, &r->save.command);
    r->save_visits = g_steal_pointer(&r->next_save_visits);
    r->is_saving = true;
    set_save_due(r, NEVER);
    committer_propose(r->context->committer, &r->save);
}

static bool is_past(const struct runner *r, const struct target_type *type, unsigned eighths) {
    const struct runner_context *context = r->context;
    return budget_is_past(BUDGET_CALLS, eighths) ||
           (!type->write && 4 * http_client_posts_in_progress(context->targets.client) >=
                                eighths * context->calls_max);
}

static bool has_room_for_a_call(const struct runner *r, const struct target_type *type) {
    const struct dispatcher *d = &r->subscription.dispatcher;
    if (d->window.parcels.length == 0)
        return true;
    if (!type->write && !tenancy_has_room(r->tenancy, &d->pacer))
        return false;
    if (!is_past(r, type, 4))
        return true;
    size_t batch_bytes = d->window.bytes / d->window.parcels.length *
                         MIN(d->policy.batch_size, d->window.parcels.length);
    if (!is_past(r, type, 6))
        return r->calls.length == 0 || (r->calls.length < CALLS_MIN &&
                                        r->body_bytes + batch_bytes <= FIRST_ALLOWANCE_BYTES);
    return !is_past(r, type, 8) && r->calls.length == 0 &&
           (tenancy_is_empty(r->tenancy) ||
            (!d->pacer.is_down && (type->write || batch_bytes <= SECOND_ALLOWANCE_BYTES)));
}

static const struct call_result undecided = {
    .verdict = CALL_HOPELESS,
    .code = "FILTER_UNDECIDED",
    .cause = "the event repeats keys in too many arrays for the filter to be decided",
};

/* After a change of target, the calls to the old kind end first. */
static bool may_call(const struct runner *r, const struct target_type *type) {
    const struct runner_context *context = r->context;
    if (type->write)
        return !r->is_saving && r->calls.length == 0;
    return !r->forward &&
           (r->calls.length < CALLS_MIN ||
            http_client_posts_in_progress(context->targets.client) < context->calls_max);
}

static bool is_metered(const struct runner *r) {
    g_autoptr(Resource) account = catalog_find_account(r->context->targets.catalog,
                                                       r->subscription.subscriber->record.account);
    return account && account->record.tenant.quotas.events_per_second.value > 0;
}

/* Returns when more may be due. If that is NEVER because of a limit here, then a packing, a call or
 * a save is in progress, whose end wakes the runner. */
static int64_t start_calls(struct runner *r, int64_t now_ms) {
    struct runner_context *context = r->context;
    struct subscription *s = &r->subscription;
    const struct target_type *type = subscriber_target_type(s->record);
    if (!committer_holds_lease(context->committer)) /* Another node may be delivering. */
        return now_ms + LEASE_RETRY_MS;
    if (s->subscriber->log->is_locked ||
        account_hold(context->targets.catalog, s->subscriber->record.account))
        return now_ms + HOLD_RETRY_MS;
    if (type->batch_unseen > PUBLISH_ENTRIES_MAX &&
        s->dispatcher.window.ready_count > PUBLISH_ENTRIES_MAX)
        subscription_set_metered(s, is_metered(r));
    int64_t end_ms = clock_steady_ms() + CALLING_MS_PER_TURN;
    guint calls_max = r->calls.length + CALLS_PER_TURN;
    while (r->calls.length < calls_max && clock_steady_ms() < end_ms) {
        if (!may_call(r, type) || (r->next_call && !runner_is_packed(r)))
            return NEVER;
        if (!r->next_call && !has_room_for_a_call(r, type))
            return now_ms + ROOM_RETRY_MS + (int64_t)context->runner_count / ROOM_RETRIES_PER_MS;
        int64_t turn_ms =
            type->next_call_ms ? type->next_call_ms(&context->targets, s->subscriber) : 0;
        if (turn_ms && turn_ms > clock_steady_ms())
            return MAX(now_ms + 1, turn_ms + context->clock_offset_ms);
        if (r->next_call) {
            const struct batch *forwarded = runner_send(r);
            if (forwarded)
                start_save(r, forwarded);
            continue;
        }
        int64_t due_ms;
        struct batch *batch = subscription_take(s, now_ms, &due_ms);
        if (!batch)
            return due_ms;
        if (!subscription_load(s, batch, now_ms))
            return MAX(now_ms, s->read_again_ms);
        if (batch->parcels[0]->is_undecided)
            dispatcher_settle(&s->dispatcher, batch, &undecided, now_ms);
        else
            runner_pack(r, batch);
    }
    return now_ms;
}

static int64_t consider_save(struct runner *r, int64_t now_ms) {
    const struct subscription *s = &r->subscription;
    if (r->is_saving || !subscription_is_restored(s))
        return NEVER;
    if (s->is_dirty && !(r->is_draining && r->save_was_refused)) {
        int64_t gap_ms = SAVE_EVERY_MS + (int64_t)r->context->busy_count / SAVES_PER_MS +
                         s->dispatcher.window.parcels.length / SAVED_EVENTS_PER_MS;
        bool is_awaited =
            s->failures->len >= UNSAVED_FAILURES_MAX / 2 || s->dispatcher.held.length > 0;
        bool is_urgent =
            (r->is_draining && r->calls.length == 0) || (is_awaited && !r->save_was_refused);
        set_save_due(r, MIN(r->save_due_ms, is_urgent ? now_ms : now_ms + gap_ms));
    }
    if (r->save_due_ms > now_ms && !r->next_save_visits)
        return r->save_due_ms;
    command_write(&r->save.command, COMMAND_PROGRESS, NULL);
    start_save(r, NULL);
    return NEVER;
}

void runner_advance(struct runner *r) {
    struct subscription *s = &r->subscription;
    int64_t now_ms = runner_now_ms(r->context);
    int64_t due_ms = NEVER;
    if (!r->is_draining) {
        due_ms = subscription_read(s, now_ms);
        runner_fetch_redrives(r, now_ms);
        int64_t call_ms = start_calls(r, now_ms);
        due_ms = MIN(due_ms, call_ms);
        if (!s->feed && subscription_wants_events(s, now_ms, &due_ms))
            feeder_join(r->feeder, s);
    }
    int64_t save_ms = consider_save(r, now_ms);
    due_ms = MIN(due_ms, save_ms);

    if (due_ms <= now_ms)
        runner_wake(r);
    else if (due_ms == NEVER)
        uv_timer_stop(&r->timer);
    else
        uv_timer_start(&r->timer, on_timer, due_ms - now_ms, 0);
}

struct runner *runner_new(struct runner_context *context, struct feeder *feeder,
                          struct resource *subscriber, struct slice cursor) {
    struct runner *r = g_new0(struct runner, 1);
    r->context = context;
    r->feeder = feeder;
    r->tenancy = tenancy_of(subscriber->record.account);
    r->save.loop = context->loop;
    r->save.term = context->term;
    r->save.on_done = on_saved;
    r->save_due_ms = NEVER;
    r->redrive_end_offset = OFFSET_NONE;
    subscription_init(&r->subscription, &feeder->context, subscriber, cursor, g_random_int());
    uv_timer_init(&context->loop->uv, &r->timer);
    context->runner_count++;
    runner_wake(r);
    return r;
}

void runner_free(struct runner *r) {
    runner_cancel_calls(r);
    runner_abandon_fetch(r);
    end_visits(&r->next_save_visits, false);
    set_save_due(r, NEVER);
    if (r->due_link.data)
        g_queue_unlink(&r->context->due, &r->due_link);
    if (r->forward)
        runner_drop_forward(r);
    feeder_leave(r->feeder, &r->subscription);
    subscription_free(&r->subscription);
    g_clear_pointer(&r->plan, plan_unref);
    uv_timer_stop(&r->timer);
    r->is_freed = true;
    if (!r->is_saving)
        uv_close((uv_handle_t *)&r->timer, on_closed);
}

void runner_update(struct runner *r, struct resource *subscriber) {
    struct subscription *s = &r->subscription;
    if (!slice_equal(subscriber->record.subscriber.definition.invoke.target_arn,
                     s->record->definition.invoke.target_arn)) {
        /* Nothing learned about the old target holds for the new one. */
        runner_cancel_calls(r);
        pacer_reset(&s->dispatcher.pacer);
    }
    runner_cancel_packing(r);
    feeder_leave(r->feeder, s);
    subscription_update(s, subscriber);
    g_clear_pointer(&r->plan, plan_unref);
    runner_wake(r);
}

void runner_visit(struct runner *r, struct visit *visit) {
    struct subscription *s = r && !r->is_draining ? &r->subscription : NULL;
    if (s && (!subscription_is_restored(s) || subscription_has_expired(s))) {
        (void)subscription_read(s, runner_now_ms(r->context));
        runner_wake(r);
    }
    if (visit->inspect(visit, s, s ? runner_now_ms(r->context) : 0) && s &&
        subscription_is_restored(s)) {
        r->next_save_visits = g_slist_prepend(r->next_save_visits, visit);
        runner_wake(r);
    } else {
        loop_post(visit->loop, &visit->done);
    }
}

void runner_save_frontier(struct runner *r, int64_t due_ms) {
    if (subscription_has_expired(&r->subscription))
        runner_wake(r);
    if (subscription_frontier(&r->subscription) == r->subscription.saved_frontier)
        return;
    set_save_due(r, MIN(r->save_due_ms, due_ms));
    runner_wake(r);
}

void runner_drain(struct runner *r) {
    struct subscription *s = &r->subscription;
    r->is_draining = true;
    runner_cancel_packing(r);
    r->save_was_refused = false;
    feeder_leave(r->feeder, s);
    s->is_dirty |= subscription_frontier(s) != s->saved_frontier;
    runner_wake(r);
}

bool runner_is_idle(const struct runner *r) {
    return r->calls.length == 0 && !r->is_saving && !r->due_link.data;
}
