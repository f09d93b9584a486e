#include "replication/replica.h"

#include <raft.h>

#include "base/clock.h"
#include "base/log.h"

#define NODE_ID 1
#define NODE_ADDRESS "local"

struct replica {
    struct raft raft;
    struct journal *journal;
    replica_apply_fn *apply;
    void *context;
    uint64_t applied_index;
    uint64_t applied_term;
    uint64_t compacted_index;
    uint64_t configuration_index;
    struct buffer configuration;
    GArray *raft_entries;    /* struct raft_entry */
    GArray *journal_entries; /* struct journal_entry */
};

static void must_succeed(int status) {
    if (status != 0)
        log_fatal("libraft failed: %s", raft_strerror(status));
}

struct replica_snapshot replica_bootstrap(struct buffer *storage) {
    struct raft_configuration configuration;
    struct raft_buffer encoded;
    raft_configuration_init(&configuration);
    must_succeed(raft_configuration_add(&configuration, NODE_ID, NODE_ADDRESS, RAFT_VOTER));
    must_succeed(raft_configuration_encode(&configuration, &encoded));
    buffer_add(storage, slice_make(encoded.base, encoded.len));
    raft_free(encoded.base);
    raft_configuration_close(&configuration);
    return (struct replica_snapshot){
        .mark = {.index = 1, .term = 1},
        .index_term = 1,
        .configuration_index = 1,
        .configuration = buffer_slice(storage),
    };
}

/* The step that takes the result also takes over its configuration. */
static struct raft_snapshot_metadata metadata_of(const struct replica_snapshot *snapshot) {
    struct raft_snapshot_metadata metadata = {
        .index = snapshot->mark.index,
        .term = snapshot->index_term,
        .configuration_index = snapshot->configuration_index,
    };
    struct raft_buffer encoded = {(void *)snapshot->configuration.data,
                                  snapshot->configuration.size};
    raft_configuration_init(&metadata.configuration);
    must_succeed(raft_configuration_decode(&encoded, &metadata.configuration));
    return metadata;
}

static struct raft_update step(struct replica *r, struct raft_event event) {
    struct raft_update update;
    event.time = clock_steady_ms();
    must_succeed(raft_step(&r->raft, &event, &update));
    ASSERT(update.messages.n == 0); /* There is no one to send to. */
    return update;
}

/* libraft 0.22 keeps only each entry's term, so the bytes stay the caller's. It does insist on a
 * `batch`. */
static void add_raft_entry(struct replica *r, uint64_t term, uint32_t type, struct slice bytes) {
    struct raft_entry entry = {term, type, {(void *)bytes.data, bytes.size}, (void *)bytes.data};
    g_array_append_val(r->raft_entries, entry);
}

static void apply_next(struct replica *r, const struct journal_entry *entry, void *owner) {
    ASSERT(r->applied_index < raft_commit_index(&r->raft));
    if (entry->type == RAFT_COMMAND)
        r->apply(r->context, &(struct replica_command){entry->bytes, owner});
    r->applied_index++;
    r->applied_term = entry->term;
}

int replica_start(struct journal *journal, const struct replica_snapshot *snapshot,
                  const struct journal_recovery *recovery, replica_apply_fn *apply, void *context,
                  struct replica **ret, struct error *error) {
    struct replica *r = g_new0(struct replica, 1);
    must_succeed(raft_init(&r->raft, NULL, NULL, NODE_ID, NODE_ADDRESS));
    raft_set_pre_vote(&r->raft, true);
    r->journal = journal;
    r->apply = apply;
    r->context = context;
    r->applied_index = r->compacted_index = snapshot->mark.index;
    r->applied_term = snapshot->index_term;
    r->configuration_index = snapshot->configuration_index;
    buffer_add(&r->configuration, snapshot->configuration);
    r->raft_entries = g_array_new(false, false, sizeof(struct raft_entry));
    r->journal_entries = g_array_new(false, false, sizeof(struct journal_entry));

    const struct journal_entry *entries = (const void *)recovery->entries->data;
    guint count = recovery->entries->len;
    for (guint i = 0; i < count; i++)
        add_raft_entry(r, entries[i].term, entries[i].type, entries[i].bytes);
    struct raft_snapshot_metadata metadata = metadata_of(snapshot);
    step(r, (struct raft_event){
                .type = RAFT_START,
                .start = {journal->tail.term, journal->tail.voted_for, &metadata,
                          snapshot->mark.index + 1, (void *)r->raft_entries->data, count},
            });
    if (raft_state(&r->raft) != RAFT_LEADER) {
        replica_free(r);
        return error_set(error, ENOTSUP, "the data folder belongs to a cluster of several nodes");
    }
    for (guint i = 0; i < count; i++)
        apply_next(r, &entries[i], NULL);
    *ret = r;
    return 0;
}

void replica_free(struct replica *r) {
    raft_close(&r->raft, NULL);
    buffer_free(&r->configuration);
    g_array_unref(r->raft_entries);
    g_array_unref(r->journal_entries);
    g_free(r);
}

static void persist(struct replica *r, const struct raft_entry *entries, size_t count) {
    g_array_set_size(r->journal_entries, count);
    struct journal_entry *copies = (void *)r->journal_entries->data;
    for (size_t i = 0; i < count; i++)
        copies[i] = (struct journal_entry){entries[i].term, entries[i].type,
                                           slice_make(entries[i].buf.base, entries[i].buf.len)};
    journal_write(r->journal, raft_current_term(&r->raft), raft_voted_for(&r->raft), copies, count);
}

void replica_submit(struct replica *r, const struct replica_command *commands, size_t count) {
    g_array_set_size(r->raft_entries, 0);
    for (size_t i = 0; i < count; i++)
        add_raft_entry(r, raft_current_term(&r->raft), RAFT_COMMAND, commands[i].bytes);
    struct raft_update update = step(r, (struct raft_event){
                                            .type = RAFT_SUBMIT,
                                            .submit = {(void *)r->raft_entries->data, count},
                                        });
    ASSERT((update.flags & (RAFT_UPDATE_ENTRIES)) && update.entries.n == count &&
           update.entries.index == r->journal->tail.index + 1);

    persist(r, update.entries.batch, count);
    step(r, (struct raft_event){.type = RAFT_PERSISTED_ENTRIES,
                                .persisted_entries.index = r->journal->tail.index});
    for (size_t i = 0; i < count; i++)
        apply_next(r, &g_array_index(r->journal_entries, struct journal_entry, i),
                   commands[i].owner);
}

void replica_vouch(struct replica *r) {
    if (!r->journal->tail_vouched && journal_has_room(r->journal, 0, 0))
        persist(r, NULL, 0);
}

struct replica_snapshot replica_snapshot(const struct replica *r) {
    ASSERT(r->applied_index == r->journal->tail.index);
    return (struct replica_snapshot){r->journal->tail, r->applied_term, r->configuration_index,
                                     buffer_slice(&r->configuration)};
}

void replica_compact(struct replica *r, const struct replica_snapshot *snapshot) {
    if (snapshot->mark.index > r->compacted_index)
        step(r, (struct raft_event){.type = RAFT_SNAPSHOT,
                                    .snapshot.metadata = metadata_of(snapshot)});
    r->compacted_index = snapshot->mark.index;
    journal_release(r->journal, &snapshot->mark);
}
