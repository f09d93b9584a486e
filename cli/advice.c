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
     "delete or revoke what uses it first; " SEE("subscriber list --bus BUS")},
    {"GetResourcePolicy", FAULT_NOT_FOUND, "--set FILE gives it one"},
    {"*AccessKey", FAULT_NOT_FOUND, SEE("key list")},
    {"RemoveNode", FAULT_NOT_FOUND, SEE("cluster status")},
    {"TransferLeadership", FAULT_NOT_FOUND, SEE("cluster status")},
    {"DescribeSchema", FAULT_NOT_FOUND, SEE("schema list")},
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
