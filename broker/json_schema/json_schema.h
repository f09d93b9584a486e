/* JSON Schema: drafts 4 to 2020-12 and OpenAPI 3, read as one dialect, with local references only.
 *
 * Debian's one library for this is Valijson. It ends at draft 7, passes over keywords that it does
 * not know, and cannot be stopped once it has begun, so a tenant's schema could hold an I/O loop
 * for as long as it liked. Here all work is counted, that of regular expressions too. */
#pragma once

#include <yyjson.h>

#include "base/buffer.h"
#include "base/error.h"

/* It never changes, so any thread may use it. */
struct json_schema;

/* -EINVAL: the text names the keyword and its place. It does not borrow from `text`. */
MUST_USE int json_schema_compile(struct slice text, struct json_schema **ret, struct error *error);
void json_schema_free(struct json_schema *schema);

/* A string member of the root schema, or absent. */
struct slice json_schema_annotation(const struct json_schema *schema, const char *keyword);

/* Parses a value that is to be checked. NULL if it is not JSON. */
static inline yyjson_doc *json_schema_read(struct slice text) {
    return yyjson_read(text.data, text.size, YYJSON_READ_BIGNUM_AS_RAW);
}

/* Whether `value` satisfies the schema. If not, appends why, in a sentence whose paths start with
 * `name`, which may be NULL. A value also fails if it needs more work than its size as text allows.
 * That depends on no clock, so every node agrees.
 *
 * The work comes off `*allowance`, in rough nanoseconds. If that ends up negative, the check was
 * cut short and its outcome means nothing. */
bool json_schema_check(const struct json_schema *schema, yyjson_val *value, const char *name,
                       size_t text_bytes, int64_t *allowance, struct buffer *why);
