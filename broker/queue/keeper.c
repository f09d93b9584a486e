#include "base/clock.h"
#include "broker/queue/keeper_parts.h"

#define REST_MS SECOND_MS
/* A log is trimmed only to where it could have been this long ago, since a receive reads its
 * messages a moment after they were leased. */
#define TRIM_LAG_MS (2 * SECOND_MS)

/* Old messages are copied forward when they hold back this much log, of which little is alive. */
#define COPY_SPAN_BYTES_MIN (4 * MiB)
#define COPY_ALIVE_SHARE 4
#define COPIES_MAX 1000

struct chore {
    struct resource *resource;
    bool tends;
    bool copies;
    uint64_t trim_offset;
    uint64_t moved_count;
};

static void on_done(struct proposal *p) {
    uv_sem_post(&CONTAINER_OF(p, struct keeper, proposal)->done);
}

static void run_look(struct proposal *p, struct state *state) {
    const struct keeper *k = CONTAINER_OF(p, struct keeper, proposal);
    k->look(state, k->argument);
}

void keeper_look(struct keeper *k, void (*look)(struct state *state, void *argument),
                 void *argument) {
    k->look = look;
    k->argument = argument;
    committer_query(k->committer, &k->proposal, run_look);
    uv_sem_wait(&k->done);
}

bool keeper_commit(struct keeper *k, struct queue_outcome *outcome) {
    struct proposal *p = &k->proposal;
    p->term = k->term;
    if (!p->term || k->is_stopping)
        return false;
    p->outcome.queue = outcome;
    committer_propose(k->committer, p);
    uv_sem_wait(&k->done);
    g_clear_pointer(&p->outcome.resource, resource_unref);
    return p->outcome.error.code == 0;
}

/* What precedes the floor in its segment is held too, which matters once the floor stands still. */
static bool is_sparse(struct queue *q) {
    uint64_t held_bytes;
    uint64_t floor = place_floor(q, &held_bytes);
    struct extent extent;
    if (q->has_stood_still && held_bytes > 0 && q->totals.logged_bytes >= COPY_SPAN_BYTES_MIN &&
        bus_log_find_extent(queue_log(q), floor, &extent))
        held_bytes += extent.position;
    return held_bytes >= COPY_SPAN_BYTES_MIN &&
           q->totals.alive_bytes * COPY_ALIVE_SHARE < held_bytes;
}

static void consider_queue(struct queue *q, bool may_trim, GArray *chores) {
    int64_t now_ms = clock_steady_ms();
    struct chore chore = {.moved_count = q->totals.task_moved_count};
    if (may_trim && now_ms - q->seen_ms >= TRIM_LAG_MS) {
        uint64_t bytes;
        chore.trim_offset = q->seen_floor;
        q->seen_floor = place_floor(q, &bytes);
        q->seen_ms = now_ms;
        q->has_stood_still = q->seen_floor == chore.trim_offset;
        q->is_being_copied = true;
    }
    chore.tends = chore.trim_offset > queue_log(q)->kept_offset || q->expired_count > 0 ||
                  queue_is_behind(q, MAX(clock_wall_ms(), q->state->stamp_ms));
    chore.copies = q->is_being_copied = q->is_being_copied && is_sparse(q);
    if (chore.tends || chore.copies || queue_running_task(&q->bus->resource->record.queue)) {
        chore.resource = resource_ref(q->bus->resource);
        g_array_append_val(chores, chore);
    }
}

static void find_chores(struct state *s, void *argument) {
    struct keeper *k = argument;
    GArray *chores = k->chores;
    k->stamp_ms = s->stamp_ms;
    /* A node that is fetching the logs would otherwise never find them as they were announced. */
    bool may_trim = !committer_is_feeding(k->committer) || !committer_has_disk_room(k->committer);
    GHashTableIter each;
    g_hash_table_iter_init(&each, s->buses);
    bool has_any = s->queue_count > 0 || catalog_count_kind(s->catalog, RESOURCE_ARCHIVE) > 0;
    for (struct bus_state *bus; has_any && g_hash_table_iter_next(&each, NULL, (void **)&bus);) {
        if (bus->queue)
            consider_queue(bus->queue, may_trim, chores);
        else if (bus->resource->kind == RESOURCE_ARCHIVE && archive_needs_study(s, bus->resource))
            g_array_append_vals(chores, &(struct chore){.resource = resource_ref(bus->resource)},
                                1);
    }
    g_hash_table_iter_init(&each, s->dead_lettering);
    for (void *number; g_hash_table_iter_next(&each, &number, NULL);) {
        struct chore chore = {.resource =
                                  catalog_find_number(s->catalog, GPOINTER_TO_SIZE(number))};
        g_array_append_val(chores, chore);
    }
}

