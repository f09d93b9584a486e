#include "broker/commit/committer.h"

#include "base/clock.h"
#include "base/log.h"
#include "broker/commit/checkpoint.h"
#include "broker/commit/retention.h"
#include "broker/commit/stamp_clock.h"

#define TICK_MS 50
#define TICKS_PER_RETENTION_CHECK 20
#define TICKS_PER_UNMAP 10

/* A checkpoint starts at the first of these. They bound recovery time and the overlay's memory. */
#define CHECKPOINT_JOURNAL_SHARE 4
#define CHECKPOINT_OVERLAY_BYTES (4 * MiB)
#define CHECKPOINT_AGE_MS (10 * SECOND_MS)

/* Publishes leave this share of the journal to progress and deletes. */
#define JOURNAL_SPARE_SHARE 8
/* Between ticks, free space is measured again after this much has been journaled. */
#define MEASURE_EVERY_BYTES (256 * KiB)

struct committer {
    struct node *node;
    struct committer_options options;
    struct loop loop;
    uv_check_t turn;
    uv_timer_t tick;
    uint64_t ticks;
    struct stamp_clock clock;
    GQueue waiting; /* struct proposal */
    GArray *group;  /* struct replica_command */
    bool wrote;     /* Since the last tick. */
    bool disk_has_room;
    uint64_t measured_position;
    int64_t compact_again_ms;
    bool stopping;

    struct loop checkpoint_loop;
    struct checkpoint *checkpoint; /* In progress. */
    struct task checkpoint_task;
    int64_t checkpoint_began_ms;
    bool checkpoint_failed;
    atomic_bool give_up;
};

static void run_on_done(struct task *task) {
    struct proposal *p = CONTAINER_OF(task, struct proposal, task);
    p->on_done(p);
}

static void hand_back(struct proposal *p) {
    p->task.run = run_on_done;
    if (p->loop == &p->committer->loop)
        p->on_done(p);
    else
        loop_post(p->loop, &p->task);
}

static void enqueue(struct task *task) {
    struct proposal *p = CONTAINER_OF(task, struct proposal, task);
    if (p->read) {
        p->read(p, p->committer->node->state);
        hand_back(p);
        return;
    }
    p->link = (GList){.data = p};
    g_queue_push_tail_link(&p->committer->waiting, &p->link);
}

void committer_propose(struct committer *c, struct proposal *p) {
    p->committer = c;
    p->outcome.error.code = 0;
    p->task.run = enqueue;
    loop_post(&c->loop, &p->task);
}

static void on_checkpoint_written(struct task *task) {
    struct committer *c = CONTAINER_OF(task, struct committer, checkpoint_task);
    checkpoint_end(g_steal_pointer(&c->checkpoint));
}

static void write_checkpoint(struct task *task) {
    struct committer *c = CONTAINER_OF(task, struct committer, checkpoint_task);
    c->checkpoint_failed = !checkpoint_write(c->checkpoint, &c->give_up);
    task->run = on_checkpoint_written;
    loop_post(&c->loop, task);
}

static void consider_checkpoint(struct committer *c) {
    const struct node *n = c->node;
    uint64_t journaled = n->journal->tail.position - n->checkpointed.position;
    if (c->checkpoint || c->stopping || journaled == 0)
        return;
    int64_t now_ms = clock_steady_ms();
    if (journaled < journal_capacity(n->journal) / CHECKPOINT_JOURNAL_SHARE &&
        overlay_bytes(n->state->overlay) < CHECKPOINT_OVERLAY_BYTES && !n->state->frees_space &&
        (now_ms - c->checkpoint_began_ms < CHECKPOINT_AGE_MS ||
         n->journal->tail.index == n->checkpointed.index))
        return;
    c->checkpoint_began_ms = now_ms;
    c->checkpoint = checkpoint_begin(c->node);
    c->checkpoint_task.run = write_checkpoint;
    loop_post(&c->checkpoint_loop, &c->checkpoint_task);
}

