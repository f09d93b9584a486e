/* The parts of a replica, for the files of this folder. They reach into `struct raft` where 0.22
 * has no call for what they need, and say why. */
#pragma once

#include <raft.h>

#include "base/clock.h"
#include "replication/replica.h"

#define HEARTBEAT_MS 50
#define RECENT_WRITES 3

struct peer {
    uint64_t id;
    bool has_status; /* Since this replica started. */
    struct status_message status;
    struct arena status_arena;

    /* The leader's. */
    bool
        is_streaming; /* Its log is known to match up to `sent_index`, or will once that arrives. */
    bool is_full;
    uint64_t sent_index;
    uint64_t sent_commit_index;
    uint64_t awaited_index; /* Of its last proposal. */
    uint64_t needed_index;  /* It may need the entries after this. */
    uint64_t goal_index;    /* A joining member gets its vote if it reaches this in time. */
    int64_t sent_ms;
    int64_t echoed_ms;
};

struct replica {
    struct raft raft;
    struct replica_options options;
    struct history *history;
    struct replica_view view;
    GPtrArray *peers; /* struct peer */
    uint64_t commit_index;
    uint64_t compacted_index; /* The base, as libraft knows it. */

    int64_t now_ms;
    /* libraft's time. It leaves out this process's own stalls, which say nothing of the others. */
    int64_t raft_ms;
    int64_t status_due_ms;
    int64_t recent_writes_ms[RECENT_WRITES];
    uint64_t write_count;

    /* As a follower. */
    int64_t leader_heard_ms; /* In libraft's time, as is the next. */
    int64_t campaign_ms;     /* 0 unless the link to the leader has closed. */
    int64_t echo_ms;
    uint64_t unneeded_index;
    size_t refused_bytes;      /* Entries that it had no room for. */
    uint64_t doubt_goal_index; /* Matching the leader up to here ends its doubt. */
    uint64_t touch_goal_index; /* Applying up to here puts it in touch as of the next. */
    int64_t touch_goal_ms;

    /* As the leader. */
    uint64_t led_term;
    uint64_t first_own_index;
    uint64_t transferee;
    bool has_invited;
    int64_t transfer_end_ms;
};

static inline bool replica_is_leader(const struct replica *r) {
    return r->raft.state == RAFT_LEADER;
}

/* For the other members, by the latest roster. */
#define FOR_EACH_OTHER(m, r)                                                                       \
    FOR_EACH_MEMBER (m, (r)->history->latest)                                                      \
        if ((m)->id != (r)->options.node_id)

/* replica.c */

struct peer *replica_peer(const struct replica *r, uint64_t id);

/* The highest value that a majority of the voters reach. */
int64_t replica_majority_value(const struct replica *r, int64_t own,
                               int64_t (*value_of)(const struct peer *peer));

void replica_store(struct replica *r);
void replica_halt(struct replica *r, enum replica_fate fate);

/* replica_raft.c */

/* Steps libraft and does what it asks, except storing the entries that the caller gave it. */
void replica_step(struct replica *r, struct raft_event event);
void replica_start_raft(struct replica *r);
void replica_receive(struct replica *r, uint64_t from, struct raft_message message);

/* Gives libraft entries, and puts those that it takes in the history. It takes over their bytes.
 * With no `append` they are this leader's own. */
struct offered_entry {
    uint64_t term;
    enum entry_type type;
    GBytes *bytes;
};
void replica_offer(struct replica *r, uint64_t from, const struct raft_append_entries *append,
                   const struct offered_entry *entries, size_t count);

/* Tells libraft that its newest roster is committed, if that is at or before `index`. */
void replica_commit_roster(struct replica *r, uint64_t index);

/* replica_election.c */

/* Whether the journal has room for a term, a vote and a barrier. */
bool replica_can_write_ballot(const struct replica *r);

void replica_on_term_message(struct replica *r, uint64_t from, enum message_kind kind,
                             const struct term_message *message);
void replica_adopt_term(struct replica *r, uint64_t from, uint64_t term);
void replica_lose_leader(struct replica *r);
void replica_check_timeout(struct replica *r);

/* replica_follow.c */

void replica_on_append(struct replica *r, uint64_t from, const struct append_message *message);
void replica_on_behind(struct replica *r, uint64_t from, const struct term_message *message);
void replica_send_result(struct replica *r, uint64_t to,
                         const struct raft_append_entries_result *result);

/* replica_lead.c */

void replica_begin_leading(struct replica *r);
void replica_probe(struct replica *r, struct peer *peer, uint64_t index);
void replica_on_result(struct replica *r, struct peer *peer,
                       const struct append_result_message *message);
void replica_stream(struct replica *r);
uint64_t replica_unneeded_index(const struct replica *r);
uint64_t replica_match_index(const struct replica *r, uint64_t id);

/* replica_members.c */

void replica_tend_members(struct replica *r);
void replica_tend_transfer(struct replica *r);

/* replica_status.c */

void replica_on_status(struct replica *r, struct peer *peer, struct slice body);
void replica_send_statuses(struct replica *r);
void replica_dial(struct replica *r);
void replica_update_view(struct replica *r);
