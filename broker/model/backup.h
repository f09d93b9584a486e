/* Reading a whole cluster, for a backup. The blobs are in the stored format, which docs/backup.md
 * describes. */
#pragma once

#include "broker/model/common.h"

#define BACKUP_ID_CHARS 32
#define BACKUP_PUBLIC_KEY_BYTES 32
#define BACKUP_IDLE_SECONDS_DEFAULT 60
#define BACKUP_IDLE_SECONDS_MAX 3600

/* How far the client has a bus's or queue's log from earlier backups. */
struct known_end {
    uint64_t bus;
    uint64_t end_offset;
    int64_t last_ms; /* No record before that offset is newer. */
};

struct start_backup_request {
    bool set;
    struct slice public_key; /* X25519 */
    struct slice known_ends; /* struct known_end */
    /* Any node can then take the later calls, as behind a load balancer. */
    struct number on_leader;
    struct number idle_s; /* After which the node gives it up. */
};

struct start_backup_reply {
    bool set;
    struct slice id;
    struct slice summary;     /* In a sealed box for the public key. */
    struct number has_forked; /* A known end is not of this history. */
};

/* With a `bus`, for its records from `first` up to `end`. Otherwise for the rows from `key` on. */
struct read_backup_request {
    bool set;
    struct slice id;
    struct number bus;
    struct number first;
    struct number end;
    struct slice key;
};

struct read_backup_reply {
    bool set;
    struct slice data; /* The first part: stored blocks, or a page of rows. */
};

/* Root's. The last two fail or do nothing once the backup has been given up. */
extern const struct operation operation_start_backup, /* start_backup_request -> its reply */
    operation_read_backup,                            /* read_backup_request -> its reply */
    operation_finish_backup;                          /* Only the id of the same -> opaque */
