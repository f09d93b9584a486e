/* An open node at work: its commit loop, I/O loops, queue keeper, census, donor and scrubber. */
#pragma once

#include "broker/broker.h"
#include "broker/network.h"
#include "broker/worker.h"
#include "protocol/tcp_listener.h"

struct service;

struct service_options {
    const struct broker_options *broker;
    const struct network *network;
    const struct tcp_listener *listener;
    const struct tcp_listener *peer_listener; /* Listening, or NULL. Taken over unless it fails. */
    struct slice peer_address;
    struct slice url;
    size_t catch_up_memory_bytes;
    uv_async_t *change; /* Sent when it is first ready, and when it must stop. */
};

MUST_USE int service_start(struct node *node, const struct service_options *options,
                           struct service **ret, struct error *error);

/* Takes over an accepted socket. */
void service_adopt(struct service *s, int fd);

struct replica_view service_view(struct service *s);

/* These two wait for no loop. The second is pulse_find_still() for the commit and I/O loops. */
enum broker_phase service_phase(const struct service *s);
const char *service_find_still_loop(struct service *s);

/* Applies those that can change while it runs. */
void service_follow_options(struct service *s, const struct broker_options *options);

/* To follow a reload of the keyring. */
void service_follow_keyring(struct service *s);

/* Closing a connection can fail a request that is on its way. So if a load balancer has been
 * asking, and has other members to turn to, this makes /ready answer 503 and gives true. The
 * service should then go on until the balancer has noticed. */
bool service_withdraw(struct service *s);

/* Saves the progress of delivery, hands the lead over if it has it, drains, and checkpoints. */
void service_stop(struct service *s);
