/* The protocol of Redis and Valkey, RESP. An error reply fails the run. */
#pragma once

#include "bench/driver.h"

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

void redis_add_strings(struct buffer *out, const struct slice *texts, size_t count);
#define REDIS_ADD_STRINGS(out, ...)                                                                \
    redis_add_strings(out, (const struct slice[]){__VA_ARGS__},                                    \
                      sizeof((struct slice[]){__VA_ARGS__}) / sizeof(struct slice))

/* The reply, or the head of it, is valid until the loop next turns. */
struct redis_value redis_command(struct link *link, const char *words);

/* The drivers' take_replies(). Each value, or head of an array, counts as a reply. */
uint32_t redis_take_replies(struct system *s, struct link *link);
