#include "broker/cluster/donor.h"

#include <inttypes.h>

#include "base/clock.h"
#include "broker/cluster/questions.h"
#include "replication/dialogue.h"
#include "storage/excerpt.h"
#include "storage/format.h"

#define VISITORS_MAX 32
#define SILENCE_MS_MAX (30 * SECOND_MS)

struct donor {
    struct node *node;
    struct committer *committer;
    struct loop reading;
    GQueue visitors;
    uint64_t fed_ids[VISITORS_MAX];
    bool is_stopping;
};

struct visitor {
    struct donor *donor;
    struct link *link; /* NULL once it has left. */
    GList place;
    uint64_t node_id;
    bool is_catching_up;
    struct snapshot snapshot;

    /* One question at a time. */
    bool is_busy;
    enum message_kind kind;
    struct arena arena;
    struct proposal proposal;
    struct replica_change change;
    struct join_question joining;
    struct join_reply admission;
    struct fetch_question question;
    struct fetch_reply reply;
    struct buffer excerpt;
};

static struct visitor *visitor_of(struct proposal *proposal) {
    return CONTAINER_OF(proposal, struct visitor, proposal);
}

static void report_fed(struct donor *d) {
    size_t count = 0;
    for (const GList *place = d->visitors.head; place; place = place->next) {
        const struct visitor *v = place->data;
        if (v->is_catching_up)
            d->fed_ids[count++] = v->node_id;
    }
    committer_report_fed(d->committer, LIST(d->fed_ids, count));
}

static void send_away(struct visitor *v) {
    g_clear_pointer(&v->link, link_close);
    if (v->is_busy)
        return;
    snapshot_close(&v->snapshot);
    g_queue_unlink(&v->donor->visitors, &v->place);
    report_fed(v->donor);
    arena_free(&v->arena);
    buffer_free(&v->excerpt);
    g_free(v);
}

static void answer(struct proposal *proposal) {
    struct visitor *v = visitor_of(proposal);
    const struct error *error = &proposal->outcome.error;
    v->is_busy = false;
    if (!v->link) {
        send_away(v);
        return;
    }
    if (error->code)
        link_send(
            v->link, MESSAGE_FAILURE, &shape_failure_message,
            &(struct failure_message){.code = error->code, .text = slice_from_string(error->text)});
    else if (v->kind == MESSAGE_JOIN)
        link_send(v->link, MESSAGE_REPLY, &shape_join_reply, &v->admission);
    else
        link_send(v->link, MESSAGE_REPLY, &shape_fetch_reply, &v->reply);
    link_flush(v->link);
}

static struct slice copy_cluster_key(const struct node *n, struct arena *arena) {
    g_autoptr(GArray) versions = keyring_list(n->home.folder->keyring);
    AUTO_BUFFER bytes = {0};
    for (guint i = 0; i < versions->len; i++) {
        const struct master_key *version = &g_array_index(versions, struct master_key, i);
        if (g_str_equal(version->name, CLUSTER_KEY_NAME))
            buffer_add(&bytes, slice_make(version->key.bytes, SEAL_KEY_BYTES));
    }
    return arena_copy(arena, buffer_slice(&bytes));
}

static bool has_id(struct slice ids, uint32_t id) {
    while (ids.size >= sizeof id) {
        if (slice_equal(slice_take(&ids, sizeof id), slice_make(&id, sizeof id)))
            return true;
    }
    return false;
}

/* A node that could not keep the cluster key must not become a member first. */
static int check_fixed_key(const struct node *n, struct slice ids, struct error *error) {
    g_autoptr(GArray) versions = keyring_list(n->home.folder->keyring);
    for (guint i = 0; ids.data && i < versions->len; i++) {
        const struct master_key *version = &g_array_index(versions, struct master_key, i);
        if (g_str_equal(version->name, CLUSTER_KEY_NAME) && !has_id(ids, version->key.id))
            return error_set(error, EACCES,
                             "this node's keyring is read-only, and lacks version %08x of the "
                             "cluster key. Copy a member's " CLUSTER_KEY_NAME
                             ".key over this node's, and start again; the token still holds.",
                             version->key.id);
    }
    return 0;
}

