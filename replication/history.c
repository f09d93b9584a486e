#include "replication/history.h"

#include "base/log.h"

#define RING_SIZE_MIN 256
/* What an entry takes in memory beside its bytes. */
#define ENTRY_OVERHEAD_BYTES 256

struct held_entry {
    GBytes *bytes;
    enum entry_type type;
    struct journal_mark mark; /* Before its write, once it is stored. */
};

struct term_start {
    uint64_t index;
    uint64_t term;
};

static struct held_entry *held_at(const struct history *h, uint64_t index) {
    return &h->ring[index % h->ring_size];
}

static uint64_t first_in_memory(const struct history *h) {
    return h->base_index + overflow_count(&h->overflow) + 1;
}

static struct term_start *term_start_at(const struct history *h, guint i) {
    return &g_array_index(h->terms, struct term_start, i);
}

uint64_t history_term_of(const struct history *h, uint64_t index) {
    if (index < h->base_index || index > h->last_index)
        return 0;
    guint i = h->terms->len - 1;
    while (term_start_at(h, i)->index > index)
        i--;
    return term_start_at(h, i)->term;
}

struct journal_entry history_peek(const struct history *h, uint64_t index) {
    const struct held_entry *held = held_at(h, index);
    return (struct journal_entry){history_term_of(h, index), held->type,
                                  slice_from_bytes(held->bytes)};
}

static void drop_overflow(struct history *h, size_t count) {
    overflow_drop(&h->overflow, count);
    h->base_index += count;
}

bool history_read(struct history *h, uint64_t index, struct arena *arena,
                  struct journal_entry *ret) {
    if (index >= first_in_memory(h)) {
        *ret = history_peek(h, index);
        return true;
    }
    if (overflow_read(&h->overflow, index - h->base_index - 1, arena, ret))
        return true;
    log_warning("%s is damaged; nodes that need it will fetch a snapshot", h->overflow.path);
    drop_overflow(h, index - h->base_index);
    return false;
}

static void resize_ring(struct history *h, size_t size) {
    struct held_entry *ring = g_new(struct held_entry, size);
    for (uint64_t i = first_in_memory(h); i <= h->last_index; i++)
        ring[i % size] = *held_at(h, i);
    g_free(h->ring);
    h->ring = ring;
    h->ring_size = size;
}

static void set_roster(struct roster **place, struct roster *roster) {
    roster_unref(*place);
    *place = roster;
}

static struct roster *roster_at(const struct history *h, uint64_t index) {
    return roster_unpack(history_peek(h, index).bytes, index);
}

static void truncate_from(struct history *h, uint64_t index) {
    ASSERT(index > h->applied_index);
    for (; h->last_index >= index; h->last_index--) {
        GBytes *bytes = held_at(h, h->last_index)->bytes;
        if (h->last_index > h->stored_index)
            h->unstored_bytes -= journal_entry_bytes(g_bytes_get_size(bytes));
        g_bytes_unref(bytes);
    }
    h->stored_index = MIN(h->stored_index, h->last_index);
    while (term_start_at(h, h->terms->len - 1)->index >= index)
        g_array_set_size(h->terms, h->terms->len - 1);
    set_roster(&h->latest, roster_ref(h->applied));
    for (uint64_t i = h->applied_index + 1; i < index; i++) {
        if (held_at(h, i)->type == ENTRY_ROSTER)
            set_roster(&h->latest, roster_at(h, i));
    }
}

void history_put(struct history *h, uint64_t index, uint64_t term, enum entry_type type,
                 GBytes *bytes) {
    if (index <= h->last_index)
        truncate_from(h, index);
    ASSERT(index == h->last_index + 1);
    if (index - first_in_memory(h) == h->ring_size)
        resize_ring(h, 2 * h->ring_size);
    if (term != history_term_of(h, h->last_index))
        g_array_append_val(h->terms, ((struct term_start){index, term}));
    *held_at(h, ++h->last_index) = (struct held_entry){.bytes = bytes, .type = type};
    h->unstored_bytes += journal_entry_bytes(g_bytes_get_size(bytes));
    if (type == ENTRY_ROSTER)
        set_roster(&h->latest, roster_at(h, index));
}

struct history *history_new(struct journal *journal, const struct history_point *point,
                            struct journal_recovery *recovery, const char *overflow_path,
                            uint64_t overflow_bytes_max) {
    struct history *h = g_new0(struct history, 1);
    h->journal = journal;
    h->ballot = journal->tail.ballot;
    if (log_end_is_before(h->ballot.doubt, recovery->cut))
        h->ballot.doubt = recovery->cut;
    h->base_index = h->applied_index = h->last_index = point->index;
    h->applied = roster_unpack(point->roster, point->roster_index);
    h->latest = roster_ref(h->applied);
    h->terms = g_array_new(false, false, sizeof(struct term_start));
    g_array_append_val(h->terms, ((struct term_start){point->index, point->term}));
    overflow_init(&h->overflow, overflow_path, overflow_bytes_max);
    resize_ring(h, RING_SIZE_MIN);

    for (guint i = 0; i < recovery->entries->len; i++) {
        const struct recovered_entry *e =
            &g_array_index(recovery->entries, struct recovered_entry, i);
        history_put(h, h->last_index + 1, e->entry.term, e->entry.type,
                    journal_recovery_take(recovery, i));
        held_at(h, h->last_index)->mark = e->mark;
    }
    h->stored_index = h->last_index;
    h->unstored_bytes = 0;
    return h;
}

