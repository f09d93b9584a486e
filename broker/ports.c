#include "broker/ports.h"

#include <unistd.h>

#include "base/log.h"

const char *broker_why_loopback_only(const struct broker_options *o) {
    if (o->tls_certificate_path || o->allows_plain_http)
        return NULL;
    return "where plain HTTP shows events and new keys to the network. Add --tls-cert and "
           "--tls-key, or --allow-plain-http if the network is trusted.";
}

int broker_check_reachable(const struct broker_options *o, const char *address,
                           struct error *error) {
    if (o->peer_advertise || !tcp_is_wildcard(address))
        return 0;
    return error_set(error, EINVAL,
                     "other nodes cannot reach this one at %s; add --peer-advertise HOST:PORT",
                     o->peer_listen);
}

static int find_peer_address(struct ports *p, const struct broker_options *o, struct error *error) {
    struct tcp_listener listener = {0};
    int r = tcp_listener_bind(&listener, o->peer_listen, error);
    if (r < 0)
        return r;
    close(listener.fd);
    p->peer_listen = tcp_listener_address(&listener);
    p->peer_address = o->peer_advertise
                          ?: g_str_has_suffix(o->peer_listen, ":0") ? p->peer_listen
                                                                    : o->peer_listen;
    return broker_check_reachable(o, p->peer_listen, error);
}

int ports_open(struct ports *p, const struct broker_options *o, struct error *error) {
    p->clients.why_loopback_only = broker_why_loopback_only(o);
    int r = tcp_listener_bind(&p->clients, o->listen, error);
    if (r < 0)
        return r;
    p->url = tcp_listener_url(&p->clients, o->tls_certificate_path ? "https" : "http");
    if (o->peer_listen && (r = find_peer_address(p, o, error)) < 0) {
        ports_refuse_clients(p);
        ports_free(p);
    }
    return r;
}

void ports_free(struct ports *p) {
    g_free(p->url);
    g_free(p->peer_listen);
}

int ports_accept_clients(struct ports *p, uv_loop_t *loop, struct error *error) {
    int r = p->is_accepting ? 0 : tcp_listener_listen(&p->clients, error);
    if (r < 0 || p->is_accepting)
        return r;
    tcp_listener_start(&p->clients, loop);
    p->is_accepting = true;
    log_info("listening at %s", p->url);
    return 0;
}

void ports_refuse_clients(struct ports *p) {
    if (p->is_accepting)
        tcp_listener_close(&p->clients);
    else if (p->clients.fd >= 0)
        close(p->clients.fd);
    p->is_accepting = false;
    p->clients.fd = -1;
}

int ports_listen_for_peers(const struct ports *p, struct tcp_listener *ret, struct error *error) {
    int r = tcp_listener_bind(ret, p->peer_listen, error);
    if (r == 0 && (r = tcp_listener_listen(ret, error)) < 0)
        close(ret->fd);
    return r;
}
