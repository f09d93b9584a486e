#include "bench/drivers/trestle_nodes.h"

#include "base/text.h"
#include "bench/certificate.h"
#include "bench/drivers/api_client.h"
#include "bench/fail.h"
#include "broker/model/cluster.h"

#define ACCESS_KEY_ID "AKIATRESTLEBENCHMARK"

/* It differs between runs, since other users of the machine can reach the port. */
static const char *secret(void) {
    static char text[41];
    if (!text[0]) {
        char bytes[sizeof text / 2];
        if (uv_random(NULL, NULL, bytes, sizeof bytes, 0, NULL) < 0)
            fail("cannot get random bytes");
        text_write_hex(text, slice_make(bytes, sizeof bytes));
    }
    return text;
}

struct sigv4_credentials trestle_credentials(const struct system *s) {
    struct sigv4_credentials credentials =
        s->remote ? s->remote->credentials
                  : (struct sigv4_credentials){SLICE(ACCESS_KEY_ID),
                                               .secret = slice_from_string(secret())};
    credentials.region = slice_or(credentials.region, SLICE("us-east-1"));
    credentials.service = SLICE(SIGNING_NAME);
    return credentials;
}

static void call(const struct system *s, const struct server *node,
                 const struct operation *operation, const void *input, struct arena *arena,
                 void *ret) {
    struct api_client client = {.credentials = trestle_credentials(s)};
    api_client_call(&client, &node->address, operation, input, arena, ret);
    api_client_free(&client);
}

/* Of the user's settings only these count. Others could name the files of a real daemon. */
static char **inherit_environment(void) {
    const char *const tuning[] = {"TRESTLE_JOURNAL_SIZE", "TRESTLE_MEMORY", "TRESTLE_THREADS",
                                  NULL};
    char **environment = g_get_environ();
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++) {
        if (g_str_has_prefix(*name, "TRESTLE_") && !g_strv_contains(tuning, *name))
            environment = g_environ_unsetenv(environment, *name);
    }
    return environment;
}

static char **make_environment(const struct system *s, const struct server *node) {
    char **environment = inherit_environment();
    environment = g_environ_setenv(environment, "TRESTLE_ROOT_ACCESS_KEY_ID", ACCESS_KEY_ID, true);
    environment = g_environ_setenv(environment, "TRESTLE_ROOT_SECRET_ACCESS_KEY", secret(), true);
    bool has_run = node->address.port != 0;
    if (has_run || node == s->nodes)
        return environment;

    AUTO_ARENA arena = {0};
    struct join_token_reply reply = {0};
    call(s, s->nodes, &operation_create_join_token, &(struct join_token_request){0}, &arena,
         &reply);
    g_autofree char *token = g_strndup(reply.token.data, reply.token.size);
    return g_environ_setenv(environment, "TRESTLE_JOIN_TOKEN", token, true);
}

static char **make_arguments(const struct system *s, const struct server *node) {
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    g_strv_builder_add_many(arguments, s->program, "serve", "--data", node->data, "--listen",
                            "127.0.0.1:0", NULL);
    if (s->node_count > 1)
        g_strv_builder_add_many(arguments, "--peer-listen", "127.0.0.1:0", NULL);
    if (s->tls) {
        g_autofree char *path = g_build_filename(node->folder, "tls.pem", NULL);
        certificate_write(path);
        g_strv_builder_add_many(arguments, "--tls-cert", path, "--tls-key", path, NULL);
    }
    return g_strv_builder_end(arguments);
}

void trestle_start(struct system *s) {
    for (struct server *node = s->nodes; node < s->nodes + s->node_count; node++) {
        if (node->pid)
            continue;
        g_auto(GStrv) environment = make_environment(s, node);
        g_auto(GStrv) arguments = make_arguments(s, node);
        g_autofree char *url = server_start(node, (const char *const *)arguments, environment,
                                            "Trestle is ready at http");
        node->address.port = g_ascii_strtoull(strrchr(url, ':') + 1, NULL, 10);
        node->address.tls = s->tls;
    }
}

static uint32_t count_ready(const struct cluster_view *view) {
    const struct cluster_node *members = view->nodes.items;
    uint32_t ready = 0;
    for (size_t i = 0; i < view->nodes.count; i++)
        ready += members[i].is_ready.value != 0;
    return ready;
}

/* There is no leader in the result unless all nodes agree. Each answers after a barrier, and so has
 * caught up. */
static struct leadership survey(struct system *s) {
    AUTO_ARENA arena = {0};
    struct cluster_view views[CLUSTER_NODES] = {0};
    struct leadership found = {0};
    for (uint32_t i = 0; i < s->node_count; i++) {
        struct cluster_view *view = &views[i];
        call(s, &s->nodes[i], &operation_describe_cluster, &(struct opaque){0}, &arena, view);
        if (count_ready(view) != s->node_count || view->term.value != views->term.value ||
            view->leader_id.value != views->leader_id.value)
            return (struct leadership){0};
        if (view->leader_id.value == view->node_id.value)
            found = (struct leadership){&s->nodes[i], (double)view->term.value};
    }
    return found;
}

struct leadership trestle_settle(struct system *s) {
    for (uint64_t since_ns = uv_hrtime();; links_back_off(since_ns, "trestle's nodes to agree")) {
        struct leadership found = survey(s);
        if (found.leader)
            return found;
    }
}
