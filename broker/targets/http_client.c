#include "broker/targets/http_client.h"

#include <errno.h>

#include "base/budget.h"
#include "base/clock.h"
#include "base/text.h"
#include "broker/targets/authorities.h"

#define TARGET_FAULT "INVOCATION_DEPENDENCY_INTERNAL"

#define SPARE_HANDLES_MAX 256
/* libcurl copies a body into a buffer, and sends one buffer in a turn of the loop. */
#define UPLOAD_BYTES_MIN (16 * KiB)
#define UPLOAD_BYTES_MAX (256 * KiB)
/* Replies are read only so that the connection can be used again. */
#define REPLY_BYTES_MAX MiB
#define KEPT_REPLY_BYTES_MAX (6 * MiB)
/* Past this many eighths of the share for calls, a reply that is to be kept is cut short. */
#define KEPT_REPLY_EIGHTHS 12

struct http_client {
    CURLM *multi;
    uv_timer_t timer;
    struct http_sockets sockets;
    struct http_pools *pools;
    struct address_guard guard;
    GQueue spare_handles;
    size_t posts;
};

static size_t upload_bytes(const struct http_post *post) {
    return CLAMP(post->body.size, UPLOAD_BYTES_MIN, UPLOAD_BYTES_MAX);
}

/* Counts what libcurl holds for the post, and `more_bytes`. */
static void hold(struct http_post *post, size_t more_bytes) {
    budget_hold(BUDGET_CALLS, &post->held_bytes,
                HTTP_POST_BYTES + upload_bytes(post) - UPLOAD_BYTES_MIN + more_bytes);
}

static size_t on_reply_data(char *data, size_t size, size_t count, void *argument) {
    struct http_post *post = argument;
    if (post->reply_bytes < sizeof post->reply)
        memcpy(post->reply + post->reply_bytes, data,
               MIN(count, sizeof post->reply - post->reply_bytes));
    post->reply_bytes += count;
    if (post->reply_body && post->reply_bytes > HTTP_POST_BYTES) {
        hold(post, post->reply_bytes);
        if (budget_is_past(BUDGET_CALLS, KEPT_REPLY_EIGHTHS))
            return 0;
    }
    if (post->reply_bytes > (post->reply_body ? KEPT_REPLY_BYTES_MAX : REPLY_BYTES_MAX))
        return 0;
    if (post->reply_body)
        buffer_add(post->reply_body, slice_make(data, count));
    return count;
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
    int fd = http_sockets_open(&post->client->sockets, to);
    if (fd < 0) {
        if (fd != -EAFNOSUPPORT)
            post->socket_error = -fd;
        return CURL_SOCKET_BAD;
    }
    post->opened_fds = g_slist_prepend(post->opened_fds, GINT_TO_POINTER(fd));
    hold(post, 0);
    return fd;
}

static int close_socket(void *sockets, curl_socket_t fd) {
    return http_sockets_close(sockets, fd);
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

static void note_request_id(const struct http_post *post, struct call_result *ret) {
    struct slice id = http_post_reply_header(post, "x-amzn-requestid");
    bool is_plain = id.size > 0 && id.size < sizeof ret->request_id;
    for (size_t i = 0; is_plain && i < id.size; i++)
        is_plain = g_ascii_isalnum(id.data[i]) || id.data[i] == '-';
    if (is_plain)
        memcpy(ret->request_id, id.data, id.size);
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
        if (ret->verdict != CALL_SUCCEEDED || post->reply_body)
            note_request_id(post, ret);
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
        ret->verdict = CALL_REFUSED;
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
    struct http_client *client = post->client;
    curl_multi_remove_handle(client->multi, post->easy);
    for (const GSList *link = post->opened_fds; link; link = link->next)
        http_sockets_check(&client->sockets, GPOINTER_TO_INT(link->data));
    g_clear_slist(&post->opened_fds, NULL);
    http_pools_leave(client->pools, post->pool, post->easy);
    client->posts--;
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

static void advance(struct http_sockets *sockets, curl_socket_t fd, int events) {
    struct http_client *client = CONTAINER_OF(sockets, struct http_client, sockets);
    int count;
    /* Past this, each post that ends closes its pool's oldest idle connection. Idle ones must leave
     * descriptors and memory for new ones, since only a later post closes them. */
    curl_multi_setopt(client->multi, CURLMOPT_MAXCONNECTS,
                      http_sockets_are_few() ? (long)HTTP_POOL_POSTS : 1L);
    curl_multi_socket_action(client->multi, fd, events, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(client->multi, &count));) {
        char *private;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &private);
        struct http_post *post = (struct http_post *)private;
        struct call_result result;
        judge(post, message->data.result, &result);
        CURL *easy = post->easy;
        detach(post);
        post->on_done(post, &result);
        keep_spare(client, easy);
    }
}

