/* Outbound POSTs on one loop, through libcurl, over kept-alive connections. Every connection's
 * address passes the guard, and root's connections serve no other account. It uses no proxy and
 * follows no redirect. */
#pragma once

#include <curl/curl.h>
#include <uv.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "broker/targets/call_result.h"
#include "broker/targets/http_pools.h"
#include "broker/targets/http_sockets.h"

/* What libcurl and TLS hold for each. */
#define HTTP_POST_BYTES (24 * KiB)

struct http_client;

/* The caller sets the members down to `on_done`, and keeps them and the post alive until it ends.
 */
struct http_post {
    const char *method; /* NULL is POST. GET and HEAD have no body. */
    const char *url;
    struct destination destination;
    struct curl_slist *headers;
    struct slice body;
    int64_t timeout_ms;
    struct buffer *reply_body; /* If set, it gets the reply, whatever its status, up to 6 MiB. */
    void (*on_done)(struct http_post *post, const struct call_result *result);

    struct http_client *client;
    CURL *easy;
    struct http_pool *pool;
    GSList *opened_fds;
    size_t held_bytes; /* As the budget counts them. */
    size_t reply_bytes;
    char reply[REPLY_EXCERPT_BYTES];
    enum objection objection;
    bool has_passed_guard; /* With one of its host's addresses. */
    int socket_error;
};

struct http_client *http_client_new(uv_loop_t *loop, const struct address_guard *guard);

/* No post may be in progress. */
void http_client_free(struct http_client *client);

size_t http_client_posts_in_progress(const struct http_client *client);

/* `on_done` comes on a later turn of the loop. */
void http_post_start(struct http_client *client, struct http_post *post);

/* Puts a header before the others. `line` ends with a NUL, and lasts as long as `arena`. */
static inline void http_post_add_line(struct http_post *post, struct arena *arena,
                                      struct slice line) {
    struct curl_slist *link = ARENA_NEW(arena, struct curl_slist, 1);
    *link = (struct curl_slist){(char *)line.data, post->headers};
    post->headers = link;
}

/* For `on_done`: a header of the reply, or absent. */
struct slice http_post_reply_header(const struct http_post *post, const char *name);

/* Ends a post in progress, without `on_done`. */
void http_post_cancel(struct http_post *post);
