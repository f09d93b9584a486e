#include "broker/model/cluster.h"

/* clang-format off */
static const struct shape node_id = INTEGER_OF(.min = 1, .max = INT32_MAX);
static const struct shape lifetime = INTEGER_OF(.min = 1, .max = JOIN_TOKEN_SECONDS_MAX);
static const struct shape token = STRING_OF(.sensitive = true);

static const struct shape damaged_range = STRUCTURE_OF(struct damaged_range,
    OPTIONAL(bus_arn, "EventBusArn", shape_string),
    OPTIONAL(first_sequence_number, "FirstSequenceNumber", shape_string),
    OPTIONAL(last_sequence_number, "LastSequenceNumber", shape_string));
static const struct shape damage = LIST_OF(damaged_range);

static const struct shape node = STRUCTURE_OF(struct cluster_node,
    OPTIONAL(id, "NodeId", shape_integer),
    OPTIONAL(peer_address, "PeerAddress", shape_string),
    OPTIONAL(role, "Role", shape_string),
    OPTIONAL(is_fetching, "FetchingSnapshot", shape_boolean),
    OPTIONAL(is_reachable, "Reachable", shape_boolean),
    OPTIONAL(url, "Url", shape_string),
    OPTIONAL(release, "Version", shape_string),
    OPTIONAL(oldest_format, "OldestFormat", shape_integer),
    OPTIONAL(newest_format, "NewestFormat", shape_integer),
    OPTIONAL(is_ready, "Ready", shape_boolean),
    OPTIONAL(has_disk_room, "HasDiskRoom", shape_boolean),
    OPTIONAL(free_bytes, "DiskFreeBytes", shape_integer),
    OPTIONAL(disk_bytes, "DiskBytes", shape_integer),
    OPTIONAL(locked_count, "LockedResources", shape_integer),
    OPTIONAL(short_share, "ShortMemoryShare", shape_string),
    OPTIONAL(journal_index, "JournalIndex", shape_integer),
    OPTIONAL(applied_index, "AppliedIndex", shape_integer),
    OPTIONAL(damaged_blocks, "DamagedBlocks", shape_integer),
    OPTIONAL(damage, "Damage", damage));
static const struct shape nodes = LIST_OF(node);

static const struct shape view = STRUCTURE_OF(struct cluster_view,
    OPTIONAL(cluster_id, "ClusterId", shape_string),
    OPTIONAL(node_id, "NodeId", shape_integer),
    OPTIONAL(leader_id, "LeaderId", shape_integer),
    OPTIONAL(term, "Term", shape_integer),
    OPTIONAL(format, "Format", shape_integer),
    OPTIONAL(pending_format, "PendingFormat", shape_integer),
    OPTIONAL(nodes, "Nodes", nodes));

static const struct shape finalized = STRUCTURE_OF(struct finalize_reply,
    OPTIONAL(previous_format, "PreviousFormat", shape_integer),
    OPTIONAL(format, "Format", shape_integer));

static const struct shape token_request = STRUCTURE_OF(struct join_token_request,
    OPTIONAL(lifetime_s, "LifetimeSeconds", lifetime));
static const struct shape token_reply = STRUCTURE_OF(struct join_token_reply,
    OPTIONAL(token, "Token", token),
    OPTIONAL(expires_ms, "ExpirationTime", shape_timestamp));

static const struct shape one_node = STRUCTURE_OF(struct node_choice,
    REQUIRED(node_id, "NodeId", node_id));
static const struct shape any_node = STRUCTURE_OF(struct node_choice,
    OPTIONAL(node_id, "NodeId", node_id));

const struct operation operation_describe_cluster =
    {SERVICE_TRESTLE, "DescribeCluster", &shape_opaque, &view};
const struct operation operation_create_join_token =
    {SERVICE_TRESTLE, "CreateJoinToken", &token_request, &token_reply};
const struct operation operation_remove_node =
    {SERVICE_TRESTLE, "RemoveNode", &one_node, &shape_opaque};
const struct operation operation_transfer_leadership =
    {SERVICE_TRESTLE, "TransferLeadership", &any_node, &any_node};
const struct operation operation_finalize_upgrade =
    {SERVICE_TRESTLE, "FinalizeUpgrade", &shape_opaque, &finalized};
/* clang-format on */
