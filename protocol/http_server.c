#include "protocol/http_server.h"

#include <netdb.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "base/budget.h"
#include "base/text.h"
#include "protocol/http_parser.h"
#include "protocol/tls.h"

#define SWEEP_MS 250
#define READ_BYTES_MIN (4 * KiB)
#define READ_AHEAD_BYTES (64 * KiB)
/* What a connection counts as, with a small request and its call. So those always get in. */
#define CONNECTION_BYTES (24 * KiB)
#define TLS_SESSION_BYTES (40 * KiB)
#define SMALL_REQUEST_BYTES (16 * KiB)
/* Beside its buffer, a request is decoded, and laid out as a command. */
#define REQUEST_COPIES 2
/* A client's time for a large request or reply, while half of the memory for those is taken. */
#define PRESSED_MS 2000
/* Its time for a request, or between two, while no more connections can be taken. */
#define CROWDED_MS 5000
#define DISCARD_BYTES (64 * KiB)
#define LINGER_MS 2000

enum phase {
    PHASE_IDLE,
    PHASE_READING,
    PHASE_HANDLING, /* The handler holds the request. */
    PHASE_WRITING,
    /* The last reply is out. Input is thrown away for a while, because closing with unread input
     * resets the connection and can destroy the reply. */
    PHASE_LINGERING,
    PHASE_CLOSED,
};

struct http_server {
    struct http_server_options options;
    uv_timer_t sweep;
    GQueue connections;
    bool shedding;
    bool draining;
    struct buffer head; /* Of the reply being sent. */
    time_t date_s;
    char date[sizeof "Date: Sun, 06 Nov 1994 08:49:37 GMT\r\n"];
    char discard[DISCARD_BYTES]; /* For lingering connections' input. */
};

struct http_connection {
    uv_tcp_t tcp;
    GList link;
    struct http_server *server;
    struct tls_session *tls; /* NULL on a plain connection. */
    enum phase phase;
    uint64_t phase_began_ms;
    bool reading;     /* libuv is watching for input. */
    bool dispatching; /* serve() is on the stack. */
    atomic_bool input_ended;
    bool last_reply;
    size_t own_bytes; /* These three as the budget counts them. */
    size_t request_bytes;
    size_t reply_bytes;
    uint64_t earlier_refusals; /* Of replies, when it began to write its own. */
    struct http_parser parser;
    struct http_request request;
    struct http_header headers[HTTP_HEADERS_MAX];
    uv_write_t write;
    uv_shutdown_t shutdown;
    struct buffer unsent;
    char peer[INET6_ADDRSTRLEN];
};

static atomic_size_t open_connections;

static void serve(struct http_connection *c);
static void refuse(struct http_connection *c, const struct error *error);

static void enter(struct http_connection *c, enum phase phase) {
    c->phase = phase;
    c->phase_began_ms = uv_now(c->tcp.loop);
}

/* Brings the budget up to date with this connection's buffer. */
static void account(struct http_connection *c) {
    const struct buffer *input = &c->parser.input;
    budget_hold(
        BUDGET_REQUESTS, &c->request_bytes,
        input->capacity > SMALL_REQUEST_BYTES ? input->capacity + REQUEST_COPIES * input->size : 0);
}

static void release_unsent(struct http_connection *c) {
    buffer_free(&c->unsent);
    budget_hold(BUDGET_REPLIES, &c->reply_bytes, 0);
}

static void release_input(struct http_connection *c) {
    http_parser_free(&c->parser);
    account(c);
}

static void on_closed(uv_handle_t *handle) {
    struct http_connection *c = handle->data;
    release_input(c);
    release_unsent(c);
    budget_give_back(BUDGET_CONNECTIONS, c->own_bytes);
    g_clear_pointer(&c->tls, tls_free);
    g_free(c);
    open_connections--;
}

static void close_connection(struct http_connection *c) {
    if (c->phase == PHASE_CLOSED)
        return;
    if (c->tls)
        tls_close(c->tls);
    enter(c, PHASE_CLOSED);
    g_queue_unlink(&c->server->connections, &c->link);
    uv_close((uv_handle_t *)&c->tcp, on_closed);
}

