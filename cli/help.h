/* What --help prints, and the parts of it that the man page and completion share. */
#pragma once

#include <stdio.h>

#include "cli/options.h"

void help_print(FILE *out, const struct command_view *view);

/* Appends such as "-n, --limit N". */
void help_add_option_form(struct buffer *out, const struct option_row *row);

/* Appends the row's help, with its choices or its range. */
void help_add_option_meaning(struct buffer *out, const struct option_row *row);
