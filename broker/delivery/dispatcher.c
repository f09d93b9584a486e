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
    size_t per_call = MIN(16 * policy->batch_size, 2048); /* Each forward's cursor walks them. */
    d->window.moving_events_max = CLAMP(per_call * policy->calls_max, 1024, WINDOW_MOVING_EVENTS);
}

static void wake_until(struct dispatcher *d, int64_t time_ms) {
    for (struct lane *lane; (lane = window_first_waiting(&d->window)) && lane->due_ms <= time_ms;)
        window_schedule(&d->window, lane, 0);
}

void dispatcher_retry_now(struct dispatcher *d) {
    wake_until(d, NEVER);
    pacer_probe_now(&d->pacer);
}

static bool is_listed_in(const struct parcel *p, uint64_t first_offset, uint64_t end_offset) {
    return p->listing == LISTING_RETRYING && p->record.offset >= first_offset &&
           p->record.offset < end_offset;
}

void dispatcher_retry_listed(struct dispatcher *d, uint64_t first_offset, uint64_t end_offset) {
    for (const GList *link = d->window.parcels.head; link; link = link->next) {
        struct parcel *p = link->data;
        p->is_undecided &= !is_listed_in(p, first_offset, end_offset); /* A user has decided. */
    }
    for (GSequenceIter *at = g_sequence_get_begin_iter(d->window.waiting);
         !g_sequence_iter_is_end(at);) {
        struct lane *lane = g_sequence_get(at);
        at = g_sequence_iter_next(at);
        if (is_listed_in(lane->first, first_offset, end_offset))
            window_schedule(&d->window, lane, 0);
    }
    pacer_probe_now(&d->pacer);
}

static bool has_room(const struct dispatcher *d, const struct batch *batch, size_t bytes,
                     const struct parcel *p) {
    if (batch->count == 0)
        return true;
    const struct parcel *first = batch->parcels[0];
    return batch->count < d->policy.batch_size && bytes + p->record.body.size <= BATCH_BYTES_MAX &&
           !p->goes_alone && !first->goes_alone && p->version == first->version;
}

static void add_to_batch(struct window *w, struct batch *batch, size_t *bytes, struct parcel *p) {
    window_unschedule(w, p->lane);
    batch->parcels[batch->count++] = p;
    *bytes += p->record.body.size;
    p->in_flight = true;
    p->lane->in_batch++;
    __builtin_prefetch(p->record.body.data); /* Packing is next. */
}

/* As few lanes as will fill the batch, which leaves the most for other calls. */
static void gather_lanes(struct dispatcher *d, struct batch *batch) {
    size_t bytes = 0;
    for (struct lane *lane;
         (lane = g_queue_peek_head(&d->window.ready)) && has_room(d, batch, bytes, lane->first);) {
        for (struct parcel *p = lane->first; p && has_room(d, batch, bytes, p);
             p = d->policy.takes_one_per_lane ? NULL : p->next_in_lane)
            add_to_batch(&d->window, batch, &bytes, p);
    }
}

/* With one call at a time there is nothing to leave for others, so events go as they came. */
static void gather_oldest(struct dispatcher *d, struct batch *batch, size_t count_max) {
    size_t bytes = 0;
    for (const GList *link = d->window.parcels.head; link && batch->count < count_max;
         link = link->next) {
        struct parcel *p = link->data;
        if (!p->lane->is_ready && (p->lane->in_batch == 0 || d->policy.takes_one_per_lane))
            continue;
        if (!has_room(d, batch, bytes, p))
            break;
        add_to_batch(&d->window, batch, &bytes, p);
    }
}

/* By offset. With qsort(), this would be a twentieth of what an event costs to deliver. */
static void sort_batch(struct batch *batch) {
    struct parcel **parcels = batch->parcels;
    uint64_t varying = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < batch->count; i++) {
        varying |= parcels[i]->record.offset ^ parcels[0]->record.offset;
        is_sorted &= parcels[i]->record.offset > parcels[i - 1]->record.offset;
    }
    if (is_sorted)
        return;
    g_autofree struct parcel **before = g_new(struct parcel *, batch->count);
    for (unsigned shift = 0; varying > 0; varying >>= 8, shift += 8) {
        uint32_t places[256 + 1] = {0};
        for (size_t i = 0; i < batch->count; i++) {
            before[i] = parcels[i];
            places[(uint8_t)(parcels[i]->record.offset >> shift) + 1]++;
        }
        for (size_t digit = 1; digit < 256; digit++)
            places[digit] += places[digit - 1];
        for (size_t i = 0; i < batch->count; i++)
            parcels[places[(uint8_t)(before[i]->record.offset >> shift)]++] = before[i];
    }
}

