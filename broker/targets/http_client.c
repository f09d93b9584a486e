#include "broker/targets/http_client.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/budget.h"
#include "base/clock.h"
#include "base/descriptors.h"
#include "base/text.h"
#include "broker/targets/authorities.h"

#define TARGET_FAULT "INVOCATION_DEPENDENCY_INTERNAL"

#define IDLE_CONNECTIONS_MAX 2048L
#define SPARE_HANDLES_MAX 256
/* Replies are read only so that the connection can be used again. */
#define REPLY_BYTES_MAX MiB
#define KEPT_REPLY_BYTES_MAX (6 * MiB)
/* Past this many eighths of the share for calls, a reply that is to be kept is cut short. */
#define KEPT_REPLY_EIGHTHS 12

static atomic_size_t open_sockets;

struct pool {
    CURLM *multi;
    uv_timer_t timer;
    struct http_client *client;
};

/* The guard sees a connection only when it is opened, and libcurl reuses one for the same host and
 * port. So it is enough to keep apart those whom the guard treats differently. */
struct http_client {
    struct pool *roots;
    struct pool *others;
    struct address_guard guard;
    GQueue spare_handles;
    GHashTable *watches; /* By descriptor: uv_poll_t */
    size_t posts;
};

static size_t on_reply_data(char *data, size_t size, size_t count, void *argument) {
    struct http_post *post = argument;
    if (post->reply_bytes < sizeof post->reply)
        memcpy(post->reply + post->reply_bytes, data,
               MIN(count, sizeof post->reply - post->reply_bytes));
    post->reply_bytes += count;
    if (post->reply_body && post->reply_bytes > HTTP_POST_BYTES) {
        budget_hold(BUDGET_CALLS, &post->held_bytes, HTTP_POST_BYTES + post->reply_bytes);
        if (budget_is_past(BUDGET_CALLS, KEPT_REPLY_EIGHTHS))
            return 0;
    }
    if (post->reply_bytes > (post->reply_body ? KEPT_REPLY_BYTES_MAX : REPLY_BYTES_MAX))
        return 0;
    if (post->reply_body)
        buffer_add(post->reply_body, slice_make(data, count));
    return count;
}

static struct pool *pool_of(const struct http_post *post) {
    return post->destination.is_for_root ? post->client->roots : post->client->others;
}

/* A name that could not be called is not even looked up. */
static int on_resolving(void *resolver, void *reserved, void *argument) {
    struct http_post *post = argument;
    post->objection = address_guard_check_host(&post->client->guard, &post->destination);
    return post->objection != OBJECTION_NONE;
}

static curl_socket_t open_socket(void *argument, curlsocktype purpose, struct curl_sockaddr *to) {
    struct http_post *post = argument;
    enum objection objection =
        address_guard_check(&post->client->guard, &post->destination, &to->addr);
    if (objection) {
        post->objection = objection;
        return CURL_SOCKET_BAD;
    }
    post->has_passed_guard = true;
    if (open_sockets >= descriptors_share()) {
        post->socket_error = EMFILE;
        return CURL_SOCKET_BAD;
    }
    int fd = socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
    if (fd < 0 && errno != EAFNOSUPPORT)
        post->socket_error = errno;
    if (fd >= 0) {
        open_sockets++;
        budget_take(BUDGET_CALLS, HTTP_SOCKET_BYTES);
        budget_hold(BUDGET_CALLS, &post->held_bytes, HTTP_POST_BYTES);
    }
    return fd;
}

static int close_socket(void *unused, curl_socket_t fd) {
    open_sockets--;
    budget_give_back(BUDGET_CALLS, HTTP_SOCKET_BYTES);
    return close(fd);
}

/* Idle connections must leave descriptors and memory for new ones, since only a later post closes
 * them. */
static bool may_keep_connections(void) {
    return open_sockets <
           MIN(descriptors_share() / 2, budget_size(BUDGET_CALLS) / 4 / HTTP_SOCKET_BYTES);
}

