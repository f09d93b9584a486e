/* A failure with its cause in words. Functions that take one fill it in only when they fail, and
 * then return its code, negated. */
#pragma once

#include <errno.h>

#include "base/macros.h"

struct error {
    int code; /* An errno, or an `enum fault` where the API is the audience. 0 is no error. */
    char text[1024];
};

PRINTF(3) void error_format(struct error *e, int code, const char *format, ...);
PRINTF(2) int error_format_errno(struct error *e, const char *format, ...);

/* Fills in `e` and evaluates to `-code`. The text is valid UTF-8, cut short if it must be. */
#define error_set(e, code, ...) (error_format(e, code, __VA_ARGS__), -(code))

/* The same for the current errno, whose description is appended. */
#define error_set_errno(e, ...) error_negate(error_format_errno(e, __VA_ARGS__))

static inline int error_negate(int code) {
    return code > 0 ? -code : -EIO;
}
