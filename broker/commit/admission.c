/* The leader's side of a proposal: it refuses what there is no room for, and stamps and submits the
 * rest, as many at a time as one write takes. */
#include "base/budget.h"
#include "broker/commit/committer_parts.h"
#include "broker/commit/quotas.h"
#include "broker/state/command_check.h"
#include "replication/dialogue.h"

/* Publishes leave this share of the journal to progress and deletes. */
#define JOURNAL_SPARE_SHARE 8
/* An index's slots tell apart 2^32 positions, which this much memory cannot reach. */
#define DEDUPLICATION_BYTES_MAX (16384 * MiB)

struct applicant {
    struct submission submission;
    GList link;
};

/* A member that has sent proposals in this term. */
struct sender {
    uint64_t node_id;
    uint64_t first_id;
    uint64_t last_id;
};

void admission_init(struct admission *a) {
    a->senders = g_array_new(false, false, sizeof(struct sender));
    a->group = g_array_new(false, false, sizeof(struct submission));
}

static struct submission take_first(struct admission *a) {
    g_autofree struct applicant *first = g_queue_pop_head_link(&a->waiting)->data;
    budget_give_back(BUDGET_COMMANDS, g_bytes_get_size(first->submission.command));
    return first->submission;
}

/* Their proposers find out by themselves. */
static void drop_waiting(struct admission *a) {
    while (a->waiting.length > 0)
        g_bytes_unref(take_first(a).command);
    g_array_set_size(a->senders, 0);
}

void admission_free(struct admission *a) {
    drop_waiting(a);
    g_array_unref(a->senders);
    g_array_unref(a->group);
}

static void follow_term(struct committer *c) {
    if (c->admission.term != c->view->term)
        drop_waiting(&c->admission);
    c->admission.term = c->view->term;
}

/* No one else looks at a command while it waits here, so it can be stamped in place. */
static struct command_header *header_of(GBytes *command) {
    return (struct command_header *)g_bytes_get_data(command, NULL);
}

static void refuse(struct committer *c, struct submission refused, const struct error *why) {
    uint64_t id = header_of(refused.command)->id;
    g_bytes_unref(refused.command);
    if (refused.from_id == c->node->membership.node_id)
        proposals_on_refusal(c, id, c->view->term, why);
    else
        mesh_send(c->mesh, refused.from_id, MESSAGE_REFUSAL, &shape_failure_message,
                  &(struct failure_message){true, why->code, slice_from_string(why->text), id,
                                            c->view->term});
}

void admission_add(struct committer *c, uint64_t from_id, GBytes *command) {
    follow_term(c);
    /* Other commands are few or small, and are what frees memory. */
    if (header_of(command)->kind == COMMAND_PUBLISH &&
        (budget_is_spent(BUDGET_COMMANDS) || budget_is_exhausted())) {
        budget_count_refusal(budget_is_exhausted() ? BUDGET_RESERVE : BUDGET_COMMANDS);
        refuse(c, (struct submission){command, from_id},
               &(struct error){FAULT_THROTTLING,
                               "The broker cannot keep up. " NOTHING_STORED "; try again later."});
        return;
    }
    budget_take(BUDGET_COMMANDS, g_bytes_get_size(command));
    struct applicant *applicant = g_new(struct applicant, 1);
    *applicant = (struct applicant){{command, from_id}, {.data = applicant}};
    g_queue_push_tail_link(&c->admission.waiting, &applicant->link);
}

static struct sender *find_sender(struct admission *a, uint64_t node_id) {
    for (guint i = 0; i < a->senders->len; i++) {
        if (g_array_index(a->senders, struct sender, i).node_id == node_id)
            return &g_array_index(a->senders, struct sender, i);
    }
    g_array_append_val(a->senders, ((struct sender){.node_id = node_id}));
    return &g_array_index(a->senders, struct sender, a->senders->len - 1);
}

