#include "base/clock.h"
#include "broker/api/authority.h"
#include "broker/api/classic.h"
#include "broker/api/handlers.h"
#include "broker/api/paging.h"
#include "broker/api/resource_call.h"
#include "broker/api/sealing.h"
#include "broker/state/part.h"
#include "storage/log_reader.h"

/* Those that have expired are in the log for a little longer. */
static int64_t count_events(const struct resource *archive) {
    uint64_t end = archive->log->end_offset;
    uint64_t first = archive->log->kept_offset;
    int64_t start_ms = bus_retention_start_ms(&archive->record, clock_wall_ms());
    struct error error;
    if (start_ms > archive->record.created_ms &&
        log_offset_at(archive->log, start_ms, &first, &error) < 0)
        first = archive->log->kept_offset;
    return (int64_t)(end - MIN(first, end));
}

static void describe(struct call *call, const struct resource *r, void *ret) {
    const struct resource_record *record = &r->record;
    const struct archive_record *archive = &record->bus.archive;
    int64_t count = count_events(r);
    *(struct archive_view *)ret = (struct archive_view){
        .arn = record->arn,
        .name = record->name,
        .bus_arn = archive->bus_arn,
        .description = record->bus.description,
        .pattern = archive->pattern,
        .state = archive_state(archive),
        .state_reason = slice_from_string(archive->is_orphan ? "Its event bus was deleted." : NULL),
        .kms_key = archive->kms_key,
        .retention_days = NUMBER(record->bus.retention_days),
        .bytes = NUMBER(count > 0 ? (int64_t)bus_log_size(r->log) : 0),
        .event_count = NUMBER(count),
        .created_ms = NUMBER(record->created_ms),
    };
}

static void reply(struct call *call) {
    struct archive_view view;
    describe(call, call_latest(call), &view);
    call_reply(call, &view);
}

/* A member that is absent stays, and one that is empty goes. */
static int configure(struct call *call, struct bus_record *bus) {
    const struct archive_view *in = call->input;
    struct archive_record *archive = &bus->archive;
    bus->description = slice_unless_empty(slice_or(in->description, bus->description));
    archive->pattern = slice_unless_empty(slice_or(in->pattern, archive->pattern));
    archive->kms_key = slice_unless_empty(slice_or(in->kms_key, archive->kms_key));
    return in->pattern.size > 0 ? classic_check_pattern(call, in->pattern) : 0;
}

/* It reads all of the bus, so the caller must be allowed there too. */
static int find_source(struct call *call, struct slice arn, struct classic_bus *ret) {
    if (target_kind_of(arn) != TARGET_CLASSIC_BUS)
        return call_refuse(call,
                           "Parameter EventSourceArn is not valid. Reason: It must be the ARN "
                           "of a classic event bus.");
    return classic_look_up_bus(call, arn, ret)
               ?: call_authorize_also(call, "events:CreateArchive", arn, ret->resource, FOR_OWNER)
               ?: ret->resource ? 0
                                : classic_not_found(call, RESOURCE_CLASSIC_BUS, ret->name);
}

static int create_archive(struct call *call) {
    const struct archive_view *in = call->input;
    struct define_command d = {0};
    struct resource_record *record = &d.record;
    struct classic_bus bus = {0};
    int r = classic_draft(call, RESOURCE_ARCHIVE, in->name, (struct list){0}, record)
                ?: find_source(call, in->bus_arn, &bus)
                ?: call_choose_key(call, in->kms_key, record->arn, NULL, &record->sealing);
    if (r < 0)
        return r;
    ASSERT(bus.resource);
    record->bus = (struct bus_record){.set = true,
                                      .retention_days = number_or(in->retention_days, 0),
                                      .archive = {true, .bus_arn = bus.resource->record.arn}};
    r = configure(call, &record->bus);
    struct resource_record feed =
        part_draft(record, SLICE(FEED_ID), bus.resource, record->arn, &call->arena);
    feed.subscriber.definition.filters = part_filters(record->bus.archive.pattern, &call->arena);
    d.parts = LIST(&feed, 1);
    call_aim(call, bus.resource);
    return r ?: call_commit(call, COMMAND_DEFINE, &d, reply);
}

static int find(struct call *call) {
    return classic_find(call, RESOURCE_ARCHIVE, ((const struct archive_view *)call->input)->name);
}

static int describe_archive(struct call *call) {
    int r = find(call);
    if (r == 0)
        reply(call);
    return r;
}

static int update_archive(struct call *call) {
    const struct archive_view *in = call->input;
    if (shape_count_set(call->operation->input, in) == 1)
        return call_refuse(
            call, "At least one of EventPattern, RetentionDays or Description must be provided.");
    int r = find(call);
    if (r < 0)
        return r;
    struct define_command d = {.change = call_replacement(call)};
    struct resource_record *record = &d.change.replacement;
    d.change.retention_days = in->retention_days;
    r = configure(call, &record->bus);
    if (r == 0 && in->kms_key.data)
        r = call_choose_key(call, in->kms_key, record->arn, call->resource, &d.change.sealing);
    d.changes_filters = true;
    d.filters = part_filters(record->bus.archive.pattern, &call->arena);
    return r ?: call_commit(call, COMMAND_DEFINE, &d, reply);
}

static int delete_archive(struct call *call) {
    return find(call) ?: call_delete_found(call, call_reply_empty);
}

static int list_archives(struct call *call) {
    const struct list_request *in = call->input;
    struct catalog_query query = {RESOURCE_ARCHIVE, call->account, .state = in->state,
                                  .source_arn = in->source_arn};
    return call_reply_page(call, query, sizeof(struct archive_view), describe);
}

const struct handler archive_handlers[] = {
    {&operation_create_archive, create_archive, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_describe_archive, describe_archive, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {&operation_update_archive, update_archive, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_delete_archive, delete_archive, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_list_archives, list_archives, RUNS_CAUGHT_UP, FOR_ACCOUNT, DESCRIBES},
    {0},
};
