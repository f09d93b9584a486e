/* A compiled Avro or Protobuf schema. It never changes, so any thread may decode with it. */
#pragma once

#include "base/arena.h"
#include "broker/formats/decoder.h"
#include "broker/formats/frame.h"

struct schema {
    enum schema_format format;
    size_t bytes;       /* About what it holds. */
    struct arena arena; /* Has an Avro schema. */
    const struct avro_type *avro;
    struct protobuf_schema *protobuf;
};

struct schema_text {
    struct slice text;
    struct slice path; /* By which Protobuf files import it, or absent. */
};

/* The last of the `texts` is the schema, and each may use the types of those before it. `texts` are
 * not borrowed. -EINVAL: one is not valid, or is beyond the limits. */
MUST_USE int schema_compile(enum schema_format format, const struct schema_text *texts,
                            size_t count, struct schema **ret, struct error *error);
void schema_free(struct schema *s);

/* Writes the frame's value as JSON. -EBADMSG: it does not fit, and the error says where and why. */
MUST_USE int schema_decode(const struct schema *s, const struct frame *frame, struct decoder *d);
