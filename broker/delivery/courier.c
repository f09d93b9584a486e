#include "broker/delivery/courier.h"

#define SWEEP_MS 1000
/* A subscriber that matches nothing saves its frontier this often, at a time of its own. Until then
 * it holds back retention, and would read those events again after a crash. */
#define SWEEPS_PER_FRONTIER_SAVE 10

/* When more are due, reading gets ahead of them, so an overloaded loop makes fewer and fuller
 * calls. */
#define RUNNERS_PER_TURN 64

#define NOTED_MAX 1024

/* A bus that has runners here. */
struct station {
    struct feeder feeder;
    struct bus_log *log;
    size_t runner_count;
    uint64_t end_offset; /* How far its feeder may read. */
    GList active_link;
};

struct courier {
    struct runner_context context;
    struct subscription_context shared;
    struct delivery_log log;
    GHashTable *stations; /* By bus number. */
    GHashTable *runners;  /* By subscriber number. */
    GQueue active;        /* Stations that may have reading to do. */
    bool is_draining;

    uv_prepare_t turn;
    uv_idle_t more; /* Keeps the loop from sleeping while there is work. */
    uv_timer_t sweep;
    uint64_t sweeps;
    int open_handles;

    GArray *noted; /* The commit thread's: buses that have grown in its turn. */
    GMutex lock;
    GHashTable *grown; /* Under the lock: those whose stations have yet to look. */
    struct task wake;
    atomic_bool wake_posted;
    atomic_size_t subscriber_count;
    atomic_size_t changes_posted;
};

/* Something about one subscriber, on its way to the loop. */
struct errand {
    struct task task;
    void (*run)(struct errand *errand, struct runner *runner);
    struct courier *courier;
    struct resource *subscriber;
    struct buffer cursor;
    uint64_t first_offset;
    uint64_t end_offset;
    struct visit *visit;
};

static struct station *station_of(const struct runner *r) {
    return CONTAINER_OF(r->feeder, struct station, feeder);
}

static void activate(struct courier *c, struct station *station) {
    if (station->active_link.data)
        return;
    station->active_link.data = station;
    g_queue_push_tail_link(&c->active, &station->active_link);
}

/* Reading stops short of any event that came after a change which has not arrived here yet. In this
 * order: a change is counted before a later event is published. */
static bool extend(struct courier *c, struct station *station) {
    uint64_t end_offset = station->log->end_offset;
    if (c->changes_posted > 0)
        return false;
    station->end_offset = end_offset;
    activate(c, station);
    return true;
}

static void look_for_events(struct courier *c) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&c->lock);
    GHashTableIter buses;
    g_hash_table_iter_init(&buses, c->grown);
    for (void *bus; g_hash_table_iter_next(&buses, &bus, NULL);) {
        struct station *station = g_hash_table_lookup(c->stations, bus);
        if (station && !extend(c, station))
            return;
    }
    g_hash_table_remove_all(c->grown);
}

static void mark_grown(struct courier *c, uint64_t bus) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&c->lock);
    g_hash_table_add(c->grown, GSIZE_TO_POINTER(bus));
}

static void stay_awake(uv_idle_t *unused) {}

/* Before the loop waits: one share of reading for each bus, and then what runners have due.
 * Calls that ended together thus free their lanes for the same batch. */
static void on_turn(uv_prepare_t *turn) {
    struct courier *c = CONTAINER_OF(turn, struct courier, turn);
    for (guint n = c->active.length; n > 0; n--) {
        GList *link = g_queue_pop_head_link(&c->active);
        struct station *station = g_steal_pointer(&link->data);
        if (feeder_run(&station->feeder, station->end_offset, runner_now_ms(&c->context)))
            activate(c, station);
    }
    for (guint n = MIN(c->context.due.length, RUNNERS_PER_TURN); n > 0; n--) {
        GList *link = g_queue_pop_head_link(&c->context.due);
        struct runner *r = g_steal_pointer(&link->data);
        bool was_fed = r->subscription.feed;
        runner_advance(r);
        if (!was_fed && r->subscription.feed)
            activate(c, station_of(r));
    }
    if (c->active.length > 0 || c->context.due.length > 0)
        uv_idle_start(&c->more, stay_awake);
    else
        uv_idle_stop(&c->more);
}

static void on_sweep(uv_timer_t *sweep) {
    struct courier *c = CONTAINER_OF(sweep, struct courier, sweep);
    GHashTableIter stations; /* Feeds that met damage try again. */
    g_hash_table_iter_init(&stations, c->stations);
    for (void *station; g_hash_table_iter_next(&stations, NULL, &station) && extend(c, station);)
        continue;
    bool is_due = ++c->sweeps % SWEEPS_PER_FRONTIER_SAVE == 0;
    if (!is_due && catalog_count_kind(c->context.targets.catalog, RESOURCE_ARCHIVE) == 0)
        return;
    int64_t now_ms = runner_now_ms(&c->context);
    GHashTableIter runners;
    g_hash_table_iter_init(&runners, c->runners);
    for (struct runner *r; g_hash_table_iter_next(&runners, NULL, (void **)&r);) {
        /* A replay, and the deletion of a bus, wait to see that its archive has every event. */
        if (r->subscription.record->part.role == RESOURCE_ARCHIVE)
            runner_save_frontier(r, now_ms);
        else if (is_due)
            runner_save_frontier(r, now_ms +
                                        g_random_int_range(0, SWEEPS_PER_FRONTIER_SAVE * SWEEP_MS));
    }
}

