/* Reaching into any request or reply by the API's names for its members. */
#pragma once

#include "protocol/shape.h"

struct member {
    const struct field *field;
    void *value; /* NULL if a structure on the way to it is absent. */
};

/* `path` has the members' names between dots, and must be one that the shape has. It goes through a
 * list by way of its first item. `value` may be NULL. With an `arena`, what is absent on the way is
 * made. */
struct member member_at(const struct shape *shape, void *value, const char *path,
                        struct arena *arena);

static inline bool member_is_set(struct member m) {
    return m.value && shape_is_set(m.field->shape, m.value);
}

/* A usage error about `what` unless the text fits the shape. It does not show the text. */
void member_check_text(const struct shape *shape, struct slice text, const char *what);

/* Gives the structure `into` each member of `from` that it lacks, at any depth. */
void members_fill(const struct shape *shape, void *into, const void *from);

/* As shape_from_aws_json(), but it refuses a member that the shape does not have. An error names
 * `origin`, and no value. */
MUST_USE int members_from_json(const struct shape *shape, struct slice text, const char *origin,
                               struct arena *arena, void *ret, struct error *error);
