/* The daemon as a whole. */
#pragma once

#include "base/error.h"

struct broker_options {
    const char *data_path;
    const char *keyring_path;       /* NULL: in the data folder. */
    const char *listen;             /* HOST:PORT */
    const char *region;             /* NULL: as before, or the cluster's. */
    const char *root_access_key_id; /* Both or neither. */
    const char *root_secret_access_key;
    size_t threads;
    int64_t idle_timeout_ms;
    int64_t request_timeout_ms;
    int64_t retention_grace_ms;
    size_t memory_bytes_max; /* 0: there is no budget. See base/budget.h. */
    const char *log_groups_path;
    uint64_t log_group_bytes_max; /* For each account. */

    const char *tls_certificate_path; /* Both or neither. */
    const char *tls_key_path;
    bool allows_plain_http;         /* Beyond loopback. */
    const char *target_ca_path;     /* May be NULL. */
    const char *allowed_targets;    /* As broker/targets/allow_list.h says. May be NULL. */
    const char *endpoints_path;     /* May be NULL. */
    const char *metrics_token_path; /* May be NULL. */

    /* These five may be NULL. */
    const char *public_url;
    const char *trusted_proxies; /* Addresses and CIDR ranges, with commas between. */
    const char *peer_listen;     /* HOST:PORT */
    const char *peer_advertise;  /* HOST:PORT; by default where it listens. */
    const char *join_token;
    int64_t election_timeout_ms;
    int64_t drain_delay_ms; /* See service_withdraw(). */
    /* How much of the journal it keeps for a node that is behind. Past that, the node needs a
     * snapshot. */
    size_t catch_up_bytes_max;
    size_t journal_bytes_max; /* 0 if it was not given. */
};

#define REGION_DEFAULT "us-east-1"
#define ELECTION_TIMEOUT_MS_DEFAULT 400
#define RETENTION_GRACE_DAYS_DEFAULT 14

/* Why it may listen only on loopback, or NULL if it may anywhere. */
const char *broker_why_loopback_only(const struct broker_options *options);

/* Fails if other nodes could not tell where to reach one that takes their links at `address`. */
MUST_USE int broker_check_reachable(const struct broker_options *options, const char *address,
                                    struct error *error);

struct broker_status {
    const char *url;
    const char *generated_credentials_path; /* If this start generated the root key. */
    const char *exposed_credentials_path;   /* If it lies in a folder whose keyring is apart. */
    const char *region;
};

enum broker_phase {
    BROKER_RECOVERING,
    BROKER_JOINING,
    BROKER_FETCHING,
    /* From here on, the commit loop and the I/O loops run. */
    BROKER_REPLAYING,
    BROKER_LEARNING, /* A member that has no vote yet. */
    BROKER_CUT_OFF,
    BROKER_ALONE,
    BROKER_LEADING,
    BROKER_FOLLOWING,
    BROKER_DRAINING,
};

/* Whoever runs the broker. It is called on that thread. */
struct broker_host {
    /* Once, when it can first serve. */
    void (*on_ready)(const struct broker_options *options, const struct broker_status *status);

    /* If that is not 0, these two are called about as often. The second is only if the commit loop
     * and every I/O loop have turned since its last call. */
    int64_t pulse_ms;
    void (*on_phase)(enum broker_phase phase);
    void (*on_pulse)(void);

    /* Around the reload on SIGHUP; both or neither. The first may change the live options. */
    void (*begin_reload)(const struct broker_host *host);
    void (*end_reload)(void);
};

/* Recovers the data folder, joins a cluster if asked to, and serves until SIGTERM or SIGINT or
 * until it is removed from its cluster. Then it drains and returns 0. */
MUST_USE int broker_run(const struct broker_options *options, const struct broker_host *host,
                        struct error *error);

/* How far a stopped node had got. Of two, the one with the higher term has more, and within a term
 * the one with the higher index. */
struct broker_standing {
    uint64_t node_id;
    uint64_t node_count;
    uint64_t last_term;
    uint64_t last_index;
};

/* Reads a stopped node's standing. With `secede`, it also makes that node the only member of a new
 * cluster, with everything in its journal; its former peers are then refused. */
MUST_USE int broker_recover(const char *data_path, const char *keyring_path, bool secede,
                            struct broker_standing *ret, struct error *error);
