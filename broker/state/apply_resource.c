/* Creating, changing and deleting resources. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/limits.h"
#include "broker/state/apply.h"
#include "storage/bus_log_checkpoint.h"

#define TOKEN_LIFETIME_MS (8 * HOUR_MS)

/* Stores the record, and returns it as a version that is not in the catalog yet. */
static struct resource *save(struct state *s, const struct resource_record *record) {
    AUTO_BUFFER packed = {0};
    shape_to_msgpack(&shape_resource_record, record, &packed);
    overlay_put(s->overlay, store_key(TABLE_RESOURCES, record->number, 0), buffer_slice(&packed));
    struct resource *r = resource_unpack(buffer_slice(&packed));
    ASSERT(r);
    return r;
}

static int check_tag_count(const struct resource_record *record, struct error *error) {
    if (record->tags.count <= TAGS_MAX)
        return 0;
    return error_set(error, FAULT_LIMIT_EXCEEDED, "A resource can have at most %d tags", TAGS_MAX);
}

static void add_log(struct state *s, struct resource_record *record, struct outcome *outcome) {
    record->number = ++s->last_number;
    outcome->resource = save(s, record);
    state_add_bus(s, outcome->resource, &(struct bus_row){0});
    state_find_bus(s, record->number)->changed = true;
}

static int create_bus(struct state *s, struct resource_record *record, struct outcome *outcome) {
    if (g_hash_table_size(s->buses) - s->queue_count >= BUSES_MAX)
        return error_set(&outcome->error, FAULT_LIMIT_EXCEEDED, "There can be at most %d buses",
                         BUSES_MAX);
    add_log(s, record, outcome);
    return 0;
}

static int create_queue(struct state *s, struct resource_record *record, struct outcome *outcome) {
    if (s->queue_count >= QUEUES_MAX)
        return error_set(&outcome->error, FAULT_LIMIT_EXCEEDED, "There can be at most %d queues",
                         QUEUES_MAX);
    add_log(s, record, outcome);
    queue_open(s, state_find_bus(s, record->number),
               &(struct queue_totals){.generation = ++s->last_number});
    return 0;
}

static int create_subscriber(struct state *s, struct resource_record *record,
                             struct outcome *outcome) {
    struct subscriber_record *subscriber = &record->subscriber;
    const struct bus_state *bus = state_find_bus(s, subscriber->bus);
    if (!bus)
        return resource_not_found(subscriber->definition.bus_arn, &outcome->error);
    if (g_hash_table_size(bus->debts) >= SUBSCRIBERS_PER_BUS_MAX)
        return error_set(&outcome->error, FAULT_LIMIT_EXCEEDED,
                         "A bus can have at most %d subscribers", SUBSCRIBERS_PER_BUS_MAX);

    const struct bus_log *log = bus->resource->log;
    record->number = ++s->last_number;
    subscriber->live_offset = bus_log_next_offset(log);
    subscriber->start_offset =
        CLAMP(subscriber->start_offset, log->kept_offset, subscriber->live_offset);
    outcome->resource = save(s, record);

    struct subscriber_debt debt = {
        subscriber->start_offset, OFFSET_NONE, 0, 0, OFFSET_NONE, OFFSET_NONE, 0};
    state_add_subscriber(s, outcome->resource, &debt);
    state_save_progress(s, outcome->resource, SLICE(""));
    if (s->observer.subscriber_added)
        s->observer.subscriber_added(s->observer.context, outcome->resource, SLICE(""));
    return 0;
}

int apply_create(struct state *s, struct resource_record *record, struct outcome *outcome) {
    g_autoptr(Resource) first = catalog_find_token(s->catalog, record);
    if (first && s->stamp_ms - first->record.created_ms < TOKEN_LIFETIME_MS) {
        if (!slice_equal(first->record.request_hash, record->request_hash))
            return error_set(&outcome->error, FAULT_TOKEN_MISMATCH,
                             "The ClientToken was already used with other parameters");
        outcome->resource = g_steal_pointer(&first);
        return 0;
    }
    g_autoptr(Resource) namesake = catalog_find_namesake(s->catalog, record);
    if (namesake)
        return error_set(&outcome->error, FAULT_ALREADY_EXISTS, "Resource already exists");
    int r = check_tag_count(record, &outcome->error);
    if (r < 0)
        return r;
    record->created_ms = record->modified_ms = s->stamp_ms;
    if (record->queue.set)
        return create_queue(s, record, outcome);
    return record->bus.set ? create_bus(s, record, outcome) : create_subscriber(s, record, outcome);
}

