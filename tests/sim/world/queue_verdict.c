#include "tests/sim/world/queue_verdict.h"

#include <inttypes.h>
#include <xxhash.h>

#include "tests/sim/machine/record.h"
#include "tests/sim/world/consumer.h"
#include "tests/sim/world/fleet.h"
#include "tests/sim/world/plan.h"
#include "tests/sim/world/queues.h"

/* What one node shows. Leases and move tasks go on meanwhile, so a mismatch may yet pass. */
struct census {
    struct host *node;
    uint64_t hash;
    size_t counts[QUEUE_PASSING];
    GHashTable *found; /* Messages, and the events that have a dead letter. */
};

static size_t last_counts[QUEUE_PASSING];

static struct sent_event *observe_letter(struct slice body) {
    yyjson_doc *document = yyjson_read(body.data, body.size, 0);
    yyjson_val *failed = yyjson_obj_get(yyjson_doc_get_root(document), "failedMessages");
    struct sent_event *e =
        ledger_identify(yyjson_obj_get(yyjson_arr_get(failed, 0), "payload"), "a dead letter");
    yyjson_doc_free(document);
    REQUIRE(e->is_poison && e->bus == BUS_MAIN && e->offset != NOWHERE,
            "event %zu has a dead letter, though it never failed", e->number);
    return e;
}

static const char *check_counts(struct caller *c, const struct census *census,
                                enum queue_role queue, size_t in_flight, size_t delayed) {
    struct slice all = SLICE("All");
    struct queue_view request = {.queue_url = queues[queue].url, .attribute_names = LIST(&all, 1)};
    struct queue_view reply;
    struct question q = {.operation = &operation_get_queue_attributes, &request, &reply};
    if (caller_ask(c, census->node, q) != ANSWER_DONE)
        return g_strdup(c->trouble);
    const struct list *shown = &reply.attributes;
    if (attribute_number(shown, "ApproximateNumberOfMessagesNotVisible") == in_flight &&
        attribute_number(shown, "ApproximateNumberOfMessagesDelayed") == delayed &&
        attribute_number(shown, "ApproximateNumberOfMessages") + in_flight + delayed ==
            census->counts[queue])
        return NULL;
    return g_strdup_printf("%s miscounts %s, which has %zu, %zu in flight and %zu delayed: %.*s",
                           census->node->name, queues[queue].name, census->counts[queue], in_flight,
                           delayed, SLICE_ARGS(buffer_slice(&c->reply)));
}

static const char *survey(struct caller *c, struct census *census, enum queue_role queue) {
    int64_t asked_us = fiber_now_us();
    struct list list;
    if (!queue_peek(c, census->node, queue, &list))
        return g_strdup(c->trouble);
    census->hash = XXH64(c->reply.data, c->reply.size, census->hash);
    census->counts[queue] = list.count;
    size_t in_flight = 0;
    size_t delayed = 0;
    for (size_t i = 0; i < list.count; i++) {
        const struct received_message *seen = (const struct received_message *)list.items + i;
        struct slice state = attribute_text(&seen->system_attributes, "State");
        in_flight += slice_is(state, "IN_FLIGHT");
        delayed += slice_is(state, "DELAYED");
        if (queue == QUEUE_LETTERS) {
            struct sent_event *e = observe_letter(seen->body);
            REQUIRE(g_hash_table_add(census->found, e), "event %zu has two dead letters",
                    e->number);
            continue;
        }
        struct sent_message *m = message_observe(queue, seen, asked_us);
        if (!g_hash_table_add(census->found, m))
            return g_strdup_printf("message %zu is in two places", m->number);
        REQUIRE(queue != QUEUE_DEAD ||
                    attribute_number(&seen->system_attributes, "ApproximateReceiveCount") >=
                        RECEIVE_COUNT_MAX,
                "message %zu is a dead letter too early", m->number);
        REQUIRE(plan_moves_clocks() || !slice_is(state, "VISIBLE") ||
                    fiber_now_us() + 2 * CLOCK_SKEW_US_MAX >= m->hidden_until_us,
                "message %zu is visible within its lease or delay", m->number);
    }
    const char *unrest = check_counts(c, census, queue, in_flight, delayed);
    census->hash = XXH64(c->reply.data, c->reply.size, census->hash);
    return unrest;
}

