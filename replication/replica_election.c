/* When this node stands for election, and whom it backs. libraft decides; this only holds it back,
 * or lets it decide sooner. */
#include "replication/replica_parts.h"

/* When the leader's link closes, the voters stand one after another, so as not to split the vote.
 */
#define FIRST_CAMPAIGN_MS 10
#define NEXT_CAMPAIGN_MS 30

bool replica_can_write_ballot(const struct replica *r) {
    return journal_has_room(r->history->journal, r->history->unstored_bytes,
                            7 * JOURNAL_PAGE_BYTES);
}

/* A node in doubt cannot trust its own log to tell which candidates have every committed entry. It
 * goes by the most that it may have had, or by the logs of all the other voters. */
static bool may_back(const struct replica *r, uint64_t last_term, uint64_t last_index) {
    struct log_end candidate = {last_term, last_index};
    if (!log_end_is_before(candidate, r->history->ballot.doubt))
        return true;
    FOR_EACH_OTHER (m, r) {
        const struct peer *peer = replica_peer(r, m->id);
        struct log_end other = {peer->status.last_term, peer->status.last_index};
        if (m->is_voter && (!peer->has_status || log_end_is_before(candidate, other)))
            return false;
    }
    return true;
}

static bool may_stand(const struct replica *r) {
    const struct history *h = r->history;
    return replica_can_write_ballot(r) && !r->options.report->is_leaving &&
           may_back(r, history_term_of(h, h->last_index), h->last_index);
}

/* libraft backs no one while it remembers a leader, and forgets one only by standing itself. */
static void forget_leader(struct replica *r) {
    r->raft.follower_state.current_leader.id = 0;
}

static void forget_silent_leader(struct replica *r) {
    if (r->raft.state == RAFT_FOLLOWER &&
        r->raft_ms - r->leader_heard_ms >= r->raft.election_timeout)
        forget_leader(r);
}

void replica_lose_leader(struct replica *r) {
    r->campaign_ms = r->raft_ms + FIRST_CAMPAIGN_MS;
    FOR_EACH_OTHER (m, r) {
        if (m->is_voter && m->id < r->options.node_id && mesh_link(r->options.mesh, m->id))
            r->campaign_ms += NEXT_CAMPAIGN_MS;
    }
    forget_leader(r);
}

/* Raft lets a node vote before it has learnt of its own promotion, and libraft does not. A cluster
 * that lost its leader while going from one voter to two would never elect another. */
static void consider_candidate(struct replica *r, uint64_t from, const struct term_message *m) {
    struct raft_server *self = NULL;
    for (unsigned i = 0; i < r->raft.configuration.n; i++) {
        if (r->raft.configuration.servers[i].id == r->options.node_id)
            self = &r->raft.configuration.servers[i];
    }
    if (!self)
        return;
    forget_silent_leader(r);
    int role = self->role;
    self->role = RAFT_VOTER;
    replica_receive(
        r, from,
        (struct raft_message){.type = RAFT_REQUEST_VOTE,
                              .request_vote = {2, m->term, from, m->entry_index, m->entry_term,
                                               m->is_invited, m->is_pre_vote}});
    self->role = role;
}

/* libraft's refusal of a pre-vote does not carry the refuser's term, so the node with the best log
 * could stay behind in an old one for ever. A candidate with no log brings only its term. */
void replica_adopt_term(struct replica *r, uint64_t from, uint64_t term) {
    if (term > r->history->ballot.term && replica_can_write_ballot(r))
        consider_candidate(r, from, &(struct term_message){.term = term});
}

void replica_on_term_message(struct replica *r, uint64_t from, enum message_kind kind,
                             const struct term_message *m) {
    if (kind == MESSAGE_BEHIND)
        replica_on_behind(r, from, m);
    else if (kind == MESSAGE_VOTE && replica_can_write_ballot(r) &&
             may_back(r, m->entry_term, m->entry_index))
        consider_candidate(r, from, m);
    else if (kind == MESSAGE_TAKE_OVER && may_stand(r))
        replica_receive(
            r, from,
            (struct raft_message){.type = RAFT_TIMEOUT_NOW,
                                  .timeout_now = {0, m->term, m->entry_index, m->entry_term}});
    /* In any other state libraft can take a late pre-vote's term for a real one. */
    else if (kind == MESSAGE_VOTE_RESULT && r->raft.state == RAFT_CANDIDATE &&
             replica_can_write_ballot(r))
        replica_receive(r, from,
                        (struct raft_message){.type = RAFT_REQUEST_VOTE_RESULT,
                                              .request_vote_result = {2, m->term, m->is_granted,
                                                                      m->is_pre_vote, 0, 0}});
}

void replica_check_timeout(struct replica *r) {
    if (r->campaign_ms && r->raft_ms >= r->campaign_ms) {
        r->campaign_ms = 0;
        if (r->raft.state == RAFT_FOLLOWER)
            r->raft_ms = MAX(r->raft_ms, (int64_t)raft_timeout(&r->raft));
    }
    forget_silent_leader(r);
    if (r->raft_ms < (int64_t)raft_timeout(&r->raft) || (!replica_is_leader(r) && !may_stand(r)))
        return;
    if (!replica_is_leader(r) && roster_is_only_voter(r->history->latest, r->options.node_id)) {
        r->raft.current_term++; /* As in replica_start(). */
        r->raft.voted_for = r->options.node_id;
    }
    /* libraft would go on raising its term, with no pre-vote, for as long as it is cut off. */
    if (r->raft.state == RAFT_CANDIDATE) {
        r->raft.candidate_state.in_pre_vote = true;
        r->raft.candidate_state.disrupt_leader = false;
    }
    replica_step(r, (struct raft_event){.type = RAFT_TIMEOUT});
}
