/* Making a backup: the client's side of broker/model/backup.h. */
#pragma once

#include "broker/backup/shelf.h"
#include "broker/model/backup.h"

struct backup_order {
    /* Calls the broker, again if need be. `output` may be NULL, and borrows from `arena`. */
    int (*call)(void *context, const struct operation *operation, const void *input,
                struct arena *arena, void *output, struct error *error);
    void *context;
    bool is_full;  /* It is to share no pack with earlier ones. */
    bool is_quick; /* The packs that it shares are not read first. */
    int64_t idle_s;
};

/* Adds one to a shelf that is open for that. On failure the others are as they were. The result
 * borrows from `arena`. */
MUST_USE int backup_take(struct shelf *shelf, const struct backup_order *order,
                         const struct onlooker *onlooker, struct arena *arena, struct manifest *ret,
                         struct error *error);