static void judge_status(int status, struct call_result *ret) {
    static const struct {
        int status;
        enum call_verdict verdict;
        const char *code;
    } rows[] = {
        {401, CALL_REFUSED, "ACCESS_DENIED"},      {403, CALL_REFUSED, "ACCESS_DENIED"},
        {404, CALL_REFUSED, "RESOURCE_NOT_FOUND"}, {408, CALL_OVERLOADED, "EXECUTION_TIMEOUT"},
        {409, CALL_REFUSED, "RESOURCE_CONFLICT"},  {413, CALL_REFUSED, "REQUEST_TOO_LARGE"},
        {429, CALL_OVERLOADED, "THROTTLING"},      {502, CALL_OVERLOADED, TARGET_FAULT},
        {503, CALL_OVERLOADED, TARGET_FAULT},      {504, CALL_OVERLOADED, TARGET_FAULT},
    };
    ret->http_status = status;
    ret->verdict = status < 300 ? CALL_SUCCEEDED : CALL_REFUSED;
    if (ret->verdict == CALL_SUCCEEDED)
        return;
    ret->code = status < 500 ? "CUSTOMER_VALIDATION" : TARGET_FAULT;
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        if (rows[i].status == status) {
            ret->verdict = rows[i].verdict;
            ret->code = rows[i].code;
        }
    }
    g_snprintf(ret->cause, sizeof ret->cause, "HTTP status %d", status);
}

static void judge(const struct http_post *post, CURLcode code, struct call_result *ret) {
    long status = 0;
    long request_bytes = 0;
    curl_off_t retry_after_s = 0;
    curl_easy_getinfo(post->easy, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(post->easy, CURLINFO_REQUEST_SIZE, &request_bytes);
    curl_easy_getinfo(post->easy, CURLINFO_RETRY_AFTER, &retry_after_s);
    *ret = (struct call_result){
        .verdict = CALL_UNREACHABLE,
        .retry_after_ms = CLAMP(retry_after_s, 0, DAY_MS / SECOND_MS) * SECOND_MS,
        .code = code == CURLE_OPERATION_TIMEDOUT ? "EXECUTION_TIMEOUT" : TARGET_FAULT,
    };

    /* The status is the target's answer, whatever became of the rest of its reply, unless that
     * could have told of a failure. */
    bool is_cut_short = post->reply_body && status < 300 && code != CURLE_OK;
    if (status >= 200 && !is_cut_short) {
        judge_status((int)status, ret);
        if (ret->verdict != CALL_SUCCEEDED) {
            call_result_quote(ret, slice_make(post->reply, post->reply_bytes));
            ret->declines_retry =
                slice_starts_with(http_post_reply_header(post, "retry-after"), SLICE("-"));
        }
    } else if (code == CURLE_COULDNT_CONNECT && post->socket_error) {
        ret->verdict = CALL_NOT_MADE;
    } else if (post->objection == OBJECTION_UNLISTED && !post->has_passed_guard) {
        ret->code = "ACCESS_DENIED";
        g_snprintf(ret->cause, sizeof ret->cause, "the target is %s",
                   objection_text(post->objection));
    } else if (post->objection && !post->has_passed_guard) {
        g_snprintf(ret->cause, sizeof ret->cause, "the host resolves to %s",
                   objection_text(post->objection));
    } else if (post->reply_bytes > KEPT_REPLY_BYTES_MAX) {
        g_snprintf(ret->cause, sizeof ret->cause, "the reply has more than %zu bytes",
                   (size_t)KEPT_REPLY_BYTES_MAX);
    } else if (code == CURLE_PEER_FAILED_VERIFICATION) {
        authorities_explain(post->easy, ret->cause, sizeof ret->cause);
    } else {
        if (request_bytes > 0 && code != CURLE_COULDNT_CONNECT)
            ret->verdict = CALL_OVERLOADED;
        g_strlcpy(ret->cause, curl_easy_strerror(code), sizeof ret->cause);
    }
}

static void detach(struct http_post *post) {
    curl_multi_remove_handle(pool_of(post)->multi, post->easy);
    post->client->posts--;
    budget_hold(BUDGET_CALLS, &post->held_bytes, 0);
}

static void keep_spare(struct http_client *client, CURL *easy) {
    if (client->spare_handles.length < SPARE_HANDLES_MAX)
        g_queue_push_head(&client->spare_handles, easy);
    else
        curl_easy_cleanup(easy);
}

void http_post_cancel(struct http_post *post) {
    detach(post);
    keep_spare(post->client, g_steal_pointer(&post->easy));
}

struct slice http_post_reply_header(const struct http_post *post, const char *name) {
    struct curl_header *header;
    if (curl_easy_header(post->easy, name, 0, CURLH_HEADER, -1, &header) != CURLHE_OK)
        return (struct slice){0};
    return slice_from_string(header->value);
}

static void advance(struct pool *pool, curl_socket_t fd, int events) {
    int count;
    /* Past this, each post that ends closes the pool's oldest idle connection. */
    curl_multi_setopt(pool->multi, CURLMOPT_MAXCONNECTS,
                      may_keep_connections() ? IDLE_CONNECTIONS_MAX : 1L);
    curl_multi_socket_action(pool->multi, fd, events, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(pool->multi, &count));) {
        char *private;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &private);
        struct http_post *post = (struct http_post *)private;
        struct call_result result;
        judge(post, message->data.result, &result);
        CURL *easy = post->easy;
        detach(post);
        post->on_done(post, &result);
        keep_spare(pool->client, easy);
    }
}

