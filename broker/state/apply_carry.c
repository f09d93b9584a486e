/* A carry adds to a queue what someone has read elsewhere, and in the same step takes it from
 * there. */
#include "broker/state/apply.h"
#include "broker/state/failure_list.h"
#include "broker/state/ledger.h"

struct carrying {
    struct state *state;
    const struct carry_command *command;
    struct queue *to; /* NULL if it is gone. */
    struct queue *from;
    struct resource *subscriber;
    struct ledger_writer *ledger;
    bool is_called_off;
};

static void take_in(struct carrying *c, const struct publish_item *item,
                    const struct record *record) {
    queue_add(c->to, item, record);
    c->to->bus->intake.events++;
    c->to->bus->intake.bytes += record->body.size;
}

static void carry_message(struct carrying *c, struct claim claim, const struct publish_item *item,
                          const struct record *record) {
    struct lease *lease = lease_find(c->from, claim.id);
    if (!lease || lease->row.receipt != claim.receipt)
        return;
    if (c->is_called_off || !c->to || item->flags & ITEM_REFUSED) {
        lease_begin_change(c->from, lease);
        lease->row.visible_ms = c->state->stamp_ms;
        lease_end_change(c->from, lease);
        return;
    }
    ledger_note(c->ledger, (struct ledger_entry){
                               .kind = c->command->task ? LEDGER_MOVED : LEDGER_DEAD_LETTERED,
                               .offset = claim.id,
                               .to_log = queue_log(c->to)->bus,
                               .to_offset = record->offset,
                               .attempts = lease->row.receive_count,
                           });
    queue_forget(c->from, lease);
    take_in(c, item, record);
    c->from->totals.task_moved_count += c->command->task != 0;
}

static void carry_failure(struct carrying *c, struct claim claim, const struct publish_item *item,
                          const struct record *record) {
    struct failure failure;
    if (!failure_list_find(c->state, c->subscriber, claim.id, &failure) ||
        failure.state != FAILURE_FAILED || !failure.awaits_queue)
        return;
    failure.awaits_queue = false;
    if (c->to && !(item->flags & ITEM_REFUSED)) {
        take_in(c, item, record);
        ledger_note_failure(c->ledger, c->subscriber, &failure,
                            (struct ledger_entry){.kind = LEDGER_DEAD_LETTERED,
                                                  .to_log = queue_log(c->to)->bus,
                                                  .to_offset = record->offset});
        failure.state = FAILURE_CLEARED;
    }
    failure_list_set(c->state, c->subscriber, &failure);
}

static void carry_items(struct carrying *c, const struct publish_parts *parts,
                        struct bodies *bodies) {
    struct record record = {
        .time_ms = c->state->stamp_ms, .publisher = parts->publisher, .veil = bodies->veil};
    for (size_t i = 0; i < parts->header->item_count; i++) {
        const struct publish_item *item = &parts->items[i];
        struct claim claim = claim_at(c->command->claims, i);
        record.offset = c->to ? bus_log_next_offset(queue_log(c->to)) : 0;
        record.body = slice_take(&bodies->rest, item->body_bytes);
        if (c->subscriber)
            carry_failure(c, claim, item, &record);
        else if (c->command->cargo == CARGO_MESSAGES)
            carry_message(c, claim, item, &record);
        else if (place_is_alive(c->from, claim.receipt))
            place_move(c->from, claim.id, claim.receipt, &record);
    }
    if (c->to) {
        bus_log_publish(queue_log(c->to));
        queue_stir(c->to);
    }
}

static void finish_failures(const struct carrying *c) {
    struct subscriber_debt *debt = state_debt(c->state, c->subscriber);
    /* The search may have missed any that came after the carry before it. */
    if (debt->carry_count++ == c->command->carry_count)
        debt->first_dead_letter_offset = MIN(c->command->end_offset, debt->first_new_letter_offset);
    debt->first_new_letter_offset = OFFSET_NONE;
    failure_list_settle(c->state, c->subscriber);
    state_note_dead_letters(c->state, c->subscriber);
    state_save_progress(c->state, c->subscriber, (struct slice){0});
}

int apply_carry(struct state *s, const struct publish_parts *parts,
                const struct carry_command *carry, struct outcome *outcome) {
    g_autoptr(Resource) source = catalog_find_number(s->catalog, carry->source);
    if (!source || !source->log)
        return resource_not_found(SLICE(""), &outcome->error);
    AUTO_BODIES bodies = {0};
    int r = bodies_open(&bodies, parts, state_find_bus(s, parts->header->bus), outcome);
    if (r < 0)
        return r;
    const struct move_task *task = queue_running_task(&source->record.queue);
    AUTO_LEDGER ledger = carry->cargo == CARGO_FAILURES
                             ? ledger_of_subscriber(s, source)
                             : (struct ledger_writer){.state = s, .owner = source};
    struct carrying c = {
        .ledger = &ledger,
        .state = s,
        .command = carry,
        .to = state_find_queue(s, parts->header->bus),
        .from = state_find_queue(s, carry->source),
        .subscriber = carry->cargo == CARGO_FAILURES ? source : NULL,
        .is_called_off = carry->task && (!task || task->number != carry->task),
    };
    ASSERT(c.subscriber || c.from);
    if (carry->cargo == CARGO_COPIES)
        bus_log_break(source->log);
    carry_items(&c, parts, &bodies);
    if (c.subscriber) {
        finish_failures(&c);
        return 0;
    }
    queue_stir(c.from);
    return 0;
}
