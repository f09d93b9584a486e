/* Rewrites Avro schemas as one that libavro takes, with only their types.
 *
 * The library refuses things that registries hold: a default of NaN or with a NUL, a name with a
 * hyphen, an empty enum or union, an `error`, and the use in a namespace of a type that has none.
 * It knows no references or depth, and names can be chosen to collide in its hash tables. So a
 * named type gets a serial number, and all fields and symbols get the same name. */
#pragma once

#include <yyjson.h>

#include "base/buffer.h"
#include "base/error.h"

/* Writes a union with a branch for each of the `docs`, which may use the types of those before it.
 * -EINVAL: a name is missing, taken or undefined, or a limit is passed. */
MUST_USE int avro_outline(yyjson_doc *const *docs, size_t count, struct buffer *out,
                          struct error *error);

/* -EINVAL: it is no string, or would need escapes in JSON. `what` has the name. */
MUST_USE int avro_outline_name(yyjson_val *json, const char *what, struct slice *ret,
                               struct error *error);
