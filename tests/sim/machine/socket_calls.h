/* Between the system's socket addresses and the simulated network's. */
#pragma once

#include <sys/socket.h>

#include "tests/sim/machine/network.h"

/* The host is NULL if none has that address. A wildcard or loopback address is the caller's own. */
struct endpoint endpoint_from_address(const struct sockaddr *address);

/* Returns the address's size. */
socklen_t endpoint_to_address(struct endpoint endpoint, struct sockaddr *ret);
