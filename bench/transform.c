#include "bench/transform.h"

#include "base/arena.h"
#include "bench/drivers/trestle.h"
#include "bench/expressions.h"

/* RAW, JSONATA, JSONATA, RAW and so on, so that whatever drifts as the store grows cancels out. */
#define ROUNDS 8

/* It renames, nests, joins and tests, and keeps all that the audit needs to check an event. */
#define EXPRESSION                                                                                 \
    "{%% ($order := $events.Data%s; {'id': $order.id, 'kind': $order.source & '/' & $order.type, " \
    "'customer': {'group': $order.group, 'new': $order.type = '" EVENT_TYPE "'}, "                 \
    "'note': $order.data}) %%}"
#define RESULT                                                                                     \
    EVENT_OPENING "%.*s\",\"kind\":\"" EVENT_SOURCE "/" EVENT_TYPE                                 \
                  "\",\"customer\":{\"group\":\"%.*s\",\"new\":true},\"note\":\"%.*s\"}"

void transform_run(struct trial *t) {
    expressions_run(t);

    AUTO_ARENA arena = {0};
    const struct slice *blanks = t->system.events->blanks;
    struct {
        struct subscription subscription;
        struct slice payload;
        struct load_result sum;
    } ways[] = {
        {.payload = t->system.events->forms[0]},
        {.subscription.expression =
             arena_printf(&arena, EXPRESSION, t->settings->put_events ? ".detail" : ""),
         .payload = arena_printf(&arena, RESULT, SLICE_ARGS(blanks[PART_ID]),
                                 SLICE_ARGS(blanks[PART_GROUP]), SLICE_ARGS(blanks[PART_PADDING]))},
    };
    struct target target = {.audit = trial_expect_delivery(t)};
    trestle_open_target(&t->system, &target);
    for (int round = 0; round < ROUNDS; round++) {
        int way = (round + 1) / 2 % 2;
        audit_expect(target.audit, ways[way].payload);
        trestle_unsubscribe_all(&t->system);
        trestle_subscribe(&t->system, &ways[way].subscription, 1);
        load_add(&ways[way].sum, trial_load(t, target.audit));
    }
    struct load_result raw = ways[0].sum;
    trial_record_cost(t, ways[1].sum);
    trial_record_baseline(t, raw, raw);
    t->outcome.metrics[METRIC_BASELINE_CPU] = load_server_cpu_us(raw);
    trial_check_delivery(t);
}
