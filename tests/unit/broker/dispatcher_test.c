#include "broker/delivery/dispatcher.h"

#include "base/clock.h"
#include "tests/unit/support/check.h"

#define AUTO_DISPATCHER __attribute__((cleanup(dispatcher_free))) struct dispatcher

static void add(struct dispatcher *d, uint64_t offset, const char *lane, int64_t now_ms) {
    dispatcher_add(d, &(struct parcel){.offset = offset, .payload = SLICE("{}")},
                   slice_from_string(lane), now_ms);
}

static void count_exhausted(void *count, const struct parcel *unused) {
    ++*(size_t *)count;
}

/* Returns how many ran out of retries. */
static size_t settle(struct dispatcher *d, struct batch *batch, enum call_verdict verdict,
                     int64_t now_ms) {
    size_t exhausted = 0;
    dispatcher_settle(d, batch, &(struct call_result){.verdict = verdict}, now_ms, count_exhausted,
                      &exhausted);
    return exhausted;
}

/* Takes a batch, which must hold these offsets. */
static struct batch *take(struct dispatcher *d, int64_t now_ms, const char *offsets) {
    struct batch *batch = dispatcher_take(d, now_ms, false);
    AUTO_BUFFER seen = {0};
    for (size_t i = 0; batch && i < batch->count; i++)
        buffer_printf(&seen, "%s%d", i ? " " : "", (int)batch->parcels[i]->offset);
    g_assert_cmpstr(buffer_string(&seen), ==, offsets);
    return batch;
}

static void bad_event_holds_back_only_its_group(void) {
    AUTO_DISPATCHER d;
    dispatcher_init(&d, &(struct dispatch_policy){.batch_size = 10}, 1);
    add(&d, 0, "bad", 0);
    add(&d, 1, "good", 0);
    add(&d, 2, "bad", 0);
    struct batch *all = take(&d, 0, "0 1 2");
    add(&d, 3, "good", 0);
    take(&d, 0, "");
    settle(&d, all, CALL_REFUSED, 0);
    take(&d, 700, "");

    struct batch *good = take(&d, 1000, "1");
    settle(&d, take(&d, 1000, "0"), CALL_REFUSED, 1000);
    settle(&d, good, CALL_SUCCEEDED, 1000);
    settle(&d, take(&d, 1000, "3"), CALL_SUCCEEDED, 1000);
    take(&d, 1000, "");
    g_assert_cmpuint(d.parcels.length, ==, 2);
}

static void backoff_doubles_to_its_cap_and_never_ends(void) {
    AUTO_DISPATCHER d;
    dispatcher_init(&d, &(struct dispatch_policy){.batch_size = 1}, 1);
    add(&d, 0, "", 0);
    int64_t now_ms = 0;
    for (int64_t n = 0, full_ms = 1000; n < 500; n++, full_ms = MIN(full_ms * 2, 300000)) {
        g_assert_cmpuint(settle(&d, take(&d, now_ms, "0"), CALL_UNREACHABLE, now_ms), ==, 0);
        int64_t wait_ms = dispatcher_next_due_ms(&d) - now_ms;
        g_assert_true(wait_ms >= full_ms * 3 / 4 && wait_ms <= full_ms);
        now_ms += wait_ms;
    }
}

/* How many attempts an event gets when every one fails. */
static int attempts_until_exhausted(uint32_t retries, int64_t age_ms, int64_t *ret_end_ms) {
    AUTO_DISPATCHER d;
    dispatcher_init(&d, &(struct dispatch_policy){1, 0, true, retries, age_ms}, 1);
    add(&d, 0, "g", 0);
    add(&d, 1, "g", 0);
    g_assert_cmpuint(settle(&d, take(&d, 0, "0"), CALL_NOT_MADE, 0), ==, 0);
    int64_t now_ms = DAY_MS; /* Age counts from the first attempt, not from arrival. */
    int attempts = 1;
    for (; settle(&d, take(&d, now_ms, "0"), CALL_REFUSED, now_ms) == 0; attempts++)
        now_ms = dispatcher_next_due_ms(&d);
    g_free(take(&d, now_ms, "1"));
    *ret_end_ms = now_ms - DAY_MS;
    return attempts;
}

static void first_limit_ends_retries(void) {
    int64_t end_ms;
    g_assert_cmpint(attempts_until_exhausted(0, HOUR_MS, &end_ms), ==, 1);
    g_assert_cmpint(attempts_until_exhausted(5, HOUR_MS, &end_ms), ==, 6);
    g_assert_cmpint(attempts_until_exhausted(185, MINUTE_MS, &end_ms), <, 10);
    g_assert_cmpint(end_ms, ==, MINUTE_MS);
}

