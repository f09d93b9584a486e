/* Creating, changing and deleting resources. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/limits.h"
#include "broker/state/account.h"
#include "broker/state/apply.h"
#include "broker/state/apply_schema.h"
#include "broker/state/audit_log.h"
#include "broker/state/contract.h"
#include "broker/state/data_keys.h"
#include "broker/state/departed.h"
#include "storage/bus_log_checkpoint.h"

static int check_tag_count(const struct resource_record *record, struct error *error) {
    if (record->tags.count <= TAGS_MAX)
        return 0;
    return error_set(error, FAULT_LIMIT_EXCEEDED, "A resource can have at most %d tags", TAGS_MAX);
}

static void add_log(struct state *s, struct resource_record *record, struct outcome *outcome) {
    record->number = ++s->last_number;
    outcome->resource = state_save(s, record);
    state_add_bus(s, outcome->resource, &(struct bus_row){0});
    state_find_bus(s, record->number)->changed = true;
}

static int create_bus(struct state *s, struct resource_record *record, struct outcome *outcome) {
    size_t other_logs = s->queue_count + (state_find_bus(s, AUDIT_LOG_NUMBER) != NULL);
    if (g_hash_table_size(s->buses) - other_logs >= BUSES_MAX && !is_default_bus(record))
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

int check_subscriber_room(struct state *s, const struct subscriber_record *subscriber, size_t count,
                          struct error *error) {
    const struct bus_state *bus = state_find_bus(s, subscriber->bus);
    if (!bus)
        return resource_not_found(subscriber->definition.bus_arn, error);
    size_t count_max = subscriber->part.set ? TARGETS_PER_BUS_MAX : SUBSCRIBERS_PER_BUS_MAX;
    if (g_hash_table_size(bus->debts) + count <= count_max)
        return 0;
    return error_set(error, FAULT_LIMIT_EXCEEDED, "A bus can have at most %zu %s", count_max,
                     subscriber->part.set ? "targets" : "subscribers");
}

struct resource *state_create_subscriber(struct state *s, struct resource_record *record) {
    struct subscriber_record *subscriber = &record->subscriber;
    const struct bus_log *log = state_find_bus(s, subscriber->bus)->resource->log;
    record->number = ++s->last_number;
    subscriber->live_offset = bus_log_next_offset(log);
    subscriber->start_offset =
        CLAMP(subscriber->start_offset, log->kept_offset, subscriber->live_offset);
    subscriber->first_offset = subscriber->start_offset;
    struct resource *r = state_save(s, record);

    struct subscriber_debt debt = {
        .owed_offset = subscriber->start_offset,
        .first_failed_offset = OFFSET_NONE,
        .first_dead_letter_offset = OFFSET_NONE,
        .first_new_letter_offset = OFFSET_NONE,
    };
    state_add_subscriber(s, r, &debt);
    state_save_progress(s, r, SLICE(""));
    if (s->observer.subscriber_added)
        s->observer.subscriber_added(s->observer.context, r, SLICE(""));
    return r;
}

static int create_subscriber(struct state *s, struct resource_record *record,
                             struct outcome *outcome) {
    int r = check_subscriber_room(s, &record->subscriber, 1, &outcome->error);
    if (r == 0)
        outcome->resource = state_create_subscriber(s, record);
    return r;
}

static int create_classic(struct state *s, struct resource_record *record,
                          struct outcome *outcome) {
    int r = admit_classic(s, record, &outcome->error);
    if (r < 0)
        return r;
    record->number = ++s->last_number;
    connection_stamp(&record->connection, s->stamp_ms);
    outcome->resource = state_save(s, record);
    catalog_put(s->catalog, outcome->resource);
    state_note_pipe(s, outcome->resource, false);
    return 0;
}

int apply_create(struct state *s, struct resource_record *record, struct outcome *outcome) {
    g_autoptr(Resource) first = catalog_find_token(s->catalog, record);
    if (first && s->stamp_ms - first->record.created_ms < CLIENT_TOKEN_LIFETIME_MS) {
        if (!slice_equal(first->record.request_hash, record->request_hash))
            return client_token_mismatch(&outcome->error);
        outcome->resource = g_steal_pointer(&first);
        return 0;
    }
    g_autoptr(Resource) namesake = catalog_find_namesake(s->catalog, record);
    if (namesake)
        return error_set(&outcome->error, FAULT_ALREADY_EXISTS, "Resource already exists");
    bool is_counted = account_counts_resource(record);
    int r = check_tag_count(record, &outcome->error)
                ?: is_counted ? check_resource_quota(s, record->account, 1, &outcome->error)
                              : 0;
    if (r < 0)
        return r;
    record->created_ms = record->modified_ms = s->stamp_ms;
    return record->queue.set        ? create_queue(s, record, outcome)
           : record->schema.set     ? create_schema_resource(s, record, outcome)
           : record->bus.set        ? create_bus(s, record, outcome)
           : record->subscriber.set ? create_subscriber(s, record, outcome)
                                    : create_classic(s, record, outcome);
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
    if (bus->deduplication_window_s * SECOND_MS <= bus->retention_days * DAY_MS || bus->archive.set)
        return 0;
    return error_set(error, FAULT_INVALID_INPUT,
                     "The deduplication window (%" PRId64 " seconds) must not be longer than the "
                     "retention period (%" PRId64 " days)",
                     bus->deduplication_window_s, bus->retention_days);
}

static int change_sealing(const struct resource *old, struct sealing *sealing,
                          const struct sealing *change, struct arena *arena, struct error *error) {
    if (change->revision != sealing->revision + 1)
        return error_set(error, ESTALE, "The data keys have changed");
    size_t count = change->ends.count;
    uint64_t *ends = ARENA_NEW(arena, uint64_t, count + 1);
    if (count > 0)
        memcpy(ends, change->ends.items, count * sizeof *ends);
    if (change->key_id != sealing->key_id)
        ends[count++] = bus_log_next_offset(old->log);
    *sealing = *change;
    sealing->ends = LIST(ends, count);
    return 0;
}

/* All that is kept for it, except its definition. */
static void drop_rows(struct state *s, uint64_t number) {
    for (enum store_table table = TABLE_PROGRESS; table <= TABLE_DEDUP; table++)
        overlay_delete_range(s->overlay, store_all_items(table, number));
}

