/* The first start of a node that has a peer address. */
#pragma once

#include "broker/commit/node.h"
#include "protocol/tcp_listener.h"
#include "replication/dialogue.h"

/* Has the token's cluster add this node, and sets up the folder. It keeps trying for as long as the
 * cluster is only unreachable or busy. */
MUST_USE int join_cluster(const struct folder *folder, const char *token_text, struct slice address,
                          const struct access_key *root, struct dialogue *dialogue,
                          struct error *error);

/* A member ignores its token. But a folder that was only ever a cluster of its own was meant to
 * join, and must not quietly serve apart. */
MUST_USE int join_check_token(const struct node *n, const char *token_text, struct error *error);

/* Listens for a moment, and fails if a cluster calls for a member. That member's disk was wiped,
 * and it must not found a second cluster behind the same address. It closes the listener. */
MUST_USE int join_check_unexpected(const struct tcp_listener *listener, struct dialogue *dialogue,
                                   struct error *error);
