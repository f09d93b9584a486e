/* Protobuf's schemas and binary encoding, on libprotobuf. docs/formats.md gives the JSON form.
 *
 * A schema has many messages, so a body starts by naming its own:
 *   Confluent:  zigzag varints: a count, and that many indexes, each among the messages written
 *               inside the last. A count of 0 stands for the first message.
 *   Glue:       a varint: the index among all the file's messages, sorted by full name. */
#pragma once

#include "broker/formats/schema.h"

/* For schema_compile(), schema_free() and schema_decode(). */
MUST_USE int protobuf_compile(struct schema *s, const struct schema_text *texts, size_t count,
                              struct error *error);
void protobuf_free(struct protobuf_schema *schema);
MUST_USE int protobuf_decode(const struct protobuf_schema *schema, enum registry_type registry,
                             struct slice in, struct decoder *d);
