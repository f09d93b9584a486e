/* Looking up the audit log, and other accounts' publishes to a bus. */
#include <inttypes.h>

#include "base/limits.h"
#include "broker/api/audit_json.h"
#include "broker/api/classic.h"
#include "broker/api/handlers.h"
#include "broker/event/event.h"
#include "storage/log_keys.h"

/* What one call looks through. */
#define SCAN_BYTES (512 * KiB)
#define SCAN_RECORDS 4000

struct search {
    struct call *call;
    const struct audit_request *in;
    struct log_reader reader;
    size_t scanned_bytes;
    size_t scanned_count;
    struct list found;
};

static bool matches(const struct audit_request *in, const struct audit_record *r) {
    bool has_resource = !in->resource_arn.data;
    for (size_t i = 0; i < r->resources.count; i++)
        has_resource |= slice_admits(in->resource_arn,
                                     ((const struct audit_resource *)r->resources.items)[i].arn);
    return has_resource && slice_admits(in->operation, audit_record_name(r)) &&
           slice_admits(in->access_key_id, r->access_key_id) &&
           slice_admits(in->outcome, slice_from_string(audit_record_outcome(r)));
}

static bool mentions(struct slice text, struct slice arn) {
    return text.data && memmem(text.data, text.size, arn.data, arn.size);
}

/* A record must not tell a caller of others' resources that it has not named itself. */
static bool may_see(const struct audit_record *r, const struct audit_resource *resource,
                    struct slice account) {
    struct slice arn = resource->arn;
    if (slice_equal(resource->owner, account))
        return true;
    bool is_roots =
        slice_starts_with(arn, SLICE(KEY_ARN_PREFIX)) || slice_is(arn_split(arn).resource, "root");
    return slice_equal(r->account, account) &&
           (mentions(r->parameters, arn) || mentions(r->error_message, arn) ||
            (is_roots && slice_is(account, ROOT_ACCOUNT)));
}

/* Leaves the resources that the account may see, and says whether it may see the record. Root's are
 * also those of nobody. */
static bool narrow(struct audit_record *r, struct slice account) {
    struct audit_resource *items = r->resources.items;
    size_t count = 0;
    for (size_t i = 0; i < r->resources.count; i++) {
        if (may_see(r, &items[i], account))
            items[count++] = items[i];
    }
    r->resources.count = count;
    return count > 0 || slice_equal(slice_or(r->account, SLICE(ROOT_ACCOUNT)), account);
}

static void offer(struct search *s, const struct audit_record *r, struct audit_view view) {
    struct call *call = s->call;
    if (!matches(s->in, r))
        return;
    view.region = call->on->api->region;
    view.recipient = call->account;
    view.shows_request = s->in->is_for_all.value || slice_equal(r->account, call->account);
    struct buffer *text = &call->on->scratch;
    text->size = 0;
    audit_add_json(text, r, &view);
    ((struct slice *)s->found.items)[s->found.count++] =
        arena_copy(&call->arena, buffer_slice(text));
}

/* As log_reader_next(), and 0 past the end of the time. */
static int advance(struct search *s) {
    int r = log_reader_next(&s->reader, s->call->error);
    if (r <= 0)
        return r;
    s->scanned_bytes += s->reader.record.body.size;
    s->scanned_count++;
    return s->reader.record.time_ms <= number_or(s->in->end_ms, INT64_MAX);
}

static int take_record(struct search *s) {
    struct call *call = s->call;
    const struct record *stored = &s->reader.record;
    struct audit_record r = {0};
    if (shape_from_msgpack(&shape_audit_record, stored->body, &call->arena, &r) < 0)
        return error_set(call->error, FAULT_INTERNAL, "An audit record cannot be read");
    if (s->in->is_for_all.value || narrow(&r, call->account))
        offer(
            s, &r,
            (struct audit_view){.id = event_id_text(call->on->ids, 0, stored->offset, &call->arena),
                                .time_ms = stored->time_ms});
    return 1;
}