static struct batch *gather(struct dispatcher *d, int64_t now_ms) {
    size_t count_max = MIN(d->window.ready_count, d->policy.batch_size);
    struct batch *batch = g_malloc(sizeof *batch + count_max * sizeof(void *));
    batch->count = 0;
    if (d->policy.calls_max == 1 && !d->pacer.is_down)
        gather_oldest(d, batch, count_max);
    else
        gather_lanes(d, batch);
    ASSERT(batch->count > 0);

    sort_batch(batch);
    const struct parcel *first = batch->parcels[0];
    batch->call = (struct paced_call){now_ms, first->record.offset, first->attempts.count > 0,
                                      first->goes_alone};
    return batch;
}

/* Returns when a probe may go, with its lane first among those that are ready. If bad events are
 * all that is wrong, the newest event that is not a suspect is the likeliest to show it. */
static int64_t pick_probe(struct dispatcher *d, int64_t now_ms) {
    GQueue *ready = &d->window.ready;
    int64_t other_ms = pacer_next_call_ms(&d->pacer, false, now_ms);
    if (!((const struct lane *)ready->head->data)->first->goes_alone)
        return other_ms;
    int64_t suspect_ms = pacer_next_call_ms(&d->pacer, true, now_ms);
    for (GList *link = ready->tail; link && other_ms <= suspect_ms; link = link->prev) {
        if (((const struct lane *)link->data)->first->goes_alone)
            continue;
        if (other_ms <= now_ms) {
            g_queue_unlink(ready, link);
            g_queue_push_head_link(ready, link);
        }
        return other_ms;
    }
    return suspect_ms;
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
    if (due_ms <= now_ms)
        due_ms =
            d->pacer.is_down ? pick_probe(d, now_ms) : pacer_next_call_ms(&d->pacer, false, now_ms);

    *ret_due_ms = MIN(due_ms, waiting ? waiting->due_ms : NEVER);
    if (due_ms > now_ms)
        return NULL;
    struct batch *batch = gather(d, now_ms);
    pacer_start_call(&d->pacer, &batch->call);
    return batch;
}

/* Counts a failed attempt. */
static enum fate judge(const struct dispatcher *d, struct parcel *p, const struct batch *batch,
                       const struct call_result *result, int64_t now_ms) {
    enum call_verdict verdict = result->verdict;
    struct attempts *attempts = &p->attempts;
    bool is_excused = d->pacer.is_down && verdict != CALL_HOPELESS;
    if (attempts->count++ == attempts->excused)
        attempts->first_ms = batch->call.started_ms;
    attempts->excused += is_excused;
    p->goes_alone |= verdict != CALL_UNREACHABLE && !p->refusal;

    /* Any one event may be why a batch failed, so each must fail alone before it is given up. */
    if (is_excused || (batch->count > 1 && !p->refusal))
        return FATE_RETRIED;
    bool may_end = d->policy.limits_are_given || p->listing == LISTING_REDRIVING;
    if (verdict == CALL_HOPELESS)
        return may_end || p->lane->key == 0 || result->leaves_no_gap ? FATE_GIVEN_UP : FATE_LISTED;
    if (attempts->count - attempts->excused <= d->policy.retries_max &&
        now_ms - attempts->first_ms < d->policy.age_max_ms)
        return FATE_RETRIED;
    may_end |= p->lane->key == 0 && d->pacer.success_ms > attempts->first_ms;
    return may_end ? FATE_GIVEN_UP : FATE_LISTED;
}

static int64_t retry_time(const struct dispatcher *d, const struct parcel *p,
                          const struct call_result *result, double jitter, int64_t now_ms) {
    if (result->verdict == CALL_HOPELESS && p->listing != LISTING_RETRYING)
        return 0;
    const struct attempts *attempts = &p->attempts;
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
}

static void hold(struct dispatcher *d, struct parcel *p) {
    p->listing = LISTING_FAILED;
    p->is_held = true;
    g_queue_push_tail(&d->held, p);
}

static void let_go(struct dispatcher *d, struct parcel *p) {
    p->in_flight = p->is_left_out = false;
    p->refusal = NULL;
    window_lighten(&d->window, p);
    if (--p->lane->in_batch == 0)
        window_schedule(&d->window, p->lane, 0);
}

