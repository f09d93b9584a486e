/* What makes a node one of a cluster, and the token that lets a new node in. */
#pragma once

#include "replication/roster.h"

#define CLUSTER_ID_BYTES 16
#define PEER_SECRET_BYTES 32

struct membership {
    uint64_t node_id; /* 0 while it asks to join. */
    uint8_t cluster_id[CLUSTER_ID_BYTES];
    uint8_t secret[PEER_SECRET_BYTES];
};

/* The public part of a token. Any member derives the token's secret from it and its own, so a token
 * is stored nowhere, and its expiry cannot be changed. */
struct ticket {
    int64_t expires_ms;
    uint8_t nonce[16];
};

struct token {
    struct membership guest; /* With the token's secret, not the cluster's. */
    struct ticket ticket;
    struct list addresses; /* struct slice */
    uint32_t format;       /* The one in force when it was issued. */
};

void ticket_derive_secret(const struct ticket *ticket, const struct membership *member,
                          uint8_t ret[PEER_SECRET_BYTES]);

/* A new token, as text. Absent if no member has an address. */
struct slice token_issue(const struct membership *member, const struct roster *roster,
                         int64_t expires_ms, struct arena *arena);

/* White space in `text` is ignored. The error never quotes it. */
MUST_USE int token_parse(const char *text, struct arena *arena, struct token *ret,
                         struct error *error);
