/* The settings in effect: each from a flag, or else the environment, the config file, or its
 * default. */
#pragma once

#include "cli/options.h"
#include "cli/settings.h"

enum setting_source {
    SOURCE_DEFAULT,
    SOURCE_FILE,
    SOURCE_ENVIRONMENT,
    SOURCE_FLAG
};

struct setting_value {
    const char *text; /* NULL if it has none. */
    enum setting_source source;
    const char *place; /* "--name", "TRESTLE_NAME" or "FILE:LINE". NULL for a default. */
};

struct configuration {
    struct broker_options options;
    struct setting_value values[SETTINGS_MAX]; /* For each of `settings`. */
    struct arena arena;
};

/* What the command line says. */
struct setting_flags {
    const char *path; /* Of the config file. NULL if there is none. */
    const char *texts[SETTINGS_MAX];
    bool switches[SETTINGS_MAX];
};

/* Rows for options_parse() that fill in `flags`: --config, and a flag for each setting. */
const struct option_row *configuration_options(struct setting_flags *flags);

/* Or no flags but that file, or with NULL the one that the environment names. */
void configuration_name_file(struct setting_flags *flags, const char *path);

/* Checks every value that is given, in effect or not, and how they go together; but opens no file
 * that they name. The error says where the setting stands. */
MUST_USE int configuration_load(const struct setting_flags *flags, struct configuration **ret,
                                struct error *error);
void configuration_free(struct configuration *c);

typedef struct configuration Configuration;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Configuration, configuration_free)
