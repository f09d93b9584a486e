#include "bench/load.h"

#include <math.h>

#include "bench/fail.h"
#include "bench/scramble.h"

struct lane {
    struct load *load;
    uint32_t index;
    struct link *link;
    GList place; /* Among the idle ones. */
    uint32_t entries;
    uint32_t replies_due;
    uint64_t since_ns;
    double duplicates_owed;
};

/* What some consumer still lacks of a batch. */
struct flight {
    uint32_t lane;
    uint64_t next_index;
    uint64_t end_index;
    uint64_t since_ns;
};

struct load {
    struct system *system;
    const struct load_plan *plan;
    struct schedule schedule;
    /* Lanes take turns, or a slow consumer would get only the first lane, and so only its groups.
     */
    GQueue idle;
    uint32_t busy_lanes;
    uint64_t progress_at_ns;
    uint64_t found_before; /* By each consumer. */
    struct load_result result;
    GArray *latencies_us;
    GArray *flights;
};

static bool times_delivery(const struct load_plan *plan) {
    return plan->rate > 0 && plan->consumer_count > 0;
}

bool load_count_replies(uint32_t *due, uint32_t replies) {
    if (replies > *due)
        fail("the server sent more replies than were due");
    *due -= replies;
    return replies > 0 && *due == 0;
}

void load_conclude(struct load_result *result, const struct schedule *schedule,
                   GArray *latencies_us) {
    result->fell_behind = !schedule_was_kept(schedule);
    /* The requests that were never sent would have been the slowest. */
    result->latency = schedule->was_cut_off ? (struct latency){NAN, NAN, NAN}
                                            : statistics_summarise(latencies_us);
}

static void on_replies(struct link *link) {
    struct lane *lane = link->owner;
    struct load *load = lane->load;
    uint32_t replies = load->system->driver->take_replies(load->system, link);
    if (!load_count_replies(&lane->replies_due, replies))
        return;
    load->progress_at_ns = uv_hrtime();
    if (load->progress_at_ns <= load->schedule.deadline_ns)
        load->result.acknowledged_in_time += lane->entries;
    if (!times_delivery(load->plan))
        statistics_add_us(load->latencies_us, load->progress_at_ns - lane->since_ns);
    load->busy_lanes--;
    g_queue_push_tail_link(&load->idle, &lane->place);
}

static uint64_t found_by_all(const struct load_plan *plan) {
    return audits_least_found(plan->consumers, plan->consumer_count);
}

static uint64_t undelivered(const struct load *load) {
    if (!load->plan->consumer_count)
        return 0;
    uint64_t delivered = found_by_all(load->plan) - load->found_before;
    return load->result.events - MIN(delivered, load->result.events);
}

static bool all_have(const struct load_plan *plan, uint32_t lane, uint64_t index) {
    for (uint32_t i = 0; i < plan->consumer_count; i++) {
        if (!audit_has(&plan->consumers[i], lane, index))
            return false;
    }
    return true;
}

static void land_flights(struct load *load) {
    uint64_t now_ns = uv_hrtime();
    for (guint i = load->flights->len; i-- > 0;) {
        struct flight *f = &g_array_index(load->flights, struct flight, i);
        while (f->next_index < f->end_index && all_have(load->plan, f->lane, f->next_index))
            f->next_index++;
        if (f->next_index == f->end_index) {
            statistics_add_us(load->latencies_us, now_ns - f->since_ns);
            g_array_remove_index_fast(load->flights, i);
        }
    }
}

