/* The attributes of a queue that can be set. */
#pragma once

#include "base/text.h"
#include "broker/model/queue.h"

/* As a change, it has only the members that change, and an empty text clears one. */
struct queue_settings {
    bool set;
    struct number visibility_s;
    struct number retention_s;
    struct number message_bytes_max;
    struct number delay_s;
    struct number wait_s;
    struct number is_encrypted;
    struct number key_reuse_s;
    struct slice key_id;
    struct slice policy;
    struct slice redrive_policy;
    struct slice redrive_allow_policy;

    struct number is_fifo; /* The next three are only for those. */
    struct number deduplicates_content;
    struct slice deduplication_scope;
    struct slice throughput_limit;

    /* From the redrive policy. */
    struct slice dead_letter_arn;
    struct number receive_count_max;
};

extern const struct shape shape_queue_settings;

#define QUEUE_NAME_BYTES_MAX 80

/* As a queue's name, or the id of a batch's entry, must be. */
static inline bool is_plain_name(struct slice name) {
    return name.size > 0 && name.size <= QUEUE_NAME_BYTES_MAX && text_is_made_of(name, "-_");
}

static inline bool queue_name_is_fifo(struct slice name) {
    return name.size >= 5 && slice_is(slice_make(name.data + name.size - 5, 5), ".fifo");
}

bool queue_name_is_valid(struct slice name);

struct queue_settings queue_settings_default(bool is_fifo);

/* Reads attributes, which are `struct pair`s, as a change. It borrows from them and from `arena`.
 */
MUST_USE int queue_settings_parse(const struct list *attributes, bool is_fifo, struct arena *arena,
                                  struct queue_settings *ret, struct error *error);

/* Adds each that is set to `pairs`, of `struct pair`. */
void queue_settings_describe(const struct queue_settings *settings, struct arena *arena,
                             GArray *pairs);

bool queue_settings_knows(struct slice attribute_name, bool is_fifo);

void queue_settings_merge(struct queue_settings *settings, const struct queue_settings *change);

/* The name of an attribute that the change would alter, or absent. */
struct slice queue_settings_find_difference(const struct queue_settings *settings,
                                            const struct queue_settings *change);

/* Whether its redrive allow policy lets that queue use it for dead letters. */
bool queue_settings_allow_source(const struct queue_settings *settings, struct slice source_arn);
