/* How a call to a target ended, whatever the kind of target. */
#pragma once

#include "base/text.h"

#define REPLY_EXCERPT_BYTES 256
#define ECHO_BYTES_MIN 6

enum call_verdict {
    CALL_SUCCEEDED,
    CALL_REFUSED,     /* An error, for which an event in the call may be to blame. */
    CALL_OVERLOADED,  /* No answer, or one that says the target is busy or away. */
    CALL_UNREACHABLE, /* The request never got there, so no event is to blame. */
    CALL_HOPELESS, /* An event in the call cannot be delivered until someone changes something. */
    CALL_NOT_MADE, /* For lack of something in the broker. It is no attempt. */
    CALL_PUT_OFF,  /* The same, with no need to wait before the next. */
};

struct call_result {
    enum call_verdict verdict;
    int64_t retry_after_ms; /* 0 if the target did not say. */
    bool declines_retry;    /* An error reply's Retry-After is negative. */
    bool blames_one;     /* One event is too large by itself, so a smaller call would not help. */
    bool leaves_no_gap;  /* The target has the event already, so its group need not wait. */
    int http_status;     /* 0 if there was none. */
    const char *code;    /* Of a failure: AWS's name for it, as a literal. */
    char cause[128];     /* It never holds the URL or the target's reply. */
    char request_id[64]; /* As an AWS service names the call, or empty. */
    /* The start of an error reply, as UTF-8. It can echo a secret, so it never goes into a log. */
    char excerpt[REPLY_EXCERPT_BYTES + 1];
};

static inline void call_result_quote(struct call_result *result, struct slice words) {
    words = slice_trim(slice_make(words.data, MIN(words.size, REPLY_EXCERPT_BYTES)));
    for (size_t i = 0; i < words.size; i++)
        result->excerpt[i] = g_ascii_iscntrl(words.data[i]) ? ' ' : words.data[i];
    result->excerpt[words.size] = '\0';
    text_mend_utf8(result->excerpt);
}

/* A part is enough, since the text may have been cut short, or have escaped some characters. */
static inline bool reply_echoes(struct slice text, struct slice secret) {
    size_t run = MIN(secret.size, ECHO_BYTES_MIN);
    for (size_t i = 0; run > 0 && i + run <= text.size; i++) {
        if (memmem(secret.data, secret.size, text.data + i, run))
            return true;
    }
    return false;
}

static inline void call_result_withhold(struct call_result *result) {
    call_result_quote(result, SLICE("(withheld, since it may quote a secret)"));
}
