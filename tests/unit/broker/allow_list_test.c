/* What accounts other than root may call. These only classify. Nothing here opens a connection or
 * looks up a name. */
#include "broker/targets/webhook.h"
#include "tests/unit/support/check.h"

#define OWN_PORT 4590
#define PUBLIC_V4 "11.22.33.44"
#define PUBLIC_V6 "2a00::1"

#define AUTO_LIST __attribute__((cleanup(allow_list_free))) struct allow_list

static struct address_guard guard_of(struct allow_list *list, const char *text) {
    struct error error;
    assert_ok(allow_list_parse(list, text, &error), &error);
    return (struct address_guard){.own_port = OWN_PORT, .allowed = list};
}

static enum objection on_connecting(const char *allowed, const char *host, uint16_t port,
                                    const char *resolved) {
    g_test_message("%s: %s:%d is %s", allowed, host, port, resolved);
    AUTO_LIST list;
    struct address_guard guard = guard_of(&list, allowed);
    struct sockaddr_in6 v6;
    struct sockaddr_in v4;
    bool is_v6 = strchr(resolved, ':');
    g_assert_cmpint(is_v6 ? uv_ip6_addr(resolved, port, &v6) : uv_ip4_addr(resolved, port, &v4), ==,
                    0);
    return address_guard_check(&guard, &(struct destination){host, port, false},
                               is_v6 ? (struct sockaddr *)&v6 : (struct sockaddr *)&v4);
}

