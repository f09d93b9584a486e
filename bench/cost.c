#include "bench/cost.h"

#include <math.h>
#include <time.h>
#include <uv.h>

struct cost cost_so_far(const struct system *system) {
    const char *thread = system->driver->commit_thread;
    struct cost cost = {
        .commit_cpu_seconds = thread ? server_thread_cpu_seconds(system->server, thread) : NAN,
        .seconds = (double)uv_hrtime() / 1e9,
        .client_cpu_seconds = (double)clock() / CLOCKS_PER_SEC,
    };
    for (uint32_t i = 0; i < system->node_count; i++)
        cost.server_cpu_seconds += server_cpu_seconds(&system->nodes[i]);
    return cost;
}

struct cost cost_since(const struct system *system, struct cost before) {
    struct cost cost = cost_so_far(system);
    cost.seconds -= before.seconds;
    cost.server_cpu_seconds -= before.server_cpu_seconds;
    cost.commit_cpu_seconds -= before.commit_cpu_seconds;
    cost.client_cpu_seconds -= before.client_cpu_seconds;
    return cost;
}
