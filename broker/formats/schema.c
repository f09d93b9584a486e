#include "broker/formats/schema.h"

#include "base/limits.h"
#include "broker/formats/avro.h"
#include "broker/formats/protobuf.h"

int schema_compile(enum schema_format format, const struct slice *texts, size_t count,
                   struct schema **ret, struct error *error) {
    struct schema *s = g_new(struct schema, 1);
    *s = (struct schema){.format = format, .bytes = sizeof *s};
    int r = (format == FORMAT_AVRO ? avro_compile : protobuf_compile)(s, texts, count, error);
    if (r < 0)
        schema_free(s);
    else
        *ret = s;
    return r;
}

void schema_free(struct schema *s) {
    protobuf_free(s->protobuf);
    arena_free(&s->arena);
    g_free(s);
}

int schema_decode(const struct schema *s, const struct frame *frame, struct decoder *d) {
    AUTO_BUFFER inflated = {0};
    struct slice in;
    int r = frame_open(frame, d, &inflated, &in);
    if (r == 0)
        r = s->format == FORMAT_AVRO ? avro_decode(s->avro, in, d)
                                     : protobuf_decode(s->protobuf, frame->registry, in, d);
    r = r ?: decoder_check_bounds(d);
    if (r == 0 || !d->path[0])
        return r;
    struct error cause = *d->error;
    return decoder_refuse(d, "at %s, %s", d->path + (d->path[0] == '.'), cause.text);
}

void *schema_alloc(struct schema *s, size_t size) {
    s->bytes += ROUND_UP(size, sizeof(uint64_t));
    return arena_alloc(&s->arena, size);
}

struct slice schema_copy(struct schema *s, struct slice text) {
    return slice_make(memcpy(schema_alloc(s, text.size), text.data, text.size), text.size);
}

static int compare_names(const void *a, const void *b, void *unused) {
    return strcmp(a, b);
}

/* A tree, since names can be chosen to collide in a hash table. */
GTree *schema_names_new(void) {
    return g_tree_new_full(compare_names, NULL, g_free, NULL);
}

static bool join(char out[SCHEMA_NAME_BYTES_MAX + 1], struct slice scope, struct slice name) {
    if (scope.size + (scope.size > 0) + name.size > SCHEMA_NAME_BYTES_MAX)
        return false;
    if (scope.size > 0) {
        out = mempcpy(out, scope.data, scope.size);
        *out++ = '.';
    }
    *(char *)mempcpy(out, name.data, name.size) = '\0';
    return true;
}

int schema_names_add(GTree *names, struct slice scope, struct slice name, void *type,
                     struct slice *ret_full_name, struct error *error) {
    char full_name[SCHEMA_NAME_BYTES_MAX + 1];
    if (!join(full_name, scope, name))
        return error_set(error, EINVAL, "a type's full name has more than %d bytes",
                         SCHEMA_NAME_BYTES_MAX);
    if (g_tree_lookup(names, full_name))
        return error_set(error, EINVAL, "%s is defined twice", full_name);
    char *key = g_strdup(full_name);
    g_tree_insert(names, key, type);
    *ret_full_name = slice_from_string(key);
    return 0;
}

void *schema_names_find(GTree *names, struct slice scope, struct slice name) {
    char full_name[SCHEMA_NAME_BYTES_MAX + 1];
    return join(full_name, scope, name) ? g_tree_lookup(names, full_name) : NULL;
}
