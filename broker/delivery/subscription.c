/* A subscription's settings, and how new events come in and go out. */
#include "broker/delivery/subscription.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/clock.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/varint.h"
#include "broker/targets/target.h"

#define SHED_EVERY_MS 250
/* A long lane is crowding out others, and not just passing through, if it moves this slowly. */
#define SLOW_LANE_MS 1000

static void drop_rules(struct subscription *s) {
    for (guint i = 0; i < s->rules->len; i++) {
        struct match_rule *rule = &g_array_index(s->rules, struct match_rule, i);
        if (rule->filters) {
            filter_index_remove(s->context->index, rule->entry);
            filter_set_free(rule->filters);
        }
    }
    g_array_set_size(s->rules, 0);
}

static void load_rules(struct subscription *s) {
    uint64_t first = MIN(subscription_first_owed(s), subscription_frontier(s));
    size_t skipped = subscriber_version_index(s->record, first);
    g_array_set_size(s->rules, s->record->past_versions.count + 1 - skipped);
    s->unfiltered_end_offset = 0;
    for (guint i = 0; i < s->rules->len; i++) {
        struct filter_version version = subscriber_version(s->record, skipped + i);
        struct match_rule *rule = &g_array_index(s->rules, struct match_rule, i);
        *rule = (struct match_rule){s, version.first_offset, version.end_offset,
                                    .is_off =
                                        version.filters.set && version.filters.filters.count == 0};
        if (rule->is_off)
            continue;
        struct error error;
        if (!version.filters.set)
            s->unfiltered_end_offset = version.end_offset;
        else if (filter_set_compile(&version.filters, &rule->filters, &error) < 0)
            log_fatal("subscriber %.*s has a filter that this Trestle cannot read: %s",
                      SLICE_ARGS(s->subscriber->record.name), error.text);
        else
            rule->entry =
                filter_index_add(s->context->index, rule->filters, s->view.live_offset, rule);
    }
}

static struct dispatch_policy policy_of(const struct subscription *s) {
    const struct subscriber_record *record = s->record;
    struct subscriber_view v = subscriber_resolve(record);
    const struct target_type *type = subscriber_target_type(record);
    size_t batch_size = MIN((size_t)v.batch.size.value, type->batch_max);
    if (type->batch_unseen && v.batch.window_s.value == 0 && record->max_calls_per_second == 0 &&
        !record->definition.batch.size.set)
        batch_size =
            s->is_metered ? MIN(type->batch_unseen, PUBLISH_ENTRIES_MAX) : type->batch_unseen;
    return (struct dispatch_policy){
        .batch_size = batch_size,
        .batch_window_ms = v.batch.window_s.value * SECOND_MS,
        .retries_max = v.retry.attempts.value,
        .age_max_ms = v.retry.age_s.value * SECOND_MS,
        .limits_are_given =
            retry_policy_is_given(&record->definition.retry) || v.on_failure.arn.data,
        .takes_one_per_lane = type->fails_by_entry,
        .calls_max = type->write ? 1 : record->max_concurrency,
        .calls_per_second = record->max_calls_per_second,
    };
}

void subscription_update(struct subscription *s, struct resource *subscriber) {
    ASSERT(!s->feed);
    drop_rules(s);
    g_autoptr(Resource) old = s->subscriber;
    s->subscriber = resource_ref(subscriber);
    s->record = &subscriber->record.subscriber;
    s->view = (struct event_view){s->context->ids, s->record->bus, subscriber->record.region,
                                  s->record->live_offset};
    s->is_fifo = slice_is(s->record->definition.type, "FIFO");
    s->is_stopped = slice_is(s->record->definition.state, "STOPPED");
    load_rules(s);
    struct dispatch_policy policy = policy_of(s);
    dispatcher_configure(&s->dispatcher, &policy);
    /* The change may be the cure for whatever they are waiting on. */
    dispatcher_retry_now(&s->dispatcher);
}

void subscription_set_metered(struct subscription *s, bool is_metered) {
    if (s->is_metered == is_metered)
        return;
    s->is_metered = is_metered;
    struct dispatch_policy policy = policy_of(s);
    dispatcher_configure(&s->dispatcher, &policy);
}

static void clear_failure(void *pointer) {
    const struct failure *failure = pointer;
    if (failure->cause.data)
        g_ref_string_release((char *)failure->cause.data);
    if (failure->request_id.data)
        g_ref_string_release((char *)failure->request_id.data);
}

void subscription_init(struct subscription *s, const struct subscription_context *context,
                       struct resource *subscriber, struct slice cursor, unsigned seed) {
    *s = (struct subscription){
        .context = context,
        .rules = g_array_new(false, false, sizeof(struct match_rule)),
        .frontier = &s->own_frontier,
        .feed_link.data = s,
        .reader = log_reader_at(subscriber->log, 0),
        .redriving = g_hash_table_new(NULL, NULL),
        .failures = g_array_new(false, false, sizeof(struct failure)),
    };
    g_array_set_clear_func(s->failures, clear_failure);
    dispatcher_init(&s->dispatcher, seed);
    s->dispatcher.on_fate = subscription_on_fate;
    cursor_load(&s->restoring, cursor, subscriber->record.subscriber.start_offset);
    s->own_frontier = s->saved_frontier = s->restoring.frontier;
    s->expired = s->expired_saved = s->restoring.expired;
    s->is_finished = s->restoring.is_finished;
    s->dispatcher.window.copies = context->copies;
    subscription_update(s, subscriber);
}

