/* What the commit loop does between commands: it watches the disk, and starts checkpoints and
 * expiry. */
#include "base/budget.h"
#include "base/log.h"
#include "broker/commit/audit_tray.h"
#include "broker/commit/backup_holds.h"
#include "broker/commit/checkpoint.h"
#include "broker/commit/committer_parts.h"
#include "broker/commit/quotas.h"
#include "broker/commit/retention.h"

#define TICKS_PER_RETENTION_CHECK 20
#define TICKS_PER_QUOTA_CHECK 10
#define TICKS_PER_LOCK_COUNT 20
#define TICKS_PER_UNMAP 10

/* A checkpoint starts at the first of these. They bound recovery time and the overlay's memory. */
#define CHECKPOINT_JOURNAL_BYTES_MAX (16 * MiB) /* A full disk's reserve must hold its blocks. */
#define CHECKPOINT_JOURNAL_SHARE 4
#define CHECKPOINT_OVERLAY_BYTES MIN(4 * MiB, OVERLAY_BYTES_MAX)
#define CHECKPOINT_BLOCKS_EIGHTHS 7 /* It seals those that are open. */
#define CHECKPOINT_AGE_MS (10 * SECOND_MS)

/* deploy/prometheus/alerts.yml has the same bound. */
#define SHORT_EIGHTHS 7

/* Between ticks, free space is measured again after this much has been applied. */
#define MEASURE_EVERY_BYTES (256 * KiB)

/* Compacting the store holds everything up while its rows are copied. */
#define CHEAP_COMPACTION_BYTES (64 * MiB)
#define WORTHWHILE_COMPACTION_BYTES (16 * MiB)

static void on_checkpoint_written(struct task *task) {
    struct upkeep *u = CONTAINER_OF(task, struct upkeep, task);
    checkpoint_end(g_steal_pointer(&u->checkpoint));
}

static void write_checkpoint(struct task *task) {
    struct committer *c = CONTAINER_OF(task, struct committer, upkeep.task);
    c->upkeep.has_failed = !checkpoint_write(c->upkeep.checkpoint, &c->upkeep.give_up);
    task->run = on_checkpoint_written;
    loop_post(&c->loop, task);
}

static bool is_checkpoint_due(const struct committer *c) {
    const struct node *n = c->node;
    struct history_point point = history_point(n->history);
    if (point.mark.position - n->journal->released_position >=
        MIN(journal_capacity(n->journal) / CHECKPOINT_JOURNAL_SHARE, CHECKPOINT_JOURNAL_BYTES_MAX))
        return true;
    if (n->owes_removals && n->file_holds == 0)
        return true;
    return point.index > n->checkpointed_index &&
           (overlay_bytes(n->state->overlay) >= CHECKPOINT_OVERLAY_BYTES || n->state->frees_space ||
            n->wanted_checkpoint_index > n->checkpointed_index ||
            budget_is_past(BUDGET_BLOCKS, CHECKPOINT_BLOCKS_EIGHTHS) ||
            c->now_ms - c->upkeep.began_ms >= CHECKPOINT_AGE_MS);
}

void upkeep_consider_checkpoint(struct committer *c) {
    struct upkeep *u = &c->upkeep;
    if (u->checkpoint || c->is_stopping || !is_checkpoint_due(c))
        return;
    u->began_ms = c->now_ms;
    u->checkpoint = checkpoint_begin(c->node);
    u->task.run = write_checkpoint;
    loop_post(&u->loop, &u->task);
}

bool upkeep_is_behind(const struct committer *c) {
    return c->upkeep.checkpoint && overlay_bytes(c->node->state->overlay) >= OVERLAY_BYTES_MAX;
}

/* A share that is nearly spent, of those that do not free themselves within moments. */
static const char *find_short_share(void) {
    if (budget_is_exhausted())
        return budget_name(BUDGET_RESERVE);
    const enum budget_share lasting[] = {BUDGET_DEDUPLICATION, BUDGET_CATALOG, BUDGET_CONNECTIONS};
    for (size_t i = 0; i < G_N_ELEMENTS(lasting); i++) {
        if (budget_is_past(lasting[i], SHORT_EIGHTHS))
            return budget_name(lasting[i]);
    }
    return NULL;
}

static void count_memory(struct committer *c) {
    struct upkeep *u = &c->upkeep;
    budget_hold(BUDGET_CHANGES, &u->changes_bytes,
                OVERLAY_WEIGHT * overlay_bytes(c->node->state->overlay));
    budget_hold(BUDGET_HISTORY, &u->history_bytes, c->node->history->applied_bytes);
    c->report.short_share = slice_from_string(find_short_share());
}

