/* The options that `subscriber create` and `subscriber update` share, and what they do to a
 * subscriber. Creating is changing one that has nothing set. */
#pragma once

#include "broker/model/delivery.h"
#include "cli/session.h"

enum {
    SCOPE_DATA,
    SCOPE_METADATA,
    SCOPE_SYSTEM,
    SCOPE_COUNT
};

/* What --clear can name. Clearing comes first, so the same command can set it anew. */
enum {
    CLEAR_FILTER = 1 << SCOPE_DATA,
    CLEAR_METADATA_FILTER = 1 << SCOPE_METADATA,
    CLEAR_SYSTEM_FILTER = 1 << SCOPE_SYSTEM,
    CLEAR_FILTERS = CLEAR_FILTER | CLEAR_METADATA_FILTER | CLEAR_SYSTEM_FILTER,
    CLEAR_TRANSFORMER = 1 << SCOPE_COUNT,
    CLEAR_SIGNING = CLEAR_TRANSFORMER << 1,
    CLEAR_HEADERS = CLEAR_TRANSFORMER << 2,
    CLEAR_TIMEOUT = CLEAR_TRANSFORMER << 3,
    CLEAR_TARGET_GROUP = CLEAR_TRANSFORMER << 4,
    CLEAR_TARGET_METADATA = CLEAR_TRANSFORMER << 5,
    CLEAR_TARGET_DEDUPLICATION = CLEAR_TRANSFORMER << 6,
    CLEAR_RETRY_LIMITS = CLEAR_TRANSFORMER << 7,
    CLEAR_DEAD_LETTER_QUEUE = CLEAR_TRANSFORMER << 8,
};

struct subscriber_changes {
    struct subscriber_view view; /* Options that are members as they stand. */
    struct subscriber_settings settings;
    struct slice url;
    struct slice target_arn;
    struct list parameters; /* struct pair */
    struct slice transform;
    const char *target_bus;
    const char *target_queue;
    const char *target_destination;
    const char *dead_letter_queue;
    struct slice target_group;
    struct slice patterns[SCOPE_COUNT];
    struct number timeout_s;
    struct number log_level;
    struct number log_payloads;
    const char *secret_file;
    bool sign;
    bool with_metadata;
    bool deduplicate_content;

    /* Only in an update. */
    unsigned cleared;
    struct list removed_headers;  /* struct slice */
    struct list removed_metadata; /* struct slice */
};

