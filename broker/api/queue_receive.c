/* ReceiveMessage. Apply leases the messages, and this node then reads them from its own log. */
#include <sodium.h>

#include "base/budget.h"
#include "base/clock.h"
#include "base/log.h"
#include "broker/api/queue_call.h"
#include "broker/queue/cargo.h"
#include "storage/log_keys.h"

/* After a receive that this node had expected to find something, and did not. */
#define RETRY_MS 40
/* How long a short poll may go on clearing expired and dead messages out of its way. */
#define CLEARING_MS 250
/* And how much longer while each try is cut short, as it is by the backlog of a stuck group. */
#define DIGGING_MS (10 * SECOND_MS)
#define NAMES_MAX 100
/* A receive gives fewer messages, if need be, than would pass this. */
#define REPLY_BYTES_MAX (budget_size(BUDGET_REPLIES) / 4)

struct receiving {
    struct receive_command command;
    struct poll poll;
    int64_t last_try_ms;
    void (*explain)(struct call *call);
    struct queue_outcome outcome;
    struct taken taken[2 * QUEUE_BATCH_MAX];
    size_t carried; /* How many of those it has looked at for dead letters. */
    struct received_message messages[QUEUE_BATCH_MAX];
    size_t count;
};

static void on_received(struct call *call);

static void ask(struct call *call) {
    struct receiving *r = call->notes;
    r->outcome = (struct queue_outcome){.taken = r->taken};
    r->carried = 0;
    r->command.leases_max = leases_allowed();
    call->explain = r->explain;
    call->proposal.outcome.queue = &r->outcome;
    command_write(&call->proposal.command, COMMAND_RECEIVE, &r->command);
    call_write_warrant(call);
    committer_poll(call->on->api->committer, call_prepare(call, on_received), &r->poll);
}

static bool has_left(const struct receiving *r) {
    return r->poll.is_called_off && *r->poll.is_called_off;
}

/* A failure only leaves messages hidden for a while, and a later receive finds them. */
static void forgive(struct call *call) {
    struct receiving *r = call->notes;
    r->carried = r->outcome.taken_count;
    r->last_try_ms = 0;
    r->outcome.has_more = false;
    call->error->code = 0;
}

/* Undoes the receive of all but the first `kept_count` messages. */
static void give_back(struct call *call, size_t kept_count, void (*then)(struct call *call)) {
    const struct receiving *r = call->notes;
    struct claim claims[G_N_ELEMENTS(r->taken)];
    size_t count = 0;
    for (size_t i = 0; i < r->outcome.taken_count; i++) {
        if (!r->taken[i].is_claimed)
            claims[count++] = (struct claim){r->taken[i].id, r->outcome.receipt, 0};
    }
    call->explain = forgive;
    call_commit(
        call, COMMAND_SETTLE,
        &(struct settle_command){
            true, r->command.queue, SETTLE_UNDO,
            .claims = slice_make(claims + kept_count, (count - kept_count) * sizeof *claims)},
        then);
}

static void conclude(struct call *call) {
    struct receiving *r = call->notes;
    bool made_way = r->outcome.taken_count > 0 || r->outcome.has_more;
    int64_t last_try_ms = r->last_try_ms + (r->outcome.has_more ? DIGGING_MS : 0);
    /* With an attempt id, the client may have these very messages by a repeat already. */
    if (r->count > 0 && has_left(r) && !r->command.attempt) {
        give_back(call, 0, call_reply_empty);
    } else if (r->count == 0 && !has_left(r) && clock_steady_ms() < last_try_ms &&
               (made_way || (r->poll.was_proposed && r->poll.is_called_off))) {
        r->poll.must_ask = false;
        r->poll.not_before_ms = made_way ? 0 : clock_steady_ms() + RETRY_MS;
        ask(call);
    } else {
        call_reply(call, &(struct receive_reply){true, {r->count > 0, r->count, r->messages}});
    }
}

static void carry_dead_letters(struct call *call) {
    struct receiving *r = call->notes;
    const struct api *api = call->on->api;
    struct dead_letter_haul haul = {api->catalog, api->identity->hash_key, call->on->ids,
                                    call->resource, &r->outcome};
    if (cargo_write_dead_letters(&haul, &r->carried, &call->proposal.command)) {
        call->explain = forgive;
        call_propose(call, carry_dead_letters);
    } else {
        conclude(call);
    }
}

static struct log_reader *resume_reader(struct api_loop *on, const struct resource *queue) {
    if (on->queue_reader_number != queue->record.number)
        log_reader_release(&on->queue_reader);
    on->queue_reader_number = queue->record.number;
    on->queue_reader.log = queue->log;
    return &on->queue_reader;
}

