/* The records that a subscriber's LogConfiguration asks for, as JSON lines in AWS's form. */
#pragma once

#include "base/log_file.h"
#include "broker/event/event_json.h"
#include "broker/state/resource.h"
#include "broker/targets/call_result.h"

/* For one thread at a time. */
struct delivery_log {
    struct log_file *file;
    struct buffer line;
};

struct logged_attempt {
    const struct record *record;
    uint32_t count; /* With this one. */
    bool is_last;
    const struct call_result *result;
    int64_t started_ms;
    int64_t ended_ms;
};

/* These write nothing unless the subscriber's level calls for it. */
void delivery_log_matched(struct delivery_log *log, const struct resource *subscriber,
                          const struct event *event, const struct event_view *view, int64_t now_ms);
void delivery_log_attempt(struct delivery_log *log, const struct resource *subscriber,
                          const struct event_view *view, const struct logged_attempt *attempt);
