#include "broker/targets/http_parameters.h"

#include "base/text.h"
#include "broker/targets/pairs.h"

int http_parameters_add_path(struct buffer *out, struct slice path,
                             const struct http_parameters *http, struct error *error) {
    const struct slice *values = http->path_values.items;
    for (size_t i = 0; i < http->path_values.count; i++) {
        buffer_add(out, slice_split(&path, '*'));
        if (values[i].size == 0 || slice_is(values[i], ".") || slice_is(values[i], ".."))
            return error_set(error, FAULT_INVALID_INPUT,
                             "PathParameterValues must not be empty, . or ..");
        text_add_percent_encoded(out, values[i], "");
    }
    if (http->path_values.count > 0 && (!path.data || memchr(path.data, '*', path.size)))
        return error_set(error, FAULT_INVALID_INPUT,
                         "PathParameterValues must have one value for each * in the URL's path");
    buffer_add(out, path);
    return 0;
}

void http_parameters_add_query(struct buffer *out, const struct http_parameters *http) {
    pairs_add_form(out, &http->query);
}

bool http_header_frames_message(struct slice name) {
    static const char *const names[] = {
        "connection", "content-length",    "expect",  "host", "keep-alive", "te",
        "trailer",    "transfer-encoding", "upgrade",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (slice_is_folded(name, names[i]))
            return true;
    }
    return false;
}
