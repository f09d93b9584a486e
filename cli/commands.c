#include "cli/commands.h"

#include <stdio.h>

#include "cli/options.h"

static int command_version(int argc, char **argv) {
    bool json = false;
    const struct option_row options[] = {OPTION_FLAG("json", &json, "Print JSON"), {0}};
    options_parse(&(struct usage){.summary = "Print the version.",
                                  .options = options,
                                  .examples = WORDS("trestle version")},
                  argc, argv);
    puts(json ? "{\"Version\":\"" TRESTLE_VERSION "\"}" : "trestle " TRESTLE_VERSION);
    return EXIT_SUCCESS;
}

static const struct command commands[] = {
    {"Buses and events"},
    {"bus", command_bus, "Create, list, describe, update, share or delete buses"},
    {"subscriber", command_subscriber, "Create, change, pause or inspect subscribers"},
    {"publish", command_publish, "Publish events to a bus"},
    {"tail", command_tail, "Print a bus's events as they arrive"},
    {"read", command_read, "Search a bus's events by time, group or pattern"},
    {"export", command_export, "Print a bus's events in the form that import takes"},
    {"import", command_import, "Publish the events of an export"},
    {"What became of an event"},
    {"trace", command_trace, "Show what became of an event"},
    {"unmatched", command_unmatched, "Show the events that no subscriber or rule matched"},
    {"failures", command_failures, "Show the events that a subscriber or rule could not deliver"},
    {"redrive", command_redrive, "Send failed events again"},
    {"discard", command_discard, "Take failed events off the list"},
    {"doctor", command_doctor, "Look for what is wrong, and say what to run next"},
    {"Queues, sources and targets"},
    {"queue", command_queue, "Manage queues, and send, receive or redrive their messages"},
    {"pipe", command_pipe, "Deliver a queue's messages to a target"},
    {"source", command_source, "Feed a bus from a webhook, an AWS service or a partner"},
    {"partner", command_partner, "Offer events to another account, and send them"},
    {"offer", command_offer, "Accept or refuse a partner's events"},
    {"connection", command_connection, "Keep the credentials for HTTP APIs"},
    {"destination", command_destination, "Make an HTTP API a target, with credentials and a rate"},
    {"tag", command_tag, "List, set or remove any resource's tags"},
    {"Classic buses"},
    {"rule", command_rule, "Route a classic bus's events, and show the targets' lag"},
    {"archive", command_archive, "Keep a classic bus's events for replays"},
    {"replay", command_replay, "Publish archived events again"},
    {"Schemas and patterns"},
    {"contract", command_contract, "Approve schemas, and report or reject events that break them"},
    {"schema", command_schema, "Store, search or show schemas, and discover them from events"},
    {"registry", command_registry, "Manage the registries that hold schemas"},
    {"discoverer", command_discoverer, "Manage what infers schemas from a bus's events"},
    {"match", command_match, "Test an event against a pattern"},
    {"eval", command_eval, "Evaluate a JSONata expression"},
    {"Access"},
    {"account", command_account, "Create, limit or disable accounts"},
    {"key", command_key, "Create, narrow, disable or rotate access keys"},
    {"keyring", command_keyring, "Add, inspect or rotate the master keys that seal events"},
    {"audit", command_audit, "Show who changed what, was refused, or looked at payloads"},
    {"Running the broker"},
    {"serve", command_serve, "Run the broker"},
    {"config", command_config, "Check, show or list the broker's settings"},
    {"cluster", command_cluster, "Inspect, grow, shrink or recover a cluster"},
    {"backup", command_backup, "Back a running cluster up into a folder"},
    {"backups", command_backups, "List or prune the backups in a folder"},
    {"restore", command_restore, "Make a new cluster from a backup"},
    {"verify", command_verify, "Check backups, or a stopped node's data folder, for damage"},
    {"This program"},
    {"completion", command_completion, "Print a shell's completion script"},
    {"manual", command_manual, "Print the man page"},
    {"version", command_version, "Print the version"},
    {"--version", command_version, NULL},
    {"-V", command_version, NULL},
    {0},
};

int command_trestle(int argc, char **argv) {
    return options_dispatch(
        commands, "Trestle is an event backbone that speaks Amazon EventBridgeV2.", argc, argv);
}
