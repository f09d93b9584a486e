/* A message's way into a queue and out of it. */
#include "broker/state/queue.h"

#include "base/clock.h"
#include "base/limits.h"
#include "broker/state/ledger.h"

#define CATCH_UP_STEPS_MAX 8192
#define PURGED_LISTED_MAX 4096
/* Messages stay unsorted only while this many others are sorted, so that a receive finds several of
 * one group, and this many groups are on offer, so that a few stuck or long ones hide no others. */
#define SORTED_MESSAGES_MIN 20000
#define OFFERED_GROUPS_MIN 1024

static void start_generation(struct queue *q) {
    q->first_waiting = q->first_age = q->first_delayed = q->first_alive = (struct first_row){0};
    unsorted_open(q);
    leases_open(q);
}

void queue_open(struct state *s, struct bus_state *bus, const struct queue_totals *totals) {
    struct queue *q = bus->queue = g_new(struct queue, 1);
    *q = (struct queue){.state = s, .bus = bus, .totals = *totals};
    start_generation(q);
    s->queue_count++;
}

static void delete_generation(struct queue *q) {
    for (enum store_table table = TABLE_WAITING; table <= TABLE_MOVED; table++)
        overlay_delete_range(q->state->overlay, store_all_items(table, q->totals.generation));
    queue_stir(q);
}

void queue_close(struct queue *q) {
    delete_generation(q);
    q->state->queue_count--;
}

void queue_free(struct queue *q) {
    leases_free(q);
    g_free(q);
}

/* Until a message has been copied forward, places are ids. */
static void note_purge(struct queue *q) {
    uint64_t count = q->totals.message_count;
    if (count == 0)
        return;
    if (count > PURGED_LISTED_MAX || q->totals.moved_below > 0) {
        uint64_t bytes;
        struct purge purge = {q->totals.moved_below > 0 ? 0 : place_floor(q, &bytes),
                              bus_log_next_offset(queue_log(q)), count, q->state->stamp_ms};
        ledger_note_purge(q->state, queue_log(q)->bus, &purge);
        return;
    }
    AUTO_LEDGER ledger = {.state = q->state, .owner = q->bus->resource};
    g_autofree uint64_t *ids = g_new(uint64_t, count);
    count = place_list(q, ids, count);
    for (size_t i = 0; i < count; i++) {
        const struct lease *lease = lease_find(q, ids[i]);
        ledger_note(&ledger,
                    (struct ledger_entry){.kind = LEDGER_PURGED,
                                          .offset = ids[i],
                                          .attempts = lease ? lease->row.receive_count : 0});
    }
}

void queue_purge(struct queue *q) {
    note_purge(q);
    delete_generation(q);
    leases_free(q);
    q->totals = (struct queue_totals){.generation = ++q->state->last_number,
                                      .receipts = q->totals.receipts,
                                      .task_moved_count = q->totals.task_moved_count};
    start_generation(q);
}

void queue_save(struct queue *q) {
    leases_save(q);
    overlay_put(q->state->overlay, store_key(TABLE_PROGRESS, queue_log(q)->bus, 0),
                slice_make(&q->totals, sizeof q->totals));
}

void queue_stir(struct queue *q) {
    q->bus->changed = true;
    if (!q->is_stirred)
        g_array_append_val(q->state->stirred_queues, queue_log(q)->bus);
    q->is_stirred = true;
}

static bool wants_sorted(const struct queue *q) {
    const struct queue_totals *t = &q->totals;
    return t->message_count - q->unsorted_count <= SORTED_MESSAGES_MIN ||
           t->waiting_rows < OFFERED_GROUPS_MIN + t->delayed_count;
}

static bool can_sort(const struct queue *q) {
    return q->unsorted_count > 0 && wants_sorted(q);
}

static void sort(struct queue *q, const struct pending *message) {
    if (!message->group || !chain_add(q, message))
        waiting_add(q, message);
}

bool queue_sort_next(struct queue *q) {
    if (!can_sort(q))
        return false;
    struct pending message = unsorted_take(q);
    sort(q, &message);
    return true;
}

void queue_add(struct queue *q, const struct publish_item *item, const struct record *record) {
    int64_t now_ms = q->state->stamp_ms;
    int64_t timing_ms = item->message.timing_ms;
    struct pending message = {record->offset, 1, item->message.group,
                              timing_ms < 0 ? -timing_ms : now_ms, now_ms + MAX(timing_ms, 0)};
    place_add(q, record);
    q->totals.message_count++;
    if (message.due_ms > now_ms)
        delayed_change(q, message.due_ms, 1);
    if (message.group && (q->unsorted_count > 0 || !wants_sorted(q)))
        unsorted_add(q, &message);
    else
        sort(q, &message);
    queue_stir(q);
}

static void drop(struct queue *q, uint64_t id) {
    place_free(q, id);
    q->totals.message_count--;
}

/* Its next message waits behind the groups that are waiting already, so that they take turns. But
 * what a move task is to take stays ahead of later arrivals, at which the task stops. */
