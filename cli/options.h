/* The command line: tables of commands and of options, with the help that follows from them.
 * Help ends the process with status 0, and bad usage with EXIT_USAGE.
 *
 * Completion and the man page learn the tree by running each command as far as its call of
 * options_dispatch() or options_parse(). So until that call a command must have no effect, and hold
 * nothing that needs freeing. */
#pragma once

#include <stdlib.h>

#include "protocol/shape.h"

#define PROGRAM "trestle"
#define EXIT_USAGE 2

struct command {
    const char *name;
    /* argv[0] is `name`. Returns the exit status. Without it, the row is a heading in help. */
    int (*run)(int argc, char **argv);
    const char *summary; /* NULL hides the command. */
};

/* Starts the summary of a command that is another's second name. */
#define ALIAS_OF "The same as "

static inline bool command_is_listed(const struct command *c) {
    return c->run && c->summary;
}

/* Runs the command that argv[1] names. A row with no name ends `commands`. */
int options_dispatch(const struct command *commands, const char *summary, int argc, char **argv);

enum option_kind {
    OPTION_KIND_FLAG,
    OPTION_KIND_STRING,
    OPTION_KIND_TEXT,
    OPTION_KIND_NUMBER,
    OPTION_KIND_CHOICE,
    OPTION_KIND_TEXTS,
    OPTION_KIND_PAIRS,
};

struct option_row {
    enum option_kind kind;
    const char *name;
    void *value; /* Left as it is, and so the default, unless the option is given. */
    const char *placeholder;
    const char *help;
    char letter; /* The short form, if there is one. */
    int64_t min; /* Of a number. */
    int64_t max;
    const char *const *choices; /* If set, the only values. They are taken in any case. */
    bool is_common;             /* Many commands have it, so help lists it apart. */
};

/* A list of strings, ended by NULL. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Rows. The help text may be followed by further members, such as `.letter = 'n'`.
 *
 *   FLAG     bool
 *   STRING   const char *: any bytes, such as a path
 *   TEXT     struct slice: UTF-8, also NUL-terminated
 *   NUMBER   struct number: from `min` to `max`
 *   CHOICE   struct number: the index of the value in `words`
 *   TEXTS    struct list of struct slice: the option may be repeated
 *   PAIRS    struct list of struct pair: the same, each as KEY=VALUE, and no key twice
 *
 * The values live until the process ends. */
#define OPTION_FLAG(name, to, ...) OPTION_ROW(FLAG, bool, name, to, NULL, __VA_ARGS__)
#define OPTION_STRING(name, to, ...) OPTION_ROW(STRING, const char *, name, to, __VA_ARGS__)
#define OPTION_TEXT(name, to, ...) OPTION_ROW(TEXT, struct slice, name, to, __VA_ARGS__)
#define OPTION_TEXTS(name, to, ...) OPTION_ROW(TEXTS, struct list, name, to, __VA_ARGS__)
#define OPTION_PAIRS(name, to, ...) OPTION_ROW(PAIRS, struct list, name, to, __VA_ARGS__)
#define OPTION_CHOICE(name, to, words, ...)                                                        \
    OPTION_ROW(CHOICE, struct number, name, to, __VA_ARGS__, .choices = (words))
#define OPTION_NUMBER(name, to, least, most, ...)                                                  \
    OPTION_ROW(NUMBER, struct number, name, to, __VA_ARGS__, .min = (least), .max = (most))

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be parenthesised. */
#define OPTION_ROW(suffix, type, long_name, to, shown_as, ...)                                     \
    {.kind = OPTION_KIND_##suffix, .name = (long_name), .value = _Generic((to), type *: (to)),     \
     .placeholder = (shown_as), .help = __VA_ARGS__}
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

struct usage {
    const char *operands; /* As help shows them, such as "BUS [JSON...]". NULL if there are none. */
    size_t operands_min;
    size_t operands_max;
    const char *summary;
    const struct option_row *options; /* Ended by {0}. */
    /* WORDS(): lines for a shell. One that starts with '#' explains the next. */
    const char *const *examples;
};

/* Fills in the options' values. Returns the operands, ended by NULL, which live until the process
 * ends. */
char **options_parse(const struct usage *usage, int argc, char **argv);

/* NULL unless the word is --NAME, --NAME=VALUE or -LETTER for one of the rows. */
const struct option_row *options_find(const struct option_row *rows, const char *word);

/* Moves any of these options that stand before the command's name behind its other options. */
void options_defer(const struct option_row *rows, int argc, char **argv);

/* A command, as it describes itself. It lives only during a visit. */
struct command_view {
    const char *path; /* Such as "trestle bus create". */
    const char *summary;
    const struct command *commands; /* Either this, for a group, or the next. */
    const struct usage *usage;
};

typedef void command_visitor(const struct command_view *view, void *context);

/* Lets `visit` see a command without running it. A visit to a group may survey its commands. The
 * root is the one with no name. */
void options_survey(const struct command *command, command_visitor *visit, void *context);

/* The index of `given` among the words, in any case. Anything else is a usage error. */
#define OPTIONS_CHOOSE(option, given, ...)                                                         \
    options_choose(option, given, (const char *const[]){__VA_ARGS__, NULL})
size_t options_choose(const char *option, const char *given, const char *const *words);

/* Prints the message, and how to get help for the running command. */
G_GNUC_NORETURN PRINTF(1) void usage_error(const char *format, ...);

/* Prints the message on standard error, with control characters escaped. Returns EXIT_FAILURE. */
PRINTF(1) int complain(const char *format, ...);
