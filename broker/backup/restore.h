/* Making a new cluster's first data folder from a backup. */
#pragma once

#include "broker/backup/shelf.h"

/* Fails unless the folder is empty or absent. */
MUST_USE int restore_check_folder(const char *data_path, struct error *error);

/* The master keys are added to the keyring at `keyring_path`, or with NULL to one in the folder.
 * After a failure the folder is empty again, and after a crash no daemon starts in it. */
MUST_USE int restore_backup(const struct shelf *shelf, const struct manifest *manifest,
                            const char *data_path, const char *keyring_path,
                            const struct onlooker *onlooker, struct error *error);
