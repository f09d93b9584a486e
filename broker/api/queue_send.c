/* SendMessage and SendMessageBatch. */
#include "broker/api/queue_call.h"
#include "broker/state/publish_writer.h"

static void finish(struct call *call) {
    struct entries *entries = call->notes;
    uint64_t ids[QUEUE_BATCH_MAX];
    char texts[QUEUE_BATCH_MAX][UUID_CHARS];
    for (size_t i = 0; i < entries->count; i++) {
        ids[i] = call->proposal.outcome.items[i].offset;
        entries->results[i].message_id = slice_make(texts[i], UUID_CHARS);
        if (call_settings(call)->is_fifo.value)
            entries->results[i].sequence_number = sequence_number_text(ids[i], &call->arena);
    }
    event_ids_write(call->on->ids, ID_EVENT, call->resource->record.number, ids, entries->count,
                    texts);
    if (entries->failed_count > 0)
        call->resource->log->refused_count += entries->failed_count;
    entries_reply(call, entries);
}

/* Returns what the entries count towards the limit, or a failure. */
static int64_t check_together(struct call *call, const struct entries *entries) {
    size_t bytes = 0;
    for (size_t i = 0; i < entries->count; i++) {
        int r = entries->is_batch
                    ? message_check_ids(&entries->items[i], call_settings(call), call->error)
                    : 0;
        if (r < 0)
            return r;
        bytes += message_billed_bytes(&entries->items[i]);
    }
    if (entries->is_batch && bytes > MESSAGE_BYTES_MAX)
        return error_set(call->error, FAULT_BATCH_TOO_LONG,
                         "Batch requests cannot be longer than %zu bytes. You have sent %zu bytes.",
                         MESSAGE_BYTES_MAX, bytes);
    return (int64_t)bytes;
}

static int add_entry(struct call *call, struct publish_writer *writer, size_t index) {
    struct entries *entries = call->notes;
    struct message message;
    struct slice system_attributes;
    if (message_compose(&entries->items[index], call_settings(call), &call->arena, &message,
                        &system_attributes, call->error) < 0) {
        publish_add_refused(writer);
        return entries_fail(call, entries, index);
    }
    publish_add_message(writer, call_settings(call), &message, true);
    struct entry_result *result = &entries->results[index];
    result->body_md5 = md5_text(message.body_md5, &call->arena);
    result->attributes_md5 = attributes_md5_text(message.attributes, &call->arena);
    result->system_attributes_md5 = attributes_md5_text(system_attributes, &call->arena);
    return 0;
}

static int send_messages(struct call *call) {
    struct entries *entries = call->notes = ARENA_NEW(&call->arena, struct entries, 1);
    int r = entries_open(call, call->operation == &operation_send_message_batch, entries);
    int64_t bytes = r < 0 ? r : check_together(call, entries);
    if (bytes < 0)
        return (int)bytes;

    const struct resource_record *record = &call->resource->record;
    struct publish_writer writer = {
        .command = &call->proposal.command,
        .bodies = &call->proposal.outcome.bodies,
        .hash_key = call->on->api->identity->hash_key,
        .publisher = {call->account, call->access_key_id, call->address},
        .revision = record->queue.revision,
    };
    publish_reserve(&writer, bytes, entries->count);
    publish_begin(&writer, COMMAND_PUBLISH, record->number, entries->count);
    for (size_t i = 0; r == 0 && i < entries->count; i++)
        r = add_entry(call, &writer, i);
    if (r == 0)
        r = publish_end(&writer, call->resource->log, call->error);
    if (r < 0)
        return r;
    /* Even with every entry refused, since that may be by attributes that are out of date. */
    call->proposal.outcome.items = ARENA_NEW(&call->arena, struct item_result, entries->count);
    call_propose(call, finish);
    return 0;
}

const struct handler queue_send_handlers[] = {
    {&operation_send_message_batch, send_messages, RUNS_AT_ONCE, FOR_GRANTEE, CARRIES_EVENTS},
    {&operation_send_message, send_messages, RUNS_AT_ONCE, FOR_GRANTEE, CARRIES_EVENTS},
    {0},
};
