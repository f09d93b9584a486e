#include <uv.h>

#include "base/budget.h"
#include "base/cgroup.h"
#include "base/clock.h"
#include "broker/api/front.h"
#include "broker/targets/allow_list.h"
#include "cli/settings.h"
#include "protocol/tcp_listener.h"
#include "replication/roster.h"
#include "storage/journal.h"

#define THREADS_MAX 256
#define TIMEOUT_SECONDS_MAX 86400
/* The rest is for the page cache, sockets' buffers, and other programs. */
#define MEMORY_SHARE_OF_MACHINE 2
#define SPACE_MIB_MAX 1048576
#define REGION_BYTES_MAX 64

static int64_t count_cores(void) {
    return MIN(uv_available_parallelism(), THREADS_MAX);
}

static int64_t default_memory_mib(void) {
    uint64_t limit = cgroup_memory_limit("/proc/self/cgroup", "/sys/fs/cgroup");
    uint64_t memory = MIN(uv_get_total_memory(), limit);
    return (int64_t)CLAMP(memory / MEMORY_SHARE_OF_MACHINE / MiB, BUDGET_MIB_MIN, SPACE_MIB_MAX);
}

static int check_region(const char *text, struct error *error) {
    if (strlen(text) > REGION_BYTES_MAX || !setting_matches("^[a-z][a-z0-9]*(-[a-z0-9]+)*$", text))
        return error_set(error, EINVAL, "must look like us-east-1");
    return 0;
}

static int check_address(const char *text, struct error *error) {
    g_autofree char *host = NULL;
    int port;
    if (!tcp_split_address(text, &host, &port))
        return error_set(error, EINVAL, "must be HOST:PORT, not '%s'", text);
    return 0;
}

static int check_advertised(const char *text, struct error *error) {
    g_autofree char *host = NULL;
    int port;
    if (!tcp_split_address(text, &host, &port) || port == 0 || tcp_is_wildcard(text) ||
        strlen(text) > ADDRESS_BYTES_MAX || !setting_matches("^[!-~]+$", text))
        return error_set(error, EINVAL,
                         "must be the HOST:PORT at which other nodes reach this one");
    return 0;
}

static int check_front(const char *public_url, const char *proxies, struct error *error) {
    __attribute__((cleanup(front_free))) struct front front = {0};
    return front_init(&front, public_url, proxies, error);
}

static int check_public_url(const char *text, struct error *error) {
    return check_front(text, NULL, error);
}

static int check_proxies(const char *text, struct error *error) {
    return check_front(NULL, text, error);
}

static int check_allowed_targets(const char *text, struct error *error) {
    __attribute__((cleanup(allow_list_free))) struct allow_list list = {0};
    return allow_list_parse(&list, text, error);
}

/* Rows. The help text may be followed by further members, such as `.fallback = "60"`. */
/* clang-format off */
#define MEMBER(member) ((struct broker_options *)NULL)->member
#define ROW(suffix, called, member, fits, shown_as, ...)                                           \
    {.name = (called), .kind = SETTING_##suffix, .placeholder = (shown_as),                        \
     .offset = offsetof(struct broker_options, member) + 0 * sizeof(char[(fits) ? 1 : -1]),        \
     .help = __VA_ARGS__}
#define IS_STRING(member) _Generic(MEMBER(member), const char *: true, default: false)
#define IS_NUMBER(member) _Generic(MEMBER(member), int64_t: true, uint64_t: true, default: false)
#define SWITCH(name, member, ...)                                                                  \
    ROW(SWITCH, name, member, sizeof MEMBER(member) == 1, NULL, __VA_ARGS__, .fallback = "no")
#define TEXT(name, member, ...) ROW(TEXT, name, member, IS_STRING(member), __VA_ARGS__)
#define PATH(name, member, ...) ROW(PATH, name, member, IS_STRING(member), __VA_ARGS__)
#define AMOUNT(name, member, least, most, times, ...)                                              \
    ROW(NUMBER, name, member, IS_NUMBER(member), __VA_ARGS__, .min = (least), .max = (most),       \
        .unit = (times))

