/* The commit loop's life, and the order of things in a turn. */
#include "base/log.h"
#include "broker/commit/audit_tray.h"
#include "broker/commit/committer_parts.h"
#include "replication/dialogue.h"
#include "storage/format.h"

#define TICK_MS 50
#define STALL_MS SECOND_MS
#define PATIENCE_MS_MIN (3 * SECOND_MS)

static void apply(void *context, struct slice command) {
    struct committer *c = context;
    c->has_published |= command_publishes((const struct command_header *)command.data);
    c->stamp_seen_ms = c->now_ms;
    proposals_apply(c, command);
    upkeep_note_applied(c, command.size);
}

static void follow_lead(struct committer *c) {
    uint64_t term = c->view->leads ? c->view->term : 0;
    if (term == c->led_term)
        return;
    if (c->led_term)
        c->options.on_lead(c->options.context, 0);
    c->led_term = term;
    if (!term)
        return;
    /* It has applied every earlier leader's stamps. */
    c->admission.clock = (struct stamp_clock){c->node->state->stamp_ms, clock_steady_ms(), false};
    c->options.on_lead(c->options.context, term);
}

/* Lets the other threads know what the replica's turn changed. */
static void share_view(struct committer *c) {
    const struct replica_view *view = c->view;
    struct node *n = c->node;
    c->lease_end_ms = view->lease_end_ms;
    follow_lead(c);
    c->is_alone = view->is_alone;
    n->home.has_copies = n->history->latest->members.count > 1;
    c->ready_until_ms = view->is_ready ? view->in_touch_ms + c->patience_ms : 0;
    if (c->has_published)
        c->options.on_published(c->options.context);
    c->has_published = false;
    if (n->state->has_new_chores && c->led_term)
        c->options.on_chores(c->options.context);
    n->state->has_new_chores = false;

    if (c->roster != n->history->latest) {
        g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&c->roster_lock);
        roster_unref(c->roster);
        c->roster = roster_ref(n->history->latest);
    }
    if ((view->is_ready && !c->has_told_ready) || (view->fate && !c->has_told_fate))
        c->options.on_change(c->options.context);
    c->has_told_ready |= view->is_ready;
    c->has_told_fate |= view->fate != FATE_NONE;
}

static void read_clock(struct committer *c) {
    int64_t now_ms = clock_steady_ms();
    if (now_ms - c->now_ms > STALL_MS)
        c->awake_since_ms = now_ms;
    c->now_ms = now_ms;
}

static void stay_awake(uv_idle_t *unused) {}
static void on_timer(uv_timer_t *timer);

/* After each of the loop's turns, so a group is whatever arrived during the last sync. */
static void take_turn(struct committer *c) {
    int64_t delay_ms;
    do {
        delay_ms = replica_turn(c->node->replica);
        read_clock(c);
        share_view(c);
        loop_dispatch(&c->loop);
        bool is_tick = c->now_ms >= c->tick_due_ms;
        if (is_tick) {
            c->tick_due_ms = c->now_ms + TICK_MS;
            upkeep_tick(c);
        }
        polls_turn(c, is_tick);
        proposals_turn(c);
        relays_turn(c);
        upkeep_consider_checkpoint(c);
    } while (admission_turn(c));
    mesh_flush(c->mesh);

    if (delay_ms == 0 || (!c->view->fate && !history_is_stored(c->node->history)))
        uv_idle_start(&c->more, stay_awake);
    else
        uv_idle_stop(&c->more);
    uv_update_time(&c->loop.uv);
    uv_timer_start(&c->timer, on_timer, CLAMP(c->tick_due_ms - c->now_ms, 1, MAX(delay_ms, 1)), 0);
}

static void on_timer(uv_timer_t *timer) {
    take_turn(CONTAINER_OF(timer, struct committer, timer));
}

static void on_check(uv_check_t *check) {
    take_turn(CONTAINER_OF(check, struct committer, check));
}

static void on_link(void *context, uint64_t id, bool is_up) {
    struct committer *c = context;
    replica_on_link(c->node->replica, id, is_up);
    relays_on_link(c, id);
    if (is_up)
        proposals_on_link(c, id);
}

