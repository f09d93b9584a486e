#include "bench/link.h"

#include <errno.h>
#include <openssl/ssl.h>
#include <sys/timerfd.h>

#include "bench/fail.h"
#include "bench/link_tls.h"

/* A link reads more at once as it finds that much waiting. */
#define READ_BYTES_MIN (8 * KiB)
#define READ_BYTES_MAX (256 * KiB)
#define PATIENCE_SECONDS 60
#define TICK_MS 10

struct pending_write {
    uv_write_t request;
    char bytes[];
};

static _Thread_local uv_loop_t *own_loop;

static void check(ssize_t status, const char *action) {
    if (status < 0)
        fail("cannot %s the server: %s", action, uv_strerror((int)status));
}

void links_use_own_loop(void) {
    own_loop = g_new(uv_loop_t, 1);
    check(uv_loop_init(own_loop), "connect to");
}

static uv_loop_t *loop(void) {
    return own_loop ? own_loop : uv_default_loop();
}

static void on_tick(uv_timer_t *timer) {}

void links_turn(uint64_t since_ns, const char *awaited) {
    /* It wakes the loop when no socket does. */
    static _Thread_local uv_timer_t ticker;
    if (!ticker.loop) {
        uv_timer_init(loop(), &ticker);
        uv_timer_start(&ticker, on_tick, TICK_MS, TICK_MS);
    }
    if (uv_hrtime() - since_ns > PATIENCE_SECONDS * 1000000000ULL)
        fail("waited %d s in vain for %s", PATIENCE_SECONDS, awaited);
    uv_run(loop(), UV_RUN_ONCE);
}

static struct {
    int fd;
    uv_poll_t poll;
    uint64_t time_ns; /* 0 while it is not set. */
} alarm_clock;

/* Setting it also makes it unreadable again. */
static void set_alarm(uint64_t time_ns) {
    struct itimerspec when = {
        .it_value = {(time_t)(time_ns / 1000000000), (long)(time_ns % 1000000000)}};
    if (timerfd_settime(alarm_clock.fd, TFD_TIMER_ABSTIME, &when, NULL) < 0)
        fail("cannot set a timer: %s", g_strerror(errno));
    alarm_clock.time_ns = time_ns;
}

static void on_alarm(uv_poll_t *poll, int status, int events) {
    set_alarm(0);
}

void links_wake_at(uint64_t time_ns) {
    if (!alarm_clock.poll.loop) {
        alarm_clock.fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
        if (alarm_clock.fd < 0 || uv_poll_init(loop(), &alarm_clock.poll, alarm_clock.fd))
            fail("cannot make a timer: %s", g_strerror(errno));
        uv_poll_start(&alarm_clock.poll, UV_READABLE, on_alarm);
    }
    if (time_ns != alarm_clock.time_ns)
        set_alarm(time_ns);
}

void links_await_count(const uint64_t *count, uint64_t target, const char *awaited) {
    while (*count < target) {
        uint64_t before = *count;
        for (uint64_t since_ns = uv_hrtime(); *count == before;)
            links_turn(since_ns, awaited);
    }
}

void links_pause(double seconds) {
    uint64_t until_ns = uv_hrtime() + (uint64_t)(seconds * 1e9);
    while (uv_hrtime() < until_ns)
        links_turn(uv_hrtime(), "time to pass");
}

void links_back_off(uint64_t since_ns, const char *awaited) {
    links_turn(since_ns, awaited);
    links_pause(TICK_MS / 1e3);
}

static void on_room_wanted(uv_handle_t *tcp, size_t suggested, uv_buf_t *ret) {
    struct link *link = tcp->data;
    if (link->unread.size && link->unread.data != link->input.data)
        memmove(link->input.data, link->unread.data, link->unread.size);
    link->input.size = link->unread.size;
    *ret = uv_buf_init(buffer_reserve(&link->input, link->read_bytes), link->read_bytes);
    link->unread = buffer_slice(&link->input);
}

