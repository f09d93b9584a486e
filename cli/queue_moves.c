/* A dead-letter queue's move tasks, whoever started them. */
#include "cli/queue.h"
#include "cli/queues.h"
#include "cli/report.h"

static void print_table(const struct list *tasks, struct arena *arena) {
    AUTO_TABLE table = {0};
    REPORT_ROW(&table, SLICE("STARTED"), SLICE("STATUS"), SLICE("MOVED"), SLICE("OF"), SLICE("TO"),
               SLICE("FAILURE"));
    for (size_t i = 0; i < tasks->count; i++) {
        const struct move_task_view *task = (struct move_task_view *)tasks->items + i;
        REPORT_ROW(&table, report_time(arena, task->started_ms.value), task->status,
                   report_count(arena, task->moved_count.value),
                   report_count(arena, task->total_count.value),
                   queues_name_in(slice_or(task->destination_arn, SLICE("(their sources)"))),
                   slice_or(task->failure_reason, SLICE("-")));
    }
    report_print_table(&table);
}

/* Only the newest can be running, and only then has it a handle. */
static int cancel(struct session *s, const struct list *tasks) {
    const struct move_task_view *newest = tasks->items;
    if (tasks->count == 0 || !newest->handle.data)
        return error_set(&s->error, ENOENT,
                         "no move is running; leave out --cancel to see the last");
    return session_call_once(s, &operation_cancel_message_move_task, newest, NULL);
}

int queue_moves(int argc, char **argv) {
    AUTO_SESSION s = {0};
    bool is_cancelling = false;
    const struct option_row options[] = {
        OPTION_FLAG("cancel", &is_cancelling, "First stop the one that is running"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        "QUEUE", 1,
        1,       "List the last redrives of a dead-letter queue, newest first.",
        options, WORDS("trestle queue moves jobs-dead", "trestle queue moves jobs-dead --cancel")};
    const char *given = options_parse(&usage, argc, argv)[0];
    const struct operation *list = &operation_list_message_move_tasks;
    struct move_task_view request = {.max_results = NUMBER(TASKS_LISTED_MAX)}, reply = {0};
    int r = session_open(&s)
                ?: queues_find_arn(&s, given, &request.source_arn)
                ?: session_call(&s, list, &request, &reply);
    if (r == 0 && is_cancelling)
        r = cancel(&s, &reply.results) ?: session_call(&s, list, &request, &reply);
    reply.results.set = true;
    if (r == 0 && s.json)
        report_print_value(list->output, &reply);
    else if (r == 0)
        print_table(&reply.results, &s.arena);
    return session_status(&s, r);
}
