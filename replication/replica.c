/* A replica's life, and the order of things in a turn. */
#include <inttypes.h>

#include "base/log.h"
#include "replication/replica_parts.h"

#define STALL_MS ((int64_t)2 * HEARTBEAT_MS)
#define STATUS_EVERY_MS 250
#define APPLY_BYTES_PER_TURN (4 * MiB)
/* Of the journal. A follower must be able to hold it beside what it has yet to checkpoint. */
#define UNCOMMITTED_BYTES_MAX (4 * MiB)

struct peer *replica_peer(const struct replica *r, uint64_t id) {
    for (guint i = 0; i < r->peers->len; i++) {
        struct peer *peer = r->peers->pdata[i];
        if (peer->id == id)
            return peer;
    }
    struct peer *peer = g_new0(struct peer, 1);
    peer->id = id;
    g_ptr_array_add(r->peers, peer);
    return peer;
}

static void peer_free(void *pointer) {
    g_autofree struct peer *peer = pointer;
    arena_free(&peer->status_arena);
}

static int compare_descending(const void *a, const void *b) {
    return COMPARE(*(const int64_t *)b, *(const int64_t *)a);
}

int64_t replica_majority_value(const struct replica *r, int64_t own,
                               int64_t (*value_of)(const struct peer *peer)) {
    int64_t values[MEMBERS_MAX] = {0};
    size_t count = 0;
    FOR_EACH_MEMBER (m, r->history->latest) {
        if (m->is_voter)
            values[count++] = m->id == r->options.node_id ? own : value_of(replica_peer(r, m->id));
    }
    qsort(values, count, sizeof *values, compare_descending);
    return values[count / 2];
}

static void read_clock(struct replica *r) {
    int64_t now_ms = clock_steady_ms();
    r->raft_ms += MIN(now_ms - r->now_ms, STALL_MS);
    r->now_ms = now_ms;
}

void replica_store(struct replica *r) {
    if (history_is_stored(r->history))
        return;
    read_clock(r);
    int64_t began_ms = r->now_ms;
    history_store(r->history);
    read_clock(r);
    r->recent_writes_ms[r->write_count++ % RECENT_WRITES] = r->now_ms - began_ms;
}

void replica_halt(struct replica *r, enum replica_fate fate) {
    r->view = (struct replica_view){
        .term = r->view.term, .has_been_ready = r->view.has_been_ready, .fate = fate};
}

int replica_start(const struct replica_options *options, struct replica **ret,
                  struct error *error) {
    struct history *h = options->history;
    /* libraft lets a lone voter lead again in its old term. But others may have entries of that
     * term which never reached this node's disk. */
    if (h->latest->members.count > 1 && roster_is_only_voter(h->latest, options->node_id)) {
        if (!history_has_room(h, 0, 4 * JOURNAL_PAGE_BYTES))
            return error_set(error, ENOSPC, "the journal has no room for an election");
        h->ballot = (struct ballot){h->ballot.term + 1, options->node_id, {0}};
        history_store(h);
    }
    struct replica *r = g_new0(struct replica, 1);
    r->options = *options;
    r->history = h;
    r->peers = g_ptr_array_new_with_free_func(peer_free);
    r->commit_index = r->compacted_index = h->base_index;
    r->now_ms = r->raft_ms = clock_steady_ms();
    r->view.in_touch_ms = INT64_MIN / 2;
    replica_start_raft(r);
    if (h->ballot.doubt.term)
        log_warning(
            "this node may have acknowledged the write that it cut. It votes only for a node "
            "that has that write, until every other voter has been heard. If one is gone "
            "for good and no leader emerges, see `trestle cluster recover`.");
    *ret = r;
    return 0;
}

void replica_free(struct replica *r) {
    raft_close(&r->raft, NULL);
    g_ptr_array_unref(r->peers);
    g_free(r);
}

const struct replica_view *replica_view(const struct replica *r) {
    return &r->view;
}

bool replica_was_removed(const struct replica *r, uint64_t id) {
    const struct roster *roster = r->history->applied;
    return id <= roster->last_id && !roster_find(roster, id);
}

void replica_on_link(struct replica *r, uint64_t id, bool is_up) {
    read_clock(r);
    struct peer *peer = replica_peer(r, id);
    peer->is_streaming = false;
    /* It may come back as another build. */
    peer->status.report.oldest_format = peer->status.report.newest_format = 0;
    if (is_up)
        r->status_due_ms = 0;
    else if (r->raft.state == RAFT_FOLLOWER && r->raft.follower_state.current_leader.id == id)
        replica_lose_leader(r);
}

