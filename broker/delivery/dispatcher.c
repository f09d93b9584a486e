#include "broker/delivery/dispatcher.h"

#include <stdlib.h>

void dispatcher_init(struct dispatcher *d, unsigned seed) {
    *d = (struct dispatcher){.seed = seed};
    window_init(&d->window);
}

void dispatcher_free(struct dispatcher *d) {
    g_queue_clear(&d->held);
    window_free(&d->window);
}

void dispatcher_configure(struct dispatcher *d, const struct dispatch_policy *policy) {
    d->policy = *policy;
    pacer_configure(&d->pacer, &(struct pacer_settings){policy->calls_max, policy->calls_per_second,
                                                        !policy->limits_are_given});
    d->window.moving_events_max =
        MIN(WINDOW_MOVING_EVENTS, MAX(4 * policy->batch_size * policy->calls_max, 1024));
}

static void wake_until(struct dispatcher *d, int64_t time_ms) {
    for (struct lane *lane; (lane = window_first_waiting(&d->window)) && lane->due_ms <= time_ms;)
        window_schedule(&d->window, lane, 0);
}

void dispatcher_retry_now(struct dispatcher *d) {
    wake_until(d, NEVER);
    d->pacer.probe_ms = 0;
}

void dispatcher_retry_listed(struct dispatcher *d, uint64_t first_offset, uint64_t end_offset) {
    for (GSequenceIter *at = g_sequence_get_begin_iter(d->window.waiting);
         !g_sequence_iter_is_end(at);) {
        struct lane *lane = g_sequence_get(at);
        at = g_sequence_iter_next(at);
        const struct parcel *p = lane->first;
        if (p->listing == LISTING_RETRYING && p->record.offset >= first_offset &&
            p->record.offset < end_offset)
            window_schedule(&d->window, lane, 0);
    }
    d->pacer.probe_ms = 0;
}

static bool has_room(const struct dispatcher *d, const struct batch *batch, size_t bytes,
                     const struct parcel *p) {
    if (batch->count == 0)
        return true;
    const struct parcel *first = batch->parcels[0];
    return batch->count < d->policy.batch_size && bytes + p->record.body.size <= BATCH_BYTES_MAX &&
           !p->goes_alone && !first->goes_alone && p->version == first->version;
}

static int compare_offsets(const void *a, const void *b) {
    return COMPARE((*(struct parcel *const *)a)->record.offset,
                   (*(struct parcel *const *)b)->record.offset);
}

static struct batch *gather(struct dispatcher *d, int64_t now_ms) {
    struct window *w = &d->window;
    struct batch *batch =
        g_malloc(sizeof *batch + MIN(w->ready_count, d->policy.batch_size) * sizeof(void *));
    batch->count = 0;
    size_t bytes = 0;
    bool is_sorted = true;
    for (struct lane *lane;
         (lane = g_queue_peek_head(&w->ready)) && has_room(d, batch, bytes, lane->first);) {
        window_unschedule(w, lane);
        is_sorted &= batch->count == 0 ||
                     batch->parcels[batch->count - 1]->record.offset < lane->first->record.offset;
        for (struct parcel *p = lane->first; p && has_room(d, batch, bytes, p);
             p = p->next_in_lane) {
            batch->parcels[batch->count++] = p;
            bytes += p->record.body.size;
            p->in_flight = true;
            lane->in_batch++;
        }
    }
    ASSERT(batch->count > 0);
    if (!is_sorted)
        qsort(batch->parcels, batch->count, sizeof(void *), compare_offsets);
    const struct parcel *first = batch->parcels[0];
    batch->call = (struct paced_call){now_ms, first->record.offset, first->attempts.count > 0};
    return batch;
}

/* If bad events are all that is wrong, the newest untried one is the likeliest to show it. */
static void prefer_untried(struct window *w) {
    const struct lane *first = g_queue_peek_head(&w->ready);
    for (GList *link = w->ready.tail; link && first->first->goes_alone; link = link->prev) {
        if (!((const struct lane *)link->data)->first->goes_alone) {
            g_queue_unlink(&w->ready, link);
            g_queue_push_head_link(&w->ready, link);
            return;
        }
    }
}

struct batch *dispatcher_take(struct dispatcher *d, int64_t now_ms, bool hurry,
                              int64_t *ret_due_ms) {
    const struct window *w = &d->window;
    wake_until(d, now_ms);
    int64_t due_ms = NEVER;
    if (w->ready_count >= d->policy.batch_size || (w->ready_count > 0 && hurry))
        due_ms = now_ms;
    else if (w->ready_count > 0)
        due_ms = w->ready_since_ms + d->policy.batch_window_ms;
    const struct lane *waiting = window_first_waiting(w);
    if (waiting)
        due_ms = MIN(due_ms, waiting->due_ms);
    if (due_ms <= now_ms)
        due_ms = pacer_next_call_ms(&d->pacer, now_ms);

    *ret_due_ms = due_ms;
    if (due_ms > now_ms)
        return NULL;
    if (d->pacer.is_down)
        prefer_untried(&d->window);
    pacer_start_call(&d->pacer, now_ms);
    return gather(d, now_ms);
}

