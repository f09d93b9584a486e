#include "base/log.h"
#include "broker/state/apply.h"
#include "broker/state/census_row.h"
#include "broker/state/contract.h"
#include "broker/state/data_keys.h"
#include "storage/format.h"

static void bus_state_free(void *pointer) {
    struct bus_state *bus = pointer;
    g_clear_pointer(&bus->queue, queue_free);
    dedup_window_close(&bus->window);
    group_table_close(&bus->groups);
    g_hash_table_unref(bus->debts);
    resource_unref(bus->resource);
    g_free(bus);
}

void state_add_bus(struct state *s, struct resource *resource, const struct bus_row *row) {
    uint64_t number = resource->record.number;
    resource->log = bus_log_new(s->home, number, row->log);
    if (resource->kind == RESOURCE_QUEUE) /* Most messages are gone within moments. */
        resource->log->compression_level = SEGMENT_COMPRESSION_LEVEL_QUICK;
    if (resource->record.queue.settings.is_fifo.value) /* A receive follows one group. */
        resource->log->block_bytes = SMALL_BLOCK_BYTES;
    data_keys_install(resource);
    struct bus_state *bus = g_new0(struct bus_state, 1);
    bus->resource = resource_ref(resource);
    bus->locked_ms = row->locked_ms;
    bus->debts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    dedup_window_open(&bus->window, s->overlay, number, row->deduplication);
    group_table_open(&bus->groups, s->overlay, number);
    g_hash_table_insert(s->buses, GSIZE_TO_POINTER(number), bus);
    catalog_put(s->catalog, resource);
}

void state_add_subscriber(struct state *s, struct resource *subscriber,
                          const struct subscriber_debt *debt) {
    struct bus_state *bus = state_find_bus(s, subscriber->record.subscriber.bus);
    subscriber->log = bus_log_ref(bus->resource->log);
    g_hash_table_insert(bus->debts, GSIZE_TO_POINTER(subscriber->record.number),
                        g_memdup2(debt, sizeof *debt));
    state_note_dead_letters(s, subscriber);
    catalog_put(s->catalog, subscriber);
}

struct subscriber_debt *state_debt(const struct state *s, const struct resource *subscriber) {
    const struct bus_state *bus = state_find_bus(s, subscriber->record.subscriber.bus);
    return bus ? g_hash_table_lookup(bus->debts, GSIZE_TO_POINTER(subscriber->record.number))
               : NULL;
}

bool state_is_settled(const struct state *s, const struct resource *subscriber) {
    const struct subscriber_debt *debt = state_debt(s, subscriber);
    return debt->owed_offset >= bus_log_next_offset(subscriber->log) && debt->failed_count == 0;
}

void state_note_dead_letters(struct state *s, const struct resource *subscriber) {
    void *number = GSIZE_TO_POINTER(subscriber->record.number);
    const struct subscriber_debt *debt = state_debt(s, subscriber);
    if (debt && debt->first_dead_letter_offset != OFFSET_NONE)
        s->has_new_chores |= g_hash_table_add(s->dead_lettering, number);
    else
        g_hash_table_remove(s->dead_lettering, number);
}

/* Copies the struct that leads a row, and returns the rest of the row. */
static struct slice read_row(struct state *s, enum store_table table, uint64_t owner, void *ret,
                             size_t size) {
    struct store_key key = store_key(table, owner, 0);
    struct slice row = overlay_get(s->overlay, key);
    if (row.size < size)
        store_damaged(s->home->store, key, "is missing or short");
    memcpy(ret, slice_take(&row, size).data, size);
    return row;
}

struct slice state_cursor(struct state *s, const struct resource *subscriber) {
    struct subscriber_debt debt;
    return read_row(s, TABLE_PROGRESS, subscriber->record.number, &debt, sizeof debt);
}

void state_save_progress(struct state *s, const struct resource *subscriber, struct slice cursor) {
    uint64_t number = subscriber->record.number;
    if (!cursor.data)
        cursor = state_cursor(s, subscriber);
    const struct subscriber_debt *debt = state_debt(s, subscriber);
    ASSERT(debt);
    AUTO_BUFFER row = {0};
    buffer_add(&row, slice_make(debt, sizeof *debt));
    buffer_add(&row, cursor);
    overlay_put(s->overlay, store_key(TABLE_PROGRESS, number, 0), buffer_slice(&row));
}

static struct seal_place place_of_resource(uint64_t number) {
    return (struct seal_place){SEALED_RESOURCE, number, 0};
}

