#include "bench/cycle.h"

#include "bench/fail.h"

enum step {
    SENDING,
    RECEIVING,
    DELETING,
};

struct lane {
    struct cycles *cycles;
    uint32_t index;
    struct link *link;
    GList place; /* Among the idle ones. */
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
    struct schedule schedule;
    GQueue idle;
    uint64_t deleted;
    GArray *cycles_us;
    GArray *receives_us;
};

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
    struct batch batch = {.lane = lane->index, .count = c->system->batch_size};
    if (c->plan->count)
        batch.count = MIN(batch.count, c->plan->count - c->schedule.taken);
    if (c->plan->sent) {
        batch.first_index = c->plan->sent[lane->index];
        system_fit_batch(c->system, &batch);
        c->plan->sent[lane->index] += batch.count;
        lane->step = SENDING;
        lane->replies_due = c->system->driver->write_batch(c->system, lane->link, &batch);
    }
    lane->owed = batch.count;
    c->schedule.taken += batch.count;
    if (!c->plan->sent)
        receive(lane);
    link_flush(lane->link);
}

static bool has_more(const struct cycles *c) {
    return !c->schedule.is_over && (!c->plan->count || c->schedule.taken < c->plan->count);
}

static void begin_due_cycles(struct cycles *c) {
    for (uint64_t due_ns;
         c->idle.length && has_more(c) && schedule_is_due(&c->schedule, &due_ns);) {
        struct lane *lane = g_queue_pop_head_link(&c->idle)->data;
        lane->began_at_ns = due_ns;
        begin_cycle(lane);
    }
}

static void end_receive(struct lane *lane) {
    struct cycles *c = lane->cycles;
    statistics_add_us(c->receives_us, uv_hrtime() - lane->asked_at_ns);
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
    statistics_add_us(lane->cycles->cycles_us, uv_hrtime() - lane->began_at_ns);
    g_queue_push_tail_link(&lane->cycles->idle, &lane->place);
    begin_due_cycles(lane->cycles);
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

static void drive(struct cycles *c) {
    uint64_t progress_at_ns = uv_hrtime();
    while (begin_due_cycles(c), has_more(c) || c->deleted < c->schedule.taken) {
        uint64_t before = c->deleted;
        bool is_waiting = before < c->schedule.taken;
        links_turn(progress_at_ns, "messages to be received and deleted");
        if (!is_waiting || c->deleted > before)
            progress_at_ns = uv_hrtime();
    }
}

struct cycle_result cycle_run(struct system *system, const struct cycle_plan *plan) {
    g_autofree struct lane *lanes = g_new0(struct lane, plan->lanes);
    g_autoptr(GArray) cycles_us = statistics_new();
    g_autoptr(GArray) receives_us = statistics_new();
    struct cycles c = {system, plan, .cycles_us = cycles_us, .receives_us = receives_us};
    for (uint32_t i = 0; i < plan->lanes; i++) {
        struct link *link = system_connect_lane(system, i);
        lanes[i] =
            (struct lane){&c, i, link, .place.data = &lanes[i], .receipt.audit = plan->audit};
        link->owner = &lanes[i];
        link->on_input = on_input;
        g_queue_push_tail_link(&c.idle, &lanes[i].place);
    }

    struct cost before = cost_so_far(system);
    c.schedule = schedule_start(plan->seconds, plan->rate);
    drive(&c);
    struct cycle_result result = {
        .load = {.events = c.deleted, .cost = cost_since(system, before)}};
    load_conclude(&result.load, &c.schedule, cycles_us);
    result.receives = statistics_summarise(receives_us);

    for (uint32_t i = 0; i < plan->lanes; i++) {
        link_close(lanes[i].link);
        buffer_free(&lanes[i].receipt.handles);
    }
    return result;
}
