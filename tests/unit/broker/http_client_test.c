/* Posts through libcurl, to a target on the same loop. */
#include "broker/targets/http_client.h"

#include <unistd.h>

#include "base/budget.h"
#include "base/clock.h"
#include "tests/unit/support/check.h"

#define POSTS_MAX (3 * HTTP_POOL_POSTS + 1)

struct scene {
    uv_loop_t loop;
    uv_tcp_t listener;
    uint16_t port;
    char url[32];
    GPtrArray *connections; /* All that the target has had. */
    struct allow_list allowed;
    struct http_client *client;
    size_t ended;
    size_t succeeded;
};

static struct scene s;

static void give_room(uv_handle_t *unused, size_t wanted, uv_buf_t *ret) {
    static char room[KiB];
    *ret = uv_buf_init(room, sizeof room);
}

/* A request has no body, and comes in one piece. */
static void on_read(uv_stream_t *connection, ssize_t size, const uv_buf_t *unused) {
    static char reply[] = "HTTP/1.1 204 No Content\r\n\r\n";
    if (size > 0)
        g_assert_cmpint(uv_try_write(connection, &(uv_buf_t){reply, strlen(reply)}, 1), >, 0);
}

static void on_connection(uv_stream_t *listener, int status) {
    uv_stream_t *connection = g_malloc(sizeof(uv_tcp_t));
    g_ptr_array_add(s.connections, connection);
    uv_tcp_init(&s.loop, (uv_tcp_t *)connection);
    g_assert_cmpint(uv_accept(listener, connection), ==, 0);
    uv_read_start(connection, give_room, on_read);
}

static void hang_up(void *connection) {
    uv_close(connection, (uv_close_cb)g_free);
}

/* A target that `accepts` nothing has room for one connection, and ignores attempts at more. */
static void begin(bool accepts) {
    s = (struct scene){.connections = g_ptr_array_new_with_free_func(hang_up)};
    uv_loop_init(&s.loop);
    uv_tcp_init(&s.loop, &s.listener);
    struct sockaddr_in address;
    uv_os_fd_t fd;
    uv_ip4_addr("127.0.0.1", 0, &address);
    uv_tcp_bind(&s.listener, (struct sockaddr *)&address, 0);
    uv_fileno((uv_handle_t *)&s.listener, &fd);
    int r =
        accepts ? uv_listen((uv_stream_t *)&s.listener, POSTS_MAX, on_connection) : listen(fd, 0);
    g_assert_cmpint(r, ==, 0);
    uv_tcp_getsockname(&s.listener, (struct sockaddr *)&address, &(int){sizeof address});
    s.port = ntohs(address.sin_port);
    g_snprintf(s.url, sizeof s.url, "http://127.0.0.1:%d/", s.port);
    s.client = http_client_new(&s.loop, &(struct address_guard){.allowed = &s.allowed});
}

static void end(void) {
    http_client_free(s.client);
    g_ptr_array_unref(s.connections);
    uv_close((uv_handle_t *)&s.listener, NULL);
    uv_run(&s.loop, UV_RUN_DEFAULT);
    g_assert_cmpint(uv_loop_close(&s.loop), ==, 0);
    g_assert_cmpuint(budget_used(BUDGET_CALLS), ==, 0);
}

static void on_done(struct http_post *post, const struct call_result *result) {
    s.ended++;
    s.succeeded += result->verdict == CALL_SUCCEEDED;
    uv_stop(&s.loop);
}

/* Makes that many at once, and returns how many succeed. */
static size_t post(size_t count, bool is_for_root, int64_t timeout_ms) {
    struct http_post posts[POSTS_MAX];
    s.ended = s.succeeded = 0;
    for (size_t i = 0; i < count; i++) {
        posts[i] = (struct http_post){.url = s.url,
                                      .destination = {"127.0.0.1", s.port, is_for_root},
                                      .timeout_ms = timeout_ms,
                                      .on_done = on_done};
        http_post_start(s.client, &posts[i]);
    }
    while (s.ended < count)
        uv_run(&s.loop, UV_RUN_DEFAULT);
    return s.succeeded;
}

static void connections_are_used_again(void) {
    begin(true);
    for (int round = 0; round < 3; round++)
        g_assert_cmpuint(post(POSTS_MAX, true, MINUTE_MS), ==, POSTS_MAX);
    g_assert_cmpuint(s.connections->len, <, POSTS_MAX + HTTP_POOL_POSTS);
    guint count = s.connections->len;
    g_assert_cmpuint(post(1, true, MINUTE_MS), ==, 1);
    g_assert_cmpuint(s.connections->len, ==, count);
    end();
}

static void roots_connections_serve_no_other_account(void) {
    begin(true);
    g_assert_cmpuint(post(1, true, MINUTE_MS), ==, 1);
    g_assert_cmpuint(post(1, false, MINUTE_MS), ==, 0);
    end();
}

static void an_idle_connection_may_be_closed_by_the_target(void) {
    begin(true);
    g_assert_cmpuint(post(1, true, MINUTE_MS), ==, 1);
    g_ptr_array_set_size(s.connections, 0);
    /* The loop runs out of work, so nothing waits on that connection any more. */
    uv_unref((uv_handle_t *)&s.listener);
    uv_run(&s.loop, UV_RUN_DEFAULT);
    uv_ref((uv_handle_t *)&s.listener);
    g_assert_cmpuint(post(1, true, MINUTE_MS), ==, 1);
    end();
}

static void a_socket_that_never_connects_stops_counting(void) {
    begin(false);
    g_assert_cmpuint(post(4, true, 50), ==, 0);
    g_assert_cmpuint(budget_used(BUDGET_CALLS), ==, 0);
    end();
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    g_test_add_func("/http_client/used_again", connections_are_used_again);
    g_test_add_func("/http_client/roots_apart", roots_connections_serve_no_other_account);
    g_test_add_func("/http_client/closed_idle", an_idle_connection_may_be_closed_by_the_target);
    g_test_add_func("/http_client/never_connects", a_socket_that_never_connects_stops_counting);
    int status = g_test_run();
    curl_global_cleanup();
    return status;
}
