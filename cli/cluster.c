#include "cli/cluster.h"

#include <inttypes.h>

#include "broker/model/cluster.h"
#include "cli/commands.h"
#include "cli/position.h"
#include "cli/report.h"
#include "cli/session.h"

static struct number parse_lifetime(const char *text) {
    if (!text)
        return (struct number){0};
    int64_t lifetime_ms = 0;
    if (!position_parse_duration(text, &lifetime_ms) || lifetime_ms == 0 ||
        lifetime_ms / SECOND_MS > JOIN_TOKEN_SECONDS_MAX)
        usage_error("--lifetime must be a duration (90s, 10m, 2h, 1d) from 1s to %dd, not '%s'",
                    (int)(JOIN_TOKEN_SECONDS_MAX / (DAY_MS / SECOND_MS)), text);
    return NUMBER(lifetime_ms / SECOND_MS);
}

static int command_token(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const char *lifetime = NULL;
    const struct option_row options[] = {
        OPTION_STRING("lifetime", &lifetime, "DURATION",
                      "How long it is valid, such as 10m or 2d (1h; at most 7d)"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        .summary = "Print a token with which new nodes can join, by 'trestle serve --join'.\n"
                   "Keep it secret: a node that joins gets all the data and the root key.",
        .options = options,
        .examples = WORDS("trestle cluster token --lifetime 10m"),
    };
    options_parse(&usage, argc, argv);
    struct join_token_request request = {.lifetime_s = parse_lifetime(lifetime)};
    struct join_token_reply reply = {0};
    int r = session_open(&s);
    if (r == 0)
        r = session_call(&s, &operation_create_join_token, &request, &reply);
    if (r < 0)
        return session_status(&s, r);
    if (s.json)
        report_print_value(operation_create_join_token.output, &reply);
    else
        report_print_line("%.*s", SLICE_ARGS(reply.token));
    return EXIT_SUCCESS;
}

/* NULL gives an absent id. */
static struct node_choice parse_node(const char *text) {
    gint64 id = 0;
    if (text && !g_ascii_string_to_signed(text, 10, 1, INT32_MAX, &id, NULL))
        usage_error("NODE must be a node's number, as 'trestle cluster status' shows it, not '%s'",
                    text);
    return (struct node_choice){.node_id = {.set = text != NULL, .value = id}};
}

static int remove_node(struct session *s, struct node_choice node) {
    /* Not repeatable: a second try would report that there is no such node. */
    int r = session_call_once(s, &operation_remove_node, &node, NULL);
    if (r == 0 && s->json)
        report_print_value(operation_remove_node.input, &node);
    else if (r == 0)
        report_print_line("Removed node %" PRId64, node.node_id.value);
    return r;
}

static int transfer(struct session *s, struct node_choice node) {
    const struct operation *operation = &operation_transfer_leadership;
    struct node_choice leader = {0};
    /* With no node named, a second try would move the leadership once more. */
    int r = node.node_id.set ? session_call(s, operation, &node, &leader)
                             : session_call_once(s, operation, &node, &leader);
    if (r == 0 && s->json)
        report_print_value(operation->output, &leader);
    else if (r == 0)
        report_print_line("Node %" PRId64 " is the leader", leader.node_id.value);
    return r;
}

static int run_on_node(int (*act)(struct session *, struct node_choice), struct usage usage,
                       int argc, char **argv) {
    AUTO_SESSION s = {0};
    const struct option_row options[] = {SESSION_OPTIONS(s), {0}};
    usage.options = options;
    struct node_choice node = parse_node(options_parse(&usage, argc, argv)[0]);
    int r = session_open(&s);
    return session_status(&s, r < 0 ? r : act(&s, node));
}

static int command_remove(int argc, char **argv) {
    const struct usage usage = {
        "NODE", 1, 1, .summary = "Take a node out of the cluster for good. If it runs, it stops.",
        .examples = WORDS("trestle cluster remove 3")};
    return run_on_node(remove_node, usage, argc, argv);
}

static int command_transfer(int argc, char **argv) {
    const struct usage usage = {
        "[NODE]", 0, 1, .summary = "Make a node the leader: by default the most up to date.",
        .examples = WORDS("trestle cluster transfer", "trestle cluster transfer 2")};
    return run_on_node(transfer, usage, argc, argv);
}

static int command_finalize(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const struct option_row options[] = {SESSION_OPTIONS(s), {0}};
    const struct usage usage = {
        .summary = "End an upgrade: put in force the newest format that every node has. Until then "
                   "a node can go back to the older Trestle, and afterwards it cannot.",
        .options = options,
        .examples = WORDS("trestle cluster finalize"),
    };
    options_parse(&usage, argc, argv);
    struct finalize_reply reply = {0};
    int r = session_open(&s);
    if (r == 0)
        r = session_call(&s, &operation_finalize_upgrade, &(struct node_choice){0}, &reply);
    if (r < 0)
        return session_status(&s, r);
    if (s.json)
        report_print_value(operation_finalize_upgrade.output, &reply);
    else if (reply.format.value > reply.previous_format.value)
        report_print_line("Format %" PRId64 " is now in force, in place of format %" PRId64,
                          reply.format.value, reply.previous_format.value);
    else
        report_print_line("Format %" PRId64 " is in force already, and no node has a newer one",
                          reply.format.value);
    return EXIT_SUCCESS;
}

int command_cluster(int argc, char **argv) {
    static const struct command commands[] = {
        {"status", cluster_status, "Show the nodes and their health"},
        {"token", command_token, "Print a token with which new nodes can join"},
        {"remove", command_remove, "Take a node out of the cluster"},
        {"transfer", command_transfer, "Move the leadership to another node"},
        {"finalize", command_finalize, "End an upgrade, so that the newer format is written"},
        {"recover", cluster_recover, "Start over from one node, after a majority is lost for good"},
        {0},
    };
    return options_dispatch(commands, "The nodes of a cluster act as one broker.", argc, argv);
}
