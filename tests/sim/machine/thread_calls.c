/* GLib's threads and libuv's semaphores, on fibers. Thread-local slots stay shared: the daemon
 * keeps only scratch space there, and never waits while it uses it. */
#include <uv.h>

#include "tests/sim/machine/dice.h"
#include "tests/sim/machine/fake.h"
#include "tests/sim/machine/host.h"

/* Real threads are also put off the core in mid-work. Locks are where that matters. */
#define PREEMPT_ONE_IN 64
#define PREEMPT_US_MAX (4 * MS_US)

struct thread {
    GThreadFunc run;
    void *argument;
    void *result;
    struct fiber *fiber;
};

static void run_thread(void *argument) {
    struct thread *t = argument;
    t->result = t->run(t->argument);
}

FAKE(GThread *, g_thread_new)(const char *name, GThreadFunc run, void *argument) {
    struct thread *t = g_new(struct thread, 1);
    *t = (struct thread){run, argument, NULL,
                         fiber_start(fiber_process(), g_intern_string(name), run_thread, t)};
    return (GThread *)t;
}

FAKE(void *, g_thread_join)(GThread *thread) {
    g_autofree struct thread *t = (struct thread *)thread;
    fiber_join(t->fiber);
    return t->result;
}

FAKE(void, g_thread_yield)(void) {
    fiber_sleep(100);
}

FAKE(void, g_usleep)(gulong duration_us) {
    fiber_sleep((int64_t)duration_us);
}

enum {
    IS_HELD,
    IS_WANTED
};

FAKE(void, g_mutex_init)(GMutex *mutex) {
    *mutex = (GMutex){0};
}

FAKE(void, g_mutex_clear)(GMutex *mutex) {
    ASSERT(!mutex->i[IS_HELD]);
}

FAKE(void, g_mutex_lock)(GMutex *mutex) {
    if (dice_one_in(PREEMPT_ONE_IN))
        fiber_sleep(dice_scale(1, PREEMPT_US_MAX));
    while (mutex->i[IS_HELD]) {
        mutex->i[IS_WANTED] = true;
        fiber_wait(mutex, NEVER_US);
    }
    mutex->i[IS_HELD] = true;
}

FAKE(void, g_mutex_unlock)(GMutex *mutex) {
    ASSERT(mutex->i[IS_HELD]);
    if (mutex->i[IS_WANTED])
        fiber_wake(mutex);
    *mutex = (GMutex){0};
}

/* Waking all for a signal is within the contract, which allows spurious wakings. */
FAKE(void, g_cond_signal)(GCond *condition) {
    fiber_wake(condition);
}

FAKE(void, g_cond_broadcast)(GCond *condition) {
    fiber_wake(condition);
}

static void await_signal(GCond *condition, GMutex *mutex, int64_t deadline_us) {
    fake_g_mutex_unlock(mutex);
    fiber_wait(condition, deadline_us);
    fake_g_mutex_lock(mutex);
}

FAKE(void, g_cond_wait)(GCond *condition, GMutex *mutex) {
    await_signal(condition, mutex, NEVER_US);
}

FAKE(gboolean, g_cond_wait_until)(GCond *condition, GMutex *mutex, gint64 steady_us) {
    int64_t deadline_us = steady_us - host_current()->steady_offset_us;
    await_signal(condition, mutex, deadline_us);
    return fiber_now_us() < deadline_us;
}

/* The real semaphore keeps the count. Only waiting differs. */
FAKE(void, uv_sem_post)(uv_sem_t *semaphore) {
    sem_post(semaphore);
    fiber_wake(semaphore);
}

FAKE(void, uv_sem_wait)(uv_sem_t *semaphore) {
    while (sem_trywait(semaphore) < 0)
        fiber_wait(semaphore, NEVER_US);
}
