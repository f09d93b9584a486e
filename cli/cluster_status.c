/* The nodes of a cluster, what is wrong with them, and what to do about it. */
#include <inttypes.h>

#include "broker/model/cluster.h"
#include "cli/cluster.h"
#include "cli/report.h"
#include "cli/session.h"

static const struct cluster_node *node_at(const struct cluster_view *view, size_t i) {
    return (struct cluster_node *)view->nodes.items + i;
}

static struct slice state_text(const struct cluster_node *node) {
    if (!node->is_reachable.value)
        return node->is_fetching.value ? SLICE("CATCHING UP") : SLICE("UNREACHABLE");
    return node->is_ready.value ? SLICE("READY") : SLICE("NOT READY");
}

static struct slice index_text(struct session *s, struct number index) {
    return index.set ? report_count(&s->arena, index.value) : SLICE("-");
}

static struct slice formats_text(struct session *s, const struct cluster_node *node) {
    int64_t oldest = node->oldest_format.value;
    if (oldest == node->newest_format.value)
        return index_text(s, node->newest_format);
    return arena_printf(&s->arena, "%" PRId64 "-%" PRId64, oldest, node->newest_format.value);
}

static void print_nodes(struct session *s, const struct cluster_view *view) {
    AUTO_TABLE table = {0};
    REPORT_ROW(&table, SLICE("NODE"), SLICE("ROLE"), SLICE("STATE"), SLICE("VERSION"),
               SLICE("FORMATS"), SLICE("JOURNAL"), SLICE("APPLIED"), SLICE("PEER ADDRESS"),
               SLICE("URL"));
    for (size_t i = 0; i < view->nodes.count; i++) {
        const struct cluster_node *node = node_at(view, i);
        REPORT_ROW(&table, report_count(&s->arena, node->id.value), node->role, state_text(node),
                   slice_or(node->release, SLICE("-")), formats_text(s, node),
                   index_text(s, node->journal_index), index_text(s, node->applied_index),
                   slice_or(node->peer_address, SLICE("-")), slice_or(node->url, SLICE("-")));
    }
    report_print_table(&table);
}

/* Prints a line about a problem. A gap sets the first apart from the table. */
#define PROBLEM(any_yet, ...)                                                                      \
    do {                                                                                           \
        if (!*(any_yet))                                                                           \
            report_print_gap();                                                                    \
        *(any_yet) = true;                                                                         \
        report_print_line(__VA_ARGS__);                                                            \
    } while (0)

static void print_majority(const struct cluster_view *view, bool *any_yet) {
    size_t voters = 0;
    size_t reachable = 0;
    for (size_t i = 0; i < view->nodes.count; i++) {
        const struct cluster_node *node = node_at(view, i);
        bool votes = !slice_is(node->role, "JOINING");
        voters += votes;
        reachable += votes && node->is_reachable.value;
    }
    size_t majority = voters / 2 + 1;
    if (reachable < majority) {
        PROBLEM(any_yet,
                "No majority: node %" PRId64 " reaches %zu of %zu voters, and %zu are needed.",
                view->node_id.value, reachable, voters, majority);
        report_print_line("Bring the others back, or if they are lost for good, see: "
                          "trestle cluster recover --help");
    } else if (!view->leader_id.set) {
        PROBLEM(any_yet, "There is no leader at the moment.");
    } else if (reachable == majority && reachable < voters) {
        PROBLEM(any_yet, "Only %zu of %zu voters are reachable. Losing one more stops the cluster.",
                reachable, voters);
    }
}

static void print_disk(const struct cluster_node *node, bool *any_yet) {
    int64_t id = node->id.value;
    if (node->has_disk_room.set && !node->has_disk_room.value)
        PROBLEM(any_yet, "Node %" PRId64 " has no room on its disk.", id);
    int64_t blocks = node->damaged_blocks.value;
    if (blocks == 0)
        return;
    PROBLEM(any_yet,
            "Node %" PRId64 " has %" PRId64 " damaged block%s, and no good copy yet of%s:", id,
            blocks, blocks == 1 ? "" : "s",
            blocks > (int64_t)node->damage.count ? ", among others" : "");
    for (size_t i = 0; i < node->damage.count; i++) {
        const struct damaged_range *range = (struct damaged_range *)node->damage.items + i;
        report_print_line("  sequence numbers %.*s to %.*s of %.*s",
                          SLICE_ARGS(range->first_sequence_number),
                          SLICE_ARGS(range->last_sequence_number), SLICE_ARGS(range->bus_arn));
    }
}

static void print_view(struct session *s, const struct cluster_view *view) {
    report_print_line(
        "Cluster %.*s in term %" PRId64 " and format %" PRId64 ", as node %" PRId64 " sees it",
        SLICE_ARGS(view->cluster_id), view->term.value, view->format.value, view->node_id.value);
    report_print_gap();
    print_nodes(s, view);
    bool any_yet = false;
    print_majority(view, &any_yet);
    for (size_t i = 0; i < view->nodes.count; i++)
        print_disk(node_at(view, i), &any_yet);
    if (view->pending_format.set)
        PROBLEM(&any_yet,
                "Every node has format %" PRId64 ". To end the upgrade for good, run: "
                "trestle cluster finalize",
                view->pending_format.value);
}

int cluster_status(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const struct option_row options[] = {SESSION_OPTIONS(s), {0}};
    const struct usage usage = {
        .summary = "Show the cluster as one node sees it. It answers even without a majority.",
        .options = options,
        .examples = WORDS("trestle cluster status",
                          "trestle cluster status --endpoint http://10.0.0.2:4590"),
    };
    options_parse(&usage, argc, argv);
    struct cluster_view view = {0};
    int r = session_open(&s);
    if (r == 0)
        r = session_call(&s, &operation_describe_cluster, &(struct node_choice){0}, &view);
    if (r == 0 && s.json)
        report_print_value(operation_describe_cluster.output, &view);
    else if (r == 0)
        print_view(&s, &view);
    return session_status(&s, r);
}
