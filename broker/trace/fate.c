#include "broker/trace/fate.h"

#include "broker/delivery/subscription.h"
#include "broker/state/hand_over.h"
#include "broker/targets/target.h"

#define OUTCOME_UNKNOWN "accepted, outcome unknown"

struct slice fate_state_name(enum fate_state state) {
#define X(name) #name,
    static const char *const names[] = {FATE_STATES(X)};
#undef X
    return slice_from_string(names[state]);
}

static const char *find_why_not_offered(const struct dossier *d, const struct event *event,
                                        const struct filter_configuration *filters) {
    const struct subscriber_record *s = &d->subscriber->record.subscriber;
    if (s->part.role == RESOURCE_REPLAY && !part_wants(s, event))
        return "the event is outside the replay";
    if (!d->passage.is_offered)
        return s->first_offset == s->live_offset ? "it was created after the event came"
                                                 : "it starts at a later event";
    if (event->record->time_ms > number_or(s->definition.point_in_time.end_ms, INT64_MAX))
        return "the event came after its EndPoint";
    if (filters->set && filters->filters.count == 0)
        return "it was disabled when the event came";
    if (!s->part.set || part_wants(s, event))
        return NULL;
    return event->history.replay_name.size == 0 ? "the event is a tick of another rule's schedule"
           : s->part.role == RESOURCE_ARCHIVE   ? "a replayed event is not archived again"
                                                : "the event was replayed for other rules";
}

/* NULL if the verdict needs no filter. */
static struct filter_set *begin_judging(struct dossier *d, const struct event *event) {
    struct filter_version version =
        subscriber_version_at(&d->subscriber->record.subscriber, event->record->offset);
    d->is_judged = true;
    d->verdict = VERDICT_YES;
    d->why_not_offered = find_why_not_offered(d, event, &version.filters);
    if (d->why_not_offered || !version.filters.set || d->failure.set || d->entries)
        return NULL;
    struct filter_set *set = NULL;
    struct error error;
    d->verdict =
        filter_set_compile(&version.filters, &set, &error) < 0 ? VERDICT_UNDECIDED : VERDICT_NO;
    return set;
}

void dossiers_judge(struct dossier *const *dossiers, size_t count, const struct event *event,
                    const struct event_view *view) {
    ASSERT(count <= JUDGED_AT_ONCE_MAX);
    struct filter_set *sets[JUDGED_AT_ONCE_MAX];
    struct filter_entry *entries[JUDGED_AT_ONCE_MAX];
    struct filter_index *index = filter_index_new();
    for (size_t i = 0; i < count; i++) {
        struct dossier *d = dossiers[i];
        sets[i] = begin_judging(d, event);
        entries[i] = sets[i] ? filter_index_add(index, sets[i],
                                                d->subscriber->record.subscriber.live_offset, d)
                             : NULL;
    }
    g_autoptr(GPtrArray) matched = g_ptr_array_new();
    g_autoptr(GPtrArray) undecided = g_ptr_array_new();
    filter_index_match(index, event, view, matched, undecided);
    for (guint i = 0; i < matched->len; i++)
        ((struct dossier *)matched->pdata[i])->verdict = VERDICT_YES;
    for (guint i = 0; i < undecided->len; i++)
        ((struct dossier *)undecided->pdata[i])->verdict = VERDICT_UNDECIDED;
    for (size_t i = 0; i < count; i++) {
        if (entries[i])
            filter_index_remove(index, entries[i]);
        filter_set_free(sets[i]);
    }
    filter_index_free(index);
}

static struct finding finding_of(enum fate_state state, const char *detail) {
    return (struct finding){state, .view = {.set = true, .detail = slice_from_string(detail)}};
}

