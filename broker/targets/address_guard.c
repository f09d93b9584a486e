#include "broker/targets/address_guard.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <string.h>

#define LINK_LOCAL "a link-local address"
#define OWN_PORT "the broker's own port"

uint16_t address_port(const struct sockaddr *address) {
    return ntohs(address->sa_family == AF_INET ? ((const struct sockaddr_in *)address)->sin_port
                                               : ((const struct sockaddr_in6 *)address)->sin6_port);
}

/* IPv4 addresses take their IPv4-mapped form, so that one set of prefixes covers both. */
static struct in6_addr widen(const struct sockaddr *address) {
    if (address->sa_family == AF_INET6)
        return ((const struct sockaddr_in6 *)address)->sin6_addr;
    struct in6_addr wide = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    memcpy(&wide.s6_addr[12], &((const struct sockaddr_in *)address)->sin_addr, 4);
    return wide;
}

static bool is_within(const struct in6_addr *address, const char *network, unsigned bits) {
    struct in6_addr prefix;
    int ok = inet_pton(AF_INET6, network, &prefix);
    ASSERT(ok == 1);
    unsigned whole = bits / 8;
    return memcmp(address, &prefix, whole) == 0 &&
           (bits % 8 == 0 ||
            (address->s6_addr[whole] ^ prefix.s6_addr[whole]) >> (8 - bits % 8) == 0);
}

static bool is_link_local(const struct in6_addr *address) {
    return is_within(address, "::ffff:169.254.0.0", 112) || is_within(address, "fe80::", 10) ||
           is_within(address, "::169.254.0.0", 112) ||
           is_within(address, "64:ff9b::169.254.0.0", 112) || /* Through NAT64. */
           is_within(address, "fd00:ec2::", 32); /* AWS's IPv6 twin of its link-local services. */
}

static bool is_this_machine(const struct in6_addr *address) {
    if (is_within(address, "::", 127) || is_within(address, "::ffff:127.0.0.0", 104) ||
        is_within(address, "::ffff:0.0.0.0", 128))
        return true;
    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces) < 0)
        return true;
    bool found = false;
    for (const struct ifaddrs *i = interfaces; i && !found; i = i->ifa_next) {
        if (i->ifa_addr &&
            (i->ifa_addr->sa_family == AF_INET || i->ifa_addr->sa_family == AF_INET6)) {
            struct in6_addr own = widen(i->ifa_addr);
            found = memcmp(&own, address, sizeof own) == 0;
        }
    }
    freeifaddrs(interfaces);
    return found;
}

const char *address_guard_check(const struct address_guard *guard, const struct sockaddr *address) {
    if (address->sa_family != AF_INET && address->sa_family != AF_INET6)
        return "an address that is not IP";
    struct in6_addr wide = widen(address);
    if (is_link_local(&wide))
        return LINK_LOCAL;
    return address_port(address) == guard->own_port && is_this_machine(&wide) ? OWN_PORT : NULL;
}

const char *address_guard_check_host(const struct address_guard *guard, const char *host,
                                     uint16_t port) {
    g_autofree char *name = g_ascii_strdown(host + (host[0] == '['), -1);
    name[strcspn(name, "]%")] = '\0';
    if (g_str_has_suffix(name, "."))
        name[strlen(name) - 1] = '\0';

    struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = htons(port)};
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
    if (inet_aton(name, &v4.sin_addr)) /* It knows the decimal, octal and hex forms too. */
        return address_guard_check(guard, (const struct sockaddr *)&v4);
    if (inet_pton(AF_INET6, name, &v6.sin6_addr) == 1)
        return address_guard_check(guard, (const struct sockaddr *)&v6);
    bool is_loopback = g_str_equal(name, "localhost") || g_str_has_suffix(name, ".localhost");
    return is_loopback && port == guard->own_port ? OWN_PORT : NULL;
}