static void on_ready(uv_poll_t *watch, int status, int events) {
    uv_os_fd_t fd;
    uv_fileno((uv_handle_t *)watch, &fd);
    advance(watch->data, fd,
            status < 0 ? CURL_CSELECT_ERR | CURL_CSELECT_IN | CURL_CSELECT_OUT
                       : (events & UV_READABLE ? CURL_CSELECT_IN : 0) |
                             (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0));
}

static void close_watch(void *watch) {
    uv_close(watch, (uv_close_cb)g_free);
}

static int on_socket(CURL *easy, curl_socket_t fd, int what, void *argument, void *unused) {
    struct pool *pool = argument;
    struct http_client *client = pool->client;
    if (what == CURL_POLL_REMOVE) {
        g_hash_table_remove(client->watches, GINT_TO_POINTER(fd));
        return 0;
    }
    uv_poll_t *watch = g_hash_table_lookup(client->watches, GINT_TO_POINTER(fd));
    if (!watch) {
        watch = g_new(uv_poll_t, 1);
        if (uv_poll_init_socket(pool->timer.loop, watch, fd) < 0) {
            g_free(watch);
            return 0; /* The call will time out. */
        }
        watch->data = pool;
        g_hash_table_insert(client->watches, GINT_TO_POINTER(fd), watch);
    }
    uv_poll_start(
        watch, (what & CURL_POLL_IN ? UV_READABLE : 0) | (what & CURL_POLL_OUT ? UV_WRITABLE : 0),
        on_ready);
    return 0;
}

static void on_timeout(uv_timer_t *timer) {
    advance(CONTAINER_OF(timer, struct pool, timer), CURL_SOCKET_TIMEOUT, 0);
}

static int on_timer_change(CURLM *multi, long timeout_ms, void *argument) {
    struct pool *pool = argument;
    if (timeout_ms < 0)
        uv_timer_stop(&pool->timer);
    else /* libuv rounds its clock down, and a timer that is early for libcurl is lost. */
        uv_timer_start(&pool->timer, on_timeout, timeout_ms ? timeout_ms + 1 : 0, 0);
    return 0;
}