/* It also waits for the log writer, if that has fallen behind. */
static void measure_disk(struct committer *c) {
    const struct node *n = c->node;
    size_t unwritten = log_writer_throttle(n->home.writer) + overlay_bytes(n->state->overlay);
    bool has_room = folder_has_room(n->home.folder, unwritten);
    if (has_room && !c->disk_has_room)
        log_info("the disk has room again; accepting publishes");
    else if (!has_room && c->disk_has_room)
        log_warning("refusing publishes, because %s cannot be written to: %s", n->home.folder->path,
                    folder_explain(n->home.folder));
    c->disk_has_room = has_room;
    c->measured_position = n->journal->tail.position;
}

static struct command_header *header_of(const struct proposal *p) {
    return (struct command_header *)p->command.data;
}

static bool adds_keys(const struct proposal *p) {
    const struct publish_header *publish = (const void *)(header_of(p) + 1);
    const struct publish_item *items = (const void *)(publish + 1);
    for (size_t i = 0; i < publish->item_count; i++) {
        if (items[i].flags & ITEM_DEDUPLICATED)
            return true;
    }
    return false;
}

/* 1: the proposal can join a group of `body_bytes`. 0: it must wait. Negative: it is refused. */
static int admit(const struct committer *c, struct proposal *p, size_t body_bytes) {
    const struct journal *journal = c->node->journal;
    bool is_publish = command_publishes(header_of(p));
    size_t spare_bytes = is_publish ? journal_capacity(journal) / JOURNAL_SPARE_SHARE : 0;
    size_t total_bytes = body_bytes + journal_entry_bytes(p->command.size);
    bool fits = total_bytes <= JOURNAL_BODY_BYTES_MAX &&
                journal_has_room(journal, total_bytes, spare_bytes);
    bool never_fits = !fits && body_bytes == 0 && c->node->home.folder->stalled_writers > 0;

    if (never_fits || (is_publish && !c->disk_has_room))
        return error_set(
            &p->outcome.error, FAULT_THROTTLING,
            "The broker cannot write to its data folder: %s. Nothing was stored; try again later.",
            folder_explain(c->node->home.folder));
    if (is_publish && dedup_index_total_bytes() >= c->options.deduplication_bytes_max &&
        adds_keys(p))
        return error_set(&p->outcome.error, FAULT_THROTTLING,
                         "The deduplication windows have used up their memory. Nothing was stored; "
                         "try again when older keys have expired.");
    return fits;
}

/* False if nothing could be committed. */
static bool commit_group(struct committer *c) {
    struct node *n = c->node;
    if (n->journal->tail.position - c->measured_position >= MEASURE_EVERY_BYTES)
        measure_disk(c);

    int64_t stamp_ms = stamp_clock_read(&c->clock, clock_wall_ms(), clock_steady_ms());
    size_t body_bytes = 0;
    bool has_publish = false;
    g_array_set_size(c->group, 0);
    for (struct proposal *p; (p = g_queue_peek_head(&c->waiting));) {
        int verdict = admit(c, p, body_bytes);
        if (verdict == 0)
            break;
        g_queue_pop_head_link(&c->waiting);
        if (verdict < 0) {
            hand_back(p);
            continue;
        }
        header_of(p)->stamp_ms = stamp_ms;
        has_publish |= command_publishes(header_of(p));
        body_bytes += journal_entry_bytes(p->command.size);
        struct replica_command command = {buffer_slice(&p->command), &p->outcome};
        g_array_append_val(c->group, command);
    }
    if (c->group->len == 0)
        return false;

    const struct replica_command *commands = (const void *)c->group->data;
    replica_submit(n->replica, commands, c->group->len);
    c->wrote = true;
    for (guint i = 0; i < c->group->len; i++)
        hand_back(CONTAINER_OF(commands[i].owner, struct proposal, outcome));
    if (has_publish)
        c->options.on_published(c->options.context);
    return true;
}

/* After each of the loop's turns, so a group is whatever arrived during the last sync. */
static void on_turn(uv_check_t *turn) {
    struct committer *c = CONTAINER_OF(turn, struct committer, turn);
    do
        consider_checkpoint(c);
    while (c->waiting.length > 0 && commit_group(c));
}

