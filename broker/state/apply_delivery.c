/* Recording what has become of a subscriber's events. */
#include "broker/state/apply.h"
#include "broker/state/failure_list.h"
#include "broker/state/ledger.h"

#define REVIEW_ROWS_MAX 4096

static void note_delivered(struct ledger_writer *ledger, const struct resource *subscriber,
                           uint64_t offset) {
    struct failure old;
    if (!failure_list_find(ledger->state, subscriber, offset, &old))
        return;
    enum ledger_kind kind = old.state == FAILURE_REDRIVING ? LEDGER_REDRIVEN : LEDGER_RECOVERED;
    ledger_note_failure(ledger, subscriber, &old, (struct ledger_entry){.kind = kind});
}

static struct failure with_earlier_epochs(struct state *s, const struct resource *subscriber,
                                          struct failure failure) {
    struct failure old;
    if (subscriber->record.subscriber.epoch > 0 &&
        failure_list_find(s, subscriber, failure.offset, &old))
        failure.epochs = NUMBER((int64_t)(failure_epochs(&failure) | failure_epochs(&old)));
    return failure;
}

void note_loss(struct state *s, const struct resource *subscriber) {
    struct resource_record record = subscriber->record;
    record.subscriber.lost_ms = NUMBER(s->stamp_ms);
    resource_unref(state_replace(s, subscriber, &record, false));
}

void apply_progress(struct state *s, const struct progress_command *progress) {
    g_autoptr(Resource) r = catalog_find_number(s->catalog, progress->subscriber);
    if (!r || !r->log)
        return; /* It was deleted or revoked meanwhile. */
    const struct failure *failures = progress->failures.items;
    struct subscriber_debt *debt = state_debt(s, r);
    AUTO_LEDGER ledger = ledger_of_subscriber(s, r);
    for (size_t i = 0; i < progress->failures.count; i++) {
        if (failures[i].state == FAILURE_CLEARED)
            note_delivered(&ledger, r, failures[i].offset);
        struct failure failure = with_earlier_epochs(s, r, failures[i]);
        failure_list_set(s, r, &failure);
        if (!failures[i].awaits_queue)
            continue;
        debt->first_dead_letter_offset = MIN(debt->first_dead_letter_offset, failures[i].offset);
        debt->first_new_letter_offset = MIN(debt->first_new_letter_offset, failures[i].offset);
    }
    if (progress->failures.count > 0) {
        failure_list_settle(s, r);
        state_note_dead_letters(s, r);
    }

    debt->latest_time = MAX(debt->latest_time, progress->latest_time);
    debt->has_matched |= progress->has_matched;
    bool is_current = progress->epoch == r->record.subscriber.epoch;
    if (is_current)
        debt->owed_offset = progress->owed_offset;
    state_save_progress(s, r, is_current ? progress->cursor : (struct slice){0});
    if (progress->has_lost.value)
        note_loss(s, r);
}

int apply_forward(struct state *s, const struct publish_parts *publish,
                  const struct progress_command *progress, struct outcome *outcome) {
    g_autoptr(Resource) r = catalog_find_number(s->catalog, progress->subscriber);
    if (!r || !r->log || progress->epoch != r->record.subscriber.epoch)
        return error_set(&outcome->error, FAULT_THROTTLING, "The subscriber has moved meanwhile");
    const struct resource *bus = state_find_bus(s, r->record.subscriber.bus)->resource;
    int result = apply_hand_over(s, publish, bus, r->record.number, progress->forwarded, outcome);
    if (result == 0)
        apply_progress(s, progress);
    return result;
}

struct review {
    struct ledger_writer *ledger;
    const struct resource *subscriber;
    bool discards;
    uint64_t count;
    uint64_t first_offset;
    uint64_t end_offset;
};

static bool review_failure(void *context, const struct failure *failure) {
    struct review *r = context;
    if (r->discards && failure->state != FAILURE_FAILED)
        return true;
    r->count++;
    r->first_offset = MIN(r->first_offset, failure->offset);
    r->end_offset = MAX(r->end_offset, failure->offset + 1);
    if (failure->state == FAILURE_FAILED) {
        struct failure changed = *failure;
        changed.state = r->discards ? FAILURE_CLEARED : FAILURE_REDRIVING;
        if (r->discards)
            ledger_note_failure(r->ledger, r->subscriber, failure,
                                (struct ledger_entry){.kind = LEDGER_DISCARDED});
        failure_list_set(r->ledger->state, r->subscriber, &changed);
    }
    return true;
}

int apply_review(struct state *s, const struct review_command *command, struct outcome *outcome) {
    g_autoptr(Resource) r = catalog_find_arn(s->catalog, command->arn);
    outcome->offset = OFFSET_NONE;
    if (!r)
        return resource_not_found(command->arn, &outcome->error);
    if (!r->log)
        return resource_is_revoked(r, &outcome->error);
    const uint64_t *offsets = command->offsets.items;
    for (size_t i = 0; i < command->offsets.count; i++) {
        if (!failure_list_find(s, r, offsets[i], &(struct failure){0})) {
            outcome->offset = offsets[i];
            return error_set(&outcome->error, FAULT_NOT_FOUND, "An event is not on the list");
        }
    }

    AUTO_LEDGER ledger = ledger_of_subscriber(s, r);
    struct review review = {&ledger, r, command->discards, 0, OFFSET_NONE, 0};
    for (size_t i = 0; i < command->offsets.count; i++)
        failure_list_walk(s, r, offsets[i], offsets[i] + 1, 1, review_failure, &review);
    outcome->offset = failure_list_walk(s, r, command->first_offset, command->end_offset,
                                        REVIEW_ROWS_MAX, review_failure, &review);
    outcome->count = review.count;
    if (review.count == 0)
        return 0;
    failure_list_settle(s, r);
    state_save_progress(s, r, (struct slice){0});
    if (!review.discards && s->observer.redrive)
        s->observer.redrive(s->observer.context, r, review.first_offset, review.end_offset);
    return 0;
}
