#include "broker/delivery/dispatcher.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "tests/unit/support/check.h"

#define AUTO_DISPATCHER __attribute__((cleanup(dispatcher_free))) struct dispatcher

static enum fate last_fate;

static void note_fate(struct dispatcher *d, struct parcel *p, enum fate fate,
                      const struct batch *batch, const struct call_result *result, int64_t now_ms) {
    last_fate = fate;
}

/* What `policy` leaves out is as for a subscriber with no settings. */
static void start(struct dispatcher *d, struct dispatch_policy policy) {
    policy.calls_max = policy.calls_max ? policy.calls_max : 1024;
    policy.age_max_ms = policy.age_max_ms ? policy.age_max_ms : 300000;
    policy.retries_max = policy.limits_are_given ? policy.retries_max : 5;
    dispatcher_init(d, 1);
    d->on_fate = note_fate;
    dispatcher_configure(d, &policy);
}

static void add(struct dispatcher *d, uint64_t offset, uint64_t lane, int64_t now_ms) {
    struct parcel event = {.record = {.offset = offset, .publisher = SLICE(""), .body = SLICE("")}};
    window_add(&d->window, &event, lane, now_ms);
}

static enum fate settle(struct dispatcher *d, struct batch *batch, enum call_verdict verdict,
                        int64_t now_ms) {
    dispatcher_settle(d, batch, &(struct call_result){.verdict = verdict}, now_ms);
    return last_fate;
}

/* Takes a batch, which must hold these offsets. */
static struct batch *take(struct dispatcher *d, int64_t now_ms, const char *offsets) {
    struct batch *batch = dispatcher_take(d, now_ms, false, &(int64_t){0});
    AUTO_BUFFER seen = {0};
    for (size_t i = 0; batch && i < batch->count; i++)
        buffer_printf(&seen, "%s%d", i ? " " : "", (int)batch->parcels[i]->record.offset);
    g_assert_cmpstr(buffer_string(&seen), ==, offsets);
    return batch;
}

/* Lets time pass until there is a batch. */
static struct batch *await(struct dispatcher *d, int64_t *now_ms) {
    for (;;) {
        int64_t due_ms;
        struct batch *batch = dispatcher_take(d, *now_ms, false, &due_ms);
        if (batch)
            return batch;
        g_assert_true(due_ms > *now_ms && due_ms != NEVER);
        *now_ms = due_ms;
    }
}

static enum fate fail_next(struct dispatcher *d, enum call_verdict verdict, int64_t *now_ms) {
    struct batch *batch = await(d, now_ms);
    return settle(d, batch, verdict, *now_ms);
}

static void bad_event_takes_no_other_with_it(void) {
    AUTO_DISPATCHER d;
    start(&d, (struct dispatch_policy){.batch_size = 10, .limits_are_given = true});
    add(&d, 0, 1, 1);
    add(&d, 1, 3, 1);
    add(&d, 2, 1, 1);
    g_assert_cmpint(settle(&d, take(&d, 1, "0 1 2"), CALL_REFUSED, 1), ==, FATE_RETRIED);
    take(&d, 700, "");

    struct batch *good = take(&d, 1001, "1");
    g_assert_cmpint(settle(&d, take(&d, 1001, "0"), CALL_REFUSED, 1001), ==, FATE_GIVEN_UP);
    settle(&d, good, CALL_SUCCEEDED, 1001);
    take(&d, 9000, "");
    dispatcher_release(&d, 1);
    settle(&d, take(&d, 9000, "2"), CALL_SUCCEEDED, 9000);
    g_assert_cmpuint(d.window.bytes, ==, 0);
}

static void group_stays_blocked_without_a_policy(void) {
    AUTO_DISPATCHER d;
    start(&d, (struct dispatch_policy){.batch_size = 1});
    add(&d, 0, 1, 1);
    add(&d, 1, 1, 1);
    int64_t now_ms = 1;
    settle(&d, take(&d, now_ms, "0"), CALL_REFUSED, now_ms);
    for (int64_t n = 2, full_ms = 1000; n < 500; n++, full_ms = MIN(full_ms * 2, 300000)) {
        int64_t before_ms = now_ms;
        g_assert_cmpint(fail_next(&d, CALL_REFUSED, &now_ms), ==,
                        n <= 5 ? FATE_RETRIED : FATE_LISTED);
        g_assert_true(now_ms - before_ms >= full_ms * 3 / 4 && now_ms - before_ms <= full_ms);
    }
}

