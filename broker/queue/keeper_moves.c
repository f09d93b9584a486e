/* A move task's steps: it claims some messages, and carries each to where it belongs. */
#include "broker/queue/keeper_parts.h"

#define PACED_REST_MS 50
#define NO_SOURCE "CouldNotDetermineMessageSource"
#define TOO_LARGE "MessageTooLargeForDestination"

struct moving {
    struct keeper *keeper;
    const struct resource *from;
    const struct move_task *task;
    struct queue_outcome outcome;
    struct taken taken[QUEUE_TAKEN_MAX];
    size_t next;
    const char *failure;
};

static uint64_t count_due(const struct move_task *task, int64_t time_ms) {
    return MAX(time_ms - task->started_ms, 0) * task->per_second.value / SECOND_MS + 1;
}

/* To make up for what fell due while the task stood still would exceed its rate. */
static uint64_t count_allowed(const struct keeper *k, const struct move_task *task,
                              uint64_t moved_count) {
    if (!task->per_second.set)
        return QUEUE_TAKEN_MAX;
    uint64_t due = count_due(task, k->round_ms);
    uint64_t spent = moved_count > 0 ? MAX(moved_count, count_due(task, k->previous_round_ms)) : 0;
    return MIN(due - MIN(due, spent), (uint64_t)task->per_second.value / 10 + 1);
}

static bool fits(const struct message *m, const struct queue_settings *there) {
    struct message_attribute items[MESSAGE_ATTRIBUTES_MAX];
    struct queue_entry entry = {.body = m->body, .attributes = LIST(items, 0)};
    for (struct slice rest = m->attributes; rest.size > 0;)
        attribute_take(&rest, &items[entry.attributes.count++]);
    return message_billed_bytes(&entry) <= (size_t)there->message_bytes_max.value;
}

/* It starts afresh there, with only its content. */
static struct message renew(const struct message *old, const struct queue_settings *there) {
    struct message m = {.delay_s = there->delay_s.value,
                        .group_id = old->group_id,
                        .deduplication_id = old->deduplication_id,
                        .attributes = old->attributes,
                        .trace_header = old->trace_header,
                        .body = old->body,
                        .publisher = old->publisher};
    memcpy(m.body_md5, old->body_md5, MD5_BYTES);
    return m;
}

/* Carries the next run of messages that go to one queue. After a failure the rest are let go, in
 * one more call. False if it can go no further. */
static bool carry_run(struct moving *m) {
    struct keeper *k = m->keeper;
    g_autoptr(Resource) to = NULL;
    struct cargo_hold hold;
    cargo_begin(&hold, NULL, k->hash_key, &k->ids);
    for (; m->next < m->outcome.taken_count && cargo_has_room(&hold); m->next++) {
        struct claim claim = {m->taken[m->next].id, m->outcome.receipt, 0};
        struct message message;
        if (m->failure) {
            cargo_add(&hold, NULL, claim);
            continue;
        }
        if (!cargo_fetch(&hold, m->from, m->taken[m->next].place, &message))
            break;
        struct slice arn = slice_or(m->task->destination_arn, message.source_arn);
        if (to && !slice_equal(arn, to->record.arn))
            break;
        if (!to && arn.size > 0)
            hold.to = to = catalog_find_arn(k->catalog, arn);
        if (!to)
            m->failure = arn.size > 0 ? fault_query_code(FAULT_NO_SUCH_QUEUE) : NO_SOURCE;
        else if (!fits(&message, &to->record.queue.settings))
            m->failure = TOO_LARGE;
        else
            message = renew(&message, &to->record.queue.settings);
        cargo_add(&hold, m->failure ? NULL : &message, claim);
    }
    struct carry_command carry = {
        .cargo = CARGO_MESSAGES, .source = m->from->record.number, .task = m->task->number};
    return cargo_finish(&hold, &carry, &k->proposal.command) && keeper_commit(k, NULL);
}

static void fail_task(const struct moving *m) {
    struct change_command change = {.arn = m->from->record.arn,
                                    .task = {.set = true,
                                             .number = m->task->number,
                                             .status = TASK_FAILED,
                                             .failure_reason = slice_from_string(m->failure)}};
    command_write(&m->keeper->proposal.command, COMMAND_CHANGE, &change);
    keeper_commit(m->keeper, NULL);
}

void keeper_move(struct keeper *k, const struct resource *queue, uint64_t moved_count) {
    struct moving m = {
        .keeper = k, .from = queue, .task = queue_running_task(&queue->record.queue)};
    ASSERT(m.task);
    m.outcome.taken = m.taken;
    struct receive_command receive = {.queue = queue->record.number,
                                      .count_max = count_allowed(k, m.task, moved_count),
                                      .task = m.task->number};
    if (receive.count_max == 0) {
        k->rest_ms = MIN(k->rest_ms, PACED_REST_MS);
        return;
    }
    command_write(&k->proposal.command, COMMAND_RECEIVE, &receive);
    bool goes_on = keeper_commit(k, &m.outcome);
    while (goes_on && m.next < m.outcome.taken_count)
        goes_on = carry_run(&m);
    if (m.failure)
        fail_task(&m);
    else if (goes_on && m.next > 0)
        k->rest_ms = MIN(k->rest_ms, m.task->per_second.set ? PACED_REST_MS : 0);
}
