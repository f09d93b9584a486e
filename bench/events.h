/* The events of a run. Each follows from its number alone, so nothing sent has to be remembered.
 *
 * A lane is one publisher's sequence of events: lane `l` sends numbers l, l + lanes, l + 2 * lanes
 * and so on, one batch at a time. Every group belongs to one lane, so within a group the numbers
 * rise. With fewer groups than lanes, lanes share a group, and only each lane's order is defined.
 * Lone lanes, which come last, all send to one further group, without deduplication ids.
 *
 *   {"id":"<32 hex digits>","source":"shop.orders","type":"OrderPlaced","group":"g042","data":"…"}
 *
 * The id looks random, as real ones do, yet it gives the number back. */
#pragma once

#include "base/buffer.h"

#define EVENT_ID_CHARS 32
#define EVENT_GROUP_CHARS_MAX 9
#define EVENT_GROUPS_MAX 100000000
#define EVENT_BYTES_MIN 128
#define EVENT_OPENING "{\"id\":\""
#define EVENT_SOURCE "shop.orders"
#define EVENT_TYPE "OrderPlaced"

enum event_part {
    PART_ID,
    PART_GROUP,
    PART_PADDING,
    PART_COUNT,
};

struct events {
    uint32_t lanes; /* With the lone ones. */
    uint32_t first_lone_lane;
    uint32_t groups; /* Without the lone one. */
    /* Stand-ins for each part and for the whole JSON text, of their real sizes. See stencil.h. */
    struct slice blanks[PART_COUNT];
    struct slice blank_payload;
    char *padding_pool;
};

struct event {
    char id[EVENT_ID_CHARS];
    char group[EVENT_GROUP_CHARS_MAX];
    const char *padding;
    uint32_t strand;      /* Events of one strand must stay in order. Below events_strands(). */
    uint32_t group_index; /* The number in its name. The lone group's is `groups`. */
};

void events_init(struct events *events, uint32_t lanes, uint32_t groups, size_t size_bytes);
void events_free(struct events *events);

/* Call it before any event is made. */
static inline void events_add_lone_lanes(struct events *events, uint32_t count) {
    events->lanes += count;
}

static inline uint32_t events_strands(const struct events *events) {
    return MAX(events->first_lone_lane, events->groups) + events->lanes - events->first_lone_lane;
}

static inline uint64_t events_number(const struct events *events, uint32_t lane, uint64_t index) {
    return index * events->lanes + lane;
}

void events_make(const struct events *events, uint64_t number, struct event *ret);

/* Writes as many characters as the group's blank has, and no terminator. */
void events_name_group(const struct events *events, uint32_t index, char *out);

/* The number of the event with this id. Any other text gives an arbitrary number. */
uint64_t events_identify(const char id[EVENT_ID_CHARS]);