static void lone_event_is_given_up_once_the_target_takes_others(void) {
    AUTO_DISPATCHER d;
    start(&d, (struct dispatch_policy){.batch_size = 1});
    add(&d, 0, 0, 1);
    int64_t now_ms = 1;
    for (int n = 0; n < 20; n++)
        g_assert_cmpint(fail_next(&d, CALL_REFUSED, &now_ms), !=, FATE_GIVEN_UP);
    add(&d, 1, 0, now_ms);
    settle(&d, take(&d, now_ms, "1"), CALL_SUCCEEDED, now_ms);
    g_assert_cmpint(fail_next(&d, CALL_REFUSED, &now_ms), ==, FATE_GIVEN_UP);
}

/* How many attempts an event gets when every one fails. */
static int count_attempts(uint32_t retries, int64_t age_ms, int64_t *ret_took_ms) {
    AUTO_DISPATCHER d;
    start(&d, (struct dispatch_policy){1, 0, retries, age_ms, true, 0, 0, false});
    add(&d, 0, 0, 1);
    settle(&d, take(&d, 1, "0"), CALL_NOT_MADE, 1);
    int64_t now_ms = DAY_MS; /* Age counts from the first attempt, not from arrival. */
    int attempts = 1;
    while (fail_next(&d, CALL_OVERLOADED, &now_ms) != FATE_GIVEN_UP)
        attempts++;
    *ret_took_ms = now_ms - DAY_MS;
    return attempts;
}

static void first_limit_ends_retries(void) {
    int64_t took_ms;
    g_assert_cmpint(count_attempts(0, HOUR_MS, &took_ms), ==, 1);
    g_assert_cmpint(count_attempts(5, HOUR_MS, &took_ms), ==, 6);
    g_assert_cmpint(count_attempts(185, MINUTE_MS, &took_ms), <, 10);
    g_assert_cmpint(took_ms, ==, MINUTE_MS);
}

static void weekend_outage_gives_up_nothing(void) {
    const enum call_verdict verdicts[] = {CALL_UNREACHABLE, CALL_OVERLOADED};
    for (size_t v = 0; v < G_N_ELEMENTS(verdicts); v++) {
        AUTO_DISPATCHER d;
        start(&d, (struct dispatch_policy){1, 0, 1, MINUTE_MS, true, 0, 0, false});
        for (uint64_t offset = 0; offset < 100; offset++)
            add(&d, offset, offset % 20, 1);
        int64_t now_ms = 1;
        int64_t calls = 0;
        for (; now_ms < 2 * DAY_MS; calls++)
            g_assert_cmpint(fail_next(&d, verdicts[v], &now_ms), ==, FATE_RETRIED);
        g_assert_cmpint(calls, <, 2 * DAY_MS / PROBE_MAX_MS + 40);
        for (int n = 0; n < 100; n++)
            fail_next(&d, CALL_SUCCEEDED, &now_ms);
        g_assert_cmpuint(d.window.parcels.length, ==, 0);
        g_assert_cmpint(now_ms, <=, 2 * DAY_MS + 2L * PROBE_MAX_MS);
    }
}

/* Six events that the target always finds too much, which makes it seem down. */
static int64_t add_six_bad_events(struct dispatcher *d, int64_t retry_after_ms) {
    int64_t now_ms = 1;
    for (uint64_t offset = 0; offset < 6; offset++)
        add(d, offset, 2 * offset + 1, now_ms);
    for (int n = 0; n < 6; n++) {
        struct batch *batch = await(d, &now_ms);
        dispatcher_settle(
            d, batch,
            &(struct call_result){.verdict = CALL_OVERLOADED, .retry_after_ms = retry_after_ms},
            now_ms);
    }
    g_assert_true(d->pacer.is_down);
    return now_ms;
}

static void recovery_respects_retry_after(void) {
    AUTO_DISPATCHER d;
    start(&d, (struct dispatch_policy){.batch_size = 1});
    int64_t now_ms = add_six_bad_events(&d, 120000);
    add(&d, 6, 99, now_ms);
    fail_next(&d, CALL_SUCCEEDED, &now_ms);
    g_assert_false(d.pacer.is_down);
    take(&d, 120000, "");
    g_free(take(&d, 120001, "0"));
}

static void hanging_probe_keeps_no_new_event_waiting(void) {
    AUTO_DISPATCHER d;
    start(&d, (struct dispatch_policy){.batch_size = 1});
    int64_t now_ms = add_six_bad_events(&d, 0);
    while (now_ms < HOUR_MS)
        fail_next(&d, CALL_OVERLOADED, &now_ms);
    g_autofree struct batch *hanging = await(&d, &now_ms);
    add(&d, 6, 99, now_ms);
    settle(&d, take(&d, now_ms, "6"), CALL_SUCCEEDED, now_ms);
    /* The hour has not used up their retries. */
    g_assert_cmpint(fail_next(&d, CALL_OVERLOADED, &now_ms), ==, FATE_RETRIED);
}

