/* A queue's leases, and the orders that they are kept in. Every order follows from their rows, so
 * it is the same after a restart. */
#include "base/budget.h"
#include "broker/state/queue.h"

/* With its places in tables and sequences. */
#define LEASE_BYTES 256
/* What any queue may have, however short memory is. */
#define LEASES_MIN 100

static int compare_leases(const void *first, const void *second, void *unused) {
    const struct lease_row *a = &((const struct lease *)first)->row;
    const struct lease_row *b = &((const struct lease *)second)->row;
    return COMPARE(a->visible_ms, b->visible_ms) ?: COMPARE(a->id, b->id);
}

static struct lease *first_of_group(const struct queue *q, uint64_t group) {
    return g_hash_table_lookup(q->groups, GSIZE_TO_POINTER(group));
}

/* Most leases are visible later than all the others. */
static GSequenceIter *insert(GSequence *sequence, struct lease *lease) {
    GSequenceIter *last = g_sequence_iter_prev(g_sequence_get_end_iter(sequence));
    if (g_sequence_iter_is_end(last) || compare_leases(g_sequence_get(last), lease, NULL) < 0)
        return g_sequence_append(sequence, lease);
    return g_sequence_insert_sorted(sequence, lease, compare_leases, NULL);
}

static void attach(struct queue *q, struct lease *lease) {
    const struct lease_row *row = &lease->row;
    lease->received = insert(q->received, lease);
    if (row->group && first_of_group(q, row->group) == lease)
        lease->head = insert(q->heads, lease);
    if (!row->attempt)
        return;
    GPtrArray *members = g_hash_table_lookup(q->attempts, GSIZE_TO_POINTER(row->attempt));
    if (!members)
        g_hash_table_insert(q->attempts, GSIZE_TO_POINTER(row->attempt),
                            members = g_ptr_array_new());
    g_ptr_array_add(members, lease);
}

void lease_begin_change(struct queue *q, struct lease *lease) {
    g_clear_pointer(&lease->received, g_sequence_remove);
    g_clear_pointer(&lease->head, g_sequence_remove);
    void *key = GSIZE_TO_POINTER(lease->row.attempt);
    GPtrArray *members = key ? g_hash_table_lookup(q->attempts, key) : NULL;
    if (members && g_ptr_array_remove(members, lease) && members->len == 0)
        g_hash_table_remove(q->attempts, key);
}

void lease_end_change(struct queue *q, struct lease *lease) {
    attach(q, lease);
    if (!lease->dirty_link.data) {
        lease->dirty_link.data = lease;
        g_queue_push_tail_link(&q->dirty, &lease->dirty_link);
    }
}

static struct lease *add(struct queue *q, const struct lease_row *row) {
    struct lease *lease = g_new(struct lease, 1);
    *lease = (struct lease){.row = *row};
    budget_take(BUDGET_LEASES, LEASE_BYTES);
    g_hash_table_insert(q->leases, GSIZE_TO_POINTER(row->id), lease);
    struct lease *last = row->group ? first_of_group(q, row->group) : NULL;
    while (last && last->next_in_group)
        last = last->next_in_group;
    if (last)
        last->next_in_group = lease;
    else if (row->group)
        g_hash_table_insert(q->groups, GSIZE_TO_POINTER(row->group), lease);
    return lease;
}

struct lease *lease_add(struct queue *q, const struct pending *message) {
    int64_t *oldest_ms = &q->totals.oldest_lease_ms;
    *oldest_ms =
        g_hash_table_size(q->leases) == 0 ? message->sent_ms : MIN(*oldest_ms, message->sent_ms);
    return add(q, &(struct lease_row){.id = message->id,
                                      .group = message->group,
                                      .sent_ms = message->sent_ms,
                                      .visible_ms = q->state->stamp_ms});
}

static bool leave_group(struct queue *q, struct lease *lease) {
    void *key = GSIZE_TO_POINTER(lease->row.group);
    struct lease *before = first_of_group(q, lease->row.group);
    struct lease *next = lease->next_in_group;
    if (before != lease) {
        while (before->next_in_group != lease)
            before = before->next_in_group;
        before->next_in_group = next;
        return false;
    }
    if (!next)
        return g_hash_table_remove(q->groups, key);
    g_hash_table_insert(q->groups, key, next);
    next->head = insert(q->heads, next);
    return false;
}

static struct store_key key_of(const struct queue *q, const struct lease *lease) {
    return store_key(TABLE_LEASES, q->totals.generation, lease->row.id);
}

