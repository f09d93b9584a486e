#include "base/loop.h"

#define ERRANDS 5000

/* It goes from home to one of two other loops and back. */
struct errand {
    struct task task;
    struct outing *outing;
    size_t number;
};

struct outing {
    struct loop home;
    struct loop away[2];
    struct errand errands[ERRANDS];
    size_t sent;
    size_t arrived[2];
    size_t returned[2];
    uv_sem_t done;
};

static void send_some(void *outing);

static void come_back(struct task *task) {
    const struct errand *e = CONTAINER_OF(task, struct errand, task);
    struct outing *o = e->outing;
    g_assert_true(g_thread_self() == o->home.thread);
    g_assert_cmpuint(o->returned[e->number % 2]++, ==, e->number / 2);
    if (o->returned[0] + o->returned[1] == ERRANDS)
        uv_sem_post(&o->done);
    else if (e->number + 1 == o->sent)
        send_some(o);
}

static void arrive(struct task *task) {
    const struct errand *e = CONTAINER_OF(task, struct errand, task);
    struct outing *o = e->outing;
    g_assert_cmpuint(o->arrived[e->number % 2]++, ==, e->number / 2);
    task->run = come_back;
    loop_gather(&o->away[e->number % 2], &o->home, task);
}

static void send_some(void *outing) {
    struct outing *o = outing;
    size_t end = o->sent + 1 + o->sent % 7;
    for (; o->sent < MIN(end, ERRANDS); o->sent++) {
        o->errands[o->sent] = (struct errand){{.run = arrive}, o, o->sent};
        loop_gather(&o->home, &o->away[o->sent % 2], &o->errands[o->sent].task);
    }
}

/* Nothing but the tasks themselves wakes these loops. */
static void test_gathered_tasks_arrive_in_order(void) {
    g_autofree struct outing *o = g_new0(struct outing, 1);
    struct loop *loops[] = {&o->home, &o->away[0], &o->away[1]};
    uv_sem_init(&o->done, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(loops); i++) {
        loop_init(loops[i]);
        loop_start(loops[i], "test");
    }
    loop_call(&o->home, send_some, o);
    uv_sem_wait(&o->done);
    for (size_t i = 0; i < G_N_ELEMENTS(loops); i++)
        loop_finish(loops[i]);
    uv_sem_destroy(&o->done);
    g_assert_cmpuint(o->arrived[0] + o->arrived[1], ==, ERRANDS);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/loop/gathered-tasks-arrive-in-order", test_gathered_tasks_arrive_in_order);
    return g_test_run();
}