static void on_refusal(struct committer *c, struct slice body) {
    AUTO_ARENA arena = {0};
    struct failure_message m = {0};
    struct error why;
    if (shape_from_msgpack(&shape_failure_message, body, &arena, &m) < 0)
        return;
    error_format(&why, (int)m.code, "%.*s", SLICE_ARGS(m.text));
    proposals_on_refusal(c, m.id, m.term, &why);
}

static void on_message(void *context, uint64_t id, enum message_kind kind, struct slice body) {
    struct committer *c = context;
    if (kind < MESSAGE_PROPOSAL)
        replica_on_message(c->node->replica, id, kind, body);
    else if (kind == MESSAGE_REFUSAL)
        on_refusal(c, body);
    else if (replica_was_removed(c->node->replica, id) && kind != MESSAGE_RELAY_REPLY)
        return;
    else if (kind == MESSAGE_PROPOSAL)
        admission_on_message(c, id, body);
    else if (kind == MESSAGE_RELAY || kind == MESSAGE_RELAY_REPLY)
        relays_on_message(c, id, kind, body);
}

static void on_visitor(void *context, struct link *link) {
    const struct committer *c = context;
    c->options.on_visitor(c->options.context, link);
}

int committer_new(struct node *node, const struct committer_options *options,
                  struct committer **ret, struct error *error) {
    struct committer *c = g_new0(struct committer, 1);
    c->node = node;
    c->options = *options;
    c->patience_ms = MAX(PATIENCE_MS_MIN, PATIENCE_TIMEOUTS * options->election_timeout_ms);
    c->report = (struct node_report){.has_disk_room = true,
                                     .address = options->peer_address,
                                     .url = options->url,
                                     .release = SLICE(TRESTLE_VERSION),
                                     .oldest_format = formats_known.oldest,
                                     .newest_format = formats_known.newest};
    c->mesh = mesh_new(&(struct mesh_options){&c->loop.uv, &node->membership, c->patience_ms,
                                              on_link, on_message, on_visitor, c});
    int r = replica_start(
        &(struct replica_options){node->history, c->mesh, node->membership.node_id,
                                  options->election_timeout_ms, c->patience_ms,
                                  options->catch_up_memory_bytes, &c->report, apply, c},
        &node->replica, error);
    if (r < 0) {
        mesh_free(c->mesh);
        g_free(c);
        return r;
    }
    c->view = replica_view(node->replica);
    c->roster = roster_ref(node->history->latest);
    g_mutex_init(&c->roster_lock);
    loop_init(&c->loop);
    c->polls = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    proposals_init(c);
    c->audit_tray = audit_tray_new();
    admission_init(&c->admission);
    *ret = c;
    return 0;
}

void committer_start(struct committer *c) {
    if (c->options.peer_listener)
        mesh_listen(c->mesh, c->options.peer_listener);
    uv_idle_init(&c->loop.uv, &c->more);
    uv_check_init(&c->loop.uv, &c->check);
    uv_check_start(&c->check, on_check);
    uv_timer_init(&c->loop.uv, &c->timer);
    uv_timer_start(&c->timer, on_timer, 0, 0);
    c->now_ms = c->awake_since_ms = clock_steady_ms();
    upkeep_start(c);
    loop_start(&c->loop, "commit");
}

struct loop *committer_loop(struct committer *c) {
    return &c->loop;
}

bool committer_is_alone(const struct committer *c) {
    return c->is_alone;
}

bool committer_is_ready(const struct committer *c) {
    return clock_steady_ms() < c->ready_until_ms;
}

bool committer_holds_lease(const struct committer *c) {
    return c->is_alone || clock_steady_ms() < c->lease_end_ms;
}

struct roster *committer_roster(struct committer *c) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&c->roster_lock);
    return roster_ref(c->roster);
}

struct damage_report {
    struct task task;
    struct committer *committer;
    GArray *ranges;
    uint64_t block_count;
};

