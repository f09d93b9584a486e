/* Adding to a bus's log, recording subscribers' way through it, and trimming it. */
#include "broker/state/apply.h"

/* Far enough ahead to hide a cache miss, and near enough for the line to be there still. */
#define PREFETCH_ITEMS 16
/* An expiry can forget any number of groups; the sweep takes this many rows per checkpoint. */
#define SWEEP_ROWS_PER_EXPIRY 65536

static void append(struct state *s, struct bus_state *bus, const struct publish_item *item,
                   struct record *record) {
    struct bus_log *log = bus->resource->log;
    record->group_sequence = 0;
    if (item->flags & ITEM_GROUPED) {
        struct group_place before = group_table_advance(s->overlay, log->bus, item->group_key,
                                                        record->offset, log->kept_offset);
        record->group_sequence = before.sequence + 1;
        record->previous_offset = before.last_offset;
        if (before.sequence == 0)
            bus->sweep_rows += 2; /* So the sweep outruns the table's growth. */
    }
    bus_log_append(log, record);
}

int apply_publish(struct state *s, struct slice body, struct outcome *outcome) {
    const struct publish_header *header = (const void *)slice_take(&body, sizeof *header).data;
    const struct publish_item *items =
        (const void *)slice_take(&body, header->item_count * sizeof *items).data;
    struct bus_state *bus = state_find_bus(s, header->bus);
    if (!bus)
        return resource_not_found(SLICE(""), &outcome->error);

    struct bus_log *log = bus->resource->log;
    int64_t cutoff_ms = bus_deduplication_cutoff_ms(&bus->resource->record.bus, s->stamp_ms);
    struct record record = {.time_ms = s->stamp_ms,
                            .publisher = slice_take(&body, header->publisher_bytes)};
    for (size_t i = 0, fetched = 0; i < header->item_count; i++) {
        for (; fetched < MIN(i + PREFETCH_ITEMS, header->item_count); fetched++)
            dedup_window_prefetch(&bus->window, items[fetched].deduplication_key);
        const struct publish_item *item = &items[i];
        if (item->flags & ITEM_REFUSED)
            continue;
        record.offset = bus_log_next_offset(log);
        record.body = slice_take(&body, item->body_bytes);

        uint64_t first = record.offset;
        if (item->flags & ITEM_DEDUPLICATED)
            first = dedup_window_admit(&bus->window, item->deduplication_key, record.offset,
                                       s->stamp_ms, cutoff_ms);
        if (first == record.offset)
            append(s, bus, item, &record);
        if (outcome->items)
            outcome->items[i] = (struct item_result){first, first != record.offset};
    }
    ASSERT(body.size == 0);
    bus_log_publish(log);
    bus->changed = true;
    return 0;
}

static void list_failure(struct state *s, uint64_t subscriber, struct subscriber_debt *debt,
                         const struct failure *failure) {
    AUTO_BUFFER packed = {0};
    shape_to_msgpack(&shape_failure, failure, &packed);
    overlay_put(s->overlay, store_key(TABLE_FAILURES, subscriber, failure->offset),
                buffer_slice(&packed));
    if (debt->failed_end_offset == 0 || failure->offset < debt->first_failed_offset)
        debt->first_failed_offset = failure->offset;
    debt->failed_end_offset = MAX(debt->failed_end_offset, failure->offset + 1);
}

void apply_progress(struct state *s, const struct progress_command *progress) {
    g_autoptr(Resource) r = catalog_find_number(s->catalog, progress->subscriber);
    if (!r)
        return; /* It was deleted meanwhile. */
    const struct bus_state *bus = state_find_bus(s, r->record.subscriber.bus);
    struct subscriber_debt *debt =
        g_hash_table_lookup(bus->debts, GSIZE_TO_POINTER(progress->subscriber));
    debt->owed_offset = progress->owed_offset;
    if (debt->failed_end_offset <= r->log->kept_offset)
        debt->failed_end_offset = 0;
    const struct failure *failures = progress->failures.items;
    for (size_t i = 0; i < progress->failures.count; i++)
        list_failure(s, progress->subscriber, debt, &failures[i]);
    state_save_progress(s, progress->subscriber, debt, progress->cursor);
}

uint64_t state_kept_after(const struct bus_state *bus, const struct expire_command *expire) {
    uint64_t kept = bus->resource->log->kept_offset;
    uint64_t needed = expire->expired_offset;
    GHashTableIter debts;
    g_hash_table_iter_init(&debts, bus->debts);
    for (struct subscriber_debt *debt;
         needed > kept && g_hash_table_iter_next(&debts, NULL, (void **)&debt);) {
        needed = MIN(needed, debt->owed_offset);
        if (debt->failed_end_offset > kept)
            needed = MIN(needed, debt->first_failed_offset);
    }
    return MAX(kept, MAX(needed, expire->overdue_offset));
}

static void trim_failures(struct state *s, const struct bus_state *bus, uint64_t kept) {
    GHashTableIter debts;
    g_hash_table_iter_init(&debts, bus->debts);
    void *subscriber;
    for (struct subscriber_debt *debt;
         g_hash_table_iter_next(&debts, &subscriber, (void **)&debt);) {
        if (debt->failed_end_offset > 0 && debt->first_failed_offset < kept)
            overlay_delete_range(
                s->overlay, store_items(TABLE_FAILURES, GPOINTER_TO_SIZE(subscriber), 0, kept));
    }
}

void apply_expire(struct state *s, const struct expire_command *expire) {
    struct bus_state *bus = state_find_bus(s, expire->bus);
    if (!bus)
        return;
    bus->changed = true;
    dedup_window_expire(&bus->window,
                        bus_deduplication_cutoff_ms(&bus->resource->record.bus, s->stamp_ms));

    struct bus_log *log = bus->resource->log;
    uint64_t kept = state_kept_after(bus, expire);
    if (kept == log->kept_offset)
        return;
    ASSERT(kept <= bus_log_next_offset(log));
    log->kept_offset = kept;
    trim_failures(s, bus, kept);
    bus->sweep_rows += SWEEP_ROWS_PER_EXPIRY;
    s->frees_space = true;
}
