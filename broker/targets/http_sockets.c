#include "broker/targets/http_sockets.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/budget.h"
#include "base/descriptors.h"

static atomic_size_t open_count;

struct watch {
    uv_poll_t poll;
    struct http_sockets *sockets;
    int fd;
    int events; /* That libuv waits for. */
    bool is_wanted;
};

static void stop_counting(void *inode) {
    open_count--;
    budget_give_back(BUDGET_CALLS, HTTP_SOCKET_BYTES);
}

static void close_watch(void *watch) {
    uv_close(watch, (uv_close_cb)g_free);
}

void http_sockets_init(struct http_sockets *s, uv_loop_t *loop,
                       void (*on_ready)(struct http_sockets *s, int fd, int events)) {
    *s = (struct http_sockets){
        .loop = loop,
        .on_ready = on_ready,
        .inodes = g_hash_table_new_full(NULL, NULL, NULL, stop_counting),
        .watches = g_hash_table_new_full(NULL, NULL, NULL, close_watch),
    };
}

void http_sockets_free(struct http_sockets *s) {
    g_hash_table_unref(s->watches);
    g_hash_table_unref(s->inodes);
}

/* It tells a socket from whatever gets its descriptor next. */
static void *inode_of(int fd) {
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode) ? GSIZE_TO_POINTER(status.st_ino)
                                                               : NULL;
}

int http_sockets_open(struct http_sockets *s, const struct curl_sockaddr *to) {
    if (open_count >= descriptors_share())
        return -EMFILE;
    int fd = socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
    if (fd < 0)
        return -errno;
    open_count++;
    budget_take(BUDGET_CALLS, HTTP_SOCKET_BYTES);
    g_hash_table_insert(s->inodes, GINT_TO_POINTER(fd), inode_of(fd));
    return fd;
}

int http_sockets_close(struct http_sockets *s, int fd) {
    g_hash_table_remove(s->watches, GINT_TO_POINTER(fd));
    g_hash_table_remove(s->inodes, GINT_TO_POINTER(fd));
    return close(fd);
}

void http_sockets_check(struct http_sockets *s, int fd) {
    if (g_hash_table_lookup(s->inodes, GINT_TO_POINTER(fd)) != inode_of(fd))
        g_hash_table_remove(s->inodes, GINT_TO_POINTER(fd));
}

static void on_polled(uv_poll_t *poll, int status, int events) {
    struct watch *w = CONTAINER_OF(poll, struct watch, poll);
    if (!w->is_wanted || status < 0) {
        uv_poll_stop(poll);
        w->events = 0;
    }
    if (w->is_wanted)
        w->sockets->on_ready(w->sockets, w->fd,
                             status < 0 ? CURL_CSELECT_ERR | CURL_CSELECT_IN | CURL_CSELECT_OUT
                                        : (events & UV_READABLE ? CURL_CSELECT_IN : 0) |
                                              (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0));
}

static struct watch *add_watch(struct http_sockets *s, int fd) {
    g_autofree struct watch *w = g_new(struct watch, 1);
    *w = (struct watch){.sockets = s, .fd = fd};
    if (uv_poll_init_socket(s->loop, &w->poll, fd) < 0)
        return NULL;
    g_hash_table_insert(s->watches, GINT_TO_POINTER(fd), w);
    return g_steal_pointer(&w);
}

void http_sockets_watch(struct http_sockets *s, int fd, int what, bool is_established) {
    struct watch *w = g_hash_table_lookup(s->watches, GINT_TO_POINTER(fd));
    if (what == CURL_POLL_REMOVE) {
        if (w && is_established)
            w->is_wanted = false;
        else
            g_hash_table_remove(s->watches, GINT_TO_POINTER(fd));
        return;
    }
    if (!w && !(w = add_watch(s, fd)))
        return; /* The call will time out. */
    int events = (what & CURL_POLL_IN ? UV_READABLE : 0) | (what & CURL_POLL_OUT ? UV_WRITABLE : 0);
    if (events != w->events)
        uv_poll_start(&w->poll, events, on_polled);
    w->events = events;
    w->is_wanted = true;
}

bool http_sockets_are_few(void) {
    return open_count <
           MIN(descriptors_share() / 2, budget_size(BUDGET_CALLS) / 4 / HTTP_SOCKET_BYTES);
}
