#include "broker/api/away.h"

#include "broker/delivery/courier.h"
#include "broker/delivery/runner.h"

struct outing {
    struct task task;
    struct call *call;
    void (*work)(struct call *call);
    void (*then)(struct call *call);
};

struct workshop *call_workshop(const struct call *call) {
    return courier_context(call->on->api->couriers[0])->packers.workshop;
}

static void come_back(struct task *task) {
    struct outing *o = CONTAINER_OF(task, struct outing, task);
    o->then(o->call);
}

static void go(struct task *task) {
    struct outing *o = CONTAINER_OF(task, struct outing, task);
    o->work(o->call);
    task->run = come_back;
    loop_post(o->call->on->loop, task);
}

void call_work_away(struct call *call, enum tier tier, void (*work)(struct call *call),
                    void (*then)(struct call *call)) {
    struct outing *o = ARENA_NEW(&call->arena, struct outing, 1);
    *o = (struct outing){{.run = go}, call, work, then};
    uint64_t account;
    bool is_number = text_parse_decimal(call->account, &account);
    ASSERT(is_number);
    workshop_post(call_workshop(call), tier, account, &o->task);
}
