#include "cli/session.h"

#include "cli/advice.h"
#include "cli/interrupt.h"
#include "storage/log_keys.h"

#define BACKOFF_FIRST_MS 100
#define BACKOFF_MAX_MS (5 * SECOND_MS)

void session_close(struct session *s) {
    g_clear_pointer(&s->client, client_free);
    arena_free(&s->arena);
}

int session_open(struct session *s) {
    int r = profile_load(s->endpoint, s->profile_name, &s->arena, &s->profile, &s->error);
    return r < 0 ? r : client_new(&s->profile.settings, &s->client, &s->error);
}

int session_status(const struct session *s, int r) {
    if (r >= 0)
        return EXIT_SUCCESS;
    complain("%s", s->error.text);
    const char *advice = s->last_operation ? advice_for(s->last_operation, -r) : NULL;
    if (advice)
        complain("%s", advice);
    if (r == -FAULT_UNRECOGNIZED_CLIENT || r == -FAULT_INVALID_SIGNATURE)
        complain("the key came from %s", s->profile.key_origin);
    if (r == -FAULT_UNRECOGNIZED_CLIENT)
        complain("%s; unset AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_PROFILE",
                 HOW_TO_USE_ROOT_KEY);
    if (r == -FAULT_ACCESS_DENIED && !strstr(s->error.text, MISSING_FROM_KEYRING))
        complain("the key came from %s; choose another with --profile, or ask root or the "
                 "resource's owner to allow this",
                 s->profile.key_origin);
    if (r == -EKEYREJECTED && s->profile.settings.ca_bundle)
        complain("it was checked against %s", s->profile.settings.ca_bundle);
    else if (r == -EKEYREJECTED)
        complain("to trust a private authority, name its PEM file in AWS_CA_BUNDLE");
    if (r == -ENOTCONN && !s->reached)
        complain("start a broker with 'trestle serve', or name one with --endpoint");
    return EXIT_FAILURE;
}

static bool can_pass(const struct session *s, int r) {
    return r == -FAULT_THROTTLING || r == -FAULT_UNAVAILABLE ||
           (s->reached && (r == -ENOTCONN || r == -EIO));
}

int session_perform(struct session *s, struct call *call) {
    int64_t start_ms = clock_steady_ms();
    int64_t patience_ms = number_or(s->retry_s, RETRY_SECONDS_DEFAULT) * SECOND_MS;
    int announced = 0;
    s->last_operation = call->operation;
    for (int64_t step_ms = BACKOFF_FIRST_MS;; step_ms = MIN(2 * step_ms, BACKOFF_MAX_MS)) {
        int r = client_call(s->client, call->operation, call->input, call->arena, call->output,
                            &s->error);
        if (r == 0) {
            s->reached = true;
            call->outcome_unknown = false;
            return 0;
        }
        call->outcome_unknown |= client_outcome_is_unknown(&s->error);
        if (call->outcome_unknown)
            patience_ms = MIN(patience_ms, call->repeatable_ms);

        int64_t pause_ms = g_random_int_range((int)step_ms / 2, (int)step_ms);
        pause_ms = MAX(pause_ms, client_retry_after_ms(s->client));
        if (!can_pass(s, r) || clock_steady_ms() - start_ms + pause_ms > patience_ms)
            return r;
        if (r != announced)
            complain("%s (trying again)", s->error.text);
        announced = r;
        interrupt_wait(-1, (int)pause_ms);
        if (interrupt_requested())
            return r;
    }
}

int session_call(struct session *s, const struct operation *operation, const void *input,
                 void *output) {
    struct call call = {operation, input, output, &s->arena, .repeatable_ms = INT64_MAX};
    return session_perform(s, &call);
}

int session_call_once(struct session *s, const struct operation *operation, const void *input,
                      void *output) {
    struct call call = {operation, input, output, .arena = &s->arena};
    int r = session_perform(s, &call);
    if (call.outcome_unknown)
        complain("%s may or may not have taken effect", operation->name);
    return r;
}

struct slice session_new_token(struct session *s) {
    g_autofree char *uuid = g_uuid_string_random();
    return arena_copy(&s->arena, slice_from_string(uuid));
}
