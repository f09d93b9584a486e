/* What each thread knows of one resource. */
#include "broker/api/survey.h"
#include "broker/delivery/courier.h"
#include "broker/pipes/pipeworks.h"
#include "broker/state/contract.h"
#include "broker/state/queue.h"

/* Of more messages in flight, the oldest is judged by a sample. */
#define LEASES_SEEN_MAX 4096

#define COUNT(n) NUMBER((int64_t)(n))

static struct slice kind_name(const struct resource *r) {
    switch (r->kind) {
    case RESOURCE_BUS:
        return SLICE("BUS");
    case RESOURCE_CLASSIC_BUS:
        return SLICE("CLASSIC_BUS");
    case RESOURCE_ARCHIVE:
        return SLICE("ARCHIVE");
    case RESOURCE_QUEUE:
        return SLICE("QUEUE");
    case RESOURCE_PIPE:
        return SLICE("PIPE");
    case RESOURCE_SUBSCRIBER:
        return SLICE("SUBSCRIBER");
    default:
        return r->record.subscriber.part.role == RESOURCE_RULE ? SLICE("RULE_TARGET")
                                                               : SLICE("FEED");
    }
}

static int64_t retention_ms_of(const struct resource *owner) {
    const struct resource_record *record = &owner->record;
    return record->queue.set ? record->queue.settings.retention_s.value * SECOND_MS
                             : record->bus.retention_days * DAY_MS;
}

static void begin_log(struct reading *r, struct census *census) {
    struct resource_metrics *m = &r->metrics;
    struct bus_log *log = r->resource->log;
    r->retention_ms = retention_ms_of(r->resource);
    m->state = log->is_locked ? SLICE("LOCKED") : SLICE("ACTIVE");
    m->dead_letter_arn = slice_unless_empty(r->resource->record.queue.settings.dead_letter_arn);
    m->refused = COUNT(log->refused_count);
    m->stored_bytes = COUNT(bus_log_size(log));
    m->retention_s = (struct number){r->retention_ms > 0, r->retention_ms / SECOND_MS};
    if (!census_covers(r->resource))
        return;
    r->unmatched = census_count(census, r->resource, CENSUS_UNMATCHED);
    r->violations = census_count(census, r->resource, CENSUS_VIOLATION);
    r->undiscovered = census_count(census, r->resource, CENSUS_UNDISCOVERED);
    m->unmatched = COUNT(r->unmatched.total);
    m->rejected = COUNT(contract_rejected_count(r->resource->contract));
}

static void begin_subscriber(struct reading *r, struct catalog *catalog, struct arena *arena) {
    struct resource_metrics *m = &r->metrics;
    const struct subscriber_record *record = &r->resource->record.subscriber;
    const struct subscriber_view *definition = &record->definition;
    m->source_arn = definition->bus_arn;
    m->target_arn = target_without_secrets(definition->invoke.target_arn, arena);
    m->dead_letter_arn = definition->on_failure.arn;
    if (resource_was_revoked(r->resource)) {
        m->state = SLICE("REVOKED");
        return;
    }
    r->source = catalog_find_number(catalog, record->bus);
    g_autoptr(Resource) owner =
        record->part.set ? catalog_find_number(catalog, record->part.owner) : NULL;
    m->state = r->resource->log->is_locked ? SLICE("LOCKED")
               : owner && !rule_is_enabled(&owner->record.rule)
                   ? SLICE("DISABLED")
                   : slice_or(definition->state, SLICE("RUNNING"));
}

static void begin_pipe(struct reading *r, struct catalog *catalog, struct arena *arena) {
    struct resource_metrics *m = &r->metrics;
    const struct resource_record *record = &r->resource->record;
    const struct pipe_view *definition = pipe_definition(&record->pipe);
    r->source =
        catalog_find_owned(catalog, RESOURCE_QUEUE, record->account, definition->source_arn);
    m->source_arn = definition->source_arn;
    m->target_arn = target_without_secrets(definition->stages[PIPE_TARGET].arn, arena);
    m->state = r->source && r->source->log->is_locked ? SLICE("LOCKED") : definition->desired_state;
    m->is_target_up =
        NUMBER(!pipe_is_running(&record->pipe) || record->pipe.trouble.reason.size == 0);
}

void reading_begin(struct reading *r, const struct api *api, struct arena *arena) {
    const struct resource_record *record = &r->resource->record;
    r->metrics =
        (struct resource_metrics){true, kind_name(r->resource), record->arn, .name = record->name};
    if (resource_owns_log(r->resource))
        begin_log(r, api->census);
    else if (record->subscriber.set)
        begin_subscriber(r, api->catalog, arena);
    else if (record->pipe.set)
        begin_pipe(r, api->catalog, arena);
    if (r->source)
        r->retention_ms = retention_ms_of(r->source);
}

