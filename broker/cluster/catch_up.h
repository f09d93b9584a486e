/* Brings a node up to date by a snapshot, when the journal no longer can. The node takes no part in
 * Raft meanwhile, and its peers go on without it.
 *
 * It first fetches the records that it lacks, which holds nothing up. Only then does it ask for a
 * checkpoint, from which on the other node keeps its journal. */
#pragma once

#include "broker/commit/node.h"
#include "protocol/tcp_listener.h"
#include "replication/dialogue.h"

/* `n` must be freshly recovered. After a success, opening it again installs the snapshot. It gives
 * up when no member brings it any further. -EIDRM: this node has been removed. */
MUST_USE int catch_up(struct node *n, const struct snapshot_need *need, struct dialogue *dialogue,
                      struct error *error);

/* Waits that long, and puts into `need` the members that have called `listener` meanwhile, which it
 * takes over. That is how a new node finds a donor when all that it knew of have left. */
void catch_up_await_donors(const struct node *n, const struct tcp_listener *listener,
                           struct dialogue *dialogue, int64_t duration_ms,
                           struct snapshot_need *need);
