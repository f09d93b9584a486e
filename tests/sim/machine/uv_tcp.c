/* libuv's TCP streams, on the simulated network. */
#include <unistd.h>

#include "tests/sim/machine/fake.h"
#include "tests/sim/machine/socket_calls.h"
#include "tests/sim/machine/uv_loop.h"

#define READS_PER_TURN_MAX 32
#define SUGGESTED_BYTES (64 * KiB)

struct stream {
    struct watcher watcher;
    uv_stream_t *uv;
    int fd;
    struct socket *socket;
    bool is_reading;
    uv_connect_t *connect;
    uv_shutdown_t *shutdown;
    GQueue unsent; /* uv_write_t */
    GQueue sent;   /* Those whose callback is due. */
};

static void update_activity(struct stream *s) {
    s->watcher.is_active = !s->watcher.is_closing && (s->is_reading || s->connect || s->shutdown ||
                                                      s->unsent.length > 0 || s->sent.length > 0);
}

static int64_t stream_due_us(const struct watcher *w) {
    const struct stream *s = (const struct stream *)w;
    if (s->connect)
        return net_writable_us(s->socket);
    if (s->sent.length > 0 || (s->shutdown && s->unsent.length == 0))
        return 0;
    int64_t read_us = s->is_reading ? net_readable_us(s->socket) : NEVER_US;
    int64_t write_us = s->unsent.length > 0 ? net_writable_us(s->socket) : NEVER_US;
    return MIN(read_us, write_us);
}

static ssize_t send_pieces(const struct stream *s, const uv_buf_t *pieces, size_t count) {
    ssize_t total = 0;
    for (size_t i = 0; i < count; i++) {
        ssize_t sent = net_send(s->socket, slice_make(pieces[i].base, pieces[i].len));
        if (sent < 0)
            return total > 0 ? total : sent;
        total += sent;
        if ((size_t)sent < pieces[i].len)
            break;
    }
    return total;
}

static void finish_write(struct stream *s, int status) {
    uv_write_t *w = g_queue_pop_head(&s->unsent);
    for (; w->write_index < w->nbufs; w->write_index++)
        s->uv->write_queue_size -= w->bufs[w->write_index].len;
    g_clear_pointer(&w->bufs, g_free);
    w->error = status;
    g_queue_push_tail(&s->sent, w);
}

static void send_unsent(struct stream *s) {
    for (uv_write_t *w; (w = g_queue_peek_head(&s->unsent));) {
        uv_buf_t *piece = &w->bufs[w->write_index];
        ssize_t sent = send_pieces(s, piece, 1);
        if (sent == -EAGAIN)
            return;
        if (sent > 0) {
            *piece = uv_buf_init(piece->base + sent, piece->len - sent);
            s->uv->write_queue_size -= sent;
        }
        if (sent < 0 || (piece->len == 0 && ++w->write_index == w->nbufs))
            finish_write(s, (int)MIN(sent, 0));
    }
}

static void report_writes(struct stream *s) {
    for (guint count = s->sent.length; count > 0; count--) {
        uv_write_t *w = g_queue_pop_head(&s->sent);
        if (w->cb)
            w->cb(w, w->error);
    }
}

static void report_connect(struct stream *s, int status) {
    uv_connect_t *request = g_steal_pointer(&s->connect);
    if (request && request->cb)
        request->cb(request, status);
}

static void report_shutdown(struct stream *s, int status) {
    uv_shutdown_t *request = g_steal_pointer(&s->shutdown);
    if (request && request->cb)
        request->cb(request, status);
}

static void receive(struct stream *s) {
    for (int n = 0; n < READS_PER_TURN_MAX && s->is_reading; n++) {
        uv_buf_t room = uv_buf_init(NULL, 0);
        s->uv->alloc_cb((uv_handle_t *)s->uv, SUGGESTED_BYTES, &room);
        if (!room.base || room.len == 0) {
            s->uv->read_cb(s->uv, UV_ENOBUFS, &room);
            return;
        }
        ssize_t size = net_receive(s->socket, room.base, room.len);
        s->is_reading = size > 0 || size == -EAGAIN;
        s->uv->read_cb(s->uv, size == 0 ? UV_EOF : size == -EAGAIN ? 0 : size, &room);
        if (size < (ssize_t)room.len)
            return;
    }
}

static void run_stream(struct watcher *w) {
    struct stream *s = (struct stream *)w;
    if (s->connect) {
        int status = net_finish_dial(s->socket);
        if (status != -EAGAIN)
            report_connect(s, status);
    } else {
        if (net_readable_us(s->socket) <= fiber_now_us())
            receive(s);
        if (w->is_closing)
            return;
        send_unsent(s);
        report_writes(s);
        if (!w->is_closing && s->shutdown && s->unsent.length == 0) {
            net_shut_down(s->socket);
            report_shutdown(s, 0);
        }
    }
    update_activity(s);
}

