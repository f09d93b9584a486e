#include "broker/language/path.h"

#include "broker/language/hash.h"

static guint hash_name(const void *name) {
    return hash_bytes(*(const struct slice *)name, 0);
}

static gboolean names_equal(const void *a, const void *b) {
    return slice_equal(*(const struct slice *)a, *(const struct slice *)b);
}

static struct path *find_child(const struct path *parent, struct slice name) {
    return parent->children ? g_hash_table_lookup(parent->children, &name) : NULL;
}

struct path *path_look_up(struct path *parent, struct slice key) {
    while (parent && key.data)
        parent = find_child(parent, slice_split(&key, '.'));
    return parent;
}

static struct path *add_child(struct path *parent, struct slice name) {
    struct path *path = g_malloc0(sizeof *path + name.size);
    path->parent = parent;
    path->name = slice_make(memcpy(path + 1, name.data, name.size), name.size);
    if (!parent->children)
        parent->children = g_hash_table_new(hash_name, names_equal);
    g_hash_table_insert(parent->children, &path->name, path);
    parent->initials |= path_initial(name);
    return path;
}

static struct path *create(struct path *root, const struct pattern_key *key) {
    struct path *path = key->parent ? create(root, key->parent) : root;
    for (struct slice rest = key->name; rest.data;) {
        struct slice name = slice_split(&rest, '.');
        struct path *child = find_child(path, name);
        path = child ? child : add_child(path, name);
    }
    return path;
}

struct path **paths_acquire(struct path *root, const struct event_pattern *pattern) {
    struct path **paths = g_malloc_n(pattern->field_count, sizeof(void *));
    for (size_t i = 0; i < pattern->field_count; i++) {
        paths[i] = create(root, pattern->fields[i]);
        paths[i]->uses++;
    }
    return paths;
}

static void prune(struct path *path) {
    while (path->parent && path->uses == 0 && !path->children) {
        struct path *parent = path->parent;
        ASSERT(!path->index);
        g_hash_table_remove(parent->children, &path->name);
        if (g_hash_table_size(parent->children) == 0) {
            g_hash_table_unref(g_steal_pointer(&parent->children));
            parent->initials = 0;
        }
        g_free(path);
        path = parent;
    }
}

void paths_release(struct path **paths, const struct event_pattern *pattern) {
    for (size_t i = 0; i < pattern->field_count; i++) {
        paths[i]->uses--;
        prune(paths[i]);
    }
    g_free(paths);
}
