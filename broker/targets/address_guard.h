/* Which addresses the broker refuses to call. It only classifies; it never connects. */
#pragma once

#include <sys/socket.h>

#include "base/macros.h"

struct address_guard {
    uint16_t own_port;
};

/* Why the address may not be called, as a noun phrase, or NULL if it may. */
const char *address_guard_check(const struct address_guard *guard, const struct sockaddr *address);

/* The same for a URL's host, if it is an IP address or a name for loopback. Any other name gives
 * NULL, and is checked by its resolved address at each connection. */
const char *address_guard_check_host(const struct address_guard *guard, const char *host,
                                     uint16_t port);

uint16_t address_port(const struct sockaddr *address);
