/* What can be wrong with an account's resources. No text here quotes an event or a reply, and none
 * tells whether another account's resource exists. */
#include "broker/api/doctor.h"
#include "broker/targets/target.h"

/* deploy/prometheus/alerts.yml has the same bound. */
#define NEAR_RETENTION_PERCENT 75
#define RECENT_MS DAY_MS

#define TEXT(d, ...) arena_printf(&(d)->arena, __VA_ARGS__)

static struct catalog *catalog_of(const struct doctor *d) {
    return d->call->on->api->catalog;
}

static const char *events(struct doctor *d, int64_t count) {
    return doctor_count(d, count, "event", "events");
}

static const char *duration(struct doctor *d, int64_t ms) {
    return ms >= 2 * DAY_MS      ? doctor_count(d, ms / DAY_MS, "day", "days")
           : ms >= 2 * HOUR_MS   ? doctor_count(d, ms / HOUR_MS, "hour", "hours")
           : ms >= 2 * MINUTE_MS ? doctor_count(d, ms / MINUTE_MS, "minute", "minutes")
                                 : doctor_count(d, ms / SECOND_MS, "second", "seconds");
}

/* As a sentence starts with it. */
static const char *title_of(struct doctor *d, const struct resource *r) {
    const char *noun = r->kind == RESOURCE_QUEUE                         ? "Queue"
                       : r->kind == RESOURCE_ARCHIVE                     ? "Archive"
                       : r->kind == RESOURCE_PIPE                        ? "Pipe"
                       : r->kind == RESOURCE_SUBSCRIBER                  ? "Subscriber"
                       : r->record.bus.set                               ? "Bus"
                       : r->record.subscriber.part.role == RESOURCE_RULE ? "Rule target"
                                                                         : "Feed";
    return TEXT(d, "%s %.*s", noun, SLICE_ARGS(r->record.name)).data;
}

static bool is_own(const struct doctor *d, struct slice arn) {
    return slice_equal(arn_account(arn), d->call->account);
}

/* How the command line names a subscriber or part. */
static const char *operands_of(struct doctor *d, const struct reading *r) {
    const struct resource_record *record = &r->resource->record;
    uint64_t role = record->subscriber.part.role;
    if (!r->source || !is_own(d, r->source->record.arn) || (role && role != RESOURCE_RULE))
        return arena_copy(&d->arena, record->arn).data;
    return TEXT(d, "%.*s --bus %.*s", SLICE_ARGS(record->name), SLICE_ARGS(r->source->record.name))
        .data;
}

/* The command that shows how it is doing. */
static struct slice show_status(struct doctor *d, const struct reading *r) {
    const struct resource_record *record = &r->resource->record;
    if (record->pipe.set)
        return TEXT(d, "trestle pipe describe %.*s", SLICE_ARGS(record->name));
    if (record->queue.set)
        return TEXT(d, "trestle queue peek %.*s", SLICE_ARGS(record->name));
    return TEXT(d, "trestle %s lag %s",
                record->subscriber.part.role == RESOURCE_RULE ? "rule" : "subscriber",
                operands_of(d, r));
}

/* The one that shows its target, if the last does not. */
static struct slice show_definition(struct doctor *d, const struct reading *r) {
    if (r->resource->kind == RESOURCE_SUBSCRIBER)
        return TEXT(d, "trestle subscriber describe %s", operands_of(d, r));
    if (r->resource->record.subscriber.part.role == RESOURCE_RULE)
        return TEXT(d, "trestle rule list %s", operands_of(d, r));
    return show_status(d, r);
}

static struct slice show_rule(struct doctor *d, const struct resource_record *rule) {
    return TEXT(d, "trestle rule describe %.*s --bus %.*s", SLICE_ARGS(rule->name),
                SLICE_ARGS(rule->rule.bus_name));
}

