/* A compiled Avro or Protobuf schema. It never changes, so any thread may decode with it. */
#pragma once

#include "base/arena.h"
#include "broker/formats/decoder.h"
#include "broker/formats/frame.h"

struct schema {
    enum schema_format format;
    struct arena arena;
    size_t bytes; /* What it holds. */
    const struct avro_type *avro;
    struct protobuf_schema *protobuf;
};

/* The last of the `texts` is the schema, and each may use the types of those before it. `texts` are
 * not borrowed. -EINVAL: one is not valid, or is beyond the limits. */
MUST_USE int schema_compile(enum schema_format format, const struct slice *texts, size_t count,
                            struct schema **ret, struct error *error);
void schema_free(struct schema *s);

/* Writes the frame's value as JSON. -EBADMSG: it does not fit, and the error says where and why. */
MUST_USE int schema_decode(const struct schema *s, const struct frame *frame, struct decoder *d);

/* For the compilers: memory that lasts as long as the schema. */
__attribute__((returns_nonnull)) void *schema_alloc(struct schema *s, size_t size);
struct slice schema_copy(struct schema *s, struct slice text);

/* For them too: a table from full names, which it owns, to types. */
GTree *schema_names_new(void);

/* Adds `scope`.`name`, and gives that full name. -EINVAL: it is taken, or too long. */
MUST_USE int schema_names_add(GTree *names, struct slice scope, struct slice name, void *type,
                              struct slice *ret_full_name, struct error *error);

/* NULL if there is no `scope`.`name`. */
void *schema_names_find(GTree *names, struct slice scope, struct slice name);
