#include "tests/sim/world/verdict.h"

#include <inttypes.h>
#include <xxhash.h>

#include "broker/model/delivery.h"
#include "broker/model/read.h"
#include "storage/journal.h"
#include "storage/segment.h"
#include "tests/sim/faults/wounds.h"
#include "tests/sim/machine/dice.h"
#include "tests/sim/machine/record.h"
#include "tests/sim/world/buses.h"
#include "tests/sim/world/plan.h"
#include "tests/sim/world/queue_verdict.h"
#include "tests/sim/world/reader.h"
#include "tests/sim/world/subscribers.h"

#define READ_COUNT 500
#define NAMING_POLLS_MAX 200

static const char *find_unready(struct caller *c, const struct site *s) {
    struct cluster_view view;
    if (!site_describe(s, c, &view))
        return c->trouble;
    const char *name = s->host->name;
    if (view.nodes.count != plan.nodes || !view.leader_id.set)
        return g_strdup_printf("%s sees %zu members and %s leader", name, view.nodes.count,
                               view.leader_id.set ? "a" : "no");
    for (size_t i = 0; i < view.nodes.count; i++) {
        const struct cluster_node *n = (const struct cluster_node *)view.nodes.items + i;
        if (!n->is_ready.value || !n->has_disk_room.value || n->damaged_blocks.value > 0)
            return g_strdup_printf("%s sees node %d as unready, full or damaged", name,
                                   (int)n->id.value);
    }
    return s->has_joined ? NULL : g_strdup_printf("%s never said that it is ready", name);
}

static const char *find_lag(struct caller *c) {
    for (size_t role = 0; role < (plan.has_queues ? SUBSCRIBER_COUNT : SUBSCRIBER_QUEUE); role++) {
        struct subscriber_status status;
        struct arn_request request = {.arn = subscriber_arns[role]};
        if (caller_ask_any(c, (struct question){.operation = &operation_describe_subscriber_status,
                                                &request,
                                                &status}) != ANSWER_DONE)
            return c->trouble;
        if (status.unread_events.value + status.pending_events.value > 0)
            return g_strdup_printf("%s still lags", request.arn.data);
        REQUIRE(status.expired_events.value == 0, "events expired for %s", request.arn.data);
    }
    return NULL;
}

static uint64_t hash_reply(const struct caller *c) {
    return XXH64(c->reply.data, c->reply.size, 0);
}

/* The list must hold the poison and nothing else, or nothing if that goes on to a queue. */
static const char *check_failures(struct caller *c, struct host *node) {
    struct event_selection all = {.arn = subscriber_arns[SUBSCRIBER_PICKY],
                                  .max_results = NUMBER(FAILURES_PAGE_MAX)};
    struct page page;
    if (caller_ask(c, node,
                   (struct question){.operation = &operation_list_failures, &all, &page}) !=
        ANSWER_DONE)
        return c->trouble;
    const struct failure_view *failures = page.items.items;
    size_t next = 0;
    for (uint64_t offset = 0; offset < ledger_end(BUS_MAIN); offset++) {
        const struct sent_event *e = ledger_at(BUS_MAIN, offset)->sent;
        bool is_listed = next < page.items.count &&
                         offset_of_sequence_number(failures[next].sequence_number) == offset;
        next += is_listed;
        if (!e || is_listed != (e->is_poison && !plan.has_failure_queue) ||
            (is_listed && !slice_is(failures[next - 1].state, "FAILED")))
            return g_strdup_printf("the failure list on %s is wrong about offset %" PRIu64,
                                   node->name, offset);
    }
    return NULL;
}

enum {
    PART_BUSES = BUS_COUNT,
    PART_SUBSCRIBERS,
    PART_FAILURES,
    PART_COUNT
};

/* The ledger compares the events themselves, so a bus is summed up by its end. */
static const char *sum_up(struct caller *c, struct host *node, uint64_t ret[PART_COUNT]) {
    for (size_t bus = 0; bus < BUS_COUNT; bus++) {
        ret[bus] = 0;
        for (int count = 1; count > 0;) {
            count = read_bus(c, node, bus, &ret[bus], READ_COUNT, 0);
            if (count < 0)
                return c->trouble;
        }
    }
    if (!buses_check_list(c, node))
        return c->trouble;
    ret[PART_BUSES] = hash_reply(c);
    if (caller_ask(c, node,
                   (struct question){.operation = &operation_list_subscribers,
                                     &(struct list_request){0}}) != ANSWER_DONE)
        return c->trouble;
    ret[PART_SUBSCRIBERS] = hash_reply(c);
    const char *unrest = check_failures(c, node);
    ret[PART_FAILURES] = hash_reply(c);
    return unrest;
}

