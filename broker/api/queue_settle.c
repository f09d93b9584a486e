/* Deleting messages and changing their visibility, alone or in batches. */
#include "broker/api/queue_call.h"

struct settling {
    struct entries entries;
    struct queue_outcome outcome;
    size_t indexes[QUEUE_BATCH_MAX]; /* Of each claim's entry. */
    size_t claim_count;
};

static void explain(struct call *call, const struct queue_entry *entry, enum claim_result result) {
    if (result == CLAIM_TOO_LONG)
        error_format(call->error, FAULT_INVALID_INPUT,
                     "Value %d for parameter VisibilityTimeout is invalid. Reason: Total "
                     "VisibilityTimeout for the message is beyond the limit [43200 seconds].",
                     (int)entry->visibility_s.value);
    else
        error_format(
            call->error, FAULT_INVALID_INPUT,
            "Value %.*s for parameter ReceiptHandle is invalid. Reason: %s.",
            SLICE_ARGS(entry->receipt_handle),
            result == CLAIM_EXPIRED
                ? "The receipt handle has expired"
                : "Message does not exist or is not available for visibility timeout change");
}

static void finish(struct call *call) {
    struct settling *s = call->notes;
    for (size_t i = 0; i < s->claim_count; i++) {
        if (s->outcome.results[i] == CLAIM_DONE)
            continue;
        explain(call, &s->entries.items[s->indexes[i]], s->outcome.results[i]);
        if (entries_fail(call, &s->entries, s->indexes[i]) < 0) {
            call_fail(call);
            return;
        }
    }
    entries_reply(call, &s->entries);
}

static int read_claim(struct call *call, const struct queue_entry *entry, enum settlement how,
                      struct claim *ret) {
    int r = receipt_handle_read(call, entry->receipt_handle, ret);
    if (r < 0 || how == SETTLE_DELETE)
        return r;
    if (!entry->visibility_s.set)
        return call_lacks(call, "VisibilityTimeout");
    ret->visibility_s = entry->visibility_s.value;
    return call_check_range(call, entry->visibility_s, "VisibilityTimeout", 0,
                            VISIBILITY_SECONDS_MAX);
}

static int settle(struct call *call, enum settlement how) {
    struct settling *s = call->notes = ARENA_NEW(&call->arena, struct settling, 1);
    struct claim claims[QUEUE_BATCH_MAX];
    int r = entries_open(call, call->operation->output != &shape_opaque, &s->entries);
    for (size_t i = 0; r == 0 && i < s->entries.count; i++) {
        if (read_claim(call, &s->entries.items[i], how, &claims[s->claim_count]) < 0)
            r = entries_fail(call, &s->entries, i);
        else
            s->indexes[s->claim_count++] = i;
    }
    if (r < 0)
        return r;
    call->proposal.outcome.queue = &s->outcome;
    return call_commit(
        call, COMMAND_SETTLE,
        &(struct settle_command){true, call->resource->record.number, how,
                                 .claims = slice_make(claims, s->claim_count * sizeof *claims)},
        finish);
}

static int delete_messages(struct call *call) {
    return settle(call, SETTLE_DELETE);
}

static int hide_messages(struct call *call) {
    return settle(call, SETTLE_HIDE);
}

const struct handler queue_settle_handlers[] = {
    {&operation_delete_message_batch, delete_messages, RUNS_AT_ONCE, FOR_GRANTEE, CARRIES_EVENTS},
    {&operation_delete_message, delete_messages, RUNS_AT_ONCE, FOR_GRANTEE, CARRIES_EVENTS},
    {&operation_change_message_visibility_batch, hide_messages, RUNS_AT_ONCE, FOR_GRANTEE,
     CARRIES_EVENTS},
    {&operation_change_message_visibility, hide_messages, RUNS_AT_ONCE, FOR_GRANTEE,
     CARRIES_EVENTS},
    {0},
};