static const char *check_tasks(struct caller *c, const struct census *census) {
    struct move_task_view request = {.source_arn = queues[QUEUE_DEAD].arn,
                                     .max_results = NUMBER(MOVE_TASKS_MAX)};
    struct move_task_view reply;
    struct question q = {.operation = &operation_list_message_move_tasks, &request, &reply};
    if (caller_ask(c, census->node, q) != ANSWER_DONE)
        return g_strdup(c->trouble);
    size_t moved_count = 0;
    for (size_t i = 0; i < reply.results.count; i++) {
        const struct move_task_view *task = (const struct move_task_view *)reply.results.items + i;
        REQUIRE(!slice_is(task->status, "FAILED"), "a move task failed");
        if (slice_is(task->status, "RUNNING"))
            return "a move task is still running";
        moved_count += task->moved_count.value;
    }
    return moved_count == census->counts[QUEUE_MOVED] ? NULL
                                                      : "move tasks miscount what they moved";
}

static const char *find_missing(const struct census *census) {
    for (uint64_t offset = 0; offset < ledger_end(BUS_MAIN); offset++) {
        const struct sent_event *e = ledger_at(BUS_MAIN, offset)->sent;
        if (plan.has_failure_queue && e->is_poison && !g_hash_table_contains(census->found, e))
            return g_strdup_printf("offset %" PRIu64 " has no dead letter", offset);
    }
    for (guint i = 0; i < messages->len; i++) {
        const struct sent_message *m = messages->pdata[i];
        if (m->id && m->queue != QUEUE_PASSING && !m->may_be_deleted &&
            !g_hash_table_contains(census->found, m))
            return g_strdup_printf("a message is lost: %s does not show number %u of %s",
                                   census->node->name, i, queues[m->queue].name);
    }
    return NULL;
}

static const char *take_census(struct caller *c, struct census *census) {
    g_autoptr(GHashTable) found = census->found = g_hash_table_new(NULL, NULL);
    const char *unrest = NULL;
    for (size_t queue = 0; !unrest && queue < QUEUE_PASSING; queue++)
        unrest = survey(c, census, queue);
    return unrest ?: check_tasks(c, census) ?: find_missing(census);
}

static const char *drain_events(struct caller *c) {
    for (int count = 1; count > 0;) {
        count = consume_once(c, QUEUE_EVENTS);
        if (count < 0)
            return g_strdup(c->trouble);
    }
    for (uint64_t offset = 0; offset < ledger_end(BUS_MAIN); offset++) {
        if (!message_of_event(offset)->id)
            return g_strdup_printf("offset %" PRIu64 " never came through its queue", offset);
    }
    return NULL;
}

const char *queues_find_unrest(struct caller *c) {
    const char *unrest = drain_events(c);
    uint64_t first_hash = 0;
    for (size_t i = 0; !unrest && i < plan.nodes; i++) {
        struct census census = {.node = sites[i].host};
        unrest = take_census(c, &census);
        first_hash = i == 0 ? census.hash : first_hash;
        if (!unrest && census.hash != first_hash)
            unrest = g_strdup_printf("replicas differ in their queues: %s and %s",
                                     sites[0].host->name, census.node->name);
        memcpy(last_counts, census.counts, sizeof last_counts);
    }
    return unrest;
}

void queues_count_sights(void) {
    record_sight(SIGHT_DEAD_MESSAGE, last_counts[QUEUE_DEAD] + last_counts[QUEUE_MOVED]);
    record_sight(SIGHT_MOVED, last_counts[QUEUE_MOVED]);
    record_sight(SIGHT_DEAD_EVENT, last_counts[QUEUE_LETTERS]);
}