void history_free(struct history *h) {
    for (uint64_t i = first_in_memory(h); i <= h->last_index; i++)
        g_bytes_unref(held_at(h, i)->bytes);
    overflow_free(&h->overflow);
    roster_unref(h->applied);
    roster_unref(h->latest);
    g_array_unref(h->terms);
    g_free(h->ring);
    g_free(h);
}

bool history_has_room(const struct history *h, size_t entry_bytes, size_t spare_bytes) {
    size_t body_bytes = h->unstored_bytes + entry_bytes;
    return body_bytes <= JOURNAL_BODY_BYTES_MAX &&
           journal_has_room(h->journal, body_bytes, spare_bytes);
}

bool history_is_stored(const struct history *h) {
    return h->stored_index == h->last_index &&
           memcmp(&h->ballot, &h->journal->tail.ballot, sizeof h->ballot) == 0;
}

void history_store(struct history *h) {
    struct journal_mark before = h->journal->tail;
    size_t count = h->last_index - h->stored_index;
    g_autofree struct journal_entry *entries = g_new(struct journal_entry, count);
    for (size_t i = 0; i < count; i++) {
        entries[i] = history_peek(h, h->stored_index + 1 + i);
        held_at(h, h->stored_index + 1 + i)->mark = before;
    }
    journal_write(h->journal, &h->ballot, h->stored_index, entries, count);
    h->stored_index = h->last_index;
    h->unstored_bytes = 0;
    /* Twice, so that damage to the last write never makes a node forget a term or a vote. */
    if (h->ballot.term != before.ballot.term || h->ballot.voted_for != before.ballot.voted_for)
        journal_write(h->journal, &h->ballot, h->stored_index, NULL, 0);
}

void history_vouch(struct history *h) {
    if (!h->journal->tail_vouched && history_is_stored(h) && history_has_room(h, 0, 0))
        history_store(h);
}

static size_t memory_of(const struct held_entry *held) {
    return g_bytes_get_size(held->bytes) + ENTRY_OVERHEAD_BYTES;
}

void history_advance(struct history *h) {
    ASSERT(h->applied_index < h->stored_index);
    const struct held_entry *held = held_at(h, ++h->applied_index);
    h->applied_bytes += memory_of(held);
    if (held->type == ENTRY_ROSTER)
        set_roster(&h->applied, roster_at(h, h->applied_index));
}

/* Takes the oldest entry out of memory. If the file is full it drops that file's oldest instead,
 * which gives up on the member that is furthest behind and on no other. */
static void evict(struct history *h, bool to_overflow) {
    uint64_t index = first_in_memory(h);
    struct journal_entry entry = history_peek(h, index);
    if (!to_overflow || !overflow_push(&h->overflow, &entry)) {
        if (overflow_count(&h->overflow) > 0) {
            drop_overflow(h, 1);
            return;
        }
        h->base_index++;
    }
    h->applied_bytes -= memory_of(held_at(h, index));
    g_bytes_unref(held_at(h, index)->bytes);
}

void history_release(struct history *h, uint64_t unneeded_index, size_t memory_bytes,
                     bool may_overflow) {
    unneeded_index = CLAMP(unneeded_index, h->base_index, h->applied_index);
    drop_overflow(h, MIN(overflow_count(&h->overflow),
                         may_overflow ? unneeded_index - h->base_index : SIZE_MAX));
    while (h->base_index < unneeded_index)
        evict(h, false);
    /* Once the base has moved past what was needed, the rest waits for the next call. */
    while (h->applied_bytes > memory_bytes && (!may_overflow || h->base_index == unneeded_index))
        evict(h, may_overflow);
    if (!overflow_flush(&h->overflow))
        drop_overflow(h, overflow_count(&h->overflow));

    while (h->terms->len > 1 && term_start_at(h, 1)->index <= h->base_index)
        g_array_remove_index(h->terms, 0);
    if (h->ring_size > RING_SIZE_MIN && h->last_index + 1 - first_in_memory(h) < h->ring_size / 8)
        resize_ring(h, h->ring_size / 2);
}

struct history_point history_point(const struct history *h) {
    uint64_t next = h->applied_index + 1;
    return (struct history_point){
        .index = h->applied_index,
        .term = history_term_of(h, h->applied_index),
        .mark = next <= h->stored_index ? held_at(h, next)->mark : h->journal->tail,
        .roster_index = h->applied->index,
        .roster = h->applied->packed,
    };
}
