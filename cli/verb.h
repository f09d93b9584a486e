/* Commands as rows of a table. A row names an operation, and the flags that fill in its request.
 * The rest is done here: finding the resource, calling, paging and printing. */
#pragma once

#include "cli/flags.h"
#include "cli/kind.h"

/* The first four take one resource as their first operand, and the next a name. */
enum verb_style {
    VERB_DESCRIBE,
    VERB_UPDATE, /* It needs an option. */
    VERB_CHANGE,
    VERB_DELETE, /* It fails if there is none. It is not repeated if its reply is lost. */
    VERB_CREATE, /* Nor is this, unless it has a ClientToken. */
    VERB_LIST,
    VERB_SEND, /* It is not repeated either, and needs a `finish`. */
};

struct column {
    const char *heading;
    const char *member;
    struct slice (*shorten)(struct slice text); /* Optional. */
};

#define COLUMNS(...) ((const struct column[]){__VA_ARGS__, {0}})

/* clang-format off */
#define COLUMN(heading, path, ...) {heading, .member = (path), __VA_ARGS__}
/* clang-format on */

/* A verb as it is being run. */
struct invocation {
    struct session session;
    const struct kind *kind;
    const struct verb *verb;
    struct identity id;
    struct flag_values flags;
    void *request;
    void *reply;
};

struct verb {
    const char *name;
    const char *summary;
    enum verb_style style;
    const struct operation *operation;
    const char *done; /* What a change prints before the noun and the name, such as "Created". */
    const char *details;
    const char *const *examples;
    const struct flag *flags;
    const struct column *columns;
    /* The rest are optional. */
    int (*prepare)(struct invocation *in); /* It completes the request. */
    int (*finish)(struct invocation *in);  /* It takes the place of verb_print_result(). */
    int (*run)(int argc, char **argv);     /* A command of its own, with only a name and summary. */
    const char *question; /* If it destroys events: what is asked first, before the name. */
};

/* Runs the verb that argv[1] names. A row with no name ends `verbs`. */
int verb_dispatch(const struct kind *kind, const struct verb *verbs, const char *summary, int argc,
                  char **argv);

/* What the style prints. For a change that is a line, or with --json the resource as it now is. */
MUST_USE int verb_print_result(struct invocation *in);
