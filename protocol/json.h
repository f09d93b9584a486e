#pragma once

#include <yyjson.h>

#include "base/buffer.h"
#include "base/error.h"

/* Checks that `text` is one RFC 8259 value in UTF-8, nested at most JSON_DEPTH_MAX deep.
 * `scratch` is working memory for the caller to keep between calls.
 * -EBADMSG: not JSON. -E2BIG: too deep. The error's text is a clause, such as "unexpected
 * character at byte 7". */
MUST_USE int json_check(struct slice text, struct buffer *scratch, struct error *error);

/* The same, for a caller that needs no reason and is not in a hurry. */
bool json_is_valid(struct slice text);

/* Parses what someone's program wrote, which may have NaN from Python or half a surrogate pair from
 * JavaScript. NULL if it is not JSON even so. */
yyjson_doc *json_read_leniently(struct slice text);

/* Absent unless the value, which may be NULL, is a string. */
static inline struct slice json_string(yyjson_val *value) {
    return yyjson_is_str(value) ? slice_make(yyjson_get_str(value), yyjson_get_len(value))
                                : (struct slice){0};
}

/* Valid JSON without the white space between its tokens: `text` itself, or a copy in `room`. */
struct slice json_compact(struct slice text, struct buffer *room);

/* Takes the next member from the text of a valid object, or from what is left of it. Both
 * results are as written: the name with its escapes, and the value with white space around it. */
bool json_take_member(struct slice *object, struct slice *ret_name, struct slice *ret_value);

/* JavaScript writes half of a surrogate pair as an escape, which yyjson refuses. This gives each
 * such escape other digits. `text` ends with a NUL. */
void json_replace_lone_surrogates(char *text, const char digits[4]);
