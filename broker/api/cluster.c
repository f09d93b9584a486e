/* The cluster's status, join tokens, and changes of members and leader. */
#include "broker/api/cluster.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "broker/api/auditing.h"
#include "broker/api/dispatch.h"
#include "broker/api/handlers.h"

static int steer(struct call *call, void *notes, int (*how)(struct proposal *, struct node *),
                 void (*finish)(struct call *call)) {
    call->notes = notes;
    committer_steer(call->on->api->committer, call_prepare(call, finish), how);
    return 0;
}

static struct slice copy_unless_empty(struct arena *arena, struct slice text) {
    return text.size > 0 ? arena_copy(arena, text) : (struct slice){0};
}

static struct list describe_damage(const struct node *n, const struct list *blocks,
                                   struct arena *arena) {
    struct damaged_range *ranges = ARENA_NEW(arena, struct damaged_range, blocks->count);
    for (size_t i = 0; i < blocks->count; i++) {
        const struct damaged_block *block = (const struct damaged_block *)blocks->items + i;
        const struct bus_state *bus = state_find_bus(n->state, block->bus);
        ranges[i] = (struct damaged_range){
            true, bus ? arena_copy(arena, bus->resource->record.arn) : (struct slice){0},
            sequence_number_text(block->first_offset, arena),
            sequence_number_text(block->end_offset - 1, arena)};
    }
    return LIST(ranges, blocks->count);
}

static bool is_fed(const struct node *n, uint64_t id) {
    FOR_EACH_MEMBER (m, n->history->latest) {
        struct status_message status;
        size_t count =
            replica_status_of(n->replica, m->id, &status) ? status.report.fed_ids.count : 0;
        for (size_t i = 0; i < count; i++) {
            if (((const uint64_t *)status.report.fed_ids.items)[i] == id)
                return true;
        }
    }
    return false;
}

static struct cluster_node describe_member(const struct node *n, const struct member *m,
                                           struct arena *arena) {
    struct status_message status;
    struct cluster_node node = {
        .id = NUMBER((int64_t)m->id),
        .peer_address = copy_unless_empty(arena, m->address),
        .role = m->id == replica_view(n->replica)->leader_id ? SLICE("LEADER")
                : m->is_voter                                ? SLICE("FOLLOWER")
                                                             : SLICE("JOINING"),
        .is_reachable = NUMBER(replica_status_of(n->replica, m->id, &status)),
    };
    node.is_fetching = NUMBER(!node.is_reachable.value && is_fed(n, m->id));
    if (!node.is_reachable.value)
        return node;
    node.url = copy_unless_empty(arena, status.report.url);
    if (status.report.newest_format) {
        node.release = copy_unless_empty(arena, status.report.release);
        node.oldest_format = NUMBER((int64_t)status.report.oldest_format);
        node.newest_format = NUMBER((int64_t)status.report.newest_format);
    }
    node.is_ready = NUMBER(status.is_ready != 0);
    node.has_disk_room = NUMBER(status.report.has_disk_room != 0);
    node.free_bytes = NUMBER((int64_t)status.report.free_bytes);
    node.disk_bytes = NUMBER((int64_t)status.report.disk_bytes);
    node.locked_count = NUMBER((int64_t)status.report.locked_count);
    node.short_share = copy_unless_empty(arena, status.report.short_share);
    node.journal_index = NUMBER((int64_t)status.last_index);
    node.applied_index = NUMBER((int64_t)status.applied_index);
    node.damaged_blocks = NUMBER((int64_t)status.report.damaged_count);
    node.damage = describe_damage(n, &status.report.damage, arena);
    return node;
}

/* The first of those whose newest format is lowest. One that has not told counts as lowest. */
static const struct cluster_node *find_oldest(const struct cluster_node *nodes, size_t count) {
    const struct cluster_node *oldest = nodes;
    for (size_t i = 1; i < count; i++) {
        if (nodes[i].newest_format.value < oldest->newest_format.value)
            oldest = &nodes[i];
    }
    return oldest;
}

struct cluster_view cluster_describe(const struct node *n, struct arena *arena) {
    const struct replica_view *seen = replica_view(n->replica);
    const struct roster *roster = n->history->latest;
    struct cluster_node *nodes = ARENA_NEW(arena, struct cluster_node, roster->members.count);
    size_t count = 0;
    FOR_EACH_MEMBER (m, roster)
        nodes[count++] = describe_member(n, m, arena);
    char *id = arena_alloc(arena, 2 * CLUSTER_ID_BYTES + 1);
    text_write_hex(id, n->identity.cluster_id);
    int64_t common_format = find_oldest(nodes, count)->newest_format.value;
    return (struct cluster_view){
        .cluster_id = slice_from_string(id),
        .node_id = NUMBER((int64_t)n->membership.node_id),
        .leader_id = {seen->leader_id != 0, (int64_t)seen->leader_id},
        .term = NUMBER((int64_t)seen->term),
        .nodes = LIST(nodes, count),
        .format = NUMBER(n->state->format),
        .pending_format =
            common_format > n->state->format ? NUMBER(common_format) : (struct number){0},
    };
}