/* A classic bus can have the name of an EventBridgeV2 bus. */
static struct slice bus_operand(const struct doctor *d, const struct resource *bus) {
    const struct resource_record *record = &bus->record;
    g_autoptr(Resource) namesake = catalog_find_name(
        catalog_of(d), bus->kind == RESOURCE_BUS ? RESOURCE_CLASSIC_BUS : RESOURCE_BUS,
        record->account, record->name);
    return namesake ? record->arn : record->name;
}

static bool is_missing(const struct doctor *d, struct slice arn) {
    g_autoptr(Resource) r = catalog_find_any_arn(catalog_of(d), arn);
    /* A default bus is made when it is first needed. */
    return !r && is_own(d, arn) &&
           !slice_is(arn_split(arn).resource, "event-bus/" DEFAULT_BUS_NAME);
}

static struct slice create_queue(struct doctor *d, struct slice arn) {
    struct slice name = arn_split(arn).resource;
    return TEXT(d, "trestle queue create %.*s", SLICE_ARGS(name));
}

static void examine_target(struct doctor *d, const struct reading *r, struct slice arn,
                           bool is_remote, bool is_awaited) {
    enum target_kind kind = target_kind_at(arn, is_remote);
    if (kind >= TARGET_BUS && kind <= TARGET_API_DESTINATION && is_missing(d, arn))
        doctor_find(d, FINDING_TARGET_MISSING,
                    kind == TARGET_QUEUE ? create_queue(d, arn) : show_definition(d, r),
                    "%s delivers to %.*s, which does not exist.", title_of(d, r->resource),
                    SLICE_ARGS(arn));
    if ((kind == TARGET_LAMBDA || kind == TARGET_WORKFLOW) && !is_awaited)
        doctor_find(d, FINDING_INVISIBLE_FAILURES, show_definition(d, r),
                    "%s does not wait for %.*s, so an event counts as delivered even if that then "
                    "fails. %s",
                    title_of(d, r->resource), SLICE_ARGS(arn),
                    r->resource->kind == RESOURCE_PART
                        ? "Watch it for failures itself, or put a queue and a pipe between."
                        : "Make its InvocationType REQUEST_RESPONSE.");
}

static struct slice show_failures(struct doctor *d, const struct reading *r) {
    return TEXT(d, "trestle failures %s", operands_of(d, r));
}

static void examine_failures(struct doctor *d, const struct reading *r) {
    int64_t count = r->metrics.failed_events.value;
    int64_t retrying = MIN(r->retrying_count, count);
    if (retrying > 0)
        doctor_find(
            d, FINDING_FAILED_EVENTS, show_status(d, r),
            "%s has %s on its failure list, and is still retrying %s. A FIFO group "
            "waits for such an event. Mend the cause, or give up with 'trestle subscriber skip'.%s",
            title_of(d, r->resource), events(d, count), events(d, retrying),
            retrying < count ? " Redrive or discard the rest." : "");
    else if (count > 0)
        doctor_find(d, FINDING_FAILED_EVENTS, show_failures(d, r),
                    "%s has %s on its failure list. Redrive or discard what is there.",
                    title_of(d, r->resource), events(d, count));
}

static void examine_losses(struct doctor *d, const struct reading *r) {
    struct number lost_ms = r->resource->record.subscriber.lost_ms;
    int64_t quiet_ms = MAX(clock_wall_ms() - lost_ms.value, 0);
    int64_t count = r->metrics.expired_events.value;
    if (count > 0 && lost_ms.set && quiet_ms < RECENT_MS)
        doctor_find(d, FINDING_EXPIRED_EVENTS, show_status(d, r),
                    "%s has lost %s to retention, unread, owed or on its failure list. The last "
                    "went %s ago. To lose no more, keep it caught up and its list empty, or raise "
                    "its bus's retention.",
                    title_of(d, r->resource), events(d, count), duration(d, quiet_ms));
}