/* Counts a failed attempt. */
static enum fate judge(const struct dispatcher *d, struct parcel *p, const struct batch *batch,
                       enum call_verdict verdict, int64_t now_ms) {
    struct attempts *attempts = &p->attempts;
    bool is_excused =
        verdict == CALL_UNREACHABLE || (d->pacer.is_down && d->policy.limits_are_given);
    if (attempts->count++ == attempts->excused)
        attempts->first_ms = batch->call.started_ms;
    attempts->excused += is_excused;
    p->goes_alone |= verdict != CALL_UNREACHABLE;

    /* Any one event may be why a batch failed, so each must fail alone before it is given up. */
    if (is_excused || batch->count > 1)
        return FATE_RETRIED;
    if (verdict == CALL_HOPELESS)
        return FATE_GIVEN_UP;
    if (attempts->count - attempts->excused <= d->policy.retries_max &&
        now_ms - attempts->first_ms < d->policy.age_max_ms)
        return FATE_RETRIED;
    bool may_end = d->policy.limits_are_given || p->listing == LISTING_REDRIVING ||
                   (p->lane->key == 0 && d->pacer.success_ms > attempts->first_ms);
    return may_end ? FATE_GIVEN_UP : FATE_LISTED;
}

static int64_t retry_time(const struct dispatcher *d, const struct attempts *attempts,
                          const struct call_result *result, double jitter, int64_t now_ms) {
    if (result->verdict == CALL_HOPELESS)
        return 0;
    unsigned doublings = CLAMP(attempts->count - attempts->excused, 1, 20) - 1;
    int64_t backoff_ms = MIN((int64_t)BACKOFF_FIRST_MS << doublings, BACKOFF_MAX_MS);
    int64_t due_ms = now_ms + MAX((int64_t)((double)backoff_ms * jitter), result->retry_after_ms);
    int64_t last_ms = attempts->first_ms + d->policy.age_max_ms;
    return d->policy.limits_are_given && last_ms > now_ms ? MIN(due_ms, last_ms) : due_ms;
}

/* An outage ages no event. */
static void end_outage(struct dispatcher *d, int64_t now_ms) {
    for (const GList *link = d->window.parcels.head; link; link = link->next) {
        struct parcel *p = link->data;
        if (p->attempts.count > 0)
            p->attempts.first_ms = now_ms;
    }
    dispatcher_retry_now(d);
}

static void hold(struct dispatcher *d, struct parcel *p) {
    p->listing = LISTING_FAILED;
    p->is_held = true;
    g_queue_push_tail(&d->held, p);
}

void dispatcher_settle(struct dispatcher *d, struct batch *batch, const struct call_result *result,
                       int64_t now_ms) {
    enum call_verdict verdict = result->verdict;
    bool was_down = d->pacer.is_down;
    pacer_end_call(&d->pacer, &batch->call, verdict,
                   d->window.ready_count >= d->policy.batch_size &&
                       d->pacer.limit < 2.0 * d->pacer.in_flight,
                   now_ms);
    if (was_down && !d->pacer.is_down)
        end_outage(d, now_ms);

    double jitter = verdict == CALL_SUCCEEDED ? 0 : 0.75 + 0.25 * rand_r(&d->seed) / RAND_MAX;
    for (size_t i = 0; i < batch->count; i++) {
        struct parcel *p = batch->parcels[i];
        struct lane *lane = p->lane;
        enum fate fate = verdict == CALL_SUCCEEDED      ? FATE_DELIVERED
                         : p->listing == LISTING_FAILED ? FATE_GIVEN_UP
                         : verdict == CALL_NOT_MADE     ? FATE_RETRIED
                                                        : judge(d, p, batch, verdict, now_ms);
        p->in_flight = false;
        if (verdict != CALL_NOT_MADE)
            d->on_fate(d, p, fate, batch, result, now_ms);
        if (fate == FATE_GIVEN_UP && lane->key && p->listing < LISTING_REDRIVING)
            hold(d, p);
        bool is_over = (fate == FATE_DELIVERED || fate == FATE_GIVEN_UP) && !p->is_held;
        if ((is_over && !window_remove(&d->window, p)) || --lane->in_batch > 0)
            continue;
        bool must_wait = verdict != CALL_SUCCEEDED && lane->first && (!is_over || batch->count > 1);
        window_schedule(&d->window, lane,
                        must_wait ? retry_time(d, &lane->first->attempts, result, jitter, now_ms)
                                  : 0);
    }
    g_free(batch);
}

void dispatcher_give_up(struct dispatcher *d, struct parcel *p) {
    hold(d, p);
    window_unschedule(&d->window, p->lane);
}

void dispatcher_release(struct dispatcher *d, size_t count) {
    while (count-- > 0) {
        struct parcel *p = g_queue_pop_head(&d->held);
        struct lane *lane = p->lane;
        p->is_held = false;
        if (!p->in_flight && window_remove(&d->window, p))
            window_schedule(&d->window, lane, 0);
    }
}