void replica_on_message(struct replica *r, uint64_t id, enum message_kind kind, struct slice body) {
    if (r->view.fate || replica_was_removed(r, id))
        return;
    read_clock(r);
    AUTO_ARENA arena = {0};
    struct append_message append = {0};
    struct append_result_message result = {0};
    struct term_message message = {0};
    switch (kind) {
    case MESSAGE_STATUS:
        replica_on_status(r, replica_peer(r, id), body);
        break;
    case MESSAGE_REMOVED:
        replica_halt(r, FATE_REMOVED);
        break;
    case MESSAGE_APPEND:
        if (shape_from_msgpack(&shape_append_message, body, &arena, &append) == 0)
            replica_on_append(r, id, &append);
        break;
    case MESSAGE_APPEND_RESULT:
        if (shape_from_msgpack(&shape_append_result_message, body, &arena, &result) == 0)
            replica_on_result(r, replica_peer(r, id), &result);
        break;
    default:
        if (shape_from_msgpack(&shape_term_message, body, &arena, &message) == 0)
            replica_on_term_message(r, id, kind, &message);
        break;
    }
}

/* True if more is left. */
static bool apply_committed(struct replica *r) {
    struct history *h = r->history;
    /* The commit index can be ahead of this node's disk. */
    uint64_t end = MIN(r->commit_index, h->stored_index);
    for (size_t bytes = 0; h->applied_index < end && bytes < APPLY_BYTES_PER_TURN;) {
        struct journal_entry entry = history_peek(h, h->applied_index + 1);
        if (entry.type == ENTRY_COMMAND)
            r->options.apply(r->options.context, entry.bytes);
        history_advance(h);
        bytes += entry.bytes.size;
    }
    replica_commit_roster(r, h->applied_index);
    return h->applied_index < end;
}

static void release_entries(struct replica *r) {
    struct history *h = r->history;
    bool leads = replica_is_leader(r);
    history_release(h, leads ? replica_unneeded_index(r) : r->unneeded_index,
                    r->options.memory_bytes, leads && r->options.report->has_disk_room);
    if (h->base_index == r->compacted_index)
        return;
    /* To libraft a snapshot is only where its log begins. */
    r->compacted_index = h->base_index;
    replica_step(r, (struct raft_event){.type = RAFT_SNAPSHOT,
                                        .snapshot.metadata = {
                                            .index = h->base_index,
                                            .term = history_term_of(h, h->base_index),
                                        }});
}

static void send_and_store(struct replica *r) {
    if (replica_is_leader(r)) { /* Its followers write while it does. */
        replica_stream(r);
        mesh_flush(r->options.mesh);
    }
    replica_store(r);
    if (r->raft.last_stored < r->history->stored_index)
        replica_step(r, (struct raft_event){.type = RAFT_PERSISTED_ENTRIES,
                                            .persisted_entries.index = r->history->stored_index});
    if (replica_is_leader(r))
        replica_stream(r);
    mesh_flush(r->options.mesh);
}

int64_t replica_turn(struct replica *r) {
    if (r->view.fate)
        return HEARTBEAT_MS;
    read_clock(r);
    send_and_store(r);
    bool has_more = apply_committed(r);
    release_entries(r);
    replica_check_timeout(r);
    replica_update_view(r);
    replica_tend_transfer(r);
    if (r->now_ms >= r->status_due_ms) {
        r->status_due_ms = r->now_ms + STATUS_EVERY_MS;
        replica_send_statuses(r);
        replica_tend_members(r);
    }
    replica_dial(r);
    if (replica_was_removed(r, r->options.node_id))
        replica_halt(r, FATE_REMOVED);

    if (has_more || r->raft.last_stored < r->history->last_index)
        return 0;
    int64_t due_ms = (r->campaign_ms ?: (int64_t)raft_timeout(&r->raft)) - r->raft_ms;
    return due_ms > 0 ? MIN(due_ms, HEARTBEAT_MS) : HEARTBEAT_MS;
}

bool replica_may_submit(const struct replica *r) {
    const struct history *h = r->history;
    return r->view.leads && replica_is_leader(r) && r->view.term == h->ballot.term &&
           !r->transferee && history_is_stored(h) &&
           h->journal->tail.position - history_point(h).mark.position < UNCOMMITTED_BYTES_MAX;
}

void replica_submit(struct replica *r, const struct submission *commands, size_t count) {
    g_autofree struct offered_entry *entries = g_new(struct offered_entry, count);
    for (size_t i = 0; i < count; i++) {
        entries[i] = (struct offered_entry){r->view.term, ENTRY_COMMAND, commands[i].command};
        if (commands[i].from_id != r->options.node_id)
            replica_peer(r, commands[i].from_id)->awaited_index = r->history->last_index + 1 + i;
    }
    replica_offer(r, 0, NULL, entries, count);
}
