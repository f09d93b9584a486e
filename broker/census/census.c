/* The census's thread: which bus it walks when, how much time it takes, and when it saves. */
#include <time.h>

#include "broker/census/census_parts.h"
#include "broker/state/departed.h"
#include "broker/trace/nearest.h"

/* It works in rounds, with a rest after each. */
#define REST_US 100000
#define ROUND_US 100000
#define BUSY_ROUND_US 3000
#define BUSY_REST_FACTOR (REST_US / BUSY_ROUND_US)
#define ROUND_TURNS_MAX 16384
/* The daemon is busy while the rest of it uses one in this many cores. */
#define BUSY_SHARE 4

#define READ_AGAIN_MS (2 * SECOND_MS)
#define SAVE_AFTER_MS (3 * SECOND_MS)
#define SAVE_BYTES (128 * KiB)

/* Of a subscriber, for takers_put(). */
struct news {
    struct resource *subscriber;
    uint64_t end_offset;
};

static void news_free(void *pointer) {
    struct news *news = pointer;
    resource_unref(news->subscriber);
    g_free(news);
}

static void walk_free(void *pointer) {
    struct walk *w = pointer;
    g_clear_pointer(&w->news, g_hash_table_unref);
    g_clear_pointer(&w->sealed, g_bytes_unref);
    for (size_t kind = 0; kind < CENSUS_KINDS; kind++)
        tally_free(&w->tallies[kind]);
    g_clear_pointer(&w->takers, takers_free);
    g_free(w);
}

static GHashTable *new_walks(void) {
    return g_hash_table_new_full(NULL, NULL, NULL, walk_free);
}

/* Under `inbox_lock`. It makes the walk if there is none. */
static struct walk *stir(struct census *c, uint64_t bus) {
    struct walk *w = g_hash_table_lookup(c->walks, GSIZE_TO_POINTER(bus));
    if (!w) {
        w = g_new0(struct walk, 1);
        w->bus = bus;
        g_hash_table_insert(c->walks, GSIZE_TO_POINTER(bus), w);
    }
    if (w->is_stirred)
        return w;
    w->is_stirred = true;
    g_ptr_array_add(c->stirred, w);
    if (c->stirred->len == 1)
        g_cond_signal(&c->woken);
    return w;
}

/* It replaces earlier news of that subscriber, whose version would go on using up the budget. */
static void add_news(struct walk *w, struct resource *subscriber, uint64_t end_offset) {
    struct news *news = g_new(struct news, 1);
    *news = (struct news){resource_ref(subscriber), end_offset};
    w->news = w->news ?: g_hash_table_new_full(NULL, NULL, NULL, news_free);
    g_hash_table_insert(w->news, GSIZE_TO_POINTER(subscriber->record.number), news);
}

static bool add_departed(void *walk, const struct departed *departed) {
    if (subscriber_counts_as_match(&departed->subscriber->record.subscriber))
        add_news(walk, departed->subscriber, departed->end_offset);
    return true;
}

static void resume_walk(struct census *c, struct state *state, const struct bus_log *log) {
    struct census_row row = census_row_get(state, log->bus);
    struct walk *w = stir(c, log->bus);
    w->next_offset = row.next_offset;
    if (row.sealed.size > 0)
        w->sealed = g_bytes_new(row.sealed.data, row.sealed.size);
    struct departed_place place = {.end_offset = w->next_offset + 1};
    bool is_at_end = departed_walk(state, log->bus, &place, add_departed, w);
    ASSERT(is_at_end);
}

void census_resign(struct census *c) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&c->inbox_lock);
    c->term = 0;
    c->retired = g_slist_prepend(c->retired, c->walks);
    c->walks = new_walks();
    g_ptr_array_set_size(c->stirred, 0);
    g_cond_signal(&c->woken);
}

void census_lead(struct census *c, struct state *state, uint64_t term) {
    g_autoptr(GMutexLocker) tallies = g_mutex_locker_new(&c->tally_lock);
    g_autoptr(GMutexLocker) inbox = g_mutex_locker_new(&c->inbox_lock);
    c->term = term;
    g_cond_signal(&c->woken);
    GHashTableIter each;
    g_hash_table_iter_init(&each, state->buses);
    for (struct bus_state *bus; g_hash_table_iter_next(&each, NULL, (void **)&bus);) {
        if (census_covers(bus->resource) && bus->resource->log->end_offset > 0)
            resume_walk(c, state, bus->resource->log);
    }
}

void census_note_log(struct census *c, const struct resource *owner) {
    if (!census_covers(owner))
        return;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&c->inbox_lock);
    stir(c, owner->record.number);
}

