/* TCP between hosts: ordered streams with delay, bounded buffers and arbitrary splits. A cut link
 * holds bytes back until it heals, as retransmission would. Nothing here waits, and failures are
 * negative errnos. */
#pragma once

#include "base/slice.h"
#include "tests/sim/machine/host.h"

struct endpoint {
    struct host *host;
    uint16_t port;
};

struct socket {
    struct endpoint local;
    struct endpoint remote;
    const void *channel; /* Woken when the socket may have become ready. */

    /* The rest is the network's own. Times are those of arrival, and NEVER_US until then. */
    enum {
        SOCKET_NEW,
        SOCKET_LISTENING,
        SOCKET_DIALLING,
        SOCKET_OPEN,
        SOCKET_CLOSED
    } state;
    struct socket *peer;
    GQueue inbound; /* Packets, or a listener's sockets. */
    size_t inbound_bytes;
    int64_t last_sent_us;
    int64_t last_arrival_us;
    int64_t dial_us;
    int64_t fin_us;
    int64_t reset_us;
};

/* Picks this run's delay and buffer size. */
void net_init(void);

/* On the running fiber's host. Sockets are never freed. */
struct socket *net_socket(void);

/* Port 0 picks one. */
int net_bind(struct socket *s, uint16_t port);
void net_listen(struct socket *s);

/* NULL if nobody is waiting. */
struct socket *net_accept(struct socket *listener);

void net_dial(struct socket *s, struct endpoint remote);

/* Once the socket is writable: 0, -ECONNREFUSED, or -EAGAIN if there was no answer yet. */
int net_finish_dial(struct socket *s);

/* How many bytes it took, -EAGAIN or -EPIPE. */
ssize_t net_send(struct socket *s, struct slice bytes);

/* How many bytes it gave, 0 at the end, -EAGAIN or -ECONNRESET. */
ssize_t net_receive(struct socket *s, char *ret, size_t size);

void net_shut_down(struct socket *s);
void net_close(struct socket *s);

/* From when a call will do something, as things stand. */
int64_t net_readable_us(const struct socket *s);
int64_t net_writable_us(const struct socket *s);

/* Faults. Cuts are of one direction, and nest. */
void net_cut(const struct host *from, const struct host *to, bool is_cut);
void net_set_power(const struct host *h, bool is_on);
void net_set_lag(const struct host *h, int64_t lag_us);

/* Resets about half of the host's connections, and drops what was on its way. */
void net_reset_some(const struct host *h);
