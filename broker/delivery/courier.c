#include "broker/delivery/courier.h"

#include "base/clock.h"

/* A bus that has runners here. */
struct feed {
    const struct bus_log *log;
    uint64_t seen_offset;
    GHashTable *runners; /* By subscriber number. */
};

struct courier {
    struct runner_context context;
    GHashTable *feeds; /* By bus number. */
    bool draining;
    struct task wake;
    atomic_bool wake_posted;
    atomic_size_t subscriber_count;
};

/* A subscriber on its way to the loop, to be added or removed. */
struct errand {
    struct task task;
    struct courier *courier;
    struct resource *subscriber;
    struct buffer cursor;
};

static void feed_free(void *pointer) {
    struct feed *feed = pointer;
    g_hash_table_unref(feed->runners);
    g_free(feed);
}

static void for_each_runner(const struct feed *feed, void (*visit)(struct runner *)) {
    GHashTableIter runners;
    g_hash_table_iter_init(&runners, feed->runners);
    for (void *runner; g_hash_table_iter_next(&runners, NULL, &runner);)
        visit(runner);
}

static void for_all_runners(const struct courier *c, void (*visit)(struct runner *)) {
    GHashTableIter feeds;
    g_hash_table_iter_init(&feeds, c->feeds);
    for (void *feed; g_hash_table_iter_next(&feeds, NULL, &feed);)
        for_each_runner(feed, visit);
}

static void on_wake(struct task *task) {
    struct courier *c = CONTAINER_OF(task, struct courier, wake);
    c->wake_posted = false;
    GHashTableIter feeds;
    g_hash_table_iter_init(&feeds, c->feeds);
    for (struct feed *feed; g_hash_table_iter_next(&feeds, NULL, (void **)&feed);) {
        uint64_t end_offset = feed->log->end_offset;
        if (end_offset != feed->seen_offset)
            for_each_runner(feed, runner_wake);
        feed->seen_offset = end_offset;
    }
}

void courier_wake(struct courier *c) {
    if (c->subscriber_count > 0 && !atomic_exchange(&c->wake_posted, true))
        loop_post(c->context.loop, &c->wake);
}

struct courier *courier_new(struct loop *loop, struct event_ids *ids,
                            const struct address_guard *guard) {
    struct courier *c = g_new0(struct courier, 1);
    c->context = (struct runner_context){
        .loop = loop,
        .client = http_client_new(&loop->uv, guard),
        .ids = ids,
        .clock_offset_ms = clock_wall_ms() - clock_steady_ms(),
    };
    c->feeds = g_hash_table_new_full(NULL, NULL, NULL, feed_free);
    c->wake.run = on_wake;
    return c;
}

void courier_set_committer(struct courier *c, struct committer *committer) {
    c->context.committer = committer;
}

static void errand_free(struct errand *errand) {
    resource_unref(errand->subscriber);
    buffer_free(&errand->cursor);
    g_free(errand);
}

static void run_add(struct task *task) {
    struct errand *errand = CONTAINER_OF(task, struct errand, task);
    struct courier *c = errand->courier;
    struct resource *subscriber = errand->subscriber;
    if (!c->draining) {
        struct feed *feed = g_hash_table_lookup(c->feeds, GSIZE_TO_POINTER(subscriber->log->bus));
        if (!feed) {
            feed = g_new0(struct feed, 1);
            feed->log = subscriber->log;
            feed->runners = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)runner_free);
            g_hash_table_insert(c->feeds, GSIZE_TO_POINTER(subscriber->log->bus), feed);
        }
        g_hash_table_insert(feed->runners, GSIZE_TO_POINTER(subscriber->record.number),
                            runner_new(&c->context, subscriber, buffer_slice(&errand->cursor)));
    }
    errand_free(errand);
}

static void run_remove(struct task *task) {
    struct errand *errand = CONTAINER_OF(task, struct errand, task);
    void *bus = GSIZE_TO_POINTER(errand->subscriber->log->bus);
    struct feed *feed = g_hash_table_lookup(errand->courier->feeds, bus);
    if (feed) {
        g_hash_table_remove(feed->runners, GSIZE_TO_POINTER(errand->subscriber->record.number));
        if (g_hash_table_size(feed->runners) == 0)
            g_hash_table_remove(errand->courier->feeds, bus);
    }
    errand_free(errand);
}

static void send_errand(struct courier *c, void (*run)(struct task *), struct resource *subscriber,
                        struct slice cursor) {
    struct errand *errand = g_new(struct errand, 1);
    *errand =
        (struct errand){.task.run = run, .courier = c, .subscriber = resource_ref(subscriber)};
    buffer_add(&errand->cursor, cursor);
    loop_post(c->context.loop, &errand->task);
}

void courier_add(struct courier *c, struct resource *subscriber, struct slice cursor) {
    c->subscriber_count++;
    send_errand(c, run_add, subscriber, cursor);
}

void courier_remove(struct courier *c, const struct resource *subscriber) {
    c->subscriber_count--;
    send_errand(c, run_remove, (struct resource *)subscriber, SLICE(""));
}

void courier_drain(struct courier *c) {
    c->draining = true;
    for_all_runners(c, runner_drain);
}

void courier_cancel_calls(struct courier *c) {
    for_all_runners(c, runner_cancel_calls);
}

static gboolean is_idle_runner(void *number, void *runner, void *unused) {
    return runner_is_idle(runner);
}

static gboolean reap_feed(void *bus, void *pointer, void *unused) {
    struct feed *feed = pointer;
    g_hash_table_foreach_remove(feed->runners, is_idle_runner, NULL);
    return g_hash_table_size(feed->runners) == 0;
}

bool courier_reap(struct courier *c) {
    g_hash_table_foreach_remove(c->feeds, reap_feed, NULL);
    return c->context.runner_count == 0;
}

void courier_free(struct courier *c) {
    ASSERT(c->context.runner_count == 0);
    g_hash_table_unref(c->feeds);
    http_client_free(c->context.client);
    buffer_free(&c->context.scratch);
    g_free(c);
}
