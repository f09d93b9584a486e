#include "bench/drivers/webhook.h"

#include "base/clock.h"
#include "bench/fail.h"
#include "bench/link.h"
#include "protocol/http_listener.h"
#include "protocol/http_server.h"

#define CONNECTIONS_MAX 1000

struct webhook {
    struct http_listener listener;
    struct http_server *server;
};

static void on_request(void *audit, struct http_connection *connection,
                       const struct http_request *request) {
    audit_take(audit, request->body);
    http_reply(connection, 200, SLICE(""), SLICE(""));
}

static void on_refusal(void *audit, struct http_connection *connection, const struct error *error) {
    fail("the webhook got a bad request: %s", error->text);
}

static void on_accept(struct http_listener *listener, int fd) {
    http_server_adopt(CONTAINER_OF(listener, struct webhook, listener)->server, fd);
}

struct webhook *webhook_open(struct audit *audit) {
    struct webhook *w = g_new0(struct webhook, 1);
    struct http_server_options options = {
        .on_request = on_request,
        .on_refusal = on_refusal,
        .context = audit,
        .idle_timeout_ms = HOUR_MS,
        .request_timeout_ms = MINUTE_MS,
    };
    w->server = http_server_new(uv_default_loop(), &options);

    struct error error;
    if (http_listener_bind(&w->listener, "127.0.0.1:0", &error) < 0)
        fail("cannot open the webhook: %s", error.text);
    w->listener.connections_max = CONNECTIONS_MAX;
    w->listener.on_accept = on_accept;
    if (http_listener_start(&w->listener, uv_default_loop(), &error) < 0)
        fail("cannot start the webhook: %s", error.text);
    return w;
}

void webhook_close(struct webhook *w) {
    http_listener_close(&w->listener);
    http_server_drain(w->server);
    uint64_t since_ns = uv_hrtime();
    do
        links_turn(since_ns, "the webhook to close");
    while (!http_server_is_idle(w->server));
    http_server_free(w->server);
    g_free(w);
}

char *webhook_url(const struct webhook *w) {
    return http_listener_url(&w->listener);
}
