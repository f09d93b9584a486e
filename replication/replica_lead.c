/* Sending entries to followers. libraft finds where a follower's log matches, but limits what is in
 * flight by count, and sends it all again when an answer is late. So from that point on the entries
 * are streamed from here, as fast as the link takes them. */
#include <inttypes.h>

#include "base/log.h"
#include "replication/replica_parts.h"

#define MESSAGE_BYTES (256 * KiB) /* Or one entry. */
#define BACKLOG_BYTES_MAX MiB
#define STREAM_BYTES_PER_TURN (4 * MiB)

void replica_begin_leading(struct replica *r) {
    struct history *h = r->history;
    r->led_term = h->ballot.term;
    r->first_own_index = h->last_index;
    r->transferee = 0;
    h->ballot.doubt = (struct log_end){0};
    FOR_EACH_OTHER (m, r) {
        struct peer *peer = replica_peer(r, m->id);
        peer->is_streaming = peer->is_full = false;
        peer->needed_index = h->base_index;
        peer->awaited_index = peer->goal_index = 0;
        peer->echoed_ms = INT64_MIN / 2;
    }
}

uint64_t replica_match_index(const struct replica *r, uint64_t id) {
    raft_index index = 0;
    return raft_match_index(&r->raft, id, &index) == 0 ? index : 0;
}

uint64_t replica_unneeded_index(const struct replica *r) {
    uint64_t index = r->history->applied_index;
    FOR_EACH_OTHER (m, r) {
        uint64_t needed_index = replica_peer(r, m->id)->needed_index;
        if (needed_index >= r->history->base_index)
            index = MIN(index, needed_index);
    }
    return index;
}

void replica_hold_for(struct replica *r, uint64_t id) {
    replica_peer(r, id)->needed_index = r->history->applied_index;
}

/* NULL if there is none, or it has enough to do. */
static struct link *free_link(const struct replica *r, const struct peer *peer) {
    struct link *link = mesh_link(r->options.mesh, peer->id);
    if (link && link_backlog(link) >= BACKLOG_BYTES_MAX)
        link_flush(link);
    return link && link_backlog(link) < BACKLOG_BYTES_MAX ? link : NULL;
}

static void send_append(struct replica *r, struct peer *peer, struct link *link,
                        uint64_t previous_index, struct list entries) {
    const struct history *h = r->history;
    link_send(link, MESSAGE_APPEND, &shape_append_message,
              &(struct append_message){
                  true, h->ballot.term, previous_index, history_term_of(h, previous_index),
                  r->commit_index, h->last_index, replica_unneeded_index(r), r->now_ms, entries});
    peer->sent_ms = r->now_ms;
    peer->sent_commit_index = r->commit_index;
}

void replica_probe(struct replica *r, struct peer *peer, uint64_t index) {
    struct link *link = peer->is_streaming ? NULL : free_link(r, peer);
    if (link)
        send_append(r, peer, link, MAX(index, r->history->base_index), (struct list){0});
}

/* A roster travels alone, since libraft takes one to be at the index of its message's first entry.
 * Returns the bytes that it sent; 0 if the entries are gone. */
static size_t send_entries(struct replica *r, struct peer *peer, struct link *link) {
    struct history *h = r->history;
    AUTO_ARENA arena = {0};
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(struct sent_entry));
    size_t bytes = 0;
    for (uint64_t index = peer->sent_index + 1; index <= h->last_index; index++) {
        struct journal_entry entry;
        if (!history_read(h, index, &arena, &entry))
            return 0;
        size_t size = journal_entry_bytes(entry.bytes.size);
        if (bytes > 0 && (bytes + size > MESSAGE_BYTES || entry.type == ENTRY_ROSTER))
            break;
        g_array_append_val(entries,
                           ((struct sent_entry){true, entry.term, entry.type, entry.bytes}));
        bytes += size;
        if (entry.type == ENTRY_ROSTER)
            break;
    }
    send_append(r, peer, link, peer->sent_index, LIST(entries->data, entries->len));
    peer->sent_index += entries->len;
    return bytes;
}

static void stream_to(struct replica *r, struct peer *peer) {
    const struct history *h = r->history;
    size_t bytes = 0;
    for (struct link *link; (link = free_link(r, peer));) {
        peer->is_streaming = peer->sent_index >= h->base_index;
        if (!peer->is_streaming)
            return;
        if (peer->sent_index < h->last_index && !peer->is_full && bytes < STREAM_BYTES_PER_TURN) {
            bytes += send_entries(r, peer, link);
            continue;
        }
        bool awaits_commit = peer->sent_commit_index < MIN(peer->awaited_index, r->commit_index);
        if (awaits_commit || r->now_ms - peer->sent_ms >= HEARTBEAT_MS / 2 + HEARTBEAT_MS / 4)
            send_append(r, peer, link, peer->sent_index, (struct list){0});
        return;
    }
}

void replica_stream(struct replica *r) {
    FOR_EACH_OTHER (m, r) {
        struct peer *peer = replica_peer(r, m->id);
        if (peer->is_streaming)
            stream_to(r, peer);
    }
}

/* True if libraft is not to hear of it. It cannot go back before its log's base, or behind what a
 * follower once acknowledged, as it must when that node has lost its last write. */
static bool take_rejection(struct replica *r, struct peer *peer,
                           const struct append_result_message *m) {
    const struct history *h = r->history;
    peer->is_streaming = false;
    peer->needed_index = MIN(peer->needed_index, m->last_index);
    if (m->last_index >= MAX(h->base_index, replica_match_index(r, peer->id)))
        return false;
    if (m->rejected_index > h->base_index)
        replica_probe(r, peer, m->last_index);
    else
        mesh_send(r->options.mesh, peer->id, MESSAGE_BEHIND, &shape_term_message,
                  &(struct term_message){.term = h->ballot.term,
                                         .entry_index = h->base_index,
                                         .entry_term = history_term_of(h, h->base_index)});
    return true;
}

void replica_on_result(struct replica *r, struct peer *peer,
                       const struct append_result_message *m) {
    const struct history *h = r->history;
    if (!replica_is_leader(r) || m->term < h->ballot.term || !roster_find(h->latest, peer->id))
        return;
    struct raft_append_entries_result result = {.version = 2,
                                                .term = m->term,
                                                .rejected = m->rejected_index,
                                                .last_log_index = m->last_index};
    if (m->term > h->ballot.term) {
        if (!replica_can_write_ballot(r))
            return;
    } else if (m->rejected_index) {
        if (take_rejection(r, peer, m))
            result.rejected = result.last_log_index = 0; /* Only a sign of life. */
    } else {
        uint64_t match_index = MIN(m->last_index, h->last_index);
        peer->sent_index = peer->is_streaming ? MAX(peer->sent_index, match_index) : match_index;
        peer->is_streaming = true;
        peer->needed_index = match_index;
    }
    peer->is_full = m->is_full;
    if (m->echoed_ms <= r->now_ms)
        peer->echoed_ms = MAX(peer->echoed_ms, m->echoed_ms);
    replica_receive(
        r, peer->id,
        (struct raft_message){.type = RAFT_APPEND_ENTRIES_RESULT, .append_entries_result = result});
}
