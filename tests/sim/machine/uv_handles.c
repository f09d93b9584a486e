/* libuv's handles other than TCP, its name look-up, and the eventfds that it polls. */
#include <sys/eventfd.h>

#include "tests/sim/machine/dice.h"
#include "tests/sim/machine/fake.h"
#include "tests/sim/machine/network.h"
#include "tests/sim/machine/uv_loop.h"

#define LOOK_UP_MS_MAX 3

static int set_active(void *handle, bool is_active) {
    struct watcher *w = watcher_of(handle);
    if (!w || w->is_closing)
        return is_active ? UV_EINVAL : 0;
    w->is_active = is_active;
    return 0;
}

#define HANDLE_INIT(name, type, ...)                                                               \
    FAKE(int, uv_##name##_init)(uv_loop_t * loop, uv_##name##_t * handle) {                        \
        static const struct watcher_kind kind = {.size = sizeof(struct watcher), __VA_ARGS__};     \
        watcher_add(loop, handle, type, &kind);                                                    \
        return 0;                                                                                  \
    }
#define HANDLE_STOP(name)                                                                          \
    FAKE(int, uv_##name##_stop)(uv_##name##_t * handle) {                                          \
        return set_active(handle, false);                                                          \
    }

/* These three differ only in their phase. */
#define EVERY_TURN_HANDLE(name, type, in_phase)                                                    \
    static void run_##name(struct watcher *w) {                                                    \
        uv_##name##_t *handle = (uv_##name##_t *)w->handle;                                        \
        handle->name##_cb(handle);                                                                 \
    }                                                                                              \
    HANDLE_INIT(name, type, .phase = (in_phase), .run = run_##name)                                \
    HANDLE_STOP(name)                                                                              \
    FAKE(int, uv_##name##_start)(uv_##name##_t * handle, uv_##name##_cb callback) {                \
        handle->name##_cb = callback;                                                              \
        return set_active(handle, true);                                                           \
    }

EVERY_TURN_HANDLE(idle, UV_IDLE, LOOP_IDLE)
EVERY_TURN_HANDLE(prepare, UV_PREPARE, LOOP_PREPARE)
EVERY_TURN_HANDLE(check, UV_CHECK, LOOP_CHECK)

FAKE(int, uv_timer_start)
(uv_timer_t *timer, uv_timer_cb callback, uint64_t ms, uint64_t repeat_ms) {
    static uint64_t started;
    if (set_active(timer, true) < 0)
        return UV_EINVAL;
    timer->timer_cb = callback;
    timer->timeout = timer->loop->time + MIN(ms, (uint64_t)INT32_MAX);
    timer->repeat = repeat_ms;
    ((struct watcher *)watcher_of(timer))->order = started++;
    return 0;
}

static int64_t timer_due_us(const struct watcher *w) {
    return (int64_t)((uv_timer_t *)w->handle)->timeout * MS_US - host_current()->steady_offset_us;
}

static void run_timer(struct watcher *w) {
    uv_timer_t *timer = (uv_timer_t *)w->handle;
    w->is_active = false;
    if (timer->repeat)
        fake_uv_timer_start(timer, timer->timer_cb, timer->repeat, timer->repeat);
    timer->timer_cb(timer);
}

HANDLE_INIT(timer, UV_TIMER, .phase = LOOP_TIMERS, .due_us = timer_due_us, .run = run_timer)
HANDLE_STOP(timer)

static int64_t async_due_us(const struct watcher *w) {
    return ((uv_async_t *)w->handle)->pending ? 0 : NEVER_US;
}

static void run_async(struct watcher *w) {
    uv_async_t *async = (uv_async_t *)w->handle;
    async->pending = false;
    if (async->async_cb)
        async->async_cb(async);
}

FAKE(int, uv_async_init)(uv_loop_t *loop, uv_async_t *async, uv_async_cb callback) {
    static const struct watcher_kind kind = {.phase = LOOP_POLL,
                                             .size = sizeof(struct watcher),
                                             .due_us = async_due_us,
                                             .run = run_async};
    watcher_add(loop, async, UV_ASYNC, &kind);
    async->async_cb = callback;
    async->pending = false;
    return set_active(async, true);
}

FAKE(int, uv_async_send)(uv_async_t *async) {
    async->pending = true;
    fiber_wake(async->loop);
    return 0;
}

static int64_t signal_due_us(const struct watcher *w) {
    return fiber_process()->pending_signals >> ((uv_signal_t *)w->handle)->signum & 1 ? 0
                                                                                      : NEVER_US;
}

static void run_signal(struct watcher *w) {
    uv_signal_t *handle = (uv_signal_t *)w->handle;
    fiber_process()->pending_signals &= ~(1U << handle->signum);
    handle->signal_cb(handle, handle->signum);
}

HANDLE_INIT(signal, UV_SIGNAL, .phase = LOOP_POLL, .due_us = signal_due_us, .run = run_signal)

FAKE(int, uv_signal_start)(uv_signal_t *handle, uv_signal_cb callback, int number) {
    handle->signal_cb = callback;
    handle->signum = number;
    if (number == SIGTERM)
        fiber_process()->signal_channel = handle->loop;
    return set_active(handle, true);
}

FAKE(int, eventfd)(unsigned count, int flags) {
    return descriptor_add((struct descriptor){.event_count = count});
}

FAKE(int, eventfd_write)(int fd, eventfd_t value) {
    struct descriptor *d = descriptor_get(fd);
    d->event_count += value;
    fiber_wake(d->channel);
    return 0;
}

FAKE(int, eventfd_read)(int fd, eventfd_t *value) {
    struct descriptor *d = descriptor_get(fd);
    *value = d->event_count;
    d->event_count = 0;
    errno = EAGAIN;
    return *value ? 0 : -1;
}

static int64_t poll_due_us(const struct watcher *w) {
    const struct descriptor *d = descriptor_get(((uv_poll_t *)w->handle)->io_watcher.fd);
    return d->socket ? net_readable_us(d->socket) : d->event_count ? 0 : NEVER_US;
}

static void run_poll(struct watcher *w) {
    uv_poll_t *poll = (uv_poll_t *)w->handle;
    poll->poll_cb(poll, 0, UV_READABLE);
}

FAKE(int, uv_poll_init)(uv_loop_t *loop, uv_poll_t *poll, int fd) {
    static const struct watcher_kind kind = {
        .phase = LOOP_POLL, .size = sizeof(struct watcher), .due_us = poll_due_us, .run = run_poll};
    watcher_add(loop, poll, UV_POLL, &kind);
    poll->io_watcher.fd = fd;
    return 0;
}

FAKE(int, uv_poll_init_socket)(uv_loop_t *loop, uv_poll_t *poll, uv_os_sock_t fd) {
    return fake_uv_poll_init(loop, poll, fd);
}

FAKE(int, uv_poll_start)(uv_poll_t *poll, int events, uv_poll_cb callback) {
    ASSERT(events == UV_READABLE);
    poll->poll_cb = callback;
    struct descriptor *d = descriptor_get(poll->io_watcher.fd);
    *(d->socket ? &d->socket->channel : &d->channel) = poll->loop;
    return set_active(poll, true);
}

HANDLE_STOP(poll)

static void free_handle(uv_handle_t *handle) {
    g_free(handle);
}

static void on_looked_up(uv_timer_t *timer) {
    uv_getaddrinfo_t *request = timer->data;
    uv_close((uv_handle_t *)timer, free_handle);
    request->reserved[0] = NULL;
    request->cb(request, request->retcode, request->addrinfo);
}

/* Hosts have no names, so the real resolver only ever parses. */
FAKE(int, uv_getaddrinfo)
(uv_loop_t *loop, uv_getaddrinfo_t *request, uv_getaddrinfo_cb callback, const char *host,
 const char *service, const struct addrinfo *hints) {
    struct addrinfo numeric = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                               .ai_socktype = SOCK_STREAM};
    request->type = UV_GETADDRINFO;
    request->loop = loop;
    request->cb = callback;
    request->addrinfo = NULL;
    request->retcode = getaddrinfo(host, service, &numeric, &request->addrinfo) ? UV_EAI_NONAME : 0;
    if (!callback)
        return request->retcode;
    uv_timer_t *timer = request->reserved[0] = g_new(uv_timer_t, 1);
    timer->data = request;
    fake_uv_timer_init(loop, timer);
    return fake_uv_timer_start(timer, on_looked_up, dice_between(0, LOOK_UP_MS_MAX), 0);
}

/* A look-up that a thread of the pool has begun cannot be cancelled. */
FAKE(int, uv_cancel)(uv_req_t *any) {
    uv_getaddrinfo_t *request = (uv_getaddrinfo_t *)any;
    ASSERT(any->type == UV_GETADDRINFO);
    if (!request->reserved[0] || dice_one_in(2))
        return UV_EBUSY;
    uv_freeaddrinfo(g_steal_pointer(&request->addrinfo));
    request->retcode = UV_EAI_CANCELED;
    return 0;
}
