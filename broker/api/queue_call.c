#include "broker/api/queue_call.h"

#include <inttypes.h>

int call_lacks(struct call *call, const char *parameter) {
    return error_set(call->error, FAULT_MISSING_PARAMETER,
                     "The request must contain the parameter %s.", parameter);
}

/* Apply has shown that the catalog was out of date, and it no longer is. */
static void run_again_if_gone(struct call *call) {
    if (call->error->code == FAULT_NOT_FOUND)
        call->error->code = ESTALE;
}

struct resource *call_look_for_queue(struct call *call, struct slice account, struct slice name) {
    if (account.size != strlen(ROOT_ACCOUNT) || !queue_name_is_valid(name))
        return NULL;
    return catalog_find_namesake(
        call->on->api->catalog,
        &(struct resource_record){.account = account, .name = name, .queue.set = true});
}

struct slice call_queue_arn(struct call *call, struct slice account, struct slice name) {
    return arena_printf(&call->arena, "arn:aws:sqs:%.*s:%.*s:%.*s",
                        SLICE_ARGS(call->on->api->region), SLICE_ARGS(account), SLICE_ARGS(name));
}

int call_find_queue_named(struct call *call, struct slice account, struct slice name) {
    call->resource = call_keep(call, call_look_for_queue(call, account, name));
    call->explain = run_again_if_gone;
    if (call->resource)
        return call_authorize(call, call->resource->record.arn, call->resource);
    return call_authorize(call, call_queue_arn(call, account, name), NULL)
               ?: error_set(call->error, FAULT_NO_SUCH_QUEUE,
                            "The specified queue does not exist.");
}

int call_find_queue(struct call *call, struct slice url) {
    if (url.size == 0 && call->wire == WIRE_QUERY && call->path.size > 1)
        url = call->path;
    if (url.size == 0)
        return call_lacks(call, "QueueUrl");
    url.size -= url.data[url.size - 1] == '/';
    struct slice account = call->account;
    struct slice name = slice_split(&url, '/');
    while (url.data) {
        account = name.size > 0 ? name : call->account;
        name = slice_split(&url, '/');
    }
    return call_find_queue_named(call, account, name);
}

struct slice call_queue_url(struct call *call, const struct resource *queue) {
    const struct resource_record *record = &queue->record;
    struct slice origin = call_public_origin(call);
    return arena_printf(&call->arena, "%.*s/%.*s/%.*s", SLICE_ARGS(origin),
                        SLICE_ARGS(record->account), SLICE_ARGS(record->name));
}

int call_check_range(struct call *call, struct number number, const char *parameter, int64_t min,
                     int64_t max) {
    if (!number.set || (number.value >= min && number.value <= max))
        return 0;
    return call_refuse(call,
                       "Value %" PRId64
                       " for parameter %s is invalid. Reason: Must be between %" PRId64
                       " and %" PRId64 ", if provided.",
                       number.value, parameter, min, max);
}

static int check_batch(struct call *call, const struct entries *entries) {
    if (entries->count == 0)
        return error_set(call->error, FAULT_EMPTY_BATCH,
                         "There should be at least one %sRequestEntry in the request.",
                         call->operation->name);
    if (entries->count > QUEUE_BATCH_MAX)
        return error_set(call->error, FAULT_TOO_MANY_ENTRIES,
                         "Maximum number of entries per request are %d. You have sent %zu.",
                         QUEUE_BATCH_MAX, entries->count);
    for (size_t i = 0; i < entries->count; i++) {
        struct slice id = entries->items[i].id;
        if (!is_plain_name(id))
            return error_set(
                call->error, FAULT_INVALID_ENTRY_ID,
                "A batch entry id can only contain alphanumeric characters, hyphens and "
                "underscores. It can be at most 80 letters long.");
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (slice_equal(id, entries->items[earlier].id))
                return error_set(call->error, FAULT_REPEATED_ENTRY_ID, "Id %.*s repeated.",
                                 SLICE_ARGS(id));
        }
    }
    return 0;
}

int entries_open(struct call *call, bool is_batch, struct entries *ret) {
    const struct batch_request *batch = call->input;
    const struct queue_entry *lone = call->input;
    ret->is_batch = is_batch;
    ret->items = is_batch ? batch->entries.items : lone;
    ret->count = is_batch ? batch->entries.count : 1;
    int r = call_find_queue(call, is_batch ? batch->queue_url : lone->queue_url);
    return r == 0 && is_batch ? check_batch(call, ret) : r;
}

int entries_fail(struct call *call, struct entries *entries, size_t index) {
    if (!entries->is_batch)
        return -call->error->code;
    entries->has_failed[index] = true;
    entries->failures[entries->failed_count++] =
        (struct entry_failure){true, entries->items[index].id, NUMBER(true),
                               slice_from_string(fault_query_code(call->error->code)),
                               arena_copy(&call->arena, slice_from_string(call->error->text))};
    return 0;
}

void entries_reply(struct call *call, struct entries *entries) {
    size_t count = 0;
    for (size_t i = 0; i < entries->count; i++) {
        entries->results[i].set = true;
        entries->results[i].id = entries->items[i].id;
        if (!entries->has_failed[i])
            entries->results[count++] = entries->results[i];
    }
    /* As on AWS, there is no Failed without failures. Applications test for its presence. */
    struct batch_reply reply = {.successful = LIST(entries->results, count)};
    if (entries->failed_count > 0)
        reply.failed = LIST(entries->failures, entries->failed_count);
    call_reply(call, entries->is_batch ? (const void *)&reply : entries->results);
}

int receipt_handle_read(struct call *call, struct slice text, struct claim *ret) {
    if (text.size == 0)
        return call_lacks(call, "ReceiptHandle");
    if (receipt_handle_parse(call->on->api->identity->hash_key, call->on->ids,
                             call->resource->record.number, text, ret))
        return 0;
    return error_set(call->error, FAULT_INVALID_HANDLE,
                     "The input receipt handle \"%.*s\" is not a valid receipt handle.",
                     (int)MIN(text.size, 256), text.data);
}
