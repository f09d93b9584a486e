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

/* Rows for options_parse() that fill in `flags`: --config, a flag for each setting, and `extra`,
 * which may be NULL. */
const struct option_row *configuration_options(struct setting_flags *flags,
                                               const struct option_row *extra);

/* The config file that the environment names, or NULL. */
const char *configuration_named_file(void);

/* Checks every value that is given, in effect or not, and how they go together; but opens no file
 * that they name. The error says where the setting stands. */
MUST_USE int configuration_load(const struct setting_flags *flags, struct configuration **ret,
                                struct error *error);
void configuration_free(struct configuration *c);

/* From the environment, which alone may have it. */
MUST_USE int configuration_read_root_key(struct configuration *c, struct error *error);

/* Tries the files and addresses that it names. Adds a `struct error` for each that is unusable. */
void configuration_try(const struct configuration *c, GArray *problems);

/* Fails, with where that setting stands and then `why`. */
int configuration_refuse(const struct configuration *c, const char *name, const char *why,
                         struct error *error);

typedef struct configuration Configuration;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Configuration, configuration_free)
