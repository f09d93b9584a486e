#include "tests/sim/machine/network.h"

#include <errno.h>

#include "tests/sim/machine/dice.h"

#define REDIAL_US SECOND_US
#define RETRANSMIT_US_MAX (400 * MS_US)
#define SPLIT_ONE_IN 12
#define FIRST_FREE_PORT 32768

struct packet {
    int64_t arrival_us;
    struct slice rest;
    char bytes[];
};

/* What would arrive from `cut_us` on is held until `healed_us`. */
static struct route {
    int cuts;
    int64_t cut_us;
    int64_t healed_us;
} routes[HOSTS][HOSTS];

static bool is_off[HOSTS];
static int64_t lags_us[HOSTS];
static GPtrArray *sockets; /* Those not closed. */
static int64_t delay_us;
static size_t buffer_bytes;

void net_init(void) {
    sockets = g_ptr_array_new();
    delay_us = dice_scale(50, 3 * MS_US);
    buffer_bytes = dice_scale(16 * KiB, MiB);
}

static int64_t pick_delay(const struct socket *s) {
    int64_t lag_us = lags_us[s->local.host->number] + lags_us[s->remote.host->number];
    return dice_between(delay_us / 2, delay_us + lag_us);
}

static int64_t after_holds(const struct host *from, const struct host *to, int64_t arrival_us) {
    const struct route *r = &routes[from->number][to->number];
    return arrival_us >= r->cut_us ? MAX(arrival_us, r->healed_us) : arrival_us;
}

static int64_t arrival_at(const struct socket *s, int64_t arrival_us) {
    return after_holds(s->remote.host, s->local.host, arrival_us);
}

/* Things sent at one instant travel together, unless they are `apart`. */
static int64_t dispatch_to(struct socket *s, bool apart) {
    if (apart || s->last_sent_us != fiber_now_us()) {
        int64_t arrival_us = fiber_now_us() + pick_delay(s);
        s->last_arrival_us = MAX(s->last_arrival_us + 1, arrival_us);
    }
    s->last_sent_us = fiber_now_us();
    fiber_wake_at(s->channel, arrival_at(s, s->last_arrival_us));
    return s->last_arrival_us;
}

static void send_reset_to(struct socket *s) {
    if (s->reset_us == NEVER_US)
        s->reset_us = dispatch_to(s, true);
}

static struct socket *socket_on(struct host *h) {
    struct socket *s = g_new(struct socket, 1);
    *s = (struct socket){.local.host = h, .fin_us = NEVER_US, .reset_us = NEVER_US};
    g_ptr_array_add(sockets, s);
    return s;
}

struct socket *net_socket(void) {
    return socket_on(host_current());
}

static struct socket *find_listener(struct endpoint at) {
    for (guint i = 0; i < sockets->len; i++) {
        struct socket *s = sockets->pdata[i];
        if (s->state == SOCKET_LISTENING && s->local.host == at.host && s->local.port == at.port)
            return s;
    }
    return NULL;
}

int net_bind(struct socket *s, uint16_t port) {
    static uint16_t picked;
    s->local.port = port ? port : FIRST_FREE_PORT + picked++ % FIRST_FREE_PORT;
    return find_listener(s->local) ? -EADDRINUSE : 0;
}

void net_listen(struct socket *s) {
    s->state = SOCKET_LISTENING;
}

struct socket *net_accept(struct socket *listener) {
    return g_queue_pop_head(&listener->inbound);
}

void net_dial(struct socket *s, struct endpoint remote) {
    net_bind(s, 0);
    s->remote = remote;
    s->state = SOCKET_DIALLING;
    s->dial_us = fiber_now_us() + 2 * pick_delay(s);
}

int net_finish_dial(struct socket *s) {
    int64_t now_us = fiber_now_us();
    if (after_holds(s->local.host, s->remote.host, now_us) > now_us ||
        arrival_at(s, now_us) > now_us) {
        s->dial_us = now_us + REDIAL_US;
        return -EAGAIN;
    }
    struct socket *listener = find_listener(s->remote);
    if (!listener) {
        s->state = SOCKET_NEW;
        return -ECONNREFUSED;
    }
    s->peer = socket_on(s->remote.host);
    s->peer->local = s->remote;
    s->peer->remote = s->local;
    s->peer->peer = s;
    s->state = s->peer->state = SOCKET_OPEN;
    g_queue_push_tail(&listener->inbound, s->peer);
    fiber_wake(listener->channel);
    return 0;
}

static void send_packet(struct socket *to, struct slice bytes, bool apart) {
    struct packet *p = g_malloc(sizeof *p + bytes.size);
    p->arrival_us = dispatch_to(to, apart);
    p->rest = slice_make(memcpy(p->bytes, bytes.data, bytes.size), bytes.size);
    g_queue_push_tail(&to->inbound, p);
}

