/* Adding to a bus's log, and trimming it. */
#include <inttypes.h>

#include "base/limits.h"
#include "base/log.h"
#include "broker/state/apply.h"
#include "broker/state/census_row.h"
#include "broker/state/departed.h"
#include "broker/state/failure_list.h"
#include "broker/state/ledger.h"
#include "storage/log_keys.h"

/* Far enough ahead to hide a cache miss, and near enough for the line to be there still. */
#define PREFETCH_ITEMS 16
/* An expiry can forget any number of groups; the sweep takes this many rows per checkpoint. */
#define SWEEP_ROWS_PER_EXPIRY 65536

static void append(struct bus_state *bus, const struct publish_item *item, struct record *record) {
    struct bus_log *log = bus->resource->log;
    record->group_sequence = 0;
    if (item->flags & ITEM_GROUPED) {
        struct group_place before =
            group_table_advance(&bus->groups, item->group_key, record->offset, log->kept_offset);
        record->group_sequence = before.sequence + 1;
        record->previous_offset = before.last_offset;
    }
    bus_log_append(log, record);
}

int bodies_open(struct bodies *ret, const struct publish_parts *parts, const struct bus_state *to,
                struct outcome *outcome) {
    struct slice sealed = parts->sealed;
    *ret = (struct bodies){.rest = SLICE("")};
    if (sealed.size == 0)
        return 0;
    struct bus_log *log = to ? to->resource->log : NULL;
    if (to && sealed_key_id(sealed) != to->resource->record.sealing.key_id)
        return error_set(&outcome->error, ESTALE, "The data key has changed");

    struct error error;
    if (log && !log->is_locked && outcome->bodies.size > 0) {
        ret->rest = buffer_slice(&outcome->bodies);
    } else if (log && bus_log_open_sealed(log, (struct seal_place){SEALED_BODIES, log->bus, 0},
                                          sealed, &ret->opened, &error) == 0) {
        ret->rest = buffer_slice(&ret->opened);
    } else {
        ret->rest = slice_make(sealed.data + SEAL_HEAD_BYTES, sealed.size - SEAL_OVERHEAD_BYTES);
        ret->veil = &parts->sealed;
    }
    return 0;
}

/* A purge forgets a queue's keys, by changing what they are stored under. */
static struct dedup_key key_of(const struct bus_state *bus, const struct publish_item *item) {
    struct dedup_key key = item->deduplication_key;
    key.high ^= bus->queue ? bus->queue->totals.generation : 0;
    return key;
}

int apply_publish(struct state *s, const struct publish_parts *parts, struct outcome *outcome) {
    const struct publish_header *header = parts->header;
    const struct publish_item *items = parts->items;
    struct bus_state *bus = state_find_bus(s, header->bus);
    if (!bus)
        return resource_not_found(SLICE(""), &outcome->error);
    if (header->revision && header->revision != bus->resource->record.queue.revision)
        return error_set(&outcome->error, ESTALE, "The queue's attributes have changed");
    AUTO_BODIES bodies = {0};
    int r = bodies_open(&bodies, parts, bus, outcome);
    if (r < 0)
        return r;

    struct bus_log *log = bus->resource->log;
    int64_t cutoff_ms = deduplication_cutoff_ms(&bus->resource->record, s->stamp_ms);
    struct record record = {
        .time_ms = s->stamp_ms, .publisher = parts->publisher, .veil = bodies.veil};
    uint64_t first_offset = bus_log_next_offset(log);
    size_t entry_count = header->item_count;
    bus->intake.bytes += bodies.rest.size;
    for (size_t i = 0, fetched = 0; i < header->item_count; i++) {
        for (; fetched < MIN(i + PREFETCH_ITEMS, header->item_count); fetched++) {
            dedup_window_prefetch(&bus->window, key_of(bus, &items[fetched]));
            group_table_prefetch(&bus->groups, items[fetched].group_key);
        }
        const struct publish_item *item = &items[i];
        if (item->flags & ITEM_REFUSED) {
            entry_count--;
            continue;
        }
        record.offset = bus_log_next_offset(log);
        record.body = slice_take(&bodies.rest, item->body_bytes);

        uint64_t first = record.offset;
        if (item->flags & ITEM_DEDUPLICATED)
            first = dedup_window_admit(&bus->window, key_of(bus, item), record.offset, s->stamp_ms,
                                       cutoff_ms);
        if (first == record.offset && bus->queue)
            queue_add(bus->queue, item, &record);
        else if (first == record.offset)
            append(bus, item, &record);
        if (outcome->items)
            outcome->items[i] = (struct item_result){first, first != record.offset};
    }
    ASSERT(bodies.rest.size == 0);
    uint64_t stored_count = bus_log_next_offset(log) - first_offset;
    bus->intake.events += stored_count;
    bus->intake.duplicates += entry_count - stored_count;
    bus_log_publish(log);
    bus->changed = true;
    if (s->observer.log_changed)
        s->observer.log_changed(s->observer.context, bus->resource);
    return 0;
}

