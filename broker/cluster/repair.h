/* Mends a damaged block with the other members' records. For one thread. */
#pragma once

#include "broker/commit/committer.h"
#include "replication/dialogue.h"

struct repairer {
    struct committer *committer;
    const struct membership *self;
    struct dialogue dialogue;
    uint64_t talking_to;
    /* Members that could not be reached since repairer_rest(), so that each costs one wait. */
    uint64_t unreachable[MEMBERS_MAX];
    size_t unreachable_count;
};

/* -ENODATA: every other member was asked, and a part of the block has no good copy.
 * -EHOSTUNREACH: the same, but some could not be asked. */
MUST_USE int repairer_mend(struct repairer *r, struct bus_log *log, const struct extent *extent,
                           struct error *error);

/* Closes its link, and gives every member another chance. */
void repairer_rest(struct repairer *r);