static int look_at_cluster(struct proposal *proposal, struct node *n) {
    struct call *call = call_of(proposal);
    *(struct cluster_view *)call->notes = cluster_describe(n, &call->arena);
    return 0;
}

static int describe_cluster(struct call *call) {
    return steer(call, ARENA_NEW(&call->arena, struct cluster_view, 1), look_at_cluster,
                 call_reply_with_notes);
}

static int issue_token(struct proposal *proposal, struct node *n) {
    struct call *call = call_of(proposal);
    struct join_token_reply *reply = call->notes;
    reply->token =
        token_issue(&n->membership, n->history->latest, reply->expires_ms.value, &call->arena);
    if (!reply->token.data)
        return call_refuse(call, "No other node can reach this one; restart it with --peer-listen");
    return 0;
}

static int create_join_token(struct call *call) {
    const struct join_token_request *in = call->input;
    struct join_token_reply *reply = ARENA_NEW(&call->arena, struct join_token_reply, 1);
    reply->expires_ms =
        NUMBER(clock_wall_ms() + number_or(in->lifetime_s, JOIN_TOKEN_SECONDS_DEFAULT) * SECOND_MS);
    return steer(call, reply, issue_token, call_reply_with_notes);
}

/* A node that has lost the lead passes the call on. */
static int note_if_deposed(struct proposal *proposal, int result) {
    if (result == -EREMOTE) {
        proposal->outcome.error.code = 0;
        call_of(proposal)->notes = NULL;
    }
    return result;
}

static int steer_removal(struct proposal *p, struct node *n) {
    return note_if_deposed(p, replica_remove(n->replica, call_of(p)->notes, &p->outcome.error));
}

static int steer_transfer(struct proposal *p, struct node *n) {
    return note_if_deposed(p, replica_transfer(n->replica, call_of(p)->notes, &p->outcome.error));
}

static void finish_change(struct call *call) {
    const struct replica_change *change = call->notes;
    if (change)
        call_reply(call, &(struct node_choice){true, NUMBER((int64_t)change->id)});
    else
        dispatch_to_leader(call);
}

static int change_cluster(struct call *call) {
    const struct node_choice *in = call->input;
    struct replica_change *change = ARENA_NEW(&call->arena, struct replica_change, 1);
    change->id = number_or(in->node_id, 0);
    return steer(call, change,
                 call->operation == &operation_remove_node ? steer_removal : steer_transfer,
                 finish_change);
}

static int plan_finalizing(struct proposal *proposal, struct node *n) {
    struct call *call = call_of(proposal);
    struct cluster_view view = cluster_describe(n, &call->arena);
    const struct cluster_node *nodes = view.nodes.items;
    const struct cluster_node *oldest = find_oldest(nodes, view.nodes.count);
    if (!oldest->newest_format.set)
        return call_refuse(call,
                           "Node %" PRId64 " at %.*s %s, so its formats are unknown. Wait until it "
                           "is ready, or remove it.",
                           oldest->id.value, SLICE_ARGS(oldest->peer_address),
                           oldest->is_reachable.value ? "has not reported yet"
                                                      : "is not reachable");
    for (size_t i = 0; i < view.nodes.count && !view.pending_format.set; i++) {
        if (nodes[i].newest_format.value > view.format.value)
            return call_refuse(call,
                               "Node %" PRId64 " at %.*s runs Trestle %.*s, which reads only up to "
                               "format %" PRId64 ". Upgrade it first.",
                               oldest->id.value, SLICE_ARGS(oldest->peer_address),
                               SLICE_ARGS(oldest->release), oldest->newest_format.value);
    }
    *(struct finalize_reply *)call->notes = (struct finalize_reply){
        true, view.format, NUMBER(number_or(view.pending_format, view.format.value))};
    return 0;
}

static void commit_finalizing(struct call *call) {
    int64_t format = ((const struct finalize_reply *)call->notes)->format.value;
    struct buffer *command = &call->proposal.command;
    command_write(command, COMMAND_FINALIZE, &(struct finalize_command){true, format});
    call_attach_record(call);
    ((struct command_header *)command->data)->version = format;
    call_propose(call, call_reply_with_notes);
}

static int finalize_upgrade(struct call *call) {
    return steer(call, ARENA_NEW(&call->arena, struct finalize_reply, 1), plan_finalizing,
                 commit_finalizing);
}

const struct handler cluster_handlers[] = {
    {&operation_describe_cluster, describe_cluster, RUNS_EVEN_CUT_OFF, FOR_ROOT, DESCRIBES},
    {&operation_create_join_token, create_join_token, RUNS_CAUGHT_UP, FOR_ROOT},
    {&operation_remove_node, change_cluster, RUNS_ON_LEADER_ONCE, FOR_ROOT},
    {&operation_transfer_leadership, change_cluster, RUNS_ON_LEADER_ONCE, FOR_ROOT},
    {&operation_finalize_upgrade, finalize_upgrade, RUNS_ON_LEADER, FOR_ROOT},
    {0},
};
