/* The daemon's settings. One row gives a setting its line in the config file, its flag, its
 * variable, its help, and its row in docs/configuration.md. */
#pragma once

#include "base/arena.h"
#include "base/spelling.h"
#include "broker/broker.h"

#define SETTINGS_MAX 48
#define SETTING_VARIABLE_PREFIX "TRESTLE_"

enum setting_kind {
    SETTING_SWITCH,
    SETTING_NUMBER,
    SETTING_TEXT,
    SETTING_PATH, /* In a config file, it is relative to that file's folder. */
};

struct setting {
    const char *name;
    enum setting_kind kind;
    size_t offset; /* In struct broker_options. */
    const char *placeholder;
    const char *help;

    /* The default, as one would write it. Without one the member is 0 or NULL, or a number's is
     * what `compute` gives, in the setting's unit; and `otherwise` says what that comes to. */
    const char *fallback;
    int64_t (*compute)(void);
    const char *otherwise;

    int64_t min;
    int64_t max;
    int64_t unit; /* The member holds the number times this. */

    /* Refuses a text by its form alone. The error's text follows the setting's name. */
    int (*check)(const char *text, struct error *error);
    const char *variable; /* If it is not the prefix and the name. */
    bool is_secret;
    bool is_for_first_start; /* So removing it needs no restart. */
    bool is_live; /* A reload applies it, in service_follow_options(). Only a number can be. */
};

/* Ended by a row with no name. */
extern const struct setting settings[];

/* Whatever the case, and with underscores for dashes. NULL if there is none. */
const struct setting *settings_find(struct slice name);

struct spelling settings_nearest(struct slice name);

const char *setting_variable(const struct setting *s, struct arena *arena);

/* Its default, in words. */
const char *setting_default(const struct setting *s);

/* Checks `text` and stores it, borrowed. The error's text follows the setting's name. */
MUST_USE int setting_store(const struct setting *s, const char *text,
                           struct broker_options *options, struct error *error);

bool setting_differs(const struct setting *s, const struct broker_options *a,
                     const struct broker_options *b);

/* For a live setting. */
void setting_copy(const struct setting *s, struct broker_options *to,
                  const struct broker_options *from);

/* For checks: whether the bytes match a regular expression. */
bool setting_matches(const char *pattern, const char *text);
