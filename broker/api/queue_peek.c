/* PeekMessages. */
#include "base/clock.h"
#include "broker/api/queue_call.h"
#include "broker/queue/cargo.h"

#define REPLY_BYTES (4 * MiB)

struct peeking {
    uint64_t places[PEEK_MESSAGES_MAX];
    struct message messages[PEEK_MESSAGES_MAX];
    struct lease_row leases[PEEK_MESSAGES_MAX];
    size_t count;
};

static void find_places(struct proposal *query, struct state *state) {
    struct peeking *p = call_of(query)->notes;
    struct queue *q = state_find_queue(state, call_of(query)->resource->record.number);
    p->count = q ? place_list(q, p->places, p->count) : 0;
}

static void find_leases(struct proposal *query, struct state *state) {
    struct peeking *p = call_of(query)->notes;
    const struct queue *q = state_find_queue(state, call_of(query)->resource->record.number);
    for (size_t i = 0; q && i < p->count; i++) {
        const struct lease *lease = lease_find(q, p->messages[i].id);
        if (lease)
            p->leases[i] = lease->row;
    }
}

static struct slice state_of(const struct message *m, const struct lease_row *lease) {
    int64_t now_ms = clock_wall_ms();
    if (lease->received_ms)
        return lease->visible_ms > now_ms ? SLICE("IN_FLIGHT") : SLICE("VISIBLE");
    return m->delay_s > 0 && m->sent_ms + m->delay_s * SECOND_MS > now_ms ? SLICE("DELAYED")
                                                                          : SLICE("VISIBLE");
}

static void finish(struct call *call) {
    const struct peeking *p = call->notes;
    struct message_viewer viewer = call_viewer(call, NULL);
    struct received_message *views = ARENA_NEW(&call->arena, struct received_message, p->count);
    for (size_t i = 0; i < p->count; i++) {
        const struct lease_row *lease = &p->leases[i];
        views[i] = message_view(&viewer, &p->messages[i],
                                &(struct taken){.receive_count = lease->receive_count,
                                                .first_received_ms = lease->first_received_ms});
        struct list *pairs = &views[i].system_attributes;
        ((struct pair *)pairs->items)[pairs->count++] =
            (struct pair){SLICE("State"), state_of(&p->messages[i], lease)};
    }
    call_reply(call, &(struct receive_reply){true, LIST(views, p->count)});
}

static int compare_ids(const void *a, const void *b) {
    return COMPARE(((const struct message *)a)->id, ((const struct message *)b)->id);
}

static void read_places(struct call *call) {
    struct peeking *p = call->notes;
    AUTO_READER reader = log_reader_at(call->resource->log, 0);
    size_t count = 0;
    for (size_t i = 0, bytes = 0; i < p->count && bytes < REPLY_BYTES; i++) {
        int r = message_fetch(&reader, p->places[i], &p->messages[count], call->error);
        if (r == -ERANGE)
            continue;
        if (r >= 0) {
            bytes += reader.record.body.size;
            r = call_reserve_reply(call, bytes);
        }
        if (r < 0) {
            call_fail(call);
            return;
        }
        message_keep(&reader, &call->arena, &p->messages[count++]);
    }
    p->count = count;
    qsort(p->messages, count, sizeof *p->messages, compare_ids);
    call_query(call, find_leases, finish);
}

static int peek(struct call *call) {
    const struct receive_request *in = call->input;
    int r =
        call_find_queue(call, in->queue_url)
            ?: call_check_range(call, in->count_max, "MaxNumberOfMessages", 1, PEEK_MESSAGES_MAX);
    if (r < 0)
        return r;
    struct peeking *p = call->notes = ARENA_NEW(&call->arena, struct peeking, 1);
    p->count = number_or(in->count_max, QUEUE_BATCH_MAX);
    call_query(call, find_places, read_places);
    return 0;
}

const struct handler queue_peek_handlers[] = {
    {&operation_peek_messages, peek, RUNS_CAUGHT_UP, FOR_GRANTEE, REVEALS},
    {0},
};
