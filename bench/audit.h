/* Compares the events that come out of a system, in the order they come, with those sent to it. */
#pragma once

#include "bench/stencil.h"

struct findings {
    uint64_t found; /* Distinct events, intact. */
    uint64_t lost;
    uint64_t duplicated;
    uint64_t out_of_order; /* Came after a later event of their group. */
    uint64_t damaged;      /* Not byte for byte an event that was sent. */
    uint64_t misdirected;  /* Came to a subscriber whose filter does not match it. */
};

struct audit {
    const struct events *events;
    const uint64_t *sent;
    bool any_order;           /* Set it if no order is promised. */
    struct findings findings; /* Without `lost`, which only audit_conclude() can tell. */
    struct stencil payload;
    struct buffer expected;
    struct buffer seen; /* A bit for each event number. */
    uint64_t *newest;   /* The highest number seen in each strand. */
    /* Lanes share the lone group, so only a digest of its order can be compared, with another. */
    uint64_t lone_found;
    uint64_t lone_order;
};

/* `sent` holds how many events each lane has sent. It is borrowed, and may go on rising. */
void audit_init(struct audit *a, const struct events *events, const uint64_t *sent);
void audit_free(struct audit *a);

/* From now on every event must have this form, which starts as their own do. */
void audit_expect(struct audit *a, struct slice form);

/* Takes every event in `text`, whatever surrounds them. Text with none counts as damage. */
void audit_take(struct audit *a, struct slice text);

/* The same, where only the group with that index is expected. */
void audit_take_group(struct audit *a, struct slice text, uint64_t group_index);

/* The findings, given that everything has come out. */
struct findings audit_conclude(const struct audit *a);

/* Whether it has been given that event of that lane. */
bool audit_has(const struct audit *a, uint32_t lane, uint64_t index);

static inline uint64_t audits_least_found(const struct audit *audits, size_t count) {
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < count; i++)
        least = MIN(least, audits[i].findings.found);
    return least;
}

static inline bool findings_are_clean(const struct findings *f) {
    return !f->lost && !f->duplicated && !f->out_of_order && !f->damaged && !f->misdirected;
}
