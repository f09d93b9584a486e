#include "broker/cluster/catch_up.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "broker/cluster/questions.h"

/* A round that fetches less than this has all but caught up. */
#define ROUND_BYTES_MIN (8 * MiB)
#define FRUITLESS_ROUNDS_MAX 2
#define RETRY_MS 200
#define PROGRESS_EVERY_MS (10 * SECOND_MS)

struct catching_up {
    struct node *node;
    struct dialogue *dialogue;
    struct incoming *incoming;
    struct snapshot_need need;
    uint64_t leader_id;   /* If a donor has named one. */
    bool has_failed_here; /* The failure was this node's own. */
    uint64_t fetched_bytes;
    uint64_t fetched_rows;
    int64_t logged_ms;

    /* The snapshot. */
    struct arena arena;
    struct fetch_reply snapshot;
    struct store_range rest; /* Of its rows. */
    struct fetch_reply page;
};

static int ask(struct catching_up *c, enum message_kind kind, struct fetch_question question,
               struct fetch_reply *ret, struct error *error) {
    if (clock_steady_ms() - c->logged_ms >= PROGRESS_EVERY_MS) {
        log_info("the snapshot goes on: %" PRIu64 " MiB of events and %" PRIu64 " rows so far",
                 c->fetched_bytes / MiB, c->fetched_rows);
        c->logged_ms = clock_steady_ms();
    }
    return dialogue_ask(c->dialogue, kind, &shape_fetch_question, &question, &shape_fetch_reply,
                        ret, error);
}

static int locally(struct catching_up *c, int result) {
    c->has_failed_here = result < 0;
    return result;
}

/* Asks, and keeps the reply past the next question. */
static int ask_about_buses(struct catching_up *c, enum message_kind kind, struct error *error) {
    int r = ask(c, kind, (struct fetch_question){.first = c->need.index}, &c->snapshot, error);
    if (r < 0)
        return r;
    arena_free(&c->arena);
    return shape_from_msgpack(&shape_fetch_reply,
                              arena_copy(&c->arena, buffer_slice(&c->dialogue->reply)), &c->arena,
                              &c->snapshot);
}

static int find_end(struct catching_up *c, const struct bus_span *span, uint64_t *ret,
                    struct error *error) {
    const struct bus_state *own = state_find_bus(c->node->state, span->bus);
    uint64_t own_end_offset = own ? own->resource->log->end_offset : 0;
    int r = incoming_find_end(c->incoming, span->bus, own_end_offset, ret, error);
    if (r < 0 || !c->snapshot.checkpoint.set)
        return r;
    r = incoming_fit(c->incoming, span, error);
    return r < 0 ? r : incoming_find_end(c->incoming, span->bus, own_end_offset, ret, error);
}

static int fetch_bus(struct catching_up *c, const struct bus_span *span, struct error *error) {
    uint64_t next;
    int r = locally(c, find_end(c, span, &next, error));
    while (r == 0 && MAX(next, span->bounds.kept_offset) < span->bounds.end_offset) {
        struct fetch_reply reply;
        r = ask(c, MESSAGE_EXCERPT,
                (struct fetch_question){.bus = span->bus,
                                        .first = MAX(next, span->bounds.kept_offset),
                                        .end = span->bounds.end_offset},
                &reply, error);
        if (r < 0)
            break;
        r = locally(c, incoming_add(c->incoming, span->bus, reply.excerpt, &next, error));
        c->fetched_bytes += reply.excerpt.size;
    }
    return r;
}

/* One bus that fails does not hold up the others, unless the dialogue is over. */
static int fetch_buses(struct catching_up *c, struct error *error) {
    const struct bus_span *spans = c->snapshot.spans.items;
    int result = 0;
    for (size_t i = 0; i < c->snapshot.spans.count; i++) {
        result = fetch_bus(c, &spans[i], error) ?: result;
        if (result < 0 && (c->has_failed_here || !c->dialogue->link))
            break;
    }
    return result;
}

static int fetch_bulk(struct catching_up *c, uint64_t donor_id, struct error *error) {
    for (uint64_t before_bytes = UINT64_MAX;;) {
        int r = ask_about_buses(c, MESSAGE_SURVEY, error);
        uint64_t leader_id = c->snapshot.leader_id;
        /* Only the leader can keep its journal for this node. */
        if (r == 0 && leader_id && leader_id != donor_id && !c->leader_id) {
            c->leader_id = leader_id;
            return error_set(error, EREMOTE, "node %" PRIu64 " leads", leader_id);
        }
        uint64_t start_bytes = c->fetched_bytes;
        if (r == 0)
            r = fetch_buses(c, error);
        uint64_t round_bytes = c->fetched_bytes - start_bytes;
        if (r < 0 || round_bytes < ROUND_BYTES_MIN || round_bytes >= before_bytes)
            return r;
        before_bytes = round_bytes;
    }
}

/* Those of an earlier try. */
static void delete_rows(struct store_txn *txn, void *unused) {
    struct store_range all = snapshot_rows();
    struct store_range extents = store_whole_table(TABLE_EXTENTS);
    store_delete_range(txn, (struct store_range){all.first, extents.first});
    store_delete_range(txn, (struct store_range){extents.end, all.end});
}

static int fetch_rows(struct catching_up *c, struct error *error) {
    struct store *store = incoming_store(c->incoming);
    c->rest = snapshot_rows();
    int r = locally(c, store_write(store, delete_rows, NULL, error));
    while (r == 0) {
        r = ask(c, MESSAGE_ROWS,
                (struct fetch_question){.key = slice_make(&c->rest.first, sizeof c->rest.first)},
                &c->page, error);
        if (r < 0 || c->page.rows.count == 0)
            break;
        r = locally(c, snapshot_store_rows(store, &c->page.rows, error));
        c->rest.first = snapshot_key_after(&c->page.rows);
        c->fetched_rows += c->page.rows.count;
    }
    return r;
}

