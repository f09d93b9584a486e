#include "bench/load.h"

#include "bench/fail.h"
#include "bench/statistics.h"

struct lane {
    struct load *load;
    uint32_t index;
    struct link *link;
    uint32_t batch_size;
    uint32_t replies_due;
    uint64_t sent_at_ns;
};

struct load {
    struct system *system;
    const struct load_plan *plan;
    struct lane *lanes;
    uint32_t next_turn;
    uint64_t deadline_ns;
    uint64_t progress_at_ns;
    uint64_t issued;
    uint64_t found_before; /* By the consumer. */
    uint64_t delivered_in_time;
    uint64_t acknowledged_in_time;
    GArray *latencies_us;
};

bool load_count_replies(uint32_t *due, uint32_t replies) {
    if (replies > *due)
        fail("the server sent more replies than were due");
    *due -= replies;
    return replies > 0 && *due == 0;
}

static void on_replies(struct link *link) {
    struct lane *lane = link->owner;
    struct load *load = lane->load;
    uint32_t replies = load->system->driver->take_replies(load->system, link);
    if (!load_count_replies(&lane->replies_due, replies))
        return;
    load->progress_at_ns = uv_hrtime();
    if (load->progress_at_ns <= load->deadline_ns)
        load->acknowledged_in_time += lane->batch_size;
    double latency_us = (double)(load->progress_at_ns - lane->sent_at_ns) / 1e3;
    g_array_append_val(load->latencies_us, latency_us);
}

static uint32_t next_batch_size(const struct load *load, uint32_t lane) {
    const struct load_plan *plan = load->plan;
    uint64_t size = load->system->batch_size;
    if (plan->count)
        size = MIN(size, plan->count - load->issued);
    if (plan->repeat_until)
        size = MIN(size, plan->repeat_until[lane] - plan->sent[lane]);
    return size;
}

static uint64_t undelivered(const struct load *load) {
    const struct audit *consumer = load->plan->consumer;
    uint64_t delivered = consumer ? consumer->findings.found - load->found_before : load->issued;
    return load->issued - MIN(delivered, load->issued);
}

static void send_batch(struct load *load, struct lane *lane, uint32_t size) {
    uint64_t *sent = &load->plan->sent[lane->index];
    struct batch batch = {lane->index, *sent, size, load->plan->repeat_until != NULL};
    *sent += size;
    load->issued += size;
    lane->batch_size = size;
    lane->replies_due = load->system->driver->write_batch(load->system, lane->link, &batch);
    lane->sent_at_ns = uv_hrtime();
    link_flush(lane->link);
}

/* Gives every idle lane its next batch. Returns whether any lane awaits a reply.
 * Lanes take turns, or a slow consumer would get only the first lane, and so only its groups. */
static bool refill(struct load *load) {
    bool in_time = load->issued == 0 || uv_hrtime() < load->deadline_ns;
    if (in_time)
        load->delivered_in_time = load->issued - undelivered(load);
    bool awaiting = false;
    for (uint32_t i = 0, first = load->next_turn; i < load->plan->lanes; i++) {
        uint32_t turn = (first + i) % load->plan->lanes;
        struct lane *lane = &load->lanes[turn];
        bool is_ahead = load->plan->consumer && undelivered(load) >= load->plan->lead;
        uint32_t size = next_batch_size(load, lane->index);
        if (in_time && size && !lane->replies_due && !is_ahead) {
            send_batch(load, lane, size);
            load->next_turn = turn + 1;
        }
        awaiting |= lane->replies_due > 0;
    }
    return awaiting;
}

static void drive(struct load *load) {
    for (;;) {
        bool awaiting = refill(load);
        uint64_t backlog = undelivered(load);
        if (!awaiting && !backlog)
            return;
        links_turn(load->progress_at_ns,
                   awaiting ? "an acknowledgement" : "the delivery of acknowledged events");
        if (undelivered(load) < backlog)
            load->progress_at_ns = uv_hrtime();
    }
}

struct load_result load_run(struct system *system, const struct load_plan *plan) {
    const struct driver *driver = system->driver;
    g_autofree struct lane *lanes = g_new0(struct lane, plan->lanes);
    g_autoptr(GArray) latencies_us = g_array_new(false, false, sizeof(double));
    struct load load = {system, plan, lanes, .latencies_us = latencies_us};
    for (uint32_t i = 0; i < plan->lanes; i++) {
        uint32_t index = plan->first_lane + i;
        const struct server *node = system_node_after(system, system->spread ? index + 1 : 0);
        lanes[i] = (struct lane){&load, index, .link = driver->connect(node->port)};
        lanes[i].link->owner = &lanes[i];
        lanes[i].link->on_input = on_replies;
    }
    if (plan->consumer)
        load.found_before = plan->consumer->findings.found;

    struct cost before = cost_so_far(system);
    uint64_t start_ns = load.progress_at_ns = uv_hrtime();
    load.deadline_ns = plan->seconds > 0 ? start_ns + (uint64_t)(plan->seconds * 1e9) : UINT64_MAX;
    drive(&load);
    struct load_result result = {
        .events = load.issued,
        .delivered_in_time = load.delivered_in_time,
        .acknowledged_in_time = load.acknowledged_in_time,
        .cost = cost_since(system, before),
    };

    for (uint32_t i = 0; i < plan->lanes; i++)
        link_close(lanes[i].link);
    statistics_summarise(latencies_us, &result.p50_us, &result.p99_us);
    return result;
}