/* It also waits for the log writer, if that has fallen behind. */
static void measure_disk(struct committer *c) {
    const struct node *n = c->node;
    size_t unwritten = log_writer_throttle(n->home.writer) + overlay_bytes(n->state->overlay);
    bool has_room = folder_has_room(n->home.folder, unwritten);
    bool has_peers = n->history->latest->members.count > 1;
    if (has_room && !c->report.has_disk_room)
        log_info("the disk has room again%s", has_peers ? "" : "; accepting publishes");
    else if (!has_room && c->report.has_disk_room)
        log_warning("%s%s cannot be written to: %s",
                    has_peers ? "" : "refusing publishes, because ", n->home.folder->path,
                    folder_explain(n->home.folder));
    c->report.has_disk_room = has_room;
    c->report.free_bytes = n->home.folder->free_bytes;
    c->report.disk_bytes = n->home.folder->disk_bytes;
    c->upkeep.unmeasured_bytes = 0;
}

void upkeep_note_applied(struct committer *c, size_t bytes) {
    c->upkeep.unmeasured_bytes += bytes;
    if (c->upkeep.unmeasured_bytes >= MEASURE_EVERY_BYTES)
        measure_disk(c);
}

static void free_proposal(struct proposal *p) {
    g_free(p);
}

static void propose_expiry(struct committer *c) {
    int64_t now_ms = admission_stamp(c);
    GHashTableIter buses;
    g_hash_table_iter_init(&buses, c->node->state->buses);
    for (struct bus_state *bus; g_hash_table_iter_next(&buses, NULL, (void **)&bus);) {
        struct expire_command expire;
        if (!retention_check(bus, now_ms, c->options.retention_grace_ms, &expire))
            continue;
        struct proposal *p = g_new(struct proposal, 1);
        *p = (struct proposal){.term = c->led_term, .loop = &c->loop, .on_done = free_proposal};
        command_write(&p->command, COMMAND_EXPIRE, &expire);
        proposals_add(c, p);
    }
}

/* Deleted rows leave their pages in the store's file, where segments cannot use them. */
static void reclaim_store(struct committer *c) {
    const struct node *n = c->node;
    struct upkeep *u = &c->upkeep;
    if (u->checkpoint || n->snapshots_open > 0 || c->now_ms < u->compact_again_ms)
        return;
    struct store_usage usage = store_usage(n->home.store);
    bool is_cheap = usage.used_bytes <= CHEAP_COMPACTION_BYTES &&
                    usage.file_bytes > 4 * usage.used_bytes + WORTHWHILE_COMPACTION_BYTES;
    bool is_needed = !c->report.has_disk_room &&
                     usage.file_bytes >= 2 * usage.used_bytes + n->home.folder->reserve_bytes / 4;
    if (!is_cheap && !is_needed)
        return;
    struct error error;
    if (overlay_compact_store(n->state->overlay, &error) < 0) {
        log_warning("%s", error.text);
        u->compact_again_ms = clock_steady_ms() + MINUTE_MS;
    }
}

static uint64_t count_locked(const struct state *s) {
    uint64_t count = 0;
    GHashTableIter buses;
    g_hash_table_iter_init(&buses, s->buses);
    for (struct bus_state *bus; g_hash_table_iter_next(&buses, NULL, (void **)&bus);)
        count += bus->resource->log->is_locked;
    return count;
}

void upkeep_tick(struct committer *c) {
    const struct node *n = c->node;
    struct upkeep *u = &c->upkeep;
    overlay_refresh(n->state->overlay);
    reclaim_store(c);
    measure_disk(c);
    count_memory(c);
    backup_holds_tend(c->node);
    if (u->ticked_serial == n->journal->tail.serial)
        history_vouch(n->history);
    u->ticked_serial = n->journal->tail.serial;
    audit_tray_tend(c, false);
    if (!c->led_term)
        u->retention_ticks = 0;
    else if (u->retention_ticks++ % TICKS_PER_RETENTION_CHECK == 0)
        propose_expiry(c);
    if (c->led_term && u->ticks % TICKS_PER_QUOTA_CHECK == 0)
        quotas_watch_failures(n->state);
    if (u->ticks % TICKS_PER_LOCK_COUNT == 0)
        c->report.locked_count = count_locked(n->state);
    if (u->ticks++ % TICKS_PER_UNMAP == 0)
        store_unmap(n->home.store);
}

void upkeep_start(struct committer *c) {
    c->upkeep.began_ms = clock_steady_ms();
    loop_init(&c->upkeep.loop);
    loop_start(&c->upkeep.loop, "checkpoint");
}

void upkeep_stop(struct committer *c) {
    c->upkeep.give_up = true;
    log_writer_give_up(c->node->home.writer);
    loop_finish(&c->upkeep.loop);
}

void upkeep_finish(struct committer *c) {
    struct upkeep *u = &c->upkeep;
    budget_hold(BUDGET_CHANGES, &u->changes_bytes, 0);
    budget_hold(BUDGET_HISTORY, &u->history_bytes, 0);
    backup_holds_end_all(c->node);
    if (!u->has_failed) {
        struct checkpoint *last = checkpoint_begin(c->node);
        u->has_failed = !checkpoint_write(last, &u->give_up);
        checkpoint_end(last);
    }
    if (u->has_failed)
        log_warning("stopping without a checkpoint; the next start recovers from the journal");
}
