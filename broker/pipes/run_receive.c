/* How a run gathers its batch, by as many receives as that takes. */
#include "base/budget.h"
#include "base/log.h"
#include "broker/pipes/consumer.h"
#include "broker/queue/cargo.h"

#define GATHERED_BYTES_MAX (6 * MiB)
/* After a receive that was expected to find something, and did not. */
#define RETRY_MS 40

static const struct call_result undecided = {
    .code = "FILTER_UNDECIDED",
    .cause = "the message nests too deeply, or repeats keys in too many arrays, for the filter",
};

static const struct call_result unreadable = {
    .code = "INTERNAL_ERROR",
    .cause = "a message cannot be read from the queue's log",
};

static bool has_its_source(const struct run *r) {
    return r->consumer->source && r->consumer->source->record.number == r->queue;
}

static void give_back(struct run *r) {
    run_change_fates(r, LETTER_OWED, LETTER_HELD);
    run_change_fates(r, LETTER_FILTERED, LETTER_HELD);
}

static void end_gathering(struct run *r) {
    struct consumer *c = r->consumer;
    c->gathering_count--;
    if (c->is_retired)
        give_back(r);
    for (guint i = 0; i < r->letters->len; i++) {
        if (letter_at(r->letters, i)->fate == LETTER_FILTERED)
            diary_add(c, letter_at(r->letters, i), NULL, NULL);
    }
    run_hold_followers(r);
    consumer_wake(c);
    run_go_on(r);
}

static void conclude(struct run *r) {
    struct consumer *c = r->consumer;
    int64_t now_ms = clock_steady_ms();
    bool has_more = r->outcome.taken_count >= r->poll.count_max || r->outcome.has_more;
    bool was_in_vain = r->poll.was_proposed && r->outcome.taken_count == 0 && !has_more;
    c->gathering_max = has_more ? c->gathering_max + 1 : (c->gathering_max + 1) / 2;
    c->not_before_ms = was_in_vain && r->waits ? now_ms + RETRY_MS : 0;
    if (has_more)
        log_reader_rest(&c->reader);
    else
        log_reader_release(&c->reader);
    /* A wait ends early when this node is on its way out, which may be before it is retired. */
    if (r->poll.is_called_off && !r->poll.was_proposed && now_ms < r->poll.end_ms) {
        c->resume_ms = MAX(c->resume_ms, now_ms + RETRY_MS);
        give_back(r);
    }
    bool has_room = r->letters->len < c->pipeline.batch_size && r->bytes < GATHERED_BYTES_MAX;
    bool is_in_window = r->poll.was_proposed && now_ms < r->window_end_ms;
    if (r->letters->len > 0 && has_room && !r->is_cut_off && !c->is_retired && has_its_source(r) &&
        (is_in_window || (has_more && now_ms < r->window_end_ms + SECOND_MS / 2)))
        run_receive(r);
    else
        end_gathering(r);
}

/* If one is not carried, its claim lapses, and a later receive finds it. */
static void carry_dead_letters(struct proposal *proposal) {
    struct run *r = CONTAINER_OF(proposal, struct run, proposal);
    struct consumer *c = r->consumer;
    const struct target_context *context = &c->works->context->targets;
    struct dead_letter_haul haul = {context->catalog, context->hash_key, c->works->ids, c->source,
                                    &r->outcome};
    if (!proposal->outcome.error.code && has_its_source(r) &&
        cargo_write_dead_letters(&haul, &r->carried, &proposal->command))
        run_propose(r, carry_dead_letters);
    else
        conclude(r);
}