void census_note_subscriber(struct census *c, struct resource *subscriber, bool is_removed) {
    if (!subscriber_counts_as_match(&subscriber->record.subscriber))
        return;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&c->inbox_lock);
    add_news(stir(c, subscriber->record.subscriber.bus), subscriber,
             is_removed ? bus_log_next_offset(subscriber->log) : OFFSET_NONE);
}

static bool enqueue(GQueue *queue, GList *link, struct walk *w) {
    if (link->data)
        return false;
    link->data = w;
    g_queue_push_tail_link(queue, link);
    return true;
}

static void dequeue(GQueue *queue, GList *link) {
    if (g_steal_pointer(&link->data))
        g_queue_unlink(queue, link);
}

/* Waits for whoever may be looking at a walk that can no longer be found. */
static void await_viewers(struct census *c) {
    g_mutex_lock(&c->tally_lock);
    g_mutex_unlock(&c->tally_lock);
}

static void free_retired(GSList *retired) {
    g_slist_free_full(retired, (GDestroyNotify)g_hash_table_unref);
}

static void empty_inbox(struct census *c) {
    g_mutex_lock(&c->inbox_lock);
    GSList *retired = g_steal_pointer(&c->retired);
    if (retired)
        c->due = c->unsaved = (GQueue)G_QUEUE_INIT;
    c->walked_term = c->term;
    while (c->term && c->stirred->len > 0) {
        struct walk *w = g_ptr_array_steal_index(c->stirred, c->stirred->len - 1);
        w->is_stirred = false;
        enqueue(&c->due, &w->due_link, w);
    }
    g_mutex_unlock(&c->inbox_lock);
    await_viewers(c);
    free_retired(retired);
}

/* Its bus has been deleted. If that is still to be noted, the walk comes back for a moment. */
static void end_walk(struct census *c, struct walk *w) {
    dequeue(&c->unsaved, &w->unsaved_link);
    g_mutex_lock(&c->inbox_lock);
    bool is_mine = !c->retired && !w->is_stirred;
    if (is_mine)
        g_hash_table_steal(c->walks, GSIZE_TO_POINTER(w->bus));
    g_mutex_unlock(&c->inbox_lock);
    await_viewers(c);
    if (is_mine)
        walk_free(w);
}

/* False if the term has ended, since when the walk has had no news. */
static bool hear_news(struct census *c, struct walk *w) {
    g_mutex_lock(&c->inbox_lock);
    g_autoptr(GHashTable) all = g_steal_pointer(&w->news);
    bool is_current = !c->retired;
    g_mutex_unlock(&c->inbox_lock);
    w->takers = w->takers ?: takers_new();
    if (!all)
        return is_current;
    GHashTableIter each;
    g_hash_table_iter_init(&each, all);
    for (struct news *news; g_hash_table_iter_next(&each, NULL, (void **)&news);)
        takers_put(w->takers, news->subscriber, news->end_offset);
    takers_prune(w->takers, w->next_offset);
    return is_current;
}

/* Returns whether the walk is still behind. */
static bool give_turn(struct census *c, struct walk *w) {
    g_autoptr(Resource) bus = catalog_find_number(c->catalog, w->bus);
    if (!bus) {
        end_walk(c, w);
        return false;
    }
    /* In this order, since a change is told before the events that follow it are shown. */
    uint64_t end_offset = bus->log->end_offset;
    uint64_t offset = w->next_offset;
    if (!hear_news(c, w) || offset >= end_offset)
        return false;
    int64_t now_ms = clock_steady_ms();
    if (now_ms >= w->read_again_ms && walk_take_turn(c, w, bus, end_offset) < 0)
        w->read_again_ms = now_ms + READ_AGAIN_MS;
    if (w->next_offset > offset && enqueue(&c->unsaved, &w->unsaved_link, w))
        w->save_ms = now_ms + SAVE_AFTER_MS;
    return w->next_offset < end_offset;
}

static void give_turns(struct census *c, int64_t until_us) {
    GQueue stuck = G_QUEUE_INIT;
    for (int left = ROUND_TURNS_MAX; left > 0 && c->due.head && g_get_monotonic_time() < until_us;
         left--) {
        struct walk *w = c->due.head->data;
        dequeue(&c->due, &w->due_link);
        if (give_turn(c, w))
            enqueue(clock_steady_ms() < w->read_again_ms ? &stuck : &c->due, &w->due_link, w);
    }
    for (GList *link; (link = g_queue_pop_head_link(&stuck));)
        g_queue_push_tail_link(&c->due, link);
}

