/* Learns how far the times of an archive's events lie from when they were archived, so that a
 * replay can find its window by the log's index. It keeps that in the archive's census row:
 *
 *   | early_ms | late_ms |   (varints, in place of sealed tallies) */
#include "base/varint.h"
#include "broker/queue/keeper_parts.h"
#include "broker/state/census_row.h"
#include "storage/log_reader.h"

/* A step's share of reading, in events, where this many bytes count as one more. */
#define STEP_SHARE 16384
#define BYTES_PER_EVENT 512

struct study {
    const struct bus_log *log;
    uint64_t next_offset;
    struct drift drift; /* Of the events before that. */
};

static void recall(struct state *s, void *argument) {
    struct study *study = argument;
    struct census_row row = census_row_get(s, study->log->bus);
    study->next_offset = MAX(row.next_offset, study->log->kept_offset);
    if (!row.set)
        return;
    study->drift.early_ms = (int64_t)varint_take(&row.sealed);
    study->drift.late_ms = (int64_t)varint_take(&row.sealed);
}

bool archive_needs_study(struct state *s, const struct resource *archive) {
    struct study study = {.log = archive->log};
    recall(s, &study);
    return !archive->log->is_locked && study.next_offset + STEP_SHARE <= archive->log->end_offset;
}

static void save(struct keeper *k, const struct study *study) {
    AUTO_BUFFER drift = {0};
    varint_add(&drift, study->drift.early_ms);
    varint_add(&drift, study->drift.late_ms);
    struct census_row row = {true, study->log->bus, study->next_offset, buffer_slice(&drift)};
    command_write(&k->proposal.command, COMMAND_CENSUS,
                  &(struct census_command){true, LIST(&row, 1)});
    if (keeper_commit(k, NULL))
        k->rest_ms = 0;
}

int keeper_study_archive(struct keeper *k, const struct resource *archive, struct drift *ret) {
    struct study study = {.log = archive->log};
    keeper_look(k, recall, &study);
    AUTO_READER reader = log_reader_at(archive->log, study.next_offset);
    struct drift *drift = &study.drift;
    uint64_t first_offset = study.next_offset;
    for (size_t spent = 0; spent < STEP_SHARE;) {
        struct error error;
        int r = log_reader_next(&reader, &error);
        if (r == 0)
            *ret = *drift;
        if (r < 0 && study.next_offset > first_offset) /* Then only the damage is tried again. */
            save(k, &study);
        if (r <= 0)
            return r;
        struct event event;
        event_read(&reader.record, &event);
        drift->early_ms = MAX(drift->early_ms, event.time_ms - reader.record.time_ms);
        drift->late_ms = MAX(drift->late_ms, reader.record.time_ms - event.time_ms);
        spent += 1 + reader.record.body.size / BYTES_PER_EVENT;
        study.next_offset = reader.offset;
    }
    save(k, &study);
    return -EINPROGRESS;
}
