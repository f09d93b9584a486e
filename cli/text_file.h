/* Small text files that an option names. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Far more than a pattern may have, so that the compiler names the real limit. */
#define PATTERN_FILE_BYTES_MAX MiB
/* Room for the largest event, however it is indented. */
#define EVENT_FILE_BYTES_MAX (64 * MiB)

/* Reads the file, or standard input for "-", without its byte order mark. It fails, naming the
 * cause, if that is blank, larger than `bytes_max`, or UTF-16. */
MUST_USE int text_file_read(const char *path, size_t bytes_max, struct arena *arena,
                            struct slice *ret, struct error *error);

/* The same, but it may be blank. */
MUST_USE int text_file_read_any(const char *path, size_t bytes_max, struct arena *arena,
                                struct slice *ret, struct error *error);

/* One JSON value, without the white space around it. A fault is named with its line. */
MUST_USE int text_file_read_json(const char *path, size_t bytes_max, struct arena *arena,
                                 struct slice *ret, struct error *error);

/* The same for a policy, which must be a JSON object. The broker checks what is in it. */
MUST_USE int text_file_read_policy(const char *path, struct arena *arena, struct slice *ret,
                                   struct error *error);

/* For a value that is a JSON object or a file with one. Replaces the latter by its JSON, without
 * the white space that would count towards a limit. */
MUST_USE int text_file_resolve_json(struct arena *arena, struct slice *value, struct error *error);

/* The same for an option that takes a pattern. A fault is a usage error. */
void text_file_resolve_pattern(const char *option, struct arena *arena, struct slice *value);
