#include "cli/commands.h"

#include <stdio.h>

#include "cli/options.h"

static int command_version(int argc, char **argv) {
    const struct option_row none[] = {{0}};
    options_parse(&(struct usage){.summary = "Print the version.",
                                  .options = none,
                                  .examples = WORDS("trestle version")},
                  argc, argv);
    puts("trestle " TRESTLE_VERSION);
    return EXIT_SUCCESS;
}

static const struct command commands[] = {
    {"serve", command_serve, "Run the broker"},
    {"bus", command_bus, "Create, list, describe, update, share or delete buses"},
    {"subscriber", command_subscriber, "Create, change, pause or inspect subscribers"},
    {"rule", command_rule, "Show the classic API's rules, with their targets' lag and failures"},
    {"queue", command_queue, "Create, list, peek at, redrive, purge or delete queues"},
    {"schema", command_schema, "List or show schemas, and discover them from a bus's events"},
    {"publish", command_publish, "Publish events to a bus"},
    {"tail", command_tail, "Print a bus's events as they arrive"},
    {"read", command_read, "Search a bus's events by time, group or pattern"},
    {"export", command_export, "Print a bus's events in the form that import takes"},
    {"import", command_import, "Publish the events of an export"},
    {"unmatched", command_unmatched, "Show the events that no subscriber or rule matched"},
    {"trace", command_trace, "Show what became of an event"},
    {"contract", command_contract, "Approve schemas, and report or reject events that break them"},
    {"failures", command_failures, "Show the events that a subscriber or rule could not deliver"},
    {"redrive", command_redrive, "Send failed events again"},
    {"discard", command_discard, "Take failed events off the list"},
    {"account", command_account, "Create, limit or disable accounts"},
    {"key", command_key, "Create, narrow, disable or rotate access keys"},
    {"keyring", command_keyring, "Add, inspect or rotate the master keys that seal events"},
    {"audit", command_audit, "Show who changed what, was refused, or looked at payloads"},
    {"cluster", command_cluster, "Inspect, grow, shrink or recover a cluster"},
    {"doctor", command_doctor, "Look for what is wrong, and say what to run next"},
    {"match", command_match, "Test an event against a pattern"},
    {"eval", command_eval, "Evaluate a JSONata expression"},
    {"completion", command_completion, "Print a shell's completion script"},
    {"manual", command_manual, "Print the man page"},
    {"version", command_version, "Print the version"},
    {"--version", command_version, NULL},
    {0},
};

int command_trestle(int argc, char **argv) {
    return options_dispatch(
        commands, "Trestle is an event backbone that speaks Amazon EventBridgeV2.", argc, argv);
}