static void window_waits_for_a_full_batch(void) {
    AUTO_DISPATCHER d;
    dispatcher_init(&d, &(struct dispatch_policy){.batch_size = 3, .batch_window_ms = 500}, 1);
    add(&d, 0, "a", 0);
    add(&d, 1, "", 100);
    take(&d, 499, "");
    g_assert_cmpint(dispatcher_next_due_ms(&d), ==, 500);
    settle(&d, take(&d, 500, "0 1"), CALL_SUCCEEDED, 500);
    g_assert_cmpint(dispatcher_next_due_ms(&d), ==, NEVER);
    for (int offset = 2; offset < 5; offset++)
        add(&d, offset, "a", 600);
    settle(&d, take(&d, 600, "2 3 4"), CALL_SUCCEEDED, 600);
}

enum {
    EVENTS = 3000,
    GROUPS = 7,
    CALLS = 4
};

/* A subscriber whose target fails at random, and which crashes back to its last saved cursor. */
struct world {
    struct dispatcher dispatcher;
    struct cursor cursor;
    struct buffer saved;
    struct batch *calls[CALLS];
    uint8_t group_of[EVENTS]; /* 0 is none. */
    bool delivered[EVENTS];
    bool saved_as_delivered[EVENTS];
};

static void restart(struct world *w) {
    for (int i = 0; i < CALLS; i++)
        g_clear_pointer(&w->calls[i], g_free);
    if (w->cursor.runs) {
        dispatcher_free(&w->dispatcher);
        cursor_free(&w->cursor);
    }
    dispatcher_init(&w->dispatcher, &(struct dispatch_policy){.batch_size = 5}, g_test_rand_int());
    cursor_load(&w->cursor, buffer_slice(&w->saved), 0);
    memcpy(w->delivered, w->saved_as_delivered, sizeof w->delivered);
}

/* Everything before an event in its group is delivered, or before it in the same batch. */
static void check_batch(const struct world *w, const struct batch *batch) {
    bool done[EVENTS];
    memcpy(done, w->delivered, sizeof done);
    for (size_t i = 0; i < batch->count; i++) {
        uint64_t offset = batch->parcels[i]->offset;
        g_assert_false(done[offset]);
        for (uint64_t before = 0; w->group_of[offset] && before < offset; before++)
            g_assert_true(done[before] || w->group_of[before] != w->group_of[offset]);
        g_assert_true(i == 0 || batch->parcels[i - 1]->offset < offset);
        done[offset] = true;
    }
}

static void step(struct world *w, int64_t now_ms) {
    struct dispatcher *d = &w->dispatcher;
    for (size_t n = random_below(6); n > 0 && cursor_peek(&w->cursor) < EVENTS; n--) {
        struct parcel event = {.offset = cursor_peek(&w->cursor)};
        event.attempts = cursor_take(&w->cursor);
        const uint8_t *group = &w->group_of[event.offset];
        dispatcher_add(d, &event, slice_make(group, *group != 0), now_ms);
    }
    struct batch **call = &w->calls[random_below(CALLS)];
    if (*call) {
        enum call_verdict verdict = random_below(3) ? CALL_SUCCEEDED : random_below(4);
        for (size_t i = 0; verdict == CALL_SUCCEEDED && i < (*call)->count; i++)
            w->delivered[(*call)->parcels[i]->offset] = true;
        settle(d, g_steal_pointer(call), verdict, now_ms);
    } else if ((*call = dispatcher_take(d, now_ms, false))) {
        check_batch(w, *call);
    }
}

static void groups_stay_in_order_through_failures_and_crashes(void) {
    g_autofree struct world *w = g_new0(struct world, 1);
    for (size_t i = 0; i < EVENTS; i++)
        w->group_of[i] = random_below(GROUPS);
    restart(w);
    for (int64_t now_ms = 0; memchr(w->delivered, false, EVENTS); now_ms += 200) {
        g_assert_cmpint(now_ms, <, DAY_MS);
        step(w, now_ms);
        if (random_below(20) == 0) {
            w->saved.size = 0;
            dispatcher_save(&w->dispatcher, &w->cursor, &w->saved);
            memcpy(w->saved_as_delivered, w->delivered, sizeof w->delivered);
        }
        if (random_below(150) == 0)
            restart(w);
    }
    g_assert_cmpuint(w->dispatcher.bytes, ==, 0);
    dispatcher_free(&w->dispatcher);
    cursor_free(&w->cursor);
    buffer_free(&w->saved);
}

#define ADD(test) g_test_add_func("/dispatcher/" #test, test)

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    ADD(bad_event_holds_back_only_its_group);
    ADD(backoff_doubles_to_its_cap_and_never_ends);
    ADD(first_limit_ends_retries);
    ADD(window_waits_for_a_full_batch);
    ADD(groups_stay_in_order_through_failures_and_crashes);
    return g_test_run();
}