/* It stops at a message that cannot be read, since later ones may be of the same group. -ENOBUFS:
 * it has stopped at one that there is no room for. */
static int read_messages(struct call *call) {
    struct receiving *r = call->notes;
    struct log_reader *reader = resume_reader(call->on, call->resource);
    struct message_viewer viewer = call_viewer(call, call->input);
    for (size_t i = 0, bytes = 0; i < r->outcome.taken_count; i++) {
        const struct taken *taken = &r->taken[i];
        struct message message;
        if (taken->is_claimed)
            continue;
        int result = message_fetch(reader, taken->place, &message, call->error);
        if (result < 0)
            return result;
        bytes += reader->record.body.size;
        if (bytes > REPLY_BYTES_MAX || call_reserve_reply(call, bytes) < 0)
            return -ENOBUFS;
        struct received_message *view = &r->messages[r->count++];
        *view = message_view(&viewer, &message, taken);
        view->receipt_handle =
            receipt_handle_text(call->on->api->identity->hash_key, call->on->ids, r->command.queue,
                                (struct claim){taken->id, r->outcome.receipt, 0}, &call->arena);
    }
    return 0;
}

static void refuse_for_room(struct call *call) {
    call_refuse_reply(call);
    call_fail(call);
}

static void on_received(struct call *call) {
    const struct receiving *r = call->notes;
    int result = read_messages(call);
    if (result == -ENOBUFS) {
        give_back(call, r->count, r->count > 0 ? carry_dead_letters : refuse_for_room);
        return;
    }
    /* This node was so far behind that a message has since been moved, and its old place trimmed.
     */
    if (result == -ERANGE) {
        give_back(call, r->count, carry_dead_letters);
        return;
    }
    if (result == -ENOKEY && r->count == 0) {
        give_back(call, 0, call_run);
        return;
    }
    if (result < 0)
        log_error("queue %.*s: %s", SLICE_ARGS(call->resource->record.name), call->error->text);
    if (result < 0 && r->count == 0)
        call_fail(call);
    else
        carry_dead_letters(call);
}

static int check_request(struct call *call, const struct receive_request *in) {
    if (in->attribute_names.count + in->system_attribute_names.count +
            in->message_attribute_names.count >
        NAMES_MAX)
        return call_refuse(call, "A receive can name at most %d attributes.", NAMES_MAX);
    int r = call_check_range(call, in->count_max, "MaxNumberOfMessages", 1, QUEUE_BATCH_MAX);
    if (r == 0)
        r = call_check_range(call, in->wait_s, "WaitTimeSeconds", 0, WAIT_SECONDS_MAX);
    if (r == 0)
        r = call_check_range(call, in->visibility_s, "VisibilityTimeout", 0,
                             VISIBILITY_SECONDS_MAX);
    return r ?: message_check_id(in->attempt_id, "ReceiveRequestAttemptId", call->error);
}

static int receive(struct call *call) {
    const struct receive_request *in = call->input;
    int result = call_find_queue(call, in->queue_url) ?: check_request(call, in) ?: bus_log_check_unlocked(call->resource->log, call->error);
    if (result < 0)
        return result;
    const struct api *api = call->on->api;
    struct receiving *r = call->notes = ARENA_NEW(&call->arena, struct receiving, 1);
    r->command = (struct receive_command){.queue = call->resource->record.number,
                                          .count_max = number_or(in->count_max, 1),
                                          .visibility_s = in->visibility_s};
    if (in->attempt_id.data && call_settings(call)->is_fifo.value) {
        crypto_shorthash((uint8_t *)&r->command.attempt, (const uint8_t *)in->attempt_id.data,
                         in->attempt_id.size, (const uint8_t *)api->identity->hash_key.data);
        r->command.attempt |= 1;
    }
    int64_t wait_s = number_or(in->wait_s, call_settings(call)->wait_s.value);
    r->poll = (struct poll){
        .queue = r->command.queue,
        .count_max = r->command.count_max,
        .attempt = r->command.attempt,
        .end_ms = clock_steady_ms() + wait_s * SECOND_MS,
        /* In a cluster, only the journal can show that a queue is empty just now. */
        .must_ask = r->command.attempt || (wait_s == 0 && !committer_is_alone(api->committer)),
        .is_called_off = wait_s > 0 ? http_client_is_gone(call->connection) : NULL,
    };
    r->last_try_ms = MAX(r->poll.end_ms, clock_steady_ms() + CLEARING_MS);
    r->explain = call->explain;
    ask(call);
    return 0;
}

const struct handler queue_receive_handlers[] = {
    {&operation_receive_message, receive, RUNS_AT_ONCE, FOR_GRANTEE, CARRIES_EVENTS},
    {0},
};
