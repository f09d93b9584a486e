/* The data folder: its lock, its names, and the room left on its disk. */
#pragma once

#include <stdatomic.h>

#include "storage/keyring.h"

struct folder {
    char *path;
    char *buses_path;
    char *credentials_path;
    char *incoming_path;
    char *journal_path;
    char *lock_path;
    char *overflow_path;
    char *reserve_path;
    char *restoring_path; /* It exists until a restore has finished. */
    char *store_path;
    struct keyring *keyring; /* NULL until it has been opened. */
    int lock_fd;
    uint64_t disk_bytes;
    uint64_t free_bytes;        /* As folder_has_room() last saw it. */
    uint64_t journal_bytes_max; /* The operator's, or 0. */
    /* The size of the reserve file, and also the free space below which the disk counts as full. */
    uint64_t reserve_bytes;
    bool reserve_held;
    /* How many background writers are waiting to retry a failed write. */
    atomic_int stalled_writers;
    atomic_int stall_errno; /* Of the last failure. */
};

/* Creates the folder if need be, makes it private, and locks it.
 * -EBUSY: another daemon has it. */
MUST_USE int folder_open(const char *path, struct folder **ret, struct error *error);
/* The same for one that a daemon has set up. */
MUST_USE int folder_open_existing(const char *path, struct folder **ret, struct error *error);
/* Only to read a stopped node's. It changes nothing, and keeps a daemon from starting there. */
MUST_USE int folder_open_read_only(const char *path, struct folder **ret, struct error *error);

/* At `path`, or with NULL in the folder itself. */
MUST_USE int folder_open_keyring(struct folder *f, const char *path, struct error *error);

void folder_close(struct folder *f);

/* Whether new data is welcome, given that `unwritten_bytes` are already on their way. It gives the
 * reserve file up to a stalled writer, so that checkpoints and deletes go on, and takes it back
 * when there is room again. For one thread only. */
bool folder_has_room(struct folder *f, uint64_t unwritten_bytes);

/* Why there is no room, as a clause. */
const char *folder_explain(const struct folder *f);

/* Runs `attempt` until it succeeds, counting as a stalled writer meanwhile and logging the first
 * failure. False if `give_up` was set first. */
bool folder_keep_trying(struct folder *f, int (*attempt)(void *argument, struct error *error),
                        void *argument, const atomic_bool *give_up);