/* clang-format off */
#define SUBSCRIBER_CHANGE_OPTIONS(c)                                                               \
    OPTION_TEXT("url", &(c).url, "URL", "The webhook to POST to"),                                 \
    OPTION_STRING("target-bus", &(c).target_bus, "BUS", "The bus to publish to instead"),          \
    OPTION_STRING("target-queue", &(c).target_queue, "QUEUE", "The queue to send to instead"),     \
    OPTION_STRING("target-destination", &(c).target_destination, "DESTINATION",                    \
                  "The API destination to call instead"),                                          \
    OPTION_TEXT("target", &(c).target_arn, "ARN", "Any other target, such as a function"),         \
    OPTION_PAIRS("parameter", &(c).parameters, "NAME=VALUE",                                       \
                 "One of the target's parameters, by AWS's name; may be repeated"),                \
    OPTION_TEXT("filter", &(c).patterns[SCOPE_DATA], "JSON|FILE", "A pattern for an event's data"),  \
    OPTION_TEXT("metadata-filter", &(c).patterns[SCOPE_METADATA], "JSON|FILE",                       \
                "A pattern for its Metadata"),                                                     \
    OPTION_TEXT("system-filter", &(c).patterns[SCOPE_SYSTEM], "JSON|FILE",                           \
                "A pattern for its SystemMetadata"),                                               \
    OPTION_FLAG("with-metadata", &(c).with_metadata, "Wrap each event with its metadata"),         \
    OPTION_TEXT("transform", &(c).transform, "EXPRESSION", "Send this JSONata's result instead"),  \
    OPTION_NUMBER("batch-size", &(c).view.batch.size, 1, 500, "N",                                 \
                  "The most events in a call (10); 1 sends no array"),                             \
    OPTION_NUMBER("batch-window", &(c).view.batch.window_s, 0, 300, "SECONDS",                     \
                  "How long a batch may wait to fill (0)"),                                        \
    OPTION_NUMBER("max-concurrency", &(c).settings.max_concurrency, 1, CONCURRENCY_MAX, "N",       \
                  "The most calls at once (" G_STRINGIFY(CONCURRENCY_DEFAULT) ")"),                \
    OPTION_NUMBER("max-rate", &(c).settings.max_calls_per_second, 0, 1000000, "N",                 \
                  "The most calls a second (0: no limit)"),                                        \
    OPTION_NUMBER("max-retries", &(c).view.retry.attempts, 0, 185, "N",                            \
                  "Give up on an event after N retries"),                                          \
    OPTION_NUMBER("max-event-age", &(c).view.retry.age_s, 60, 86400, "SECONDS",                    \
                  "Give up on an event after this long"),                                          \
    OPTION_STRING("dead-letter-queue", &(c).dead_letter_queue, "QUEUE",                            \
                  "Where an event goes that is given up on"),                                      \
    OPTION_PAIRS("header", &(c).view.invoke.http.headers, "NAME=VALUE",                            \
                 "A header for every call; may be repeated"),                                      \
    OPTION_NUMBER("timeout", &(c).timeout_s, 1, 30, "SECONDS", "How long a call may take (30)"),   \
    OPTION_FLAG("sign", &(c).sign, "Sign calls with a new secret, which is printed once"),         \
    OPTION_STRING("secret-file", &(c).secret_file, "PATH",                                         \
                  "Sign calls with the whsec_ secret in this file"),                               \
    OPTION_TEXT("target-group", &(c).target_group, "ID",                                           \
                "The events' group on the target bus or queue"),                                   \
    OPTION_PAIRS("target-metadata", &(c).view.invoke.bus.metadata, "KEY=VALUE",                    \
                 "Their Metadata there; may be repeated"),                                         \
    OPTION_FLAG("target-deduplicate-content", &(c).deduplicate_content,                            \
                "Drop events whose bytes are a repeat there"),                                     \
    OPTION_CHOICE("log-level", &(c).log_level, WORDS("off", "error", "info"), "LEVEL",             \
                  "Log attempts, for 'trestle subscriber logs' (off)"),                            \
    OPTION_CHOICE("log-payloads", &(c).log_payloads, WORDS("on-error", "always"), "WHEN",          \
                  "When that log has payloads (on-error)"),                                        \
    OPTION_TEXT("description", &(c).view.description, "TEXT", "What the subscriber is for"),       \
    OPTION_PAIRS("tag", &(c).view.tags, "KEY=VALUE", "Set a tag; may be repeated"),                \
    OPTION_TEXT("role-arn", &(c).view.invoke.role_arn, "ARN", "The RoleArn to store")
/* clang-format on */

/* Call it first. Options that make no sense together are a usage error. */
void changes_check(struct subscriber_changes *c);

/* The option that names a target, or NULL. Several are a usage error. */
const char *changes_target_option(const struct subscriber_changes *c);

/* Then, with the session open: puts the target and the signing secret in `c->settings`, and
 * the dead-letter queue in `c->view`. Reads the patterns that are in files. */
MUST_USE int changes_resolve(struct session *s, struct subscriber_changes *c);

/* Whether any of the options is one for UpdateSubscriberSettings. */
bool changes_have_settings(const struct subscriber_changes *c);

/* The blocks that the options touch, each whole, with the rest of it taken from `present`. Other
 * blocks stay absent. Options for the wrong kind of target are a usage error. The parameters of a
 * target of another kind are dropped. */
MUST_USE int changes_merge(struct session *s, const struct subscriber_changes *c,
                           const struct subscriber_view *present, struct subscriber_view *ret);

/* Says that the change was made, with the secret if one was generated. */
MUST_USE int changes_show(struct session *s, const struct subscriber_changes *c,
                          const char *message);

/* Prints the generated secret, if any, when the command fails after it has taken effect. */
void changes_show_secret(const struct session *s, const struct subscriber_changes *c);
