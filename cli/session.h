/* What every client command has: its common options, and calls that are retried when that is safe.
 * A function here that fails leaves the cause in the session's `error`. */
#pragma once

#include "base/clock.h"
#include "cli/options.h"
#include "cli/profile.h"

#define RETRY_SECONDS_DEFAULT 60

/* Start with all zeros, parse the options, then call session_open(). */
struct session {
    const char *endpoint;
    const char *profile_name;
    struct number retry_s;
    bool json;
    bool has_consent; /* See consent.h. */

    struct arena arena; /* For replies that are kept until the command ends. */
    struct error error;
    struct profile profile;
    struct client *client;
    const struct operation *last_operation;
    bool reached; /* Until a call succeeds, silence more likely means a wrong endpoint. */
};

/* clang-format off */
#define SESSION_OPTIONS(s)                                                                         \
    OPTION_FLAG("json", &(s).json, "Print JSON", .is_common = true),                               \
    OPTION_STRING("endpoint", &(s).endpoint, "URL", "The broker (" ENDPOINT_DEFAULT ")",           \
                  .is_common = true),                                                              \
    OPTION_STRING("profile", &(s).profile_name, "NAME", "The AWS profile with the key",            \
                  .is_common = true),                                                              \
    OPTION_NUMBER("wait", &(s).retry_s, 0, DAY_MS / SECOND_MS, "SECONDS",                          \
                  "How long to retry while the broker is busy or away (60)", .is_common = true)
/* clang-format on */

void session_close(struct session *s);
#define AUTO_SESSION __attribute__((cleanup(session_close))) struct session

MUST_USE int session_open(struct session *s);

/* The exit status for the result `r` of a command's last step. It prints the error, if any. */
int session_status(const struct session *s, int r);

struct call {
    const struct operation *operation;
    const void *input;
    void *output; /* May be NULL. */
    struct arena *arena;
    int64_t repeatable_ms; /* For how long after the first try a second one can do no harm. */
    bool outcome_unknown;  /* Set if it failed, but some try may have taken effect. */
};

/* Backs off and tries again, with a notice on standard error, while the broker throttles, is
 * unavailable or cannot be reached. Once a try's outcome is unknown, it does so only while the call
 * is repeatable. An interrupt ends that. */
MUST_USE int session_perform(struct session *s, struct call *call);

/* For a call that is always repeatable. `output` borrows from the session. */
MUST_USE int session_call(struct session *s, const struct operation *operation, const void *input,
                          void *output);

/* For a call that must not take effect twice. If its reply is lost, it says so. */
MUST_USE int session_call_once(struct session *s, const struct operation *operation,
                               const void *input, void *output);

/* A new ClientToken, which makes a create repeatable. */
struct slice session_new_token(struct session *s);
