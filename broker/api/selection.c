#include "broker/api/selection.h"

#include <stdlib.h>

#include "storage/log_reader.h"

static int find_offsets(struct call *call, const struct list *event_ids, struct list *ret) {
    const struct slice *ids = event_ids->items;
    uint64_t *offsets = ARENA_NEW(&call->arena, uint64_t, event_ids->count);
    const struct bus_log *log = call->resource->log;
    for (size_t i = 0; i < event_ids->count; i++) {
        if (!event_ids_find(call->on->ids, log->bus, log->end_offset, ids[i], &offsets[i]))
            return error_set(call->error, FAULT_NOT_FOUND,
                             "The subscriber's bus has no event with the id %.*s",
                             SLICE_ARGS(ids[i]));
    }
    qsort(offsets, event_ids->count, sizeof *offsets, compare_uint64s);
    *ret = LIST(offsets, 1);
    for (size_t i = 1; i < event_ids->count; i++) {
        if (offsets[i] != offsets[i - 1])
            offsets[ret->count++] = offsets[i];
    }
    return 0;
}

static int find_range(struct call *call, const struct event_selection *in, struct selection *ret) {
    if (in->from_ms.set && in->to_ms.set && in->to_ms.value < in->from_ms.value)
        return call_refuse(call, "ToTime must not be before FromTime");
    struct bus_log *log = call->resource->log;
    ret->end_offset = OFFSET_NONE;
    int r = in->from_ms.set ? log_offset_at(log, in->from_ms.value, &ret->first_offset, call->error)
                            : 0;
    if (r == 0 && in->to_ms.set)
        r = log_offset_at(log, in->to_ms.value + 1, &ret->end_offset, call->error);
    if (r < 0 || !in->next_token.data)
        return r;
    uint64_t number;
    if (!text_parse_decimal(in->next_token, &number) || number < SEQUENCE_NUMBER_BASE ||
        number - SEQUENCE_NUMBER_BASE > log->end_offset)
        return refuse_next_token(call->error);
    ret->first_offset = MAX(ret->first_offset, number - SEQUENCE_NUMBER_BASE);
    return 0;
}

int call_select(struct call *call, bool must_pick, struct selection *ret) {
    const struct event_selection *in = call->input;
    int ways = in->event_ids.set + (in->from_ms.set || in->to_ms.set) + (in->all.value != 0);
    if (must_pick && (ways != 1 || (in->all.set && !in->all.value)))
        return call_refuse(call, "Give exactly one of EventIds, %sAll (which must be true)",
                           call->operation == &operation_skip_events ? "or " : "times, or ");
    if (in->event_ids.set && in->next_token.data)
        return refuse_next_token(call->error);
    int r = call_find(call, in->arn);
    if (r < 0)
        return r;
    *ret = (struct selection){0};
    return in->event_ids.set ? find_offsets(call, &in->event_ids, &ret->offsets)
                             : find_range(call, in, ret);
}
