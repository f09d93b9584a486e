/* A command has an id, and is sent to one leader for one term. Its outcome comes from this node's
 * own apply step, which sees the id. Once an entry of a later term has been applied without that,
 * the command never will be, and is sent again. So it is applied at most once, and outlives its
 * leader. */
#include <sodium.h>

#include "broker/commit/committer_parts.h"

/* So that answers to the leader do not wait behind much. */
#define BACKLOG_BYTES_MAX MiB

/* clang-format off */
const struct shape shape_proposal_message = STRUCTURE_OF(struct proposal_message,
    REQUIRED(term, "term", shape_counter),
    REQUIRED(first_id, "first_id", shape_counter),
    REQUIRED(command, "command", shape_blob));
/* clang-format on */

static struct proposal *proposal_of(struct task *task) {
    return CONTAINER_OF(task, struct proposal, task);
}

void proposal_post(struct committer *c, struct proposal *p, void (*run)(struct task *task)) {
    p->committer = c;
    p->outcome.error.code = 0;
    p->task.run = run;
    if (p->travels_in_bulk)
        loop_gather(p->loop, &c->loop, &p->task);
    else
        loop_post(&c->loop, &p->task);
}

void proposal_enqueue(struct proposal *p, GQueue *queue) {
    p->deadline_ms = clock_steady_ms() + MAX(PROPOSAL_MS_MAX, 2 * p->committer->patience_ms);
    p->link = (GList){.data = p};
    g_queue_push_tail_link(queue, &p->link);
}

static void run_on_done(struct task *task) {
    proposal_of(task)->on_done(proposal_of(task));
}

void proposal_hand_back(struct proposal *p) {
    g_clear_pointer(&p->bytes, g_bytes_unref);
    p->task.run = run_on_done;
    if (p->loop == &p->committer->loop)
        p->on_done(p);
    else if (p->travels_in_bulk)
        loop_gather(&p->committer->loop, p->loop, &p->task);
    else
        loop_post(p->loop, &p->task);
}

static bool has_ended(const struct committer *c) {
    return c->is_stopping || c->view->fate;
}

static bool is_out_of_touch(const struct committer *c) {
    /* Slow disks stretch an election, and a request should outlast one. */
    int64_t patience_ms = MAX(c->patience_ms, PATIENCE_TIMEOUTS * c->view->timeout_ms);
    return c->now_ms - MAX(c->view->in_touch_ms, c->awake_since_ms) > patience_ms;
}

bool proposal_is_overdue(const struct proposal *p) {
    const struct committer *c = p->committer;
    if (p->term)
        return has_ended(c) || p->term != c->led_term;
    return has_ended(c) ||
           (!c->view->is_alone && (is_out_of_touch(c) || c->now_ms > p->deadline_ms));
}

void proposal_fail(struct proposal *p, GQueue *queue, bool was_sent) {
    const struct committer *c = p->committer;
    const char *cause = c->view->fate == FATE_BEHIND ? "This node is catching up with its cluster"
                        : has_ended(c)               ? "This node is stopping"
                        : is_out_of_touch(c)
                            ? "This node is out of touch with a majority of its cluster"
                            : "The cluster's leader did not answer";
    error_format(&p->outcome.error, FAULT_UNAVAILABLE, "%s. %s", cause,
                 was_sent ? "The outcome is unknown: the request may yet take effect."
                          : NOTHING_STORED "; try again.");
    g_queue_unlink(queue, &p->link);
    proposal_hand_back(p);
}

/* Those that are bound to a term may stand behind others that are not overdue. */
static void fail_overdue(const struct committer *c, GQueue *queue, bool were_sent) {
    for (GList *link = queue->head, *next; link; link = next) {
        next = link->next;
        const struct proposal *p = link->data;
        if (proposal_is_overdue(p))
            proposal_fail(link->data, queue, were_sent && p != &c->proposals.barrier);
        else if (c->view->is_alone)
            break;
    }
}

void proposals_add(struct committer *c, struct proposal *p) {
    p->committer = c;
    command_seal(&p->command, &c->node->home.vault_key);
    p->id = ((struct command_header *)p->command.data)->id = c->proposals.next_id++;
    p->bytes = g_bytes_new_take(p->command.data, p->command.size);
    p->command = (struct buffer){0};
    proposal_enqueue(p, &c->proposals.held);
}

static void run_proposal(struct task *task) {
    proposals_add(proposal_of(task)->committer, proposal_of(task));
}

void committer_propose(struct committer *c, struct proposal *p) {
    proposal_post(c, p, run_proposal);
}

static void run_reader(struct task *task) {
    proposal_enqueue(proposal_of(task), &proposal_of(task)->committer->proposals.readers);
}

void committer_catch_up(struct committer *c, struct proposal *p) {
    proposal_post(c, p, run_reader);
}

static void run_query(struct task *task) {
    struct proposal *p = proposal_of(task);
    p->read(p, p->committer->node->state);
    proposal_hand_back(p);
}

void committer_query(struct committer *c, struct proposal *p,
                     void (*read)(struct proposal *proposal, struct state *state)) {
    p->read = read;
    proposal_post(c, p, run_query);
}