void admission_on_message(struct committer *c, uint64_t from_id, struct slice body) {
    AUTO_ARENA arena = {0};
    struct proposal_message m = {0};
    struct command_header header;
    if (shape_from_msgpack(&shape_proposal_message, body, &arena, &m) < 0 ||
        m.term != c->view->term || m.command.size < sizeof header)
        return;
    memcpy(&header, m.command.data, sizeof header);
    follow_term(c);
    struct sender *sender = find_sender(&c->admission, from_id);
    if (sender->first_id == m.first_id && header.id <= sender->last_id)
        return;
    *sender = (struct sender){from_id, m.first_id, header.id};
    GBytes *command = g_bytes_new(m.command.data, m.command.size);
    if (command_is_readable(slice_from_bytes(command), &c->node->home.vault_key))
        admission_add(c, from_id, command);
    else
        refuse(c, (struct submission){command, from_id},
               &(struct error){FAULT_INTERNAL,
                               "The leader cannot read this node's command. " NOTHING_STORED "."});
}

static bool adds_keys(const struct command_header *header) {
    const struct publish_header *publish = (const void *)(header + 1);
    const struct publish_item *items = (const void *)(publish + 1);
    for (size_t i = 0; i < publish->item_count; i++) {
        if (items[i].flags & ITEM_DEDUPLICATED)
            return true;
    }
    return false;
}

static bool lacks_room_for_keys(void) {
    return budget_is_spent(BUDGET_DEDUPLICATION) ||
           budget_used(BUDGET_DEDUPLICATION) >= DEDUPLICATION_BYTES_MAX;
}

/* 1: the command can join a group of `group_bytes`. 0: it must wait. Negative: it is refused. */
static int admit(const struct committer *c, GBytes *command, size_t group_bytes, bool lacks_room,
                 struct error *error) {
    const struct node *n = c->node;
    bool is_publish = command_publishes(header_of(command));
    size_t spare_bytes =
        is_publish ? journal_capacity(n->journal) / JOURNAL_SPARE_SHARE : REPLICA_RESERVE_BYTES;
    bool fits = history_has_room(
        n->history, group_bytes + journal_entry_bytes(g_bytes_get_size(command)), spare_bytes);
    fits = fits && !(is_publish && upkeep_is_behind(c));
    bool never_fits = !fits && group_bytes == 0 && n->home.folder->stalled_writers > 0;

    if (never_fits || (is_publish && !c->report.has_disk_room))
        return error_set(error, FAULT_THROTTLING,
                         "The broker cannot write to its data folder: %s. " NOTHING_STORED
                         "; try again later.",
                         folder_explain(n->home.folder));
    if (is_publish && lacks_room)
        return error_set(error, FAULT_THROTTLING,
                         "On too many of the cluster's nodes the disk is full. " NOTHING_STORED
                         "; try again later.");
    if (is_publish && lacks_room_for_keys() && adds_keys(header_of(command))) {
        budget_count_refusal(BUDGET_DEDUPLICATION);
        return error_set(error, FAULT_THROTTLING,
                         "The deduplication windows have used up their memory. " NOTHING_STORED
                         "; try again when older keys have expired.");
    }
    return fits;
}

int64_t admission_stamp(struct committer *c) {
    return stamp_clock_read(&c->admission.clock, clock_wall_ms(), clock_steady_ms());
}

bool admission_turn(struct committer *c) {
    struct admission *a = &c->admission;
    follow_term(c);
    guint waited = a->waiting.length;
    if (waited == 0 || !c->view->leads)
        return false;

    int64_t stamp_ms = admission_stamp(c);
    bool may_submit = replica_may_submit(c->node->replica);
    bool lacks_room = replica_lacks_room(c->node->replica);
    size_t group_bytes = 0;
    g_array_set_size(a->group, 0);
    for (const struct applicant *first; (first = g_queue_peek_head(&a->waiting));) {
        struct error why;
        int verdict = admit(c, first->submission.command, group_bytes, lacks_room, &why);
        if (verdict == 0 || (verdict > 0 && !may_submit))
            break;
        struct submission taken = take_first(a);

        if (verdict > 0 && command_publishes(header_of(taken.command)))
            verdict =
                quotas_admit(c->node->state, slice_from_bytes(taken.command), c->now_ms, &why);
        if (verdict < 0) {
            refuse(c, taken, &why);
            continue;
        }
        header_of(taken.command)->stamp_ms = stamp_ms;
        group_bytes += journal_entry_bytes(g_bytes_get_size(taken.command));
        g_array_append_val(a->group, taken);
    }
    if (a->group->len > 0)
        replica_submit(c->node->replica, (const void *)a->group->data, a->group->len);
    return a->waiting.length < waited;
}
