/* What can be wrong with a node, as the leader sees it. */
#include <inttypes.h>

#include "broker/api/doctor.h"

/* A disk is low when it is under both. deploy/prometheus/alerts.yml has the same bounds. */
#define LOW_DISK_SHARE 10
#define LOW_DISK_BYTES ((int64_t)MiB * 20 * 1024)
#define BEHIND_ENTRIES 50000

#define STATUS SLICE("trestle cluster status")

static void examine_disk(struct doctor *d, const struct cluster_node *node) {
    int64_t free_bytes = node->free_bytes.value;
    if (node->has_disk_room.value &&
        free_bytes >= MIN(node->disk_bytes.value / LOW_DISK_SHARE, LOW_DISK_BYTES))
        return;
    g_autofree char *left = g_format_size_full(free_bytes, G_FORMAT_SIZE_IEC_UNITS);
    g_autofree char *size = g_format_size_full(node->disk_bytes.value, G_FORMAT_SIZE_IEC_UNITS);
    doctor_find(d, FINDING_LOW_DISK, SLICE("trestle bus list"),
                "Node %" PRId64 " has %s free of %s%s. Enlarge its disk, or shorten the retention "
                "of the largest buses.",
                node->id.value, left, size,
                node->has_disk_room.value ? "" : ", and no room for more events");
}

void doctor_examine_node(struct doctor *d, const struct cluster_node *node) {
    int64_t id = node->id.value;
    if (node->is_fetching.value) {
        doctor_find(d, FINDING_NODE_BEHIND, STATUS,
                    "Node %" PRId64 " is fetching a snapshot, and holds no new events meanwhile.",
                    id);
        return;
    }
    if (!node->is_reachable.value) {
        doctor_find(d, FINDING_NODE_UNREACHABLE, STATUS,
                    "The leader cannot reach node %" PRId64 " at %.*s. Start it again, or if it is "
                    "lost for good, remove it.",
                    id, SLICE_ARGS(node->peer_address));
        return;
    }
    const struct cluster_node *self =
        cluster_find_node(&d->cluster, d->cluster.node_id.value) ?: node;
    int64_t behind = MAX(self->applied_index.value - node->applied_index.value, 0);
    if (!node->is_ready.value || behind >= BEHIND_ENTRIES)
        doctor_find(d, FINDING_NODE_BEHIND, STATUS, "Node %" PRId64 " is %s%s behind the leader.",
                    id, node->is_ready.value ? "" : "not ready, and ",
                    doctor_count(d, behind, "journal entry", "journal entries"));
    examine_disk(d, node);
    if (node->short_share.data)
        doctor_find(d, FINDING_LOW_MEMORY, SLICE("trestle config show"),
                    "Node %" PRId64 " has used up nearly all of its memory's %.*s share. Raise the "
                    "setting memory, and restart it.",
                    id, SLICE_ARGS(node->short_share));
    if (node->damaged_blocks.value > 0)
        doctor_find(d, FINDING_DAMAGED_BLOCKS, STATUS,
                    "Node %" PRId64 " has %s, and has found no good copy yet.", id,
                    doctor_count(d, node->damaged_blocks.value, "damaged block", "damaged blocks"));
    if (node->locked_count.value > 0)
        doctor_find(d, FINDING_KEY_MISSING, SLICE("trestle keyring status"),
                    "Node %" PRId64 " lacks the master key of %s. Copy the key into its keyring, "
                    "and send it SIGHUP.",
                    id,
                    doctor_count(d, node->locked_count.value, "bus or queue", "buses or queues"));
}

void doctor_examine_versions(struct doctor *d) {
    const struct cluster_node *nodes = d->cluster.nodes.items;
    const struct cluster_node *first = NULL;
    bool is_mixed = false;
    AUTO_BUFFER each = {0};
    for (const struct cluster_node *n = nodes; n && n < nodes + d->cluster.nodes.count; n++) {
        if (!n->newest_format.set)
            continue;
        buffer_printf(&each, "%snode %" PRId64 " runs %.*s (up to format %" PRId64 ")",
                      first ? ", " : "", n->id.value, SLICE_ARGS(n->release),
                      n->newest_format.value);
        first = first ?: n;
        is_mixed |= !slice_equal(n->release, first->release) ||
                    n->newest_format.value != first->newest_format.value;
    }
    if (is_mixed)
        doctor_find(d, FINDING_MIXED_VERSIONS, STATUS,
                    "The nodes differ: %.*s. Finish the upgrade, or roll it back.",
                    SLICE_ARGS(buffer_slice(&each)));
    if (d->cluster.pending_format.set)
        doctor_find(d, FINDING_FINALIZE_PENDING, SLICE("trestle cluster finalize"),
                    "Format %" PRId64 " is in force, though %.*s. Finalize the upgrade once you "
                    "will not want to roll it back.",
                    d->cluster.format.value, SLICE_ARGS(buffer_slice(&each)));
}