static void one_call_at_a_time_keeps_publish_order(void) {
    AUTO_DISPATCHER d;
    start(&d, (struct dispatch_policy){.batch_size = 3, .calls_max = 1});
    for (uint64_t offset = 0; offset < 6; offset++)
        add(&d, offset, offset % 2 ? 1 : 3, 1);
    settle(&d, take(&d, 1, "0 1 2"), CALL_SUCCEEDED, 1);
    settle(&d, take(&d, 1, "3 4 5"), CALL_SUCCEEDED, 1);
}

static void a_batch_of_several_lanes_is_in_publish_order(void) {
    static const uint64_t offsets[] = {5, 255, 256, 300, 65536, 65541, 1 << 30};
    AUTO_DISPATCHER d;
    start(&d, (struct dispatch_policy){.batch_size = 10});
    for (size_t i = 0; i < G_N_ELEMENTS(offsets); i++)
        add(&d, offsets[i], 2 * (i % 3) + 1, 1);
    settle(&d, take(&d, 1, "5 255 256 300 65536 65541 1073741824"), CALL_SUCCEEDED, 1);
}

static void window_waits_for_a_full_batch(void) {
    AUTO_DISPATCHER d;
    start(&d, (struct dispatch_policy){.batch_size = 3, .batch_window_ms = 500});
    add(&d, 0, 1, 1);
    add(&d, 1, 0, 100);
    take(&d, 500, "");
    settle(&d, take(&d, 501, "0 1"), CALL_SUCCEEDED, 501);
    for (int offset = 2; offset < 5; offset++)
        add(&d, offset, 1, 600);
    settle(&d, take(&d, 600, "2 3 4"), CALL_SUCCEEDED, 600);
}

/* A target that takes 50 ms a call, and answers 429 beyond `capacity` calls at once. */
struct load {
    size_t delivered;
    size_t refused;
    size_t most_at_once;
};

static struct load run_for_20_s(struct dispatch_policy policy, size_t capacity) {
    AUTO_DISPATCHER d;
    policy.batch_size = 1;
    start(&d, policy);
    struct load load = {0};
    GQueue calls = G_QUEUE_INIT;
    for (int64_t now_ms = 1, offset = 0; now_ms <= 20000; now_ms++) {
        for (struct batch *b;
             (b = g_queue_peek_head(&calls)) && b->call.started_ms + 50 <= now_ms;) {
            settle(&d, g_queue_pop_head(&calls), CALL_SUCCEEDED, now_ms);
            load.delivered++;
        }
        while (!window_is_filled(&d.window, 4))
            add(&d, offset++, 0, now_ms);
        for (struct batch *b; (b = dispatcher_take(&d, now_ms, false, &(int64_t){0}));) {
            if (calls.length < capacity) {
                g_queue_push_tail(&calls, b);
            } else {
                settle(&d, b, CALL_OVERLOADED, now_ms);
                load.refused++;
            }
        }
        load.most_at_once = MAX(load.most_at_once, calls.length);
    }
    g_queue_clear_full(&calls, g_free);
    return load;
}

static void concurrency_adapts_within_its_caps(void) {
    struct load load = run_for_20_s((struct dispatch_policy){0}, SIZE_MAX);
    g_assert_cmpuint(load.most_at_once, ==, 1024);
    g_assert_cmpuint(load.delivered, >, 390000);

    load = run_for_20_s((struct dispatch_policy){0}, 100);
    g_assert_cmpuint(load.delivered, >, 25000);
    g_assert_cmpuint(load.refused, <, load.delivered / 20);

    g_assert_cmpuint(run_for_20_s((struct dispatch_policy){.calls_max = 3}, 99).most_at_once, ==,
                     3);
    load = run_for_20_s((struct dispatch_policy){.calls_per_second = 40}, 99);
    g_assert_true(load.delivered >= 790 && load.delivered <= 801);
}

#define ADD(test) g_test_add_func("/dispatcher/" #test, test)

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    ADD(bad_event_takes_no_other_with_it);
    ADD(group_stays_blocked_without_a_policy);
    ADD(lone_event_is_given_up_once_the_target_takes_others);
    ADD(first_limit_ends_retries);
    ADD(weekend_outage_gives_up_nothing);
    ADD(recovery_respects_retry_after);
    ADD(hanging_probe_keeps_no_new_event_waiting);
    ADD(one_call_at_a_time_keeps_publish_order);
    ADD(a_batch_of_several_lanes_is_in_publish_order);
    ADD(window_waits_for_a_full_batch);
    ADD(concurrency_adapts_within_its_caps);
    return g_test_run();
}