static int on_socket(CURL *easy, curl_socket_t fd, int what, void *sockets, void *unused) {
    long status = 0;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    http_sockets_watch(sockets, fd, what, status >= 200);
    return 0;
}

static void on_timeout(uv_timer_t *timer) {
    advance(&CONTAINER_OF(timer, struct http_client, timer)->sockets, CURL_SOCKET_TIMEOUT, 0);
}

static int on_timer_change(CURLM *multi, long timeout_ms, void *timer) {
    if (timeout_ms < 0)
        uv_timer_stop(timer);
    else /* libuv rounds its clock down, and a timer that is early for libcurl is lost. */
        uv_timer_start(timer, on_timeout, timeout_ms ? timeout_ms + 1 : 0, 0);
    return 0;
}

struct http_client *http_client_new(uv_loop_t *loop, const struct address_guard *guard) {
    struct http_client *client = g_new0(struct http_client, 1);
    client->guard = *guard;
    client->pools = http_pools_new();
    http_sockets_init(&client->sockets, loop, advance);
    uv_timer_init(loop, &client->timer);
    client->multi = curl_multi_init();
    curl_multi_setopt(client->multi, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(client->multi, CURLMOPT_SOCKETDATA, &client->sockets);
    curl_multi_setopt(client->multi, CURLMOPT_TIMERFUNCTION, on_timer_change);
    curl_multi_setopt(client->multi, CURLMOPT_TIMERDATA, &client->timer);
    return client;
}

static void on_timer_closed(uv_handle_t *timer) {
    g_free(CONTAINER_OF(timer, struct http_client, timer));
}

void http_client_free(struct http_client *client) {
    ASSERT(client->posts == 0);
    g_queue_clear_full(&client->spare_handles, curl_easy_cleanup);
    http_pools_free(client->pools);
    curl_multi_cleanup(client->multi);
    http_sockets_free(&client->sockets);
    uv_close((uv_handle_t *)&client->timer, on_timer_closed);
}

size_t http_client_posts_in_progress(const struct http_client *client) {
    return client->posts;
}

static CURL *new_handle(struct http_client *client) {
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
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETDATA, &client->sockets);
    authorities_apply(easy);
    /* Otherwise a call that times out blocks the loop until its name look-up has ended. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
    return easy;
}

void http_post_start(struct http_client *client, struct http_post *post) {
    CURL *easy = g_queue_pop_head(&client->spare_handles);
    post->easy = easy ? easy : new_handle(client);
    post->client = client;
    post->reply_bytes = post->held_bytes = 0;
    /* Its socket is opened on a later turn, and by then many more posts could have started. */
    hold(post, HTTP_SOCKET_BYTES);
    post->objection = OBJECTION_NONE;
    post->has_passed_guard = false;
    post->socket_error = 0;
    post->opened_fds = NULL;
    post->pool = http_pools_enter(client->pools, &post->destination, post->easy);
    curl_easy_setopt(post->easy, CURLOPT_URL, post->url);
    curl_easy_setopt(post->easy, CURLOPT_HTTPHEADER, post->headers);
    curl_easy_setopt(post->easy, CURLOPT_POSTFIELDSIZE, (long)post->body.size);
    curl_easy_setopt(post->easy, CURLOPT_POSTFIELDS, post->body.data ?: "");
    curl_easy_setopt(post->easy, CURLOPT_UPLOAD_BUFFERSIZE, (long)upload_bytes(post));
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
    CURLMcode code = curl_multi_add_handle(client->multi, post->easy);
    ASSERT(code == CURLM_OK);
    client->posts++;
}
