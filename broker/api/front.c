#include "broker/api/front.h"

#include "base/text.h"
#include "broker/language/cidr.h"

static int parse_public_url(struct front *f, const char *url, struct error *error) {
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_SCHEME_NORMALIZE, NULL);
    const char *host = uri ? g_uri_get_host(uri) : NULL;
    const char *scheme = uri ? g_uri_get_scheme(uri) : "";
    bool is_https = g_str_equal(scheme, "https");
    if (!host || !*host || !(is_https || g_str_equal(scheme, "http")) ||
        strpbrk(url, "@?# \t\r\n") || strlen(g_uri_get_path(uri)) > 1)
        return error_set(error, EINVAL, "must be http:// or https:// and a host, with no path");
    g_autofree char *lower = g_ascii_strdown(host, -1);
    f->public_host = arena_printf(&f->arena, strchr(host, ':') ? "[%s]" : "%s", lower);
    int port = g_uri_get_port(uri);
    if (port >= 0 && port != (is_https ? 443 : 80))
        f->public_host = arena_printf(&f->arena, "%s:%d", f->public_host.data, port);
    f->public_origin = arena_printf(&f->arena, "%s://%s", scheme, f->public_host.data);
    return 0;
}

/* A socket that takes both families gives IPv4 addresses in IPv6's form. */
static struct slice spell(struct slice address) {
    if (slice_starts_with(address, SLICE("::ffff:")) && memchr(address.data, '.', address.size))
        slice_take(&address, strlen("::ffff:"));
    return cidr_spell_address(address);
}

static int parse_proxies(struct front *f, const char *text, struct error *error) {
    struct slice *prefixes = ARENA_NEW(&f->arena, struct slice, strlen(text) + 1);
    f->trusted = LIST(prefixes, 0);
    for (struct slice rest = slice_from_string(text); rest.data;) {
        struct slice item = slice_trim(slice_split(&rest, ','));
        struct slice length = item;
        struct slice spelling = spell(slice_split(&length, '/'));
        uint64_t bits = spelling.size - 1;
        if (spelling.size == 0 || (length.data && !text_parse_decimal(length, &bits)) ||
            bits >= spelling.size)
            return error_set(error, EINVAL,
                             "has '%.*s', which is not an IP address or a CIDR range",
                             SLICE_ARGS(item));
        prefixes[f->trusted.count++] = arena_copy(&f->arena, slice_make(spelling.data, 1 + bits));
    }
    return 0;
}

int front_init(struct front *f, const char *public_url, const char *trusted_proxies,
               struct error *error) {
    *f = (struct front){0};
    int r = public_url ? parse_public_url(f, public_url, error) : 0;
    return r == 0 && trusted_proxies ? parse_proxies(f, trusted_proxies, error) : r;
}

void front_free(struct front *f) {
    arena_free(&f->arena);
}

static bool is_trusted(const struct front *f, struct slice spelling) {
    const struct slice *prefixes = f->trusted.items;
    for (size_t i = 0; i < f->trusted.count; i++) {
        if (slice_starts_with(spelling, prefixes[i]))
            return true;
    }
    return false;
}

static struct slice take_last_item(struct slice *list) {
    const char *comma = memrchr(list->data, ',', list->size);
    const char *start = comma ? comma + 1 : list->data;
    struct slice item = slice_make(start, list->data + list->size - start);
    list->size = comma ? (size_t)(comma - list->data) : 0;
    return slice_trim(item);
}

struct slice front_client_address(const struct front *f, struct slice peer_address,
                                  const struct http_request *request) {
    struct slice address = peer_address;
    if (f->trusted.count == 0 || !is_trusted(f, spell(address)))
        return address;
    /* From the end: each proxy adds the address that it saw, after whatever a client made up. */
    for (size_t i = request->header_count; i-- > 0;) {
        struct slice list = request->headers[i].value;
        while (list.size > 0 && slice_is_folded(request->headers[i].name, "x-forwarded-for")) {
            struct slice item = take_last_item(&list);
            struct slice spelling = spell(item);
            if (spelling.size == 0)
                return address;
            address = item;
            if (!is_trusted(f, spelling))
                return address;
        }
    }
    return address;
}

bool front_is_secure(const struct front *f, struct slice peer_address,
                     const struct http_request *request, bool is_tls) {
    if (is_tls || f->trusted.count == 0 || !is_trusted(f, spell(peer_address)))
        return is_tls;
    /* Only the last word is surely the proxy's own. */
    for (size_t i = request->header_count; i-- > 0;) {
        struct slice list = request->headers[i].value;
        if (slice_is_folded(request->headers[i].name, "x-forwarded-proto"))
            return list.size > 0 && slice_is_folded(take_last_item(&list), "https");
    }
    return false;
}

bool front_restore_host(const struct front *f, const struct http_request *request,
                        struct arena *arena, struct http_request *ret) {
    if (!f->public_host.data || slice_equal(http_find_header(request, "host"), f->public_host))
        return false;
    struct http_header *headers = ARENA_NEW(arena, struct http_header, request->header_count);
    for (size_t i = 0; i < request->header_count; i++) {
        headers[i] = request->headers[i];
        if (slice_is_folded(headers[i].name, "host"))
            headers[i].value = f->public_host;
    }
    *ret = *request;
    ret->headers = headers;
    return true;
}
