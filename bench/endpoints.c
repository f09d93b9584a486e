#include "bench/endpoints.h"

#include "bench/workloads.h"
#include "protocol/tcp_listener.h"

static void choose_addresses(struct remote *remote, const char *list) {
    g_auto(GStrv) urls = g_strsplit(list, ",", 0);
    if (!urls[0] || g_strv_length(urls) > NODES_MAX)
        refuse("--endpoint takes from 1 to %d URLs", NODES_MAX);
    for (char **url = urls; *url; url++) {
        if (!address_parse(*url, &remote->addresses[remote->count++]))
            refuse("--endpoint takes http://HOST[:PORT] or https://HOST[:PORT], not \"%s\"", *url);
    }
}

static void choose_webhook(struct remote *remote, const struct options *o, bool is_needed) {
    options_confine(o, "webhook", o->webhook, is_needed);
    options_confine(o, "webhook-url", o->webhook_url, is_needed);
    if (!is_needed)
        return;
    if (!o->webhook)
        refuse("%s with --endpoint needs --webhook HOST:PORT, an address of this machine that the "
               "cluster can reach",
               o->workload);
    g_autofree char *host = NULL;
    int port;
    if (!tcp_split_address(o->webhook, &host, &port))
        refuse("--webhook takes HOST:PORT, not \"%s\"", o->webhook);
    if (!o->webhook_url && tcp_is_wildcard(o->webhook))
        refuse("--webhook %s needs --webhook-url, to say what the cluster is to call", o->webhook);
    remote->webhook_address = g_strdup(o->webhook);
    if (!o->webhook_url)
        return;
    struct address called;
    if (!address_parse(o->webhook_url, &called))
        refuse("--webhook-url takes http://HOST[:PORT] or https://HOST[:PORT], not \"%s\"",
               o->webhook_url);
    remote->webhook_url = g_strconcat(called.tls ? "https://" : "http://", called.authority, NULL);
    address_free(&called);
}

/* An empty one counts as unset. */
static struct slice variable(const char *name) {
    return slice_unless_empty(slice_from_string(g_getenv(name)));
}

static void choose_credentials(struct remote *remote) {
    remote->credentials = (struct sigv4_credentials){
        variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"),
        .region = slice_or(variable("AWS_REGION"), variable("AWS_DEFAULT_REGION"))};
    if (!remote->credentials.access_key_id.data || !remote->credentials.secret.data)
        refuse("--endpoint needs a key in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
}

void endpoints_choose(struct settings *s, const struct options *o) {
    const struct workload *w = s->workload;
    if (!o->endpoint) {
        if (o->webhook || o->webhook_url)
            refuse("--webhook and --webhook-url need --endpoint");
        return;
    }
    if (w->restarts || w->rounds)
        refuse("%s kills its servers, so it does not run with --endpoint", w->name);
    if (w->needs_own_servers)
        refuse("%s needs servers of its own, so it does not run with --endpoint", w->name);
    if (o->peers || o->system || o->tls || o->trestle || o->folder)
        refuse("--peers, --system, --tls, --trestle and --dir do not apply with --endpoint");
    choose_addresses(&s->remote, o->endpoint);
    choose_webhook(&s->remote, o, w->is_end_to_end || w->consumers);
    choose_credentials(&s->remote);
    for (uint32_t i = 0; i < s->remote.count; i++)
        address_resolve(&s->remote.addresses[i]);
}
