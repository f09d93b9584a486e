#include "bench/cycle.h"

#include "bench/fail.h"
#include "bench/statistics.h"

enum step {
    SENDING,
    RECEIVING,
    DELETING,
};

struct lane {
    struct cycles *cycles;
    uint32_t index;
    struct link *link;
    enum step step;
    uint32_t replies_due;
    uint32_t owed; /* The messages that this cycle has yet to receive. */
    struct receipt receipt;
    uint64_t began_at_ns;
    uint64_t asked_at_ns;
};

struct cycles {
    struct system *system;
    const struct cycle_plan *plan;
    uint64_t deadline_ns;
    uint64_t issued;
    uint64_t deleted;
    GArray *cycles_us;
    GArray *receives_us;
};

static void note_latency(GArray *samples_us, uint64_t since_ns) {
    double latency_us = (double)(uv_hrtime() - since_ns) / 1e3;
    g_array_append_val(samples_us, latency_us);
}

static void receive(struct lane *lane) {
    struct system *system = lane->cycles->system;
    lane->step = RECEIVING;
    lane->receipt.wanted = lane->owed;
    lane->receipt.count = lane->receipt.handles.size = 0;
    system->driver->write_receive(system, lane->link, lane->owed);
    lane->asked_at_ns = uv_hrtime();
}

static void begin_cycle(struct lane *lane) {
    struct cycles *c = lane->cycles;
    lane->began_at_ns = uv_hrtime();
    uint64_t left = c->plan->count ? c->plan->count - c->issued : UINT64_MAX;
    if (!left || (c->issued && lane->began_at_ns >= c->deadline_ns))
        return;
    lane->owed = MIN(c->system->batch_size, left);
    c->issued += lane->owed;
    if (!c->plan->sent) {
        receive(lane);
        return;
    }
    uint64_t *sent = &c->plan->sent[lane->index];
    struct batch batch = {.lane = lane->index, .first_index = *sent, .count = lane->owed};
    *sent += batch.count;
    lane->step = SENDING;
    lane->replies_due = c->system->driver->write_batch(c->system, lane->link, &batch);
}

static void end_receive(struct lane *lane) {
    struct cycles *c = lane->cycles;
    note_latency(c->receives_us, lane->asked_at_ns);
    if (lane->receipt.count > lane->owed)
        fail("the server sent more messages than were asked for");
    if (lane->receipt.count == 0) {
        receive(lane);
        return;
    }
    lane->owed -= lane->receipt.count;
    lane->step = DELETING;
    lane->replies_due = c->system->driver->write_delete(c->system, lane->link, &lane->receipt);
}

static void end_write(struct lane *lane) {
    if (lane->step == DELETING)
        lane->cycles->deleted += lane->receipt.count;
    if (lane->owed) {
        receive(lane);
        return;
    }
    note_latency(lane->cycles->cycles_us, lane->began_at_ns);
    begin_cycle(lane);
}

static void on_input(struct link *link) {
    struct lane *lane = link->owner;
    struct system *system = lane->cycles->system;
    if (lane->step == RECEIVING) {
        if (system->driver->take_messages(system, link, &lane->receipt))
            end_receive(lane);
    } else if (load_count_replies(&lane->replies_due, system->driver->take_replies(system, link))) {
        end_write(lane);
    }
    link_flush(link);
}

struct cycle_result cycle_run(struct system *system, const struct cycle_plan *plan) {
    g_autofree struct lane *lanes = g_new0(struct lane, plan->lanes);
    g_autoptr(GArray) cycles_us = g_array_new(false, false, sizeof(double));
    g_autoptr(GArray) receives_us = g_array_new(false, false, sizeof(double));
    struct cycles c = {system, plan, .cycles_us = cycles_us, .receives_us = receives_us};
    for (uint32_t i = 0; i < plan->lanes; i++) {
        struct link *link = system->driver->connect(system->server->port);
        lanes[i] = (struct lane){&c, i, link, .receipt.audit = plan->audit};
        link->owner = &lanes[i];
        link->on_input = on_input;
    }

    struct cost before = cost_so_far(system);
    c.deadline_ns = plan->seconds > 0 ? uv_hrtime() + (uint64_t)(plan->seconds * 1e9) : UINT64_MAX;
    for (uint32_t i = 0; i < plan->lanes; i++) {
        begin_cycle(&lanes[i]);
        link_flush(lanes[i].link);
    }
    while (c.deleted < c.issued)
        links_await_count(&c.deleted, c.issued, "messages to be received and deleted");
    struct cycle_result result = {
        .load = {.events = c.deleted, .cost = cost_since(system, before)}};

    for (uint32_t i = 0; i < plan->lanes; i++) {
        link_close(lanes[i].link);
        buffer_free(&lanes[i].receipt.handles);
    }
    statistics_summarise(cycles_us, &result.load.p50_us, &result.load.p99_us);
    statistics_summarise(receives_us, &result.receive_p50_us, &result.receive_p99_us);
    return result;
}
