/* The bytes with which a registry's serializers name the schema.
 *
 *   Confluent:  | 00 | schema id:4, big-endian | body |
 *   Glue:       | 03 | 00, or 05 if the body is a zlib stream | version UUID:16 | body |
 *
 * A Protobuf body starts by naming its message: see protobuf.h. */
#pragma once

#include "base/text.h"
#include "broker/formats/decoder.h"

enum schema_format {
    FORMAT_AVRO,
    FORMAT_PROTOBUF,
};

enum registry_type {
    REGISTRY_CONFLUENT,
    REGISTRY_GLUE,
};

struct frame {
    enum registry_type registry;
    char schema_id[UUID_CHARS + 1]; /* As the registry spells it. */
    bool is_compressed;
    struct slice body;
};

const char *schema_format_name(enum schema_format format);

/* It borrows from `data`. -EBADMSG: that is not a frame of this registry's. */
MUST_USE int frame_read(enum registry_type registry, struct slice data, struct frame *ret,
                        struct error *error);

/* Gives the body, in `room` if it was compressed. */
MUST_USE int frame_open(const struct frame *frame, struct decoder *d, struct buffer *room,
                        struct slice *ret);
