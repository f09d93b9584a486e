#include "broker/state/resource.h"

#include "base/clock.h"

/* clang-format off */
static const struct shape bus_shape = STRUCTURE_OF(struct bus_record,
    OPTIONAL(description, "description", shape_string),
    REQUIRED(retention_days, "retention_days", shape_counter),
    REQUIRED(deduplication_window_s, "deduplication_window_s", shape_counter),
    REQUIRED(retention_floor_ms, "retention_floor_ms", shape_counter),
    REQUIRED(deduplication_floor_ms, "deduplication_floor_ms", shape_counter));

static const struct shape subscriber_shape = STRUCTURE_OF(struct subscriber_record,
    REQUIRED(bus, "bus", shape_counter),
    REQUIRED(start_offset, "start_offset", shape_counter),
    REQUIRED(live_offset, "live_offset", shape_counter),
    REQUIRED(definition, "definition", shape_subscriber_definition));

const struct shape shape_resource_record = STRUCTURE_OF(struct resource_record,
    REQUIRED(number, "number", shape_counter),
    REQUIRED(arn, "arn", shape_string),
    REQUIRED(account, "account", shape_string),
    REQUIRED(region, "region", shape_string),
    REQUIRED(name, "name", shape_string),
    REQUIRED(created_ms, "created_ms", shape_counter),
    REQUIRED(modified_ms, "modified_ms", shape_counter),
    OPTIONAL(tags, "tags", shape_string_map),
    REQUIRED(client_token, "client_token", shape_string),
    REQUIRED(request_hash, "request_hash", shape_blob),
    OPTIONAL(bus, "bus", bus_shape),
    OPTIONAL(subscriber, "subscriber", subscriber_shape));
/* clang-format on */

struct resource *resource_unpack(struct slice packed) {
    g_autoptr(Resource) r = g_atomic_rc_box_new0(struct resource);
    r->packed = arena_copy(&r->arena, packed);
    if (shape_from_msgpack(&shape_resource_record, r->packed, &r->arena, &r->record) < 0)
        return NULL;
    r->kind = r->record.bus.set ? RESOURCE_BUS : RESOURCE_SUBSCRIBER;
    return g_steal_pointer(&r);
}

struct resource *resource_ref(struct resource *r) {
    return g_atomic_rc_box_acquire(r);
}

static void destroy(void *pointer) {
    struct resource *r = pointer;
    g_clear_pointer(&r->log, bus_log_unref);
    arena_free(&r->arena);
}

void resource_unref(struct resource *r) {
    g_atomic_rc_box_release_full(r, destroy);
}

int resource_not_found(struct slice arn, struct error *error) {
    if (g_strstr_len(arn.data, (gssize)arn.size, ":subscriber/"))
        return error_set(error, FAULT_NOT_FOUND, "Subscriber not found: %.*s", SLICE_ARGS(arn));
    return error_set(error, FAULT_NOT_FOUND, "Resource does not exist");
}

int64_t bus_retention_start_ms(const struct resource_record *bus, int64_t now_ms) {
    return MAX(now_ms - bus->bus.retention_days * DAY_MS,
               MAX(bus->bus.retention_floor_ms, bus->created_ms));
}

int64_t bus_deduplication_cutoff_ms(const struct bus_record *bus, int64_t now_ms) {
    return MAX(now_ms - bus->deduplication_window_s * SECOND_MS, bus->deduplication_floor_ms);
}