static void on_wake(struct task *task) {
    struct courier *c = CONTAINER_OF(task, struct courier, wake);
    c->wake_posted = false;
    look_for_events(c);
}

void courier_note_bus(struct courier *c, uint64_t bus) {
    guint count = c->noted->len;
    if (c->subscriber_count > 0 &&
        (count == 0 || g_array_index(c->noted, uint64_t, count - 1) != bus))
        g_array_append_val(c->noted, bus);
    if (c->noted->len == NOTED_MAX)
        courier_wake(c);
}

void courier_wake(struct courier *c) {
    if (c->noted->len == 0)
        return;
    for (guint i = 0; i < c->noted->len; i++)
        mark_grown(c, g_array_index(c->noted, uint64_t, i));
    g_array_set_size(c->noted, 0);
    if (!atomic_exchange(&c->wake_posted, true))
        loop_post(c->context.loop, &c->wake);
}

static void on_fed(struct subscription *s) {
    runner_wake(CONTAINER_OF(s, struct runner, subscription));
}

static void end_runner(void *pointer) {
    struct runner *r = pointer;
    struct courier *c = CONTAINER_OF(r->context, struct courier, context);
    struct station *station = station_of(r);
    runner_free(r);
    if (--station->runner_count > 0)
        return;
    if (station->active_link.data)
        g_queue_unlink(&c->active, &station->active_link);
    g_hash_table_remove(c->stations, GSIZE_TO_POINTER(station->log->bus));
    feeder_free(&station->feeder);
    bus_log_unref(station->log);
    g_free(station);
}

struct courier *courier_new(const struct courier_options *options) {
    struct courier *c = g_new0(struct courier, 1);
    uv_loop_t *uv = &options->loop->uv;
    c->context = (struct runner_context){
        .loop = options->loop,
        .targets = {.loop = options->loop,
                    .catalog = options->catalog,
                    .client = http_client_new(uv, options->guard),
                    .endpoints = options->endpoints,
                    .log_groups = options->log_groups,
                    .hash_key = options->hash_key},
        .packers = {.loop = options->loop, .workshop = options->workshop},
        .calls_max = options->calls_max,
        .clock_offset_ms = clock_wall_ms() - clock_steady_ms(),
    };
    c->log.file = options->log;
    c->shared =
        (struct subscription_context){.ids = options->ids, .log = &c->log, .on_fed = on_fed};
    c->stations = g_hash_table_new(NULL, NULL);
    c->runners = g_hash_table_new_full(NULL, NULL, NULL, end_runner);
    c->noted = g_array_new(false, false, sizeof(uint64_t));
    g_mutex_init(&c->lock);
    c->grown = g_hash_table_new(NULL, NULL);
    c->wake.run = on_wake;
    uv_idle_init(uv, &c->more);
    uv_prepare_init(uv, &c->turn);
    uv_prepare_start(&c->turn, on_turn);
    uv_timer_init(uv, &c->sweep);
    uv_timer_start(&c->sweep, on_sweep, SWEEP_MS, SWEEP_MS);
    return c;
}

void courier_set_committer(struct courier *c, struct committer *committer) {
    c->context.committer = committer;
}

struct target_context *courier_targets(struct courier *c) {
    return &c->context.targets;
}

struct runner_context *courier_context(struct courier *c) {
    return &c->context;
}

static void *key_of(const struct resource *subscriber) {
    return GSIZE_TO_POINTER(subscriber->record.number);
}

static void run_errand(struct task *task) {
    g_autofree struct errand *errand = CONTAINER_OF(task, struct errand, task);
    struct courier *c = errand->courier;
    errand->run(errand, g_hash_table_lookup(c->runners, key_of(errand->subscriber)));
    resource_unref(errand->subscriber);
    buffer_free(&errand->cursor);
    if (--c->changes_posted == 0)
        look_for_events(c);
}

static void send_errand(struct courier *c, struct resource *subscriber, struct errand errand) {
    errand.task.run = run_errand;
    errand.courier = c;
    errand.subscriber = resource_ref(subscriber);
    c->changes_posted++;
    loop_post(c->context.loop, &((struct errand *)g_memdup2(&errand, sizeof errand))->task);
}

