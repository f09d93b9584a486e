/* A run's course once it has its messages, and how it settles them. */
#include "base/budget.h"
#include "broker/pipes/consumer.h"

/* A message is held as it was read, as a record, and in a call's body. */
#define COPIES 3

const struct call_result lease_ran_out = {
    .verdict = CALL_REFUSED,
    .code = "EXECUTION_TIMEOUT",
    .cause = "the batch took longer than the source queue's visibility timeout",
};

void run_start(struct consumer *c, bool waits) {
    struct run *r = g_new0(struct run, 1);
    r->consumer = c;
    r->link.data = r;
    r->queue = c->source->record.number;
    r->is_fifo = c->source->record.queue.settings.is_fifo.value;
    r->waits = waits;
    r->letters = g_array_new(false, false, sizeof(struct letter));
    r->items = g_array_new(false, false, sizeof(struct letter));
    r->count_max = PIPE_BATCH_SIZE_MAX;
    r->proposal = (struct proposal){
        .term = c->term, .loop = c->works->context->loop, .outcome.queue = &r->outcome};
    g_queue_push_tail_link(&c->runs, &r->link);
    c->gathering_count++;
    run_receive(r);
}

static void end(struct run *r) {
    struct consumer *c = r->consumer;
    g_queue_unlink(&c->runs, &r->link);
    budget_hold(BUDGET_PIPES, &c->held_bytes, c->held_bytes - COPIES * r->bytes);
    g_array_unref(r->letters);
    g_array_unref(r->items);
    arena_free(&r->arena);
    arena_free(&r->item_arena);
    buffer_free(&r->proposal.command);
    g_free(r);
    consumer_wake(c);
}

void run_count_bytes(struct run *r, size_t bytes) {
    struct consumer *c = r->consumer;
    r->bytes += bytes;
    budget_hold(BUDGET_PIPES, &c->held_bytes, c->held_bytes + COPIES * bytes);
}

void run_propose(struct run *r, void (*on_done)(struct proposal *proposal)) {
    r->proposal.on_done = on_done;
    committer_propose(r->consumer->works->context->committer, &r->proposal);
}

void run_change_fates(struct run *r, enum letter_fate from, enum letter_fate to) {
    for (guint i = 0; i < r->letters->len; i++) {
        if (letter_at(r->letters, i)->fate == from)
            letter_at(r->letters, i)->fate = to;
    }
}

void run_fail_letter(struct run *r, struct letter *letter, const char *where,
                     const struct call_result *result) {
    letter->fate = LETTER_FAILED;
    r->consumer->counts->failures++;
    trouble_note(r->consumer, where, result, letter);
    diary_add(r->consumer, letter, where, result);
}

void run_deliver_letter(struct run *r, struct letter *letter) {
    letter->fate = LETTER_DELIVERED;
    diary_add(r->consumer, letter, NULL, NULL);
}

void run_hold_followers(struct run *r) {
    if (!r->is_fifo)
        return;
    g_autoptr(GHashTable) stopped = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < r->letters->len; i++) {
        struct letter *letter = letter_at(r->letters, i);
        if (letter->fate == LETTER_FAILED || letter->fate == LETTER_HELD)
            g_hash_table_add(stopped, &letter->input.lane);
        else if ((letter->fate == LETTER_OWED || letter->fate == LETTER_ENRICHED) &&
                 g_hash_table_contains(stopped, &letter->input.lane))
            letter->fate = LETTER_HELD;
    }
}

/* After an error the messages only stay hidden for a while. */
static void on_settled(struct proposal *proposal) {
    run_go_on(CONTAINER_OF(proposal, struct run, proposal));
}

/* False if no message has that fate. */
static bool settle(struct run *r, enum letter_fate fate, enum settlement how) {
    struct claim claims[QUEUE_TAKEN_MAX];
    uint8_t notes[QUEUE_TAKEN_MAX];
    size_t count = 0;
    for (guint i = 0; i < r->letters->len && count < G_N_ELEMENTS(claims); i++) {
        struct letter *letter = letter_at(r->letters, i);
        if (letter->fate == fate) {
            notes[count] = letter->note;
            claims[count++] = letter->claim;
            letter->fate = LETTER_SETTLED;
        }
    }
    if (count == 0)
        return false;
    if (fate == LETTER_DELIVERED && clock_steady_ms() >= r->expiry_ms)
        trouble_note(r->consumer, "Batch", &lease_ran_out, NULL);
    command_write(&r->proposal.command, COMMAND_SETTLE,
                  &(struct settle_command){
                      true, r->queue, how, slice_make(claims, count * sizeof *claims),
                      r->consumer->pipeline.pipe->record.number, slice_make(notes, count)});
    run_propose(r, on_settled);
    return true;
}

/* What the filters have left out goes with the first call's messages. */
static void take_step(struct task *task) {
    struct run *r = CONTAINER_OF(task, struct run, task);
    /* A grant may have been taken back since it received them. */
    if (!r->is_cancelled && r->letters->len > 0 && !consumer_check_source(r->consumer)) {
        r->is_cancelled = true;
        run_change_fates(r, LETTER_FILTERED, LETTER_HELD);
    }
    if (r->has_called)
        run_change_fates(r, LETTER_FILTERED, LETTER_DELIVERED);
    if (settle(r, LETTER_DELIVERED, SETTLE_DELETE) || (!r->is_cancelled && run_start_call(r)))
        return;
    run_change_fates(r, LETTER_OWED, LETTER_HELD);
    if (!settle(r, LETTER_FILTERED, SETTLE_DELETE) && !settle(r, LETTER_HELD, SETTLE_UNDO))
        end(r);
}

void run_go_on(struct run *r) {
    r->task.run = take_step;
    loop_post(r->consumer->works->context->loop, &r->task);
}

void run_cancel(struct run *r) {
    r->is_cancelled = true;
    if (r->call)
        run_cancel_call(r);
}