struct finding finding_of_entry(const struct ledger_entry *entry, struct arena *arena) {
    static const struct {
        enum fate_state state;
        const char *detail;
    } meanings[] = {
        [LEDGER_HANDED_OVER] = {TRACED_FORWARDED, NULL},
        [LEDGER_DUPLICATE] = {TRACED_DUPLICATE, "the target had one with its deduplication id"},
        [LEDGER_DEAD_LETTERED] = {TRACED_DEAD_LETTERED, NULL},
        [LEDGER_MOVED] = {TRACED_FORWARDED, NULL},
        [LEDGER_REDRIVEN] = {TRACED_REDRIVEN, "delivered from the failure list"},
        [LEDGER_RECOVERED] = {TRACED_DELIVERED, "after a time on the failure list"},
        [LEDGER_DISCARDED] = {TRACED_DISCARDED, "taken off the failure list, undelivered"},
        [LEDGER_ABANDONED] = {TRACED_ABANDONED, "on the failure list when that was deleted"},
        [LEDGER_FILTERED] = {TRACED_FILTERED_OUT, "a pipe deletes what its filters do not match"},
        [LEDGER_PIPED] = {TRACED_DELIVERED, NULL},
        [LEDGER_ACCEPTED] = {TRACED_ACCEPTED, OUTCOME_UNKNOWN},
        [LEDGER_ENRICHED] = {TRACED_ACCEPTED,
                             "by the enrichment, whose results cannot be followed"},
    };
    struct finding f = finding_of(meanings[entry->kind].state, meanings[entry->kind].detail);
    f.view.time_ms = NUMBER(entry->time_ms);
    f.view.attempts = (struct number){entry->attempts > 0, (int64_t)entry->attempts};
    f.view.error_code = arena_copy(arena, slice_unless_empty(slice_from_string(entry->code)));
    f.to_log = entry->to_log;
    f.to_offset = entry->to_offset;
    return f;
}

struct concluding {
    const struct dossier *dossier;
    const struct subscriber_record *record;
    uint64_t offset;
    struct arena *arena;
    GArray *findings;
};

static struct slice kind_of(const struct part_record *part) {
    switch (part->set ? part->role : RESOURCE_SUBSCRIBER) {
    case RESOURCE_SUBSCRIBER:
        return SLICE("SUBSCRIBER");
    case RESOURCE_RULE:
        return SLICE("RULE");
    case RESOURCE_ARCHIVE:
        return SLICE("ARCHIVE");
    case RESOURCE_REPLAY:
        return SLICE("REPLAY");
    default:
        return SLICE("SOURCE");
    }
}

/* A target that may hide the outcome makes a delivery worth less. */
static void qualify(const struct concluding *c, struct finding *f) {
    if (f->state != TRACED_DELIVERED && f->state != TRACED_REDRIVEN)
        return;
    if (target_hides_outcome(c->record) || c->offset < c->record->hidden_outcome_offset) {
        f->view.detail = f->state == TRACED_REDRIVEN ? SLICE("redriven and " OUTCOME_UNKNOWN)
                                                     : SLICE(OUTCOME_UNKNOWN);
        f->state = TRACED_ACCEPTED;
    }
}

/* Only the present target is on record, and an event from before it may have met another. */
static void name_target(const struct concluding *c, struct finding *f) {
    if (c->offset >= c->record->target_offset) {
        f->view.target_arn = c->record->definition.invoke.target_arn;
        return;
    }
    if (f->state == TRACED_FILTERED_OUT || f->state == TRACED_NOT_OFFERED)
        return;
    f->view.detail = arena_printf(c->arena, "%.*s%sits target has changed since the event came",
                                  SLICE_ARGS(slice_or(f->view.detail, SLICE(""))),
                                  f->view.detail.data ? "; " : "");
}

static void add(const struct concluding *c, struct finding f) {
    const struct dossier *d = c->dossier;
    const struct resource_record *record = &d->subscriber->record;
    bool stands_for_owner = c->record->part.set && c->record->part.role != RESOURCE_RULE;
    f.order = c->findings->len;
    f.view.kind = kind_of(&c->record->part);
    f.view.arn = stands_for_owner ? part_owner_of(record->arn) : record->arn;
    f.view.name = stands_for_owner ? part_owner_of(record->name) : record->name;
    /* A replay's reader goes when it is done, and the replay stays. */
    f.view.is_deleted = (struct number){d->departed_ms && !c->record->part.replay.set, true};
    f.subscriber = d->is_own ? d->subscriber : NULL;
    qualify(c, &f);
    if (d->is_own && !f.to_log)
        name_target(c, &f);
    g_array_append_val(c->findings, f);
}

/* The epochs whose outcome it accounts for. */
static uint64_t epochs_of(const struct concluding *c, const struct ledger_entry *entry) {
    bool is_hand_over = entry->kind == LEDGER_HANDED_OVER || entry->kind == LEDGER_DUPLICATE;
    return entry->epochs
               ?: passage_epochs_between(c->record, is_hand_over ? entry->time_ms : 0,
                                         entry->time_ms);
}

