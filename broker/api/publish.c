/* PutEvents and PutRawEvents. All the work on an event that needs no order happens here, on the I/O
 * loop: checking it, hashing its keys and laying out its record. */
#include "broker/api/publish.h"

#include "base/limits.h"
#include "broker/api/call_screening.h"
#include "broker/api/handlers.h"
#include "broker/api/publish_decode.h"
#include "protocol/json.h"

struct publish {
    struct call_screening check;
    struct call *call;
    bool is_lone;
    const struct publish_request *request;
    struct publish_writer writer;
    struct publish_result *results;
    size_t failed_count;
    struct decoding *decoding; /* NULL unless an entry needs a schema. */
};

/* How the two operations differ. */
struct entry_form {
    size_t entry_size;
    size_t (*billed_bytes)(const void *entry);
    void (*tell_facts)(const void *entry, struct event_facts *facts);
    /* Adds the entry to the command, or fails it. */
    void (*add)(struct publish *p, const void *entry, struct publish_result *result);
};

static void fail_entry(struct publish *p, struct publish_result *result, const char *code,
                       struct slice message) {
    result->error_code = slice_from_string(code);
    result->error_message = message;
    p->failed_count++;
    publish_add_refused(&p->writer);
}

static size_t envelope_bytes(const void *entry) {
    return envelope_entry_bytes(entry);
}

static void tell_envelope_facts(const void *pointer, struct event_facts *facts) {
    const struct envelope_entry *entry = pointer;
    facts->source = entry->source;
    facts->detail_type = entry->detail_type;
}

static void add_envelope(struct publish *p, const void *pointer, struct publish_result *result) {
    const struct envelope_entry *entry = pointer;
    if (slice_starts_with(entry->source, SLICE("aws."))) {
        fail_entry(p, result, "ValidationError",
                   SLICE("Source must not start with the reserved prefix aws."));
        return;
    }
    struct error cause;
    int r = entry->detail.data ? json_check(entry->detail, &p->call->on->scratch, &cause) : 0;
    if (r < 0) {
        fail_entry(p, result, "MalformedDetail",
                   r == -E2BIG ? arena_printf(&p->call->arena, "Detail is refused: %s", cause.text)
                               : SLICE("Detail is not valid JSON"));
        return;
    }
    publish_add_envelope(&p->writer, entry, NULL, NULL);
}

static size_t raw_bytes(const void *entry) {
    return raw_entry_bytes(entry);
}

static void tell_raw_facts(const void *pointer, struct event_facts *facts) {
    const struct raw_entry *entry = pointer;
    facts->content_type = entry->system.content_type;
    facts->metadata = entry->metadata;
}

/* For an entry that is not stored as it comes. */
static void add_other(struct publish *p, const struct raw_entry *entry,
                      struct publish_result *result) {
    struct slice type = entry->system.content_type;
    if (!content_type_has_schema(type)) {
        fail_entry(p, result, "VALIDATION_ERROR",
                   arena_printf(&p->call->arena,
                                "Unsupported contentType: %.*s. Supported types: application/json, "
                                "application/cloudevents+json, application/octet-stream, "
                                "application/avro, application/protobuf.",
                                SLICE_ARGS(type)));
        return;
    }
    if (!p->decoding) {
        fail_entry(p, result, "VALIDATION_ERROR",
                   SLICE("SchemaRegistryConfiguration is required for open-format events"));
        return;
    }
    const struct decoded_entry *decoded = decoding_result(p->decoding, result - p->results);
    if (decoded->failure.data)
        fail_entry(p, result, "VALIDATION_ERROR", decoded->failure);
    else
        publish_add_decoded(&p->writer, entry, decoded->json, &decoded->schema);
}

static void add_raw(struct publish *p, const void *pointer, struct publish_result *result) {
    const struct raw_entry *entry = pointer;
    enum event_kind kind;
    if (!event_kind_of(entry->system.content_type, &kind)) {
        add_other(p, entry, result);
        return;
    }
    struct error cause;
    if (kind != EVENT_BYTES && json_check(entry->data, &p->call->on->scratch, &cause) < 0) {
        fail_entry(p, result, "VALIDATION_ERROR",
                   arena_printf(&p->call->arena, "Data is not valid JSON: %s", cause.text));
        return;
    }
    publish_add_raw(&p->writer, kind, entry, NULL);
}

/* Only now are they final: with an older contract than the bus's, the handler would run again. */
static void fail_rejected(struct publish *p) {
    const struct slice *reasons = p->check.screening.reasons;
    bool stops = p->request->stops_at_failure.value;
    for (size_t i = 0; (reasons || stops) && i < p->request->entries.count; i++) {
        struct publish_result *result = &p->results[i];
        if (result->error_code.data)
            continue;
        if (stops && i > 0 && result[-1].error_code.data) {
            result->error_code = SLICE(NOT_ATTEMPTED_CODE);
            result->error_message = SLICE(NOT_ATTEMPTED_MESSAGE);
        } else if (reasons && reasons[i].data) {
            result->error_code = SLICE(CONTRACT_VIOLATION_CODE);
            result->error_message = reasons[i];
            contract_count_rejection(p->call->resource->contract);
        }
        p->failed_count += result->error_code.data != NULL;
    }
}

