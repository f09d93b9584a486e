/* A target that is an http:// or https:// URL. */
#pragma once

#include "base/text.h"
#include "broker/model/subscriber.h"
#include "broker/targets/http_client.h"

struct webhook {
    char *url; /* With the path values and the query filled in. */
    struct curl_slist *headers;
    int64_t timeout_ms;
};

/* What a call with one event says about it in headers, so that a receiver can drop repeats. */
struct webhook_event {
    char id[UUID_CHARS];
    struct slice group_id;
    uint64_t offset;
    uint64_t group_sequence;
    uint64_t attempt;
};

/* Fails with FAULT_INVALID_INPUT, and names the member but never its value. Either way the caller
 * ends with webhook_free(). */
MUST_USE int webhook_init(struct webhook *w, const struct invoke_configuration *invoke,
                          struct error *error);
void webhook_free(struct webhook *w);

/* Refuses a URL whose host the guard is known to object to. */
MUST_USE int webhook_check_address(const struct webhook *w, const struct address_guard *guard,
                                   struct error *error);

/* Sets the post's URL, timeout and headers, which borrow from `w` and `arena`. `event` is NULL for
 * a call with several. */
void webhook_address(const struct webhook *w, const struct webhook_event *event,
                     struct arena *arena, struct http_post *post);
