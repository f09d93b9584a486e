/* Public test data, which is read in place from beside the project. Tests skip without it. */
#pragma once

#include <yyjson.h>

#include "base/slice.h"

/* Adds the case `prefix`/<name> for each line of vectors/`file`, or one skipped case if there is
 * no such file. Numbers in a vector are raw text, since some fit no C type. */
void vectors_add(const char *prefix, const char *file, void (*run)(yyjson_val *vector));

/* Parses spec/`file`. If there is none, it marks the running test as skipped and returns NULL. */
yyjson_doc *spec_read(const char *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(yyjson_doc, yyjson_doc_free)

/* Absent unless `value` is a string. */
static inline struct slice json_text(yyjson_val *value) {
    return slice_make(yyjson_get_str(value), yyjson_is_str(value) ? yyjson_get_len(value) : 0);
}

static inline struct slice json_member_text(yyjson_val *object, const char *name) {
    return json_text(yyjson_obj_get(object, name));
}

static inline bool json_member_is_true(yyjson_val *object, const char *name) {
    return yyjson_is_true(yyjson_obj_get(object, name));
}
