#include "bench/subscribers.h"

#include <inttypes.h>

#include "base/arena.h"
#include "bench/drivers/trestle.h"
#include "bench/fail.h"

#define SLOW_CALL_MS 50

static void publish_lone(struct trial *t, uint64_t count) {
    const struct events *events = t->system.events;
    struct load_plan plan = {
        .first_lane = events->first_lone_lane,
        .lanes = events->lanes - events->first_lone_lane,
        .sent = t->sent,
        .count = count,
    };
    trial_run(t, &plan);
}

/* The target must be refusing the lone group's first event. */
static void block_group(struct trial *t, const struct target *target) {
    publish_lone(t, 1);
    links_await_count(&target->refused_calls, 1, "the event to refuse");
    t->outcome.metrics[METRIC_RSS_BEFORE] = trial_rss_mib(t);
    publish_lone(t, t->settings->backlog);
    uint64_t pending = trestle_await_pending(&t->system);
    t->outcome.metrics[METRIC_RSS_AFTER] = trial_rss_mib(t);
    if (pending != t->settings->backlog + 1)
        fail("trestle counts %" PRIu64 " pending events, where the stuck group has %" PRIu64,
             pending, t->settings->backlog + 1);
}

static void release_group(struct trial *t, struct target *target) {
    const uint64_t *found = &target->audit->lone_found;
    if (*found)
        fail("trestle delivered %" PRIu64 " events from behind the refused one", *found);
    struct slice refused_text = target->refused_text;
    target->refused_text = (struct slice){0};
    trestle_redrive(&t->system);
    /* The wait for the next retry is not part of catching up. */
    links_await_count(found, 1, "the next retry of the refused event");
    struct cost before = cost_so_far(&t->system);
    uint64_t behind = t->settings->backlog + 1 - *found;
    links_await_count(found, t->settings->backlog + 1, "the stuck group to catch up");
    t->outcome.metrics[METRIC_CATCH_UP_RATE] =
        (double)behind / cost_since(&t->system, before).seconds;
    target->refused_text = refused_text;
}

void subscribers_run_stuck(struct trial *t) {
    const struct events *events = t->system.events;
    struct event first;
    events_make(events, events_number(events, events->first_lone_lane, 0), &first);
    /* The webhook looks for it during the baselines too, so that they cost the client as much. */
    struct target target = {trial_expect_delivery(t),
                            .refused_text = slice_make(first.id, sizeof first.id)};
    trestle_open_target(&t->system, &target);
    trestle_subscribe(&t->system, &(struct subscription){0}, 1);

    struct load_result before = trial_load(t, target.audit);
    block_group(t, &target);
    trial_record_load(t, trial_load(t, target.audit));
    release_group(t, &target);
    trial_record_baseline(t, before, trial_load(t, target.audit));
    trial_check_delivery(t);
}

/* Every filter in fanout is one exact value of one field. */
static struct slice make_pattern(const struct trial *t, const char *field, struct slice value,
                                 struct arena *arena) {
    struct slice pattern = arena_printf(arena, "{\"%s\":[\"%.*s\"]}", field, SLICE_ARGS(value));
    if (t->settings->put_events)
        return arena_printf(arena, "{\"detail\":%.*s}", SLICE_ARGS(pattern));
    return pattern;
}

static void subscribe_to_everything(struct trial *t) {
    AUTO_ARENA arena = {0};
    struct subscription all = {.pattern = make_pattern(t, "type", SLICE(EVENT_TYPE), &arena)};
    trestle_subscribe(&t->system, &all, 1);
}

/* Their paths name no group, so any event that they get is misdirected. */
static void subscribe_to_other_types(struct trial *t, uint32_t count) {
    AUTO_ARENA arena = {0};
    struct subscription *each = ARENA_NEW(&arena, struct subscription, count);
    for (uint32_t i = 0; i < count; i++) {
        each[i].pattern = make_pattern(t, "type", arena_printf(&arena, "Order%06u", i), &arena);
        each[i].path = arena_printf(&arena, "%u", t->settings->events.groups + i);
    }
    trestle_subscribe(&t->system, each, count);
}

