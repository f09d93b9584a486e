#include "bench/classic.h"

#include "base/arena.h"
#include "bench/drivers/trestle_classic.h"

enum way {
    WAY_CLASSIC,
    WAY_V2,
    WAY_ONE_RULE,
    WAY_MANY_RULES, /* Of which one matches every event. */
    WAY_SPREAD,     /* Each rule matches one group. */
    WAY_COUNT,
};

static struct slice make_pattern(const struct events *events, enum way way, uint32_t index,
                                 struct arena *arena) {
    char group[EVENT_GROUP_CHARS_MAX];
    events_name_group(events, index, group);
    if (way == WAY_SPREAD)
        return arena_printf(arena, "{\"detail\":{\"group\":[\"%.*s\"]}}",
                            (int)events->blanks[PART_GROUP].size, group);
    struct slice type = index == 0 ? SLICE(EVENT_TYPE) : arena_printf(arena, "Order%06u", index);
    return arena_printf(arena, "{\"source\":[\"" EVENT_SOURCE "\"],\"detail-type\":[\"%.*s\"]}",
                        SLICE_ARGS(type));
}

static void add_rules(struct trial *t, enum way way) {
    AUTO_ARENA arena = {0};
    uint32_t count = way == WAY_ONE_RULE ? 1 : t->settings->subscribers;
    struct slice *patterns = ARENA_NEW(&arena, struct slice, count);
    for (uint32_t i = 0; i < count; i++)
        patterns[i] = make_pattern(&t->events, way, i, &arena);
    trestle_add_rules(&t->system, patterns, count);
}

/* With rules, it lasts until they have delivered everything. */
static struct load_result load(struct trial *t, enum way way) {
    struct load_result result = trial_load(t, NULL);
    struct cost before = cost_so_far(&t->system);
    if (way < WAY_ONE_RULE)
        return result;
    trestle_await_sink(&t->system, t->outcome.checks.acknowledged);
    load_add(&result, (struct load_result){.cost = cost_since(&t->system, before)});
    return result;
}

static void check_sink(struct trial *t) {
    struct audit *audit = trial_expect_delivery(t);
    audit->any_order = true;
    trestle_read_sink(&t->system, audit);
    trial_judge_delivery(t);
}

/* Each way has a broker of its own, and takes each place in the order once. */
void classic_run(struct trial *t) {
    struct trial *trials[WAY_COUNT] = {t};
    for (enum way way = WAY_V2; way < WAY_COUNT; way++) {
        trials[way] = trial_open_with(t->settings, 0,
                                      way == WAY_V2 ? &driver_trestle : &driver_trestle_classic);
        if (way != WAY_V2)
            add_rules(trials[way], way);
    }
    struct load_result sums[WAY_COUNT] = {0};
    for (int turn = 0; turn < WAY_COUNT * WAY_COUNT; turn++) {
        enum way way = (turn / WAY_COUNT + turn) % WAY_COUNT;
        load_add(&sums[way], load(trials[way], way));
    }

    trial_record_cost(t, sums[WAY_CLASSIC]);
    trial_record_baseline(t, sums[WAY_V2], sums[WAY_V2]);
    double *metrics = t->outcome.metrics;
    metrics[METRIC_BASELINE_CPU] = load_server_cpu_us(sums[WAY_V2]);
    double one_rule = metrics[METRIC_ONE_RULE_RATE] = load_rate(sums[WAY_ONE_RULE]);
    metrics[METRIC_RULES_RATE] = load_rate(sums[WAY_MANY_RULES]);
    metrics[METRIC_RULES_SHARE] = 100 * metrics[METRIC_RULES_RATE] / one_rule;
    metrics[METRIC_SPREAD_RATE] = load_rate(sums[WAY_SPREAD]);
    metrics[METRIC_SPREAD_RULES_SHARE] = 100 * metrics[METRIC_SPREAD_RATE] / one_rule;

    for (enum way way = WAY_V2; way < WAY_COUNT; way++) {
        if (way != WAY_V2)
            check_sink(trials[way]);
        trial_check_store(trials[way]);
        checks_add(&t->other_checks, &trials[way]->outcome.checks);
        trial_close(trials[way]);
    }
}