static void on_close(struct watcher *w) {
    struct stream *s = (struct stream *)w;
    s->is_reading = false;
    if (g_steal_pointer(&s->socket))
        close(s->fd);
}

static void on_closed(struct watcher *w) {
    struct stream *s = (struct stream *)w;
    report_connect(s, UV_ECANCELED);
    while (s->unsent.length > 0)
        finish_write(s, UV_ECANCELED);
    report_writes(s);
    report_shutdown(s, UV_ECANCELED);
}

FAKE(int, uv_tcp_init)(uv_loop_t *loop, uv_tcp_t *tcp) {
    static const struct watcher_kind kind = {
        LOOP_POLL, sizeof(struct stream), stream_due_us, run_stream, on_close, on_closed};
    struct stream *s = watcher_add(loop, tcp, UV_TCP, &kind);
    s->uv = (uv_stream_t *)tcp;
    tcp->write_queue_size = 0;
    return 0;
}

FAKE(int, uv_tcp_open)(uv_tcp_t *tcp, uv_os_sock_t fd) {
    struct stream *s = watcher_of(tcp);
    s->fd = fd;
    s->socket = descriptor_get(fd)->socket;
    s->socket->channel = tcp->loop;
    return 0;
}

FAKE(int, uv_tcp_nodelay)(uv_tcp_t *tcp, int enable) {
    return 0;
}

FAKE(int, uv_tcp_getpeername)(const uv_tcp_t *tcp, struct sockaddr *ret, int *size) {
    const struct stream *s = watcher_of(tcp);
    if (!s->socket || !s->socket->peer)
        return UV_ENOTCONN;
    *size = (int)endpoint_to_address(s->socket->remote, ret);
    return 0;
}

FAKE(int, uv_tcp_connect)
(uv_connect_t *request, uv_tcp_t *tcp, const struct sockaddr *address, uv_connect_cb callback) {
    struct stream *s = watcher_of(tcp);
    struct endpoint remote = endpoint_from_address(address);
    if (s->watcher.is_closing || s->connect || !remote.host)
        return remote.host ? UV_EINVAL : UV_ENETUNREACH;
    if (!s->socket)
        fake_uv_tcp_open(tcp, socket(AF_INET, SOCK_STREAM, 0));
    net_dial(s->socket, remote);
    request->handle = s->uv;
    request->cb = callback;
    s->connect = request;
    update_activity(s);
    return 0;
}

FAKE(int, uv_read_start)(uv_stream_t *stream, uv_alloc_cb on_allocate, uv_read_cb on_read) {
    struct stream *s = watcher_of(stream);
    if (!s->socket || s->is_reading)
        return s->socket ? UV_EALREADY : UV_ENOTCONN;
    stream->alloc_cb = on_allocate;
    stream->read_cb = on_read;
    s->is_reading = true;
    update_activity(s);
    return 0;
}

FAKE(int, uv_read_stop)(uv_stream_t *stream) {
    struct stream *s = watcher_of(stream);
    s->is_reading = false;
    update_activity(s);
    return 0;
}

FAKE(int, uv_try_write)(uv_stream_t *stream, const uv_buf_t pieces[], unsigned count) {
    const struct stream *s = watcher_of(stream);
    if (s->connect || stream->write_queue_size > 0)
        return UV_EAGAIN;
    return s->socket ? (int)send_pieces(s, pieces, count) : UV_EBADF;
}

FAKE(int, uv_write)
(uv_write_t *request, uv_stream_t *stream, const uv_buf_t pieces[], unsigned count,
 uv_write_cb callback) {
    struct stream *s = watcher_of(stream);
    if (!s->socket || s->shutdown)
        return s->socket ? UV_EPIPE : UV_EBADF;
    request->handle = stream;
    request->cb = callback;
    request->bufs = g_memdup2(pieces, count * sizeof *pieces);
    request->nbufs = count;
    request->write_index = 0;
    for (unsigned i = 0; i < count; i++)
        stream->write_queue_size += pieces[i].len;
    g_queue_push_tail(&s->unsent, request);
    if (s->unsent.length == 1)
        send_unsent(s);
    update_activity(s);
    return 0;
}

FAKE(int, uv_shutdown)(uv_shutdown_t *request, uv_stream_t *stream, uv_shutdown_cb callback) {
    struct stream *s = watcher_of(stream);
    if (!s->socket || s->shutdown)
        return UV_ENOTCONN;
    request->handle = stream;
    request->cb = callback;
    s->shutdown = request;
    update_activity(s);
    return 0;
}
