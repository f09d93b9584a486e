#include "bench/drivers/redis_nodes.h"

#include <math.h>

#include "bench/drivers/redis_client.h"
#include "bench/fail.h"

#define REWRITE_POLL_US 20000

void redis_start(struct system *s) {
    server_choose_ports(s->nodes, s->node_count);
    g_autofree char *primary_port = g_strdup_printf("%u", s->nodes->address.port);
    for (struct server *node = s->nodes; node < s->nodes + s->node_count; node++) {
        ASSERT(!node->pid);
        g_autofree char *port = g_strdup_printf("%u", node->address.port);
        /* clang-format off */
        const char *arguments[] = {
            s->program, "--bind", "127.0.0.1", "--port", port, "--dir", node->data,
            "--appendonly", "yes", "--appendfsync", s->lazy ? "no" : "always",
            /* Snapshots and rewrites in the background would only slow it. */
            "--save", "", "--auto-aof-rewrite-percentage", "0",
            "--repl-diskless-sync-delay", "0", "--maxclients", "12000",
            node == s->nodes ? NULL : "--replicaof", "127.0.0.1", primary_port, NULL,
        };
        /* clang-format on */
        g_free(server_start(node, arguments, NULL, "Ready to accept connections"));
    }
}

struct leadership redis_settle(struct system *s) {
    struct link *link = link_open(&s->nodes->address);
    /* WAITAOF waits only for what precedes its own connection's last write. */
    redis_command(link, "INCR settled");
    g_autofree char *wait = g_strdup_printf("WAITAOF 1 %u 0", s->node_count - 1);
    redis_command(link, wait);
    link_close(link);
    return (struct leadership){s->nodes, NAN};
}

uint32_t redis_await_replica(const struct system *s, struct link *link) {
    if (s->node_count == 1)
        return 0;
    buffer_add(&link->output, SLICE("WAITAOF 1 1 0\r\n"));
    /* Its reply is an array of two numbers. */
    return 3;
}

static bool persistence_is(struct link *link, const char *line) {
    struct slice info = redis_command(link, "INFO persistence").text;
    return memmem(info.data, info.size, line, strlen(line)) != NULL;
}

/* It leaves a compressed snapshot, with no commands after it to replay. */
void redis_compact(struct system *s) {
    struct link *link = link_open(&s->server->address);
    redis_command(link, "BGREWRITEAOF");
    while (!persistence_is(link, "aof_rewrite_scheduled:0") ||
           !persistence_is(link, "aof_rewrite_in_progress:0"))
        g_usleep(REWRITE_POLL_US);
    if (!persistence_is(link, "aof_last_bgrewrite_status:ok"))
        fail("%s could not rewrite its append-only file", s->driver->name);
    link_close(link);
}
