/* A file of lines that any thread can add to without waiting for the disk. It is created on first
 * use, and rotated to <path>.1 at a size limit. Lines that cannot be written, or that come faster
 * than the disk takes them, are dropped and counted in the daemon's log. */
#pragma once

#include "base/slice.h"

struct log_file;

struct log_file *log_file_new(const char *path, size_t rotate_bytes);

/* Writes what is left first. */
void log_file_free(struct log_file *f);

/* `line` ends with its newline. */
void log_file_add(struct log_file *f, struct slice line);
