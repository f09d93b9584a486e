#include "broker/commit/checkpoint.h"

#include "broker/state/queue.h"
#include "storage/bus_log_checkpoint.h"

struct frozen_bus {
    struct bus_log *log;
    struct bus_row row;
    /* What a queue holds decides what others get from it, so replay needs all but its bodies, even
     * on the way to its deletion. */
    bool keeps_rows;
    size_t sweep_rows;
    uint8_t sweep_cursor[GROUP_KEY_BYTES];
};

struct checkpoint {
    struct node *node;
    struct checkpoint_record record;
    struct roster *roster; /* Which the record borrows from. */
    uint64_t ticket;
    GArray *buses;   /* struct frozen_bus */
    GArray *deleted; /* uint64_t */
    bool written;
    bool spares_files;
};

static struct frozen_bus *bus_at(const struct checkpoint *c, guint i) {
    return &g_array_index(c->buses, struct frozen_bus, i);
}

static void freeze_bus(struct checkpoint *c, struct bus_state *bus) {
    struct bus_log *log = bus->resource->log;
    bus_log_seal(log);
    dedup_window_save(&bus->window);
    if (bus->queue)
        queue_save(bus->queue);
    struct bus_row row = {{log->kept_offset, log->end_offset}, bus->window.span, bus->locked_ms};
    overlay_put(c->node->state->overlay, store_key(TABLE_LOGS, log->bus, 0),
                slice_make(&row, sizeof row));

    struct frozen_bus frozen = {bus_log_ref(log), row, bus->queue != NULL, bus->sweep_rows, {0}};
    memcpy(frozen.sweep_cursor, bus->sweep_cursor, GROUP_KEY_BYTES);
    g_array_append_val(c->buses, frozen);
    bus->sweep_rows = 0;
    bus->changed = false;
}

struct checkpoint *checkpoint_begin(struct node *n) {
    struct state *s = n->state;
    struct checkpoint *c = g_new0(struct checkpoint, 1);
    c->node = n;
    c->record.point = history_point(n->history);
    c->roster = roster_ref(n->history->applied);
    c->record.totals = state_totals_of(s);
    c->buses = g_array_new(false, false, sizeof(struct frozen_bus));
    c->deleted = g_array_copy(s->deleted_buses);
    g_array_set_size(s->deleted_buses, 0);
    s->frees_space = false;

    size_t spill_count = group_table_count_excess();
    GHashTableIter buses;
    g_hash_table_iter_init(&buses, s->buses);
    for (struct bus_state *bus; g_hash_table_iter_next(&buses, NULL, (void **)&bus);) {
        /* Twice as many, so that the sweep outruns the spilling. */
        bus->sweep_rows +=
            2 * group_table_save(&bus->groups, bus->resource->log->kept_offset, spill_count);
        if (bus->changed)
            freeze_bus(c, bus);
    }
    c->ticket = log_writer_ticket(n->home.writer);
    overlay_freeze(s->overlay);
    return c;
}

static void fill(struct store_txn *txn, void *argument) {
    struct checkpoint *c = argument;
    overlay_write_frozen(c->node->state->overlay, txn);
    for (guint i = 0; i < c->buses->len; i++) {
        struct frozen_bus *bus = bus_at(c, i);
        if (bus_log_is_abandoned(bus->log)) {
            /* Deleted since the freeze, so its blocks and keys may not be stored. Recovery must not
             * look for them on its way to that command. */
            bus->row.log.kept_offset = bus->row.log.end_offset;
            if (!bus->keeps_rows)
                bus->row.deduplication.first = bus->row.deduplication.end;
            store_put(txn, store_key(TABLE_LOGS, bus->log->bus, 0),
                      slice_make(&bus->row, sizeof bus->row));
            group_table_abandon(txn, bus->log->bus);
            continue;
        }
        bus_log_index(bus->log, bus->row.log, txn);
        if (bus->row.log.kept_offset > 0 && bus->sweep_rows > 0)
            group_table_sweep(txn, bus->log->bus, bus->row.log.kept_offset, bus->sweep_rows,
                              bus->sweep_cursor);
    }
    checkpoint_record_put(txn, &c->record);
}

static int attempt(void *argument, struct error *error) {
    struct checkpoint *c = argument;
    struct overlay *overlay = c->node->state->overlay;
    for (guint i = 0; i < c->deleted->len; i++)
        overlay_omit_bus(overlay, g_array_index(c->deleted, uint64_t, i));
    for (guint i = 0; i < c->buses->len; i++) {
        const struct frozen_bus *bus = bus_at(c, i);
        if (bus_log_is_abandoned(bus->log)) {
            if (!bus->keeps_rows)
                overlay_omit_bus(overlay, bus->log->bus);
            continue;
        }
        int r = bus_log_sync(bus->log, bus->row.log, error);
        if (r < 0)
            return r;
    }
    int r = overlay_write_groups(overlay, error);
    return r < 0 ? r : store_write(c->node->home.store, fill, c, error);
}

bool checkpoint_write(struct checkpoint *c, const atomic_bool *give_up) {
    const struct log_home *home = &c->node->home;
    c->written = log_writer_wait(home->writer, c->ticket) &&
                 folder_keep_trying(home->folder, attempt, c, give_up);
    if (!c->written)
        return false;
    /* Whoever takes a hold after this look reads this checkpoint, or a later one. */
    c->spares_files = c->node->file_holds > 0;
    for (guint i = 0; i < c->buses->len; i++)
        bus_log_settle(bus_at(c, i)->log, bus_at(c, i)->row.log, !c->spares_files);
    for (guint i = 0; !c->spares_files && i < c->deleted->len; i++)
        bus_log_remove_files(home->folder, g_array_index(c->deleted, uint64_t, i));
    return true;
}

/* Leaves them to the next checkpoint. */
static void pass_on_removals(const struct checkpoint *c) {
    struct node *n = c->node;
    g_array_append_vals(n->state->deleted_buses, c->deleted->data, c->deleted->len);
    n->owes_removals = c->deleted->len > 0;
    for (guint i = 0; i < c->buses->len; i++) {
        const struct frozen_bus *frozen = bus_at(c, i);
        struct bus_state *bus = state_find_bus(n->state, frozen->log->bus);
        if (bus && frozen->log->settled_offset < frozen->row.log.kept_offset)
            bus->changed = n->owes_removals = true;
    }
}

void checkpoint_end(struct checkpoint *c) {
    c->node->owes_removals = false;
    if (c->spares_files)
        pass_on_removals(c);
    if (c->written) {
        overlay_thaw(c->node->state->overlay);
        journal_release(c->node->journal, &c->record.point.mark);
        c->node->checkpointed_index = c->record.point.index;
    }
    for (guint i = 0; i < c->buses->len; i++) {
        struct bus_state *bus = state_find_bus(c->node->state, bus_at(c, i)->log->bus);
        if (bus)
            memcpy(bus->sweep_cursor, bus_at(c, i)->sweep_cursor, GROUP_KEY_BYTES);
        bus_log_unref(bus_at(c, i)->log);
    }
    g_array_unref(c->buses);
    g_array_unref(c->deleted);
    roster_unref(c->roster);
    g_free(c);
}