static void read_letter(struct run *r, struct letter *letter, const struct taken *taken) {
    struct consumer *c = r->consumer;
    struct target_context *context = &c->works->context->targets;
    struct message message;
    struct error error;
    int result = message_fetch(&c->reader, taken->place, &message, &error);
    if (result < 0) {
        /* Later ones may be of its group. */
        r->is_cut_off = true;
        if (result == -ERANGE || result == -ENOKEY)
            return;
        log_error("queue %.*s: %s", SLICE_ARGS(c->source->record.name), error.text);
        run_fail_letter(r, letter, "Batch", &unreadable);
        return;
    }
    struct message_viewer viewer = {c->source, NULL, c->works->ids, &r->arena, &context->scratch};
    letter_read_message(letter, &viewer, &message, taken, context->hash_key);
    run_count_bytes(r, letter->input.payload.size);
    enum verdict verdict = pipeline_filter(&c->pipeline, letter->input.json);
    letter->fate = verdict == VERDICT_YES ? LETTER_OWED : LETTER_FILTERED;
    letter->note = verdict == VERDICT_YES ? pipeline_note(&c->pipeline) : LEDGER_FILTERED;
    if (verdict == VERDICT_UNDECIDED || (verdict == VERDICT_NO && letter->is_too_deep))
        run_fail_letter(r, letter, "Filter", &undecided);
}

/* A receive must not give a run its own messages again, nor hand them to another at once. */
static int64_t visibility_s_of(const struct consumer *c) {
    int64_t own_s = MAX(c->source->record.queue.settings.visibility_s.value, 1);
    return MIN(own_s + c->pipeline.window_ms / SECOND_MS, VISIBILITY_SECONDS_MAX);
}

/* The source is checked again, since a grant may have been taken back while the receive waited. */
static void on_received(struct proposal *proposal) {
    struct run *r = CONTAINER_OF(proposal, struct run, proposal);
    struct consumer *c = r->consumer;
    if (proposal->outcome.error.code) {
        consumer_back_off(c, 0);
        end_gathering(r);
        return;
    }
    r->is_cut_off = c->is_retired || !consumer_check_source(c) || !has_its_source(r);
    if (r->letters->len == 0 && !r->is_cut_off) {
        r->window_end_ms = clock_steady_ms() + c->pipeline.window_ms;
        r->expiry_ms = clock_steady_ms() + visibility_s_of(c) * SECOND_MS;
    }
    for (size_t i = 0; i < r->outcome.taken_count; i++) {
        const struct taken *taken = &r->taken[i];
        struct letter letter = {.fate = LETTER_HELD, .claim = {taken->id, r->outcome.receipt, 0}};
        if (taken->is_claimed)
            continue;
        /* Its target may hang, so a pipe holds no more than it leaves for the others. */
        r->is_cut_off |= c->held_bytes >= budget_left(BUDGET_PIPES);
        if (!r->is_cut_off)
            read_letter(r, &letter, taken);
        g_array_append_val(r->letters, letter);
    }
    carry_dead_letters(proposal);
}

void run_receive(struct run *r) {
    struct consumer *c = r->consumer;
    bool is_first = r->letters->len == 0;
    bool waits = is_first ? r->waits : clock_steady_ms() < r->window_end_ms;
    int64_t visibility_s = visibility_s_of(c);
    /* A timeout of its own follows from the queue's, which may change while it waits. */
    bool is_own_timeout = visibility_s != c->source->record.queue.settings.visibility_s.value;
    int64_t end_ms = is_own_timeout ? clock_steady_ms() + WAIT_SECONDS_MAX * SECOND_MS : NEVER;
    r->outcome = (struct queue_outcome){.taken = r->taken};
    r->carried = 0;
    r->poll = (struct poll){
        .queue = r->queue,
        .count_max = MIN(c->pipeline.batch_size - r->letters->len, QUEUE_BATCH_MAX),
        .not_before_ms = waits ? c->not_before_ms : 0,
        .end_ms = is_first ? end_ms : r->window_end_ms,
        .is_called_off = waits ? &c->is_retired : NULL,
    };
    command_write(&r->proposal.command, COMMAND_RECEIVE,
                  &(struct receive_command){.queue = r->queue,
                                            .count_max = r->poll.count_max,
                                            .visibility_s = {is_own_timeout, visibility_s},
                                            .leases_max = leases_allowed()});
    r->proposal.on_done = on_received;
    committer_poll(c->works->context->committer, &r->proposal, &r->poll);
}
