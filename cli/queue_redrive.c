/* Starts a message move task, and follows it to its end. */
#include <inttypes.h>

#include "cli/interrupt.h"
#include "cli/progress.h"
#include "cli/queue.h"
#include "cli/queues.h"
#include "cli/report.h"

#define POLL_MS 100
#define PER_SECOND_MAX 500

struct following {
    struct slice source_arn;
    struct slice handle;
    struct number started_ms; /* Known once the task has been seen. */
    bool is_cancelled;
};

/* Tasks are listed newest first, and have a handle only while they run. Ours is known by its start
 * after that, or else is the last to have ended. */
static bool is_ours(const struct following *f, const struct move_task_view *task) {
    if (task->handle.data)
        return slice_equal(task->handle, f->handle);
    return !f->started_ms.set || task->started_ms.value == f->started_ms.value;
}

static int look(struct session *s, struct following *f, struct arena *arena,
                struct move_task_view *ret) {
    struct move_task_view request = {.source_arn = f->source_arn,
                                     .max_results = NUMBER(TASKS_LISTED_MAX)};
    struct move_task_view reply = {0};
    struct call call = {&operation_list_message_move_tasks, &request, &reply, arena,
                        .repeatable_ms = INT64_MAX};
    int r = session_perform(s, &call);
    if (r < 0) {
        complain("the move was started, and may still be going on; see 'trestle queue moves'");
        return r;
    }
    for (size_t i = 0; i < reply.results.count; i++) {
        const struct move_task_view *task = (struct move_task_view *)reply.results.items + i;
        if (is_ours(f, task)) {
            f->started_ms = task->started_ms;
            *ret = *task;
            return 0;
        }
    }
    return error_set(&s->error, ENOENT, "the move was started, but is no longer listed");
}

static int cancel(struct session *s, struct following *f) {
    f->is_cancelled = true;
    struct move_task_view request = {.handle = f->handle};
    int r = session_call(s, &operation_cancel_message_move_task, &request, NULL);
    /* It is refused if the task has ended meanwhile, which the next look shows. */
    if (r == 0 || r == -FAULT_NOT_FOUND || r == -FAULT_INVALID_INPUT)
        return 0;
    complain("cancelling failed, so the move may still be going on");
    return r;
}

static int conclude(struct session *s, const struct move_task_view *task) {
    int64_t moved = task->moved_count.value;
    if (s->json)
        report_print_value(operation_list_message_move_tasks.output->fields[0].shape->element,
                           task);
    else
        report_print_line("Moved %" PRId64 " %s", moved, moved == 1 ? "message" : "messages");
    bool has_completed = slice_is(task->status, "COMPLETED");
    if (has_completed && moved < task->total_count.value)
        complain("it had counted %" PRId64 "; the others were taken by consumers, have expired, or "
                 "stand behind a delayed message",
                 task->total_count.value);
    if (has_completed)
        return 0;
    if (slice_is(task->status, "CANCELLED"))
        return error_set(&s->error, ECANCELED,
                         "the move was cancelled; the rest stay in the queue");
    return error_set(&s->error, EIO, "the move failed, and the rest stay in the queue: %.*s",
                     SLICE_ARGS(slice_or(task->failure_reason, task->status)));
}

static int follow(struct session *s, struct following *f) {
    for (struct progress progress = {.doing = "Moving", .unit = "messages"};;) {
        AUTO_ARENA arena = {0};
        struct move_task_view task = {0};
        int r = look(s, f, &arena, &task);
        if (r < 0)
            return r;
        if (!slice_is(task.status, "RUNNING") && !slice_is(task.status, "CANCELLING"))
            return conclude(s, &task);
        progress.total = MAX(task.total_count.value, task.moved_count.value);
        progress_update(&progress, task.moved_count.value);
        if (interrupt_requested() && !f->is_cancelled)
            r = cancel(s, f);
        else
            g_usleep(POLL_MS * G_TIME_SPAN_MILLISECOND);
        if (r < 0)
            return r;
    }
}

static int redrive(struct session *s, const struct move_task_view *request) {
    interrupt_catch();
    struct move_task_view started = {0};
    int r = session_call_once(s, &operation_start_message_move_task, request, &started);
    struct following f = {.source_arn = request->source_arn, .handle = started.handle};
    return r < 0 ? r : follow(s, &f);
}

int queue_redrive(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct move_task_view request = {0};
    const char *to = NULL;
    const struct option_row options[] = {
        OPTION_STRING("to", &to, "QUEUE", "Move them all to this queue"),
        OPTION_NUMBER("max-rate", &request.per_second, 1, PER_SECOND_MAX, "N",
                      "The most messages a second (no limit)"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        "QUEUE",
        1,
        1,
        "Move the messages of a dead-letter queue back to the queues that they came from,\n"
        "and wait until that is done. Ctrl-C cancels the move.",
        options,
        WORDS("trestle queue redrive jobs-dead",
              "trestle queue redrive jobs-dead --to jobs --max-rate 50")};
    struct queue_view source = {0};
    int r = queues_open(&s, options_parse(&usage, argc, argv)[0], &source);
    if (r == 0)
        r = queues_describe(&s, source.queue_url, &source);
    request.source_arn = queues_attribute(&source.attributes, "QueueArn");
    if (r == 0 && to)
        r = queues_find_arn(&s, to, &request.destination_arn);
    return session_status(&s, r < 0 ? r : redrive(&s, &request));
}
