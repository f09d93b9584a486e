/* Where a node takes clients and its peers' links, and what they call it. For the main thread. */
#pragma once

#include "broker/broker.h"
#include "protocol/tcp_listener.h"

struct ports {
    struct tcp_listener clients; /* The owner sets `on_accept` and `connections_max`. */
    bool is_accepting;
    char *url;
    /* These two are NULL for a node that takes no links. */
    char *peer_listen; /* With the port that it got. */
    const char *peer_address;
};

/* Takes the clients' port without listening there, and sees that the peers' is free. */
MUST_USE int ports_open(struct ports *p, const struct broker_options *options, struct error *error);
void ports_free(struct ports *p);

/* Either may be repeated, but there is no accepting after the second. */
MUST_USE int ports_accept_clients(struct ports *p, uv_loop_t *loop, struct error *error);
void ports_refuse_clients(struct ports *p);

/* The port is closed whenever no committer runs, so that peers know at once. */
MUST_USE int ports_listen_for_peers(const struct ports *p, struct tcp_listener *ret,
                                    struct error *error);
