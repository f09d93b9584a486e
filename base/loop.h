/* A libuv loop on a thread of its own, to which other threads can hand work. */
#pragma once

#include <uv.h>

#include "base/macros.h"

/* Embed one in whatever is handed over. It must stay alive until it has run. */
struct task {
    void (*run)(struct task *task);
    struct task *next;
};

struct loop {
    uv_loop_t uv;
    uv_async_t wake;
    GThread *thread;
    GMutex lock;
    struct task *first;
    struct task *last;
};

/* Handles may be added to `loop->uv` by the caller until loop_start(), and then only by tasks. */
void loop_init(struct loop *loop);
void loop_start(struct loop *loop, const char *name);

/* Runs `task` on the loop's thread, after those posted before it. */
void loop_post(struct loop *loop, struct task *task);

/* Runs `function` on the loop's thread and waits for it. Not for use from that thread. */
void loop_call(struct loop *loop, void (*function)(void *), void *argument);

/* Waits for the thread to end. Every handle of the caller's must be closed or closing. */
void loop_finish(struct loop *loop);
