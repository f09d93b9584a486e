#include "bench/address.h"

#include <netdb.h>
#include <string.h>

#include "bench/fail.h"

bool address_parse(const char *url, struct address *ret) {
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    if (!uri || !g_uri_get_host(uri) || !*g_uri_get_host(uri) || g_uri_get_userinfo(uri) ||
        g_uri_get_query(uri) || g_uri_get_fragment(uri) || strlen(g_uri_get_path(uri)) > 1)
        return false;
    bool tls = g_str_equal(g_uri_get_scheme(uri), "https");
    if (!tls && !g_str_equal(g_uri_get_scheme(uri), "http"))
        return false;
    int port = g_uri_get_port(uri);
    const char *authority = strstr(url, "//") + 2;
    *ret = (struct address){port >= 0 ? port
                            : tls     ? 443
                                      : 80,
                            tls, g_strdup(g_uri_get_host(uri)),
                            .authority = g_strndup(authority, strcspn(authority, "/"))};
    return true;
}

void address_resolve(struct address *a) {
    g_autofree char *port = g_strdup_printf("%u", a->port);
    int r =
        getaddrinfo(a->host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &a->resolved);
    if (r != 0)
        fail("cannot find %s: %s", a->host, gai_strerror(r));
}

void address_free(struct address *a) {
    g_free(a->host);
    g_free(a->authority);
    g_clear_pointer(&a->resolved, freeaddrinfo);
}
