#include "replication/link.h"

#include <unistd.h>

#include "protocol/tcp_listener.h"
#include "storage/format.h"

/* Silence is counted in ticks, so that a stall of this process does not count as the peer's. */
#define TICK_MS 100
#define CONNECT_MS_MAX 700
#define HANDSHAKE_MS_MAX 5000

#define FRAME_BYTES_MAX (128 * MiB) /* A row can be a subscriber with all its filter versions. */
#define READ_BYTES (256 * KiB)
#define HANDSHAKE_READ_BYTES 256
#define IDLE_BUFFER_BYTES_MAX (4 * MiB)

enum stage {
    STAGE_RESOLVING,
    STAGE_CONNECTING,
    STAGE_AWAITING_HELLO,
    STAGE_AWAITING_ANSWER,
    STAGE_AWAITING_PROOF,
    STAGE_OPEN,
    STAGE_CLOSED,
};

struct link {
    struct link_owner owner;
    struct handshake handshake;
    enum stage stage;
    struct error failure; /* Met where the owner may not be called; the timer reports it. */
    int64_t silent_ms;
    int users; /* Handles and requests that still point here. */
    uv_tcp_t tcp;
    uv_timer_t timer;
    uv_getaddrinfo_t resolve;
    uv_connect_t connect;
    uv_write_t write;
    struct buffer in;
    struct buffer out;
    struct buffer writing;
};

static void release(struct link *l) {
    if (--l->users > 0)
        return;
    buffer_free(&l->in);
    buffer_free(&l->out);
    buffer_free(&l->writing);
    sodium_memzero(&l->handshake, sizeof l->handshake);
    g_free(l);
}

static void on_handle_closed(uv_handle_t *handle) {
    release(handle->data);
}

void link_close(struct link *l) {
    if (l->stage == STAGE_CLOSED)
        return;
    if (l->stage == STAGE_RESOLVING && l->resolve.data)
        uv_cancel((uv_req_t *)&l->resolve);
    l->stage = STAGE_CLOSED;
    uv_close((uv_handle_t *)&l->tcp, on_handle_closed);
    uv_close((uv_handle_t *)&l->timer, on_handle_closed);
}

static void lose(struct link *l) {
    link_close(l);
    l->owner.on_lost(l->owner.context, l, &l->failure);
}

static void on_tick(uv_timer_t *timer) {
    struct link *l = timer->data;
    int64_t limit_ms = l->stage == STAGE_OPEN         ? l->owner.silence_ms_max
                       : l->stage == STAGE_CONNECTING ? CONNECT_MS_MAX
                                                      : HANDSHAKE_MS_MAX;
    l->silent_ms += TICK_MS;
    if (!l->failure.code && l->silent_ms > limit_ms)
        error_format(&l->failure, ETIMEDOUT, "it does not answer");
    if (l->failure.code)
        lose(l);
}

/* Takes one of libuv's statuses. */
static bool succeeded(struct link *l, int status) {
    if (status < 0 && l->stage != STAGE_CLOSED && !l->failure.code) {
        error_format(&l->failure, ECONNRESET, "%s",
                     status == UV_EOF ? "it closed the connection" : uv_strerror(status));
        uv_timer_start(&l->timer, on_tick, 0, 0);
    }
    return status >= 0 && l->stage != STAGE_CLOSED;
}

static void empty(struct buffer *b) {
    b->size = 0;
    if (b->capacity > IDLE_BUFFER_BYTES_MAX)
        buffer_free(b);
}

static void on_written(uv_write_t *write, int status) {
    struct link *l = CONTAINER_OF(write, struct link, write);
    empty(&l->writing);
    if (succeeded(l, status))
        link_flush(l);
}