static void on_saved(struct proposal *p) {
    CONTAINER_OF(p, struct census, proposal)->is_saving = false;
}

/* Each row stands alone, so one that is refused only leaves more for the next leader to read. */
static void save(struct census *c) {
    int64_t now_ms = clock_steady_ms();
    const struct walk *first = g_queue_peek_head(&c->unsaved);
    if (c->is_saving || !first || now_ms < first->save_ms)
        return;
    AUTO_ARENA arena = {0};
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct census_row));
    size_t bytes = 0;
    /* Those that are nearly due come along. */
    for (struct walk *w; bytes < SAVE_BYTES && (w = g_queue_peek_head(&c->unsaved)) &&
                         w->save_ms <= now_ms + SECOND_MS;) {
        dequeue(&c->unsaved, &w->unsaved_link);
        g_autoptr(Resource) bus = catalog_find_number(c->catalog, w->bus);
        struct census_row row = bus ? walk_summarize(c, w, bus, &arena) : (struct census_row){0};
        if (row.set)
            g_array_append_val(rows, row);
        bytes += sizeof row + row.sealed.size;
    }
    if (rows->len == 0)
        return;
    c->is_saving = true;
    c->proposal.term = c->walked_term;
    command_write(&c->proposal.command, COMMAND_CENSUS,
                  &(struct census_command){true, LIST(rows->data, rows->len)});
    committer_propose(c->committer, &c->proposal);
}

/* Then it waits until there is something to do. False once it is to stop. */
static bool rest(struct census *c, int64_t duration_us) {
    int64_t until_us = g_get_monotonic_time() + duration_us;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&c->inbox_lock);
    while (!c->is_stopping && g_cond_wait_until(&c->woken, &c->inbox_lock, until_us))
        continue;
    while (!c->is_stopping && !c->retired && c->stirred->len == 0 && !c->due.head &&
           !c->unsaved.head)
        g_cond_wait(&c->woken, &c->inbox_lock);
    return !c->is_stopping;
}

/* What the process has used, by some moment. */
struct usage {
    int64_t at_us;
    int64_t used_us;
};

static struct usage measure(void) {
    return (struct usage){g_get_monotonic_time(), clock() * G_USEC_PER_SEC / CLOCKS_PER_SEC};
}

static void *run(void *argument) {
    struct census *c = argument;
    struct usage before = measure();
    for (int64_t rest_us = 0; rest(c, rest_us);) {
        struct usage now = measure();
        bool is_busy = (now.used_us - before.used_us) * BUSY_SHARE >
                       (now.at_us - before.at_us) * (int64_t)c->cores;
        empty_inbox(c);
        give_turns(c, g_get_monotonic_time() + (is_busy ? BUSY_ROUND_US : ROUND_US));
        save(c);
        before = measure();
        /* A turn can overrun, as when it compiles many filters, or has to wait for a core. */
        rest_us =
            is_busy ? CLAMP((before.at_us - now.at_us) * BUSY_REST_FACTOR, REST_US, G_USEC_PER_SEC)
                    : REST_US;
    }
    return NULL;
}

struct census *census_start(struct node *node, struct committer *committer, size_t cores,
                            const struct census_inspector *inspector) {
    struct census *c = g_new0(struct census, 1);
    c->committer = committer;
    c->catalog = node->state->catalog;
    c->inspector = inspector;
    c->cores = cores;
    c->discovery = discovery_new(c->catalog, committer);
    c->walks = new_walks();
    c->stirred = g_ptr_array_new();
    c->proposal = (struct proposal){.loop = committer_loop(committer), .on_done = on_saved};
    identity_init_ids(&node->identity, &c->ids);
    g_mutex_init(&c->inbox_lock);
    g_mutex_init(&c->tally_lock);
    g_cond_init(&c->woken);
    c->thread = g_thread_new("census", run, c);
    return c;
}

void census_stop(struct census *c) {
    g_mutex_lock(&c->inbox_lock);
    c->is_stopping = true;
    g_cond_signal(&c->woken);
    g_mutex_unlock(&c->inbox_lock);
    g_thread_join(c->thread);
}

void census_free(struct census *c) {
    free_retired(c->retired);
    g_hash_table_unref(c->walks);
    g_ptr_array_unref(c->stirred);
    buffer_free(&c->proposal.command);
    discovery_free(c->discovery);
    event_ids_free(&c->ids);
    g_cond_clear(&c->woken);
    g_mutex_clear(&c->tally_lock);
    g_mutex_clear(&c->inbox_lock);
    g_free(c);
}
