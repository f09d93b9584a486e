/* Handing a queue's messages out, and hearing back. */
#include "base/clock.h"
#include "base/limits.h"
#include "broker/state/apply.h"
#include "broker/state/ledger.h"

#define ATTEMPT_LIFETIME_MS (5 * MINUTE_MS)
/* For the expired messages that a receive meets, and those that it must sort to find any. */
#define STEPS_MAX 4096
/* It sorts this many for later receives, for each that it asks for. */
#define SORTED_PER_TAKEN 4

struct receiving {
    struct queue *queue;
    const struct receive_command *command;
    int64_t now_ms;
    uint64_t end_id; /* It takes only lower ones. */
    size_t steps;
    struct lease *leases[QUEUE_TAKEN_MAX + QUEUE_BATCH_MAX];
    bool is_claimed[QUEUE_TAKEN_MAX + QUEUE_BATCH_MAX];
    size_t count;
    size_t claimed_count;
    uint64_t dead_letter_queue;
};

/* Without its dead-letter queue a message is handed out as usual, which loses nothing. */
static bool is_to_be_carried(struct receiving *r, const struct lease *lease) {
    const struct queue_settings *settings = queue_settings_of(r->queue);
    if (r->command->task)
        return true;
    if (!settings->dead_letter_arn.data ||
        lease->row.receive_count < (uint64_t)settings->receive_count_max.value)
        return false;
    g_autoptr(Resource) target =
        catalog_find_arn(r->queue->state->catalog, settings->dead_letter_arn);
    r->dead_letter_queue = target ? target->record.number : 0;
    return target;
}

static bool is_full(const struct receiving *r) {
    return r->claimed_count == (r->command->task ? r->command->count_max : QUEUE_BATCH_MAX) ||
           r->count - r->claimed_count == r->command->count_max;
}

static void take(struct receiving *r, struct lease *lease, bool is_claimed) {
    lease_begin_change(r->queue, lease);
    r->is_claimed[r->count] = is_claimed;
    r->leases[r->count++] = lease;
    r->claimed_count += is_claimed;
}

static bool may_take(const struct receiving *r, const struct pending *message) {
    return message->due_ms <= r->now_ms && message->id < r->end_id;
}

/* A FIFO group is drained from its first message up to one that is in flight or not due. */
static void take_from(struct receiving *r, struct lease *lease) {
    struct queue *q = r->queue;
    if (queue_has_expired(q, lease->row.sent_ms, r->now_ms)) {
        queue_expire(q, lease);
        q->expired_count++;
        return;
    }
    bool is_claimed = is_to_be_carried(r, lease);
    take(r, lease, is_claimed);
    while (lease->row.group && !is_full(r)) {
        struct pending next;
        if (lease->next_in_group) {
            lease = lease->next_in_group;
            if (lease->row.visible_ms > r->now_ms || lease->row.id >= r->end_id ||
                is_to_be_carried(r, lease) != is_claimed)
                return;
        } else if (is_claimed == (r->command->task != 0) &&
                   queue_can_lease(q, r->command->leases_max) &&
                   chain_peek(q, lease->row.group, &next) && may_take(r, &next)) {
            chain_take(q, next.group);
            lease = lease_add(q, &next);
        } else {
            return;
        }
        take(r, lease, is_claimed);
    }
}

static struct lease *next_lease(struct receiving *r) {
    struct queue *q = r->queue;
    struct lease *offer = lease_first_offer(q, r->end_id, r->now_ms);
    struct waiting first;
    bool can_take = queue_can_lease(q, r->command->leases_max) && waiting_peek(q, &first) &&
                    may_take(r, &first.run);
    if (!can_take || (offer && !q->totals.prefers_waiting)) {
        q->totals.prefers_waiting |= offer != NULL;
        return offer;
    }
    q->totals.prefers_waiting = false;
    waiting_take(q, &first);
    return lease_add(q, &first.run);
}

/* The same messages again, if none has been deleted, changed or received since. */
static bool repeat_attempt(struct receiving *r) {
    struct queue *q = r->queue;
    GPtrArray *members = g_hash_table_lookup(q->attempts, GSIZE_TO_POINTER(r->command->attempt));
    if (!members)
        return false;
    const struct lease_row *any = &((const struct lease *)members->pdata[0])->row;
    bool is_whole =
        members->len == any->attempt_size && r->now_ms - any->received_ms < ATTEMPT_LIFETIME_MS;
    struct lease *old[QUEUE_BATCH_MAX];
    size_t count = members->len;
    memcpy(old, members->pdata, count * sizeof(void *));
    for (size_t i = 0; i < count; i++) {
        lease_begin_change(q, old[i]);
        if (is_whole) {
            r->leases[old[i]->row.attempt_place] = old[i];
        } else {
            old[i]->row.attempt = 0;
            lease_end_change(q, old[i]);
        }
    }
    r->count = is_whole ? count : 0;
    return is_whole;
}

static void start_lease(const struct receiving *r, struct lease_row *row, bool is_claimed,
                        uint32_t place) {
    row->receipt = r->queue->totals.receipts;
    row->received_ms = r->now_ms;
    row->attempt = is_claimed ? 0 : r->command->attempt;
    row->attempt_size = r->count - r->claimed_count;
    row->attempt_place = place;
    if (!is_claimed && row->receive_count++ == 0)
        row->first_received_ms = r->now_ms;
}

