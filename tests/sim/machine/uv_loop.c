#include "tests/sim/machine/uv_loop.h"

#include "tests/sim/machine/fake.h"
#include "tests/sim/machine/host.h"

bool loops_run_timers_last;

struct loop_state {
    GPtrArray *watchers[LOOP_PHASES];
    GQueue closing;
};

static struct loop_state *state_of(const uv_loop_t *loop) {
    return loop->internal_fields;
}

FAKE(void, uv_update_time)(uv_loop_t *loop) {
    loop->time = host_steady_us(host_current()) / MS_US;
}

FAKE(uint64_t, uv_now)(const uv_loop_t *loop) {
    return loop->time;
}

FAKE(int, uv_loop_init)(uv_loop_t *loop) {
    *loop = (uv_loop_t){.data = loop->data, .internal_fields = g_new0(struct loop_state, 1)};
    for (size_t i = 0; i < LOOP_PHASES; i++)
        state_of(loop)->watchers[i] = g_ptr_array_new();
    fake_uv_update_time(loop);
    return 0;
}

FAKE(int, uv_loop_close)(uv_loop_t *loop) {
    for (size_t i = 0; i < LOOP_PHASES; i++) {
        if (state_of(loop)->watchers[i]->len > 0)
            return UV_EBUSY;
    }
    for (size_t i = 0; i < LOOP_PHASES; i++)
        g_ptr_array_unref(state_of(loop)->watchers[i]);
    g_clear_pointer(&loop->internal_fields, g_free);
    return 0;
}

void *watcher_add(uv_loop_t *loop, void *handle, uv_handle_type type,
                  const struct watcher_kind *kind) {
    struct watcher *w = g_malloc0(kind->size);
    w->kind = kind;
    w->handle = handle;
    w->handle->loop = loop;
    w->handle->type = type;
    w->handle->u.reserved[0] = w;
    g_ptr_array_add(state_of(loop)->watchers[kind->phase], w);
    return w;
}

FAKE(void, uv_close)(uv_handle_t *handle, uv_close_cb on_closed) {
    struct watcher *w = watcher_of(handle);
    ASSERT(w && !w->is_closing);
    w->is_closing = true;
    w->is_active = false;
    handle->close_cb = on_closed;
    if (w->kind->on_close)
        w->kind->on_close(w);
    g_queue_push_head(&state_of(handle->loop)->closing, w); /* libuv calls back newest first. */
}

FAKE(int, uv_is_closing)(const uv_handle_t *handle) {
    const struct watcher *w = watcher_of(handle);
    return !w || w->is_closing;
}

FAKE(int, uv_is_active)(const uv_handle_t *handle) {
    const struct watcher *w = watcher_of(handle);
    return w && w->is_active;
}

FAKE(void, uv_unref)(uv_handle_t *handle) {
    ((struct watcher *)watcher_of(handle))->is_unreferenced = true;
}

FAKE(void, uv_stop)(uv_loop_t *loop) {
    loop->stop_flag = true;
}

static int64_t due_us(const struct watcher *w) {
    if (!w->is_active || w->is_closing)
        return NEVER_US;
    return w->kind->due_us ? w->kind->due_us(w) : 0;
}

static bool is_alive(const uv_loop_t *loop) {
    for (size_t phase = 0; phase < LOOP_PHASES; phase++) {
        const GPtrArray *watchers = state_of(loop)->watchers[phase];
        for (guint i = 0; i < watchers->len; i++) {
            const struct watcher *w = watchers->pdata[i];
            if (w->is_closing || (w->is_active && !w->is_unreferenced))
                return true;
        }
    }
    return false;
}

static void run_timers(uv_loop_t *loop) {
    fake_uv_update_time(loop);
    const GPtrArray *timers = state_of(loop)->watchers[LOOP_TIMERS];
    for (;;) {
        struct watcher *first = NULL;
        int64_t first_us = (int64_t)loop->time * MS_US - host_current()->steady_offset_us + 1;
        for (guint i = 0; i < timers->len; i++) {
            struct watcher *w = timers->pdata[i];
            int64_t time_us = due_us(w);
            if (time_us < first_us || (first && time_us == first_us && w->order < first->order)) {
                first = w;
                first_us = time_us;
            }
        }
        if (!first)
            return;
        first->kind->run(first);
    }
}

static void run_phase(const uv_loop_t *loop, enum loop_phase phase) {
    const GPtrArray *watchers = state_of(loop)->watchers[phase];
    for (guint i = 0, count = watchers->len; i < count; i++) {
        struct watcher *w = watchers->pdata[i];
        if (due_us(w) <= fiber_now_us())
            w->kind->run(w);
    }
}

static int64_t next_work_us(const uv_loop_t *loop) {
    static const enum loop_phase waking[] = {LOOP_TIMERS, LOOP_IDLE, LOOP_POLL};
    int64_t first_us = NEVER_US;
    for (size_t p = 0; p < G_N_ELEMENTS(waking); p++) {
        const GPtrArray *watchers = state_of(loop)->watchers[waking[p]];
        for (guint i = 0; i < watchers->len; i++) {
            int64_t time_us = due_us(watchers->pdata[i]);
            first_us = MIN(first_us, time_us);
        }
    }
    return first_us;
}

/* Even a turn that does not block takes a moment, so a busy loop cannot stop the clock. */
static void await_work(const uv_loop_t *loop, uv_run_mode mode) {
    bool blocks = mode != UV_RUN_NOWAIT && !loop->stop_flag &&
                  state_of(loop)->closing.length == 0 && is_alive(loop);
    int64_t time_us = blocks ? next_work_us(loop) : 0;
    do
        fiber_wait(loop, time_us);
    while (time_us > fiber_now_us() && (time_us = next_work_us(loop)) > fiber_now_us());
}

static void finish_closing(const uv_loop_t *loop) {
    GQueue closing = state_of(loop)->closing;
    g_queue_init(&state_of(loop)->closing);
    while (closing.length > 0) {
        g_autofree struct watcher *w = g_queue_pop_head(&closing);
        if (w->kind->on_closed)
            w->kind->on_closed(w);
        g_ptr_array_remove(state_of(loop)->watchers[w->kind->phase], w);
        w->handle->u.reserved[0] = NULL;
        if (w->handle->close_cb)
            w->handle->close_cb(w->handle);
    }
}

FAKE(int, uv_run)(uv_loop_t *loop, uv_run_mode mode) {
    bool alive = is_alive(loop);
    fake_uv_update_time(loop);
    if (loops_run_timers_last && mode == UV_RUN_DEFAULT && alive && !loop->stop_flag)
        run_timers(loop);
    while (alive && !loop->stop_flag) {
        if (!loops_run_timers_last)
            run_timers(loop);
        run_phase(loop, LOOP_IDLE);
        run_phase(loop, LOOP_PREPARE);
        await_work(loop, mode);
        fake_uv_update_time(loop);
        run_phase(loop, LOOP_POLL);
        run_phase(loop, LOOP_CHECK);
        finish_closing(loop);
        if (loops_run_timers_last || mode == UV_RUN_ONCE)
            run_timers(loop);
        alive = is_alive(loop);
        if (mode != UV_RUN_DEFAULT)
            break;
    }
    loop->stop_flag = false;
    return alive;
}