static struct list merge_tags(const struct list *old, const struct change_command *change,
                              struct arena *arena) {
    g_autoptr(GTree) merged = g_tree_new(compare_slices);
    const struct list *sources[] = {old, &change->added_tags};
    for (size_t n = 0; n < G_N_ELEMENTS(sources); n++) {
        struct pair *pairs = sources[n]->items;
        for (size_t i = 0; i < sources[n]->count; i++)
            g_tree_insert(merged, &pairs[i].key, &pairs[i]);
    }
    const struct slice *removed = change->removed_tags.items;
    for (size_t i = 0; i < change->removed_tags.count; i++)
        g_tree_remove(merged, &removed[i]);

    struct pair *pairs = ARENA_NEW(arena, struct pair, g_tree_nnodes(merged));
    size_t count = 0;
    for (GTreeNode *node = g_tree_node_first(merged); node; node = g_tree_node_next(node))
        pairs[count++] = *(const struct pair *)g_tree_node_value(node);
    return LIST(pairs, count);
}

static int change_bus(struct resource_record *record, const struct change_command *change,
                      int64_t now_ms, struct error *error) {
    struct bus_record *bus = &record->bus;
    bus->retention_floor_ms = bus_retention_start_ms(record, now_ms);
    bus->deduplication_floor_ms = deduplication_cutoff_ms(record, now_ms);
    bus->description = slice_or(change->description, bus->description);
    bus->retention_days = number_or(change->retention_days, bus->retention_days);
    bus->deduplication_window_s =
        number_or(change->deduplication_window_s, bus->deduplication_window_s);
    if (bus->deduplication_window_s * SECOND_MS <= bus->retention_days * DAY_MS)
        return 0;
    return error_set(error, FAULT_INVALID_INPUT,
                     "The deduplication window (%" PRId64 " seconds) must not be longer than the "
                     "retention period (%" PRId64 " days)",
                     bus->deduplication_window_s, bus->retention_days);
}

int apply_change(struct state *s, const struct change_command *change, struct outcome *outcome) {
    g_autoptr(Resource) old = catalog_find_arn(s->catalog, change->arn);
    if (!old)
        return resource_not_found(change->arn, &outcome->error);

    AUTO_ARENA arena = {0};
    struct resource_record record = old->record;
    int r;
    bool is_tagging = change->added_tags.set || change->removed_tags.set;
    if (is_tagging) {
        record.tags = merge_tags(&record.tags, change, &arena);
        r = check_tag_count(&record, &outcome->error);
    } else if (old->kind == RESOURCE_QUEUE) {
        r = change_queue(state_find_bus(s, record.number)->queue, &record, change, &arena,
                         &outcome->error);
    } else {
        record.modified_ms = s->stamp_ms;
        r = old->kind == RESOURCE_BUS
                ? change_bus(&record, change, s->stamp_ms, &outcome->error)
                : change_subscriber(s, old, &record.subscriber, change, &arena, &outcome->error);
    }
    if (r < 0)
        return r;

    outcome->resource = save(s, &record);
    outcome->resource->log = bus_log_ref(old->log);
    catalog_put(s->catalog, outcome->resource);
    struct bus_state *bus = state_find_bus(s, record.number);
    if (bus) {
        resource_unref(bus->resource);
        bus->resource = resource_ref(outcome->resource);
    } else if (!is_tagging) {
        if (record.subscriber.epoch != old->record.subscriber.epoch) {
            state_debt(s, old)->owed_offset = record.subscriber.start_offset;
            state_save_progress(s, old, SLICE(""));
        }
        if (s->observer.subscriber_changed)
            s->observer.subscriber_changed(s->observer.context, outcome->resource);
    }
    return 0;
}

int apply_delete(struct state *s, struct slice arn, struct outcome *outcome) {
    g_autoptr(Resource) r = catalog_find_arn(s->catalog, arn);
    if (!r)
        return resource_not_found(arn, &outcome->error);
    uint64_t number = r->record.number;

    if (r->kind != RESOURCE_SUBSCRIBER) {
        struct bus_state *bus = state_find_bus(s, number);
        guint subscribers = g_hash_table_size(bus->debts);
        if (subscribers > 0)
            return error_set(&outcome->error, FAULT_IN_USE,
                             "The event bus still has %u subscriber%s", subscribers,
                             subscribers == 1 ? "" : "s");
        if (bus->queue)
            queue_close(bus->queue);
        bus_log_abandon(r->log);
        g_hash_table_remove(s->buses, GSIZE_TO_POINTER(number));
        g_array_append_val(s->deleted_buses, number);
        s->frees_space = true;
    } else {
        g_hash_table_remove(state_find_bus(s, r->record.subscriber.bus)->debts,
                            GSIZE_TO_POINTER(number));
        state_note_dead_letters(s, r);
        if (s->observer.subscriber_removed)
            s->observer.subscriber_removed(s->observer.context, r);
    }
    for (enum table table = TABLE_RESOURCES; table <= TABLE_DEDUP; table++)
        overlay_delete_range(s->overlay, store_all_items(table, number));
    catalog_remove(s->catalog, r);
    return 0;
}
