#include "broker/targets/allow_list.h"

#include "base/text.h"

/* The last label has a letter first, so that a mistyped address does not pass for a name. */
#define NAME_PATTERN "^(\\*\\.)?([a-z0-9_-]{1,63}\\.)*[a-z][a-z0-9_-]{0,62}$"
#define IPV6_BITS 128

#define NOT_UNDERSTOOD "is not an IP address, a CIDR range, a host name or *.DOMAIN"

struct allow_entry {
    char *name; /* NULL for a range. */
    struct in6_addr network;
    unsigned bits;
    uint16_t port; /* 0 for any. */
};

/* The parsers return what is wrong, or NULL. This one leaves only the host in `text`. */
static const char *parse_port(struct slice *text, struct allow_entry *ret) {
    struct slice port = *text;
    if (slice_starts_with(port, SLICE("["))) {
        slice_take(&port, 1);
        *text = slice_split(&port, ']');
        if (port.size == 0)
            return port.data ? NULL : NOT_UNDERSTOOD;
        if (slice_take(&port, 1).data[0] != ':')
            return NOT_UNDERSTOOD;
    } else {
        struct slice host = slice_split(&port, ':');
        if (!port.data || memchr(port.data, ':', port.size))
            return NULL;
        *text = host;
    }
    uint64_t number;
    if (!text_parse_decimal(port, &number) || number == 0 || number > UINT16_MAX)
        return "must have a port from 1 to 65535 after its colon";
    ret->port = number;
    return NULL;
}

static const char *parse_range(struct slice length, bool is_ipv6, struct allow_entry *ret) {
    unsigned skipped = is_ipv6 ? 0 : IPV4_PREFIX_BITS;
    uint64_t bits = IPV6_BITS - skipped;
    if (length.data && (!text_parse_decimal(length, &bits) || bits > IPV6_BITS - skipped))
        return "must have up to 32 after its slash, or for IPv6 up to 128";
    ret->bits = skipped + bits;
    return ip_is_link_local(&ret->network) ? "is link-local, which no account may call" : NULL;
}

static const char *parse_entry(struct slice text, struct allow_entry *ret) {
    if (memmem(text.data, text.size, "://", strlen("://")))
        return "is a URL; give only its host, and perhaps its port";
    const char *problem = parse_port(&text, ret);
    if (problem)
        return problem;
    struct slice before_slash = slice_split(&text, '/');
    g_autofree char *host = g_ascii_strdown(before_slash.data, (gssize)before_slash.size);
    if (ip_parse(host, &ret->network))
        return parse_range(text, strchr(host, ':'), ret);
    if (g_str_has_suffix(host, "."))
        host[strlen(host) - 1] = '\0';
    if (text.data ||
        !g_regex_match_simple(NAME_PATTERN, host, G_REGEX_DOLLAR_ENDONLY | G_REGEX_RAW, 0))
        return NOT_UNDERSTOOD;
    if (g_str_equal(host, "localhost") || g_str_has_suffix(host, ".localhost"))
        return "never has a public address; list 127.0.0.1 or ::1 instead";
    ret->name = g_steal_pointer(&host);
    return NULL;
}

int allow_list_parse(struct allow_list *list, const char *text, struct error *error) {
    *list = (struct allow_list){0};
    for (struct slice rest = slice_from_string(text); rest.data;) {
        struct slice item = slice_trim(slice_split(&rest, ','));
        if (item.size == 0)
            continue;
        struct allow_entry entry = {0};
        const char *problem = parse_entry(item, &entry);
        if (problem)
            return error_set(error, EINVAL, "has '%.*s', which %s", SLICE_ARGS(item), problem);
        list->entries = g_renew(struct allow_entry, list->entries, list->count + 1);
        list->entries[list->count++] = entry;
    }
    return 0;
}

void allow_list_free(struct allow_list *list) {
    for (size_t i = 0; i < list->count; i++)
        g_free(list->entries[i].name);
    g_free(list->entries);
}

static bool has_port(const struct allow_entry *e, uint16_t port) {
    return e->port == 0 || e->port == port;
}

/* ::/0 is all of IPv6, and none of IPv4. */
static bool has_address(const struct allow_entry *e, const struct in6_addr *address) {
    return ip_has_prefix(address, &e->network, e->bits) &&
           (e->bits >= IPV4_PREFIX_BITS || !IN6_IS_ADDR_V4MAPPED(address));
}

bool allow_list_has_address(const struct allow_list *list, const struct in6_addr *address,
                            uint16_t port) {
    for (size_t i = 0; i < list->count; i++) {
        const struct allow_entry *e = &list->entries[i];
        if (!e->name && has_port(e, port) && (!address || has_address(e, address)))
            return true;
    }
    return false;
}

bool allow_list_has_name(const struct allow_list *list, const char *name, uint16_t port) {
    for (size_t i = 0; i < list->count; i++) {
        const struct allow_entry *e = &list->entries[i];
        if (e->name && has_port(e, port) &&
            (e->name[0] == '*' ? g_str_has_suffix(name, e->name + 1) : g_str_equal(name, e->name)))
            return true;
    }
    return false;
}