static uv_buf_t input_room(struct http_connection *c) {
    struct buffer *input = &c->parser.input;
    if (c->phase == PHASE_LINGERING)
        return uv_buf_init(c->server->discard, DISCARD_BYTES);
    /* While a request is open its text must not move, so a full buffer stops the reading. */
    bool is_busy = c->phase == PHASE_HANDLING || c->phase == PHASE_WRITING;
    if (!is_busy)
        buffer_reserve(input, READ_BYTES_MIN);
    /* A byte is kept for then, by which to notice that the client has gone. */
    size_t room = input->capacity - input->size - !is_busy;
    /* Each request moves what follows it, so little may be read beyond the one in progress. */
    size_t wanted = MIN(c->parser.llhttp.content_length, HTTP_BODY_BYTES_MAX) + READ_AHEAD_BYTES;
    size_t unparsed = input->size - c->parser.parsed;
    return uv_buf_init(input->data + input->size, MIN(room, wanted - MIN(wanted, unparsed)));
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *ret) {
    struct http_connection *c = handle->data;
    *ret = c->tls && c->phase != PHASE_LINGERING ? tls_inlet(c->tls) : input_room(c);
}

/* What has come is parsed, so that the refusal can be in the protocol that the client speaks. */
static void refuse_plain_text(struct http_connection *c, struct slice text) {
    struct error error;
    buffer_add(&c->parser.input, text);
    g_clear_pointer(&c->tls, tls_free);
    (void)!http_parser_run(&c->parser, &error);
    refuse(c, &(struct error){FAULT_INVALID_INPUT,
                              "This port does not take plain HTTP; use an https:// URL"});
}

/* Returns whether the parser has more to read. */
static bool decrypt_input(struct http_connection *c) {
    ssize_t size = tls_read(c->tls, input_room(c));
    if (size < 0)
        c->input_ended = true;
    c->parser.input.size += MAX(size, 0);
    return size > 0;
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *unused) {
    struct http_connection *c = stream->data;
    bool busy = c->phase == PHASE_HANDLING || c->phase == PHASE_WRITING;
    if (size < 0) {
        c->input_ended = size != UV_ENOBUFS;
        c->reading = false;
        uv_read_stop(stream);
        if (!busy)
            close_connection(c);
        return;
    }
    if (c->phase == PHASE_LINGERING)
        return;
    struct slice plain_text = {0};
    if (c->tls)
        plain_text = tls_receive(c->tls, size);
    else
        c->parser.input.size += size;
    if (plain_text.data)
        refuse_plain_text(c, plain_text);
    else if (!busy)
        serve(c);
    else if (c->tls && tls_has_ended(c->tls))
        c->input_ended = true;
}

static void resume_reading(struct http_connection *c) {
    if (c->input_ended ||
        (!c->reading && uv_read_start((uv_stream_t *)&c->tcp, on_allocate, on_read) < 0))
        close_connection(c);
    c->reading = true;
}

static void refuse(struct http_connection *c, const struct error *error) {
    c->last_reply = true;
    c->request = http_parser_request(&c->parser, c->headers);
    enter(c, PHASE_HANDLING);
    c->server->options.on_refusal(c->server->options.context, c, &c->request, error);
}

static bool send_continue(struct http_connection *c) {
    struct slice line = SLICE("HTTP/1.1 100 Continue\r\n\r\n");
    if (c->tls)
        return tls_send(c->tls, line);
    uv_buf_t piece = uv_buf_init((char *)line.data, line.size);
    int sent = uv_try_write((uv_stream_t *)&c->tcp, &piece, 1);
    return sent == UV_EAGAIN || sent == (int)piece.len;
}

static bool others_hold(const struct http_connection *c, unsigned eighths) {
    return budget_used(BUDGET_REQUESTS) - c->request_bytes >
           budget_size(BUDGET_REQUESTS) / 8 * eighths;
}