static void examine_subscriber(struct doctor *d, const struct reading *r) {
    const struct resource_metrics *m = &r->metrics;
    const struct subscriber_record *record = &r->resource->record.subscriber;
    const struct invoke_configuration *invoke = &record->definition.invoke;
    examine_target(
        d, r, invoke->target_arn, record->is_remote,
        slice_is(slice_or(invoke->lambda.invocation_type, invoke->step_functions.invocation_type),
                 "REQUEST_RESPONSE"));
    if (m->is_target_up.set && !m->is_target_up.value)
        doctor_find(d, FINDING_TARGET_DOWN, show_status(d, r),
                    "%s cannot deliver to %.*s (%.*s), and is %s behind.", title_of(d, r->resource),
                    SLICE_ARGS(m->target_arn), SLICE_ARGS(m->last_error_code),
                    events(d, m->lag_events.value));
    examine_failures(d, r);
    examine_losses(d, r);

    if (m->has_matched.value || r->filtered_count == 0 || !slice_is(m->state, "RUNNING") ||
        (record->part.set && record->part.role != RESOURCE_RULE))
        return;
    g_autoptr(Resource) rule = catalog_find_number(catalog_of(d), record->part.owner);
    if (!rule || rule->record.rule.pattern.data)
        doctor_find(d, FINDING_NEVER_MATCHED,
                    rule ? show_rule(d, &rule->record) : show_definition(d, r),
                    "%s has never matched an event, and has been offered %s. Check its pattern.",
                    title_of(d, r->resource), events(d, (int64_t)r->filtered_count));
}

static void examine_pipe(struct doctor *d, const struct reading *r) {
    const struct pipe_record *pipe = &r->resource->record.pipe;
    const struct pipe_call *target = &pipe_definition(pipe)->stages[PIPE_TARGET];
    examine_target(d, r, target->arn, pipe->is_remote,
                   !slice_is(slice_or(target->parameters.lambda.invocation_type,
                                      target->parameters.workflow.invocation_type),
                             "FIRE_AND_FORGET"));
    if (!r->metrics.is_target_up.value)
        doctor_find(d, FINDING_PIPE_FAILING, show_status(d, r), "%s is failing: %.*s",
                    title_of(d, r->resource), SLICE_ARGS(pipe->trouble.reason));
}

static void examine_census(struct doctor *d, const struct reading *r,
                           const struct census_count *count, enum finding_code code,
                           const char *command, const char *what) {
    int64_t quiet_ms = MAX(clock_wall_ms() - count->last_ms, 0);
    if (count->retained == 0 || quiet_ms >= RECENT_MS)
        return;
    struct slice operand = bus_operand(d, r->resource);
    doctor_find(d, code, TEXT(d, "trestle %s %.*s", command, SLICE_ARGS(operand)),
                "%s has %s that %s. The last came %s ago.", title_of(d, r->resource),
                events(d, (int64_t)count->retained), what, duration(d, quiet_ms));
}

static void examine_log(struct doctor *d, const struct reading *r) {
    const struct resource_record *record = &r->resource->record;
    if (slice_is(r->metrics.state, "LOCKED"))
        doctor_find(d, FINDING_KEY_MISSING, SLICE("trestle keyring status"),
                    "%s can neither take nor give events, since the broker lacks its master key. "
                    "The operator must put that back.",
                    title_of(d, r->resource));
    examine_census(d, r, &r->unmatched, FINDING_UNMATCHED_EVENTS, "unmatched",
                   "no subscriber or rule matched");
    examine_census(d, r, &r->violations, FINDING_CONTRACT_VIOLATIONS, "contract violations",
                   "broke its contract");
    examine_census(d, r, &r->undiscovered, FINDING_UNDISCOVERED_EVENTS, "schema undiscovered",
                   "a limit kept out of its discovered schemas");
    if (r->metrics.visible.value > 0) {
        struct backlog backlog = {arena_copy(&d->call->arena, record->arn),
                                  r->metrics.visible.value};
        buffer_add(&d->backlogs, slice_make(&backlog, sizeof backlog));
    }
    if (record->bus.archive.is_orphan)
        doctor_find(d, FINDING_ARCHIVE_WITHOUT_BUS,
                    TEXT(d, "trestle archive delete %.*s", SLICE_ARGS(record->name)),
                    "%s still takes up room, though its bus %.*s has been deleted. Delete it, "
                    "unless its events are still wanted.",
                    title_of(d, r->resource), SLICE_ARGS(record->bus.archive.bus_arn));
}

