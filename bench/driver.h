/* All that the workloads know of a system. A driver speaks its protocol, and holds the settings
 * that make it as fast as it can be while it syncs before it acknowledges. Faults fail the run. */
#pragma once

#include "bench/audit.h"
#include "bench/batch.h"
#include "bench/link.h"
#include "bench/server.h"
#include "protocol/sigv4.h"

#define DEDUPLICATION_WINDOW_SECONDS 3600
/* By default, publishers pause while they are this far ahead of the consumer. */
#define CONSUMER_LEAD_MAX 20000
/* A consumer that pulls keeps this many requests open, each for no more than this. */
#define PULLS_IN_FLIGHT 4
#define PULL_EVENTS_MAX 1000
#define PULL_BYTES (8 * MiB)
/* A received message stays hidden this long, so none comes twice. */
#define LEASE_SECONDS 43200
#define CLUSTER_NODES 3
#define NODES_MAX 16
/* From take_replies(): the cluster cannot take the batch just now. */
#define REPLY_UNAVAILABLE UINT32_MAX

/* A user's own Trestle. */
struct remote {
    struct address addresses[NODES_MAX];
    uint32_t count;
    struct sigv4_credentials credentials; /* Without a service, and perhaps a region. */
    char *webhook_address;                /* Where the webhook listens. */
    char *webhook_url;                    /* What the cluster calls, if that differs. */
};

/* One system, of one node or several, for one run. */
struct system {
    const struct driver *driver;
    const char *program;
    const struct remote *remote; /* NULL if the benchmark starts the nodes. */
    const struct events *events;
    uint32_t batch_size;
    /* At most this many events of one group lie between an event and its duplicate. */
    uint64_t group_reach;
    bool by_content;        /* Events are deduplicated by their text rather than their id. */
    uint32_t call_size;     /* Trestle only: the most events in a call to the webhook. */
    uint32_t call_window_s; /* Trestle only: how long a call may wait to fill. */
    bool put_events;        /* Trestle only: PutEvents rather than PutRawEvents. */
    bool is_plain;          /* With that, its entries have no group and no deduplication id. */
    bool lazy;              /* Peers only: acknowledge without syncing. */
    bool spread;            /* Trestle only: publish through every node. */
    bool fifo;              /* Trestle only: the queue keeps each group in order. */
    bool tls;               /* Trestle only, with one node. */
    bool expects_outages;
    struct server nodes[NODES_MAX];
    uint32_t node_count;
    struct server *server; /* The node that calls go to. */
    void *state;           /* The driver's. */
};

struct leadership {
    struct server *leader;
    double term; /* It rises by one with each election. NAN if the system does not tell. */
};

/* One receive from a queue, and what deleting its messages takes. */
struct receipt {
    struct audit *audit; /* It is given each message. */
    uint32_t wanted;
    uint32_t count;
    struct buffer handles; /* In the driver's own form. */
};

struct driver {
    const char *name;
    const char *program_name;
    const char *commit_thread; /* The name of the thread through which all writes pass. */
    /* Storing millions of events with syncing would take minutes. */
    bool fills_lazily;
    bool elects; /* A cluster replaces a lost leader by itself. */
    /* If set, it is another mode of a peer, which can be the better one only in that workload. */
    const char *variant_for;
    /* If set, a request that a lost leader took is never answered. It is given up after this. */
    uint32_t give_up_ms;

    /* Starts each node that is not running, on its folder, fresh or not, and returns when it
     * serves. */
    void (*start)(struct system *s);

    /* After the first start: creates the state, and a stream that deduplicates. */
    void (*set_up)(struct system *s);
    void (*free_state)(struct system *s);

    /* For a cluster: waits until it has a leader, and every node has all that was acknowledged. */
    struct leadership (*settle)(struct system *s);

    /* Returns a connection for publishing. */
    struct link *(*connect)(const struct address *address);

    /* Appends the batch to the link's output. Returns how many replies it will get. */
    uint32_t (*write_batch)(struct system *s, struct link *link, const struct batch *batch);

    /* Takes the whole replies that have arrived, which must be successes, and returns how many.
     * If the system `expects_outages`, it may return REPLY_UNAVAILABLE instead. */
    uint32_t (*take_replies)(struct system *s, struct link *link);

    /* As the loop turns, all events from the first on go to each audit, through a consumer of its
     * own, and are acknowledged. */
    void (*start_consumers)(struct system *s, struct audit *audits, uint32_t count);

    /* Sends any acknowledgement that is still owed, and stops. */
    void (*stop_consumers)(struct system *s);

    /* Gives `audit` everything in `s->server`'s own copy, in the stream's order. */
    void (*read_back)(struct system *s, struct audit *audit);

    /* Optional: the upkeep after which the system is smallest and restarts soonest. */
    void (*compact)(struct system *s);

    /* The same system as a work queue, which does not deduplicate unless it is FIFO. That driver
     * has the calls up to take_replies() except settle(), and those below. */
    const struct driver *as_queue;

    /* Appends a request for up to `count` messages, which waits until there are some. */
    void (*write_receive)(struct system *s, struct link *link, uint32_t count);

    /* Adds what has arrived to the receipt. Returns whether the receive is over. */
    bool (*take_messages)(struct system *s, struct link *link, struct receipt *receipt);

    /* Appends the deletion of its messages. Returns how many replies take_replies() will get. */
    uint32_t (*write_delete)(struct system *s, struct link *link, const struct receipt *receipt);

    /* How many messages the system says that it holds, whether received or not. */
    uint64_t (*count_messages)(struct system *s);
};

extern const struct driver driver_trestle, driver_redis, driver_valkey, driver_nats,
    driver_nats_plain, driver_nats_s2;
extern const struct driver driver_trestle_queue, driver_redis_queue, driver_valkey_queue,
    driver_nats_queue;

/* Counts round the nodes from `s->server`. */
static inline struct server *system_node_after(struct system *s, uint32_t steps) {
    return &s->nodes[(s->server - s->nodes + steps) % s->node_count];
}

static inline struct link *system_connect_lane(struct system *s, uint32_t lane) {
    return s->driver->connect(&system_node_after(s, s->spread ? lane + 1 : 0)->address);
}

/* Every system gets the same batches, though only Trestle limits them. */
static inline void system_fit_batch(const struct system *s, struct batch *batch) {
    batch_fit(s->events, batch, s->put_events ? ENVELOPE_BYTES : 0);
}

/* How many events a consumer that pulls asks for at once. */
static inline uint32_t system_pull_size(const struct system *s) {
    return MIN(PULL_EVENTS_MAX, PULL_BYTES / s->events->mean_bytes);
}
