/* The bounds on a queue's ledger, which take weeks or millions of messages to reach in a daemon. */
#include "broker/state/ledger.h"

#include "base/clock.h"
#include "tests/unit/storage/scratch.h"

#define QUEUE 7
/* Ids that are this far apart share no page. */
#define STRIDE 256

struct rig {
    struct scratch scratch;
    struct state state;
    struct resource queue;
    struct bus_state bus;
};

static void set_up(struct rig *r, const void *unused) {
    (void)unused;
    r->scratch = scratch_new();
    r->state = (struct state){
        .overlay = r->scratch.overlay, .buses = g_hash_table_new(NULL, NULL), .stamp_ms = DAY_MS};
    r->queue = (struct resource){.kind = RESOURCE_QUEUE, .record.number = QUEUE};
    g_hash_table_insert(r->state.buses, GSIZE_TO_POINTER(QUEUE), &r->bus);
}

static void tear_down(struct rig *r, const void *unused) {
    (void)unused;
    g_hash_table_unref(r->state.buses);
    scratch_free(&r->scratch);
}

static void note(struct rig *r, uint64_t id, uint64_t attempts) {
    AUTO_LEDGER w = {.state = &r->state, .owner = &r->queue};
    ledger_note(&w,
                (struct ledger_entry){.kind = LEDGER_DELETED, .offset = id, .attempts = attempts});
}

/* Whatever is not found must be known to be forgotten, or it would pass for an ordinary delete. */
static bool remembers(struct rig *r, uint64_t id) {
    AUTO_ARENA arena = {0};
    struct ledger_search search = {.offset = id, .arena = &arena};
    while (!search.is_done)
        ledger_search_on(&r->state, &r->queue, &search);
    g_assert_cmpint(search.is_forgotten, ==, !search.found);
    return search.found != NULL;
}

static void test_size(struct rig *r, const void *unused) {
    (void)unused;
    for (uint64_t id = 0; id < STRIDE; id++) /* Several pages. */
        note(r, id, id + 2);
    scratch_checkpoint(&r->scratch);
    size_t page_count = scratch_count_rows(&r->scratch, TABLE_LEDGER) - 1;
    g_assert_cmpuint(page_count, >, 2);
    uint64_t id = 0;
    for (; page_count < LEDGER_QUEUE_PAGES_MAX; page_count++)
        note(r, id += STRIDE, 2);
    g_assert_true(remembers(r, 0));

    note(r, id += STRIDE, 2);
    g_assert_false(remembers(r, STRIDE - 1));
    g_assert_true(remembers(r, STRIDE));
    scratch_checkpoint(&r->scratch);
    for (int i = 0; i < 100; i++) {
        note(r, id += STRIDE, 2);
        note(r, i, 2); /* A message that had stayed behind. */
    }
    scratch_checkpoint(&r->scratch);
    g_assert_cmpuint(scratch_count_rows(&r->scratch, TABLE_LEDGER), ==, LEDGER_QUEUE_PAGES_MAX + 1);
    g_assert_true(remembers(r, id));
    g_assert_false(remembers(r, 50));
}

static void test_age(struct rig *r, const void *unused) {
    (void)unused;
    uint64_t id = 0;
    note(r, id, 2);
    note(r, id += STRIDE, 2);
    r->state.stamp_ms += 28 * DAY_MS - 1;
    note(r, id += STRIDE, 2);
    g_assert_true(remembers(r, 0));
    r->state.stamp_ms++;
    note(r, id + STRIDE, 2);
    g_assert_false(remembers(r, 0));
    g_assert_true(remembers(r, STRIDE));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add("/ledger/size", struct rig, NULL, set_up, test_size, tear_down);
    g_test_add("/ledger/age", struct rig, NULL, set_up, test_age, tear_down);
    return g_test_run();
}