static void examine_rule(struct doctor *d, const struct resource_record *record) {
    g_autoptr(GPtrArray) targets = catalog_list(
        catalog_of(d), &(struct catalog_query){RESOURCE_PART, .parent = record->number}, 1);
    if (targets->len == 0)
        doctor_find(d, FINDING_RULE_WITHOUT_TARGETS, show_rule(d, record),
                    "Rule %.*s has no targets, so what it matches goes nowhere. Give it one, or "
                    "delete it.",
                    SLICE_ARGS(record->name));
}

/* A pipe's lag is its queue's, and a replay is meant to read old events. */
static void examine_age(struct doctor *d, const struct reading *r) {
    const struct resource_record *record = &r->resource->record;
    int64_t age_ms = record->queue.set ? r->metrics.oldest_age_ms.value : r->metrics.lag_ms.value;
    bool is_listed = r->failed_age_ms > age_ms;
    age_ms = MAX(age_ms, r->failed_age_ms);
    if (record->pipe.set || record->subscriber.part.role == RESOURCE_REPLAY ||
        r->retention_ms == 0 || age_ms < r->retention_ms / 100 * NEAR_RETENTION_PERCENT)
        return;
    doctor_find(
        d, FINDING_NEAR_RETENTION, is_listed ? show_failures(d, r) : show_status(d, r),
        record->queue.set ? "%s has a message that is %s old, and drops messages after %s."
        : is_listed
            ? "%s has an event on its failure list that is %s old, and its bus's retention is %s."
            : "%s is still owed an event that is %s old, and its bus's "
              "retention is %s.",
        title_of(d, r->resource), duration(d, age_ms), duration(d, r->retention_ms));
}

void doctor_examine_resource(struct doctor *d, const struct reading *r) {
    const struct resource *resource = r->resource;
    if (resource_was_revoked(resource)) {
        doctor_find(d, FINDING_REVOKED_SUBSCRIBER,
                    TEXT(d, "trestle subscriber delete %s", operands_of(d, r)),
                    "%s gets no events, since the owner of its bus has revoked it.",
                    title_of(d, resource));
        return;
    }
    if (resource->kind == RESOURCE_RULE)
        examine_rule(d, &resource->record);
    else if (resource->kind == RESOURCE_PIPE)
        examine_pipe(d, r);
    else if (resource_owns_log(resource))
        examine_log(d, r);
    else
        examine_subscriber(d, r);
    examine_age(d, r);
    struct slice dead_letters = r->metrics.dead_letter_arn;
    if (dead_letters.data)
        g_hash_table_add(d->dead_letter_arns, g_strndup(dead_letters.data, dead_letters.size));
    if (dead_letters.data && is_missing(d, dead_letters))
        doctor_find(d, FINDING_DEAD_LETTER_QUEUE_MISSING, create_queue(d, dead_letters),
                    "%s has the dead-letter queue %.*s, which does not exist.",
                    title_of(d, resource), SLICE_ARGS(dead_letters));
}

void doctor_examine_backlogs(struct doctor *d) {
    const struct backlog *all = (const void *)d->backlogs.data;
    for (size_t i = 0; i < d->backlogs.size / sizeof *all; i++) {
        if (!g_hash_table_contains(d->dead_letter_arns, all[i].arn.data))
            continue;
        struct slice name = arn_split(all[i].arn).resource;
        d->subject = (struct finding){.arn = all[i].arn};
        doctor_find(d, FINDING_DEAD_LETTERS, TEXT(d, "trestle queue peek %.*s", SLICE_ARGS(name)),
                    "Dead-letter queue %.*s holds %s. Deal with what is there before it expires.",
                    SLICE_ARGS(name), doctor_count(d, all[i].count, "message", "messages"));
    }
}
