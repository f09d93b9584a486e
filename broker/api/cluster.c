/* The cluster's status, join tokens, and changes of members and leader. */
#include "broker/api/cluster.h"

#include "base/clock.h"
#include "base/text.h"
#include "broker/api/dispatch.h"
#include "broker/api/handlers.h"

static struct call *call_of(struct proposal *proposal) {
    return CONTAINER_OF(proposal, struct call, proposal);
}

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
    node.is_ready = NUMBER(status.is_ready != 0);
    node.has_disk_room = NUMBER(status.report.has_disk_room != 0);
    node.free_bytes = NUMBER((int64_t)status.report.free_bytes);
    node.disk_bytes = NUMBER((int64_t)status.report.disk_bytes);
    node.locked_count = NUMBER((int64_t)status.report.locked_count);
    node.journal_index = NUMBER((int64_t)status.last_index);
    node.applied_index = NUMBER((int64_t)status.applied_index);
    node.damaged_blocks = NUMBER((int64_t)status.report.damaged_count);
    node.damage = describe_damage(n, &status.report.damage, arena);
    return node;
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
    return (struct cluster_view){
        .cluster_id = slice_from_string(id),
        .node_id = NUMBER((int64_t)n->membership.node_id),
        .leader_id = {seen->leader_id != 0, (int64_t)seen->leader_id},
        .term = NUMBER((int64_t)seen->term),
        .nodes = LIST(nodes, count),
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

const struct handler cluster_handlers[] = {
    {&operation_describe_cluster, describe_cluster, RUNS_EVEN_CUT_OFF, FOR_ROOT, DESCRIBES},
    {&operation_create_join_token, create_join_token, RUNS_CAUGHT_UP, FOR_ROOT},
    {&operation_remove_node, change_cluster, RUNS_ON_LEADER_ONCE, FOR_ROOT},
    {&operation_transfer_leadership, change_cluster, RUNS_ON_LEADER_ONCE, FOR_ROOT},
    {0},
};