static void tend(struct keeper *k, const struct chore *chore) {
    struct queue_outcome outcome = {0};
    command_write(&k->proposal.command, COMMAND_TEND,
                  &(struct tend_command){true, chore->resource->record.number, chore->trim_offset});
    if (keeper_commit(k, &outcome) && outcome.has_more)
        k->rest_ms = 0;
}

struct oldest {
    uint64_t queue;
    uint64_t places[COPIES_MAX];
    size_t count;
};

static void find_oldest(struct state *s, void *argument) {
    struct oldest *oldest = argument;
    struct queue *q = state_find_queue(s, oldest->queue);
    oldest->count = q ? place_list(q, oldest->places, COPIES_MAX) : 0;
}

static void copy_forward(struct keeper *k, const struct resource *queue) {
    struct oldest oldest = {.queue = queue->record.number};
    keeper_look(k, find_oldest, &oldest);
    struct cargo_hold hold;
    cargo_begin(&hold, queue, k->hash_key, &k->ids);
    struct message message;
    for (size_t i = 0; i < oldest.count && cargo_has_room(&hold) &&
                       cargo_fetch(&hold, queue, oldest.places[i], &message);
         i++)
        cargo_add(&hold, &message, (struct claim){message.id, oldest.places[i], 0});
    if (cargo_finish(&hold, &(struct carry_command){.cargo = CARGO_COPIES, .source = oldest.queue},
                     &k->proposal.command) &&
        keeper_commit(k, NULL))
        k->rest_ms = 0;
}

static void see_to_timed(struct keeper *k) {
    g_autoptr(GPtrArray) timed = catalog_list_timed(k->catalog);
    /* A leader whose clock is behind must not offer ticks whose ids are forgotten. */
    int64_t now_ms = MAX(clock_wall_ms(), k->stamp_ms);
    keeper_fire_schedules(k, timed, now_ms);
    for (guint i = 0; i < timed->len; i++) {
        const struct resource *r = timed->pdata[i];
        if (r->kind == RESOURCE_REPLAY)
            keeper_advance_replay(k, r);
        else
            k->rest_ms = MIN(k->rest_ms, SECOND_MS - now_ms % SECOND_MS);
    }
}

static void do_round(struct keeper *k) {
    g_autoptr(GArray) chores = g_array_new(false, false, sizeof(struct chore));
    k->chores = chores;
    k->previous_round_ms = k->round_ms;
    k->round_ms = clock_wall_ms();
    keeper_look(k, find_chores, k);
    see_to_timed(k);
    for (guint i = 0; i < chores->len; i++) {
        const struct chore *chore = &g_array_index(chores, struct chore, i);
        g_autoptr(Resource) resource = chore->resource;
        if (chore->tends)
            tend(k, chore);
        if (chore->copies && !resource->log->is_locked)
            copy_forward(k, resource);
        if (queue_running_task(&resource->record.queue) && !resource->log->is_locked)
            keeper_move(k, resource, chore->moved_count);
        if (resource->record.subscriber.set)
            keeper_send_dead_letters(k, resource);
        if (resource->kind == RESOURCE_ARCHIVE)
            keeper_study_archive(k, resource, &(struct drift){0});
    }
}

static void *run(void *argument) {
    struct keeper *k = argument;
    while (!k->is_stopping) {
        k->rest_ms = REST_MS;
        if (k->term)
            do_round(k);
        int64_t until_us = g_get_monotonic_time() + k->rest_ms * 1000;
        g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&k->lock);
        while (!k->is_woken && k->rest_ms > 0 && g_cond_wait_until(&k->woken, &k->lock, until_us))
            continue;
        k->is_woken = false;
    }
    return NULL;
}

struct keeper *keeper_start(struct node *node, struct committer *committer) {
    struct keeper *k = g_new0(struct keeper, 1);
    k->committer = committer;
    k->catalog = node->state->catalog;
    k->hash_key = node->identity.hash_key;
    k->proposal = (struct proposal){.loop = committer_loop(committer), .on_done = on_done};
    identity_init_ids(&node->identity, &k->ids);
    k->buses_behind = g_hash_table_new(NULL, NULL);
    g_mutex_init(&k->lock);
    g_cond_init(&k->woken);
    uv_sem_init(&k->done, 0);
    k->thread = g_thread_new("queues", run, k);
    return k;
}

void keeper_wake(struct keeper *k) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&k->lock);
    k->is_woken = true;
    g_cond_signal(&k->woken);
}

void keeper_lead(struct keeper *k, uint64_t term) {
    k->term = term;
    keeper_wake(k);
}

void keeper_stop(struct keeper *k) {
    k->is_stopping = true;
    keeper_wake(k);
    g_thread_join(k->thread);
}

void keeper_free(struct keeper *k) {
    buffer_free(&k->proposal.command);
    event_ids_free(&k->ids);
    g_hash_table_unref(k->buses_behind);
    uv_sem_destroy(&k->done);
    g_cond_clear(&k->woken);
    g_mutex_clear(&k->lock);
    g_free(k);
}