static void run_steering(struct task *task) {
    proposal_enqueue(proposal_of(task), &proposal_of(task)->committer->proposals.steering);
}

void committer_steer(struct committer *c, struct proposal *p,
                     int (*steer)(struct proposal *proposal, struct node *node)) {
    p->steer = steer;
    proposal_post(c, p, run_steering);
}

static void steer_all(struct committer *c) {
    GQueue *queue = &c->proposals.steering;
    for (GList *link = queue->head, *next; link; link = next) {
        next = link->next;
        struct proposal *p = link->data;
        if (c->is_stopping || c->view->fate == FATE_BEHIND || p->steer(p, c->node) == -EAGAIN) {
            if (has_ended(c) || c->now_ms > p->deadline_ms)
                proposal_fail(p, queue, true);
            continue;
        }
        g_queue_unlink(queue, link);
        proposal_hand_back(p);
    }
}

static void release_readers(GQueue *readers, const struct error *error) {
    for (GList *link; (link = g_queue_pop_head_link(readers));) {
        struct proposal *reader = link->data;
        if (error->code)
            reader->outcome.error = *error;
        proposal_hand_back(reader);
    }
}

static void on_barrier_done(struct proposal *barrier) {
    release_readers(&barrier->committer->proposals.covered, &barrier->outcome.error);
}

static void serve_readers(struct committer *c) {
    struct proposals *ps = &c->proposals;
    if (ps->readers.length > 0 && c->view->is_alone)
        release_readers(&ps->readers, &(struct error){0});
    fail_overdue(c, &ps->readers, false);
    if (ps->readers.length == 0 || ps->covered.length > 0)
        return;
    ps->covered = ps->readers;
    g_queue_init(&ps->readers);
    ps->barrier.outcome.error.code = 0;
    command_write(&ps->barrier.command, COMMAND_BARRIER, NULL);
    proposals_add(c, &ps->barrier);
}

void proposals_init(struct committer *c) {
    struct proposals *ps = &c->proposals;
    randombytes_buf(&ps->first_id, sizeof ps->first_id);
    ps->next_id = ps->first_id = ps->first_id / 2 + 1;
    ps->barrier = (struct proposal){.loop = &c->loop, .on_done = on_barrier_done};
}

static void forward(struct committer *c, const struct proposal *p) {
    const struct proposals *ps = &c->proposals;
    mesh_send(
        c->mesh, ps->sent_to, MESSAGE_PROPOSAL, &shape_proposal_message,
        &(struct proposal_message){true, ps->sent_term, ps->first_id, slice_from_bytes(p->bytes)});
}

static void send_held(struct committer *c) {
    struct proposals *ps = &c->proposals;
    const struct link *link = mesh_link(c->mesh, c->view->leader_id);
    while (ps->held.length > 0 &&
           (c->view->leads || (link && link_backlog(link) < BACKLOG_BYTES_MAX))) {
        struct proposal *p = g_queue_pop_head_link(&ps->held)->data;
        g_queue_push_tail_link(&ps->sent, &p->link);
        ps->sent_to = c->view->leader_id;
        ps->sent_term = c->view->term;
        if (c->view->leads)
            admission_add(c, ps->sent_to, g_bytes_ref(p->bytes));
        else
            forward(c, p);
    }
}

void proposals_turn(struct committer *c) {
    struct proposals *ps = &c->proposals;
    if (c->view->applied_term > ps->sent_term) {
        while (ps->sent.length > 0)
            g_queue_push_head_link(&ps->held, g_queue_pop_tail_link(&ps->sent));
    }
    fail_overdue(c, &ps->sent, true);
    fail_overdue(c, &ps->held, false);
    serve_readers(c);
    send_held(c);
    steer_all(c);
}

/* The leader knows the last id that it took, so these are not doubled. */
void proposals_on_link(struct committer *c, uint64_t id) {
    for (const GList *link = c->proposals.sent.head; link && id == c->proposals.sent_to;
         link = link->next)
        forward(c, link->data);
}

static struct proposal *take_sent(struct proposals *ps, uint64_t id) {
    for (GList *link = id < ps->next_id ? ps->sent.head : NULL; link; link = link->next) {
        struct proposal *p = link->data;
        if (p->id > id)
            break;
        if (p->id == id) {
            g_queue_unlink(&ps->sent, link);
            return p;
        }
    }
    return NULL;
}

void proposals_on_refusal(struct committer *c, uint64_t id, uint64_t term,
                          const struct error *why) {
    struct proposal *p = term == c->proposals.sent_term ? take_sent(&c->proposals, id) : NULL;
    if (p) {
        p->outcome.error = *why;
        proposal_hand_back(p);
    }
}

void proposals_apply(struct committer *c, struct slice command) {
    struct proposal *p =
        take_sent(&c->proposals, ((const struct command_header *)command.data)->id);
    if (p) {
        state_apply(c->node->state, command, &p->outcome);
        proposal_hand_back(p);
        return;
    }
    struct outcome unheard = {0};
    state_apply(c->node->state, command, &unheard);
    g_clear_pointer(&unheard.resource, resource_unref);
}