ssize_t net_send(struct socket *s, struct slice bytes) {
    if (s->state != SOCKET_OPEN)
        return s->state == SOCKET_DIALLING ? -EAGAIN : -EPIPE;
    struct socket *to = s->peer;
    if (arrival_at(s, s->reset_us) <= fiber_now_us() || to->fin_us != NEVER_US)
        return -EPIPE;
    if (bytes.size == 0)
        return 0;
    size_t size = bytes.size = MIN(bytes.size, buffer_bytes - to->inbound_bytes);
    if (size == 0)
        return -EAGAIN;
    to->inbound_bytes += size;
    if (to->state == SOCKET_CLOSED || to->reset_us != NEVER_US) {
        send_reset_to(s);
        return (ssize_t)size;
    }
    bool splits = size > 1 && dice_one_in(SPLIT_ONE_IN);
    if (splits)
        send_packet(to, slice_take(&bytes, dice_scale(1, (int64_t)size - 1)), false);
    send_packet(to, bytes, splits);
    return (ssize_t)size;
}

ssize_t net_receive(struct socket *s, char *ret, size_t size) {
    if (net_readable_us(s) > fiber_now_us())
        return -EAGAIN;
    if (s->inbound.length == 0)
        return s->fin_us < s->reset_us ? 0 : -ECONNRESET;
    if (s->inbound_bytes == buffer_bytes)
        fiber_wake(s->peer->channel);
    size_t given = 0;
    while (given < size && s->inbound.length > 0 && net_readable_us(s) <= fiber_now_us()) {
        struct packet *p = g_queue_peek_head(&s->inbound);
        struct slice piece = slice_take(&p->rest, MIN(p->rest.size, size - given));
        memcpy(ret + given, piece.data, piece.size);
        given += piece.size;
        if (p->rest.size == 0)
            g_free(g_queue_pop_head(&s->inbound));
    }
    s->inbound_bytes -= given;
    return (ssize_t)given;
}

int64_t net_readable_us(const struct socket *s) {
    if (s->state != SOCKET_OPEN)
        return s->inbound.length > 0 ? 0 : NEVER_US;
    const struct packet *first = s->inbound.head ? s->inbound.head->data : NULL;
    return arrival_at(s, first ? first->arrival_us : MIN(s->fin_us, s->reset_us));
}

int64_t net_writable_us(const struct socket *s) {
    if (s->state != SOCKET_OPEN)
        return s->state == SOCKET_DIALLING ? s->dial_us : 0;
    return s->peer->inbound_bytes < buffer_bytes ? 0 : arrival_at(s, s->reset_us);
}

void net_shut_down(struct socket *s) {
    if (s->state == SOCKET_OPEN && s->peer->fin_us == NEVER_US)
        s->peer->fin_us = dispatch_to(s->peer, false);
}

static void drop_in_flight(struct socket *s) {
    for (const struct packet *p;
         (p = g_queue_peek_tail(&s->inbound)) && arrival_at(s, p->arrival_us) > fiber_now_us();)
        g_free(g_queue_pop_tail(&s->inbound));
}

static void hang_up(struct socket *s) {
    if (s->state == SOCKET_OPEN) {
        /* A host without power says nothing. Once it is back, it resets what is sent to it. */
        bool is_silent = is_off[s->local.host->number];
        if (is_silent)
            drop_in_flight(s->peer);
        if (s->inbound.length > 0)
            send_reset_to(s->peer);
        else if (!is_silent)
            net_shut_down(s);
    }
    g_queue_clear_full(&s->inbound, g_free);
    s->state = SOCKET_CLOSED;
    s->channel = NULL;
    g_ptr_array_remove(sockets, s);
}

void net_close(struct socket *s) {
    while (s->state == SOCKET_LISTENING && s->inbound.length > 0)
        hang_up(net_accept(s));
    hang_up(s);
}

void net_cut(const struct host *from, const struct host *to, bool is_cut) {
    struct route *r = &routes[from->number][to->number];
    r->cuts += is_cut ? 1 : -1;
    if (is_cut && r->cuts == 1) {
        r->cut_us = r->healed_us > fiber_now_us() ? r->cut_us : fiber_now_us();
        r->healed_us = NEVER_US;
    } else if (r->cuts == 0) {
        r->healed_us = fiber_now_us() + dice_scale(MS_US, RETRANSMIT_US_MAX);
        for (guint i = 0; i < sockets->len; i++) {
            const struct socket *s = sockets->pdata[i];
            if (s->local.host == to && s->remote.host == from)
                fiber_wake_at(s->channel, r->healed_us);
        }
    }
}

void net_set_power(const struct host *h, bool is_on) {
    if (is_off[h->number] != is_on)
        return;
    is_off[h->number] = !is_on;
    for (size_t i = 0; i < HOSTS; i++) {
        net_cut(h, &hosts[i], !is_on);
        net_cut(&hosts[i], h, !is_on);
    }
}

void net_set_lag(const struct host *h, int64_t lag_us) {
    lags_us[h->number] = lag_us;
}

void net_reset_some(const struct host *h) {
    for (guint i = 0; i < sockets->len; i++) {
        struct socket *s = sockets->pdata[i];
        if (s->state != SOCKET_OPEN || s->local.host != h || dice_one_in(2))
            continue;
        drop_in_flight(s);
        drop_in_flight(s->peer);
        send_reset_to(s);
        send_reset_to(s->peer);
    }
}
