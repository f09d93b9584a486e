#include "bench/link.h"

#include <errno.h>
#include <openssl/ssl.h>
#include <sys/timerfd.h>

#include "bench/fail.h"
#include "bench/link_tls.h"

#define READ_BYTES (256 * KiB)
/* Below this, a copy costs less than a second piece for the kernel. */
#define BORROWED_BYTES_MIN KiB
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

/* libuv's timers have only milliseconds, and cost the kernel a timer for each wait. */
static _Thread_local struct {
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
    if (!alarm_clock.time_ns || time_ns < alarm_clock.time_ns)
        set_alarm(time_ns);
}

void links_turn(uint64_t since_ns, const char *awaited) {
    uint64_t now_ns = uv_hrtime();
    if (now_ns - since_ns > PATIENCE_SECONDS * 1000000000ULL)
        fail("waited %d s in vain for %s", PATIENCE_SECONDS, awaited);
    links_wake_at(now_ns + TICK_MS * 1000000ULL);
    uv_run(loop(), UV_RUN_ONCE);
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

/* Most replies are whole, and taken at once. Links share the room for those, which therefore stays
 * in the cache. */
static void on_room_wanted(uv_handle_t *tcp, size_t suggested, uv_buf_t *ret) {
    static _Thread_local char shared[READ_BYTES];
    struct link *link = tcp->data;
    if (link->unread.size && link->unread.data != link->input.data)
        memmove(link->input.data, link->unread.data, link->unread.size);
    link->input.size = link->unread.size;
    *ret = uv_buf_init(link->unread.size ? buffer_reserve(&link->input, READ_BYTES) : shared,
                       READ_BYTES);
    link->unread = buffer_slice(&link->input);
}

static void on_read(uv_stream_t *tcp, ssize_t size, const uv_buf_t *room) {
    struct link *link = tcp->data;
    check(size, "read from");
    struct slice arrived = slice_make(room->base, size);
    bool is_borrowed = !link->tls && !link->unread.size;
    if (link->tls)
        link_tls_decrypt(link->tls, arrived, &link->input);
    else if (!is_borrowed)
        link->input.size += size;
    link->unread = is_borrowed ? arrived : buffer_slice(&link->input);
    if (size && link->on_input)
        link->on_input(link);
    if (is_borrowed) {
        buffer_add(&link->input, link->unread);
        link->unread = buffer_slice(&link->input);
    }
}

struct attempt {
    uv_connect_t request;
    int status; /* Above 0 until it is over. */
};

static void on_connected(uv_connect_t *request, int status) {
    CONTAINER_OF(request, struct attempt, request)->status = status;
}

static void shake_hands(struct link *link) {
    link->tls = link_tls_new(link->address->host);
    link_flush(link);
    for (uint64_t since_ns = uv_hrtime(); !SSL_is_init_finished(link->tls); link_flush(link))
        links_turn(since_ns, "a TLS handshake");
}

/* Loopback has no congestion, and a machine's default, such as BBR, can cost CPU for each packet.
 */
static void simplify_congestion_control(struct link *link) {
    uv_os_fd_t fd;
    if (uv_fileno((uv_handle_t *)&link->tcp, &fd) == 0)
        (void)setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, "reno", strlen("reno"));
}

/* Returns libuv's status. */
static int try_open(const struct address *address, const struct sockaddr *to, struct link **ret) {
    static _Thread_local uint64_t links_opened;
    struct link *link = g_new(struct link, 1);
    *link = (struct link){.address = address, .serial = links_opened++};
    check(uv_tcp_init(loop(), &link->tcp), "connect to");
    link->tcp.data = link;
    uv_tcp_nodelay(&link->tcp, true);

    struct attempt attempt;
    attempt.status = uv_tcp_connect(&attempt.request, &link->tcp, to, on_connected) ?: 1;
    for (uint64_t since_ns = uv_hrtime(); attempt.status > 0;)
        links_turn(since_ns, "a connection");
    if (attempt.status) {
        link_close(link);
        return attempt.status;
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
    if (!address->host)
        simplify_congestion_control(link);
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

static void write_later(struct link *link, struct slice bytes) {
    if (bytes.size == 0)
        return;
    struct pending_write *pending = g_malloc(sizeof *pending + bytes.size);
    uv_buf_t copy = uv_buf_init(memcpy(pending->bytes, bytes.data, bytes.size), bytes.size);
    check(uv_write(&pending->request, (uv_stream_t *)&link->tcp, &copy, 1, on_written), "write to");
}

void link_end_output(struct link *link, struct slice bytes) {
    ASSERT(!link->output_end.size);
    if (link->tls || bytes.size < BORROWED_BYTES_MIN)
        buffer_add(&link->output, bytes);
    else
        link->output_end = bytes;
}

void link_flush(struct link *link) {
    if (link->tls)
        link_tls_encrypt(link->tls, &link->output);
    struct slice head = buffer_slice(&link->output);
    struct slice end = link->output_end;
    if (head.size + end.size == 0)
        return;
    link->output.size = link->output_end.size = 0;
    const uv_buf_t pieces[] = {{(char *)head.data, head.size}, {(char *)end.data, end.size}};
    int written = uv_try_write((uv_stream_t *)&link->tcp, pieces, end.size ? 2 : 1);
    written = written == UV_EAGAIN ? 0 : written;
    check(written, "write to");
    size_t beyond_head = written - slice_take(&head, MIN((size_t)written, head.size)).size;
    if (beyond_head)
        slice_take(&end, beyond_head);
    write_later(link, head);
    write_later(link, end);
}

void link_await(struct link *link) {
    link_flush(link);
    size_t before = link->unread.size;
    for (uint64_t since_ns = uv_hrtime(); link->unread.size == before;)
        links_turn(since_ns, "a reply");
}
