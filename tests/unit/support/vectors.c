#include "tests/unit/support/vectors.h"

struct vector_case {
    yyjson_doc *doc;
    void (*run)(yyjson_val *vector);
};

static void run_case(const void *data) {
    const struct vector_case *c = data;
    c->run(yyjson_doc_get_root(c->doc));
}

static void free_case(void *data) {
    struct vector_case *c = data;
    yyjson_doc_free(c->doc);
    g_free(c);
}

static void skip(const void *file) {
    g_test_skip_printf("there is no %s", (const char *)file);
}

/* NULL if there is no such file. */
static char *read_shared(const char *folder, const char *file) {
    g_autofree char *path = g_build_filename(SHARED_FOLDER, folder, file, NULL);
    g_autoptr(GError) error = NULL;
    char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, &error))
        g_assert_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT);
    return text;
}

void vectors_add(const char *prefix, const char *file, void (*run)(yyjson_val *vector)) {
    g_autofree char *text = read_shared("vectors", file);
    if (!text) {
        g_test_add_data_func(prefix, file, skip);
        return;
    }
    for (struct slice rest = slice_from_string(text); rest.size;) {
        struct slice line = slice_split(&rest, '\n');
        struct vector_case *c = g_new(struct vector_case, 1);
        *c =
            (struct vector_case){yyjson_read(line.data, line.size, YYJSON_READ_NUMBER_AS_RAW), run};
        g_assert_nonnull(c->doc);

        struct slice name = json_member_text(yyjson_doc_get_root(c->doc), "name");
        g_autofree char *path = g_strdup_printf("%s/%.*s", prefix, SLICE_ARGS(name));
        g_strdelimit(path + strlen(prefix) + 1, "/# ", '_'); /* GLib and TAP give these meaning. */
        g_test_add_data_func_full(path, c, run_case, free_case);
    }
}

yyjson_doc *spec_read(const char *file) {
    g_autofree char *text = read_shared("spec", file);
    if (!text) {
        skip(file);
        return NULL;
    }
    yyjson_doc *doc = yyjson_read(text, strlen(text), 0);
    g_assert_nonnull(doc);
    return doc;
}
