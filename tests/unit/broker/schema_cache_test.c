#include "base/limits.h"
#include "broker/formats/schema_cache.h"
#include "tests/unit/support/check.h"

#define SCHEMA_BYTES (100 * KiB)

struct fetch {
    schema_receiver *on_done;
    void *argument;
};

static struct loop loop;
static struct target_context shared = {.loop = &loop};
static GQueue fetches;

/* In place of the broker's, so that the test says when each fetch ends. */
void schema_fetch(struct target_context *context, const struct registry *registry,
                  const char *schema_id, schema_receiver *on_done, void *argument) {
    struct fetch fetch = {on_done, argument};
    g_queue_push_tail(&fetches, g_memdup2(&fetch, sizeof fetch));
}

static void answer_all(void) {
    while (fetches.length > 0) {
        g_autofree struct fetch *fetch = g_queue_pop_head(&fetches);
        struct schema *schema;
        struct error error;
        struct schema_text text = {.text = SLICE("\"int\"")};
        assert_ok(schema_compile(FORMAT_AVRO, &text, 1, &schema, &error), &error);
        schema->bytes += SCHEMA_BYTES;
        fetch->on_done(fetch->argument, schema, NULL);
    }
}

static void on_answer(struct task *task) {
    g_autofree struct schema_wait *wait = CONTAINER_OF(task, struct schema_wait, task);
    g_assert_nonnull(wait->answer->schema);
    schema_answer_unref(wait->answer);
}

static int ask(struct schema_cache *cache, const char *account, int id) {
    g_autofree char *name = g_strdup_printf("%d", id);
    struct schema_wait *wait = g_new(struct schema_wait, 1);
    *wait = (struct schema_wait){.context = &shared, .task.run = on_answer};
    struct registry registry = {.account = slice_from_string(account)};
    int r = schema_cache_await(cache, &registry, name, wait, &(struct error){0});
    if (r < 0)
        g_free(wait);
    return r;
}

static bool has(struct schema_cache *cache, const char *account, const char *id) {
    struct registry registry = {.account = slice_from_string(account)};
    struct schema_answer *answer = schema_cache_find(cache, &registry, id);
    if (answer)
        schema_answer_unref(answer);
    return answer != NULL;
}

static void test_the_fullest_account_loses(void) {
    struct schema_cache *cache = schema_cache_new(SCHEMA_BYTES * 9 / 2);
    g_assert_cmpint(ask(cache, "quiet", 0), ==, 0);
    for (int id = 0; id < 10; id++) {
        g_assert_cmpint(ask(cache, "busy", id), ==, 0);
        answer_all();
        g_assert_true(has(cache, "busy", "0"));
    }
    g_assert_true(has(cache, "quiet", "0"));
    g_assert_true(has(cache, "busy", "8"));
    g_assert_false(has(cache, "busy", "7"));
    g_assert_false(has(cache, "quiet", "8"));
    schema_cache_free(cache);
}

static void test_waits_are_bounded_for_each_account(void) {
    struct schema_cache *cache = schema_cache_new(0);
    for (int i = 0; i < SCHEMA_WAITS_MAX; i++) {
        g_assert_cmpint(ask(cache, "busy", i % SCHEMA_FETCHES_MAX), ==, 0);
        if (i == SCHEMA_FETCHES_MAX)
            g_assert_cmpint(ask(cache, "busy", i), ==, -FAULT_THROTTLING);
    }
    g_assert_cmpuint(fetches.length, ==, SCHEMA_FETCHES_MAX);
    g_assert_cmpint(ask(cache, "busy", 0), ==, -FAULT_THROTTLING);
    g_assert_cmpint(ask(cache, "quiet", 0), ==, 0);
    answer_all();
    g_assert_cmpint(ask(cache, "busy", 0), ==, 0);
    answer_all();
    schema_cache_free(cache);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/schema-cache/the-fullest-account-loses", test_the_fullest_account_loses);
    g_test_add_func("/schema-cache/waits-are-bounded-for-each-account",
                    test_waits_are_bounded_for_each_account);
    loop_init(&loop);
    loop_start(&loop, "waits");
    int r = g_test_run();
    loop_finish(&loop);
    return r;
}
