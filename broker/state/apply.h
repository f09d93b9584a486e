/* The parts of state_apply(), for the files of this folder. */
#pragma once

#include "broker/state/queue.h"

int apply_create(struct state *s, struct resource_record *record, struct outcome *outcome);
int apply_change(struct state *s, const struct change_command *change, struct outcome *outcome);
int apply_contract(struct state *s, const struct resource *bus,
                   const struct contract_change *change, struct outcome *outcome);
int apply_define(struct state *s, struct define_command *define, struct outcome *outcome);
int apply_delete(struct state *s, struct slice arn, struct outcome *outcome);
int apply_publish(struct state *s, const struct publish_parts *parts, struct outcome *outcome);
/* A publish of copies, which the ledger of `from` notes. `offsets` has one for each item, or none.
 */
int apply_hand_over(struct state *s, const struct publish_parts *parts, const struct resource *from,
                    uint64_t carrier, struct list offsets, struct outcome *outcome);
/* Retention has just taken events that it was owed, or that were on its failure list. */
void note_loss(struct state *s, const struct resource *subscriber);
void apply_progress(struct state *s, const struct progress_command *progress);
int apply_forward(struct state *s, const struct publish_parts *publish,
                  const struct progress_command *progress, struct outcome *outcome);
int apply_review(struct state *s, const struct review_command *command, struct outcome *outcome);
void apply_expire(struct state *s, const struct expire_command *expire);
int apply_receive(struct state *s, const struct receive_command *receive, struct outcome *outcome);
int apply_settle(struct state *s, const struct settle_command *settle, struct outcome *outcome);
int apply_transfer(struct state *s, const struct publish_parts *publish,
                   const struct transfer_command *transfer, struct outcome *outcome);
int apply_tend(struct state *s, const struct tend_command *tend, struct outcome *outcome);
int apply_carry(struct state *s, const struct publish_parts *parts,
                const struct carry_command *carry, struct outcome *outcome);
int apply_enrol(struct state *s, const struct enrol_command *enrol, struct outcome *outcome);

/* The first creates it if need be, and must come before the second. `result` may be NULL. */
void state_open_audit_log(struct state *s);
void apply_audit_records(struct state *s, struct list records, const struct resource *result);

/* A publish's bodies on their way into a log. */
struct bodies {
    struct slice rest; /* Still sealed if `veil` is set. */
    const struct slice *veil;
    struct buffer opened;
};

static inline void bodies_free(struct bodies *bodies) {
    buffer_free(&bodies->opened);
}
#define AUTO_BODIES __attribute__((cleanup(bodies_free))) struct bodies

/* It borrows from `parts`. `to` may be NULL if the bodies will not be stored. Fails with ESTALE if
 * the log has got a new data key since they were sealed. */
MUST_USE int bodies_open(struct bodies *ret, const struct publish_parts *parts,
                         const struct bus_state *to, struct outcome *outcome);

/* Stores the record, and returns it as a version that is not in the catalog yet. */
struct resource *state_save(struct state *s, const struct resource_record *record);

/* Its halves: the first appends to `row`. The second gives NULL if that cannot be read. */
struct resource *state_seal_resource(const struct state *s, const struct resource_record *record,
                                     struct buffer *row);
struct resource *state_open_resource(const struct state *s, uint64_t number, struct slice row);

/* These store a resource, put it in the catalog and return a reference. Neither can fail. */
struct resource *state_create_subscriber(struct state *s, struct resource_record *record);
struct resource *state_replace(struct state *s, const struct resource *old,
                               const struct resource_record *record, bool affects_delivery);

/* Deletes it with its parts. Nothing may be reading its log. */
void state_remove(struct state *s, struct resource *r);
void remove_parts(struct state *s, const struct resource *owner);
void remove_bindings(struct state *s, const struct resource *bus);

/* These ask whether there is room for `count` more. */
MUST_USE int check_resource_quota(struct state *s, struct slice account_id, size_t count,
                                  struct error *error);
MUST_USE int check_subscriber_room(struct state *s, const struct subscriber_record *subscriber,
                                   size_t count, struct error *error);

/* The last check of a new resource that has no log and reads none. */
MUST_USE int admit_classic(struct state *s, const struct resource_record *record,
                           struct error *error);

/* Before a classic bus or an archive is deleted: refuses, or ends all that reads its log. */
MUST_USE int release_classic_log(struct state *s, const struct bus_state *bus, struct error *error);

/* Fails with FAULT_IN_USE. One that is revoked does not count. */
MUST_USE int check_bus_has_no_source(struct state *s, const struct resource *bus,
                                     struct error *error);
void revoke_source(struct state *s, const struct resource *source);

/* Root can use a partner's names too, and a source's ARN has no account. */
MUST_USE int check_partner_source_is_new(struct state *s, const struct resource_record *record,
                                         struct error *error);

/* Creates the bus that the new event source in `outcome` manages, and gives `bus` its number. If
 * that fails, the source is removed again. */
MUST_USE int add_managed_bus(struct state *s, struct resource_record *bus, struct outcome *outcome);

/* Changes the bus that an event source manages. It leaves no resource in `outcome`. */
MUST_USE int apply_bus_change(struct state *s, const struct change_command *change,
                              struct outcome *outcome);

/* With the bus that it manages. But one that rules or an archive need, or whose events it may not
 * all have forwarded, is left as its account's own. */
void remove_source(struct state *s, struct resource *source);

/* Gives the new `record` of the part `old` those filters, from its bus's end on. */
MUST_USE int part_change_filters(const struct resource *old, struct subscriber_record *record,
                                 const struct filter_configuration *filters, struct arena *arena,
                                 struct error *error);

/* These work out a new record, which borrows from the other arguments. */
void change_principal(struct resource_record *record, const struct principal_change *change,
                      int64_t now_ms);
void change_policy(struct bus_record *bus, const struct policy_change *change, struct arena *arena);

/* To follow a change of the subscriber's `first_dead_letter_offset`, or its removal. */
void state_note_dead_letters(struct state *s, const struct resource *subscriber);

/* Works out the new `record` of a queue. It borrows from the other arguments. */
MUST_USE int change_queue(struct queue *q, struct resource_record *record,
                          const struct change_command *change, struct arena *arena,
                          struct error *error);

/* Tells the observer of a pipe's new definition, or of its end. Any other resource is ignored. */
void state_note_pipe(struct state *s, struct resource *r, bool is_deleted);

/* Keeps it if it is about the pipe as that now is. */
void note_pipe_trouble(struct state *s, const struct resource *pipe,
                       const struct pipe_trouble *trouble);

/* Ends the queue's running move task. */
void complete_move_task(struct queue *q);

/* Puts a new or loaded resource in the catalog and sets up what runs for it. */
void state_add_root(struct state *s, const struct founding *founding);
void state_add_bus(struct state *s, struct resource *resource, const struct bus_row *row);
void state_add_subscriber(struct state *s, struct resource *subscriber,
                          const struct subscriber_debt *debt);

/* Stores the subscriber's debt, with `cursor` or, if that is absent, the one it has. */
void state_save_progress(struct state *s, const struct resource *subscriber, struct slice cursor);

/* Works out the new `record` of the subscriber `old`. It borrows from the other arguments. */
MUST_USE int change_subscriber(struct state *s, const struct resource *old,
                               struct subscriber_record *record,
                               const struct change_command *change, struct arena *arena,
                               struct error *error);
