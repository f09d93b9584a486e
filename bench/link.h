/* A TCP connection to a server. All of them share libuv's default loop, which runs
 * only inside these calls. Any fault, the server's hanging up included, fails the run. */
#pragma once

#include <uv.h>

#include "base/buffer.h"
#include "bench/address.h"

struct link {
    struct slice unread;  /* What has arrived. Readers take from its front. */
    struct buffer output; /* What link_flush() will send. */
    /* If set, it is called whenever more has arrived. */
    void (*on_input)(struct link *link);
    void *owner;
    const struct address *address;
    uint64_t serial; /* No two links have the same. */
    struct buffer input;
    struct slice output_end;
    struct ssl_st *tls; /* NULL on a plain link. */
    uv_tcp_t tcp;
};

/* Gives this thread's links a loop of their own, for the short time until the process ends. */
void links_use_own_loop(void);

/* It borrows the address. */
struct link *link_open(const struct address *address);
void link_close(struct link *link);

/* Appends bytes, which it may borrow. link_flush() must come next. */
void link_end_output(struct link *link, struct slice bytes);

/* Starts to send the output, and empties it. It does not wait. */
void link_flush(struct link *link);

/* Flushes, then waits for more input. Slices taken from `unread` earlier become invalid. */
void link_await(struct link *link);

/* Waits until something has happened on any socket. It fails the run, naming what was `awaited`,
 * once `since_ns` (of uv_hrtime()) is a minute ago. */
void links_turn(uint64_t since_ns, const char *awaited);

/* Ends the wait of links_turn() at that time of uv_hrtime(), or sooner. */
void links_wake_at(uint64_t time_ns);

/* Serves the sockets until `*count` has risen to `target`. A stall fails the run. */
void links_await_count(const uint64_t *count, uint64_t target, const char *awaited);

/* Serves the sockets for at least this long. */
void links_pause(double seconds);

/* Between two tries at something. It fails the run as links_turn() does. */
void links_back_off(uint64_t since_ns, const char *awaited);

/* Takes a line that ends in CRLF off `in`, and gives it without that. False if it is not whole. */
static inline bool take_line(struct slice *in, struct slice *ret) {
    struct slice rest = *in;
    struct slice line = slice_split(&rest, '\n');
    if (!rest.data)
        return false;
    *ret = slice_make(line.data, line.size - (line.size > 0));
    *in = rest;
    return true;
}

/* The same for `size` bytes of any kind. */
static inline bool take_sized_line(struct slice *in, size_t size, struct slice *ret) {
    if (in->size < 2 || in->size - 2 < size)
        return false;
    *ret = slice_take(in, size);
    slice_take(in, 2);
    return true;
}
