/* The part of libuv that the daemon uses. Handles and loops keep libuv's structs, so their public
 * members work, and each handle has a watcher that the loop runs in libuv's order of phases. */
#pragma once

#include <uv.h>

#include "tests/sim/machine/fiber.h"

enum loop_phase {
    LOOP_TIMERS,
    LOOP_IDLE,
    LOOP_PREPARE,
    LOOP_POLL,
    LOOP_CHECK,
    LOOP_PHASES,
};

struct watcher;

struct watcher_kind {
    enum loop_phase phase;
    size_t size; /* Of a struct that starts with a watcher. */
    /* From when it has work. Without this, it has whenever it is active. */
    int64_t (*due_us)(const struct watcher *w);
    void (*run)(struct watcher *w);
    void (*on_close)(struct watcher *w);  /* Optional: within uv_close(). */
    void (*on_closed)(struct watcher *w); /* Optional: just before the close callback. */
};

struct watcher {
    const struct watcher_kind *kind;
    uv_handle_t *handle;
    bool is_active; /* It keeps the loop alive. */
    bool is_closing;
    bool is_unreferenced;
    uint64_t order; /* Among timers with the same timeout. */
};

/* Initialises the handle, and returns its zeroed watcher. The loop is the channel that wakes it. */
void *watcher_add(uv_loop_t *loop, void *handle, uv_handle_type type,
                  const struct watcher_kind *kind);

static inline void *watcher_of(const void *handle) {
    return ((const uv_handle_t *)handle)->u.reserved[0];
}

/* libuv 1.45 moved timers from before the poll to after it. Debian has both kinds. */
extern bool loops_run_timers_last;
