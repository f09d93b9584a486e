/* In a target's parameters, a whole value between {% and %} is a JSONata expression. */
#pragma once

#include "base/slice.h"
#include "protocol/fault.h"

/* Fails with FAULT_INVALID_INPUT, naming `member`, if any of the texts is one. */
static inline int expressions_refuse(const struct slice *texts, size_t count, const char *member,
                                     struct error *error) {
    for (size_t i = 0; i < count; i++) {
        struct slice text = texts[i];
        if (text.size >= 4 && slice_starts_with(text, SLICE("{%")) &&
            slice_is(slice_make(text.data + text.size - 2, 2), "%}"))
            return error_set(error, FAULT_INVALID_INPUT,
                             "JSONata expressions are not supported in %s", member);
    }
    return 0;
}
