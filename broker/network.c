#include "broker/network.h"

#include "broker/targets/authorities.h"

int network_open(struct network *n, const struct broker_options *o, struct error *error) {
    *n = (struct network){0};
    int r = front_init(&n->front, o->public_url, o->trusted_proxies, error);
    if (r == 0 && o->allowed_targets)
        r = allow_list_parse(&n->allowed_targets, o->allowed_targets, error);
    if (r == 0)
        r = endpoints_open(o->endpoints_path, &n->endpoints, error);
    if (r == 0 && o->metrics_token_path)
        r = scrape_token_open(o->metrics_token_path, &n->scrape_token, error);
    if (r == 0 && o->target_ca_path)
        r = authorities_add(o->target_ca_path, error);
    if (r == 0 && o->tls_certificate_path)
        r = tls_identity_open(o->tls_certificate_path, o->tls_key_path, &n->tls, error);
    return r;
}

void network_close(struct network *n) {
    front_free(&n->front);
    allow_list_free(&n->allowed_targets);
    g_clear_pointer(&n->endpoints, endpoints_free);
    g_clear_pointer(&n->scrape_token, scrape_token_free);
    g_clear_pointer(&n->tls, tls_identity_free);
}

void network_reload(const struct network *n) {
    endpoints_reload(n->endpoints);
    if (n->scrape_token)
        scrape_token_reload(n->scrape_token);
    if (n->tls)
        tls_identity_reload(n->tls);
}