static int admit(struct proposal *proposal, struct node *n) {
    struct visitor *v = visitor_of(proposal);
    struct error *error = &proposal->outcome.error;
    if (!v->link)
        return 0;
    if (!access_key_agrees(&v->joining.root, &n->identity.root))
        return error_set(
            error, EACCES,
            "TRESTLE_ROOT_ACCESS_KEY_ID and TRESTLE_ROOT_SECRET_ACCESS_KEY are not the "
            "cluster's root key; unset them or give that key");
    int r =
        replica_view(n->replica)->leads ? check_fixed_key(n, v->joining.fixed_key_ids, error) : 0;
    if (r == 0)
        r = replica_add(n->replica, &v->change, v->joining.address, error);
    const struct roster *roster = n->history->applied;
    const struct member *leader = roster_find(roster, replica_view(n->replica)->leader_id);
    if (r == 0) {
        v->admission = (struct join_reply){.identity = n->identity,
                                           .cluster_key = copy_cluster_key(n, &v->arena),
                                           .roster = arena_copy(&v->arena, roster->packed),
                                           .roster_index = roster->index};
        v->admission.identity.node_id = v->change.id;
        v->admission.identity.format_version = format_in_force();
        v->admission.identity.journal = (struct journal_layout){0};
    } else if (r == -EREMOTE && leader) {
        v->admission =
            (struct join_reply){.leader_address = arena_copy(&v->arena, leader->address)};
        error->code = 0;
    } else if (r == -EREMOTE) {
        error_format(error, EREMOTE, "the cluster has no leader");
    }
    return r;
}

static void reply_with_view(struct visitor *v) {
    const struct replica_view *view = replica_view(v->donor->node->replica);
    v->reply.leader_id = view->leader_id;
    v->reply.term = view->term;
}

static int survey(struct proposal *proposal, struct node *n) {
    struct visitor *v = visitor_of(proposal);
    struct bus_span *spans =
        ARENA_NEW(&v->arena, struct bus_span, g_hash_table_size(n->state->buses));
    v->reply.spans = LIST(spans, 0);
    GHashTableIter buses;
    g_hash_table_iter_init(&buses, n->state->buses);
    for (struct bus_state *bus; g_hash_table_iter_next(&buses, NULL, (void **)&bus);) {
        const struct bus_log *log = bus->resource->log;
        spans[v->reply.spans.count++] =
            (struct bus_span){true, log->bus, {log->kept_offset, log->end_offset}};
    }
    reply_with_view(v);
    return 0;
}

/* A snapshot is a checkpoint from after the journal was first held for the visitor. */
static int open_snapshot(struct proposal *proposal, struct node *n) {
    struct visitor *v = visitor_of(proposal);
    uint64_t *held_index = &v->question.end;
    if (n->history->applied_index < v->question.first)
        return error_set(&proposal->outcome.error, ESTALE, "it is behind too");
    if (!*held_index)
        replica_hold_for(n->replica, v->node_id);
    if (!snapshot_is_ready(n, held_index))
        return -EAGAIN;
    snapshot_close(&v->snapshot);
    snapshot_open(&v->snapshot, n);
    checkpoint_record_get(n->home.store, v->snapshot.txn, &v->arena, &v->reply.checkpoint);
    v->reply.spans = snapshot_list_spans(v->snapshot.txn, &v->arena);
    reply_with_view(v);
    return 0;
}

static int read_excerpt(struct visitor *v, struct error *error) {
    const struct fetch_question *q = &v->question;
    g_autoptr(Resource) bus = catalog_find_number(v->donor->node->state->catalog, q->bus);
    uint64_t end = bus && resource_owns_log(bus) ? MIN(q->end, bus->log->end_offset) : 0;
    if (q->first >= end)
        return error_set(error, ERANGE, "it does not have offset %" PRIu64 " of bus %" PRIu64,
                         q->first, q->bus);
    v->excerpt.size = 0;
    int r = excerpt_read(bus->log, q->first, end, SNAPSHOT_PIECE_BYTES, &v->excerpt, error);
    v->reply.excerpt = buffer_slice(&v->excerpt);
    return r;
}

static int read_rows(struct visitor *v, struct error *error) {
    struct store_key first;
    if (!v->snapshot.txn || v->question.key.size != sizeof first)
        return error_set(error, EPROTO, "no snapshot is open");
    memcpy(&first, v->question.key.data, sizeof first);
    v->reply.rows = snapshot_read_rows(&v->snapshot, first, &v->arena);
    return 0;
}

