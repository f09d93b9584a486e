#include "broker/delivery/workshop.h"

#include <sys/resource.h>

#define NICENESS_PER_TIER 3

/* One account's waiting tasks. */
struct line {
    uint64_t account;
    GQueue tasks;
};

/* It has no event loop, so that starting it takes no descriptor. */
struct bench {
    struct workshop *workshop;
    GThread *thread;
    GCond work;
    struct jsonata_machine *machine; /* NULL until it has started. */
    int niceness;
    GQueue lines; /* In the order of their turns. */
    bool is_stopping;
};

struct workshop {
    GMutex lock;
    struct bench benches[TIER_COUNT];
};

struct workshop *workshop_new(void) {
    struct workshop *w = g_new0(struct workshop, 1);
    g_mutex_init(&w->lock);
    return w;
}

void workshop_free(struct workshop *w) {
    for (struct bench *b = w->benches; b < w->benches + TIER_COUNT; b++) {
        if (!b->machine)
            continue;
        g_mutex_lock(&w->lock);
        b->is_stopping = true;
        g_cond_signal(&b->work);
        g_mutex_unlock(&w->lock);
        g_thread_join(b->thread);
        g_cond_clear(&b->work);
        jsonata_machine_free(b->machine);
    }
    g_mutex_clear(&w->lock);
    g_free(w);
}

/* A task may post itself again, so its line stays at the head while it runs. */
static void take_turn(struct bench *b) {
    struct line *line = g_queue_peek_head(&b->lines);
    struct task *task = g_queue_pop_head(&line->tasks);
    g_mutex_unlock(&b->workshop->lock);
    task->run(task);

    g_mutex_lock(&b->workshop->lock);
    g_queue_pop_head(&b->lines);
    if (line->tasks.length > 0)
        g_queue_push_tail(&b->lines, line);
    else
        g_free(line);
}

static void *run(void *argument) {
    struct bench *b = argument;
    /* On Linux this holds for the calling thread alone. */
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + b->niceness);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&b->workshop->lock);
    while (!b->is_stopping) {
        if (b->lines.length > 0)
            take_turn(b);
        else
            g_cond_wait(&b->work, &b->workshop->lock);
    }
    return NULL;
}

static struct line *line_of(struct bench *b, uint64_t account) {
    for (const GList *link = b->lines.head; link; link = link->next) {
        if (((struct line *)link->data)->account == account)
            return link->data;
    }
    struct line *line = g_new0(struct line, 1);
    line->account = account;
    g_queue_push_tail(&b->lines, line);
    return line;
}

void workshop_post(struct workshop *w, enum tier tier, uint64_t account, struct task *task) {
    struct bench *b = &w->benches[tier];
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&w->lock);
    if (!b->machine) {
        *b = (struct bench){.workshop = w,
                            .machine = jsonata_machine_new(),
                            .niceness = NICENESS_PER_TIER * (int)tier};
        g_cond_init(&b->work);
        b->thread = g_thread_new("expressions", run, b);
    }
    g_cond_signal(&b->work);
    g_queue_push_tail(&line_of(b, account)->tasks, task);
}

struct jsonata_machine *workshop_machine(struct workshop *w, enum tier tier) {
    return w->benches[tier].machine;
}