static void hand_out(struct receiving *r, bool is_repeat, struct queue_outcome *outcome) {
    struct queue *q = r->queue;
    int64_t visibility_s =
        number_or(r->command->visibility_s, queue_settings_of(q)->visibility_s.value);
    q->totals.receipts++;
    uint32_t place = 0;
    for (size_t i = 0; i < r->count; i++) {
        struct lease_row *row = &r->leases[i]->row;
        bool is_claimed = r->is_claimed[i];
        if (!is_repeat)
            start_lease(r, row, is_claimed, place);
        place += !is_claimed;
        row->visible_ms = r->now_ms + (is_claimed ? CLAIM_MS : visibility_s * SECOND_MS);
        lease_end_change(q, r->leases[i]);
        if (outcome) {
            outcome->taken[i] = (struct taken){row->id, place_of(q, row->id), row->receive_count,
                                               row->first_received_ms, is_claimed};
            outcome->receipt = row->receipt;
        }
    }
    if (outcome) {
        outcome->taken_count = r->count;
        outcome->dead_letter_queue = r->dead_letter_queue;
        outcome->has_more = r->steps == 0;
    }
}

/* After a step that found nothing. If it has moved fewer than it counted, the rest may be under a
 * former leader's claim. */
static bool has_ended(const struct receiving *r, const struct move_task *task) {
    struct queue *q = r->queue;
    struct waiting first;
    if (waiting_peek(q, &first) && may_take(r, &first.run)) /* It is short of leases. */
        return false;
    bool is_short = q->totals.task_moved_count < task->total_count;
    return !leases_keep_back(q, r->end_id, r->now_ms + (is_short ? CLAIM_MS : 0));
}

int apply_receive(struct state *s, const struct receive_command *receive, struct outcome *outcome) {
    struct queue *q = state_find_queue(s, receive->queue);
    const struct move_task *task = q ? queue_running_task(&q->bus->resource->record.queue) : NULL;
    if (!q || (receive->task && (!task || task->number != receive->task)))
        return resource_not_found(SLICE(""), &outcome->error);
    ASSERT(receive->count_max <= (receive->task ? QUEUE_TAKEN_MAX : QUEUE_BATCH_MAX));

    struct receiving r = {.queue = q,
                          .command = receive,
                          .now_ms = s->stamp_ms,
                          .end_id = receive->task ? q->totals.task_end_id : UINT64_MAX,
                          .steps = STEPS_MAX};
    bool is_repeat = receive->attempt && repeat_attempt(&r);
    for (size_t i = 0; i < SORTED_PER_TAKEN * receive->count_max && queue_sort_next(q);)
        i++;
    for (; !is_repeat && !is_full(&r) && r.steps > 0; r.steps--) {
        struct lease *lease = next_lease(&r);
        if (lease)
            take_from(&r, lease);
        else if (!queue_sort_next(q))
            break;
    }
    hand_out(&r, is_repeat, outcome->queue);
    q->bus->changed = true;
    if (r.steps < STEPS_MAX) /* Or those who wait could keep waking each other for nothing. */
        queue_stir(q);
    if (receive->task && r.count == 0 && r.steps > 0 && has_ended(&r, task))
        complete_move_task(q);
    return 0;
}

static enum claim_result settle_one(struct queue *q, const struct settle_command *settle, size_t i,
                                    struct ledger_writer *ledger) {
    enum settlement how = settle->how;
    struct claim claim = claim_at(settle->claims, i);
    int64_t now_ms = q->state->stamp_ms;
    struct lease *lease = lease_find(q, claim.id);
    if (!lease)
        return how == SETTLE_HIDE ? CLAIM_GONE : CLAIM_DONE;
    struct lease_row *row = &lease->row;
    bool is_current = row->receipt == claim.receipt;
    if (row->group && how != SETTLE_UNDO && (!is_current || row->visible_ms <= now_ms))
        return CLAIM_EXPIRED;
    /* Even with an old handle: the work is done. */
    if (how == SETTLE_DELETE) {
        ledger_note_delete(ledger, lease, settle->pipe, note_at(settle->notes, i));
        queue_forget(q, lease);
    }
    if (how == SETTLE_DELETE || !is_current)
        return CLAIM_DONE;
    int64_t visible_ms = now_ms + claim.visibility_s * SECOND_MS;
    /* A whole second's grace, so that the longest timeout can be asked for just after a receive. */
    if (visible_ms - row->received_ms >= (VISIBILITY_SECONDS_MAX + 1) * SECOND_MS)
        return CLAIM_TOO_LONG;
    lease_begin_change(q, lease);
    row->visible_ms = visible_ms;
    row->attempt = 0;
    if (how == SETTLE_UNDO) {
        row->receipt = 0;
        row->receive_count--;
    }
    lease_end_change(q, lease);
    return CLAIM_DONE;
}

int apply_settle(struct state *s, const struct settle_command *settle, struct outcome *outcome) {
    struct queue *q = state_find_queue(s, settle->queue);
    if (!q)
        return resource_not_found(SLICE(""), &outcome->error);
    AUTO_LEDGER ledger = {.state = s, .owner = q->bus->resource};
    for (size_t i = 0; i < settle->claims.size / sizeof(struct claim); i++) {
        enum claim_result result = settle_one(q, settle, i, &ledger);
        if (outcome->queue)
            outcome->queue->results[i] = result;
    }
    queue_stir(q);
    return 0;
}
