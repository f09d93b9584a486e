#include "bench/drivers/webhook.h"

#include "base/clock.h"
#include "base/limits.h"
#include "base/text.h"
#include "bench/fail.h"
#include "bench/link.h"
#include "broker/model/delivery.h"
#include "protocol/http_server.h"
#include "protocol/tcp_listener.h"

#define CONNECTIONS_MAX (SUBSCRIBERS_PER_BUS_MAX + CONCURRENCY_MAX)
#define MILLISECOND_NS 1000000ULL

struct webhook {
    struct target *target;
    struct tcp_listener listener;
    struct http_server *server;
    GQueue held; /* struct held_call, the oldest first. */
    GHashTable *held_groups;
    uv_timer_t timer;
};

struct held_call {
    struct http_connection *connection;
    const struct http_request *request;
    char *group;
    uint64_t due_ns;
};

static void answer(struct target *target, struct http_connection *connection,
                   const struct http_request *request) {
    struct slice body = request->body;
    struct slice refused = target->refused_text;
    if (refused.data && memmem(body.data, body.size, refused.data, refused.size)) {
        target->refused_calls++;
        http_reply(connection, 500, SLICE(""), SLICE(""));
        return;
    }
    struct slice path = request->path;
    slice_split(&path, '/');
    uint64_t index = 0;
    if (text_parse_decimal(slice_split(&path, '/'), &index))
        audit_take_group(target->audit, body, index);
    else if (text_parse_decimal(path, &index) && index < target->audit_count)
        audit_take(&target->audit[index], body);
    else
        audit_take(target->audit, body);
    target->accepted_calls++;
    http_reply(connection, 200, SLICE(""), SLICE(""));
}

/* The loop's clock is coarse, so the timer alone could answer early. */
static void answer_due_calls(uv_timer_t *timer) {
    struct webhook *w = CONTAINER_OF(timer, struct webhook, timer);
    for (struct held_call *call; (call = g_queue_peek_head(&w->held));) {
        uint64_t now_ns = uv_hrtime();
        if (now_ns < call->due_ns) {
            uv_update_time(timer->loop);
            uv_timer_start(timer, answer_due_calls,
                           MAX((call->due_ns - now_ns) / MILLISECOND_NS, 1), 0);
            return;
        }
        g_queue_pop_head(&w->held);
        g_hash_table_remove(w->held_groups, call->group);
        answer(w->target, call->connection, call->request);
        g_free(call);
    }
}

static void hold(struct webhook *w, struct http_connection *connection,
                 const struct http_request *request) {
    struct slice group = http_find_header(request, "Trestle-Event-Group-Id");
    if (!group.data)
        fail("the slow webhook got a call that was not of one event in a group");
    struct held_call *call = g_new(struct held_call, 1);
    *call = (struct held_call){connection, request, g_strndup(group.data, group.size),
                               uv_hrtime() + w->target->delay_ms * MILLISECOND_NS};
    if (!g_hash_table_add(w->held_groups, call->group))
        fail("the webhook got two calls at once for the FIFO group %s", call->group);
    g_queue_push_tail(&w->held, call);
    if (w->held.length == 1)
        uv_timer_start(&w->timer, answer_due_calls, w->target->delay_ms, 0);
}

static void on_request(void *webhook, struct http_connection *connection,
                       const struct http_request *request) {
    struct webhook *w = webhook;
    if (w->target->delay_ms)
        hold(w, connection, request);
    else
        answer(w->target, connection, request);
}

static void on_refusal(void *unused, struct http_connection *connection,
                       const struct http_request *head, const struct error *error) {
    fail("the webhook got a bad request: %s", error->text);
}

static void on_accept(struct tcp_listener *listener, int fd) {
    http_server_adopt(CONTAINER_OF(listener, struct webhook, listener)->server, fd);
}

struct webhook *webhook_open(struct target *target, const char *host_and_port) {
    struct webhook *w = g_new0(struct webhook, 1);
    w->target = target;
    w->held_groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    uv_timer_init(uv_default_loop(), &w->timer);
    struct http_server_options options = {
        .on_request = on_request,
        .on_refusal = on_refusal,
        .context = w,
        .idle_timeout_ms = HOUR_MS,
        .request_timeout_ms = MINUTE_MS,
    };
    w->server = http_server_new(uv_default_loop(), &options);

    struct error error;
    if (tcp_listener_bind(&w->listener, host_and_port, &error) < 0)
        fail("cannot open the webhook: %s", error.text);
    w->listener.connections_max = CONNECTIONS_MAX;
    w->listener.on_accept = on_accept;
    if (tcp_listener_listen(&w->listener, &error) < 0)
        fail("cannot start the webhook: %s", error.text);
    tcp_listener_start(&w->listener, uv_default_loop());
    return w;
}

static void on_timer_closed(uv_handle_t *timer) {
    struct webhook *w = CONTAINER_OF(timer, struct webhook, timer);
    g_hash_table_unref(w->held_groups);
    g_free(w);
}

void webhook_close(struct webhook *w) {
    tcp_listener_close(&w->listener);
    http_server_drain(w->server);
    uint64_t since_ns = uv_hrtime();
    do
        links_turn(since_ns, "the webhook to close");
    while (!http_server_is_idle(w->server));
    http_server_free(w->server);
    uv_close((uv_handle_t *)&w->timer, on_timer_closed);
}

char *webhook_url(const struct webhook *w) {
    return tcp_listener_url(&w->listener, "http");
}