bool lease_remove(struct queue *q, struct lease *lease) {
    lease_begin_change(q, lease);
    bool was_last = lease->row.group && leave_group(q, lease);
    if (lease->dirty_link.data)
        g_queue_unlink(&q->dirty, &lease->dirty_link);
    if (lease->is_stored)
        overlay_delete(q->state->overlay, key_of(q, lease));
    g_hash_table_remove(q->leases, GSIZE_TO_POINTER(lease->row.id));
    return was_last;
}

static void free_lease(void *lease) {
    budget_give_back(BUDGET_LEASES, LEASE_BYTES);
    g_free(lease);
}

struct number leases_allowed(void) {
    size_t count = MAX(budget_left(BUDGET_LEASES) / LEASE_BYTES, LEASES_MIN);
    return count < QUEUE_LEASES_MAX ? NUMBER((int64_t)count) : (struct number){0};
}

void leases_open(struct queue *q) {
    q->leases = g_hash_table_new_full(NULL, NULL, NULL, free_lease);
    q->received = g_sequence_new(NULL);
    q->heads = g_sequence_new(NULL);
    q->groups = g_hash_table_new(NULL, NULL);
    q->attempts = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_queue_init(&q->dirty);
    if (q->totals.message_count == 0)
        return;

    struct store *store = q->state->home->store;
    AUTO_READ txn = store_begin_read(store);
    struct store_range range = store_all_items(TABLE_LEASES, q->totals.generation);
    for (struct slice value; (value = store_next(txn, &range)).data;) {
        struct lease_row row;
        if (value.size != sizeof row)
            store_damaged(store, range.first, "follows a lease of the wrong size");
        memcpy(&row, value.data, sizeof row);
        struct lease *lease = add(q, &row);
        lease->is_stored = true;
        attach(q, lease);
    }
}

void leases_free(struct queue *q) {
    g_hash_table_unref(q->attempts);
    g_hash_table_unref(q->groups);
    g_sequence_free(q->heads);
    g_sequence_free(q->received);
    g_hash_table_unref(q->leases);
}

void leases_save(struct queue *q) {
    for (GList *link; (link = g_queue_pop_head_link(&q->dirty));) {
        struct lease *lease = g_steal_pointer(&link->data);
        overlay_put(q->state->overlay, key_of(q, lease),
                    slice_make(&lease->row, sizeof lease->row));
        lease->is_stored = true;
    }
}

static GSequence *offers_of(const struct queue *q) {
    return queue_settings_of(q)->is_fifo.value ? q->heads : q->received;
}

struct lease *lease_first_offer(const struct queue *q, uint64_t end_id, int64_t now_ms) {
    for (GSequenceIter *at = g_sequence_get_begin_iter(offers_of(q)); !g_sequence_iter_is_end(at);
         at = g_sequence_iter_next(at)) {
        struct lease *lease = g_sequence_get(at);
        if (lease->row.visible_ms > now_ms)
            break;
        if (lease->row.id < end_id)
            return lease;
    }
    return NULL;
}

static GSequenceIter *first_hidden(GSequence *sequence, int64_t now_ms) {
    struct lease bound = {.row = {.id = UINT64_MAX, .visible_ms = now_ms}};
    return g_sequence_search(sequence, &bound, compare_leases, NULL);
}

static bool holds_up_any_below(struct queue *q, const struct lease *lease, uint64_t end_id) {
    struct pending next;
    if (lease->next_in_group)
        return lease->next_in_group->row.id < end_id &&
               lease->next_in_group->row.visible_ms <= q->state->stamp_ms;
    return lease->row.group && chain_peek(q, lease->row.group, &next) && next.id < end_id;
}

bool leases_keep_back(struct queue *q, uint64_t end_id, int64_t soon_ms) {
    for (GSequenceIter *at = first_hidden(q->received, q->state->stamp_ms);
         !g_sequence_iter_is_end(at); at = g_sequence_iter_next(at)) {
        const struct lease *lease = g_sequence_get(at);
        if (lease->row.id < end_id &&
            (lease->row.visible_ms <= soon_ms || holds_up_any_below(q, lease, end_id)))
            return true;
    }
    return false;
}

static size_t count_visible(GSequence *sequence, int64_t now_ms) {
    return g_sequence_iter_get_position(first_hidden(sequence, now_ms));
}

size_t leases_count_offered(const struct queue *q, int64_t now_ms) {
    return lease_first_offer(q, UINT64_MAX, now_ms) ? count_visible(offers_of(q), now_ms) : 0;
}

size_t leases_count_in_flight(const struct queue *q, int64_t now_ms) {
    return g_sequence_get_length(q->received) - count_visible(q->received, now_ms);
}
