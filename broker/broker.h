/* The daemon as a whole. */
#pragma once

#include "base/error.h"

struct broker_options {
    const char *data_path;
    const char *listen; /* HOST:PORT */
    const char *region;
    const char *root_access_key_id; /* Both or neither. */
    const char *root_secret_access_key;
    size_t threads;
    int64_t idle_timeout_ms;
    int64_t request_timeout_ms;
    size_t deduplication_bytes_max;
};

struct broker_status {
    const char *url;
    const char *generated_credentials_path; /* If this start generated the root key. */
};

/* Recovers the data folder, calls `on_ready`, and serves until SIGTERM or SIGINT. Then it drains
 * and returns 0. It fails only before it is ready. */
MUST_USE int broker_run(const struct broker_options *options,
                        void (*on_ready)(const struct broker_options *options,
                                         const struct broker_status *status),
                        struct error *error);