/* One that is alone goes through, however large it is. */
static bool lacks_room(const struct http_connection *c) {
    return c->parser.parsed > SMALL_REQUEST_BYTES &&
           (budget_is_exhausted() || (budget_is_spent(BUDGET_REQUESTS) && others_hold(c, 1)));
}

static void await_more(struct http_connection *c) {
    if (c->phase == PHASE_IDLE && c->request_bytes && budget_is_half_spent(BUDGET_REQUESTS))
        release_input(c);
    if (c->parser.head_complete && c->parser.expects_continue) {
        c->parser.expects_continue = false;
        if (!send_continue(c)) {
            close_connection(c);
            return;
        }
    }
    resume_reading(c);
}

/* Serves the buffered requests until one is incomplete or its reply must be waited for. */
static void serve(struct http_connection *c) {
    if (c->dispatching)
        return;
    c->dispatching = true;
    while (c->phase == PHASE_IDLE || c->phase == PHASE_READING) {
        if (c->phase == PHASE_IDLE && c->parser.input.size > 0)
            enter(c, PHASE_READING);
        struct error error;
        int r = http_parser_run(&c->parser, &error);
        account(c);
        if (r >= 0 && lacks_room(c)) {
            budget_count_refusal(BUDGET_REQUESTS);
            r = error_set(&error, FAULT_THROTTLING,
                          "The broker has no memory for another large request. Try again later.");
        }
        if (r == 0 && c->tls && decrypt_input(c))
            continue;
        if (r == 0) {
            await_more(c);
            break;
        }
        if (r < 0) {
            refuse(c, &error);
            break;
        }
        c->request = http_parser_request(&c->parser, c->headers);
        c->last_reply = !c->parser.keep_alive;
        enter(c, PHASE_HANDLING);
        c->server->options.on_request(c->server->options.context, c, &c->request);
    }
    c->dispatching = false;
}

static void finish_reply(struct http_connection *c) {
    if (c->last_reply) {
        enter(c, PHASE_LINGERING);
        release_input(c);
        if (c->tls)
            tls_close(c->tls);
        if (uv_shutdown(&c->shutdown, (uv_stream_t *)&c->tcp, NULL) < 0)
            close_connection(c);
        else
            resume_reading(c);
        return;
    }
    http_parser_next(&c->parser);
    enter(c, PHASE_IDLE);
    serve(c);
}

static void on_written(uv_write_t *write, int status) {
    struct http_connection *c = CONTAINER_OF(write, struct http_connection, write);
    release_unsent(c);
    if (status < 0)
        close_connection(c);
    else if (c->phase == PHASE_WRITING)
        finish_reply(c);
}

static void build_head(struct http_connection *c, unsigned status, struct slice headers,
                       size_t body_size) {
    struct http_server *s = c->server;
    time_t now_s = time(NULL);
    if (now_s != s->date_s) {
        struct tm parts;
        s->date_s = now_s;
        (void)strftime(s->date, sizeof s->date, "Date: %a, %d %b %Y %H:%M:%S GMT\r\n",
                       gmtime_r(&now_s, &parts));
    }
    s->head.size = 0;
    buffer_add(&s->head, SLICE("HTTP/1.1 "));
    text_add_decimal(&s->head, status);
    buffer_add_byte(&s->head, ' ');
    buffer_add(&s->head, slice_from_string(llhttp_status_name(status)));
    buffer_add(&s->head, SLICE("\r\n"));
    buffer_add(&s->head, slice_from_string(s->date));
    buffer_add(&s->head, headers);
    if (c->last_reply)
        buffer_add(&s->head, SLICE("Connection: close\r\n"));
    else if (c->parser.llhttp.http_minor == 0)
        buffer_add(&s->head, SLICE("Connection: keep-alive\r\n"));
    buffer_add(&s->head, SLICE("Content-Length: "));
    text_add_decimal(&s->head, body_size);
    buffer_add(&s->head, SLICE("\r\n\r\n"));
}

