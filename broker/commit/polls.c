/* Receives that wait. Each node parks its own, and proposes one only when its copy of the queue has
 * something for it, so that waiting writes nothing. */
#include "broker/commit/committer_parts.h"
#include "broker/state/queue.h"

/* About what the leader would stamp. */
static int64_t estimate_stamp(const struct committer *c) {
    int64_t elapsed_ms = c->stamp_seen_ms ? clock_steady_ms() - c->stamp_seen_ms : 0;
    return MAX(clock_wall_ms(), c->node->state->stamp_ms + elapsed_ms);
}

/* A queue that is gone is worth asking too, for the error. */
static uint64_t count_available(const struct committer *c, uint64_t number) {
    struct queue *q = state_find_queue(c->node->state, number);
    if (!q)
        return UINT64_MAX;
    return q->totals.message_count > 0 ? queue_count_available(q, estimate_stamp(c)) : 0;
}

static bool is_over(const struct committer *c, const struct poll *poll) {
    return c->now_ms >= poll->end_ms || c->report.is_leaving || c->view->fate ||
           (poll->is_called_off && *poll->is_called_off);
}

static void propose(struct committer *c, struct proposal *p) {
    p->poll->was_proposed = true;
    proposals_add(c, p);
}

static void run_poll(struct task *task) {
    struct proposal *p = CONTAINER_OF(task, struct proposal, task);
    struct committer *c = p->committer;
    const struct poll *poll = p->poll;
    void *key = GSIZE_TO_POINTER(poll->queue);
    bool is_long = poll->is_called_off;
    /* A node that is out of touch cannot tell that the queue is empty. */
    bool asks = poll->must_ask || (!poll->not_before_ms &&
                                   (!c->view->is_ready || count_available(c, poll->queue) > 0));
    if (is_long ? is_over(c, poll) : !asks) {
        proposal_hand_back(p);
    } else if (asks) {
        propose(c, p);
    } else {
        if (!g_hash_table_contains(c->polls, key))
            g_hash_table_insert(c->polls, key, g_new0(GQueue, 1));
        proposal_enqueue(p, g_hash_table_lookup(c->polls, key));
    }
}

void committer_poll(struct committer *c, struct proposal *p, struct poll *poll) {
    p->poll = poll;
    poll->was_proposed = false;
    proposal_post(c, p, run_poll);
}

/* An earlier try of the same receive may have been waiting too, and have got the messages. */
static bool is_repeat(const struct committer *c, const struct poll *poll) {
    const struct queue *q = poll->attempt ? state_find_queue(c->node->state, poll->queue) : NULL;
    return q && g_hash_table_contains(q->attempts, GSIZE_TO_POINTER(poll->attempt));
}

/* As many as the messages will do for, longest waiting first. True if none is left. */
static bool wake(struct committer *c, uint64_t number, GQueue *parked, bool is_tick) {
    uint64_t available = count_available(c, number);
    for (GList *link = parked->head, *next; link && (available > 0 || is_tick); link = next) {
        next = link->next;
        struct proposal *p = link->data;
        bool has_ended = is_over(c, p->poll);
        bool can_find = available > 0 || is_repeat(c, p->poll);
        if (!has_ended && (!can_find || (is_tick && c->now_ms < p->poll->not_before_ms)))
            continue;
        g_queue_unlink(parked, link);
        if (has_ended) {
            proposal_hand_back(p);
            continue;
        }
        available -= MIN(available, p->poll->count_max);
        propose(c, p);
    }
    return parked->length == 0;
}

static gboolean wake_by_time(void *number, void *parked, void *committer) {
    return wake(committer, GPOINTER_TO_SIZE(number), parked, true);
}

void polls_turn(struct committer *c, bool is_tick) {
    struct state *s = c->node->state;
    for (guint i = 0; i < s->stirred_queues->len; i++) {
        uint64_t number = g_array_index(s->stirred_queues, uint64_t, i);
        struct queue *q = state_find_queue(s, number);
        GQueue *parked = g_hash_table_lookup(c->polls, GSIZE_TO_POINTER(number));
        if (q)
            q->is_stirred = false;
        if (parked && wake(c, number, parked, false))
            g_hash_table_remove(c->polls, GSIZE_TO_POINTER(number));
    }
    g_array_set_size(s->stirred_queues, 0);
    if (is_tick)
        g_hash_table_foreach_remove(c->polls, wake_by_time, c);
}
