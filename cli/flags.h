/* Options and operands that fill in the members of a request. A member's shape says how it is read:
 *
 *   text, enum   as it is typed; an enum in any case
 *   integer      within the shape's bounds
 *   boolean      on or off
 *   timestamp    a time or an age
 *   list, map    the option is repeated: as KEY=VALUE if its placeholder has an equals sign */
#pragma once

#include "cli/session.h"

#define FLAGS_MAX 24

struct flag {
    const char *name;        /* NULL for an operand. The last may be a list. */
    const char *placeholder; /* NULL for an option that takes no value. */
    const char *member;      /* Its path: see members.h. With none, see flags_text(). */
    const char *help;
    /* Optional: it turns what was typed into the member's text, such as a name into an ARN. */
    int (*read)(struct session *s, const char *given, struct slice *ret);
    const char *const *choices; /* Only without a member. */
};

#define FLAGS(...) ((const struct flag[]){__VA_ARGS__, {0}})

/* clang-format off */
#define FLAG(name, placeholder, member, ...) {name, placeholder, member, .help = __VA_ARGS__}
#define OPERAND(placeholder, path, ...) {NULL, placeholder, .member = (path), __VA_ARGS__}
/* clang-format on */
#define DESCRIPTION_FLAG FLAG("description", "TEXT", "Description", "What it is for")
#define TAG_FLAG(member) FLAG("tag", "KEY=VALUE", member, "Set a tag; may be repeated")

/* For the members that have no option of their own. The second keeps secrets off the command line.
 */
#define REQUEST_FLAG                                                                               \
    FLAG("request", "JSON|FILE", NULL,                                                             \
         "More members of the request, as the API names them. Other options win.")
#define REQUEST_FILE_FLAG                                                                          \
    FLAG("request", "FILE", NULL,                                                                  \
         "JSON with more members of the request, as the API names them. Other options win.")

#define SECRET_FLAGS(what)                                                                         \
    FLAG("secret-file", "FILE", NULL, "A file with " what "; - asks, or reads a pipe"),            \
        FLAG("secret-env", "VARIABLE", NULL, "An environment variable with it instead")

/* What was typed for each flag. */
struct flag_values {
    const struct flag *flags;
    const struct shape *shape; /* Of the request. */
    struct flag_value {
        bool is_on;
        struct slice text;
        struct number number;
        struct list items;
    } values[FLAGS_MAX];
};

/* Writes an option's row for each flag that has a name, and returns how many. */
size_t flags_list_options(struct flag_values *v, struct option_row *rows);

/* Adds the operands to `usage`, and their placeholders to `text`. */
void flags_list_operands(const struct flag_values *v, struct usage *usage, char *text, size_t size);

void flags_take_operands(struct flag_values *v, char **operands, struct arena *arena);

bool flags_have_any(const struct flag_values *v);

/* That of the option with this name. Absent if it was not given, and empty if it takes no value. */
struct slice flags_text(const struct flag_values *v, const char *name);

/* Fills in a zeroed request from --request, and then from the other flags. */
MUST_USE int flags_apply(struct session *s, const struct flag_values *v, void *request);

/* A usage error if the request lacks a required member that a flag would give, or a flag's text
 * does not fit its member. */
void flags_check(const struct flag_values *v, void *request);

/* From SECRET_FLAGS, without a last line break. Absent if neither was given. */
MUST_USE int flags_read_secret(struct session *s, const struct flag_values *v, struct slice *ret);

/* For `read`: a JSON object, or else a file that has one. An empty text stays so. */
MUST_USE int flags_read_json(struct session *s, const char *given, struct slice *ret);
