/* Reading a failure list, and redriving or discarding what is on it. */
#include "broker/api/handlers.h"
#include "broker/api/selection.h"
#include "broker/event/event_json.h"
#include "broker/state/failure_list.h"
#include "storage/log_reader.h"

#define PAGE_BYTES MiB
/* Each can cost the loop a block to read and decompress. */
#define PAGE_BLOCKS_MAX 100

struct listing_page {
    struct call *call;
    struct selection selection;
    size_t count_max;
    size_t count;
    struct failure *failures;
};

static bool copy_failure(void *context, const struct failure *failure) {
    struct listing_page *page = context;
    page->failures[page->count++] = failure_copy(failure, &page->call->arena);
    return true;
}

static void read_failures(struct proposal *query, struct state *state) {
    struct call *call = call_of(query);
    struct listing_page *page = call->notes;
    struct selection *range = &page->selection;
    g_autoptr(Resource) subscriber = catalog_find_arn(state->catalog, call->resource->record.arn);
    if (subscriber && subscriber->log)
        range->first_offset =
            failure_list_walk(state, subscriber, range->first_offset, range->end_offset,
                              page->count_max, copy_failure, page);
    else
        resource_not_found(call->resource->record.arn, call->error);
}

/* An event that cannot be read is still listed, without its payload. */
static struct failure_view describe(struct call *call, const struct failure *failure,
                                    struct log_reader *reader) {
    const struct resource_record *record = &call->resource->record;
    struct event_view view = {call->on->ids, record->subscriber.bus, record->region,
                              record->subscriber.live_offset};
    struct failure_view v = {
        .event_id = event_id_text(view.ids, view.bus, failure->offset, &call->arena),
        .sequence_number = sequence_number_text(failure->offset, &call->arena),
        .state = failure->state == FAILURE_FAILED     ? SLICE("FAILED")
                 : failure->state == FAILURE_RETRYING ? SLICE("RETRYING")
                                                      : SLICE("REDRIVING"),
        .attempts = NUMBER((int64_t)failure->attempts),
        .failed_ms = NUMBER(failure->time_ms),
        .error_code = failure->code,
        .error_message = failure_explain(failure, call->resource, &call->arena),
    };
    reader->offset = failure->offset;
    if (log_reader_next(reader, call->error) > 0) {
        struct event event;
        event_read(&reader->record, &event);
        call->on->scratch.size = 0;
        event_add_with_metadata(&call->on->scratch, &event, &view);
        v.event = arena_copy(&call->arena, buffer_slice(&call->on->scratch));
    }
    return v;
}

static void finish_list(struct call *call) {
    const struct listing_page *page = call->notes;
    struct failure_view *views = ARENA_NEW(&call->arena, struct failure_view, page->count);
    AUTO_READER reader = log_reader_at(call->resource->log, 0);
    size_t count = 0;
    for (size_t bytes = 0, blocks = 0;
         count < page->count && bytes < PAGE_BYTES && blocks < PAGE_BLOCKS_MAX; count++) {
        blocks += page->failures[count].offset >= reader.rest_end;
        views[count] = describe(call, &page->failures[count], &reader);
        bytes += views[count].event.size;
    }
    uint64_t next =
        count < page->count ? page->failures[count].offset : page->selection.first_offset;
    struct page reply = {.items = LIST(views, count)};
    if (next < page->selection.end_offset)
        reply.next_token = sequence_number_text(next, &call->arena);
    call_reply(call, &reply);
}

static int list_failures(struct call *call) {
    const struct event_selection *in = call->input;
    struct listing_page *page = call->notes = ARENA_NEW(&call->arena, struct listing_page, 1);
    int r = call_select(call, false, &page->selection);
    if (r < 0)
        return r;
    page->call = call;
    page->count_max = number_or(in->max_results, FAILURES_PAGE_DEFAULT);
    page->failures = ARENA_NEW(&call->arena, struct failure, page->count_max);
    call_query(call, read_failures, finish_list);
    return 0;
}

static void finish_review(struct call *call) {
    const struct selection *selection = call->notes;
    const struct outcome *outcome = &call->proposal.outcome;
    struct selection_reply reply = {.count = NUMBER((int64_t)outcome->count)};
    if (outcome->offset < selection->end_offset)
        reply.next_token = sequence_number_text(outcome->offset, &call->arena);
    call_reply(call, &reply);
}

static void name_missing_event(struct call *call) {
    uint64_t offset = call->proposal.outcome.offset;
    if (call->error->code != FAULT_NOT_FOUND || offset == OFFSET_NONE)
        return;
    struct slice id = event_id_text(call->on->ids, call->resource->log->bus, offset, &call->arena);
    error_format(call->error, FAULT_NOT_FOUND, "The event %.*s is not on the failure list",
                 SLICE_ARGS(id));
}

static int review(struct call *call) {
    struct selection *selection = call->notes = ARENA_NEW(&call->arena, struct selection, 1);
    int r = call_select(call, true, selection);
    if (r < 0)
        return r;
    struct review_command command = {
        .arn = call->resource->record.arn,
        .discards = call->operation == &operation_discard_failures,
        .offsets = selection->offsets,
        .first_offset = selection->first_offset,
        .end_offset = selection->end_offset,
    };
    call->explain = name_missing_event;
    return call_commit(call, COMMAND_REVIEW, &command, finish_review);
}

const struct handler failure_handlers[] = {
    {&operation_list_failures, list_failures, RUNS_CAUGHT_UP, FOR_OWNER, REVEALS},
    {&operation_redrive_failures, review, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_discard_failures, review, RUNS_CAUGHT_UP, FOR_OWNER},
    {0},
};