struct resource *state_seal_resource(const struct state *s, const struct resource_record *record,
                                     struct buffer *row) {
    AUTO_BUFFER packed = {0};
    shape_to_msgpack(&shape_resource_record, record, &packed);
    seal_add(row, &s->home->vault_key, place_of_resource(record->number), buffer_slice(&packed));
    struct resource *r = resource_unpack(buffer_slice(&packed));
    ASSERT(r);
    return r;
}

struct resource *state_save(struct state *s, const struct resource_record *record) {
    AUTO_BUFFER row = {0};
    struct resource *r = state_seal_resource(s, record, &row);
    overlay_put(s->overlay, store_key(TABLE_RESOURCES, record->number, 0), buffer_slice(&row));
    return r;
}

struct resource *state_open_resource(const struct state *s, uint64_t number, struct slice row) {
    AUTO_BUFFER packed = {0};
    return seal_open(&packed, &s->home->vault_key, place_of_resource(number), row)
               ? resource_unpack(buffer_slice(&packed))
               : NULL;
}

/* In order of creation, so a bus comes before its subscribers. */
static void load_resources(struct state *s) {
    AUTO_READ txn = store_begin_read(s->home->store);
    struct store_range range = store_whole_table(TABLE_RESOURCES);
    for (struct slice sealed; (sealed = store_next(txn, &range)).data;) {
        g_autoptr(Resource) r = state_open_resource(s, store_key_owner(&range.first), sealed);
        bool delivers = r && r->record.subscriber.set && !r->record.subscriber.revoked_ms;
        if (!r || (delivers && !state_find_bus(s, r->record.subscriber.bus)))
            store_damaged(s->home->store, range.first, "follows an unusable resource");
        if (resource_owns_log(r)) {
            struct bus_row row;
            read_row(s, TABLE_LOGS, r->record.number, &row, sizeof row);
            state_add_bus(s, r, &row);
        } else if (delivers) {
            struct subscriber_debt debt;
            read_row(s, TABLE_PROGRESS, r->record.number, &debt, sizeof debt);
            state_add_subscriber(s, r, &debt);
        } else {
            catalog_put(s->catalog, r);
        }
        if (r->kind == RESOURCE_QUEUE) {
            struct queue_totals totals;
            read_row(s, TABLE_PROGRESS, r->record.number, &totals, sizeof totals);
            queue_open(s, state_find_bus(s, r->record.number), &totals);
        }
    }
}

static void load_contracts(struct state *s) {
    g_autoptr(GPtrArray) logs = catalog_list_logs(s->catalog);
    for (guint i = 0; i < logs->len; i++) {
        struct resource *r = logs->pdata[i];
        r->contract = contract_new(s->catalog, &r->record, NULL);
    }
}

struct state *state_load(const struct log_home *home, const struct state_totals *totals,
                         const struct founding *founding) {
    struct state *s = g_new0(struct state, 1);
    s->home = home;
    s->overlay = overlay_new(home->store);
    s->catalog = catalog_new();
    s->buses = g_hash_table_new_full(NULL, NULL, NULL, bus_state_free);
    s->deleted_buses = g_array_new(false, false, sizeof(uint64_t));
    s->stirred_queues = g_array_new(false, false, sizeof(uint64_t));
    s->dead_lettering = g_hash_table_new(NULL, NULL);
    s->last_number = totals->last_number;
    s->stamp_ms = totals->stamp_ms;
    s->format = totals->format ?: FORMAT_FIRST;
    state_add_root(s, founding);
    load_resources(s);
    load_contracts(s);
    if (state_totals_of(s).resource_count != totals->resource_count)
        store_damaged(home->store, store_key(TABLE_RESOURCES, 0, 0),
                      "starts a table that lacks resources");
    return s;
}

struct state_totals state_totals_of(const struct state *s) {
    return (struct state_totals){s->last_number, catalog_count(s->catalog) - 2, s->stamp_ms,
                                 s->format};
}

void state_free(struct state *s) {
    g_hash_table_unref(s->dead_lettering);
    g_array_unref(s->stirred_queues);
    g_array_unref(s->deleted_buses);
    g_hash_table_unref(s->buses);
    catalog_free(s->catalog);
    overlay_free(s->overlay);
    g_free(s);
}

void state_follow_keyring(struct state *s) {
    g_autoptr(GPtrArray) logs = catalog_list_logs(s->catalog);
    for (guint i = 0; i < logs->len; i++)
        data_keys_install(logs->pdata[i]);
}

