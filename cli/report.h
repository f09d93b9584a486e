/* Standard output, as JSON or for people. No control character in users' text reaches it as it is.
 * main() reports a failure to write. */
#pragma once

#include "protocol/shape.h"

/* The members of one or more structures, as one object. All zeros is an empty one. */
struct report {
    struct yyjson_mut_doc *doc;
};

void report_free(struct report *r);
#define AUTO_REPORT __attribute__((cleanup(report_free))) struct report

/* Copies the structure's members, replacing any of the same name. */
void report_add(struct report *r, const struct shape *shape, const void *value);

/* Copies parsed JSON as one more member, after report_add(). `name` is borrowed. */
struct yyjson_val;
void report_add_json(struct report *r, const char *name, struct yyjson_val *value);

/* Prints one line of JSON, or a line for each member. Something must have been added. */
void report_print(const struct report *r, bool json);

/* Prints a structure as one line of JSON. */
void report_print_value(const struct shape *shape, const void *value);

/* Prints JSON text that has no line breaks as a line. */
void report_print_json(struct slice json);

/* Prints JSON text with indentation. */
void report_print_document(struct slice json);

PRINTF(1) void report_print_line(const char *format, ...);

void report_print_gap(void);

/* All zeros is an empty table. */
struct table {
    struct buffer cells; /* struct slice */
    size_t columns;
};

void report_free_table(struct table *t);
#define AUTO_TABLE __attribute__((cleanup(report_free_table))) struct table

/* Adds a row of slices, whose text it borrows. All rows must be equally long. */
#define REPORT_ROW(t, ...)                                                                         \
    report_add_row(t, (struct slice[]){__VA_ARGS__}, G_N_ELEMENTS(((struct slice[]){__VA_ARGS__})))
void report_add_row(struct table *t, const struct slice *cells, size_t columns);

static inline struct slice report_or_dash(struct slice text) {
    return text.size > 0 ? text : SLICE("-");
}

/* A number or a time as a cell. */
struct slice report_count(struct arena *arena, int64_t count);
struct slice report_time(struct arena *arena, int64_t time_ms);

void report_print_table(const struct table *t);