static void settle_parcel(struct dispatcher *d, const struct batch *batch, struct parcel *p,
                          const struct call_result *result, double jitter, int64_t now_ms) {
    enum call_verdict verdict = result->verdict;
    struct lane *lane = p->lane;
    bool was_made = verdict < CALL_NOT_MADE;
    bool was_alone = batch->count == 1 || p->refusal;
    enum fate fate = verdict == CALL_SUCCEEDED      ? FATE_DELIVERED
                     : p->listing == LISTING_FAILED ? FATE_GIVEN_UP
                     : was_made                     ? judge(d, p, batch, result, now_ms)
                                                    : FATE_RETRIED;
    p->in_flight = p->is_left_out = lane->has_refusal = false;
    if (was_made)
        d->on_fate(d, p, fate, batch, result, now_ms);
    p->refusal = NULL;
    p->transformed = NULL;
    if (fate == FATE_GIVEN_UP && lane->key && p->listing < LISTING_REDRIVING)
        hold(d, p);
    bool is_over = (fate == FATE_DELIVERED || fate == FATE_GIVEN_UP) && !p->is_held;
    if (!is_over)
        window_lighten(&d->window, p);
    if ((is_over && !window_remove(&d->window, p)) || --lane->in_batch > 0)
        return;
    bool must_wait = verdict != CALL_SUCCEEDED && verdict != CALL_PUT_OFF && lane->first &&
                     (!is_over || !was_alone);
    window_schedule(&d->window, lane,
                    must_wait ? retry_time(d, lane->first, result, jitter, now_ms) : 0);
}

static double draw_jitter(struct dispatcher *d) {
    return 0.75 + 0.25 * rand_r(&d->seed) / RAND_MAX;
}

/* Lets go of those that are left out and have no refusal. */
static void drop_left_out(struct dispatcher *d, struct batch *batch) {
    size_t count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        struct parcel *p = batch->parcels[i];
        if (p->is_left_out && !p->refusal)
            let_go(d, p);
        else
            batch->parcels[count++] = p;
    }
    batch->count = count;
}

bool dispatcher_trim(struct dispatcher *d, struct batch *batch, int64_t now_ms) {
    for (size_t i = 0; i < batch->count; i++) {
        struct parcel *p = batch->parcels[i];
        if (p != p->lane->first)
            p->refusal = NULL;
    }
    drop_left_out(d, batch);
    size_t count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        struct parcel *p = batch->parcels[i];
        if (p->is_left_out)
            settle_parcel(d, batch, p, p->refusal, draw_jitter(d), now_ms);
        else
            batch->parcels[count++] = p;
    }
    batch->count = count;
    if (count == 0)
        dispatcher_settle(d, batch, &(struct call_result){.verdict = CALL_PUT_OFF}, now_ms);
    return count > 0;
}

/* A call whose entries were all refused is no sign of health, whatever its status. */
static void tell_pacer(struct dispatcher *d, const struct batch *batch, enum call_verdict verdict,
                       int64_t now_ms) {
    size_t refused = 0;
    bool is_throttled = false;
    for (size_t i = 0; verdict == CALL_SUCCEEDED && i < batch->count; i++) {
        const struct call_result *refusal = batch->parcels[i]->refusal;
        refused += refusal != NULL;
        is_throttled |= refusal && refusal->verdict == CALL_OVERLOADED;
    }
    if (refused > 0 && refused == batch->count)
        verdict = is_throttled ? CALL_OVERLOADED : CALL_REFUSED;
    bool batch_is_waiting =
        d->window.ready_count >= d->policy.batch_size && d->pacer.limit < 2.0 * d->pacer.in_flight;
    pacer_end_call(&d->pacer, &batch->call, verdict, batch_is_waiting, now_ms);
    if (is_throttled && verdict == CALL_SUCCEEDED)
        pacer_back_off(&d->pacer, &batch->call, now_ms);
}

void dispatcher_settle(struct dispatcher *d, struct batch *batch, const struct call_result *result,
                       int64_t now_ms) {
    bool was_down = d->pacer.is_down;
    tell_pacer(d, batch, result->verdict, now_ms);
    if (was_down && !d->pacer.is_down)
        end_outage(d, now_ms);

    bool has_failures = result->verdict != CALL_SUCCEEDED;
    for (size_t i = 0; i < batch->count; i++) {
        struct parcel *p = batch->parcels[i];
        p->is_left_out = p->lane->has_refusal;
        p->refusal = p->is_left_out ? NULL : p->refusal;
        p->lane->has_refusal |= p->refusal != NULL;
        has_failures |= p->refusal != NULL;
    }
    if (has_failures)
        drop_left_out(d, batch);
    double jitter = has_failures ? draw_jitter(d) : 0;
    for (size_t i = 0; i < batch->count; i++) {
        struct parcel *p = batch->parcels[i];
        settle_parcel(d, batch, p, p->refusal ?: result, jitter, now_ms);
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
