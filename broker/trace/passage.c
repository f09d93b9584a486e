#include "broker/trace/passage.h"

#include "base/limits.h"
#include "broker/delivery/cursor.h"
#include "broker/state/command.h"

#define CURSOR_COST_BYTES 64

static bool is_owed(struct slice stored, uint64_t start_offset, uint64_t offset, uint64_t lane_key,
                    uint32_t *ret_attempts) {
    struct cursor c;
    cursor_load(&c, stored, start_offset);
    bool owed = offset >= c.frontier;
    for (guint i = 0; i < c.lanes->len; i++) {
        const struct cursor_lane *lane = &g_array_index(c.lanes, struct cursor_lane, i);
        owed |= lane->key == lane_key && offset >= lane->resume_offset;
    }
    for (guint i = 0; i < c.runs->len; i++) {
        const struct cursor_run *run = &g_array_index(c.runs, struct cursor_run, i);
        if (offset >= run->offset && offset - run->offset < run->count) {
            owed = true;
            *ret_attempts = run->attempts.count;
        }
    }
    cursor_free(&c);
    return owed;
}

static uint64_t epoch_after(const struct subscriber_record *record, size_t jump_count) {
    return epoch_bit(record->epoch - record->jumps.count + jump_count);
}

uint64_t passage_epochs_between(const struct subscriber_record *record, int64_t first_ms,
                                int64_t last_ms) {
    const struct jump *jumps = record->jumps.items;
    size_t count = record->jumps.count;
    uint64_t epochs = 0;
    for (size_t i = 0; i <= count && (i == 0 || jumps[i - 1].time_ms <= last_ms); i++) {
        if (i == count || jumps[i].time_ms >= first_ms)
            epochs |= epoch_after(record, i);
    }
    return epochs;
}

size_t passage_find(const struct subscriber_record *record, struct slice cursor, uint64_t offset,
                    uint64_t lane_key, struct passage *ret) {
    const struct jump *jumps = record->jumps.items;
    size_t count = record->jumps.count;
    size_t bytes = cursor.size + CURSOR_COST_BYTES;
    /* Jumps also go once all their events have, and those are no loss. */
    bool has_lost_jumps =
        count >= JUMPS_MAX && record->epoch > count && offset < jumps[0].end_offset;
    struct passage p = {.is_offered = has_lost_jumps, .is_in_doubt = has_lost_jumps};
    for (size_t i = 0; i < count; i++) {
        const struct jump *j = &jumps[i];
        if (offset < j->start_offset || offset >= j->end_offset)
            continue;
        p.is_offered = true;
        bytes += j->cursor.size + CURSOR_COST_BYTES;
        if (offset >= j->from_offset && !j->cursor.data)
            p.doubted_epochs |= epoch_after(record, i);
        else if (offset >= j->from_offset &&
                 is_owed(j->cursor, j->start_offset, offset, lane_key, &(uint32_t){0}))
            p.jumped_ms = j->time_ms;
        else
            p.settled_epochs |= epoch_after(record, i);
    }
    if (offset >= record->start_offset) {
        p.is_offered = true;
        p.is_owed = is_owed(cursor, record->start_offset, offset, lane_key, &p.attempts);
        if (!p.is_owed)
            p.settled_epochs |= epoch_after(record, count);
    }
    p.is_in_doubt |= p.doubted_epochs != 0;
    *ret = p;
    return bytes;
}
