#include "bench/drivers/nats_nodes.h"

#include <math.h>

#include "bench/drivers/nats_client.h"
#include "bench/fail.h"

static const char *const node_names[CLUSTER_NODES] = {"n1", "n2", "n3"};

static void add_cluster(const struct system *s, const struct server *node, struct buffer *out) {
    buffer_printf(out, "server_name: %s\ncluster {\n  name: bench\n  listen: 127.0.0.1:%u\n",
                  node_names[node - s->nodes], node->peer_port);
    buffer_printf(out, "  routes: [\n");
    for (const struct server *other = s->nodes; other < s->nodes + s->node_count; other++) {
        if (other != node)
            buffer_printf(out, "    \"nats://127.0.0.1:%u\"\n", other->peer_port);
    }
    buffer_printf(out, "  ]\n}\n");
}

static void start_node(const struct system *s, struct server *node) {
    AUTO_BUFFER text = {0};
    /* By default only 50 atomic batches may be open at once, and the largest event with its
     * headers, or a batch of them from each lane, would be too much. */
    buffer_printf(&text,
                  "listen: 127.0.0.1:%u\n"
                  "max_payload: 2MB\nmax_pending: 2GB\n"
                  "jetstream {\n"
                  "  %s\n"
                  "  limits { batch { max_inflight_per_stream: %u, max_inflight_total: %u } }\n"
                  "}\n",
                  node->address.port, s->lazy ? "" : "sync_interval: always", 50 + s->events->lanes,
                  50 + s->events->lanes);
    if (s->node_count > 1)
        add_cluster(s, node, &text);
    g_autofree char *path = g_build_filename(node->folder, "nats.conf", NULL);
    GError *error = NULL;
    if (!g_file_set_contents_full(path, buffer_string(&text), -1, G_FILE_SET_CONTENTS_NONE, 0600,
                                  &error))
        fail("%s", error->message);
    const char *arguments[] = {s->program, "--config", path, "--store_dir", node->data, NULL};
    g_free(server_start(node, arguments, NULL, "Server is ready"));
}

void nats_start(struct system *s) {
    if (!s->nodes->address.port)
        server_choose_ports(s->nodes, s->node_count);
    for (uint32_t i = 0; i < s->node_count; i++) {
        if (!s->nodes[i].pid)
            start_node(s, &s->nodes[i]);
    }
}

/* The leader of a stream or consumer as `node` has it, or NULL unless all replicas are current. */
static struct server *ask_leader(struct system *s, const struct server *node, const char *api) {
    g_autoptr(yyjson_doc) info = nats_call(node, api, "");
    yyjson_val *replicas = yyjson_doc_ptr_get(info, "/cluster/replicas");
    for (uint32_t i = 0; i + 1 < s->node_count; i++) {
        yyjson_val *replica = yyjson_arr_get(replicas, i);
        if (!yyjson_is_true(yyjson_obj_get(replica, "current")) || yyjson_obj_get(replica, "lag"))
            return NULL;
    }
    for (uint32_t i = 0; i < s->node_count; i++) {
        if (yyjson_equals_str(yyjson_doc_ptr_get(info, "/cluster/leader"), node_names[i]))
            return &s->nodes[i];
    }
    return NULL;
}

struct leadership nats_settle(struct system *s) {
    for (uint64_t since_ns = uv_hrtime();; links_back_off(since_ns, "nats's nodes to agree")) {
        struct server *leader = ask_leader(s, s->nodes, "STREAM.INFO.ev");
        uint32_t agreeing = 1;
        for (uint32_t i = 1; leader && i < s->node_count; i++)
            agreeing += ask_leader(s, &s->nodes[i], "STREAM.INFO.ev") == leader;
        if (agreeing == s->node_count)
            return (struct leadership){leader, NAN};
    }
}

void nats_move_consumer(struct system *s, const char *name) {
    g_autofree char *info = g_strconcat("CONSUMER.INFO.ev.", name, NULL);
    g_autofree char *step_down = g_strconcat("CONSUMER.LEADER.STEPDOWN.ev.", name, NULL);
    g_autofree char *placement =
        g_strdup_printf("{\"placement\":{\"preferred\":\"%s\"}}", node_names[s->server - s->nodes]);
    for (uint64_t since_ns = uv_hrtime();; links_back_off(since_ns, "nats to move a consumer")) {
        const struct server *leader = ask_leader(s, s->server, info);
        if (leader == s->server)
            return;
        if (leader)
            yyjson_doc_free(nats_try_call(s->server, step_down, placement, NULL));
    }
}
