/* What goes into raft_step(), and what comes out. */
#include <inttypes.h>

#include "base/log.h"
#include "replication/replica_parts.h"
#include "storage/format.h"

_Static_assert((int)ENTRY_COMMAND == RAFT_COMMAND && (int)ENTRY_BARRIER == RAFT_BARRIER &&
                   (int)ENTRY_ROSTER == RAFT_CHANGE,
               "entry types are libraft's");

/* The mesh finds members by id, but libraft insists on addresses. */
#define DUMMY_ADDRESS "-"

static void must_succeed(int status) {
    if (status == RAFT_SHUTDOWN)
        log_fatal("the leader's journal contradicts what this node has committed. " REJOIN_ADVICE);
    if (status != 0)
        log_fatal("libraft failed: %s", raft_strerror(status));
}

static struct raft_configuration configuration_of(const struct roster *roster) {
    struct raft_configuration configuration;
    raft_configuration_init(&configuration);
    FOR_EACH_MEMBER (m, roster) {
        g_autofree char *distinct = g_strdup_printf("%" PRIu64, m->id);
        must_succeed(raft_configuration_add(&configuration, m->id, distinct,
                                            m->is_voter ? RAFT_VOTER : RAFT_STANDBY));
    }
    return configuration;
}

/* libraft reads only a roster's bytes, which must be in its own encoding. */
static struct raft_entry raft_entry_of(uint64_t term, enum entry_type type, struct slice bytes,
                                       struct arena *arena) {
    struct raft_entry entry = {.term = term, .type = (enum raft_entry_type)type, .batch = arena};
    if (type != ENTRY_ROSTER)
        return entry;
    struct roster *roster = roster_unpack(bytes, 0);
    struct raft_configuration configuration = configuration_of(roster);
    struct raft_buffer encoded;
    must_succeed(raft_configuration_encode(&configuration, &encoded));
    entry.buf.base = (void *)arena_copy(arena, slice_make(encoded.base, encoded.len)).data;
    entry.buf.len = encoded.len;
    raft_free(encoded.base);
    raft_configuration_close(&configuration);
    roster_unref(roster);
    return entry;
}

static void send_term_message(struct replica *r, uint64_t to, enum message_kind kind,
                              struct term_message message) {
    mesh_send(r->options.mesh, to, kind, &shape_term_message, &message);
}

static void send_message(struct replica *r, const struct raft_message *m) {
    const struct raft_request_vote *vote = &m->request_vote;
    const struct raft_request_vote_result *result = &m->request_vote_result;
    const struct raft_timeout_now *invitation = &m->timeout_now;
    switch (m->type) {
    case RAFT_APPEND_ENTRIES:
        replica_probe(r, replica_peer(r, m->server_id), m->append_entries.prev_log_index);
        break;
    case RAFT_INSTALL_SNAPSHOT: /* The answer will show whether it really needs one. */
        replica_probe(r, replica_peer(r, m->server_id), r->history->base_index);
        break;
    case RAFT_APPEND_ENTRIES_RESULT:
        replica_send_result(r, m->server_id, &m->append_entries_result);
        break;
    case RAFT_REQUEST_VOTE:
        send_term_message(r, m->server_id, MESSAGE_VOTE,
                          (struct term_message){true, vote->term, vote->last_log_index,
                                                vote->last_log_term, vote->pre_vote,
                                                vote->disrupt_leader, false});
        break;
    case RAFT_REQUEST_VOTE_RESULT:
        send_term_message(r, m->server_id, MESSAGE_VOTE_RESULT,
                          (struct term_message){.term = result->term,
                                                .is_pre_vote = result->pre_vote,
                                                .is_granted = result->vote_granted});
        break;
    case RAFT_TIMEOUT_NOW:
        send_term_message(r, m->server_id, MESSAGE_TAKE_OVER,
                          (struct term_message){.term = invitation->term,
                                                .entry_index = invitation->last_log_index,
                                                .entry_term = invitation->last_log_term});
        break;
    }
}

static struct raft_update step(struct replica *r, struct raft_event *event) {
    struct raft_update update;
    event->time = r->raft_ms;
    must_succeed(raft_step(&r->raft, event, &update));
    return update;
}

/* Nothing is sent before the term and vote that it stands on are durable. */
static void react(struct replica *r, const struct raft_update *update) {
    struct history *h = r->history;
    uint64_t term = raft_current_term(&r->raft);
    if ((update->flags & (RAFT_UPDATE_ENTRIES)) && update->entries.batch == &r->raft.barrier) {
        raft_free(r->raft.barrier.buf.base);
        history_put(h, update->entries.index, term, ENTRY_BARRIER, g_bytes_new(NULL, 0));
    }
    if (term != h->ballot.term) {
        r->campaign_ms = r->echo_ms = 0;
        r->refused_bytes = r->doubt_goal_index = 0;
    }
    if (term != h->ballot.term || raft_voted_for(&r->raft) != h->ballot.voted_for) {
        h->ballot.term = term;
        h->ballot.voted_for = raft_voted_for(&r->raft);
        replica_store(r);
    }
    r->commit_index = MAX(r->commit_index, raft_commit_index(&r->raft)); /* libraft's can fall. */
    if (replica_is_leader(r) && r->led_term != term)
        replica_begin_leading(r);
    for (unsigned i = 0; i < update->messages.n; i++)
        send_message(r, &update->messages.batch[i]);
}

