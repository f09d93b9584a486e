/* What backup, backups, restore and verify share. */
#pragma once

#include "broker/backup/shelf.h"
#include "cli/passphrase.h"
#include "cli/progress.h"

#define KEEP_OPTION(to, help) OPTION_NUMBER("keep", to, 1, INT32_MAX, "N", help)

/* One backup, as --json shows it. */
struct backup_report {
    bool set;
    struct number number;
    struct number time_ms;
    struct number record_count;
    struct number bytes;
    struct number own_bytes;
    struct number locked_count;
};

struct pruning_report {
    bool set;
    struct number backup_count;
    struct number bytes;
};

extern const struct shape shape_backup_report, shape_pruning_report;

struct backup_report backups_describe(const struct manifest *m);

/* Such as "backup 3, of 2026-08-31T07:23:37Z, with 120 records in 4 KiB". */
struct slice backups_sum_up(const struct backup_report *report, struct arena *arena);

/* Says so if the backup lacks master keys. */
void backups_warn_of_locks(const struct manifest *m);

/* Opens the folder, and gets its passphrase into `arena`. It catches interrupts from then on. */
MUST_USE int backups_open(struct shelf *shelf, const char *path, enum shelf_use use,
                          const char *passphrase_path, struct arena *arena, struct error *error);

/* It shows progress and warnings, and calls the work off at an interrupt. */
struct onlooker backups_onlooker(struct progress *progress);

MUST_USE int backups_prune(struct shelf *shelf, int64_t keep, struct pruning_report *ret,
                           struct error *error);
void backups_print_pruning(const struct pruning_report *report, struct arena *arena);
