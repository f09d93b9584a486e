#include "base/loop.h"

#include "base/log.h"

static void run_tasks(uv_async_t *wake) {
    struct loop *loop = CONTAINER_OF(wake, struct loop, wake);
    g_mutex_lock(&loop->lock);
    struct task *task = g_steal_pointer(&loop->first);
    loop->last = NULL;
    g_mutex_unlock(&loop->lock);

    while (task) {
        struct task *next = task->next; /* Running may free or post the task again. */
        task->run(task);
        task = next;
    }
}

void loop_init(struct loop *loop) {
    *loop = (struct loop){0};
    g_mutex_init(&loop->lock);
    int r = uv_loop_init(&loop->uv);
    if (r == 0)
        r = uv_async_init(&loop->uv, &loop->wake, run_tasks);
    if (r < 0)
        log_fatal("cannot create an event loop: %s", uv_strerror(r));
}

static void *run_loop(void *argument) {
    struct loop *loop = argument;
    uv_run(&loop->uv, UV_RUN_DEFAULT);
    return NULL;
}

void loop_start(struct loop *loop, const char *name) {
    loop->thread = g_thread_new(name, run_loop, loop);
}

void loop_post(struct loop *loop, struct task *task) {
    task->next = NULL;
    g_mutex_lock(&loop->lock);
    bool was_empty = !loop->first;
    *(was_empty ? &loop->first : &loop->last->next) = task;
    loop->last = task;
    g_mutex_unlock(&loop->lock);
    if (was_empty)
        uv_async_send(&loop->wake);
}

struct call {
    struct task task;
    void (*function)(void *);
    void *argument;
    uv_sem_t done;
};

static void run_call(struct task *task) {
    struct call *call = CONTAINER_OF(task, struct call, task);
    call->function(call->argument);
    uv_sem_post(&call->done);
}

void loop_call(struct loop *loop, void (*function)(void *), void *argument) {
    struct call call = {.task.run = run_call, .function = function, .argument = argument};
    uv_sem_init(&call.done, 0);
    loop_post(loop, &call.task);
    uv_sem_wait(&call.done);
    uv_sem_destroy(&call.done);
}

static void close_wake(void *argument) {
    struct loop *loop = argument;
    uv_close((uv_handle_t *)&loop->wake, NULL);
}

void loop_finish(struct loop *loop) {
    loop_call(loop, close_wake, loop);
    g_thread_join(loop->thread);
    int r = uv_loop_close(&loop->uv);
    ASSERT(r == 0);
    g_mutex_clear(&loop->lock);
}