static void subscribe_to_each_group(struct trial *t) {
    const struct events *events = t->system.events;
    AUTO_ARENA arena = {0};
    struct subscription *each = ARENA_NEW(&arena, struct subscription, events->groups);
    for (uint32_t i = 0; i < events->groups; i++) {
        char name[EVENT_GROUP_CHARS_MAX];
        events_name_group(events, i, name);
        each[i].pattern =
            make_pattern(t, "group", slice_make(name, events->blanks[PART_GROUP].size), &arena);
        each[i].path = arena_printf(&arena, "%u", i);
    }
    trestle_subscribe(&t->system, each, events->groups);
}

static struct load_result load_counting_calls(struct trial *t, struct target *target,
                                              enum metric call_size) {
    target->accepted_calls = 0;
    struct load_result load = trial_load(t, target->audit);
    t->outcome.metrics[call_size] = (double)load.events / (double)target->accepted_calls;
    return load;
}

static double measure_idle_cpu_percent(struct trial *t, double seconds) {
    /* The first part is the end of the work that went before. */
    links_pause(seconds / 2);
    struct cost before = cost_so_far(&t->system);
    links_pause(seconds);
    struct cost idle = cost_since(&t->system, before);
    return 100 * idle.server_cpu_seconds / idle.seconds;
}

void subscribers_run_fanout(struct trial *t) {
    double *metrics = t->outcome.metrics;
    struct target target = {.audit = trial_expect_delivery(t)};
    trestle_open_target(&t->system, &target);
    subscribe_to_everything(t);
    struct load_result before = trial_load(t, target.audit);

    metrics[METRIC_RSS_BEFORE] = trial_rss_mib(t);
    subscribe_to_other_types(t, t->settings->subscribers - 1);
    metrics[METRIC_IDLE_CPU] = measure_idle_cpu_percent(t, before.cost.seconds);
    metrics[METRIC_RSS_AFTER] = trial_rss_mib(t);
    trial_record_load(t, load_counting_calls(t, &target, METRIC_CALL_SIZE));

    trestle_unsubscribe_all(&t->system);
    subscribe_to_each_group(t);
    metrics[METRIC_SPREAD_RATE] =
        load_rate(load_counting_calls(t, &target, METRIC_SPREAD_CALL_SIZE));
    metrics[METRIC_SPREAD_RSS] = trial_rss_mib(t);

    trestle_unsubscribe_all(&t->system);
    subscribe_to_everything(t);
    trial_record_baseline(t, before, trial_load(t, target.audit));
    metrics[METRIC_SPREAD_SHARE] =
        100 * metrics[METRIC_SPREAD_RATE] / metrics[METRIC_BASELINE_RATE];
    trial_check_delivery(t);
}

void subscribers_run_slow_target(struct trial *t) {
    struct target target = {trial_expect_delivery(t), .delay_ms = SLOW_CALL_MS};
    trestle_open_target(&t->system, &target);
    trestle_subscribe(&t->system, &(struct subscription){0}, 1);
    struct load_result load = trial_load(t, target.audit);
    trial_record_load(t, load);

    /* Once publishing ends, groups run dry one by one, and the longest sets the time. */
    double *metrics = t->outcome.metrics;
    metrics[METRIC_DRAINED_RATE] = load_rate(load);
    if (t->settings->seconds > 0)
        metrics[METRIC_RATE] = (double)load.delivered_in_time / t->settings->seconds;
    double ideal_rate = t->settings->events.groups * 1000.0 / SLOW_CALL_MS;
    metrics[METRIC_IDEAL_SHARE] = 100 * metrics[METRIC_RATE] / ideal_rate;
    trial_check_delivery(t);
}
