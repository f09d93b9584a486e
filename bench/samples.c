#include "bench/samples.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/encoding.h"
#include "bench/fail.h"
#include "protocol/json.h"

/* Each driver and audit keeps a copy. */
#define TOTAL_MIB_MAX 1024

static bool is_object(struct slice text) {
    return slice_starts_with(slice_trim(text), SLICE("{")) && json_is_valid(text);
}

static char *read_event(struct slice line, size_t number, const char *path) {
    AUTO_BUFFER room = {0};
    struct error error;
    if (json_check(line, &room, &error) < 0)
        fail("line %zu of %s is not JSON: %s", number, path, error.text);
    if (!is_object(line))
        fail("line %zu of %s is not a JSON object", number, path);
    yyjson_doc *doc = yyjson_read(line.data, line.size, 0);
    struct slice inner = json_string(yyjson_obj_get(yyjson_doc_get_root(doc), "event"));
    room.size = 0;
    struct slice event = json_compact(is_object(inner) ? inner : line, &room);
    char *copy = g_strndup(event.data, event.size);
    yyjson_doc_free(doc);
    return copy;
}

GPtrArray *samples_read(const char *path, size_t bytes_max) {
    FILE *file = fopen(path, "re");
    if (!file)
        fail("cannot read %s: %s", path, g_strerror(errno));
    GPtrArray *samples = g_ptr_array_new_with_free_func(g_free);
    char *text = NULL;
    size_t room = 0, total_bytes = 0, number = 1;
    for (ssize_t size; (size = getline(&text, &room, file)) >= 0; number++) {
        struct slice line = slice_make(text, size);
        if (number == 1)
            line = without_byte_order_mark(line);
        if (!slice_trim(line).size)
            continue;
        char *event = read_event(line, number, path);
        g_ptr_array_add(samples, event);
        if (strlen(event) > bytes_max)
            fail("line %zu of %s has an event of more than %zu bytes", number, path, bytes_max);
        total_bytes += strlen(event);
        if (total_bytes > TOTAL_MIB_MAX * MiB)
            fail("line %zu of %s takes the events past %d MiB", number, path, TOTAL_MIB_MAX);
    }
    if (ferror(file))
        fail("cannot read %s: %s", path, g_strerror(errno));
    if (!samples->len)
        fail("%s has no events", path);
    free(text);
    (void)fclose(file);
    return samples;
}