/* The node keeps its own name, ballot and journal, whose entries so far no longer count. */
static void put_node_rows(struct store_txn *txn, void *argument) {
    const struct catching_up *c = argument;
    struct checkpoint_record record = c->snapshot.checkpoint;
    struct journal_mark *mark = &record.point.mark;
    *mark = c->node->journal->tail;
    mark->index = record.point.index;
    mark->ballot = c->node->history->ballot;
    /* An older leader may lack what the snapshot has. */
    if (mark->ballot.term < c->snapshot.term)
        mark->ballot = (struct ballot){c->snapshot.term, 0, mark->ballot.doubt};
    identity_put(c->node->home.folder, txn, &c->node->identity);
    checkpoint_record_put(txn, &record);
}

static int fetch_from(struct catching_up *c, const struct donor_address *donor,
                      struct error *error) {
    int r = dialogue_open_member(c->dialogue, &c->node->membership, donor->id,
                                 slice_from_string(donor->address), error);
    if (r == 0)
        r = fetch_bulk(c, donor->id, error);
    if (r == 0)
        r = ask_about_buses(c, MESSAGE_SNAPSHOT, error);
    if (r == 0)
        r = fetch_buses(c, error);
    if (r == 0)
        r = fetch_rows(c, error);
    dialogue_close(c->dialogue);
    if (r == 0)
        r = locally(c, store_write(incoming_store(c->incoming), put_node_rows, c, error));
    if (r == 0)
        r = locally(c, incoming_commit(c->incoming, c->snapshot.spans.items,
                                       c->snapshot.spans.count, error));
    return r;
}

static bool is_final(const struct catching_up *c, int result) {
    return result == 0 || result == -EIDRM || result == -ECANCELED || c->has_failed_here;
}

static int try_member(struct catching_up *c, const struct donor_address *donor,
                      struct error *error) {
    struct error cause;
    int r = fetch_from(c, donor, &cause);
    /* The first cause is the telling one, unless it is only that a node is down. */
    if (r < 0 && (error->code == ECONNRESET || is_final(c, r)))
        error_format(error, -r, "cannot fetch a snapshot from node %" PRIu64 ": %s%s", donor->id,
                     r == -EBADMSG && !c->has_failed_here ? "on that node, " : "", cause.text);
    return r;
}

static int try_each_member(struct catching_up *c, struct error *error) {
    struct donor_address *donors = c->need.donors;
    for (size_t i = 1; i < c->need.donor_count; i++) {
        struct donor_address leader = donors[i];
        if (leader.id == c->leader_id) {
            donors[i] = donors[0];
            donors[0] = leader;
        }
    }
    int r = error_set(error, ECONNRESET, "this node knows of no other to fetch a snapshot from");
    /* -ERANGE: retention or a deletion overtook it, and the same donor is still the best. */
    for (size_t i = 0; i < c->need.donor_count && !is_final(c, r) && r != -EREMOTE && r != -ERANGE;
         i++)
        r = try_member(c, &donors[i], error);
    return r;
}

int catch_up(struct node *n, const struct snapshot_need *need, struct dialogue *dialogue,
             struct error *error) {
    struct catching_up c = {
        .node = n, .dialogue = dialogue, .need = *need, .logged_ms = clock_steady_ms()};
    /* A new member needs one that has it as a member. */
    c.need.index = MAX(need->index, n->history->applied->index);
    FOR_EACH_MEMBER (m, n->history->latest) {
        if (m->id != n->membership.node_id)
            snapshot_need_add(&c.need, m->id, m->address);
    }
    log_info("fetching a snapshot");
    int r = incoming_open(n->home.folder, n->home.store, &c.incoming, error);
    if (r < 0)
        return r;
    for (int fruitless = 0; fruitless < FRUITLESS_ROUNDS_MAX;) {
        uint64_t before_bytes = c.fetched_bytes;
        r = try_each_member(&c, error);
        if (is_final(&c, r) || (r != -EREMOTE && !dialogue_pause(dialogue, RETRY_MS)))
            break;
        fruitless = c.fetched_bytes > before_bytes || r == -EREMOTE ? 0 : fruitless + 1;
    }
    if (r == 0)
        log_info("fetched %" PRIu64 " bytes of events for the snapshot", c.fetched_bytes);
    incoming_close(c.incoming);
    arena_free(&c.arena);
    return r;
}

static void ignore_link(void *need, uint64_t id, bool is_up) {}

static void note_caller(void *need, uint64_t id, enum message_kind kind, struct slice body) {
    AUTO_ARENA arena = {0};
    struct status_message status = {0};
    if (kind == MESSAGE_STATUS &&
        shape_from_msgpack(&shape_status_message, body, &arena, &status) == 0)
        snapshot_need_add(need, id, status.report.address);
}

static void send_visitor_away(void *need, struct link *link) {
    link_close(link);
}

void catch_up_await_donors(const struct node *n, const struct tcp_listener *listener,
                           struct dialogue *dialogue, int64_t duration_ms,
                           struct snapshot_need *need) {
    need->donor_count = 0;
    struct mesh *mesh =
        mesh_new(&(struct mesh_options){dialogue->loop, &n->membership, duration_ms, ignore_link,
                                        note_caller, send_visitor_away, need});
    mesh_listen(mesh, listener);
    dialogue_pause(dialogue, duration_ms);
    mesh_close(mesh);
    uv_run(dialogue->loop, UV_RUN_NOWAIT);
    mesh_free(mesh);
}