static void ranges_allow_their_addresses(void) {
    static const struct {
        const char *allowed;
        const char *resolved;
        uint16_t port;
        enum objection expected;
    } rows[] = {
        {"", PUBLIC_V4, 443, OBJECTION_UNLISTED},
        {"", "127.0.0.1", 80, OBJECTION_UNLISTED},
        {"10.1.2.3", "10.1.2.3", 80, OBJECTION_NONE},
        {"10.1.2.3", "10.1.2.2", 80, OBJECTION_UNLISTED},
        {"10.1.2.3", "::ffff:10.1.2.3", 80, OBJECTION_NONE},
        {"172.16.0.0/12", "172.31.255.255", 80, OBJECTION_NONE},
        {"172.16.0.0/12", "172.32.0.0", 80, OBJECTION_UNLISTED},
        {"172.16.0.0/12", "172.15.255.255", 80, OBJECTION_UNLISTED},
        {"10.0.0.0/8:443", "10.9.9.9", 443, OBJECTION_NONE},
        {"10.0.0.0/8:443", "10.9.9.9", 80, OBJECTION_UNLISTED},
        {" 10.0.0.1:1 ,\n10.0.0.2:2,", "10.0.0.2", 2, OBJECTION_NONE},
        {"10.0.0.1:1,10.0.0.2:2", "10.0.0.2", 1, OBJECTION_UNLISTED},
        {"fd12::/16", "fd12:1::1", 80, OBJECTION_NONE},
        {"[FD12::/16]:443", "fd12:1::1", 443, OBJECTION_NONE},
        {"[fd12::/16]:443", "fd12:1::1", 80, OBJECTION_UNLISTED},
        {"[::1]", "::1", 80, OBJECTION_NONE},
        {"::/0", "127.0.0.1", 80, OBJECTION_UNLISTED},
        {"0.0.0.0/0", "::1", 80, OBJECTION_UNLISTED},
        {"0.0.0.0/0", "169.254.1.1", 80, OBJECTION_LINK_LOCAL},
        {"::/0", "fe80::1", 80, OBJECTION_LINK_LOCAL},
        {"127.0.0.1:4590", "127.0.0.1", OWN_PORT, OBJECTION_OWN_PORT},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_assert_cmpint(
            on_connecting(rows[i].allowed, "any.example", rows[i].port, rows[i].resolved), ==,
            rows[i].expected);
}

static void names_match_whole_labels(void) {
    const char *allowed = "Hooks.Example., *.team.example:443";
    const char *const listed[] = {"hooks.example", "HOOKS.example.", "a.team.example",
                                  "a.b.team.example"};
    const char *const others[] = {"a.hooks.example",    "myhooks.example", "hooks.example.test",
                                  "team.example",       "ateam.example",   "a.team.example.test",
                                  "hooks.example%.test"};
    for (size_t i = 0; i < G_N_ELEMENTS(listed); i++)
        g_assert_cmpint(on_connecting(allowed, listed[i], 443, PUBLIC_V4), ==, OBJECTION_NONE);
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        g_assert_cmpint(on_connecting(allowed, others[i], 443, PUBLIC_V4), ==, OBJECTION_UNLISTED);
    g_assert_cmpint(on_connecting(allowed, "a.team.example", 80, PUBLIC_V4), ==,
                    OBJECTION_UNLISTED);
}

static void names_lead_only_to_public_or_listed_addresses(void) {
    const char *const public[] = {PUBLIC_V4,           PUBLIC_V6,
                                  "::ffff:" PUBLIC_V4, "64:ff9b::" PUBLIC_V4,
                                  "172.32.0.0",        "100.128.0.0"};
    const char *const inward[] = {
        "127.0.0.1",    "0.0.0.0",          "10.0.0.1",   "172.31.0.1",        "192.168.1.1",
        "100.100.1.1",  "198.19.0.1",       "224.0.0.1",  "255.255.255.255",   "::",
        "::1",          "::ffff:127.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1", "64:ff9b:1::1",
        "2002:a00:1::", "2001::1",          "fd12::1",    "fec0::1",           "ff02::1",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(public); i++)
        g_assert_cmpint(on_connecting("a.example", "a.example", 80, public[i]), ==, OBJECTION_NONE);
    for (size_t i = 0; i < G_N_ELEMENTS(inward); i++)
        g_assert_cmpint(on_connecting("a.example", "a.example", 80, inward[i]), ==,
                        OBJECTION_UNLISTED);
    const char *both = "a.example,10.0.0.0/8:443";
    g_assert_cmpint(on_connecting(both, "a.example", 443, "10.0.0.1"), ==, OBJECTION_NONE);
    g_assert_cmpint(on_connecting(both, "a.example", 22, "10.0.0.1"), ==, OBJECTION_UNLISTED);
    g_assert_cmpint(on_connecting(both, "a.example", 80, "169.254.1.1"), ==, OBJECTION_LINK_LOCAL);
}

static void urls_are_refused_when_no_address_could_pass(void) {
    static const struct {
        const char *allowed;
        const char *url;
        bool may_pass;
    } rows[] = {
        {"", "https://a.example/", false},
        {"", "http://" PUBLIC_V4, false},
        {"a.example:443", "https://a.example/x", true},
        {"a.example:443", "http://a.example/x", false},
        {"a.example", "https://b.example/", false},
        {"a.example", "https://a.example@b.example/", false},
        {"a.example", "http://" PUBLIC_V4, false},
        {"10.0.0.0/8:443", "https://b.example/", true},
        {"10.0.0.0/8:443", "http://b.example/", false},
        {"10.0.0.0/8", "http://0xa.1/", true},
        {"10.0.0.0/8", "http://2130706433/", false},
        {"10.0.0.0/8", "http://[::ffff:127.0.0.1]/", false},
        {"10.0.0.0/8", "http://localhost/", false},
        {"127.0.0.1", "http://localhost/", true},
        {"::1", "http://a.localhost/", true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_test_message("%s: %s", rows[i].allowed, rows[i].url);
        AUTO_LIST list;
        struct address_guard guard = guard_of(&list, rows[i].allowed);
        struct invoke_configuration invoke = {.target_arn = slice_from_string(rows[i].url)};
        struct webhook *w;
        struct error error;
        assert_ok(webhook_new(&invoke, SLICE(""), &w, &error), &error);
        assert_ok(webhook_check_address(w, &guard, true, &error), &error);
        int r = webhook_check_address(w, &guard, false, &error);
        if (rows[i].may_pass)
            assert_ok(r, &error);
        else
            assert_fails(r, &error, FAULT_ACCESS_DENIED, "--allow-targets");
        webhook_unref(w);
    }
}

static void bad_entries_are_named(void) {
    static const char *const rows[][2] = {
        {"https://a.example", "'https://a.example', which is a URL"},
        {"a.example,10.0.0", "'10.0.0', which is not an IP address"},
        {"10.0.0.256", "is not an IP address"},
        {"a.example b.example", "is not an IP address"},
        {"a.example/path", "is not an IP address"},
        {"*", "is not an IP address"},
        {"a*.example", "is not an IP address"},
        {":80", "is not an IP address"},
        {"[::1", "is not an IP address"},
        {"[::1]80", "is not an IP address"},
        {"a.example:", "port from 1 to 65535"},
        {"a.example:0", "port from 1 to 65535"},
        {"[::1]:65536", "port from 1 to 65535"},
        {"10.0.0.0/33", "up to 32"},
        {"10.0.0.0/", "up to 32"},
        {"fd12::/129", "up to 128"},
        {"169.254.0.0/16", "link-local"},
        {"localhost:80", "list 127.0.0.1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_test_message("%s", rows[i][0]);
        AUTO_LIST list;
        struct error error;
        assert_fails(allow_list_parse(&list, rows[i][0], &error), &error, EINVAL, rows[i][1]);
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/allow_list/ranges", ranges_allow_their_addresses);
    g_test_add_func("/allow_list/names", names_match_whole_labels);
    g_test_add_func("/allow_list/resolution", names_lead_only_to_public_or_listed_addresses);
    g_test_add_func("/allow_list/urls", urls_are_refused_when_no_address_could_pass);
    g_test_add_func("/allow_list/bad_entries", bad_entries_are_named);
    return g_test_run();
}