static void advance_group(struct queue *q, uint64_t group) {
    struct pending next;
    if (!chain_peek(q, group, &next)) {
        chain_end(q, group);
        return;
    }
    chain_take(q, group);
    if (next.id >= q->totals.task_end_id || !queue_running_task(&q->bus->resource->record.queue))
        next.due_ms = MAX(next.due_ms, q->state->stamp_ms);
    waiting_add(q, &next);
}

void queue_forget(struct queue *q, struct lease *lease) {
    uint64_t group = lease->row.group;
    drop(q, lease->row.id);
    if (lease_remove(q, lease))
        advance_group(q, group);
}

void queue_expire(struct queue *q, struct lease *lease) {
    AUTO_LEDGER ledger = {.state = q->state, .owner = q->bus->resource};
    ledger_note(&ledger, (struct ledger_entry){.kind = LEDGER_EXPIRED,
                                               .offset = lease->row.id,
                                               .attempts = lease->row.receive_count});
    queue_forget(q, lease);
}

bool queue_has_expired(const struct queue *q, int64_t sent_ms, int64_t now_ms) {
    return sent_ms + queue_settings_of(q)->retention_s.value * SECOND_MS <= now_ms;
}

static bool find_expired(struct queue *q, int64_t now_ms, struct waiting *ret) {
    return waiting_peek_oldest(q, ret) && queue_has_expired(q, ret->run.sent_ms, now_ms);
}

static bool expire_next(struct queue *q, struct ledger_writer *ledger) {
    struct waiting row;
    if (!find_expired(q, q->state->stamp_ms, &row))
        return false;
    waiting_take(q, &row);
    if (row.run.due_ms > q->state->stamp_ms)
        delayed_change(q, row.run.due_ms, -1);
    ledger_note(ledger, (struct ledger_entry){.kind = LEDGER_EXPIRED, .offset = row.run.id});
    drop(q, row.run.id);
    if (row.run.group)
        advance_group(q, row.run.group);
    return true;
}

static bool may_have_expired_leases(const struct queue *q, int64_t now_ms) {
    return g_hash_table_size(q->leases) > 0 &&
           queue_has_expired(q, q->totals.oldest_lease_ms, now_ms);
}

/* Lowest id first, since the table's own order differs between replicas. */
static void expire_leases(struct queue *q, size_t *steps) {
    int64_t now_ms = q->state->stamp_ms;
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint64_t));
    int64_t oldest_ms = INT64_MAX;
    GHashTableIter leases;
    g_hash_table_iter_init(&leases, q->leases);
    for (struct lease *lease; g_hash_table_iter_next(&leases, NULL, (void **)&lease);) {
        if (queue_has_expired(q, lease->row.sent_ms, now_ms))
            g_array_append_val(ids, lease->row.id);
        else
            oldest_ms = MIN(oldest_ms, lease->row.sent_ms);
    }
    g_array_sort(ids, compare_uint64s);
    if (ids->len <= *steps)
        q->totals.oldest_lease_ms = MIN(oldest_ms, now_ms);
    size_t count = MIN(ids->len, *steps);
    for (size_t i = 0; i < count; i++)
        queue_expire(q, lease_find(q, g_array_index(ids, uint64_t, i)));
    *steps -= count;
}

bool queue_catch_up(struct queue *q) {
    int64_t now_ms = q->state->stamp_ms;
    uint64_t count_before = q->totals.message_count;
    size_t steps = CATCH_UP_STEPS_MAX;
    for (; steps > 0 && delayed_peek(q) <= now_ms; steps--)
        delayed_take(q);
    if (steps > 0 && may_have_expired_leases(q, now_ms))
        expire_leases(q, &steps);
    /* The unsorted are the youngest, so their turn to expire comes once they are sorted. */
    AUTO_LEDGER ledger = {.state = q->state, .owner = q->bus->resource};
    while (steps > 0 && (expire_next(q, &ledger) || queue_sort_next(q)))
        steps--;
    q->expired_count += count_before - q->totals.message_count;
    return steps > 0;
}

bool queue_is_behind(struct queue *q, int64_t now_ms) {
    return can_sort(q) || delayed_peek(q) <= now_ms || may_have_expired_leases(q, now_ms) ||
           find_expired(q, now_ms, &(struct waiting){0});
}

struct queue_counts queue_count(const struct queue *q, int64_t now_ms) {
    uint64_t in_flight = leases_count_in_flight(q, now_ms);
    uint64_t hidden = MIN(in_flight + q->totals.delayed_count, q->totals.message_count);
    return (struct queue_counts){q->totals.message_count - hidden, in_flight,
                                 q->totals.delayed_count};
}

uint64_t queue_count_available(struct queue *q, int64_t now_ms) {
    uint64_t count = leases_count_offered(q, now_ms);

    struct waiting first;
    if (!queue_can_lease(q, leases_allowed()))
        return count;
    if (!waiting_peek(q, &first) || first.run.due_ms > now_ms)
        return count + can_sort(q);
    uint64_t due_rows =
        q->totals.waiting_rows - MIN(q->totals.delayed_count, q->totals.waiting_rows);
    return count + MAX(first.run.count, due_rows);
}
