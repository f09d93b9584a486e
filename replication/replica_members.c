/* The leader's changes to the roster, one at a time, and handing the lead over. */
#include <inttypes.h>

#include "base/log.h"
#include "replication/replica_parts.h"

#define TRANSFER_TIMEOUTS 3
#define ROSTER_BYTES_MAX (4 * KiB)

static bool may_change(const struct replica *r) {
    const struct history *h = r->history;
    return replica_may_submit(r) && h->latest->index == h->applied->index &&
           history_has_room(h, ROSTER_BYTES_MAX, REPLICA_RESERVE_BYTES / 2);
}

/* Without a `member` it leaves `id` out. */
static void submit_roster(struct replica *r, uint64_t id, const struct member *member) {
    struct buffer packed = {0};
    if (member)
        roster_pack_with(r->history->latest, member, &packed);
    else
        roster_pack_without(r->history->latest, id, &packed);
    replica_offer(r, 0, NULL,
                  &(struct offered_entry){r->view.term, ENTRY_ROSTER,
                                          g_bytes_new_take(packed.data, packed.size)},
                  1);
}

static bool is_responsive(const struct replica *r, uint64_t id) {
    const struct peer *peer = replica_peer(r, id);
    return peer->is_streaming && !peer->is_full && !peer->status.report.is_leaving &&
           r->now_ms - peer->echoed_ms < 2 * (int64_t)r->raft.election_timeout;
}

/* Gives a member its vote or its new address, if one is due. */
static bool tend_member(struct replica *r, const struct member *m) {
    struct member changed = *m;
    struct status_message status;
    if (!replica_status_of(r, m->id, &status))
        return false;
    if (!m->is_voter) {
        struct peer *peer = replica_peer(r, m->id);
        changed.is_voter = is_responsive(r, m->id) && peer->goal_index &&
                           replica_match_index(r, m->id) >= peer->goal_index;
        peer->goal_index = r->commit_index;
    }
    changed.address = slice_or(status.report.address, SLICE(""));
    if (changed.is_voter == m->is_voter && slice_equal(changed.address, m->address))
        return false;
    log_info("node %" PRIu64 " is %s %.*s", m->id,
             changed.is_voter > m->is_voter ? "up to date and gets a vote, at"
             : changed.address.size > 0     ? "now at"
                                            : "now without a peer address",
             SLICE_ARGS(changed.address));
    submit_roster(r, m->id, &changed);
    return true;
}

/* The voter that is best placed to lead, or 0. */
static uint64_t choose_successor(const struct replica *r) {
    uint64_t best = 0;
    uint64_t best_rank = 0;
    FOR_EACH_OTHER (m, r) {
        uint64_t rank = replica_match_index(r, m->id) |
                        replica_peer(r, m->id)->status.report.has_disk_room << 63;
        if (m->is_voter && is_responsive(r, m->id) && rank > best_rank) {
            best = m->id;
            best_rank = rank;
        }
    }
    return best;
}

static void begin_transfer(struct replica *r, uint64_t id) {
    log_info("handing the lead over to node %" PRIu64, id);
    r->transferee = id;
    r->has_invited = false;
    r->transfer_end_ms = r->now_ms + TRANSFER_TIMEOUTS * (int64_t)r->raft.election_timeout;
    r->view.is_transferring = true;
}

void replica_tend_members(struct replica *r) {
    if (r->view.leads && !r->transferee && !r->options.report->has_disk_room &&
        !replica_lacks_room(r) && r->now_ms > r->transfer_end_ms + r->options.patience_ms) {
        uint64_t successor = choose_successor(r);
        if (successor && replica_peer(r, successor)->status.report.has_disk_room)
            begin_transfer(r, successor);
    }
    if (!may_change(r))
        return;
    FOR_EACH_MEMBER (m, r->history->applied) {
        if (tend_member(r, m))
            break;
    }
}

/* libraft invites its successor only once, so that node must have everything first. */
void replica_tend_transfer(struct replica *r) {
    if (!r->transferee)
        return;
    if (!replica_is_leader(r) ||
        (r->has_invited ? !raft_transferee(&r->raft) : r->now_ms > r->transfer_end_ms)) {
        r->transferee = 0;
    } else if (!r->has_invited && r->history->applied_index == r->history->last_index &&
               replica_match_index(r, r->transferee) == r->history->last_index) {
        r->has_invited = true;
        replica_step(r, (struct raft_event){.type = RAFT_TRANSFER, .transfer = {r->transferee}});
    }
    r->view.is_transferring = r->transferee;
}

static int not_leader(struct error *error) {
    return error_set(error, EREMOTE, "This node is not the leader");
}

static int no_such_node(uint64_t id, struct error *error) {
    return error_set(error, FAULT_NOT_FOUND, "The cluster has no node %" PRIu64, id);
}