static void finish(struct call *call) {
    struct publish *p = call->notes;
    fail_rejected(p);
    if (p->is_lone && p->failed_count > 0) {
        error_format(call->error, FAULT_INVALID_INPUT, "%.*s",
                     SLICE_ARGS(p->results->error_message));
        call_fail(call);
        return;
    }
    const struct item_result *items = call->proposal.outcome.items;
    size_t count = p->request->entries.count;
    uint64_t offsets[PUBLISH_ENTRIES_MAX];
    char ids[PUBLISH_ENTRIES_MAX][UUID_CHARS];
    char numbers[PUBLISH_ENTRIES_MAX][SEQUENCE_NUMBER_CHARS];
    for (size_t i = 0; i < count; i++) {
        struct publish_result *result = &p->results[i];
        offsets[i] = items[i].offset;
        if (result->error_code.data)
            continue;
        sequence_number_write(numbers[i], offsets[i]);
        result->event_id = slice_make(ids[i], UUID_CHARS);
        result->sequence_number = slice_make(numbers[i], SEQUENCE_NUMBER_CHARS);
        result->success_code = items[i].is_duplicate ? SLICE("DEDUPLICATED") : SLICE("PUBLISHED");
    }
    event_ids_write(call->on->ids, ID_EVENT, call->resource->record.number, offsets, count, ids);
    if (p->failed_count > 0)
        call->resource->log->refused_count += p->failed_count;
    if (p->is_lone)
        call_reply(call, p->results);
    else
        call_reply(call, &(struct publish_reply){.failed_count = NUMBER((int64_t)p->failed_count),
                                                 .results = LIST(p->results, count)});
}

static void write_command(struct publish *p, const struct entry_form *form, size_t billed_bytes) {
    struct call *call = p->call;
    const struct list *entries = &p->request->entries;
    p->writer = (struct publish_writer){
        .command = &call->proposal.command,
        .bodies = &call->proposal.outcome.bodies,
        .hash_key = call->on->api->identity->hash_key,
        .publisher = {call->account, call->access_key_id, call->address},
        .deduplicates_content = p->request->deduplication.set,
    };
    publish_reserve(&p->writer, billed_bytes, entries->count);
    publish_begin(&p->writer, COMMAND_PUBLISH, call->resource->record.number, entries->count);
    for (size_t i = 0; i < entries->count; i++)
        form->add(p, (const char *)entries->items + i * form->entry_size, &p->results[i]);
    ASSERT(publish_size(&p->writer) <= COMMAND_BYTES_MAX);
}

static int send_on(struct call *call) {
    struct publish *p = call->notes;
    if (!call_screen(call, &p->writer, send_on))
        return 0;
    if (p->request->stops_at_failure.value)
        publish_stop_at_refusal(&p->writer);
    int r = publish_end(&p->writer, call->resource->log, call->error);
    if (r < 0)
        return r;
    if (p->writer.bodies->size == 0 && !(p->check.screening.reasons && call->may_lag))
        finish(call);
    else
        call_propose(call, finish);
    return 0;
}

/* One denied entry fails them all. */
static int find_bus(struct call *call, const struct entry_form *form) {
    const struct publish_request *in = call->input;
    call->facts.publishes = true;
    form->tell_facts(in->entries.items, &call->facts.event);
    int r = call_find(call, in->bus_arn);
    for (size_t i = 1; r == 0 && permit_depends_on_event(&call->permit) && i < in->entries.count;
         i++) {
        form->tell_facts((const char *)in->entries.items + i * form->entry_size,
                         &call->facts.event);
        r = permit_check_again(&call->permit, call->error);
    }
    return r;
}

static bool needs_registry(const struct publish_request *in) {
    const struct raw_entry *entries = in->entries.items;
    for (size_t i = 0; in->registry.set && i < in->entries.count; i++) {
        if (content_type_has_schema(entries[i].system.content_type))
            return true;
    }
    return false;
}

static int publish(struct call *call, const struct entry_form *form, bool is_lone) {
    const struct publish_request *in = call->input;
    size_t count = in->entries.count;
    size_t billed_bytes = 0;
    for (size_t i = 0; i < count; i++)
        billed_bytes += form->billed_bytes((const char *)in->entries.items + i * form->entry_size);
    if (billed_bytes > PUBLISH_BYTES_MAX)
        return call_refuse(call,
                           "The entries total %zu bytes, which exceeds the maximum size of %zu",
                           billed_bytes, PUBLISH_BYTES_MAX);
    int r = find_bus(call, form);
    if (r < 0)
        return r;

    /* There are notes already if the handler is running again. */
    struct publish *p = call->notes = call->notes ?: ARENA_NEW(&call->arena, struct publish, 1);
    r = needs_registry(in) ? decoding_advance(call, billed_bytes, &p->decoding) : 0;
    if (r != 0)
        return MIN(r, 0);
    *p = (struct publish){.call = call,
                          .is_lone = is_lone,
                          .request = in,
                          .results = ARENA_NEW(&call->arena, struct publish_result, count),
                          .decoding = p->decoding};
    call->proposal.outcome.items = ARENA_NEW(&call->arena, struct item_result, count);
    write_command(p, form, billed_bytes);
    return send_on(call);
}

static int put_events(struct call *call) {
    static const struct entry_form form = {sizeof(struct envelope_entry), envelope_bytes,
                                           tell_envelope_facts, add_envelope};
    return publish(call, &form, false);
}

static const struct entry_form raw_form = {sizeof(struct raw_entry), raw_bytes, tell_raw_facts,
                                           add_raw};

static int put_raw_events(struct call *call) {
    return publish(call, &raw_form, false);
}

int publish_lone_entry(struct call *call) {
    return publish(call, &raw_form, true);
}

const struct handler publish_handlers[] = {
    {&operation_put_raw_events, put_raw_events, RUNS_AT_ONCE, FOR_GRANTEE, CARRIES_EVENTS},
    {&operation_put_events, put_events, RUNS_AT_ONCE, FOR_GRANTEE, CARRIES_EVENTS},
    {0},
};
