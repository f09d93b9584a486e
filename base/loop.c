#include "base/loop.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "base/log.h"

struct parcel {
    struct loop *to;
    struct task_list tasks;
};

static void join(struct task_list *list, struct task_list more) {
    more.last->next = NULL;
    *(list->first ? &list->last->next : &list->first) = more.first;
    list->last = more.last;
}

/* Tasks are taken only once their wake-up has come, so the loop cannot end before this does. */
static void post(struct loop *loop, struct task_list tasks) {
    g_mutex_lock(&loop->lock);
    bool was_empty = !loop->posted.first;
    join(&loop->posted, tasks);
    g_mutex_unlock(&loop->lock);
    if (was_empty)
        eventfd_write(loop->wake_fd, 1);
}

void loop_post(struct loop *loop, struct task *task) {
    post(loop, (struct task_list){task, task});
}

void loop_gather(struct loop *from, struct loop *to, struct task *task) {
    guint i = 0;
    while (i < from->parcels->len && g_array_index(from->parcels, struct parcel, i).to != to)
        i++;
    if (i == from->parcels->len)
        g_array_append_val(from->parcels, ((struct parcel){.to = to}));
    join(&g_array_index(from->parcels, struct parcel, i).tasks, (struct task_list){task, task});
}

void loop_dispatch(struct loop *from) {
    for (guint i = 0; i < from->parcels->len; i++) {
        const struct parcel *parcel = &g_array_index(from->parcels, struct parcel, i);
        post(parcel->to, parcel->tasks);
    }
    g_array_set_size(from->parcels, 0);
}

static void before_waiting(uv_prepare_t *prepare) {
    loop_dispatch(CONTAINER_OF(prepare, struct loop, before_waiting));
}

static void run_tasks(uv_poll_t *wake, int status, int events) {
    struct loop *loop = CONTAINER_OF(wake, struct loop, wake);
    if (eventfd_read(loop->wake_fd, &(eventfd_t){0}) < 0)
        return;
    g_mutex_lock(&loop->lock);
    struct task *task = g_steal_pointer(&loop->posted.first);
    g_mutex_unlock(&loop->lock);

    while (task) {
        struct task *next = task->next; /* Running may free or post the task again. */
        task->run(task);
        task = next;
    }
}

void loop_init(struct loop *loop) {
    *loop = (struct loop){.parcels = g_array_new(false, false, sizeof(struct parcel))};
    g_mutex_init(&loop->lock);
    loop->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int r = loop->wake_fd < 0 ? -errno : uv_loop_init(&loop->uv);
    if (r == 0)
        r = uv_poll_init(&loop->uv, &loop->wake, loop->wake_fd)
                ?: uv_poll_start(&loop->wake, UV_READABLE, run_tasks);
    if (r < 0)
        log_fatal("cannot create an event loop: %s", uv_strerror(r));
    uv_prepare_init(&loop->uv, &loop->before_waiting);
    uv_prepare_start(&loop->before_waiting, before_waiting);
}

static void *run_loop(void *argument) {
    struct loop *loop = argument;
    uv_run(&loop->uv, UV_RUN_DEFAULT);
    return NULL;
}

void loop_start(struct loop *loop, const char *name) {
    loop->thread = g_thread_new(name, run_loop, loop);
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
    loop_dispatch(loop);
    uv_close((uv_handle_t *)&loop->before_waiting, NULL);
    uv_close((uv_handle_t *)&loop->wake, NULL);
}

void loop_finish(struct loop *loop) {
    loop_call(loop, close_wake, loop);
    g_thread_join(loop->thread);
    int r = uv_loop_close(&loop->uv);
    ASSERT(r == 0);
    close(loop->wake_fd);
    ASSERT(loop->parcels->len == 0);
    g_array_unref(loop->parcels);
    g_mutex_clear(&loop->lock);
}
