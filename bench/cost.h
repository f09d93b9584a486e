/* The time that a stretch of a run takes, by the clock and of each side's CPU. */
#pragma once

#include "bench/server.h"

struct cost {
    double seconds;
    double server_cpu_seconds;
    double client_cpu_seconds;
};

/* A reading for cost_since(), which holds while the server is not restarted. */
struct cost cost_so_far(const struct server *server);
struct cost cost_since(const struct server *server, struct cost before);
