#include "cli/advice.h"

#define SEE(command) "see 'trestle " command "'"

static const struct advice {
    const char *operations; /* A glob. */
    int fault;
    const char *text;
} table[] = {
    {"CreateEventBus", FAULT_ALREADY_EXISTS, "choose another name, or " SEE("bus update --help")},
    {"CreateSubscriber", FAULT_ALREADY_EXISTS,
     "choose another name, or " SEE("subscriber update --help")},
    {"CreateAccount", FAULT_ALREADY_EXISTS,
     "choose another name; for a new key to that account, " SEE("key create --help")},
    {"DeleteEventBus", FAULT_IN_USE,
     "delete or revoke what uses it first; " SEE(
         "subscriber list --bus BUS") " and 'trestle source list --bus BUS'"},
    {"GetResourcePolicy", FAULT_NOT_FOUND, "--set FILE gives it one"},
    {"*AccessKey", FAULT_NOT_FOUND, SEE("key list")},
    {"RemoveNode", FAULT_NOT_FOUND, SEE("cluster status")},
    {"TransferLeadership", FAULT_NOT_FOUND, SEE("cluster status")},
    {"DeleteEventBus", FAULT_INVALID_INPUT, "for its rules, " SEE("rule list --bus BUS")},
    {"DeleteArchive", FAULT_CONFLICT, "wait for its replays, or " SEE("replay cancel --help")},
    {"CancelReplay", FAULT_ILLEGAL_STATUS, "it has ended; " SEE("replay list")},
    {"PutRule", FAULT_INVALID_INPUT, "for a pattern and a schedule, " SEE("rule create --help")},
    {"*", FAULT_INVALID_PATTERN, "to try a pattern out, " SEE("match --help")},
    {"CreateSchema", FAULT_NOT_FOUND, SEE("registry list")},
    {"ListSchemaVersions", FAULT_NOT_FOUND, SEE("schema list")},
    {"DeleteRegistry", FAULT_INVALID_INPUT, SEE("schema list --registry REGISTRY")},
    {"*Message*", FAULT_INVALID_HANDLE, "'trestle queue receive' prints a message's handle"},
    {"*Failures", FAULT_NOT_FOUND, "for the events on a list, " SEE("failures SUBSCRIBER")},
    {"SkipEvents", FAULT_NOT_FOUND,
     "for the events being retried, " SEE("subscriber lag SUBSCRIBER")},
    {"*", FAULT_UNKNOWN_OPERATION,
     "the endpoint is not Trestle, or is an older release than this program"},
};

const char *advice_for(const struct operation *operation, int fault) {
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        if (table[i].fault == fault && g_pattern_match_simple(table[i].operations, operation->name))
            return table[i].text;
    }
    return NULL;
}
