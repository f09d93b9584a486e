/* Avro's schemas and binary encoding, on libavro. docs/formats.md gives the JSON form. */
#pragma once

#include "broker/formats/schema.h"

/* A record's field, an enum's symbol, or a union's branch. */
struct avro_member {
    struct slice name;
    const struct avro_type *type;
};

/* One of libavro's schemas, with what the library does not keep. Types can form cycles. */
struct avro_type {
    struct avro_obj_t *schema; /* Has only the kind and size. Never a link. */
    bool is_decimal;
    uint8_t scale;
    size_t count; /* Of members. */
    struct avro_member *members;
    const struct avro_type *items; /* Of an array or map. */
};

/* For schema_compile() and schema_decode(). */
MUST_USE int avro_compile(struct schema *s, const struct schema_text *texts, size_t count,
                          struct error *error);
MUST_USE int avro_decode(const struct avro_type *type, struct slice in, struct decoder *d);
