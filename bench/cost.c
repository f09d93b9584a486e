#include "bench/cost.h"

#include <time.h>
#include <uv.h>

struct cost cost_so_far(const struct server *server) {
    return (struct cost){
        .seconds = (double)uv_hrtime() / 1e9,
        .server_cpu_seconds = server_cpu_seconds(server),
        .client_cpu_seconds = (double)clock() / CLOCKS_PER_SEC,
    };
}

struct cost cost_since(const struct server *server, struct cost before) {
    struct cost cost = cost_so_far(server);
    cost.seconds -= before.seconds;
    cost.server_cpu_seconds -= before.server_cpu_seconds;
    cost.client_cpu_seconds -= before.client_cpu_seconds;
    return cost;
}