/* `owner` may be NULL. Otherwise it holds the body, and may be taken over. */
static void send_reply(struct http_connection *c, unsigned status, struct slice headers,
                       struct slice body, struct buffer *owner) {
    ASSERT(c->phase == PHASE_HANDLING);
    c->last_reply |= c->server->shedding;
    build_head(c, status, headers, body.size);
    struct slice head = buffer_slice(&c->server->head);
    if (slice_is(c->request.method, "HEAD"))
        body.size = 0;
    AUTO_BUFFER records = {0};
    if (c->tls) {
        if (!tls_seal(c->tls, head, body, &records)) {
            close_connection(c);
            return;
        }
        head = buffer_slice(&records);
        body.size = 0;
    }

    uv_stream_t *stream = (uv_stream_t *)&c->tcp;
    uv_buf_t pieces[] = {uv_buf_init((char *)head.data, head.size),
                         uv_buf_init((char *)body.data, body.size)};
    int r = uv_try_write(stream, pieces, G_N_ELEMENTS(pieces));
    size_t sent = MAX(r, 0);
    if (sent == head.size + body.size) {
        finish_reply(c);
        return;
    }

    if (budget_is_spent(BUDGET_REPLIES)) {
        budget_count_refusal(BUDGET_REPLIES);
        close_connection(c);
        return;
    }
    enter(c, PHASE_WRITING);
    c->earlier_refusals = budget_refusals(BUDGET_REPLIES);
    sent -= slice_take(&head, MIN(sent, head.size)).size;
    if (owner && head.size == 0 && body.size > 0) {
        c->unsent = *owner;
        *owner = (struct buffer){0};
    } else {
        slice_take(&body, sent);
        sent = 0;
        buffer_reserve(&c->unsent, head.size + body.size);
        buffer_add(&c->unsent, head);
        buffer_add(&c->unsent, body);
    }
    budget_hold(BUDGET_REPLIES, &c->reply_bytes, c->unsent.size);
    uv_buf_t rest = uv_buf_init(c->unsent.data + sent, c->unsent.size - sent);
    if ((r < 0 && r != UV_EAGAIN) || uv_write(&c->write, stream, &rest, 1, on_written) < 0)
        close_connection(c);
}

void http_reply(struct http_connection *c, unsigned status, struct slice headers,
                struct slice body) {
    send_reply(c, status, headers, body, NULL);
}

void http_reply_taking(struct http_connection *c, unsigned status, struct slice headers,
                       struct buffer *body) {
    send_reply(c, status, headers, buffer_slice(body), body);
    buffer_free(body);
}

static bool is_in_the_way(const struct http_connection *c, int64_t waited_ms) {
    size_t connections_max = c->server->options.connections_max;
    if (connections_max && open_connections >= connections_max && waited_ms > CROWDED_MS)
        return true;
    if (waited_ms <= PRESSED_MS)
        return false;
    if (c->phase == PHASE_WRITING)
        return budget_is_half_spent(BUDGET_REPLIES) &&
               budget_refusals(BUDGET_REPLIES) > c->earlier_refusals;
    return c->phase == PHASE_READING && c->request_bytes && others_hold(c, 4);
}

static void enforce_timeout(struct http_connection *c) {
    const struct http_server_options *options = &c->server->options;
    int64_t waited_ms = (int64_t)(uv_now(c->tcp.loop) - c->phase_began_ms);
    int64_t idle_ms = c->tls && !tls_is_established(c->tls) ? options->request_timeout_ms
                                                            : options->idle_timeout_ms;
    bool must_go = is_in_the_way(c, waited_ms);
    if (c->phase == PHASE_READING && waited_ms > options->request_timeout_ms) {
        struct error error;
        error_format(&error, FAULT_REQUEST_TIMEOUT, "The request did not arrive within %d seconds",
                     (int)(options->request_timeout_ms / 1000));
        refuse(c, &error);
    } else if (c->phase == PHASE_READING && must_go) {
        refuse(c, &(struct error){
                      FAULT_THROTTLING,
                      "The broker is too busy to wait for so slow a request. Try again later."});
    } else if ((c->phase == PHASE_WRITING &&
                (must_go || waited_ms > options->request_timeout_ms)) ||
               (c->phase == PHASE_LINGERING && waited_ms > LINGER_MS) ||
               (c->phase == PHASE_IDLE &&
                (must_go || waited_ms > idle_ms || c->server->draining))) {
        close_connection(c);
    } else if (c->phase == PHASE_IDLE && waited_ms > SWEEP_MS) {
        release_input(c);
    }
}

