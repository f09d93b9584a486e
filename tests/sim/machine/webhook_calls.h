/* Stands in for the daemon's HTTP client, and so for libcurl. */
#pragma once

#include "base/slice.h"
#include "broker/targets/call_result.h"

struct webhook_answer {
    enum call_verdict verdict;
    int64_t delay_ms;
};

/* The receiver of every call. It runs when a call arrives, on the caller's host. */
extern struct webhook_answer (*webhook_receiver)(const char *url, struct slice body);