static int check_removal(const struct replica *r, uint64_t id, struct error *error) {
    size_t voters = 0;
    size_t responsive = 0;
    FOR_EACH_MEMBER (m, r->history->latest) {
        if (m->is_voter && m->id != id) {
            voters++;
            responsive += m->id == r->options.node_id || is_responsive(r, m->id);
        }
    }
    if (voters == 0)
        return error_set(error, FAULT_INVALID_INPUT, "Node %" PRIu64 " is the only voter", id);
    if (responsive <= voters / 2)
        return error_set(error, FAULT_INVALID_INPUT,
                         "Without node %" PRIu64
                         ", only %zu of %zu voters would be reachable, which "
                         "is no majority",
                         id, responsive, voters);
    return 0;
}

static int begin_removal(struct replica *r, uint64_t id, struct error *error) {
    int result = check_removal(r, id, error);
    if (result < 0)
        return result;
    log_info("removing node %" PRIu64, id);
    submit_roster(r, id, NULL);
    return -EAGAIN;
}

int replica_add(struct replica *r, struct replica_change *change, struct slice address,
                struct error *error) {
    const struct roster *roster = r->history->applied;
    /* Another leader may have given the same id to another node. */
    if (!r->view.leads || (change->term && change->term != r->view.term))
        return not_leader(error);
    if (change->term)
        return roster_find(roster, change->id) ? 0 : -EAGAIN;
    if (!may_change(r))
        return -EAGAIN;
    FOR_EACH_MEMBER (m, roster) {
        if (!slice_equal(m->address, address))
            continue;
        if (m->id == r->options.node_id || mesh_link(r->options.mesh, m->id))
            return error_set(error, FAULT_IN_USE, "Node %" PRIu64 " is running at %.*s", m->id,
                             SLICE_ARGS(address));
        return begin_removal(r, m->id, error);
    }
    if (roster->members.count == MEMBERS_MAX)
        return error_set(error, FAULT_LIMIT_EXCEEDED, "A cluster can have at most %d nodes",
                         MEMBERS_MAX);
    *change = (struct replica_change){roster->last_id + 1, r->view.term};
    log_info("adding node %" PRIu64 " at %.*s", change->id, SLICE_ARGS(address));
    *replica_peer(r, change->id) = (struct peer){.id = change->id, .echoed_ms = INT64_MIN / 2};
    submit_roster(r, change->id, &(struct member){true, change->id, address, false});
    return -EAGAIN;
}

static int remove_self(struct replica *r, struct replica_change *change, struct error *error) {
    int result = change->term ? 0 : check_removal(r, change->id, error);
    struct replica_change transfer = {0, change->term};
    if (result == 0)
        result = replica_transfer(r, &transfer, error);
    change->term = transfer.term;
    return result == 0 ? not_leader(error) : result;
}

int replica_remove(struct replica *r, struct replica_change *change, struct error *error) {
    if (!change->term && !r->view.leads)
        return not_leader(error);
    if (change->id == r->options.node_id)
        return remove_self(r, change, error);
    if (!roster_find(r->history->applied, change->id))
        return change->term ? 0 : no_such_node(change->id, error);
    if (change->term) /* A later term's entry shows that the roster was never committed. */
        return r->view.applied_term > change->term ? not_leader(error) : -EAGAIN;
    if (!may_change(r))
        return -EAGAIN;
    change->term = r->view.term;
    return begin_removal(r, change->id, error);
}

static int finish_transfer(const struct replica *r, struct replica_change *change,
                           struct error *error) {
    const struct replica_view *view = &r->view;
    if (!view->leader_id || view->is_transferring)
        return -EAGAIN;
    if (view->leads || (change->id && view->leader_id != change->id))
        return error_set(error, FAULT_UNAVAILABLE,
                         "The hand-over did not succeed; node %" PRIu64 " leads", view->leader_id);
    change->id = view->leader_id;
    return 0;
}

int replica_transfer(struct replica *r, struct replica_change *change, struct error *error) {
    if (change->term)
        return finish_transfer(r, change, error);
    if (!r->view.leads)
        return not_leader(error);
    if (change->id == r->options.node_id)
        return 0;
    const struct roster *roster = r->history->latest;
    if (r->transferee || roster->index != r->history->applied->index)
        return -EAGAIN;
    if (change->id && !roster_find(roster, change->id))
        return no_such_node(change->id, error);
    uint64_t id = change->id ?: choose_successor(r);
    if (!id)
        return error_set(error, FAULT_INVALID_INPUT, "No other voter is ready to lead");
    if (!roster_has_voter(roster, id) || !is_responsive(r, id))
        return error_set(error, FAULT_INVALID_INPUT, "Node %" PRIu64 " cannot lead: it is %s", id,
                         !roster_has_voter(roster, id)    ? "still joining"
                         : mesh_link(r->options.mesh, id) ? "not keeping up"
                                                          : "not reachable");
    change->term = r->view.term;
    begin_transfer(r, id);
    return -EAGAIN;
}
