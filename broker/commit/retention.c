#include "broker/commit/retention.h"

#include "base/clock.h"
#include "base/log.h"
#include "storage/log_reader.h"

#define CHECK_EVERY_MS MINUTE_MS
#define NOTE_LOCK_EVERY_MS HOUR_MS
/* Keys go in steps of this share of the window. Until then they only take up room. */
#define DEDUPLICATION_STEPS 16

static bool has_old_keys(const struct bus_state *bus, int64_t now_ms) {
    const struct resource_record *record = &bus->resource->record;
    int64_t step_ms = deduplication_window_ms(record) / DEDUPLICATION_STEPS;
    return bus->window.span.first < bus->window.span.end &&
           bus->window.oldest_ms + step_ms <= deduplication_cutoff_ms(record, now_ms);
}

static bool has_expired_events(struct bus_state *bus, int64_t now_ms, int64_t grace_ms,
                               struct expire_command *ret) {
    const struct resource *r = bus->resource;
    int64_t start_ms = bus_retention_start_ms(&r->record, now_ms);
    if (now_ms < bus->retention_due_ms || start_ms == r->record.created_ms)
        return false;
    bus->retention_due_ms = now_ms + CHECK_EVERY_MS;

    struct error error;
    if (log_offset_at(r->log, start_ms - grace_ms, &ret->overdue_offset, &error) < 0 ||
        log_offset_at(r->log, start_ms, &ret->expired_offset, &error) < 0)
        log_error("cannot apply retention to bus %.*s: %s", SLICE_ARGS(r->record.name), error.text);
    if (bus->locked_ms && now_ms - bus->locked_ms < grace_ms)
        ret->overdue_offset = 0;
    return state_kept_after(bus, ret) > r->log->kept_offset;
}

bool retention_check(struct bus_state *bus, int64_t now_ms, int64_t grace_ms,
                     struct expire_command *ret) {
    *ret = (struct expire_command){.bus = bus->resource->record.number};
    if (bus->queue)
        return has_old_keys(bus, now_ms);
    ret->is_locked = bus->resource->log->is_locked;
    return (ret->is_locked ? now_ms - bus->locked_ms >= NOTE_LOCK_EVERY_MS
                           : has_expired_events(bus, now_ms, grace_ms, ret)) ||
           has_old_keys(bus, now_ms);
}
