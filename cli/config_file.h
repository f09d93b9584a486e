/* The config file's syntax: a NAME = VALUE on each line. docs/configuration.md describes it. */
#pragma once

#include "cli/settings.h"

#define CONFIG_FILE_BYTES_MAX (64 * KiB)

struct config_line {
    const char *value; /* NULL if the file does not have the setting. */
    size_t number;
};

/* Fills in a zeroed line for each of `settings`. It does not check values. The error names `path`
 * and the line, and quotes no value. */
MUST_USE int config_file_parse(const char *path, struct slice text, struct arena *arena,
                               struct config_line *ret, struct error *error);