static void end_delivery(struct state *s, struct resource *subscriber) {
    departed_add(s, subscriber);
    g_hash_table_remove(state_find_bus(s, subscriber->record.subscriber.bus)->debts,
                        GSIZE_TO_POINTER(subscriber->record.number));
    state_note_dead_letters(s, subscriber);
    if (s->observer.subscriber_removed)
        s->observer.subscriber_removed(s->observer.context, subscriber);
}

static void revoke_subscriber(struct state *s, struct resource *old) {
    end_delivery(s, old);
    drop_rows(s, old->record.number);
    struct resource_record record = old->record;
    record.subscriber.revoked_ms = record.modified_ms = s->stamp_ms;
    g_autoptr(Resource) revoked = state_save(s, &record);
    catalog_put(s->catalog, revoked);
}

static int revoke_resource(struct state *s, struct resource *old) {
    if (resource_was_revoked(old))
        return 0;
    if (old->kind == RESOURCE_SOURCE)
        revoke_source(s, old);
    else
        revoke_subscriber(s, old);
    return 0;
}

static bool is_tagging(const struct change_command *change) {
    return change->added_tags.set || change->removed_tags.set;
}

static int change_record(struct state *s, const struct resource *old,
                         const struct change_command *change, struct resource_record *record,
                         struct arena *arena, struct error *error) {
    const struct resource_record *replacement = &change->replacement;
    if (replacement->set && (replacement->number != record->number ||
                             replacement->access_revision != record->access_revision))
        return error_set(error, ESTALE, "The resource has changed");
    if (replacement->set)
        *record = *replacement;
    record->access_revision += replacement->set || is_tagging(change) || change->policy.set ||
                               change->principal.set || change->queue.policy.data ||
                               resource_is_classic(old);
    if (is_tagging(change)) {
        record->tags = tags_merge(&record->tags, &change->added_tags, &change->removed_tags, arena);
        return check_tag_count(record, error);
    }
    if (change->policy.set) {
        change_policy(&record->bus, &change->policy, arena);
        return 0;
    }
    int r = change->sealing.set
                ? change_sealing(old, &record->sealing, &change->sealing, arena, error)
                : 0;
    if (r < 0)
        return r;
    if (old->kind == RESOURCE_QUEUE)
        return change_queue(state_find_bus(s, record->number)->queue, record, change, arena, error);
    record->modified_ms = s->stamp_ms;
    if (record->bus.set)
        return change_bus(record, change, s->stamp_ms, error);
    if (record->subscriber.set)
        return change_subscriber(s, old, &record->subscriber, change, arena, error);
    if (change->principal.set)
        change_principal(record, &change->principal, s->stamp_ms);
    connection_stamp(&record->connection, s->stamp_ms);
    return 0;
}