static void free_proposal(struct proposal *p) {
    buffer_free(&p->command);
    g_free(p);
}

static void propose_expiry(struct committer *c) {
    int64_t now_ms = stamp_clock_read(&c->clock, clock_wall_ms(), clock_steady_ms());
    GHashTableIter buses;
    g_hash_table_iter_init(&buses, c->node->state->buses);
    for (struct bus_state *bus; g_hash_table_iter_next(&buses, NULL, (void **)&bus);) {
        struct expire_command expire;
        if (!retention_check(bus, now_ms, &expire))
            continue;
        struct proposal *p = g_new(struct proposal, 1);
        *p = (struct proposal){.loop = &c->loop, .on_done = free_proposal, .committer = c};
        command_write(&p->command, COMMAND_EXPIRE, &expire);
        enqueue(&p->task);
    }
}

/* Deleted rows leave their pages in the store's file, where segments cannot use them. */
static void reclaim_store(struct committer *c) {
    const struct node *n = c->node;
    if (c->disk_has_room || c->checkpoint || clock_steady_ms() < c->compact_again_ms)
        return;
    struct store_usage usage = store_usage(n->home.store);
    if (usage.file_bytes < 2 * usage.used_bytes + n->home.folder->reserve_bytes / 4)
        return;
    struct error error;
    if (overlay_compact_store(n->state->overlay, &error) < 0) {
        log_warning("%s", error.text);
        c->compact_again_ms = clock_steady_ms() + MINUTE_MS;
    }
}

static void on_tick(uv_timer_t *tick) {
    struct committer *c = CONTAINER_OF(tick, struct committer, tick);
    overlay_refresh(c->node->state->overlay);
    reclaim_store(c);
    measure_disk(c);
    if (!c->wrote)
        replica_vouch(c->node->replica);
    c->wrote = false;
    if (c->ticks % TICKS_PER_RETENTION_CHECK == 0)
        propose_expiry(c);
    if (c->ticks++ % TICKS_PER_UNMAP == 0)
        store_unmap(c->node->home.store);
    on_turn(&c->turn);
}

struct committer *committer_start(struct node *node, const struct committer_options *options) {
    struct committer *c = g_new0(struct committer, 1);
    c->node = node;
    c->options = *options;
    c->group = g_array_new(false, false, sizeof(struct replica_command));
    c->disk_has_room = true;
    c->clock = (struct stamp_clock){node->state->stamp_ms, clock_steady_ms(), false};
    c->checkpoint_began_ms = clock_steady_ms();
    loop_init(&c->checkpoint_loop);
    loop_init(&c->loop);
    uv_check_init(&c->loop.uv, &c->turn);
    uv_check_start(&c->turn, on_turn);
    uv_timer_init(&c->loop.uv, &c->tick);
    uv_timer_start(&c->tick, on_tick, 0, TICK_MS);
    loop_start(&c->checkpoint_loop, "checkpoint");
    loop_start(&c->loop, "commit");
    return c;
}

static void stop_turning(void *argument) {
    struct committer *c = argument;
    c->stopping = true;
    uv_close((uv_handle_t *)&c->turn, NULL);
    uv_close((uv_handle_t *)&c->tick, NULL);
    while (c->waiting.length > 0) /* Only expiry, which the next start proposes again. */
        free_proposal(g_queue_pop_head_link(&c->waiting)->data);
    replica_vouch(c->node->replica);
}

void committer_stop(struct committer *c) {
    loop_call(&c->loop, stop_turning, c);
    c->give_up = true;
    log_writer_give_up(c->node->home.writer);
    loop_finish(&c->checkpoint_loop);
    loop_finish(&c->loop);

    if (!c->checkpoint_failed) {
        struct checkpoint *last = checkpoint_begin(c->node);
        c->checkpoint_failed = !checkpoint_write(last, &c->give_up);
        checkpoint_end(last);
    }
    if (c->checkpoint_failed)
        log_warning("stopping without a checkpoint; the next start recovers from the journal");
    g_array_unref(c->group);
    g_free(c);
}