int apply_hand_over(struct state *s, const struct publish_parts *parts, const struct resource *from,
                    uint64_t carrier, struct list offsets, struct outcome *outcome) {
    if (offsets.count != parts->header->item_count)
        return apply_publish(s, parts, outcome);
    _Alignas(max_align_t) char room[PUBLISH_ENTRIES_MAX * sizeof(struct item_result)];
    AUTO_ARENA arena = arena_starting_in(room, sizeof room); /* Only a pipe can need more. */
    struct item_result *callers = outcome->items;
    outcome->items = callers ?: ARENA_NEW(&arena, struct item_result, offsets.count);
    int r = apply_publish(s, parts, outcome);
    AUTO_LEDGER ledger = {.state = s, .owner = from};
    if (r == 0)
        ledger_note_copies(&ledger, carrier, offsets.items, parts, outcome->items);
    outcome->items = callers;
    return r;
}

uint64_t state_kept_after(const struct bus_state *bus, const struct expire_command *expire) {
    uint64_t kept = bus->resource->log->kept_offset;
    uint64_t needed = expire->expired_offset;
    GHashTableIter debts;
    g_hash_table_iter_init(&debts, bus->debts);
    for (struct subscriber_debt *debt;
         needed > kept && g_hash_table_iter_next(&debts, NULL, (void **)&debt);) {
        needed = MIN(needed, MIN(debt->owed_offset, debt->first_failed_offset));
    }
    return MAX(kept, MAX(needed, expire->overdue_offset));
}

static void trim_failures(struct state *s, const struct bus_state *bus, uint64_t kept) {
    GHashTableIter debts;
    g_hash_table_iter_init(&debts, bus->debts);
    void *number;
    for (struct subscriber_debt *debt; g_hash_table_iter_next(&debts, &number, (void **)&debt);) {
        if (debt->first_failed_offset >= kept)
            continue;
        g_autoptr(Resource) subscriber = catalog_find_number(s->catalog, GPOINTER_TO_SIZE(number));
        uint64_t count = failure_list_trim(s, subscriber, kept);
        state_save_progress(s, subscriber, (struct slice){0});
        note_loss(s, subscriber);
        log_error("subscriber %.*s: %" PRIu64 " events expired on its failure list",
                  SLICE_ARGS(subscriber->record.name), count);
    }
}

void apply_expire(struct state *s, const struct expire_command *expire) {
    struct bus_state *bus = state_find_bus(s, expire->bus);
    if (!bus)
        return;
    bus->changed = true;
    if (expire->is_locked)
        bus->locked_ms = s->stamp_ms;
    dedup_window_expire(&bus->window, deduplication_cutoff_ms(&bus->resource->record, s->stamp_ms));

    struct bus_log *log = bus->resource->log;
    uint64_t kept = state_kept_after(bus, expire);
    if (kept == log->kept_offset)
        return;
    ASSERT(kept <= bus_log_next_offset(log));
    log->kept_offset = kept;
    trim_failures(s, bus, kept);
    ledger_trim(s, log);
    departed_trim(s, log);
    census_row_trim(s, log);
    bus->sweep_rows += SWEEP_ROWS_PER_EXPIRY;
    s->frees_space = true;
}
