/* How far each bus's census has come, and what it has found. See broker/census/census.h. Apply only
 * keeps it. An archive's row is broker/queue/keeper_archives.c's. For the commit thread. */
#pragma once

#include "broker/state/state.h"

struct census_row {
    bool set;
    uint64_t bus;
    uint64_t next_offset; /* The events before it have been counted. */
    struct slice sealed;  /* The tallies. Empty if there are none. */
};

struct census_command {
    bool set;
    struct list rows; /* struct census_row */
};

extern const struct shape shape_census_command;

void apply_census(struct state *s, const struct census_command *command);

/* It is valid until the next command. */
struct census_row census_row_get(struct state *s, uint64_t bus);

/* To follow a rise of the bus's `kept_offset`. */
void census_row_trim(struct state *s, const struct bus_log *log);
