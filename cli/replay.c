/* Starts a replay, and follows it to its end. */
#include "broker/model/archive.h"
#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/progress.h"
#include "cli/references.h"
#include "cli/verb.h"

#define POLL_FIRST_MS 20
#define POLL_MAX_MS 500

const struct kind kind_replay = {"replay", "replay", "REPLAY", &operation_describe_replay,
                                 .arn_member = "ReplayArn"};

/* The destination can only be the archive's bus, and rules are looked for there. */
static int prepare_start(struct invocation *in) {
    struct session *s = &in->session;
    struct replay_view *replay = in->request;
    replay->last_event_ms = NUMBER(number_or(replay->last_event_ms, clock_wall_ms()));
    if (!replay->archive_arn.data || !replay->first_event_ms.set)
        return 0;
    if (replay->first_event_ms.value >= replay->last_event_ms.value)
        usage_error("--from must be before --to, which is now unless it is given");
    struct identity id = {.name = arena_copy(&s->arena, replay->archive_arn).data};
    struct archive_view archive = {0};
    int r = kind_locate(s, &kind_archive, &id) ?: kind_describe(s, &kind_archive, &id, &archive);
    replay->archive_arn = archive.arn;
    replay->destination.set = true;
    replay->destination.arn = archive.bus_arn;
    struct slice *rules = replay->destination.rule_arns.items;
    for (size_t i = 0; r == 0 && i < replay->destination.rule_arns.count; i++)
        r = kind_find_arn(s, &kind_rule, rules[i].data, arena_copy(&s->arena, archive.bus_arn).data,
                          &rules[i]);
    if (!flags_text(&in->flags, "detach").data)
        interrupt_catch();
    return r;
}

/* Its memory does not grow however long the replay takes. */
static int look(struct invocation *in, struct progress *progress, bool *ret_has_ended) {
    AUTO_ARENA arena = {0};
    struct replay_view now = {0};
    struct call call = {&operation_describe_replay, in->request, &now, &arena,
                        .repeatable_ms = INT64_MAX};
    int r = session_perform(&in->session, &call);
    if (r < 0)
        return r;
    int64_t first_ms = now.first_event_ms.value;
    progress->total = (now.last_event_ms.value - first_ms) / SECOND_MS;
    progress_update(progress, MAX(number_or(now.replayed_ms, first_ms) - first_ms, 0) / SECOND_MS);
    *ret_has_ended = !slice_is(now.state, REPLAY_STARTING) && !slice_is(now.state, REPLAY_RUNNING);
    return 0;
}

static int await_end(struct invocation *in) {
    struct progress progress = {.doing = "Replaying", .unit = "seconds of events"};
    for (int pause_ms = POLL_FIRST_MS;; pause_ms = MIN(2 * pause_ms, POLL_MAX_MS)) {
        interrupt_wait(-1, pause_ms);
        bool has_ended = interrupt_requested();
        int r = has_ended ? session_call(&in->session, &operation_cancel_replay, in->request, NULL)
                          : look(in, &progress, &has_ended);
        if (r < 0 || has_ended)
            return r == -FAULT_ILLEGAL_STATUS ? 0 : r; /* It ended before it could be cancelled. */
    }
}

static int follow(struct invocation *in) {
    if (flags_text(&in->flags, "detach").data)
        return verb_print_result(in);
    struct session *s = &in->session;
    struct replay_view end = {0};
    int r = await_end(in) ?: kind_describe(s, in->kind, &in->id, &end);
    if (r < 0) {
        complain("the replay may still be going on; see 'trestle replay describe %s'", in->id.name);
        return r;
    }
    if (s->json)
        report_print_value(operation_describe_replay.output, &end);
    if (slice_is(end.state, REPLAY_CANCELLED))
        return error_set(&s->error, ECANCELED,
                         "the replay was cancelled; events that are on the bus already stay");
    if (!slice_is(end.state, REPLAY_COMPLETED))
        return error_set(&s->error, EIO, "the replay failed: %.*s",
                         SLICE_ARGS(slice_or(end.state_reason, end.state)));
    if (!s->json && end.replayed_ms.set)
        report_print_line("Completed replay %s", in->id.name);
    else if (!s->json)
        report_print_line("Completed replay %s, which found no events in that time", in->id.name);
    return 0;
}

/* clang-format off */
static const struct verb verbs[] = {
    {"start", "Publish archived events to their bus again", VERB_CREATE, &operation_start_replay,
     "Started",
     "It waits until all are on the bus, and Ctrl-C cancels the replay. A TIME is a time with its "
     "zone or an age, and is compared with an event's own time.",
     WORDS("trestle replay start outage --archive orders --from 3h --to 1h",
           "# Only for one rule",
           "trestle replay start refill --archive orders --from 2026-08-31T00:00:00Z --rule large"),
     FLAGS(FLAG("archive", "ARCHIVE", "EventSourceArn", "The archive (required)"),
           FLAG("from", "TIME", "EventStartTime", "The first events (required)"),
           FLAG("to", "TIME", "EventEndTime", "The last events (now)"),
           FLAG("rule", "RULE", "Destination.FilterArns", "Only for this rule; may be repeated"),
           FLAG("detach", NULL, NULL, "Do not wait for the end"), DESCRIPTION_FLAG),
     .prepare = prepare_start, follow},
    {"list", "List the replays", VERB_LIST, &operation_list_replays,
     .examples = WORDS("trestle replay list --state running"),
     FLAGS(FLAG("archive", "ARCHIVE", "EventSourceArn", "Only this archive's", reference_archive),
           FLAG("state", "STATE", "State", "Only those in this state")),
     COLUMNS(COLUMN("NAME", "ReplayName"), COLUMN("ARCHIVE", "EventSourceArn", resource_name),
             COLUMN("STATE", "State"), COLUMN("FROM", "EventStartTime"),
             COLUMN("TO", "EventEndTime"), COLUMN("REACHED", "EventLastReplayedTime"))},
    {"describe", "Show how far a replay has come", VERB_DESCRIBE,
     .examples = WORDS("trestle replay describe outage")},
    {"cancel", "Stop a replay for good", VERB_CHANGE, &operation_cancel_replay, "Cancelled",
     "Events that are on the bus already are delivered.", WORDS("trestle replay cancel outage")},
    {0},
};
/* clang-format on */

int command_replay(int argc, char **argv) {
    return verb_dispatch(&kind_replay, verbs,
                         "A replay publishes an archive's events to their bus again.", argc, argv);
}
