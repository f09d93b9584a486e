/* Changing and tending a queue, and its move tasks. */
#include <inttypes.h>

#include "base/log.h"
#include "broker/state/apply.h"

/* A copy of the tasks, with room for a new one in front if asked. */
static struct move_task *copy_tasks(struct list *tasks, bool adds, struct arena *arena) {
    size_t kept = MIN(tasks->count, MOVE_TASKS_KEPT - (size_t)adds);
    struct move_task *copy = ARENA_NEW(arena, struct move_task, kept + adds);
    if (kept > 0)
        memcpy(copy + adds, tasks->items, kept * sizeof *copy);
    *tasks = LIST(copy, kept + adds);
    return copy;
}

static int change_task(struct queue *q, struct queue_record *record, const struct move_task *change,
                       struct arena *arena, struct error *error) {
    const struct move_task *running = queue_running_task(record);
    bool starts = change->status == TASK_RUNNING;
    if (starts && running)
        return error_set(error, FAULT_INVALID_INPUT,
                         "There is already a task running. Only one active task is allowed for a "
                         "source queue arn at a given time.");
    if (!starts && (!running || running->number != change->number))
        return error_set(error, FAULT_NOT_FOUND, "Task does not exist, or is no longer running.");

    struct move_task *task = copy_tasks(&record->tasks, starts, arena);
    if (!starts) {
        task->status = change->status;
        task->failure_reason = change->failure_reason;
        task->moved_count = q->totals.task_moved_count;
        return 0;
    }
    queue_catch_up(q);
    *task = *change;
    task->number = record->tasks.count > 1 ? task[1].number + 1 : 1;
    task->total_count = queue_count(q, q->state->stamp_ms).visible;
    task->started_ms = q->state->stamp_ms;
    q->totals.task_end_id = bus_log_next_offset(queue_log(q));
    q->totals.tail_due_ms = 0; /* Later arrivals join no row of the task's. */
    q->totals.task_moved_count = 0;
    q->state->has_new_chores = true;
    return 0;
}

int change_queue(struct queue *q, struct resource_record *record,
                 const struct change_command *change, struct arena *arena, struct error *error) {
    queue_stir(q);
    if (change->task.set)
        return change_task(q, &record->queue, &change->task, arena, error);
    if (change->purges) {
        queue_purge(q);
        return 0;
    }
    queue_settings_merge(&record->queue.settings, &change->queue);
    record->queue.revision++;
    record->modified_ms = q->state->stamp_ms;
    return 0;
}

void complete_move_task(struct queue *q) {
    g_autoptr(Resource) queue = resource_ref(q->bus->resource);
    struct change_command change = {
        .arn = queue->record.arn,
        .task = {.set = true,
                 .number = queue_running_task(&queue->record.queue)->number,
                 .status = TASK_COMPLETED}};
    struct outcome unheard = {0};
    apply_change(q->state, &change, &unheard);
    resource_unref(unheard.resource);
}

int apply_tend(struct state *s, const struct tend_command *tend, struct outcome *outcome) {
    struct queue *q = state_find_queue(s, tend->queue);
    if (!q)
        return resource_not_found(SLICE(""), &outcome->error);
    bool is_done = queue_catch_up(q);
    if (is_done && q->expired_count > 0) {
        log_warning("queue %.*s: %" PRIu64 " messages reached the end of their retention",
                    SLICE_ARGS(q->bus->resource->record.name), q->expired_count);
        q->expired_count = 0;
    }
    uint64_t bytes;
    uint64_t kept_offset = MIN(tend->trim_offset, place_floor(q, &bytes));
    if (kept_offset > queue_log(q)->kept_offset) {
        queue_log(q)->kept_offset = kept_offset;
        s->frees_space = true;
    }
    if (outcome->queue) {
        outcome->queue->has_more = !is_done;
        outcome->queue->counts = queue_count(q, q->state->stamp_ms);
    }
    queue_stir(q);
    return 0;
}