static struct pool *pool_new(struct http_client *client, uv_loop_t *loop) {
    struct pool *pool = g_new0(struct pool, 1);
    pool->client = client;
    uv_timer_init(loop, &pool->timer);
    pool->multi = curl_multi_init();
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETDATA, pool);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERFUNCTION, on_timer_change);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERDATA, pool);
    return pool;
}

static void on_timer_closed(uv_handle_t *timer) {
    g_free(CONTAINER_OF(timer, struct pool, timer));
}

static void pool_free(struct pool *pool) {
    curl_multi_cleanup(pool->multi);
    uv_close((uv_handle_t *)&pool->timer, on_timer_closed);
}

struct http_client *http_client_new(uv_loop_t *loop, const struct address_guard *guard) {
    struct http_client *client = g_new0(struct http_client, 1);
    client->guard = *guard;
    client->watches = g_hash_table_new_full(NULL, NULL, NULL, close_watch);
    client->roots = pool_new(client, loop);
    client->others = pool_new(client, loop);
    return client;
}

void http_client_free(struct http_client *client) {
    ASSERT(client->posts == 0);
    g_queue_clear_full(&client->spare_handles, curl_easy_cleanup);
    pool_free(client->roots);
    pool_free(client->others);
    g_hash_table_unref(client->watches);
    g_free(client);
}

size_t http_client_posts_in_progress(const struct http_client *client) {
    return client->posts;
}

static CURL *new_handle(void) {
    CURL *easy = curl_easy_init();
    ASSERT(easy);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "Trestle/" TRESTLE_VERSION);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_reply_data);
    curl_easy_setopt(easy, CURLOPT_RESOLVER_START_FUNCTION, on_resolving);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, close_socket);
    authorities_apply(easy);
    /* Otherwise a call that times out blocks the loop until its name look-up has ended. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
    return easy;
}

void http_post_start(struct http_client *client, struct http_post *post) {
    CURL *easy = g_queue_pop_head(&client->spare_handles);
    post->easy = easy ? easy : new_handle();
    post->client = client;
    post->reply_bytes = post->held_bytes = 0;
    /* Its socket is opened on a later turn, and by then many more posts could have started. */
    budget_hold(BUDGET_CALLS, &post->held_bytes, HTTP_POST_BYTES + HTTP_SOCKET_BYTES);
    post->objection = OBJECTION_NONE;
    post->has_passed_guard = false;
    post->socket_error = 0;
    curl_easy_setopt(post->easy, CURLOPT_URL, post->url);
    curl_easy_setopt(post->easy, CURLOPT_HTTPHEADER, post->headers);
    curl_easy_setopt(post->easy, CURLOPT_POSTFIELDSIZE, (long)post->body.size);
    curl_easy_setopt(post->easy, CURLOPT_POSTFIELDS, post->body.data ?: "");
    bool is_head = g_strcmp0(post->method, "HEAD") == 0;
    curl_easy_setopt(post->easy, CURLOPT_NOBODY, (long)is_head);
    if (!is_head)
        curl_easy_setopt(post->easy,
                         g_strcmp0(post->method, "GET") == 0 ? CURLOPT_HTTPGET : CURLOPT_POST, 1L);
    curl_easy_setopt(post->easy, CURLOPT_CUSTOMREQUEST, post->method);
    curl_easy_setopt(post->easy, CURLOPT_TIMEOUT_MS, (long)post->timeout_ms);
    curl_easy_setopt(post->easy, CURLOPT_PRIVATE, post);
    curl_easy_setopt(post->easy, CURLOPT_WRITEDATA, post);
    curl_easy_setopt(post->easy, CURLOPT_OPENSOCKETDATA, post);
    curl_easy_setopt(post->easy, CURLOPT_RESOLVER_START_DATA, post);
    CURLMcode code = curl_multi_add_handle(pool_of(post)->multi, post->easy);
    ASSERT(code == CURLM_OK);
    client->posts++;
}
