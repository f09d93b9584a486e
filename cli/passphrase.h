/* The passphrase of a folder of backups. It never stands on the command line. */
#pragma once

#include "cli/options.h"

#define PASSPHRASE_CREDENTIAL "backup-passphrase"

#define PASSPHRASE_OPTION(to)                                                                      \
    OPTION_STRING("passphrase-file", to, "FILE",                                                   \
                  "Where the passphrase is, or - (else systemd's credential, or the terminal)")

/* From the file, which may be NULL, or else from the systemd credential or the terminal. It is
 * trimmed, and in Unicode's composed form. One that `is_new` must be long enough, and is typed
 * twice. Interrupts must be being caught. */
MUST_USE int passphrase_get(const char *path, bool is_new, struct arena *arena, struct slice *ret,
                            struct error *error);
