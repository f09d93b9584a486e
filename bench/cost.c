#include "bench/cost.h"

#include <time.h>
#include <uv.h>

struct cost cost_so_far(const struct system *system) {
    struct cost cost = {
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
    cost.client_cpu_seconds -= before.client_cpu_seconds;
    return cost;
}