void subscription_free(struct subscription *s) {
    ASSERT(!s->feed);
    drop_rules(s);
    g_array_unref(s->rules);
    g_array_unref(s->failures);
    g_clear_pointer(&s->last_error, g_ref_string_release);
    g_hash_table_unref(s->redriving);
    dispatcher_free(&s->dispatcher);
    log_reader_release(&s->reader);
    cursor_free(&s->restoring);
    resource_unref(s->subscriber);
}

struct match_rule *subscription_rule_at(const struct subscription *s, uint64_t offset) {
    struct match_rule *rules = (struct match_rule *)s->rules->data;
    guint i = s->rules->len - 1;
    while (i > 0 && rules[i].first_offset > offset)
        i--;
    return &rules[i];
}

/* Two groups with one key would share a lane, which keeps both in order. Keys are stored. */
uint64_t event_lane_key(const struct event *event) {
    if (event->group_id.size == 0)
        return 0;
    uint64_t account = XXH3_64bits(event->account.data, event->account.size);
    return XXH3_64bits_withSeed(event->group_id.data, event->group_id.size, account) | 1;
}

enum verdict match_rule_decide(const struct match_rule *rule, const struct event *event) {
    return rule->filters  ? filter_set_decide(rule->filters, event, &rule->subscription->view)
           : rule->is_off ? VERDICT_NO
                          : VERDICT_YES;
}

bool part_wants(const struct subscriber_record *record, const struct event *event) {
    const struct part_record *part = &record->part;
    const struct event_history *history = &event->history;
    if (part->role == RESOURCE_REPLAY) {
        const struct replay_view *replay = &part->replay.view;
        /* The end is met by the time that an envelope shows, which has whole seconds. */
        return event->record->offset < record->live_offset &&
               event->time_ms >= replay->first_event_ms.value &&
               event->time_ms - (event->time_ms - TIME_MS_MIN) % SECOND_MS <=
                   replay->last_event_ms.value;
    }
    if (part->role == RESOURCE_ARCHIVE && history->replay_name.size > 0)
        return false;
    return history->audience.size == 0 || varints_contain(history->audience, part->owner);
}

bool subscription_offer(struct match_rule *rule, const struct event *event, enum verdict verdict,
                        int64_t now_ms) {
    struct subscription *s = rule->subscription;
    const struct record *record = event->record;
    const struct subscriber_view *definition = &s->record->definition;
    if (record->time_ms > number_or(definition->point_in_time.end_ms, INT64_MAX)) {
        s->is_finished = s->is_dirty = true;
        return false;
    }
    if (s->record->part.set) {
        s->is_dirty |= s->record->part.replay.set && record->offset + 1 == s->record->live_offset;
        if (!part_wants(s->record, event))
            return true;
    }
    if (definition->log.set && verdict == VERDICT_YES)
        delivery_log_matched(s->context->log, s->subscriber, event, &s->view, now_ms);

    struct window *w = &s->dispatcher.window;
    uint64_t key = subscription_lane_key(s, event);
    if (window_defer(w, key, record->offset))
        return true;
    window_add(w,
               &(struct parcel){.record = *record,
                                .version = rule->first_offset,
                                .is_undecided = verdict == VERDICT_UNDECIDED},
               key, now_ms);
    return !window_is_filled(w, 4);
}

bool subscription_wants_events(struct subscription *s, int64_t now_ms, int64_t *ret_due_ms) {
    struct window *w = &s->dispatcher.window;
    if (s->is_stopped || s->is_finished || !subscription_is_restored(s))
        return false;
    /* Leaving a feed and joining again has a cost, so it waits for some room unless it is idle. */
    unsigned quarters = w->ready_count > 0 ? 3 : 4;
    if (!window_is_filled(w, quarters))
        return true;
    bool is_down = s->dispatcher.pacer.is_down;
    if (now_ms >= s->shed_ms && (!is_down || w->stuck_count > 0)) {
        s->shed_ms = now_ms + SHED_EVERY_MS;
        window_shed(w, s->dispatcher.policy.batch_size,
                    w->ready_count == 0 && !is_down ? now_ms - SLOW_LANE_MS : 0);
        if (!window_is_filled(w, quarters))
            return true;
    }
    if (s->is_fifo && !is_down) /* If it is, each probe brings it back here. */
        *ret_due_ms = MIN(*ret_due_ms, s->shed_ms);
    return false;
}

struct batch *subscription_take(struct subscription *s, int64_t now_ms, int64_t *ret_due_ms) {
    *ret_due_ms = NEVER;
    if (s->is_stopped || !subscription_is_restored(s) || s->failures->len >= UNSAVED_FAILURES_MAX)
        return NULL;
    return dispatcher_take(&s->dispatcher, now_ms,
                           s->is_finished || window_is_filled(&s->dispatcher.window, 4),
                           ret_due_ms);
}
