/* The Schemas API's resources, as they are stored. */
#pragma once

#include "protocol/shape.h"

/* A registry, a schema, a version of a schema, or a discoverer. A schema and its versions have the
 * registry as their parent, and a version's name is the schema's, a slash and its padded number. */
struct schema_record {
    bool set;
    uint64_t kind; /* enum resource_kind */
    uint64_t parent;
    uint64_t is_discovered; /* The broker made it. */
    struct slice description;

    uint64_t schema_count;  /* A registry's. */
    uint64_t version_count; /* A registry's or a schema's. */
    uint64_t content_bytes; /* A registry's. */

    uint64_t version; /* A version's number, or the highest that a schema has given out. */
    struct slice type;
    struct slice content;

    /* A discovered schema's. */
    struct slice source;
    struct slice detail_type;
    struct slice forms; /* For each version that it has had, the hash of the form that caused it. */

    uint64_t bus; /* Where the last of those was seen, or which a discoverer reads. */
    struct slice bus_arn;
    uint64_t first_offset;
    uint64_t is_stopped;
    uint64_t skips_other_accounts;
};

extern const struct shape shape_schema_record;