static void take_damage_report(struct task *task) {
    g_autofree struct damage_report *d = CONTAINER_OF(task, struct damage_report, task);
    struct committer *c = d->committer;
    g_clear_pointer(&c->damage, g_array_unref);
    c->damage = d->ranges;
    c->report.damage = LIST(d->ranges->data, d->ranges->len);
    c->report.damaged_count = d->block_count;
}

void committer_report_damage(struct committer *c, GArray *ranges, uint64_t block_count) {
    struct damage_report *d = g_new(struct damage_report, 1);
    *d = (struct damage_report){{.run = take_damage_report}, c, ranges, block_count};
    loop_post(&c->loop, &d->task);
}

void committer_report_fed(struct committer *c, struct list ids) {
    c->report.fed_ids = ids;
}

void committer_set_retention_grace(struct committer *c, int64_t grace_ms) {
    c->options.retention_grace_ms = grace_ms;
}

bool committer_is_feeding(const struct committer *c) {
    return c->report.fed_ids.count > 0;
}

bool committer_has_disk_room(const struct committer *c) {
    return c->report.has_disk_room;
}

struct look {
    const struct committer *committer;
    struct replica_view view;
};

static void copy_view(void *argument) {
    struct look *look = argument;
    look->view = *look->committer->view;
}

struct replica_view committer_view(struct committer *c) {
    struct look look = {.committer = c};
    loop_call(&c->loop, copy_view, &look);
    return look.view;
}

static void begin_leaving(void *argument) {
    ((struct committer *)argument)->report.is_leaving = true;
    audit_tray_tend(argument, true);
}

void committer_begin_leaving(struct committer *c) {
    loop_call(&c->loop, begin_leaving, c);
}

struct hand_over {
    struct proposal proposal;
    struct replica_change change;
    uv_sem_t done;
};

static int steer_hand_over(struct proposal *p, struct node *n) {
    struct hand_over *h = CONTAINER_OF(p, struct hand_over, proposal);
    /* The others may be stopping too. */
    struct status_message status;
    bool is_anyone_left = false;
    FOR_EACH_MEMBER (m, n->history->latest)
        is_anyone_left |=
            replica_status_of(n->replica, m->id, &status) && !status.report.is_leaving;
    if (!is_anyone_left || clock_steady_ms() > p->due_ms)
        return 0;
    return replica_transfer(n->replica, &h->change, &p->outcome.error);
}

static void on_handed_over(struct proposal *p) {
    uv_sem_post(&CONTAINER_OF(p, struct hand_over, proposal)->done);
}

void committer_hand_over(struct committer *c) {
    struct hand_over h = {.proposal = {.loop = &c->loop,
                                       .on_done = on_handed_over,
                                       .due_ms = clock_steady_ms() + c->patience_ms / 2}};
    uv_sem_init(&h.done, 0);
    committer_steer(c, &h.proposal, steer_hand_over);
    uv_sem_wait(&h.done);
    uv_sem_destroy(&h.done);
}

static void stop_turning(void *argument) {
    struct committer *c = argument;
    c->is_stopping = true;
    proposals_turn(c);
    uv_close((uv_handle_t *)&c->check, NULL);
    uv_close((uv_handle_t *)&c->more, NULL);
    uv_close((uv_handle_t *)&c->timer, NULL);
    mesh_flush(c->mesh);
    mesh_close(c->mesh);
    struct history *h = c->node->history;
    if (!history_is_stored(h))
        history_store(h);
    history_vouch(h);
}

void committer_stop(struct committer *c) {
    loop_call(&c->loop, stop_turning, c);
    upkeep_stop(c);
    loop_finish(&c->loop);
    upkeep_finish(c);

    g_clear_pointer(&c->node->replica, replica_free);
    g_clear_pointer(&c->damage, g_array_unref);
    g_hash_table_unref(c->polls);
    mesh_free(c->mesh);
    admission_free(&c->admission);
    audit_tray_free(c->audit_tray);
    roster_unref(c->roster);
    g_mutex_clear(&c->roster_lock);
    g_free(c);
}