static void for_each_connection(struct http_server *s, void (*visit)(struct http_connection *)) {
    for (GList *link = s->connections.head; link;) {
        struct http_connection *c = link->data;
        link = link->next;
        visit(c);
    }
}

static void on_sweep(uv_timer_t *timer) {
    for_each_connection(timer->data, enforce_timeout);
}

void http_server_set_timeouts(struct http_server *s, int64_t idle_ms, int64_t request_ms) {
    s->options.idle_timeout_ms = idle_ms;
    s->options.request_timeout_ms = request_ms;
}

struct http_server *http_server_new(uv_loop_t *loop, const struct http_server_options *options) {
    struct http_server *s = g_new0(struct http_server, 1);
    s->options = *options;
    uv_timer_init(loop, &s->sweep);
    s->sweep.data = s;
    uv_timer_start(&s->sweep, on_sweep, SWEEP_MS, SWEEP_MS);
    return s;
}

void http_server_adopt(struct http_server *s, int fd) {
    struct http_connection *c = g_new0(struct http_connection, 1);
    open_connections++;
    budget_hold(BUDGET_CONNECTIONS, &c->own_bytes, http_connection_bytes(s->options.tls));
    c->server = s;
    http_parser_init(&c->parser);
    uv_tcp_init(s->sweep.loop, &c->tcp);
    c->tcp.data = c->link.data = c;
    g_queue_push_tail_link(&s->connections, &c->link);
    enter(c, PHASE_IDLE);
    if (uv_tcp_open(&c->tcp, fd) < 0) {
        close(fd);
        close_connection(c);
        return;
    }
    uv_tcp_nodelay(&c->tcp, true);
    if (s->options.tls)
        c->tls = tls_new(s->options.tls, (uv_stream_t *)&c->tcp);
    struct sockaddr_storage peer;
    int size = sizeof peer;
    if (uv_tcp_getpeername(&c->tcp, (struct sockaddr *)&peer, &size) == 0)
        uv_ip_name((struct sockaddr *)&peer, c->peer, sizeof c->peer);
    resume_reading(c);
}

void http_server_shed(struct http_server *s) {
    s->shedding = true;
}

void http_server_drain(struct http_server *s) {
    s->shedding = s->draining = true;
    for_each_connection(s, enforce_timeout);
}

static void abort_connection(struct http_connection *c) {
    if (c->phase != PHASE_HANDLING)
        close_connection(c);
}

void http_server_abort(struct http_server *s) {
    for_each_connection(s, abort_connection);
}

bool http_server_is_idle(const struct http_server *s) {
    return s->connections.length == 0;
}

static void on_sweep_closed(uv_handle_t *handle) {
    struct http_server *s = handle->data;
    buffer_free(&s->head);
    g_free(s);
}

void http_server_free(struct http_server *s) {
    ASSERT(http_server_is_idle(s));
    uv_close((uv_handle_t *)&s->sweep, on_sweep_closed);
}

size_t http_connection_count(void) {
    return open_connections;
}

void http_count_in_transit(int change) {
    open_connections += change;
}

size_t http_connection_bytes(bool is_secure) {
    return CONNECTION_BYTES + (is_secure ? TLS_SESSION_BYTES : 0);
}

const atomic_bool *http_client_is_gone(const struct http_connection *c) {
    return &c->input_ended;
}

struct slice http_peer_address(const struct http_connection *c) {
    return slice_from_string(c->peer);
}

bool http_is_secure(const struct http_connection *c) {
    return c->tls;
}
