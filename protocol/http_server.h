/* The HTTP/1.1 connections of one loop. Everything here runs on that loop's thread. A large request
 * that the budget has no room for is refused, and a reply that would have to wait ends its
 * connection. */
#pragma once

#include <stdatomic.h>
#include <uv.h>

#include "protocol/fault.h"
#include "protocol/http.h"

struct http_connection;
struct tls_identity;

struct http_server_options {
    /* A request has arrived. Answer it with http_reply(), now or later; it stays valid until then,
     * even if the client leaves. A connection has one request open at a time. */
    void (*on_request)(void *context, struct http_connection *connection,
                       const struct http_request *request);
    /* What arrived cannot be served. Answer at once with http_reply(); the connection then ends.
     * `head` has as much of that as could be read. */
    void (*on_refusal)(void *context, struct http_connection *connection,
                       const struct http_request *head, const struct error *error);
    void *context;
    int64_t idle_timeout_ms;    /* Between requests. */
    int64_t request_timeout_ms; /* To send a whole request, or take a whole reply. */
    /* NULL for plain HTTP. Otherwise that is refused, and a handshake has the request timeout. */
    struct tls_identity *tls;
    /* While the process has this many, both timeouts are short, to let others in. 0: never. */
    size_t connections_max;
};

struct http_server *http_server_new(uv_loop_t *loop, const struct http_server_options *options);

void http_server_set_timeouts(struct http_server *server, int64_t idle_ms, int64_t request_ms);

/* Takes over an accepted socket. */
void http_server_adopt(struct http_server *server, int fd);

/* From now on each reply is its connection's last, and says so. */
void http_server_shed(struct http_server *server);

/* Closes idle connections now, and the others after their reply. */
void http_server_drain(struct http_server *server);

/* Closes every connection that is not waiting for http_reply(). */
void http_server_abort(struct http_server *server);

bool http_server_is_idle(const struct http_server *server);

/* The server must be idle. */
void http_server_free(struct http_server *server);

/* How many connections are open in this process. Any thread may ask. */
size_t http_connection_count(void);

/* Counts among those, or stops counting, a socket on its way to another thread. Any thread. */
void http_count_in_transit(int change);

/* What the budget counts for each. */
size_t http_connection_bytes(bool is_secure);

/* Set once the client has closed its side. Any thread may look, until the reply. */
const atomic_bool *http_client_is_gone(const struct http_connection *connection);

/* The client's address, as text. */
struct slice http_peer_address(const struct http_connection *connection);

/* Whether the connection uses TLS. */
bool http_is_secure(const struct http_connection *connection);

/* `headers` is whole lines; Date, Content-Length and Connection are added. Both are copied if they
 * cannot be sent at once. The connection must not be used afterwards. */
void http_reply(struct http_connection *connection, unsigned status, struct slice headers,
                struct slice body);

/* The same for a body that is too large to copy. It leaves the buffer empty. */
struct buffer;
void http_reply_taking(struct http_connection *connection, unsigned status, struct slice headers,
                       struct buffer *body);