/* It replaces the subscriber's runner, if there is one. */
static void run_add(struct errand *errand, struct runner *old) {
    struct courier *c = errand->courier;
    struct bus_log *log = errand->subscriber->log;
    if (c->is_draining) {
        g_hash_table_remove(c->runners, key_of(errand->subscriber));
        return;
    }
    struct station *station = g_hash_table_lookup(c->stations, GSIZE_TO_POINTER(log->bus));
    if (!station) {
        station = g_new0(struct station, 1);
        station->log = bus_log_ref(log);
        feeder_init(&station->feeder, log, &c->shared);
        g_hash_table_insert(c->stations, GSIZE_TO_POINTER(log->bus), station);
    }
    station->runner_count++;
    mark_grown(c, log->bus);
    struct runner *r = runner_new(&c->context, &station->feeder, errand->subscriber,
                                  buffer_slice(&errand->cursor));
    if (old)
        r->subscription.counts = old->subscription.counts;
    if (old && old->subscription.expired > 0) {
        r->subscription.expired = old->subscription.expired;
        r->subscription.expired_saved = old->subscription.expired_saved;
        r->subscription.is_dirty = true;
    }
    g_hash_table_insert(c->runners, key_of(errand->subscriber), r);
}

void courier_add(struct courier *c, struct resource *subscriber, struct slice cursor) {
    struct errand errand = {.run = run_add};
    buffer_add(&errand.cursor, cursor);
    c->subscriber_count++;
    send_errand(c, subscriber, errand);
}

static void run_update(struct errand *errand, struct runner *r) {
    if (r && r->subscription.record->epoch == errand->subscriber->record.subscriber.epoch)
        runner_update(r, errand->subscriber);
    else
        run_add(errand, r);
}

void courier_update(struct courier *c, struct resource *subscriber) {
    send_errand(c, subscriber, (struct errand){.run = run_update});
}

static void run_remove(struct errand *errand, struct runner *unused) {
    g_hash_table_remove(errand->courier->runners, key_of(errand->subscriber));
}

void courier_remove(struct courier *c, struct resource *subscriber) {
    c->subscriber_count--;
    send_errand(c, subscriber, (struct errand){.run = run_remove});
}

struct lead {
    struct task task;
    struct courier *courier;
    uint64_t term;
};

static void run_lead(struct task *task) {
    g_autofree struct lead *lead = CONTAINER_OF(task, struct lead, task);
    g_hash_table_remove_all(lead->courier->runners);
    lead->courier->context.term = lead->term;
}

void courier_lead(struct courier *c, uint64_t term) {
    struct lead *lead = g_new(struct lead, 1);
    *lead = (struct lead){{.run = run_lead}, c, term};
    c->subscriber_count = 0;
    loop_post(c->context.loop, &lead->task);
}

static void run_redrive(struct errand *errand, struct runner *r) {
    if (r)
        runner_redrive(r, errand->first_offset, errand->end_offset);
}

void courier_redrive(struct courier *c, struct resource *subscriber, uint64_t first_offset,
                     uint64_t end_offset) {
    send_errand(c, subscriber,
                (struct errand){
                    .run = run_redrive, .first_offset = first_offset, .end_offset = end_offset});
}

static void run_visit(struct errand *errand, struct runner *r) {
    runner_visit(r, errand->visit);
}

void courier_visit(struct courier *c, struct resource *subscriber, struct visit *visit) {
    send_errand(c, subscriber, (struct errand){.run = run_visit, .visit = visit});
}

const struct subscription *courier_find(const struct courier *c,
                                        const struct resource *subscriber) {
    const struct runner *r = g_hash_table_lookup(c->runners, key_of(subscriber));
    return r ? &r->subscription : NULL;
}

static void for_each_runner(const struct courier *c, void (*visit)(struct runner *)) {
    GHashTableIter runners;
    g_hash_table_iter_init(&runners, c->runners);
    for (void *runner; g_hash_table_iter_next(&runners, NULL, &runner);)
        visit(runner);
}

void courier_drain(struct courier *c) {
    c->is_draining = true;
    uv_timer_stop(&c->sweep);
    for_each_runner(c, runner_drain);
}

void courier_cancel_calls(struct courier *c) {
    for_each_runner(c, runner_cancel_calls);
}

static gboolean is_idle(void *number, void *runner, void *unused) {
    return runner_is_idle(runner);
}

bool courier_reap(struct courier *c) {
    g_hash_table_foreach_remove(c->runners, is_idle, NULL);
    return c->context.runner_count == 0 && c->context.packers.away_count == 0;
}

static void on_closed(uv_handle_t *handle) {
    struct courier *c = handle->data;
    if (--c->open_handles > 0)
        return;
    g_hash_table_unref(c->runners);
    g_hash_table_unref(c->stations);
    g_array_unref(c->noted);
    g_mutex_clear(&c->lock);
    g_hash_table_unref(c->grown);
    buffer_free(&c->context.targets.scratch);
    sigv4_free(&c->context.targets.sigv4);
    buffer_free(&c->context.packers.scratch);
    g_clear_pointer(&c->context.packers.machine, jsonata_machine_free);
    buffer_free(&c->log.line);
    g_free(c);
}

void courier_free(struct courier *c) {
    ASSERT(c->context.runner_count == 0);
    http_client_free(c->context.targets.client);
    uv_handle_t *handles[] = {(uv_handle_t *)&c->turn, (uv_handle_t *)&c->more,
                              (uv_handle_t *)&c->sweep};
    for (size_t i = 0; i < G_N_ELEMENTS(handles); i++, c->open_handles++) {
        handles[i]->data = c;
        uv_close(handles[i], on_closed);
    }
}
