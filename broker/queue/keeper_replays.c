/* Takes a replay through its states. Its part does the replaying. */
#include "base/clock.h"
#include "base/text.h"
#include "broker/queue/keeper_parts.h"
#include "broker/state/part.h"

#define LOOK_EVERY_MS 50
#define REPORT_EVERY_MS SECOND_MS

struct sighting {
    struct resource *part; /* Until the replay runs, the archive's. It may be NULL. */
    bool is_there;
    struct subscriber_debt debt;
};

static void sight(struct state *s, void *argument) {
    struct sighting *sighting = argument;
    const struct subscriber_debt *debt = sighting->part ? state_debt(s, sighting->part) : NULL;
    sighting->is_there = debt;
    if (debt)
        sighting->debt = *debt;
}

static void end(struct define_command *d, const char *state, const char *reason) {
    static const struct slice id = {FEED_ID, sizeof FEED_ID - 1};
    struct replay_view *view = &d->change.replacement.replay.view;
    view->state = slice_from_string(state);
    view->state_reason = slice_from_string(reason);
    view->ended_ms = NUMBER(clock_wall_ms());
    d->dropped_ids = LIST((void *)&id, 1);
}

/* These two give false if nothing changes. */
static bool start(struct keeper *k, const struct resource *archive, struct arena *arena,
                  struct define_command *d) {
    struct resource_record *record = &d->change.replacement;
    struct replay_record *replay = &record->replay;
    g_autoptr(Resource) feed = catalog_find_part(k->catalog, &archive->record, SLICE(FEED_ID));
    struct sighting seen = {.part = feed};
    keeper_look(k, sight, &seen);
    if (seen.is_there && seen.debt.owed_offset < replay->bus_end_offset)
        return false;
    struct drift drift;
    int studied = keeper_study_archive(k, archive, &drift);
    if (studied == -EINPROGRESS)
        return false;

    struct resource_record *part = ARENA_NEW(arena, struct resource_record, 1);
    *part = part_draft(record, SLICE(FEED_ID), archive, replay->view.destination.arn, arena);
    part->subscriber.part.replay = *replay;
    int64_t from_ms = bus_retention_start_ms(&archive->record, clock_wall_ms());
    if (studied == 0) { /* The window's last second counts whole. */
        from_ms = MAX(from_ms, replay->view.first_event_ms.value - drift.early_ms);
        int64_t to_ms = replay->view.last_event_ms.value + SECOND_MS + drift.late_ms;
        part->subscriber.definition.point_in_time = (struct point_in_time_configuration){
            true, SLICE("HORIZON"), .end_ms = NUMBER(MIN(to_ms, TIME_MS_MAX))};
    }
    struct error *error = ARENA_NEW(arena, struct error, 1);
    if (log_offset_at(archive->log, from_ms, &part->subscriber.start_offset, error) < 0) {
        end(d, REPLAY_FAILED, error->text);
        return true;
    }
    d->parts = LIST(part, 1);
    replay->view.state = SLICE(REPLAY_RUNNING);
    return true;
}

static bool follow(struct keeper *k, struct define_command *d) {
    struct resource_record *record = &d->change.replacement;
    g_autoptr(Resource) part = catalog_find_part(k->catalog, record, SLICE(FEED_ID));
    struct sighting seen = {.part = part};
    keeper_look(k, sight, &seen);
    if (!seen.is_there)
        return false;
    struct number *replayed_ms = &record->replay.view.replayed_ms;
    struct number before = *replayed_ms;
    int64_t latest_ms = (int64_t)seen.debt.latest_time - 1;
    if (seen.debt.latest_time) /* In whole seconds, as its envelope shows it. */
        *replayed_ms = NUMBER(latest_ms - latest_ms % SECOND_MS + TIME_MS_MIN);
    if (seen.debt.failed_count > 0)
        end(d, REPLAY_FAILED, "The event bus refused an event. The broker's log has the cause.");
    else if (seen.debt.owed_offset >= part->record.subscriber.live_offset)
        end(d, REPLAY_COMPLETED, NULL);
    return d->dropped_ids.set || replayed_ms->set != before.set ||
           (replayed_ms->value != before.value &&
            clock_wall_ms() - record->modified_ms >= REPORT_EVERY_MS);
}

void keeper_advance_replay(struct keeper *k, const struct resource *r) {
    const struct replay_record *replay = &r->record.replay;
    g_autoptr(Resource) archive = catalog_find_number(k->catalog, replay->archive);
    g_autoptr(Resource) bus = catalog_find_number(k->catalog, replay->bus);
    struct define_command d = {.change = {true, r->record.arn, .replacement = r->record}};
    AUTO_ARENA arena = {0};
    k->rest_ms = MIN(k->rest_ms, LOOK_EVERY_MS);
    if (!archive || !bus)
        end(&d, REPLAY_FAILED, archive ? "The event bus was deleted." : "The archive was deleted.");
    else if (slice_is(replay->view.state, REPLAY_STARTING) ? !start(k, archive, &arena, &d)
                                                           : !follow(k, &d))
        return;
    command_write(&k->proposal.command, COMMAND_DEFINE, &d);
    keeper_commit(k, NULL);
}