/* Events that follow each other, from one publisher and with one stamp, count as one call. */
static int take_publish(struct search *s) {
    struct call *call = s->call;
    const struct resource_record *bus = &call->resource->record;
    const struct record *stored = &s->reader.record;
    if (slice_equal(publisher_account(stored->publisher), bus->account))
        return 1;
    struct event event;
    event_read(stored, &event);
    struct slice packed = arena_copy(&call->arena, stored->publisher);
    struct publisher publisher = publisher_read(packed);
    struct audit_resource resource = {true, bus->arn, bus->account};
    struct audit_record record = {
        .class = AUDIT_TRAFFIC,
        .operation = event.kind >= EVENT_ENVELOPE ? SLICE("PutEvents") : SLICE("PutRawEvents"),
        .account = publisher.account,
        .access_key_id = publisher.access_key_id,
        .address = publisher.address,
        .resources = LIST(&resource, 1),
        .count = 1,
    };
    struct slice ids[PUBLISH_ENTRIES_MAX];
    struct audit_view view = {.time_ms = stored->time_ms, .event_ids = LIST(ids, 0)};
    int r;
    do {
        ids[view.event_ids.count++] =
            event_id_text(call->on->ids, bus->number, stored->offset, &call->arena);
        r = advance(s);
    } while (r > 0 && view.event_ids.count < PUBLISH_ENTRIES_MAX &&
             stored->time_ms == view.time_ms && slice_equal(stored->publisher, packed));
    if (r > 0)
        s->reader.offset = stored->offset;
    view.id = ids[0];
    if (r >= 0)
        offer(s, &record, view);
    return r;
}

static int scan(struct search *s, const struct resource *source, struct slice *ret_token) {
    const struct audit_request *in = s->in;
    struct call *call = s->call;
    uint64_t resume = 0;
    if (in->next_token.data && !text_parse_decimal(in->next_token, &resume))
        return refuse_next_token(call->error);
    int64_t horizon_ms = bus_retention_start_ms(&source->record, clock_wall_ms());
    s->reader = log_reader_at(source->log, 0);
    int r = bus_log_check_unlocked(source->log, call->error)
                ?: log_offset_at(source->log, MAX(horizon_ms, number_or(in->start_ms, horizon_ms)),
                                 &s->reader.offset, call->error);
    if (r < 0)
        return r;
    s->reader.offset = MAX(s->reader.offset, MIN(resume, source->log->end_offset));

    size_t count_max = number_or(in->max_results, AUDIT_PAGE_DEFAULT);
    s->found = LIST(ARENA_NEW(&call->arena, struct slice, count_max), 0);
    do {
        r = advance(s);
        if (r > 0)
            r = in->publishes_to.data ? take_publish(s) : take_record(s);
    } while (r > 0 && s->found.count < count_max && s->scanned_bytes < SCAN_BYTES &&
             s->scanned_count < SCAN_RECORDS);
    log_reader_release(&s->reader);
    /* After ERANGE, retention has overtaken it, and the next page starts at what is left. */
    if (r < 0 && r != -ERANGE)
        return r;
    call->error->code = 0;
    if (r != 0 && s->reader.offset < source->log->end_offset)
        *ret_token = arena_printf(&call->arena, "%" PRIu64, s->reader.offset);
    return 0;
}

static int look_up(struct call *call) {
    const struct audit_request *in = call->input;
    if (in->is_for_all.value && !slice_is(call->account, ROOT_ACCOUNT))
        return error_set(call->error, FAULT_ACCESS_DENIED, "AllAccounts is for root alone");
    int r = in->publishes_to.data
                ? classic_prepare_arn(call, in->publishes_to) ?: call_find(call, in->publishes_to)
                : 0;
    if (r < 0)
        return r;
    g_autoptr(Resource) log = catalog_find_number(call->on->api->catalog, AUDIT_LOG_NUMBER);
    const struct resource *source = in->publishes_to.data ? call->resource : log;
    struct search s = {call, in, .found = LIST(NULL, 0)};
    struct audit_page page = {.retention_days = NUMBER(source ? source->record.bus.retention_days
                                                              : AUDIT_RETENTION_DAYS_DEFAULT)};
    r = source ? scan(&s, source, &page.next_token) : 0;
    if (r < 0)
        return r;
    page.records = s.found;
    call_reply(call, &page);
    return 0;
}

static int update_settings(struct call *call) {
    const struct audit_settings *in = call->input;
    return call_commit(
        call, COMMAND_CHANGE,
        &(struct change_command){.arn = SLICE(AUDIT_LOG_ARN), .retention_days = in->retention_days},
        call_reply_empty);
}

const struct handler audit_handlers[] = {
    {&operation_lookup_audit_records, look_up, RUNS_CAUGHT_UP, FOR_ACCOUNT, DESCRIBES},
    {&operation_update_audit_settings, update_settings, RUNS_CAUGHT_UP, FOR_ROOT},
    {0},
};