/* Returns the last that counts, or NULL. */
static const struct ledger_entry *add_entries(const struct concluding *c, uint64_t *told_epochs) {
    const struct ledger_entry *last = NULL;
    for (const struct ledger_found *found = c->dossier->entries;
         found && found->entry.time_ms <= c->dossier->stamp_ms; found = found->next) {
        const struct ledger_entry *entry = &found->entry;
        bool is_told = entry->kind == LEDGER_RECOVERED && last && last->to_log &&
                       last->time_ms == entry->time_ms;
        if (!is_told)
            add(c, finding_of_entry(entry, c->arena));
        *told_epochs |= epochs_of(c, entry);
        last = entry;
    }
    return last;
}

static void add_failure(const struct concluding *c, const struct failure *failure) {
    struct finding f =
        failure->state == FAILURE_RETRYING    ? finding_of(TRACED_RETRYING, "on the failure list")
        : failure->state == FAILURE_REDRIVING ? finding_of(TRACED_REDRIVING, NULL)
        : failure->awaits_queue ? finding_of(TRACED_FAILED, "on its way to the dead-letter queue")
                                : finding_of(TRACED_FAILED, "on the failure list");
    f.is_owed = failure->state == FAILURE_RETRYING;
    f.view.time_ms = NUMBER(failure->time_ms);
    f.view.attempts = NUMBER((int64_t)failure->attempts);
    f.view.error_code = failure->code;
    f.failure = failure;
    add(c, f);
}

static struct finding find_settled(const struct concluding *c) {
    if (c->dossier->may_have_failed)
        return finding_of(TRACED_UNKNOWN, "it was deleted with more failures than are remembered");
    if (c->dossier->verdict == VERDICT_UNDECIDED)
        return finding_of(TRACED_UNKNOWN, "its filter cannot be decided for this event");
    if (subscriber_target_type(c->record)->write && c->offset >= c->record->target_offset)
        return finding_of(TRACED_UNKNOWN, "it has passed the event, but no copy is on record");
    return finding_of(TRACED_DELIVERED, NULL);
}

static struct finding find_owed(const struct dossier *d) {
    struct finding f =
        d->departed_ms
            ? finding_of(TRACED_ABANDONED, "it was deleted before any delivery was recorded")
        : d->passage.attempts > 0 ? finding_of(TRACED_RETRYING, NULL)
                                  : finding_of(TRACED_WAITING, NULL);
    f.is_owed = !d->departed_ms;
    f.view.time_ms = (struct number){d->departed_ms != 0, d->departed_ms};
    f.view.attempts = (struct number){d->passage.attempts > 0, d->passage.attempts};
    return f;
}

static void add_course(const struct concluding *c) {
    const struct dossier *d = c->dossier;
    const struct passage *p = &d->passage;
    guint first = c->findings->len;
    uint64_t told_epochs = d->failure.set ? failure_epochs(&d->failure) : 0;
    const struct ledger_entry *last = add_entries(c, &told_epochs);
    if (d->failure.set)
        add_failure(c, &d->failure);
    bool is_settled = p->settled_epochs & ~told_epochs;
    if (is_settled)
        add(c, find_settled(c));
    if (p->is_owed && d->failure.state != FAILURE_RETRYING &&
        (!last || last->kind != LEDGER_ABANDONED))
        add(c, find_owed(d));
    if (c->findings->len > first && (is_settled || !(p->doubted_epochs & ~told_epochs)))
        return;
    struct finding f =
        p->is_in_doubt || !p->jumped_ms
            ? finding_of(TRACED_UNKNOWN, "it has been moved, and where it stood is not remembered")
            : finding_of(TRACED_SKIPPED, "a seek, or a resume at the end, passed the event before "
                                         "any delivery was recorded");
    f.view.time_ms = (struct number){f.state == TRACED_SKIPPED, p->jumped_ms};
    add(c, f);
}

void dossier_conclude(const struct dossier *d, uint64_t offset, struct arena *arena,
                      GArray *findings) {
    struct concluding c = {d, &d->subscriber->record.subscriber, offset, arena, findings};
    if (d->why_not_offered) {
        if (d->is_own && !c.record->part.replay.set && (d->passage.is_offered || !d->departed_ms))
            add(&c, finding_of(TRACED_NOT_OFFERED, d->why_not_offered));
    } else if (d->verdict == VERDICT_NO) {
        add(&c, finding_of(TRACED_FILTERED_OUT, NULL));
    } else if (!d->is_own) {
        add(&c, finding_of(TRACED_UNKNOWN, "it matched, and only its own account can see more"));
    } else {
        add_course(&c);
    }
}
