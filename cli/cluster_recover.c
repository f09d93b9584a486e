/* The way back from losing a majority for good. It works on a stopped node's folder. */
#include <inttypes.h>

#include "broker/broker.h"
#include "cli/cluster.h"
#include "cli/options.h"
#include "cli/report.h"

/* What --json prints. */
struct outcome {
    bool set;
    struct number node_id;
    struct number node_count;
    struct number last_term;
    struct number last_index;
    struct number recovered;
};

/* clang-format off */
static const struct shape shape_outcome = STRUCTURE_OF(struct outcome,
    OPTIONAL(node_id, "NodeId", shape_integer),
    OPTIONAL(node_count, "NodeCount", shape_integer),
    OPTIONAL(last_term, "LastTerm", shape_integer),
    OPTIONAL(last_index, "LastIndex", shape_integer),
    OPTIONAL(recovered, "Recovered", shape_boolean));
/* clang-format on */

static const char *const preview[] = {
    "Nothing was changed. Run this on each surviving node, and pick the one with the highest",
    "term, and within that term the highest index.",
    "",
    "With --force, this node becomes the only member of a new cluster, with all that it holds.",
    "Writes that had not reached it are lost, even acknowledged ones, and their sequence numbers",
    "are given out again. The other nodes are refused from then on. It cannot be undone.",
    NULL,
};

static const char *const next_steps[] = {
    "It is now the only member of a new cluster. Start it as before.",
    "Then start each other node on an empty folder, with --join and a new token.",
    "Never start them on their old folders: together they could revive the old cluster.",
    NULL,
};

static void print_standing(const struct broker_standing *standing, const char *const *advice) {
    report_print_line("Node        %" PRIu64 ", in a cluster of %" PRIu64, standing->node_id,
                      standing->node_count);
    report_print_line("Last term   %" PRIu64, standing->last_term);
    report_print_line("Last index  %" PRIu64, standing->last_index);
    report_print_gap();
    for (; *advice; advice++)
        report_print_line("%s", *advice);
}

static void print_json(const struct broker_standing *standing, bool recovered) {
    struct outcome outcome = {
        .node_id = NUMBER((int64_t)standing->node_id),
        .node_count = NUMBER((int64_t)standing->node_count),
        .last_term = NUMBER((int64_t)standing->last_term),
        .last_index = NUMBER((int64_t)standing->last_index),
        .recovered = NUMBER(recovered),
    };
    report_print_value(&shape_outcome, &outcome);
}

int cluster_recover(int argc, char **argv) {
    const char *data_path = NULL;
    const char *keyring_path = NULL;
    bool force = false;
    bool json = false;
    const struct option_row options[] = {
        OPTION_STRING("data", &data_path, "DIR", "The data folder of a stopped node"),
        OPTION_STRING("keyring", &keyring_path, "DIR", "Its keyring, if that is elsewhere"),
        OPTION_FLAG("force", &force, "Make that node the only member of a new cluster"),
        OPTION_FLAG("json", &json, "Print JSON"),
        {0},
    };
    const struct usage usage = {
        .summary = "Start over from one node, after a majority is lost for good.\n"
                   "Stop all the survivors first. Without --force it only shows how far the node "
                   "had got.",
        .options = options,
        .examples = WORDS("# On each survivor, to see which had got furthest",
                          "trestle cluster recover --data /var/lib/trestle", "# On that one alone",
                          "trestle cluster recover --data /var/lib/trestle --force"),
    };
    options_parse(&usage, argc, argv);
    if (!data_path || !*data_path)
        usage_error("--data must name a stopped node's folder");

    struct broker_standing standing;
    struct error error;
    if (broker_recover(data_path, keyring_path, force, &standing, &error) < 0)
        return complain("%s", error.text);
    if (json)
        print_json(&standing, force);
    else
        print_standing(&standing, force ? next_steps : preview);
    return EXIT_SUCCESS;
}
