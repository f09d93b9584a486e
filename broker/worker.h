/* An I/O loop: its share of the connections, and its share of the subscribers and pipes. */
#pragma once

#include "broker/api/router.h"
#include "broker/delivery/courier.h"
#include "broker/pipes/pipeworks.h"

struct worker {
    struct loop loop;
    struct event_ids ids;
    struct api_loop api;
    struct http_server *server;
    struct courier *courier;
    struct pipeworks *pipes;
};

struct worker_options {
    int64_t idle_timeout_ms;
    int64_t request_timeout_ms;
    size_t calls_max; /* To targets. */
    struct log_file *subscriber_log;
    struct workshop *workshop;
    struct tls_identity *tls; /* NULL for plain HTTP. */
    size_t connections_max;   /* Of all loops' clients. */
};

/* Work can be posted to it from here on. */
void worker_init(struct worker *w, struct api *api, const struct worker_options *options);

/* `api->committer` must be set by now. */
void worker_start(struct worker *w);

/* The rest are for the thread that runs the broker. */

/* Takes over an accepted socket. */
void worker_adopt(struct worker *w, int fd);

/* Starts nothing new, and lets requests and calls in flight end. */
void worker_drain(struct worker *w);

enum worker_part {
    WORKER_DELIVERY,
    WORKER_CLIENTS, /* After the first. */
};

/* Whether they have. With `insist` it first gives up on those that wait for a client or target. */
bool worker_is_drained(struct worker *w, enum worker_part part, bool insist);

/* Once it is drained, and the committer has stopped. */
void worker_finish(struct worker *w);