/* libraft adds a new leader's barrier only when it has entries that are not committed. */
static void ensure_barrier(struct replica *r) {
    struct history *h = r->history;
    if (replica_is_leader(r) && history_term_of(h, h->last_index) != h->ballot.term)
        replica_offer(r, 0, NULL,
                      &(struct offered_entry){h->ballot.term, ENTRY_BARRIER, g_bytes_new(NULL, 0)},
                      1);
}

void replica_step(struct replica *r, struct raft_event event) {
    struct raft_update update = step(r, &event);
    react(r, &update);
    ensure_barrier(r);
}

void replica_receive(struct replica *r, uint64_t from, struct raft_message message) {
    message.server_id = from;
    message.server_address = DUMMY_ADDRESS;
    replica_step(r, (struct raft_event){.type = RAFT_RECEIVE, .receive.message = &message});
}

void replica_offer(struct replica *r, uint64_t from, const struct raft_append_entries *append,
                   const struct offered_entry *entries, size_t count) {
    AUTO_ARENA arena = {0};
    struct raft_entry *offered = ARENA_NEW(&arena, struct raft_entry, count);
    for (size_t i = 0; i < count; i++) {
        offered[i] = raft_entry_of(entries[i].term, entries[i].type,
                                   slice_from_bytes(entries[i].bytes), &arena);
    }
    struct raft_event event = {.type = RAFT_SUBMIT, .submit = {offered, count}};
    struct raft_message message = {RAFT_APPEND_ENTRIES, from, DUMMY_ADDRESS, {{0}}};
    void *batch = NULL; /* libraft frees it when it takes none of a message's entries. */
    if (append) {
        message.append_entries = *append;
        message.append_entries.entries = offered;
        message.append_entries.n_entries = count;
        event = (struct raft_event){.type = RAFT_RECEIVE, .receive.message = &message};
        if (count > 0)
            offered[0].batch = batch = raft_malloc(1);
    }
    struct raft_update update = step(r, &event);

    size_t taken = update.flags & (RAFT_UPDATE_ENTRIES) ? update.entries.n : 0;
    ASSERT(taken <= count);
    if (taken > 0)
        raft_free(batch);
    for (size_t i = 0; i < count - taken; i++)
        g_bytes_unref(entries[i].bytes);
    for (size_t i = 0; i < taken; i++) {
        const struct offered_entry *entry = &entries[count - taken + i];
        history_put(r->history, update.entries.index + i, entry->term, entry->type, entry->bytes);
    }
    react(r, &update);
}

void replica_commit_roster(struct replica *r, uint64_t index) {
    const struct roster *roster = r->history->latest;
    if (r->raft.configuration_uncommitted_index != 0 && roster->index <= index)
        replica_step(
            r, (struct raft_event){.type = RAFT_CONFIGURATION,
                                   .configuration = {roster->index, configuration_of(roster)}});
}

void replica_start_raft(struct replica *r) {
    const struct history *h = r->history;
    must_succeed(raft_init(&r->raft, NULL, NULL, r->options.node_id, DUMMY_ADDRESS));
    raft_seed(&r->raft, g_random_int());
    raft_set_pre_vote(&r->raft, true);
    raft_set_election_timeout(&r->raft, r->options.election_timeout_ms);
    raft_set_heartbeat_timeout(&r->raft, HEARTBEAT_MS);
    raft_set_max_inflight_entries(&r->raft, INT32_MAX); /* replica_lead.c limits them by bytes. */

    AUTO_ARENA arena = {0};
    size_t count = h->last_index - h->base_index;
    struct raft_entry *entries = ARENA_NEW(&arena, struct raft_entry, count);
    for (size_t i = 0; i < count; i++) {
        struct journal_entry entry = history_peek(h, h->base_index + 1 + i);
        entries[i] = raft_entry_of(entry.term, entry.type, entry.bytes, &arena);
    }
    struct raft_snapshot_metadata metadata = {h->base_index, history_term_of(h, h->base_index),
                                              configuration_of(h->applied), h->applied->index};
    replica_step(r, (struct raft_event){.type = RAFT_START,
                                        .start = {h->ballot.term, h->ballot.voted_for, &metadata,
                                                  h->base_index + 1, entries, count}});
}