void link_flush(struct link *l) {
    if (l->out.size == 0 || l->writing.size > 0 || l->failure.code)
        return;
    uv_stream_t *stream = (uv_stream_t *)&l->tcp;
    uv_buf_t rest = {.base = l->out.data, .len = l->out.size};
    int written = uv_try_write(stream, &rest, 1);
    if (written == UV_EAGAIN)
        written = 0;
    if (!succeeded(l, written) || (size_t)written == rest.len) {
        empty(&l->out);
        return;
    }
    rest = (uv_buf_t){.base = rest.base + written, .len = rest.len - written};
    struct buffer spare = l->writing;
    l->writing = l->out;
    l->out = spare;
    succeeded(l, uv_write(&l->write, stream, &rest, 1, on_written));
}

size_t link_backlog(const struct link *l) {
    return l->out.size + l->writing.size;
}

void link_send(struct link *l, enum message_kind kind, const struct shape *shape,
               const void *body) {
    size_t start = l->out.size;
    struct frame_header header = {
        .version = format_in_force(), .raft_group = RAFT_GROUP_ID, .kind = kind};
    buffer_extend(&l->out, sizeof header);
    if (body)
        shape_to_msgpack(shape, body, &l->out);
    buffer_extend(&l->out, FRAME_TAG_BYTES);
    header.size = l->out.size - start - sizeof header;
    memcpy(l->out.data + start, &header, sizeof header);
    handshake_seal(&l->handshake, l->out.data + start);
}

static bool take_greeting(struct slice *in, void *ret, size_t size) {
    if (in->size < size)
        return false;
    memcpy(ret, slice_take(in, size).data, size);
    return true;
}

static bool take_hello_or_answer(struct link *l, struct slice *in) {
    bool is_dialler = l->stage == STAGE_AWAITING_ANSWER;
    struct answer answer;
    if (is_dialler ? !take_greeting(in, &answer, sizeof answer)
                   : !take_greeting(in, &l->handshake.hello, sizeof(struct hello)))
        return false;
    int r = is_dialler ? handshake_finish(&l->handshake, &answer, &l->failure)
                       : handshake_answer(&l->handshake, &answer, &l->failure);
    if (!is_dialler) /* Nothing was written before, so the kernel has room. */
        (void)uv_try_write((uv_stream_t *)&l->tcp,
                           &(uv_buf_t){.base = (char *)&answer, .len = sizeof answer}, 1);
    if (r < 0)
        return false;
    link_send(l, MESSAGE_PROOF, NULL, NULL);
    link_flush(l);
    l->stage = STAGE_AWAITING_PROOF;
    return true;
}

static bool take_frame(struct link *l, struct slice *in) {
    struct frame_header header;
    if (in->size < sizeof header)
        return false;
    memcpy(&header, in->data, sizeof header);
    bool is_open = l->stage == STAGE_OPEN;
    bool is_sound = handshake_expects(&l->handshake, &header) && header.size >= FRAME_TAG_BYTES &&
                    format_is_known(header.version) && header.raft_group == RAFT_GROUP_ID &&
                    header.size <= (is_open ? FRAME_BYTES_MAX : FRAME_TAG_BYTES);
    if (is_sound && in->size < sizeof header + header.size)
        return false;
    if (!is_sound || !handshake_open(&l->handshake, (char *)in->data)) {
        error_format(&l->failure, is_open ? EBADMSG : EKEYREJECTED, "%s",
                     is_open ? "a message from it was changed on the way"
                             : "it does not have the same secret");
        return false;
    }
    struct slice frame = slice_take(in, sizeof header + header.size);
    l->silent_ms = 0;
    l->stage = STAGE_OPEN;
    if (is_open)
        l->owner.on_message(l->owner.context, l, header.kind,
                            slice_make(frame.data + sizeof header, header.size - FRAME_TAG_BYTES));
    else
        l->owner.on_open(l->owner.context, l);
    return true;
}

static void on_alloc(uv_handle_t *tcp, size_t suggested, uv_buf_t *ret) {
    struct link *l = tcp->data;
    ret->len = l->stage == STAGE_OPEN ? READ_BYTES : HANDSHAKE_READ_BYTES;
    ret->base = buffer_reserve(&l->in, ret->len);
}

