/* The process's memory, divided into shares. A consumer counts what it holds against its share, and
 * decides for itself what to do once that is spent; docs/memory.md lists how each gives way.
 * Counting never fails. Any thread may call these.
 *
 * Until budget_set(), no share is ever spent. That is how offline tools run, and the simulator,
 * whose daemons share one process and so must not feel each other's counts. */
#pragma once

#include "base/macros.h"

#define BUDGET_MIB_MIN 256
/* An I/O loop's scratch space comes out of the reserve, which has room for one in this much. */
#define BUDGET_MIB_PER_LOOP 128

/* Each share's name, its MiB of the least budget, and its percentage of anything beyond that. */
#define BUDGET_SHARES(X)                                                                           \
    X(RESERVE, "reserve", 87, 12)        /* The program, scratch space, the allocator's waste. */  \
    X(CONNECTIONS, "connections", 16, 8) /* Clients', with TLS and a small request each. */        \
    X(REQUESTS, "requests", 24, 6)       /* Larger ones, until they are answered. */               \
    X(REPLIES, "replies", 12, 3)         /* That clients have yet to take. */                      \
    X(COMMANDS, "commands", 8, 2)        /* That wait for the leader's journal. */                 \
    X(HISTORY, "history", 4, 1)          /* Applied commands that another node still needs. */     \
    X(CHANGES, "changes", 8, 1)          /* Rows that wait for a checkpoint. */                    \
    X(BLOCKS, "blocks", 16, 3)           /* Of logs: open, cached, or being read. */               \
    X(WINDOWS, "windows", 8, 4)          /* Subscribers' read-ahead, */                            \
    X(BODIES, "bodies", 8, 3)            /* and the large events in it. */                         \
    X(CALLS, "calls", 16, 8)             /* To targets, and their connections. */                  \
    X(PIPES, "pipes", 8, 2)              /* Their batches. */                                      \
    X(LEASES, "leases", 4, 3)            /* Messages that are received and not deleted. */         \
    X(CATALOG, "catalog", 20, 18)        /* Resources, with what is compiled and run for them. */  \
    X(DEDUPLICATION, "deduplication", 8, 20)                                                       \
    X(GROUPS, "groups", 5, 5) /* Where event groups stand. */                                      \
    X(CACHES, "caches", 4, 1) /* Of schemas and models; lines on their way to a log. */

enum budget_share {
#define X(code, name, least_mib, percent) BUDGET_##code,
    BUDGET_SHARES(X)
#undef X
    BUDGET_SHARE_COUNT
};

/* Once, before any thread starts. At least BUDGET_MIB_MIN. */
void budget_set(size_t bytes);
size_t budget_total(void);

const char *budget_name(enum budget_share share);
size_t budget_size(enum budget_share share);
size_t budget_used(enum budget_share share);
size_t budget_left(enum budget_share share);

void budget_take(enum budget_share share, size_t bytes);
void budget_give_back(enum budget_share share, size_t bytes);

/* For a holder that keeps its count in `*held`, which becomes `bytes`. */
static inline void budget_hold(enum budget_share share, size_t *held, size_t bytes) {
    if (bytes != *held)
        budget_take(share, bytes - *held);
    *held = bytes;
}

/* Whether that many eighths of it are in use. */
bool budget_is_past(enum budget_share share, unsigned eighths);

static inline bool budget_is_half_spent(enum budget_share share) {
    return budget_is_past(share, 4);
}

static inline bool budget_is_spent(enum budget_share share) {
    return budget_is_past(share, 8);
}

/* Counts are estimates, so the process is also measured. What it holds beyond them is the use of
 * the reserve. */
void budget_note_resident(size_t bytes);
size_t budget_resident(void);

/* The measure is so near the whole budget that nothing new may come in. */
bool budget_is_exhausted(void);

/* Requests that were refused for want of a share. */
void budget_count_refusal(enum budget_share share);
uint64_t budget_refusals(enum budget_share share);
