/* A call finds its backup's hold on the commit thread, and reads on libuv's thread pool. One whose
 * hold is not on this node is passed to the leader. */
#include <sodium.h>

#include "base/clock.h"
#include "broker/api/dispatch.h"
#include "broker/api/handlers.h"
#include "broker/commit/backup_holds.h"
#include "broker/commit/backup_summary.h"
#include "storage/excerpt.h"
#include "storage/log_reader.h"

_Static_assert(BACKUP_PUBLIC_KEY_BYTES == crypto_box_PUBLICKEYBYTES, "it is a sealed box's");

struct errand {
    struct call *call;
    uint64_t wanted_index;
    bool is_for_leader;
    struct backup_hold *hold;
    int (*read)(struct errand *e); /* It fails by the call's error. May be NULL. */
    uv_work_t work;
    struct buffer bytes;
    union {
        struct start_backup_reply started;
        struct read_backup_reply piece;
    } reply;
};

static struct errand *errand_of(struct proposal *proposal) {
    return call_of(proposal)->notes;
}

static void run_read(uv_work_t *work) {
    struct errand *e = CONTAINER_OF(work, struct errand, work);
    (void)e->read(e);
    e->hold->is_in_use = false;
}

static void after_read(uv_work_t *work, int status) {
    struct errand *e = CONTAINER_OF(work, struct errand, work);
    AUTO_BUFFER bytes = e->bytes;
    if (e->call->error->code)
        call_fail(e->call);
    else
        call_reply(e->call, &e->reply);
}

static void go_on(struct call *call) {
    struct errand *e = call->notes;
    if (e->is_for_leader)
        dispatch_to_leader(call);
    else if (e->read)
        uv_queue_work(&call->on->loop->uv, &e->work, run_read, after_read);
    else
        call_reply_empty(call);
}

static int begin(struct call *call, int (*steer)(struct proposal *, struct node *),
                 int (*read)(struct errand *)) {
    struct errand *e = call->notes = ARENA_NEW(&call->arena, struct errand, 1);
    e->call = call;
    e->read = read;
    committer_steer(call->on->api->committer, call_prepare(call, go_on), steer);
    return 0;
}

static bool may_pass_on(const struct errand *e, const struct node *n) {
    return !replica_view(n->replica)->leads && !e->call->relay;
}

static int take_hold(struct proposal *proposal, struct node *n) {
    struct errand *e = errand_of(proposal);
    const struct start_backup_request *in = e->call->input;
    e->is_for_leader = in->on_leader.value && !e->wanted_index && may_pass_on(e, n);
    int64_t patience_ms = number_or(in->idle_s, BACKUP_IDLE_SECONDS_DEFAULT) * SECOND_MS;
    return e->is_for_leader
               ? 0
               : backup_hold_take(n, patience_ms, &e->wanted_index, &e->hold, e->call->error);
}

/* Whether the last record that the client knows is newer here. In doubt, it is. */
static bool is_newer_here(const struct snapshot *s, const struct known_end *known) {
    struct extent extent;
    if (!extent_find(s->txn, known->bus, known->end_offset - 1, &extent) ||
        extent.bounds.first_ms > known->last_ms)
        return true;
    if (extent.bounds.last_ms <= known->last_ms)
        return false;
    g_autoptr(Resource) bus = catalog_find_number(s->node->state->catalog, known->bus);
    if (!bus)
        return true;
    AUTO_READER reader = log_reader_at(bus->log, known->end_offset - 1);
    return log_reader_next(&reader, &(struct error){0}) <= 0 ||
           reader.record.time_ms > known->last_ms;
}

/* A node put back to an older copy of its folder gives the same offsets to later events. */
static bool has_forked(const struct snapshot *s, const struct list *spans, struct slice ends) {
    for (struct known_end known; ends.size > 0;) {
        memcpy(&known, slice_take(&ends, sizeof known).data, sizeof known);
        const struct bus_span *span = snapshot_find_span(spans, known.bus);
        if (span && known.end_offset > span->bounds.kept_offset && is_newer_here(s, &known))
            return true;
    }
    return false;
}

static int read_summary(struct errand *e) {
    const struct start_backup_request *in = e->call->input;
    struct arena *arena = &e->call->arena;
    struct backup_summary summary = backup_summarize(&e->hold->snapshot, arena);
    shape_to_msgpack(&shape_backup_summary, &summary, &e->bytes);
    size_t size = e->bytes.size + crypto_box_SEALBYTES;
    uint8_t *sealed = arena_alloc(arena, size);
    if (crypto_box_seal(sealed, (const uint8_t *)e->bytes.data, e->bytes.size,
                        (const uint8_t *)in->public_key.data) != 0) {
        e->hold->is_finished = true;
        return call_refuse(e->call, "PublicKey is too weak to seal anything to");
    }
    e->reply.started = (struct start_backup_reply){
        true, arena_copy(arena, slice_make(e->hold->id, sizeof e->hold->id)),
        slice_make(sealed, size),
        NUMBER(has_forked(&e->hold->snapshot, &summary.spans, in->known_ends))};
    return 0;
}