/* It is empty if the lane has no more to send. */
static struct batch next_batch(const struct load *load, struct lane *lane) {
    const struct load_plan *plan = load->plan;
    struct batch batch = {lane->index, plan->sent[lane->index], load->system->batch_size,
                          .repeated = plan->repeat_until != NULL};
    if (batch.first_index && plan->duplicate_share > 0) {
        lane->duplicates_owed += plan->duplicate_share * batch.count;
        batch.duplicates = MIN((uint32_t)lane->duplicates_owed, batch.count);
        batch.duplicate_seed = scramble(load->result.duplicates);
        batch.count -= batch.duplicates;
        lane->duplicates_owed -= batch.duplicates;
    }
    if (plan->count)
        batch.count = MIN(batch.count, plan->count - load->result.events);
    if (plan->repeat_until)
        batch.count = MIN(batch.count, plan->repeat_until[lane->index] - batch.first_index);
    system_fit_batch(load->system, &batch);
    return batch;
}

static void send_batch(struct load *load, struct lane *lane, uint64_t due_ns) {
    struct batch batch = next_batch(load, lane);
    lane->entries = batch_entries(&batch);
    if (!lane->entries)
        return;
    load->plan->sent[lane->index] += batch.count;
    load->result.events += batch.count;
    load->result.duplicates += batch.duplicates;
    load->schedule.taken += lane->entries;
    load->busy_lanes++;
    lane->replies_due = load->system->driver->write_batch(load->system, lane->link, &batch);
    lane->since_ns = load->plan->rate > 0 ? due_ns : uv_hrtime();
    link_flush(lane->link);
    struct flight flight = {lane->index, batch.first_index, batch.first_index + batch.count,
                            due_ns};
    if (times_delivery(load->plan) && batch.count > 0)
        g_array_append_val(load->flights, flight);
}

static bool has_more(const struct load *load) {
    const struct load_plan *plan = load->plan;
    return load->idle.length && !load->schedule.is_over &&
           (!plan->count || load->result.events < plan->count);
}

static bool is_ahead(const struct load *load) {
    return load->plan->consumer_count && undelivered(load) >= load->plan->lead;
}

static void drive(struct load *load) {
    for (uint64_t due_ns;;) {
        while (has_more(load) && !is_ahead(load) && schedule_is_due(&load->schedule, &due_ns))
            send_batch(load, g_queue_pop_head_link(&load->idle)->data, due_ns);
        uint64_t backlog = undelivered(load);
        bool is_waiting = load->busy_lanes || backlog;
        if (!is_waiting && !has_more(load))
            return;
        if (uv_hrtime() < load->schedule.deadline_ns)
            load->result.delivered_in_time = load->result.events - backlog;
        links_turn(load->progress_at_ns,
                   load->busy_lanes ? "an acknowledgement" : "the delivery of acknowledged events");
        bool has_delivered = undelivered(load) < backlog;
        if (has_delivered)
            land_flights(load);
        if (!is_waiting || has_delivered)
            load->progress_at_ns = uv_hrtime();
    }
}

struct load_result load_run(struct system *system, const struct load_plan *plan) {
    g_autofree struct lane *lanes = g_new0(struct lane, plan->lanes);
    g_autoptr(GArray) latencies_us = statistics_new();
    g_autoptr(GArray) flights = g_array_new(false, false, sizeof(struct flight));
    struct load load = {system, plan, .latencies_us = latencies_us, .flights = flights};
    for (uint32_t i = 0; i < plan->lanes; i++) {
        uint32_t index = plan->first_lane + i;
        lanes[i] = (struct lane){&load, index, system_connect_lane(system, index),
                                 .place.data = &lanes[i]};
        lanes[i].link->owner = &lanes[i];
        lanes[i].link->on_input = on_replies;
        g_queue_push_tail_link(&load.idle, &lanes[i].place);
    }
    load.found_before = found_by_all(plan);

    struct cost before = cost_so_far(system);
    load.schedule = schedule_start(plan->seconds, plan->rate);
    load.progress_at_ns = load.schedule.start_ns;
    drive(&load);
    load.result.cost = cost_since(system, before);
    load_conclude(&load.result, &load.schedule, latencies_us);

    for (uint32_t i = 0; i < plan->lanes; i++)
        link_close(lanes[i].link);
    return load.result;
}