static const char *find_difference(struct caller *c) {
    static const char *const names[] = {"buses", "subscribers", "failures"};
    uint64_t sums[HOSTS][PART_COUNT];
    for (size_t i = 0; i < plan.nodes; i++) {
        const char *unrest = sum_up(c, sites[i].host, sums[i]);
        if (unrest)
            return unrest;
        for (size_t part = 0; part < PART_COUNT; part++) {
            if (sums[i][part] != sums[0][part])
                return g_strdup_printf("replicas differ in their %s: %s and %s",
                                       part < BUS_COUNT ? "events" : names[part - BUS_COUNT],
                                       sites[0].host->name, sites[i].host->name);
        }
    }
    return NULL;
}

const char *verdict_find_unrest(struct caller *c) {
    const char *unrest = NULL;
    for (size_t i = 0; !unrest && i < plan.nodes; i++)
        unrest = find_unready(c, &sites[i]);
    unrest = unrest ? unrest : find_lag(c);
    unrest = unrest ? unrest : find_difference(c);
    unrest = unrest ? unrest : subscribers_find_debt();
    return unrest || !plan.has_queues ? unrest : queues_find_unrest(c);
}

static bool names_offset(struct caller *c, const struct site *s, uint64_t offset) {
    struct cluster_view view;
    if (!site_describe(s, c, &view))
        return false;
    size_t count = 0;
    for (size_t i = 0; i < view.nodes.count; i++) {
        const struct list *damage = &((const struct cluster_node *)view.nodes.items)[i].damage;
        const struct damaged_range *range = damage->items;
        count += damage->count == 1 && slice_equal(range->bus_arn, ledger[BUS_MAIN].arn) &&
                 offset_of_sequence_number(range->first_sequence_number) <= offset &&
                 offset_of_sequence_number(range->last_sequence_number) >= offset;
    }
    return count == plan.nodes;
}

static bool stops_reading(struct caller *c, const struct site *s, uint64_t lost) {
    for (uint64_t offset = 0;
         read_bus(c, s->host, BUS_MAIN, &offset, READ_COUNT, FAULT_INTERNAL) >= 0;)
        REQUIRE(offset <= lost, "%s reads past a block with no good copy", s->host->name);
    return strstr(c->trouble, fault_name(FAULT_INTERNAL));
}

/* A clean stop leaves every block in a checkpoint, where no replay writes it anew. */
static void stop_all(void) {
    fleet_is_frozen = true;
    for (struct site *s = sites; s < sites + plan.nodes; s++) {
        s->is_stopping = true;
        process_send_sigterm(s->process);
    }
    for (const struct site *s = sites; s < sites + plan.nodes; s++)
        REQUIRE(process_await(s->process, fiber_now_us() + 60 * SECOND_US),
                "%s does not stop on SIGTERM", s->host->name);
}

void verdict_on_total_loss(struct caller *c) {
    if (ledger_end(BUS_MAIN) == 0 || fleet_count_sound() < plan.nodes)
        return;
    uint64_t lost = dice_below(ledger_end(BUS_MAIN));
    record_trace("damaging every copy of offset %" PRIu64, lost);
    stop_all();
    for (struct site *s = sites; s < sites + plan.nodes; s++)
        REQUIRE(wound_offset(s, lost), "%s stopped without writing its blocks", s->host->name);
    fleet_is_frozen = false;

    for (const struct site *s = sites; s < sites + plan.nodes; s++) {
        for (int polls = 0; !names_offset(c, s, lost) || !stops_reading(c, s, lost); polls++) {
            REQUIRE(polls < NAMING_POLLS_MAX, "%s does not name the lost range", s->host->name);
            fiber_sleep(200 * MS_US);
        }
    }
    record_sight(SIGHT_LOSS_NAMED, 1);
}

void verdict_count_sights(struct caller *c) {
    struct cluster_view view;
    if (site_describe(&sites[0], c, &view))
        record_sight(SIGHT_TERM, view.term.value - 1);
    for (uint64_t offset = 0; !plan.has_failure_queue && offset < ledger_end(BUS_MAIN); offset++)
        record_sight(SIGHT_FAILED, ledger_at(BUS_MAIN, offset)->sent->is_poison);
    queues_count_sights();

    g_autofree char *folder = g_strdup_printf(DATA_PATH "/buses/%d", BUS_BRIEF + 1);
    g_autofree char *first_segment = segment_path(folder, 0);
    for (size_t i = 0; i < plan.nodes; i++) {
        const struct drive *d = sites[i].host->drive;
        const struct inode *journal = drive_find(d, DATA_PATH "/journal/0");
        struct journal_header header = {0};
        if (journal)
            inode_read(journal, &header, sizeof header, 0);
        record_sight(SIGHT_RING_WRAPPED, header.position > 0);
        record_sight(SIGHT_SEGMENT_EXPIRED, drive_find(d, folder) && !drive_find(d, first_segment));
    }
}
