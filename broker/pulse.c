#include "broker/pulse.h"

#include <stdatomic.h>

struct probe {
    struct task task;
    struct loop *loop;
    const char *name;
    atomic_bool is_back;
};

static void come_back(struct task *task) {
    CONTAINER_OF(task, struct probe, task)->is_back = true;
}

static void send_probe(void *argument, void *unused) {
    struct probe *probe = argument;
    probe->is_back = false;
    loop_post(probe->loop, &probe->task);
}

void pulse_watch(struct pulse *p, struct loop *loop, const char *name) {
    struct probe *probe = g_new(struct probe, 1);
    *probe = (struct probe){.task.run = come_back, .loop = loop, .name = name};
    p->probes = p->probes ?: g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(p->probes, probe);
    send_probe(probe, NULL);
}

const char *pulse_find_still(struct pulse *p) {
    for (guint i = 0; i < p->probes->len; i++) {
        const struct probe *probe = p->probes->pdata[i];
        if (!probe->is_back)
            return probe->name;
    }
    g_ptr_array_foreach(p->probes, send_probe, NULL);
    return NULL;
}

void pulse_free(struct pulse *p) {
    g_clear_pointer(&p->probes, g_ptr_array_unref);
}