struct resource *state_replace(struct state *s, const struct resource *old,
                               const struct resource_record *record, bool affects_delivery) {
    struct resource *new = state_save(s, record);
    new->log = old->log ? bus_log_ref(old->log) : NULL;
    new->contract = contract_new(s->catalog, record, old->contract);
    if (record->sealing.revision != old->record.sealing.revision)
        data_keys_install(new);
    catalog_put(s->catalog, new);
    if (record->pipe.revision != old->record.pipe.revision)
        state_note_pipe(s, new, false);
    struct bus_state *bus = state_find_bus(s, record->number);
    if (bus) {
        resource_unref(bus->resource);
        bus->resource = resource_ref(new);
    } else if (record->subscriber.set && affects_delivery) {
        if (record->subscriber.epoch != old->record.subscriber.epoch) {
            state_debt(s, old)->owed_offset = record->subscriber.start_offset;
            state_save_progress(s, old, SLICE(""));
        }
        if (s->observer.subscriber_changed)
            s->observer.subscriber_changed(s->observer.context, new);
    }
    return new;
}

int apply_change(struct state *s, const struct change_command *change, struct outcome *outcome) {
    g_autoptr(Resource) old = catalog_find_any_arn(s->catalog, change->arn);
    if (!old)
        return resource_not_found(change->arn, &outcome->error);
    if (change->trouble.set) {
        note_pipe_trouble(s, old, &change->trouble);
        return 0;
    }
    if (change->contract.set)
        return apply_contract(s, old, &change->contract, outcome);
    if (change->revokes)
        return revoke_resource(s, old);
    if (resource_was_revoked(old))
        return resource_is_revoked(old, &outcome->error);
    AUTO_ARENA arena = {0};
    struct resource_record record = old->record;
    int r = change_record(s, old, change, &record, &arena, &outcome->error);
    if (r == 0)
        outcome->resource = state_replace(s, old, &record, !is_tagging(change));
    return r;
}

void state_remove(struct state *s, struct resource *r) {
    uint64_t number = r->record.number;
    remove_parts(s, r);
    remove_bindings(s, r);
    state_note_pipe(s, r, true);
    remove_discoverer(s, r);
    if (resource_owns_log(r)) {
        struct bus_state *bus = state_find_bus(s, number);
        if (bus->queue)
            queue_close(bus->queue);
        bus_log_abandon(r->log);
        for (enum store_table table = TABLE_LEDGER; table <= TABLE_GROUP_TRAILS; table++)
            overlay_delete_range(s->overlay, store_all_items(table, number));
        g_hash_table_remove(s->buses, GSIZE_TO_POINTER(number));
        g_array_append_val(s->deleted_buses, number);
        s->frees_space = true;
    } else if (r->log) {
        end_delivery(s, r);
    }
    overlay_delete_range(s->overlay, store_all_items(TABLE_RESOURCES, number));
    drop_rows(s, number);
    catalog_remove(s->catalog, r);
    if (resource_owns_log(r) && s->observer.log_changed)
        s->observer.log_changed(s->observer.context, r);
}

int apply_delete(struct state *s, struct slice arn, struct outcome *outcome) {
    g_autoptr(Resource) r = catalog_find_any_arn(s->catalog, arn);
    if (!r)
        return resource_not_found(arn, &outcome->error);
    const struct bus_state *bus = state_find_bus(s, r->record.number);
    if (bus && resource_is_classic(r) && release_classic_log(s, bus, &outcome->error) < 0)
        return -outcome->error.code;
    if (r->kind == RESOURCE_BUS && check_bus_has_no_source(s, r, &outcome->error) < 0)
        return -outcome->error.code;
    if (release_schema_resource(s, r, &outcome->error) < 0)
        return -outcome->error.code;
    guint subscribers = bus ? g_hash_table_size(bus->debts) : 0;
    if (subscribers > 0)
        return error_set(&outcome->error, FAULT_IN_USE, "The event bus still has %u subscriber%s",
                         subscribers, subscribers == 1 ? "" : "s");
    (r->kind == RESOURCE_SOURCE ? remove_source : state_remove)(s, r);
    return 0;
}
