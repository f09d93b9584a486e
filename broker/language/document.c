#include "broker/language/document.h"

static void read_container(struct document *d, yyjson_val *json, struct path *path,
                           uint32_t element);

static uint32_t leaf_count(const struct document *d) {
    return VECTOR_COUNT(&d->leaves, struct leaf);
}

static void add_leaf(struct document *d, yyjson_val *json, struct path *path, uint32_t element) {
    if (path->leaf_count++ == 0)
        *VECTOR_PUSH(&d->paths, path_ref) = path;
    path->nested |= element != 0;
    *VECTOR_PUSH(&d->leaves, struct leaf) = (struct leaf){value_of(json), json, path, element};
}

static void read_element(struct document *d, yyjson_val *json, struct path *path, uint32_t parent,
                         uint32_t array) {
    /* Two equal shortcuts in a row merge into one, as the digits of a skew binary number do. */
    const struct element *near = document_element(d, parent);
    const struct element *far = document_element(d, near->shortcut);
    bool merge = near->depth - far->depth == far->depth - document_element(d, far->shortcut)->depth;
    struct element element = {.first_leaf = leaf_count(d),
                              .array = array,
                              .depth = near->depth + 1,
                              .parent = parent,
                              .shortcut = merge ? far->shortcut : parent};
    uint32_t number = VECTOR_COUNT(&d->elements, struct element);
    *VECTOR_PUSH(&d->elements, struct element) = element;
    read_container(d, json, path, number);
    VECTOR_ITEMS(&d->elements, struct element)[number].end_leaf = leaf_count(d);
    if (leaf_count(d) == element.first_leaf)
        d->elements.size -= sizeof element;
}

static bool has_bare_leaves(yyjson_val *array, const struct path *path) {
    yyjson_arr_iter items = yyjson_arr_iter_with(array);
    for (yyjson_val *item; path->uses > 0 && (item = yyjson_arr_iter_next(&items));)
        if (!yyjson_is_ctn(item))
            return true;
    return false;
}

/* The same leaves clash in [[A, B], C] as in [A, B, C], which is quicker to search. */
static void read_elements(struct document *d, yyjson_val *json, struct path *path, uint32_t parent,
                          uint32_t array) {
    yyjson_arr_iter items = yyjson_arr_iter_with(json);
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&items));) {
        if (yyjson_is_arr(item) && !has_bare_leaves(item, path))
            read_elements(d, item, path, parent, array);
        else if (yyjson_is_ctn(item))
            read_element(d, item, path, parent, array);
    }
}

static void read_array(struct document *d, yyjson_val *json, struct path *path, uint32_t element) {
    yyjson_arr_iter items = yyjson_arr_iter_with(json);
    for (yyjson_val *item; path->uses > 0 && (item = yyjson_arr_iter_next(&items));)
        if (!yyjson_is_ctn(item))
            add_leaf(d, item, path, element);

    uint32_t number = VECTOR_COUNT(&d->arrays, struct array), first_leaf = leaf_count(d);
    *VECTOR_PUSH(&d->arrays, struct array) = (struct array){first_leaf, 0, path};
    read_elements(d, json, path, element, number);
    VECTOR_ITEMS(&d->arrays, struct array)[number].end_leaf = leaf_count(d);
    if (leaf_count(d) == first_leaf)
        d->arrays.size -= sizeof(struct array);
}

static void read_container(struct document *d, yyjson_val *json, struct path *path,
                           uint32_t element) {
    if (yyjson_is_arr(json)) {
        read_array(d, json, path, element);
        return;
    }
    yyjson_obj_iter members = yyjson_obj_iter_with(json);
    for (yyjson_val *key; path->children && (key = yyjson_obj_iter_next(&members));) {
        struct path *child = path_follow(path, string_of(key));
        yyjson_val *value = yyjson_obj_iter_get_val(key);
        if (child && yyjson_is_ctn(value))
            read_container(d, value, child, element);
        else if (child && child->uses > 0)
            add_leaf(d, value, child, element);
    }
}

static void group_by_path(struct document *d) {
    uint32_t *numbers = (void *)buffer_extend(&d->by_path, leaf_count(d) * sizeof *numbers);
    uint32_t end = 0;
    for (size_t i = 0; i < VECTOR_COUNT(&d->paths, path_ref); i++) {
        struct path *path = VECTOR_ITEMS(&d->paths, path_ref)[i];
        end += path->leaf_count;
        path->first_leaf = end;
    }
    while (end-- > 0)
        numbers[--document_leaf(d, end)->path->first_leaf] = end;
}

void document_read(struct document *d, struct path *roots, yyjson_val *const *json, size_t count) {
    *VECTOR_PUSH(&d->elements, struct element) = (struct element){.end_leaf = UINT32_MAX};
    for (size_t i = 0; i < count; i++)
        if (yyjson_is_ctn(json[i]))
            read_container(d, json[i], &roots[i], 0);
    group_by_path(d);
}

void document_clear(struct document *d) {
    for (size_t i = 0; i < VECTOR_COUNT(&d->paths, path_ref); i++) {
        struct path *path = VECTOR_ITEMS(&d->paths, path_ref)[i];
        path->first_leaf = path->leaf_count = 0;
        path->nested = false;
    }
    vector_clear(&d->leaves);
    vector_clear(&d->elements);
    vector_clear(&d->arrays);
    vector_clear(&d->paths);
    vector_clear(&d->by_path);
}

void document_free(struct document *d) {
    buffer_free(&d->leaves);
    buffer_free(&d->elements);
    buffer_free(&d->arrays);
    buffer_free(&d->paths);
    buffer_free(&d->by_path);
}

uint32_t document_shared_depth(const struct document *d, uint32_t first_leaf, uint32_t last_leaf) {
    const struct element *element = document_element(d, document_leaf(d, first_leaf)->element);
    while (element->end_leaf <= last_leaf) {
        const struct element *far = document_element(d, element->shortcut);
        element = far->end_leaf <= last_leaf ? far : document_element(d, element->parent);
    }
    return element->depth;
}

const struct element *document_enclosing(const struct document *d, uint32_t leaf, uint32_t depth) {
    const struct element *element = document_element(d, document_leaf(d, leaf)->element);
    while (element->depth > depth) {
        const struct element *far = document_element(d, element->shortcut);
        element = far->depth >= depth ? far : document_element(d, element->parent);
    }
    return element->depth == depth ? element : NULL;
}
