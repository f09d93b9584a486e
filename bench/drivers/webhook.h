/* An HTTP server on the links' loop that gives each request's body to an audit, and answers 200.
 * The path /N is for the group with index N alone, and /all/N for the audit with that index. */
#pragma once

#include "bench/audit.h"

/* How the webhook behaves, and what it has done. */
struct target {
    struct audit *audit;
    uint32_t audit_count; /* For paths that name one. */
    /* If set, each call is held this long first. It must be of one event, whose group has no other
     * call open. */
    uint32_t delay_ms;
    struct slice refused_text; /* If set, a call that holds it gets a 500, and is not audited. */
    uint64_t accepted_calls;
    uint64_t refused_calls;
};

/* It borrows the target, which may change between turns of the loop. */
struct webhook *webhook_open(struct target *target, const char *host_and_port);
void webhook_close(struct webhook *w);

/* The caller frees it. */
char *webhook_url(const struct webhook *w);