static void on_read(uv_stream_t *tcp, ssize_t size, const uv_buf_t *unused) {
    struct link *l = tcp->data;
    if (succeeded(l, (int)size))
        l->in.size += size;
    /* A long frame may take longer to arrive than silence is borne. */
    if (l->stage == STAGE_OPEN && size >= (ssize_t)KiB)
        l->silent_ms = 0;
    struct slice rest = buffer_slice(&l->in);
    while (l->stage != STAGE_CLOSED && !l->failure.code &&
           (l->stage >= STAGE_AWAITING_PROOF ? take_frame : take_hello_or_answer)(l, &rest))
        continue;
    if (rest.size == 0)
        empty(&l->in);
    else if (rest.size < l->in.size)
        memmove(l->in.data, rest.data, l->in.size = rest.size);
    if (l->stage != STAGE_CLOSED && l->failure.code)
        lose(l);
}

static void start_reading(struct link *l, enum stage stage) {
    l->stage = stage;
    l->silent_ms = 0;
    (void)uv_tcp_nodelay(&l->tcp, true);
    succeeded(l, uv_read_start((uv_stream_t *)&l->tcp, on_alloc, on_read));
}

static void on_connected(uv_connect_t *connect, int status) {
    struct link *l = CONTAINER_OF(connect, struct link, connect);
    if (!succeeded(l, status))
        return;
    start_reading(l, STAGE_AWAITING_ANSWER);
    handshake_begin(&l->handshake);
    buffer_add(&l->out, slice_make(&l->handshake.hello, sizeof(struct hello)));
    link_flush(l);
}

/* Each try takes any one of a name's addresses, so one that works is soon found. */
static const struct sockaddr *pick_address(const struct addrinfo *found) {
    const struct addrinfo *picked = found;
    for (int seen = 2; (found = found->ai_next); seen++) {
        if (g_random_int_range(0, seen) == 0)
            picked = found;
    }
    return picked->ai_addr;
}

static void on_resolved(uv_getaddrinfo_t *resolve, int status, struct addrinfo *found) {
    struct link *l = g_steal_pointer(&resolve->data);
    if (succeeded(l, status)) {
        l->stage = STAGE_CONNECTING;
        l->silent_ms = 0;
        succeeded(l, uv_tcp_connect(&l->connect, &l->tcp, pick_address(found), on_connected));
    }
    uv_freeaddrinfo(found);
    release(l);
}

static struct link *link_new(uv_loop_t *loop, const struct link_owner *owner) {
    struct link *l = g_new0(struct link, 1);
    l->owner = *owner;
    l->users = 2;
    uv_tcp_init(loop, &l->tcp);
    uv_timer_init(loop, &l->timer);
    l->tcp.data = l->timer.data = l;
    uv_timer_start(&l->timer, on_tick, TICK_MS, TICK_MS);
    return l;
}

struct link *link_dial(uv_loop_t *loop, struct slice address, const struct handshake *opening,
                       const struct link_owner *owner) {
    struct link *l = link_new(loop, owner);
    l->handshake = *opening;
    g_autofree char *text = g_strndup(address.data, address.size);
    g_autofree char *host = NULL;
    int port;
    if (!succeeded(l, text && tcp_split_address(text, &host, &port) ? 0 : UV_EINVAL))
        return l;
    g_autofree char *service = g_strdup_printf("%d", port);
    if (succeeded(l, uv_getaddrinfo(loop, &l->resolve, on_resolved, host, service,
                                    &(struct addrinfo){.ai_socktype = SOCK_STREAM}))) {
        l->resolve.data = l;
        l->users++;
    }
    return l;
}

struct link *link_accept(uv_loop_t *loop, int fd, const struct membership *self,
                         const struct link_owner *owner) {
    struct link *l = link_new(loop, owner);
    l->handshake.self = *self;
    if (succeeded(l, uv_tcp_open(&l->tcp, fd)))
        start_reading(l, STAGE_AWAITING_HELLO);
    else
        close(fd);
    return l;
}

void link_set_owner(struct link *l, const struct link_owner *owner) {
    l->owner = *owner;
}

const struct hello *link_hello(const struct link *l) {
    return &l->handshake.hello;
}
