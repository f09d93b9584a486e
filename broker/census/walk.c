/* Counting one bus's events, and sealing the result. */
#include "broker/census/census_parts.h"
#include "storage/log_keys.h"
#include "storage/log_reader.h"

/* A turn ends at the first of these. */
#define TURN_US 2000
#define TURN_EVENTS 4096

/* Counts fall in steps of this share of the retention. */
#define PERIODS 24

static struct seal_place place_of(const struct walk *w) {
    return (struct seal_place){SEALED_CENSUS, w->bus, 0};
}

bool walk_refresh(struct walk *w, const struct resource *bus) {
    if (w->sealed) {
        AUTO_BUFFER opened = {0};
        struct error error;
        /* An unlocked bus lacks a key only once all the events from that key's time have gone. */
        bool was_locked = bus->log->is_locked;
        int r = bus_log_open_sealed(bus->log, place_of(w), slice_from_bytes(w->sealed), &opened,
                                    &error);
        if (r < 0 && (was_locked || bus->log->is_locked))
            return false;
        struct slice in = buffer_slice(&opened);
        for (size_t kind = 0; r == 0 && in.size > 0 && kind < CENSUS_KINDS; kind++)
            tally_read(&w->tallies[kind], &in);
        g_clear_pointer(&w->sealed, g_bytes_unref);
    }
    int64_t horizon_ms = bus_retention_start_ms(&bus->record, clock_wall_ms());
    for (size_t kind = 0; kind < CENSUS_KINDS; kind++)
        tally_expire(&w->tallies[kind], horizon_ms);
    return !bus->log->is_locked;
}

struct turn {
    struct census *census;
    struct walk *walk;
    const struct resource *bus;
    void *inspection;
    const struct resource *discoverer;
};

static void move_to(const struct turn *turn, uint64_t offset) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&turn->census->tally_lock);
    turn->walk->next_offset = offset;
}

/* False if the event has to wait. */
static bool count(const struct turn *turn, const struct record *record, bool is_taken) {
    struct census *c = turn->census;
    struct walk *w = turn->walk;
    const struct resource_record *bus = &turn->bus->record;
    struct event event;
    event_read(record, &event);
    struct event_view view = {&c->ids, bus->number, bus->region, 0};
    is_taken = is_taken || takers_match(w->takers, &event, &view);

    _Alignas(max_align_t) char room[512];
    AUTO_ARENA arena = arena_starting_in(room, sizeof room);
    struct event_label label = {0};
    struct slice reasons[CENSUS_KINDS] = {0};
    if (!is_taken || turn->inspection || turn->discoverer)
        label = event_label_of(&event, &arena);
    if (turn->discoverer && !discovery_see(c->discovery, turn->discoverer, &event, label,
                                           &reasons[CENSUS_UNDISCOVERED]))
        return false;
    if (!is_taken)
        reasons[CENSUS_UNMATCHED] = SLICE("");
    if (turn->inspection)
        reasons[CENSUS_VIOLATION] = c->inspector->inspect(turn->inspection, &event, label, &arena);

    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&c->tally_lock);
    w->next_offset = record->offset + 1;
    for (size_t kind = 0; kind < CENSUS_KINDS; kind++) {
        if (!reasons[kind].data)
            continue;
        w->totals[kind]++;
        tally_add(&w->tallies[kind], record, label, reasons[kind],
                  MAX(bus->bus.retention_days, 1) * DAY_MS / PERIODS);
    }
    return true;
}

static int count_some(const struct turn *turn, uint64_t end_offset) {
    struct walk *w = turn->walk;
    struct bus_log *log = turn->bus->log;
    AUTO_READER reader = log_reader_at(log, 0);
    int64_t until_us = g_get_monotonic_time() + TURN_US;
    for (int left = TURN_EVENTS; left > 0 && w->next_offset < end_offset; left--) {
        struct stretch stretch = takers_advance(w->takers, w->next_offset);
        uint64_t kept_offset = log->kept_offset;
        struct error error;
        int r = 0;
        reader.offset = w->next_offset;
        if (w->next_offset < kept_offset)
            move_to(turn, MIN(kept_offset, end_offset));
        else if (stretch.is_all_taken && !turn->inspection && !turn->discoverer)
            move_to(turn, MIN(stretch.end_offset, end_offset));
        else if ((r = log_reader_next(&reader, &error)) > 0 &&
                 !count(turn, &reader.record, stretch.is_all_taken))
            break;
        if (r < 0 && r != -ERANGE)
            return r;
        if (g_get_monotonic_time() >= until_us)
            break;
    }
    return 0;
}

int walk_take_turn(struct census *c, struct walk *w, const struct resource *bus,
                   uint64_t end_offset) {
    g_mutex_lock(&c->tally_lock);
    bool is_open = walk_refresh(w, bus);
    g_mutex_unlock(&c->tally_lock);
    if (!is_open)
        return -ENOKEY;
    g_autoptr(Resource) discoverer = discovery_find(c->discovery, bus);
    struct turn turn = {c, w, bus, c->inspector ? c->inspector->begin(c->catalog, bus) : NULL,
                        discoverer};
    int r = count_some(&turn, end_offset);
    if (turn.inspection)
        c->inspector->end(turn.inspection);
    return r;
}

struct census_row walk_summarize(struct census *c, struct walk *w, const struct resource *bus,
                                 struct arena *arena) {
    struct seal_key key;
    struct error error;
    AUTO_BUFFER plain = {0};
    AUTO_BUFFER sealed = {0};
    bool is_empty = true;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&c->tally_lock);
    if (!walk_refresh(w, bus) || bus_log_sealing_key(bus->log, &key, &error) < 0)
        return (struct census_row){0};
    for (size_t kind = 0; kind < CENSUS_KINDS; kind++) {
        tally_write(&w->tallies[kind], &plain);
        is_empty &= tally_is_empty(&w->tallies[kind]);
    }
    if (!is_empty)
        seal_add(&sealed, &key, place_of(w), buffer_slice(&plain));
    return (struct census_row){true, w->bus, w->next_offset,
                               arena_copy(arena, buffer_slice(&sealed))};
}
