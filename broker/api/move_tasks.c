/* Starting, cancelling and listing message move tasks. The leader's keeper carries them out. */
#include <inttypes.h>

#include "broker/api/queue_call.h"

#define PER_SECOND_MAX 500

static int not_found(struct call *call, const char *parameter) {
    return error_set(call->error, FAULT_NOT_FOUND,
                     "The resource that you specified for the %s parameter doesn't exist.",
                     parameter);
}

static int find_by_arn(struct call *call, struct slice arn, const char *parameter) {
    if (arn.size == 0)
        return call_lacks(call, parameter);
    int r = call_find(call, arn);
    if (r == -FAULT_ACCESS_DENIED || (r == 0 && call->resource->kind == RESOURCE_QUEUE))
        return r;
    return not_found(call, parameter);
}

/* QUEUE-TASK, by their numbers. */
static struct slice handle_of(struct call *call, const struct resource *queue,
                              const struct move_task *task) {
    return arena_printf(&call->arena, "%" PRIu64 "-%" PRIu64, queue->record.number, task->number);
}

static void finish_start(struct call *call) {
    const struct resource *queue = call->proposal.outcome.resource;
    call_reply(call, &(struct move_task_view){
                         .handle = handle_of(call, queue, queue->record.queue.tasks.items)});
}

static int check_destination(struct call *call, const struct move_task_view *in) {
    g_autoptr(Resource) to = catalog_find_arn(call->on->api->catalog, in->destination_arn);
    if (to && to->kind != RESOURCE_QUEUE)
        g_clear_pointer(&to, resource_unref);
    int r = call_authorize_also(call, "sqs:SendMessage", in->destination_arn, to, FOR_OWNER);
    if (r < 0 || !to)
        return r ?: not_found(call, "DestinationArn");
    if (slice_equal(in->destination_arn, in->source_arn))
        return call_refuse(call, "The source and the destination must be different queues.");
    if (queue_name_is_fifo(in->destination_arn) != queue_name_is_fifo(in->source_arn))
        return call_refuse(call, "The source and the destination must be queues of the same type.");
    return 0;
}

static int start_task(struct call *call) {
    const struct move_task_view *in = call->input;
    bool has_destination = in->destination_arn.size > 0;
    int r = find_by_arn(call, in->source_arn, "SourceArn");
    if (r == 0)
        r = call_check_range(call, in->per_second, "MaxNumberOfMessagesPerSecond", 1,
                             PER_SECOND_MAX);
    if (r == 0)
        r = call_authorize_also(call, "sqs:ReceiveMessage", in->source_arn, call->resource,
                                FOR_OWNER)
                ?: call_authorize_also(call, "sqs:DeleteMessage", in->source_arn, call->resource,
                                       FOR_OWNER);
    if (r == 0 && has_destination)
        r = check_destination(call, in);
    if (r < 0)
        return r;
    struct catalog_query query = {
        .kind = RESOURCE_QUEUE, .account = call->account, .dead_letter_arn = in->source_arn};
    g_autoptr(GPtrArray) sources = catalog_list(call->on->api->catalog, &query, SIZE_MAX);
    if (sources->len == 0)
        return call_refuse(call, "Source queue must be configured as a Dead Letter Queue.");
    for (guint i = 0; r == 0 && !has_destination && i < sources->len; i++) {
        const struct resource *origin = sources->pdata[i];
        r = call_authorize_also(call, "sqs:SendMessage", origin->record.arn, origin, FOR_OWNER);
    }
    if (r < 0)
        return r;

    struct move_task task = {.set = true, .status = TASK_RUNNING, .per_second = in->per_second};
    if (has_destination)
        task.destination_arn = in->destination_arn;
    return call_commit(call, COMMAND_CHANGE,
                       &(struct change_command){.arn = in->source_arn, .task = task}, finish_start);
}

static void finish_cancel(struct call *call) {
    const struct move_task *task = call->proposal.outcome.resource->record.queue.tasks.items;
    call_reply(call, &(struct move_task_view){.moved_count = NUMBER((int64_t)task->moved_count)});
}

static int cancel_task(struct call *call) {
    struct slice handle = ((const struct move_task_view *)call->input)->handle;
    if (handle.size == 0)
        return call_lacks(call, "TaskHandle");
    struct change_command change = {.task = {.set = true, .status = TASK_CANCELLED}};
    uint64_t number;
    call->resource = NULL;
    if (text_parse_decimal(slice_split(&handle, '-'), &number) &&
        text_parse_decimal(handle, &change.task.number))
        call->resource = call_keep(call, catalog_find_number(call->on->api->catalog, number));
    if (!call->resource || call->resource->kind != RESOURCE_QUEUE ||
        !slice_equal(call->resource->record.account, call->account))
        return error_set(call->error, FAULT_NOT_FOUND, "Task does not exist.");
    change.arn = call->resource->record.arn;
    return call_authorize(call, change.arn, call->resource)
               ?: call_commit(call, COMMAND_CHANGE, &change, finish_cancel);
}

/* The queue as it is now, with what its running task has moved. */
static void read_progress(struct proposal *query, struct state *state) {
    const struct call *call = call_of(query);
    const struct queue *q = state_find_queue(state, call->resource->record.number);
    query->outcome.resource = resource_ref(q ? q->bus->resource : call->resource);
    query->outcome.count = q ? q->totals.task_moved_count : 0;
}

static void finish_list(struct call *call) {
    static const char *const statuses[] = {[TASK_RUNNING] = "RUNNING",
                                           [TASK_COMPLETED] = "COMPLETED",
                                           [TASK_CANCELLED] = "CANCELLED",
                                           [TASK_FAILED] = "FAILED"};
    const struct move_task_view *in = call->input;
    const struct outcome *outcome = &call->proposal.outcome;
    const struct list *tasks = &outcome->resource->record.queue.tasks;
    size_t count = MIN(tasks->count, (size_t)number_or(in->max_results, 1));
    struct move_task_view views[MOVE_TASKS_KEPT];
    for (size_t i = 0; i < count; i++) {
        const struct move_task *task = (const struct move_task *)tasks->items + i;
        bool is_running = task->status == TASK_RUNNING;
        views[i] = (struct move_task_view){
            .set = true,
            .handle = is_running ? handle_of(call, outcome->resource, task) : (struct slice){0},
            .status = slice_from_string(statuses[task->status]),
            .source_arn = in->source_arn,
            .destination_arn = task->destination_arn,
            .per_second = task->per_second,
            .moved_count = NUMBER((int64_t)(is_running ? outcome->count : task->moved_count)),
            .total_count = NUMBER((int64_t)task->total_count),
            .failure_reason = task->failure_reason,
            .started_ms = NUMBER(task->started_ms),
        };
    }
    call_reply(call, &(struct move_task_view){.results = LIST(views, count)});
}

static int list_tasks(struct call *call) {
    const struct move_task_view *in = call->input;
    int r = find_by_arn(call, in->source_arn, "SourceArn")
                ?: call_check_range(call, in->max_results, "MaxResults", 1, MOVE_TASKS_KEPT);
    if (r == 0)
        call_query(call, read_progress, finish_list);
    return r;
}

const struct handler move_task_handlers[] = {
    {&operation_start_message_move_task, start_task, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_cancel_message_move_task, cancel_task, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_list_message_move_tasks, list_tasks, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {0},
};
