/* What apply does for pipes. */
#include "broker/state/apply.h"
#include "broker/state/ledger.h"

void state_note_pipe(struct state *s, struct resource *r, bool is_deleted) {
    if (r->kind == RESOURCE_PIPE && s->observer.pipe_changed)
        s->observer.pipe_changed(s->observer.context, r, is_deleted);
}

void note_pipe_trouble(struct state *s, const struct resource *pipe,
                       const struct pipe_trouble *trouble) {
    struct resource_record record = pipe->record;
    if (trouble->pipe != record.number || trouble->revision != record.pipe.revision)
        return;
    record.pipe.trouble = *trouble;
    resource_unref(state_replace(s, pipe, &record, false));
}

/* The messages leave their queue exactly when what was made of them is published. So each must
 * still be as its receive gave it out, though its visibility timeout may be over. */
static bool claims_hold(const struct queue *q, struct slice claims) {
    for (size_t i = 0; i < claims.size / sizeof(struct claim); i++) {
        struct claim claim = claim_at(claims, i);
        const struct lease *lease = lease_find(q, claim.id);
        if (!lease || lease->row.receipt != claim.receipt)
            return false;
    }
    return true;
}

int apply_transfer(struct state *s, const struct publish_parts *publish,
                   const struct transfer_command *transfer, struct outcome *outcome) {
    struct queue *q = state_find_queue(s, transfer->queue);
    if (!q)
        return resource_not_found(SLICE(""), &outcome->error);
    if (!claims_hold(q, transfer->claims) || !claims_hold(q, transfer->kept))
        return error_set(&outcome->error, FAULT_INVALID_HANDLE,
                         "A message is gone, or has been received again");
    int r =
        apply_hand_over(s, publish, q->bus->resource, transfer->pipe, transfer->copied, outcome);
    if (r < 0)
        return r;
    AUTO_LEDGER ledger = {.state = s, .owner = q->bus->resource};
    for (size_t i = 0; i < transfer->claims.size / sizeof(struct claim); i++) {
        struct lease *lease = lease_find(q, claim_at(transfer->claims, i).id);
        if (!lease)
            continue;
        ledger_note_delete(&ledger, lease, transfer->pipe, note_at(transfer->notes, i));
        queue_forget(q, lease);
    }
    queue_stir(q);
    return 0;
}
