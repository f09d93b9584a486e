/* A libuv loop on a thread of its own, to which other threads can hand work. */
#pragma once

#include <uv.h>

#include "base/macros.h"

/* Embed one in whatever is handed over. It must stay alive until it has run. */
struct task {
    void (*run)(struct task *task);
    struct task *next;
};

struct task_list {
    struct task *first;
    struct task *last;
};

struct loop {
    uv_loop_t uv;
    /* Not a uv_async_t: in libuv 1.44 the thread that one wakes spins until the sender goes on,
     * and it has often just taken the sender's core. */
    int wake_fd;
    uv_poll_t wake;
    uv_prepare_t before_waiting;
    GThread *thread;
    GMutex lock;
    struct task_list posted;
    GArray *parcels; /* What it has gathered for other loops. */
};

/* Handles may be added to `loop->uv` by the caller until loop_start(), and then only by tasks. */
void loop_init(struct loop *loop);
void loop_start(struct loop *loop, const char *name);

/* Runs `task` on the loop's thread, after those posted before it. */
void loop_post(struct loop *loop, struct task *task);

/* As loop_post(), on the thread of `from`, but the task leaves with the rest of the turn's, so it
 * can be overtaken. Waking a thread costs more than a small request, and gives it little to do. */
void loop_gather(struct loop *from, struct loop *to, struct task *task);

/* Posts what has been gathered. A loop does so by itself before it waits. */
void loop_dispatch(struct loop *from);

/* Runs `function` on the loop's thread and waits for it. Not for use from that thread. */
void loop_call(struct loop *loop, void (*function)(void *), void *argument);

/* Waits for the thread to end. Every handle of the caller's must be closed or closing. */
void loop_finish(struct loop *loop);
