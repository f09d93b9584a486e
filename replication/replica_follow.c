/* Taking a leader's entries. */
#include <inttypes.h>

#include "base/log.h"
#include "replication/replica_parts.h"

void replica_send_result(struct replica *r, uint64_t to,
                         const struct raft_append_entries_result *result) {
    struct history *h = r->history;
    if (h->ballot.doubt.term && !result->rejected && r->doubt_goal_index &&
        result->last_log_index >= r->doubt_goal_index && history_has_room(h, 0, 0)) {
        log_info("this node is up to date, and votes freely again");
        h->ballot.doubt = (struct log_end){0};
    }
    if (r->refused_bytes && journal_has_room(h->journal, r->refused_bytes, REPLICA_RESERVE_BYTES))
        r->refused_bytes = 0;
    mesh_send(r->options.mesh, to, MESSAGE_APPEND_RESULT, &shape_append_result_message,
              &(struct append_result_message){true, result->term, result->rejected,
                                              result->last_log_index, r->refused_bytes > 0,
                                              r->echo_ms});
}

/* What libraft takes must be stored, so what does not fit is refused first. The leader sends it
 * again. */
static bool make_room(struct replica *r, const struct sent_entry *entries, size_t count) {
    size_t bytes = 0;
    size_t spare_bytes = REPLICA_RESERVE_BYTES / 2;
    for (size_t i = 0; i < count; i++) {
        bytes += journal_entry_bytes(entries[i].bytes.size);
        if (entries[i].type == ENTRY_COMMAND)
            spare_bytes = REPLICA_RESERVE_BYTES;
    }
    if (count > 0 && !history_has_room(r->history, bytes, spare_bytes))
        replica_store(r);
    if (count == 0 || history_has_room(r->history, bytes, spare_bytes))
        return true;
    r->refused_bytes = bytes;
    return false;
}

static void note_leader(struct replica *r, const struct append_message *m) {
    r->leader_heard_ms = r->raft_ms;
    r->campaign_ms = 0;
    r->unneeded_index = m->unneeded_index;
    if (!r->doubt_goal_index)
        r->doubt_goal_index = m->last_index;
    if (!r->touch_goal_index) {
        r->touch_goal_index = m->commit_index;
        r->touch_goal_ms = r->now_ms;
    }
}

/* Whether a leader's log could have these entries. One that is journaled and cannot be read would
 * stop this node at each start. */
static bool is_well_formed(const struct append_message *m) {
    const struct sent_entry *entries = m->entries.items;
    uint64_t term = MAX(m->previous_term, 1);
    for (size_t i = 0; i < m->entries.count; i++) {
        const struct sent_entry *e = &entries[i];
        bool is_readable = e->type == ENTRY_ROSTER
                               ? m->entries.count == 1 && roster_is_readable(e->bytes)
                               : e->type == ENTRY_COMMAND || e->type == ENTRY_BARRIER;
        if (!is_readable || e->term < term)
            return false;
        term = e->term;
    }
    return term <= m->term;
}

void replica_on_append(struct replica *r, uint64_t from, const struct append_message *m) {
    struct history *h = r->history;
    if (!is_well_formed(m)) {
        log_warning("node %" PRIu64 " sent malformed entries, which this node did not take", from);
        return;
    }
    if (m->term < h->ballot.term) { /* libraft's own answer has an uninitialised index. */
        replica_send_result(r, from,
                            &(struct raft_append_entries_result){.term = h->ballot.term,
                                                                 .rejected = h->last_index + 1,
                                                                 .last_log_index = h->last_index});
        return;
    }
    if (m->term > h->ballot.term && !replica_can_write_ballot(r))
        return;

    /* libraft rejects what begins before its log does. But that is all committed, and so agrees
     * with any current leader. */
    struct raft_append_entries append = {.term = m->term,
                                         .prev_log_index = m->previous_index,
                                         .prev_log_term = m->previous_term,
                                         .leader_commit = m->commit_index};
    const struct sent_entry *entries = m->entries.items;
    size_t first = 0;
    if (m->previous_index < h->base_index) {
        first = MIN(m->entries.count, h->base_index - m->previous_index);
        append.prev_log_index = h->base_index;
        append.prev_log_term = m->previous_index + first == h->base_index
                                   ? entries[first - 1].term
                                   : history_term_of(h, h->base_index);
    }
    size_t count = m->entries.count - first;
    if (count > 0 && !make_room(r, entries + first, count))
        count = 0;

    /* A leader adds a roster only once the one before is committed. Unless libraft hears of that,
     * it would go back too far if the new one were withdrawn. */
    if (count > 0 && entries[first].type == ENTRY_ROSTER &&
        history_term_of(h, append.prev_log_index) == append.prev_log_term)
        replica_commit_roster(r, append.prev_log_index);

    g_autofree struct offered_entry *offered = g_new(struct offered_entry, count);
    for (size_t i = 0; i < count; i++) {
        const struct sent_entry *e = &entries[first + i];
        offered[i] =
            (struct offered_entry){e->term, e->type, g_bytes_new(e->bytes.data, e->bytes.size)};
    }
    r->echo_ms = m->sent_ms;
    replica_offer(r, from, &append, offered, count);
    note_leader(r, m);
}

void snapshot_need_add(struct snapshot_need *need, uint64_t id, struct slice address) {
    for (size_t i = 0; i < need->donor_count; i++) {
        if (need->donors[i].id == id)
            return;
    }
    if (address.size == 0 || need->donor_count == G_N_ELEMENTS(need->donors))
        return;
    struct donor_address *donor = &need->donors[need->donor_count++];
    donor->id = id;
    g_snprintf(donor->address, sizeof donor->address, "%.*s", SLICE_ARGS(address));
}

static void add_donor(struct replica *r, uint64_t id) {
    struct status_message status;
    if (replica_status_of(r, id, &status))
        snapshot_need_add(&r->view.need, id, status.report.address);
}

/* The entry is committed. If this log lacks it, nothing from there on is valid, so a snapshot that
 * reaches it replaces nothing that this node has acknowledged and that could still count. */
void replica_on_behind(struct replica *r, uint64_t from, const struct term_message *m) {
    const struct history *h = r->history;
    if (m->entry_index <= h->base_index || history_term_of(h, m->entry_index) == m->entry_term)
        return;
    log_warning("node %" PRIu64 " no longer has the entries that this node lacks", from);
    replica_halt(r, FATE_BEHIND);
    r->view.need.index = m->entry_index;
    add_donor(r, from);
    for (guint i = 0; i < r->peers->len; i++)
        add_donor(r, ((const struct peer *)r->peers->pdata[i])->id);
}
