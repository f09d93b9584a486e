/* Tries what the settings name, as a start would, but changes nothing and leaves a running daemon
 * alone. */
#include <sys/stat.h>
#include <unistd.h>

#include "broker/api/scrape_token.h"
#include "broker/targets/authorities.h"
#include "broker/targets/endpoints.h"
#include "cli/configuration.h"
#include "protocol/tcp_listener.h"
#include "protocol/tls_identity.h"
#include "replication/token.h"
#include "storage/keyring.h"

/* It is made when it is needed, with its parents. */
static int try_folder(const char *path, struct error *error) {
    g_autofree char *nearest = g_canonicalize_filename(path, NULL);
    struct stat found;
    while (stat(nearest, &found) < 0) {
        if (errno != ENOENT)
            return error_set_errno(error, "cannot reach %s", path);
        char *parent = g_path_get_dirname(nearest);
        g_free(nearest);
        nearest = parent;
    }
    return S_ISDIR(found.st_mode) ? 0 : error_set(error, ENOTDIR, "%s is not a folder", nearest);
}

static int try_data(const struct broker_options *o, struct error *error) {
    return try_folder(o->data_path, error);
}

static int try_log_groups(const struct broker_options *o, struct error *error) {
    return try_folder(o->log_groups_path, error);
}

/* systemd names the folder of credentials to ExecReload= too, but may not let it in. */
static int try_keyring(const struct broker_options *o, struct error *error) {
    if (keyring_is_credential(o->keyring_path))
        return 0;
    g_autofree char *inside = g_build_filename(o->data_path, "keyring", NULL);
    struct keyring *keyring;
    int r = keyring_open(o->keyring_path ?: inside, &keyring, error);
    if (r == 0)
        keyring_close(keyring);
    return r;
}

/* The daemon may be there already, and may have privileges that this process lacks. */
static int try_address(const char *address, const char *why_loopback_only, struct error *error) {
    struct tcp_listener listener = {.why_loopback_only = why_loopback_only};
    int r = tcp_listener_bind(&listener, address, error);
    if (r == 0)
        close(listener.fd);
    return r == -EADDRINUSE || r == -EACCES ? 0 : r;
}

static int try_listen(const struct broker_options *o, struct error *error) {
    return try_address(o->listen, broker_why_loopback_only(o), error);
}

static int try_peer_listen(const struct broker_options *o, struct error *error) {
    if (!o->peer_listen)
        return 0;
    return broker_check_reachable(o, o->peer_listen, error)
               ?: try_address(o->peer_listen, NULL, error);
}

static int try_certificate(const struct broker_options *o, struct error *error) {
    struct tls_identity *tls = NULL;
    int r = o->tls_certificate_path
                ? tls_identity_open(o->tls_certificate_path, o->tls_key_path, &tls, error)
                : 0;
    g_clear_pointer(&tls, tls_identity_free);
    return r;
}

static int try_metrics_token(const struct broker_options *o, struct error *error) {
    struct scrape_token *token = NULL;
    int r = o->metrics_token_path ? scrape_token_open(o->metrics_token_path, &token, error) : 0;
    g_clear_pointer(&token, scrape_token_free);
    return r;
}

static int try_targets(const struct broker_options *o, struct error *error) {
    struct endpoints *endpoints = NULL;
    int r = endpoints_open(o->endpoints_path, &endpoints, error);
    g_clear_pointer(&endpoints, endpoints_free);
    return r;
}

static int try_authorities(const struct broker_options *o, struct error *error) {
    return o->target_ca_path ? authorities_add(o->target_ca_path, error) : 0;
}

static int try_token(const struct broker_options *o, struct error *error) {
    AUTO_ARENA arena = {0};
    return o->join_token ? token_parse(o->join_token, &arena, &(struct token){0}, error) : 0;
}

static const struct {
    const char *name;
    int (*run)(const struct broker_options *o, struct error *error);
} trials[] = {
    {"data", try_data},
    {"keyring", try_keyring},
    {"listen", try_listen},
    {"tls-cert", try_certificate},
    {"metrics-token-file", try_metrics_token},
    {"targets", try_targets},
    {"target-ca", try_authorities},
    {"log-groups", try_log_groups},
    {"peer-listen", try_peer_listen},
    {"join", try_token},
};

void configuration_try(const struct configuration *c, GArray *problems) {
    for (size_t i = 0; i < G_N_ELEMENTS(trials); i++) {
        struct error cause;
        if (trials[i].run(&c->options, &cause) == 0)
            continue;
        g_autofree char *why = g_strconcat("cannot be used: ", cause.text, NULL);
        (void)configuration_refuse(c, trials[i].name, why, &cause);
        g_array_append_val(problems, cause);
    }
}
