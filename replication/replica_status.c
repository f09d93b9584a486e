/* What members tell each other of themselves, and what this node makes of it. */
#include <inttypes.h>

#include "base/log.h"
#include "replication/replica_parts.h"

/* An election takes a few writes in a row, so slow disks stretch its timeout. */
#define WRITES_PER_TIMEOUT 4
#define TIMEOUT_STRETCH_MAX 10

/* One slow write is a hiccup, and must not delay a failover. */
static int64_t own_write_ms(const struct replica *r) {
    int64_t fastest_ms = INT64_MAX;
    for (size_t i = 0; i < RECENT_WRITES; i++)
        fastest_ms = MIN(fastest_ms, r->recent_writes_ms[i]);
    return fastest_ms;
}

void replica_on_status(struct replica *r, struct peer *peer, struct slice body) {
    struct arena *arena = &peer->status_arena;
    arena_free(arena);
    peer->status = (struct status_message){0};
    peer->has_status = shape_from_msgpack(&shape_status_message, arena_copy(arena, body), arena,
                                          &peer->status) == 0;
    peer->status.write_ms = CLAMP(peer->status.write_ms, 0, HOUR_MS);
    if (peer->has_status && roster_find(r->history->latest, peer->id))
        replica_adopt_term(r, peer->id, peer->status.term);
}

bool replica_status_of(const struct replica *r, uint64_t id, struct status_message *ret) {
    const struct history *h = r->history;
    if (id != r->options.node_id) {
        const struct peer *peer = replica_peer(r, id);
        *ret = peer->status;
        return peer->has_status && mesh_link(r->options.mesh, id);
    }
    *ret = (struct status_message){true,
                                   h->ballot.term,
                                   h->stored_index,
                                   history_term_of(h, h->stored_index),
                                   h->applied_index,
                                   r->view.is_ready && !r->options.report->is_leaving,
                                   own_write_ms(r),
                                   *r->options.report,
                                   {0}};
    return true;
}

static int64_t speed_of(const struct peer *peer) {
    return -peer->status.write_ms;
}

/* The election timeout of a node whose own writes take that long. No node's is shorter than for 0.
 */
static int64_t timeout_for(const struct replica *r, int64_t write_ms) {
    int64_t slowest_ms = MAX(write_ms, -replica_majority_value(r, -own_write_ms(r), speed_of));
    int64_t base_ms = r->options.election_timeout_ms;
    return base_ms * MIN(1 + WRITES_PER_TIMEOUT * slowest_ms / base_ms, TIMEOUT_STRETCH_MAX);
}

static void adapt_timeout(struct replica *r) {
    int64_t timeout_ms = timeout_for(r, own_write_ms(r));
    if (timeout_ms != r->raft.election_timeout)
        raft_set_election_timeout(&r->raft, timeout_ms);
}

void replica_send_statuses(struct replica *r) {
    struct status_message own;
    replica_status_of(r, r->options.node_id, &own);
    struct member contacts[MEMBERS_MAX];
    own.contacts = LIST(contacts, 0);
    FOR_EACH_OTHER (m, r) {
        struct status_message status;
        if (replica_status_of(r, m->id, &status) && status.report.address.size > 0)
            contacts[own.contacts.count++] =
                (struct member){true, m->id, status.report.address, m->is_voter};
    }
    for (guint i = 0; i < r->peers->len; i++) {
        uint64_t id = ((const struct peer *)r->peers->pdata[i])->id;
        if (replica_was_removed(r, id))
            mesh_send(r->options.mesh, id, MESSAGE_REMOVED, NULL, NULL);
        else
            mesh_send(r->options.mesh, id, MESSAGE_STATUS, &shape_status_message, &own);
    }
    adapt_timeout(r);
}

/* Where a linked node finds that member now, or else where the roster has it. */
static struct slice address_of(const struct replica *r, const struct member *member) {
    for (guint i = 0; i < r->peers->len; i++) {
        struct status_message status;
        if (!replica_status_of(r, ((const struct peer *)r->peers->pdata[i])->id, &status))
            continue;
        const struct member *contact =
            roster_find(&(struct roster){.members = status.contacts}, member->id);
        if (contact)
            return contact->address;
    }
    return member->address;
}

void replica_dial(struct replica *r) {
    FOR_EACH_OTHER (m, r) {
        if (mesh_wants_dial(r->options.mesh, m->id))
            mesh_dial(r->options.mesh, m->id, address_of(r, m));
    }
}

bool replica_lacks_room(const struct replica *r) {
    size_t voters = 0;
    size_t with_room = 0;
    size_t full = 0;
    FOR_EACH_MEMBER (m, r->history->latest) {
        struct status_message status;
        voters += m->is_voter;
        if (m->is_voter && replica_status_of(r, m->id, &status))
            ++*(status.report.has_disk_room ? &with_room : &full);
    }
    return full > 0 && with_room <= voters / 2;
}

static int64_t echo_of(const struct peer *peer) {
    return peer->echoed_ms;
}

static uint64_t find_leader(const struct replica *r) {
    if (r->view.applied_term != r->view.term)
        return 0;
    if (replica_is_leader(r))
        return r->history->applied_index >= r->first_own_index ? r->options.node_id : 0;
    return r->raft.state == RAFT_FOLLOWER ? r->raft.follower_state.current_leader.id : 0;
}

void replica_update_view(struct replica *r) {
    const struct history *h = r->history;
    struct replica_view *v = &r->view;
    uint64_t term_before = v->term;
    uint64_t leader_before = v->leader_id;
    bool was_ready = v->is_ready;
    v->term = h->ballot.term;
    v->applied_term = history_term_of(h, h->applied_index);
    v->leader_id = find_leader(r);
    v->leads = v->leader_id == r->options.node_id;
    v->is_alone = v->leads && h->latest->members.count == 1 && h->applied->members.count == 1;
    v->timeout_ms = r->raft.election_timeout;
    v->lease_end_ms = 0;
    if (v->leads) {
        int64_t heard_ms = replica_majority_value(r, r->now_ms, echo_of);
        v->in_touch_ms = MAX(v->in_touch_ms, heard_ms);
        v->lease_end_ms = v->is_alone ? INT64_MAX : heard_ms + timeout_for(r, 0);
    } else if (v->leader_id && r->touch_goal_index && h->applied_index >= r->touch_goal_index) {
        v->in_touch_ms = MAX(v->in_touch_ms, r->touch_goal_ms);
        r->touch_goal_index = 0;
    }
    v->is_ready = roster_has_voter(h->applied, r->options.node_id) &&
                  r->now_ms - v->in_touch_ms < r->options.patience_ms;
    v->has_been_ready |= v->is_ready;

    if (v->is_ready != was_ready)
        r->status_due_ms = 0;
    if (h->latest->members.count == 1)
        return;
    if (v->leader_id && (v->leader_id != leader_before || v->term != term_before))
        log_info("%s %" PRIu64 "%s leads, in term %" PRIu64, v->leads ? "this node," : "node",
                 v->leader_id, v->leads ? "," : "", v->term);
    if (was_ready && !v->is_ready)
        log_warning("this node is out of touch with a majority, and refuses requests");
}
