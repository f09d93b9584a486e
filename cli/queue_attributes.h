/* The options of `trestle queue create` and `update`, as SQS's attributes. */
#pragma once

#include "broker/model/queue.h"
#include "cli/resources.h"

#define RECEIVES_DEFAULT 10

struct queue_options {
    bool makes_fifo;
    struct number visibility_s;
    struct number delay_s;
    struct number retention_s;
    struct number wait_s;
    bool deduplicates_content;
    const char *dead_letter_queue;
    struct number max_receives;
    struct slice key;
    struct list attributes; /* struct pair */
};

/* clang-format off */
#define QUEUE_OPTIONS(o)                                                                           \
    OPTION_NUMBER("visibility-timeout", &(o).visibility_s, 0, VISIBILITY_SECONDS_MAX, "SECONDS",   \
                  "How long a receive hides a message (30)"),                                      \
    OPTION_NUMBER("delay", &(o).delay_s, 0, DELAY_SECONDS_MAX, "SECONDS",                          \
                  "How long a new message is hidden (0)"),                                         \
    OPTION_NUMBER("retention", &(o).retention_s, 60, 14 * DAY_MS / SECOND_MS, "SECONDS",           \
                  "How long a message is kept (345600, or 4 days)"),                               \
    OPTION_NUMBER("wait-time", &(o).wait_s, 0, WAIT_SECONDS_MAX, "SECONDS",                        \
                  "How long a receive waits for a message (0)"),                                   \
    OPTION_FLAG("deduplicate-content", &(o).deduplicates_content,                                  \
                "On a FIFO queue, a message is a repeat if its body is"),                          \
    OPTION_STRING("dead-letter-queue", &(o).dead_letter_queue, "QUEUE",                            \
                  "Where a message goes that is received too often"),                              \
    OPTION_NUMBER("max-receives", &(o).max_receives, 1, 1000, "N",                                 \
                  "How often it is received first (" G_STRINGIFY(RECEIVES_DEFAULT) ")"),           \
    KEY_OPTION((o).key),                                                                           \
    OPTION_PAIRS("attribute", &(o).attributes, "NAME=VALUE",                                       \
                 "Any other attribute, as SQS names it; may be repeated")
/* clang-format on */

/* A usage error unless they suit a queue of that name. */
void queue_check_options(const struct queue_options *o, struct slice name);

/* Gives `struct pair`s. What the options leave out of a redrive policy comes from `present`. */
MUST_USE int queue_choose_attributes(struct session *s, const struct queue_options *o,
                                     const struct list *present, struct list *ret);

struct redrive_policy {
    struct slice arn; /* Absent if the queue has none. */
    struct number max_receives;
};

struct redrive_policy queue_redrive_policy_of(const struct list *attributes, struct arena *arena);
