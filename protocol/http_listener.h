/* A listening socket, whose connections the caller shares out among its loops. */
#pragma once

#include <uv.h>

#include "base/error.h"

struct http_listener {
    int fd;
    struct sockaddr_storage address; /* As bound, so with the real port if 0 was asked for. */
    uv_poll_t poll;
    uv_timer_t pause;
    size_t connections_max;
    void (*on_accept)(struct http_listener *listener, int fd);
};

/* Binds HOST:PORT or [HOST]:PORT. Clients are refused until http_listener_start(). */
MUST_USE int http_listener_bind(struct http_listener *l, const char *host_and_port,
                                struct error *error);

/* Accepts on `loop`. Past `connections_max`, new clients wait in the kernel's backlog. */
MUST_USE int http_listener_start(struct http_listener *l, uv_loop_t *loop, struct error *error);

/* Closes a started listener. It must outlive the loop's next turn. */
void http_listener_close(struct http_listener *l);

/* http://HOST:PORT, by which this machine reaches the listener. The caller frees it. */
char *http_listener_url(const struct http_listener *l);
