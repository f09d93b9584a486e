/* Finds the endpoint, key and region where AWS's tools do, and in their order. docs/cli.md lists
 * the places. */
#pragma once

#include "cli/client.h"

#define ENDPOINT_DEFAULT "http://127.0.0.1:4590"

#define HOW_TO_USE_ROOT_KEY                                                                        \
    "To use the key that 'trestle serve --data DIR' generated, run: "                              \
    "export AWS_SHARED_CREDENTIALS_FILE=DIR/credentials"

struct profile {
    struct client_settings settings;
    const char *key_origin; /* Where the key was found, in words. */
};

/* `endpoint` and `name` come from the command line, or are NULL. `ret` borrows from `arena`. */
MUST_USE int profile_load(const char *endpoint, const char *name, struct arena *arena,
                          struct profile *ret, struct error *error);
