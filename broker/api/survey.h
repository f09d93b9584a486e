/* Reads how resources are doing, from the threads that know. It takes a few at a time, and holds no
 * loop for more than about a millisecond. Only on the leader is what it finds complete. */
#pragma once

#include "broker/api/tour.h"
#include "broker/census/census.h"
#include "broker/model/monitoring.h"

/* Kinds, in the order of their letters, which is the catalog's. */
#define SURVEYED_LOGS "behq"
#define SURVEYED_TRAFFIC "behioqs"
#define SURVEYED_ALL "behioqrs"

/* About what a call holds while it makes one. */
#define SURVEY_BYTES MiB

struct reading {
    struct resource *resource;
    struct resource
        *source; /* The bus that it reads, or a pipe's queue if that is its account's. */
    struct resource_metrics metrics; /* It borrows from these, and from the survey. */
    int64_t retention_ms;            /* Of the log that it owns or reads. 0 is for ever. */
    struct census_count unmatched;
    struct census_count violations; /* That its contract only reports. */
    struct census_count undiscovered;
    uint64_t filtered_count; /* Tried on its present filter. 0 with none, or past its EndPoint. */
    uint64_t first_failed_offset; /* These three are of its failure list, if that has events. */
    int64_t failed_age_ms;
    int64_t retrying_count;
};

struct survey {
    /* The caller's. */
    struct api_loop *on;
    const char *kinds;
    struct slice account; /* Absent: every account. */
    size_t count_max;
    /* Both on that loop. A reading lasts only for the call. */
    void (*on_reading)(struct survey *s, const struct reading *r);
    void (*on_done)(struct survey *s, const struct error *error); /* It may have no code. */
    /* The place in the catalog after which it starts, or NULL. For `on_done`, where the next survey
     * would, or NULL if nothing is left. The caller frees it. */
    char *after;

    struct tour tour;
    GPtrArray *accounts;
    guint account_index;
    size_t kind_index;
    GArray *readings;
    guint next_reading;
    struct arena arena;
};

void survey_start(struct survey *s);

/* See survey_reading.c: what the catalog, the commit loop and its own loop know of a resource. */
void reading_begin(struct reading *r, const struct api *api, struct arena *arena);
void reading_add_state(struct reading *r, struct state *state);
void reading_add_progress(struct reading *r, struct api_loop *on);
