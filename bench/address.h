/* Where a server listens. */
#pragma once

#include "base/macros.h"

struct address {
    uint16_t port;
    bool tls;
    /* These are NULL for a server that the benchmark has started, which is on 127.0.0.1. */
    char *host;
    char *authority; /* As in the Host header. */
    struct addrinfo *resolved;
};

/* Takes http://HOST[:PORT] or https://HOST[:PORT]; false for anything else. */
bool address_parse(const char *url, struct address *ret);

/* A host that is not found fails the run. */
void address_resolve(struct address *a);

void address_free(struct address *a);