/* A chained message is younger than the first of its group, which is waiting or leased. */
static struct number oldest_age_ms(struct queue *q, int64_t now_ms) {
    struct waiting row;
    int64_t oldest_ms = waiting_peek_oldest(q, &row) ? row.run.sent_ms : now_ms;
    GHashTableIter leases;
    g_hash_table_iter_init(&leases, q->leases);
    struct lease *lease;
    for (int i = 0; i < LEASES_SEEN_MAX && g_hash_table_iter_next(&leases, NULL, (void **)&lease);
         i++)
        oldest_ms = MIN(oldest_ms, lease->row.sent_ms);
    return NUMBER(MAX(now_ms - oldest_ms, 0));
}

static void add_log_state(struct resource_metrics *m, const struct bus_state *bus, int64_t now_ms) {
    m->events_in = COUNT(bus->intake.events);
    m->bytes_in = COUNT(bus->intake.bytes);
    m->duplicates = COUNT(bus->intake.duplicates);
    if (!bus->queue)
        return;
    struct queue_counts counts = queue_count(bus->queue, now_ms);
    m->visible = COUNT(counts.visible);
    m->in_flight = COUNT(counts.in_flight);
    m->delayed = COUNT(counts.delayed);
    m->oldest_age_ms = oldest_age_ms(bus->queue, now_ms);
}

void reading_add_state(struct reading *r, struct state *state) {
    struct resource_metrics *m = &r->metrics;
    const struct resource_record *record = &r->resource->record;
    int64_t now_ms = MAX(clock_wall_ms(), state->stamp_ms);
    const struct bus_state *bus = state_find_bus(state, record->number);
    const struct subscriber_debt *debt =
        record->subscriber.set ? state_debt(state, r->resource) : NULL;
    struct queue *source = r->source ? state_find_queue(state, r->source->record.number) : NULL;
    if (bus)
        add_log_state(m, bus, now_ms);
    if (debt) {
        m->failed_events = COUNT(debt->failed_count);
        r->first_failed_offset = debt->first_failed_offset;
        m->expired_events = COUNT(debt->expired_failures);
        m->has_matched = NUMBER(debt->has_matched != 0);
    }
    if (source) {
        struct queue_counts counts = queue_count(source, now_ms);
        m->lag_events = COUNT(counts.visible + counts.in_flight);
        m->lag_ms = m->lag_events.value > 0 ? oldest_age_ms(source, now_ms) : NUMBER(0);
        /* Its last failure stands until it delivers again, even with nothing left to deliver. */
        m->is_target_up.value |=
            m->lag_events.value == 0 && !pipe_trouble_is_obstacle(&record->pipe.trouble);
    }
}

static void add_counts(struct resource_metrics *m, const struct delivery_counts *c) {
    m->delivered = COUNT(c->delivered);
    m->attempts = COUNT(c->delivered + c->failures);
    m->failures = COUNT(c->failures);
    m->latency_ms = COUNT(c->latency_ms);
}

/* Absent if the event cannot be read. */
static struct number age_ms_at(struct bus_log *log, uint64_t offset) {
    if (offset >= log->end_offset)
        return NUMBER(0);
    AUTO_READER reader = log_reader_at(log, MAX(offset, log->kept_offset));
    reader.uses_cache = true;
    struct error error;
    int r = log_reader_next(&reader, &error);
    return (struct number){r >= 0, r > 0 ? MAX(clock_wall_ms() - reader.record.time_ms, 0) : 0};
}

static void add_failure_list(struct reading *r, const struct subscription *s) {
    r->failed_age_ms = age_ms_at(s->reader.log, r->first_failed_offset).value;
    for (const GList *link = s->dispatcher.window.parcels.head; link; link = link->next)
        r->retrying_count += ((const struct parcel *)link->data)->listing == LISTING_RETRYING;
}

static void add_subscription(struct reading *r, const struct subscription *s) {
    struct resource_metrics *m = &r->metrics;
    uint64_t frontier = subscription_frontier(s);
    uint64_t start = MAX(s->record->start_offset, s->record->version_offset);
    add_counts(m, &s->counts);
    m->lag_events = COUNT(subscription_unread_count(s) + subscription_pending_count(s));
    m->lag_ms = age_ms_at(s->reader.log, subscription_first_owed(s));
    m->expired_events.value += (int64_t)s->expired;
    m->is_target_up = NUMBER(!s->dispatcher.pacer.is_down);
    m->has_matched.value |= subscription_has_matched(s) || !subscription_is_restored(s);
    if (s->last_failure_ms) {
        m->last_error_code = slice_from_string(s->last_code);
        m->last_error_ms = NUMBER(s->last_failure_ms);
    }
    if (s->record->definition.filters.set && !s->is_finished)
        r->filtered_count = frontier - MIN(start, frontier);
    if (m->failed_events.value > 0)
        add_failure_list(r, s);
}

void reading_add_progress(struct reading *r, struct api_loop *on) {
    const struct resource *resource = r->resource;
    const struct subscription *s = courier_find(api_courier_of(on->api, resource), resource);
    const struct delivery_counts *counts = pipeworks_find_counts(on->pipes, resource);
    if (s)
        add_subscription(r, s);
    else if (counts)
        add_counts(&r->metrics, counts);
}
