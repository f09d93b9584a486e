#include "broker/api/call_screening.h"

#include "broker/api/away.h"

static void finish_away(struct call *call) {
    screening_finish(&((struct call_screening *)call->notes)->screening);
}

static void on_finished(struct call *call) {
    if (((const struct call_screening *)call->notes)->again(call) < 0)
        call_fail(call);
}

bool call_screen(struct call *call, struct publish_writer *writer,
                 int (*again)(struct call *call)) {
    struct call_screening *s = call->notes;
    if (publish_screen(&s->screening, writer, call->resource, call->on->ids, &call->arena))
        return true;
    s->again = again;
    call_work_away(call, TIER_CONTRACTS, finish_away, on_finished);
    return false;
}