static void on_read(uv_stream_t *tcp, ssize_t size, const uv_buf_t *room) {
    struct link *link = tcp->data;
    check(size, "read from");
    if ((size_t)size == link->read_bytes)
        link->read_bytes = MIN(2 * link->read_bytes, READ_BYTES_MAX);
    if (link->tls)
        link_tls_decrypt(link->tls, slice_make(room->base, size), &link->input);
    else
        link->input.size += size;
    link->unread = buffer_slice(&link->input);
    if (size && link->on_input)
        link->on_input(link);
}

static void on_connected(uv_connect_t *request, int status) {
    *(int *)request->data = status;
}

static void shake_hands(struct link *link) {
    link->tls = link_tls_new(link->address->host);
    link_flush(link);
    for (uint64_t since_ns = uv_hrtime(); !SSL_is_init_finished(link->tls); link_flush(link))
        links_turn(since_ns, "a TLS handshake");
}

/* Returns libuv's status. */
static int try_open(const struct address *address, const struct sockaddr *to, struct link **ret) {
    static _Thread_local uint64_t links_opened;
    struct link *link = g_new(struct link, 1);
    *link =
        (struct link){.address = address, .serial = links_opened++, .read_bytes = READ_BYTES_MIN};
    check(uv_tcp_init(loop(), &link->tcp), "connect to");
    link->tcp.data = link;
    uv_tcp_nodelay(&link->tcp, true);

    int status = 1;
    uv_connect_t request = {.data = &status};
    int refusal = uv_tcp_connect(&request, &link->tcp, to, on_connected);
    for (uint64_t since_ns = uv_hrtime(); !refusal && status > 0;)
        links_turn(since_ns, "a connection");
    if (refusal || status) {
        link_close(link);
        return refusal ? refusal : status;
    }
    *ret = link;
    return 0;
}

struct link *link_open(const struct address *address) {
    struct sockaddr_in loopback;
    uv_ip4_addr("127.0.0.1", address->port, &loopback);
    const struct addrinfo own = {.ai_addr = (struct sockaddr *)&loopback};
    const struct addrinfo *each = address->resolved ? address->resolved : &own;
    struct link *link = NULL;
    for (int status; (status = try_open(address, each->ai_addr, &link)); each = each->ai_next) {
        if (!each->ai_next)
            fail("cannot connect to %s: %s", address->host ? address->authority : "the server",
                 uv_strerror(status));
    }
    check(uv_read_start((uv_stream_t *)&link->tcp, on_room_wanted, on_read), "read from");
    if (address->tls)
        shake_hands(link);
    return link;
}

static void on_closed(uv_handle_t *tcp) {
    struct link *link = tcp->data;
    buffer_free(&link->input);
    buffer_free(&link->output);
    SSL_free(link->tls);
    g_free(link);
}

void link_close(struct link *link) {
    uv_close((uv_handle_t *)&link->tcp, on_closed);
}

static void on_written(uv_write_t *request, int status) {
    g_free(request);
    if (status != UV_ECANCELED)
        check(status, "write to");
}

void link_flush(struct link *link) {
    if (link->tls)
        link_tls_encrypt(link->tls, &link->output);
    struct slice rest = buffer_slice(&link->output);
    if (rest.size == 0)
        return;
    link->output.size = 0;
    uv_stream_t *stream = (uv_stream_t *)&link->tcp;
    uv_buf_t bytes = uv_buf_init(link->output.data, rest.size);
    int written = uv_try_write(stream, &bytes, 1);
    if (written != UV_EAGAIN) {
        check(written, "write to");
        slice_take(&rest, written);
    }
    if (rest.size == 0)
        return;
    struct pending_write *pending = g_malloc(sizeof *pending + rest.size);
    bytes = uv_buf_init(memcpy(pending->bytes, rest.data, rest.size), rest.size);
    check(uv_write(&pending->request, stream, &bytes, 1, on_written), "write to");
}

void link_await(struct link *link) {
    link_flush(link);
    size_t before = link->unread.size;
    for (uint64_t since_ns = uv_hrtime(); link->unread.size == before;)
        links_turn(since_ns, "a reply");
}