const struct setting settings[] = {
    PATH("data", data_path, "DIR", "The data folder", .fallback = "data"),
    PATH("keyring", keyring_path, "DIR",
         "The master keys that seal the data, or credential:NAME for systemd's",
         .otherwise = "keyring in the data folder"),
    TEXT("listen", listen, "HOST:PORT", "Where to serve; port 0 picks a free one",
         .fallback = "127.0.0.1:4590", .check = check_address),
    TEXT("region", region, "NAME", "The region in new ARNs",
         .otherwise = "as before, or " REGION_DEFAULT, .check = check_region),
    AMOUNT("retention-grace", retention_grace_ms, 1, 365, DAY_MS, "DAYS",
           "How long an event that is still owed, or has failed, outlives its bus's retention",
           .fallback = G_STRINGIFY(RETENTION_GRACE_DAYS_DEFAULT), .is_live = true),

    PATH("tls-cert", tls_certificate_path, "FILE", "Serve HTTPS with this PEM certificate and chain"),
    PATH("tls-key", tls_key_path, "FILE", "Its private key, as PEM without a passphrase"),
    SWITCH("allow-plain-http", allows_plain_http, "Listen beyond loopback without TLS"),
    TEXT("public-url", public_url, "URL", "Where clients reach a proxy in front",
         .check = check_public_url),
    TEXT("trusted-proxies", trusted_proxies, "CIDR,...",
         "Take a client's address from these proxies' X-Forwarded-For", .check = check_proxies),
    PATH("metrics-token-file", metrics_token_path, "FILE",
         "Serve /metrics to the bearer of this token"),
    AMOUNT("idle-timeout", idle_timeout_ms, 1, TIMEOUT_SECONDS_MAX, SECOND_MS, "SECONDS",
           "Close a connection that is unused for this long", .fallback = "60", .is_live = true),
    AMOUNT("request-timeout", request_timeout_ms, 1, TIMEOUT_SECONDS_MAX, SECOND_MS, "SECONDS",
           "A client's time to send a whole request, or take a whole reply", .fallback = "30",
           .is_live = true),

    PATH("targets", endpoints_path, "FILE", "The map from ARNs to endpoints and credentials"),
    PATH("target-ca", target_ca_path, "FILE",
         "PEM certificates to trust for https targets, beside the system's"),
    TEXT("allow-targets", allowed_targets, "LIST",
         "The hosts and CIDR ranges that accounts other than root may call",
         .check = check_allowed_targets),
    PATH("log-groups", log_groups_path, "DIR", "Where log groups are written, unsealed",
         .otherwise = "the data folder's path and -logs"),
    AMOUNT("log-group-space", log_group_bytes_max, 16, SPACE_MIB_MAX, MiB, "MIB",
           "What each account's log groups may take before the oldest files go",
           .fallback = "1024"),

    TEXT("peer-listen", peer_listen, "HOST:PORT",
         "Where to take links from the cluster's other nodes", .check = check_address),
    TEXT("peer-advertise", peer_advertise, "HOST:PORT", "Where they reach this one",
         .otherwise = "as peer-listen", .check = check_advertised),
    TEXT("join", join_token, "TOKEN", "Join that token's cluster, if the data folder is new",
         .variable = "TRESTLE_JOIN_TOKEN", .is_secret = true, .is_for_first_start = true),
    AMOUNT("election-timeout", election_timeout_ms, 150, 60000, 1, "MS",
           "Replace a leader that is silent for once to twice this",
           .fallback = G_STRINGIFY(ELECTION_TIMEOUT_MS_DEFAULT)),
    AMOUNT("drain-delay", drain_delay_ms, 0, 60000, 1, "MS",
           "If a load balancer checks this member, serve on for this long once told to stop",
           .fallback = "2000", .is_live = true),
    AMOUNT("catch-up-buffer", catch_up_bytes_max, 1, SPACE_MIB_MAX, MiB, "MIB",
           "Journal to keep for a node that is behind, up to a 16th of the disk",
           .fallback = "4096"),

    AMOUNT("threads", threads, 1, THREADS_MAX, 1, "N", "I/O loops",
           .compute = count_cores, .otherwise = "one for each core and 128 MiB of memory"),
    AMOUNT("memory", memory_bytes_max, BUDGET_MIB_MIN, SPACE_MIB_MAX, MiB, "MIB",
           "The most memory to use; near it, publishers are throttled",
           .compute = default_memory_mib, .otherwise = "half of the machine's or the cgroup's"),
    AMOUNT("journal-size", journal_bytes_max, JOURNAL_FILES * JOURNAL_FILE_BYTES_MIN / MiB,
           JOURNAL_FILES * JOURNAL_FILE_BYTES_MAX / MiB, MiB, "MIB",
           "The most that a new data folder's journal takes",
           .otherwise = "64, or less with little disk or memory"),
    {0},
};
/* clang-format on */

_Static_assert(G_N_ELEMENTS(settings) <= SETTINGS_MAX, "raise SETTINGS_MAX");