/* A backup has every secret, root's key among them, so a wildcard is not enough for it. */
static int check_named(struct call *call) {
    if (!call->caller.policy)
        return 0;
    policy_keep_explicit(&call->permit.own, call->permit.question.action);
    int r = permit_check_again(&call->permit, call->error);
    if (r < 0)
        g_strlcat(call->error->text, " by its full name", sizeof call->error->text);
    return r;
}

static int start_backup(struct call *call) {
    const struct start_backup_request *in = call->input;
    int r = check_named(call);
    if (r == 0 && in->public_key.size != BACKUP_PUBLIC_KEY_BYTES)
        return call_refuse(call, "PublicKey must have %d bytes", BACKUP_PUBLIC_KEY_BYTES);
    if (r == 0 && in->known_ends.size % sizeof(struct known_end) != 0)
        return call_refuse(call, "KnownEnds must have %zu bytes for each log",
                           sizeof(struct known_end));
    return r ?: begin(call, take_hold, read_summary);
}

static struct backup_hold *find_hold(struct errand *e, const struct node *n) {
    const struct read_backup_request *in = e->call->input;
    e->hold = backup_hold_find(n, in->id);
    e->is_for_leader = !e->hold && may_pass_on(e, n);
    return e->hold;
}

static int use_hold(struct proposal *proposal, struct node *n) {
    struct errand *e = errand_of(proposal);
    if (!find_hold(e, n))
        return e->is_for_leader
                   ? 0
                   : error_set(
                         e->call->error, FAULT_NOT_FOUND,
                         "No such backup is under way here. A node gives one up when it "
                         "stops, when its disk is nearly full, and when its client goes silent.");
    if (e->hold->is_in_use)
        return -EAGAIN;
    e->hold->is_in_use = true;
    e->hold->used_ms = clock_steady_ms();
    return 0;
}

static int read_blocks(struct errand *e) {
    const struct read_backup_request *in = e->call->input;
    const struct snapshot *s = &e->hold->snapshot;
    const struct log_home *home = &s->node->home;
    struct error cause;
    int r = excerpt_read_stored(home, s->txn, in->bus.value, in->first.value, in->end.value,
                                SNAPSHOT_PIECE_BYTES, &e->bytes, &cause);
    e->reply.piece.data = buffer_slice(&e->bytes);
    if (r == 0 || r == -ERANGE)
        return r == 0 ? 0 : call_refuse(e->call, "In this backup, %s", cause.text);
    /* With peers, a repair has been asked for. */
    error_format(e->call->error, home->has_copies ? FAULT_UNAVAILABLE : FAULT_INVALID_STATE,
                 "On the broker, %s", cause.text);
    return r;
}

static int read_rows(struct errand *e) {
    const struct read_backup_request *in = e->call->input;
    struct store_key first = snapshot_rows().first;
    if (in->key.data)
        memcpy(&first, in->key.data, sizeof first);
    struct row_page page = {true, snapshot_read_rows(&e->hold->snapshot, first, &e->call->arena)};
    shape_to_msgpack(&shape_row_page, &page, &e->bytes);
    e->reply.piece.data = buffer_slice(&e->bytes);
    return 0;
}

static int read_backup(struct call *call) {
    const struct read_backup_request *in = call->input;
    if (in->bus.set ? in->key.data || !in->first.set || in->first.value >= in->end.value
                    : in->first.set || in->end.set)
        return call_refuse(call, "Give either Log with a FirstOffset below its EndOffset, or none "
                                 "of them and perhaps FirstKey");
    if (in->key.data && in->key.size != sizeof(struct store_key))
        return call_refuse(call, "FirstKey must have %zu bytes", sizeof(struct store_key));
    return call_reserve_reply(call, SNAPSHOT_PIECE_BYTES)
               ?: begin(call, use_hold, in->bus.set ? read_blocks : read_rows);
}

static int drop_hold(struct proposal *proposal, struct node *n) {
    struct backup_hold *hold = find_hold(errand_of(proposal), n);
    if (hold)
        hold->is_finished = true;
    backup_holds_tend(n);
    return 0;
}

static int finish_backup(struct call *call) {
    return begin(call, drop_hold, NULL);
}

const struct handler backup_handlers[] = {
    {&operation_start_backup, start_backup, RUNS_CAUGHT_UP, FOR_ROOT, REVEALS},
    {&operation_read_backup, read_backup, RUNS_CAUGHT_UP, FOR_ROOT, CARRIES_EVENTS},
    {&operation_finish_backup, finish_backup, RUNS_CAUGHT_UP, FOR_ROOT, REVEALS},
    {0},
};
