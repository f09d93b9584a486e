#include "broker/state/publish_screen.h"

#define LOOP_ALLOWANCE_NS 2000000

/* False if the allowance has run out. */
static bool judge(struct screening *s, const struct resource *bus, struct event_ids *ids,
                  int64_t *allowance) {
    /* Only apply settles an event's id and time, so its envelope is checked with stand-ins. */
    struct event_view view = {ids, bus->record.number, bus->record.region, 0};
    struct record record = {.time_ms = clock_wall_ms(), .publisher = s->publisher};
    for (; s->next < s->count; s->next++) {
        record.body = s->bodies[s->next];
        if (!record.body.data)
            continue;
        struct event event;
        struct breach breach;
        event_read(&record, &event);
        bool is_rejected = contract_find_breach(bus->contract, &event, &view, CONTRACT_REJECT,
                                                allowance, s->arena, &breach);
        if (allowance && *allowance < 0)
            return false;
        if (is_rejected) {
            s->reasons = s->reasons ?: ARENA_NEW(s->arena, struct slice, s->count);
            s->reasons[s->next] = breach.text;
        }
    }
    return true;
}

void screening_finish(struct screening *s) {
    struct event_ids ids;
    contract_init_ids(&ids);
    judge(s, s->bus, &ids, NULL);
    event_ids_free(&ids);
}

void screening_drop(struct screening *s) {
    g_clear_pointer(&s->bus, resource_unref);
}

static struct screening begin(const struct publish_header *header, struct slice bodies,
                              struct arena *arena) {
    const struct publish_item *items = (const void *)(header + 1);
    struct screening s = {
        .arena = arena,
        .publisher =
            arena_copy(arena, slice_make(items + header->item_count, header->publisher_bytes)),
        .bodies = ARENA_NEW(arena, struct slice, header->item_count),
        .count = header->item_count,
    };
    for (size_t i = 0; i < s.count; i++) {
        if (!(items[i].flags & ITEM_REFUSED))
            s.bodies[i] = slice_take(&bodies, items[i].body_bytes);
    }
    return s;
}

static void remove_rejected(struct publish_header *header, struct buffer *bodies,
                            const struct slice *reasons) {
    struct publish_item *items = (void *)(header + 1);
    struct slice rest = buffer_slice(bodies);
    bodies->size = 0;
    for (size_t i = 0; i < header->item_count; i++) {
        if (items[i].flags & ITEM_REFUSED)
            continue;
        struct slice body = slice_take(&rest, items[i].body_bytes);
        if (reasons[i].data) {
            items[i] = (struct publish_item){.flags = ITEM_REFUSED};
            continue;
        }
        memmove(bodies->data + bodies->size, body.data, body.size);
        bodies->size += body.size;
    }
}

bool publish_screen(struct screening *s, struct publish_writer *w, struct resource *bus,
                    struct event_ids *ids, struct arena *arena) {
    bool is_judged = s->bus && s->bus->contract == bus->contract;
    screening_drop(s);
    if (!contract_reaches(bus->contract, CONTRACT_REJECT)) {
        s->reasons = NULL;
        return true;
    }
    struct publish_header *header = (void *)(w->command->data + sizeof(struct command_header));
    if (!is_judged)
        *s = begin(header, buffer_slice(w->bodies), arena);
    if (!judge(s, bus, ids, &(int64_t){LOOP_ALLOWANCE_NS})) {
        s->bus = resource_ref(bus);
        return false;
    }
    if (s->reasons)
        remove_rejected(header, w->bodies, s->reasons);
    return true;
}