static void run_answer(struct task *task) {
    answer(CONTAINER_OF(task, struct proposal, task));
}

static void run_read(struct task *task) {
    struct visitor *v = CONTAINER_OF(task, struct visitor, proposal.task);
    (v->kind == MESSAGE_EXCERPT ? read_excerpt : read_rows)(v, &v->proposal.outcome.error);
    task->run = run_answer;
    loop_post(v->proposal.loop, task);
}

static bool take_question(struct visitor *v, enum message_kind kind, struct slice body) {
    bool joins = link_hello(v->link)->purpose == PURPOSE_JOIN;
    if (v->is_busy || joins != (kind == MESSAGE_JOIN) || kind < MESSAGE_JOIN || kind > MESSAGE_ROWS)
        return false;
    arena_free(&v->arena);
    v->kind = kind;
    v->change = (struct replica_change){0};
    v->joining = (struct join_question){0};
    v->question = (struct fetch_question){0};
    v->reply = (struct fetch_reply){0};
    v->proposal = (struct proposal){.loop = committer_loop(v->donor->committer), .on_done = answer};
    return shape_from_msgpack(joins ? &shape_join_question : &shape_fetch_question,
                              arena_copy(&v->arena, body), &v->arena,
                              joins ? (void *)&v->joining : &v->question) == 0 &&
           (!joins ||
            (v->joining.address.size > 0 && v->joining.address.size <= ADDRESS_BYTES_MAX));
}

static bool is_filling_disk(const struct visitor *v) {
    return !committer_has_disk_room(v->donor->committer) && snapshot_has_grown_store(&v->snapshot);
}

static void on_question(void *context, struct link *link, enum message_kind kind,
                        struct slice body) {
    struct visitor *v = context;
    struct donor *d = v->donor;
    if (!take_question(v, kind, body)) {
        send_away(v);
        return;
    }
    v->is_busy = true;
    v->is_catching_up |= kind == MESSAGE_SURVEY;
    report_fed(d);
    if (kind != MESSAGE_JOIN && replica_was_removed(d->node->replica, v->node_id)) {
        error_format(&v->proposal.outcome.error, EIDRM, "this node was removed from its cluster");
        answer(&v->proposal);
    } else if (is_filling_disk(v)) {
        error_format(&v->proposal.outcome.error, ENOSPC, "its disk is full");
        answer(&v->proposal);
    } else if (kind == MESSAGE_EXCERPT || kind == MESSAGE_ROWS) {
        v->proposal.task.run = run_read;
        loop_post(&d->reading, &v->proposal.task);
    } else {
        committer_steer(d->committer, &v->proposal,
                        kind == MESSAGE_JOIN     ? admit
                        : kind == MESSAGE_SURVEY ? survey
                                                 : open_snapshot);
    }
}

static void on_left(void *context, struct link *link, const struct error *cause) {
    send_away(context);
}

void donor_welcome(struct donor *d, struct link *link) {
    if (d->is_stopping || d->visitors.length == VISITORS_MAX) {
        link_close(link);
        return;
    }
    struct visitor *v = g_new(struct visitor, 1);
    *v = (struct visitor){
        .donor = d, .link = link, .place.data = v, .node_id = link_hello(link)->from};
    g_queue_push_tail_link(&d->visitors, &v->place);
    link_set_owner(link, &(struct link_owner){NULL, on_question, on_left, v, SILENCE_MS_MAX});
}

struct donor *donor_start(struct node *node, struct committer *committer) {
    struct donor *d = g_new0(struct donor, 1);
    d->node = node;
    d->committer = committer;
    loop_init(&d->reading);
    loop_start(&d->reading, "donor");
    return d;
}

static void send_all_away(void *argument) {
    struct donor *d = argument;
    d->is_stopping = true;
    for (GList *place = d->visitors.head, *next; place; place = next) {
        next = place->next;
        send_away(place->data);
    }
}

void donor_stop(struct donor *d) {
    loop_call(committer_loop(d->committer), send_all_away, d);
    loop_finish(&d->reading);
}

void donor_free(struct donor *d) {
    ASSERT(d->visitors.length == 0);
    g_free(d);
}