void state_observe(struct state *s, const struct state_observer *observer) {
    s->observer = observer ? *observer : (struct state_observer){0};
    if (!observer)
        return;
    g_autoptr(GPtrArray) pipes = catalog_list_kind(s->catalog, RESOURCE_PIPE);
    for (guint i = 0; i < pipes->len; i++)
        state_note_pipe(s, pipes->pdata[i], false);
    GHashTableIter buses;
    g_hash_table_iter_init(&buses, s->buses);
    for (struct bus_state *bus; g_hash_table_iter_next(&buses, NULL, (void **)&bus);) {
        bus->intake = (struct intake){0};
        GHashTableIter debts;
        g_hash_table_iter_init(&debts, bus->debts);
        for (void *key; g_hash_table_iter_next(&debts, &key, NULL);) {
            g_autoptr(Resource) r = catalog_find_number(s->catalog, GPOINTER_TO_SIZE(key));
            observer->subscriber_added(observer->context, r, state_cursor(s, r));
        }
    }
}

static void apply_finalize(struct state *s, const struct finalize_command *finalize) {
    if (finalize->format <= s->format)
        return;
    s->format = finalize->format;
    format_adopt(s->format);
    log_info("format %u is in force", s->format);
}

static void apply_opened(struct state *s, enum command_kind kind,
                         const struct publish_parts *publish, struct slice packed,
                         struct outcome *outcome) {
    AUTO_ARENA arena = {0};
    const struct shape *shape = command_shape(kind);
    void *body = shape ? arena_alloc(&arena, shape->size) : NULL;
    if (!body || !packed.data || shape_from_msgpack(shape, packed, &arena, body) < 0)
        log_fatal("the journal holds a command of kind %u that this Trestle cannot read", kind);
    switch (kind) {
    case COMMAND_AUDITED: {
        const struct audited_command *audited = body;
        state_open_audit_log(s);
        if (audited->kind)
            apply_opened(s, audited->kind, publish, audited->body, outcome);
        if (!outcome->error.code)
            apply_audit_records(s, audited->records, outcome->resource);
        break;
    }
    case COMMAND_CREATE:
        apply_create(s, body, outcome);
        break;
    case COMMAND_CHANGE:
        apply_change(s, body, outcome);
        break;
    case COMMAND_DEFINE:
        apply_define(s, body, outcome);
        break;
    case COMMAND_DELETE:
        apply_delete(s, ((const struct change_command *)body)->arn, outcome);
        break;
    case COMMAND_PROGRESS:
        apply_progress(s, body);
        break;
    case COMMAND_FORWARD:
        apply_forward(s, publish, body, outcome);
        break;
    case COMMAND_REVIEW:
        apply_review(s, body, outcome);
        break;
    case COMMAND_RECEIVE:
        apply_receive(s, body, outcome);
        break;
    case COMMAND_SETTLE:
        apply_settle(s, body, outcome);
        break;
    case COMMAND_TRANSFER:
        apply_transfer(s, publish, body, outcome);
        break;
    case COMMAND_TEND:
        apply_tend(s, body, outcome);
        break;
    case COMMAND_CARRY:
        apply_carry(s, publish, body, outcome);
        break;
    case COMMAND_CENSUS:
        apply_census(s, body);
        break;
    case COMMAND_FINALIZE:
        apply_finalize(s, body);
        break;
    case COMMAND_ENROL:
        apply_enrol(s, body, outcome);
        break;
    default:
        apply_expire(s, body);
        break;
    }
}

void state_apply(struct state *s, struct slice command, struct outcome *outcome) {
    const struct command_header *header = (const void *)slice_take(&command, sizeof *header).data;
    struct error error;
    /* This node was rolled back just as the cluster was finalized. */
    if (format_check_version(header->version, "the cluster's journal", &error) < 0)
        log_fatal("%s", error.text);
    ASSERT(header->stamp_ms >= s->stamp_ms);
    s->stamp_ms = header->stamp_ms;
    if (header->kind == COMMAND_BARRIER)
        return;
    if (header->warrant.key && !state_honours(s, &header->warrant)) {
        error_format(&outcome->error, ESTALE, "Access has changed");
        return;
    }
    struct publish_parts publish = {0};
    if (command_publishes(header))
        publish = publish_parts_take(&command);
    if (header->kind == COMMAND_PUBLISH) {
        apply_publish(s, &publish, outcome);
        return;
    }

    AUTO_BUFFER opened = {0};
    apply_opened(s, header->kind, &publish,
                 command_open(header->kind, command, &s->home->vault_key, &opened), outcome);
}
