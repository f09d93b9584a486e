/* The events of a run. Each follows from its number alone, so nothing sent has to be remembered.
 *
 * A lane is one publisher's sequence of events: lane `l` sends numbers l, l + lanes, l + 2 * lanes
 * and so on, one batch at a time. Every group belongs to one lane, so within a group the numbers
 * rise. With fewer groups than lanes, lanes share a group, and only each lane's order is defined.
 * Lone lanes, which come last, all send to one further group, without deduplication ids.
 *
 * An event is a form, which is JSON text with blanks, and the parts that fill those. By default
 * there is one form:
 *
 *   {"id":"<32 hex digits>","source":"shop.orders","type":"OrderPlaced","group":"g042","data":"…"}
 *
 * The id comes first in every form. It looks random, as real ones do, yet gives the number back. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "bench/zipf.h"

#define EVENT_ID_CHARS 32
#define EVENT_GROUP_CHARS_MAX 9
#define EVENT_TIME_CHARS 12 /* 07:23:37.826 */
#define EVENT_GROUPS_MAX 100000000
#define EVENT_BYTES_MIN 128
#define EVENT_OPENING "{\"id\":\""
/* A user's event may have an `id` of its own. */
#define SAMPLE_OPENING "{\"benchId\":\""
#define SAMPLE_EXTRA_BYTES (strlen(SAMPLE_OPENING "\",") + EVENT_ID_CHARS - strlen("{"))
#define EVENT_SOURCE "shop.orders"
#define EVENT_TYPE "OrderPlaced"

enum event_part {
    PART_ID,
    PART_GROUP,
    PART_TIME,
    PART_PADDING, /* Each blank takes the next characters. */
    PART_COUNT,
};

/* A blank is a run of its part's byte, which no UTF-8 holds, and takes the part's first characters.
 * A shorter run could be a length in CBOR. */
#define BLANK_BYTE(part) (0xf8 + (part))
#define BLANK_CHARS_MIN 3

/* What the events are to be like: samples if there are any, else orders, else padded to a size. */
struct event_plan {
    uint32_t groups;
    double skew; /* Zipf's exponent, for the groups of each lane. At 0 they are even. */
    uint32_t size_bytes;
    bool orders;
    GPtrArray *samples; /* Compact JSON objects. */
};

struct events {
    uint32_t lanes; /* With the lone ones. */
    uint32_t first_lone_lane;
    uint32_t groups; /* Without the lone one. */
    struct zipf skew;
    struct slice blanks[PART_COUNT]; /* Each for a whole part. Absent if no form has the part. */
    struct slice opening;            /* What precedes the id. */
    struct slice *forms;
    uint32_t form_count;
    size_t mean_bytes;
    size_t largest_bytes;
    char *padding_pool;
    struct arena arena;
};

struct event {
    char id[EVENT_ID_CHARS];
    char group[EVENT_GROUP_CHARS_MAX];
    char time[EVENT_TIME_CHARS];
    const char *padding;
    uint32_t form;
    uint32_t strand;      /* Events of one strand must stay in order. Below events_strands(). */
    uint32_t group_index; /* The number in its name. The lone group's is `groups`. */
};

void events_init(struct events *events, uint32_t lanes, const struct event_plan *plan);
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

static inline size_t events_size(const struct events *events, const struct event *event) {
    return events->forms[event->form].size;
}

void events_make(const struct events *events, uint64_t number, struct event *ret);

/* Writes as many characters as the group's blank has, and no terminator. */
void events_name_group(const struct events *events, uint32_t index, char *out);

/* The number of the event with this id. Any other text gives an arbitrary number. */
uint64_t events_identify(const char id[EVENT_ID_CHARS]);
