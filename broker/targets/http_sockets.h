/* The sockets of one loop's outbound calls. They count against the daemon's descriptors and memory,
 * and the loop watches them for libcurl. */
#pragma once

#include <curl/curl.h>
#include <stdbool.h>
#include <uv.h>

#include "base/macros.h"

/* What libcurl and TLS hold for each. */
#define HTTP_SOCKET_BYTES (32 * KiB)

struct http_sockets {
    uv_loop_t *loop;
    void (*on_ready)(struct http_sockets *s, int fd, int events); /* CURL_CSELECT_* */
    GHashTable *inodes;  /* By descriptor, of those that were opened here. */
    GHashTable *watches; /* By descriptor. */
};

void http_sockets_init(struct http_sockets *s, uv_loop_t *loop,
                       void (*on_ready)(struct http_sockets *s, int fd, int events));
void http_sockets_free(struct http_sockets *s);

/* A descriptor, or a negative errno: -EMFILE if calls have their share of them. */
MUST_USE int http_sockets_open(struct http_sockets *s, const struct curl_sockaddr *to);
int http_sockets_close(struct http_sockets *s, int fd);

/* Stops counting a socket if it is gone. libcurl 7.88 closes one that is still connecting itself,
 * without calling back. */
void http_sockets_check(struct http_sockets *s, int fd);

/* `what` is a CURL_POLL_*. A socket that `is_established` keeps its watch between calls, until it
 * is closed, which saves each call six system calls. */
void http_sockets_watch(struct http_sockets *s, int fd, int what, bool is_established);

/* Whether there are so few, on all loops, that idle ones may stay open. */
bool http_sockets_are_few(void);
