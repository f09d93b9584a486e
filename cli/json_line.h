/* JSON rewritten as one line. Numbers keep their text, so no digit is lost. */
#pragma once

#include <yyjson.h>

#include "base/buffer.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(yyjson_doc, yyjson_doc_free)

/* NULL if `text` is not JSON. Its numbers are raw values. */
static inline yyjson_doc *json_line_parse(struct slice text) {
    return yyjson_read(text.data, text.size, YYJSON_READ_NUMBER_AS_RAW);
}

/* Replaces the contents of `out`. */
static inline void json_line_write(yyjson_val *value, struct buffer *out) {
    size_t size;
    g_autofree char *text = yyjson_val_write(value, 0, &size);
    ASSERT(text);
    out->size = 0;
    buffer_add(out, slice_make(text, size));
}
