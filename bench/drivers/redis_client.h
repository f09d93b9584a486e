/* The Redis protocol, RESP. An error reply fails the run. */
#pragma once

#include "bench/link.h"
#include "bench/stencil.h"

/* One RESP value, or the head of an array. */
struct redis_value {
    char type;
    int64_t number; /* An integer or a length; -1 for a null. */
    struct slice text;
};

/* They take all that is asked for, or return false if more must arrive first. */
bool redis_take_value(struct slice *in, struct redis_value *ret);
bool redis_take_values(struct slice *in, struct redis_value *ret, size_t count);

void redis_add_head(struct buffer *out, char type, size_t number);
void redis_add_string(struct buffer *out, struct slice text);

/* The reply, or the head of it, is valid until the loop next turns. */
struct redis_value redis_command(struct link *link, const char *words);

/* For a command whose words hold an event's blanks. */
void redis_cut_stencil(const struct events *events, const struct slice *words, size_t count,
                       struct stencil *ret);
