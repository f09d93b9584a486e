#include "broker/schemas/form.h"

#include <xxhash.h>

static GTreeNode *first_member(const struct form *f) {
    return f->members ? g_tree_node_first(f->members) : NULL;
}

static void release(struct form *f) {
    for (GTreeNode *node = first_member(f); node; node = g_tree_node_next(node))
        release(g_tree_node_value(node));
    g_clear_pointer(&f->members, g_tree_unref);
    if (f->items)
        release(f->items);
}

void inference_free(struct inference *i) {
    release(&i->root);
    arena_free(&i->arena);
}

static struct form *new_place(struct inference *i) {
    i->place_count++;
    return ARENA_NEW(&i->arena, struct form, 1);
}

void form_begin_object(struct form *f) {
    f->members = f->members ?: g_tree_new(compare_slices);
    f->object_count++;
}

struct form *inference_items(struct inference *i, struct form *array) {
    return array->items = array->items ?: new_place(i);
}

struct form *inference_member(struct inference *i, struct form *object, struct slice key) {
    struct form *member = g_tree_lookup(object->members, &key);
    if (!member) {
        member = new_place(i);
        member->key = key;
        g_tree_insert(object->members, &member->key, member);
    }
    member->holder_count += member->last_holder != object->object_count;
    member->last_holder = object->object_count;
    return member;
}

static enum form_type type_of(yyjson_val *value) {
    return yyjson_is_obj(value)    ? FORM_OBJECT
           : yyjson_is_arr(value)  ? FORM_ARRAY
           : yyjson_is_str(value)  ? FORM_STRING
           : yyjson_is_bool(value) ? FORM_BOOLEAN
           : yyjson_is_null(value) ? FORM_NULL
                                   : FORM_NUMBER;
}

static bool widen(struct inference *i, struct form *f, yyjson_val *value, int depth) {
    if (depth > FORM_DEPTH_MAX || i->place_count > FORM_PLACES_MAX)
        return false;
    f->types |= type_of(value);
    size_t index, count;
    yyjson_val *key, *each;
    yyjson_arr_foreach(value, index, count, each) {
        if (!widen(i, inference_items(i, f), each, depth + 1))
            return false;
    }
    if (!yyjson_is_obj(value))
        return true;
    form_begin_object(f);
    yyjson_obj_foreach(value, index, count, key, each) {
        struct slice name = slice_make(yyjson_get_str(key), yyjson_get_len(key));
        if (!widen(i, inference_member(i, f, name), each, depth + 1))
            return false;
    }
    return true;
}

bool inference_add(struct inference *i, yyjson_val *value) {
    return widen(i, &i->root, value, 0);
}

uint64_t form_hash(const struct form *f, uint64_t seed) {
    uint8_t types = f->types;
    uint64_t hash = XXH3_64bits_withSeed(&types, 1, seed);
    if (f->items)
        hash = form_hash(f->items, hash);
    for (GTreeNode *node = first_member(f); node; node = g_tree_node_next(node)) {
        const struct form *member = g_tree_node_value(node);
        hash = form_hash(member, XXH3_64bits_withSeed(member->key.data, member->key.size,
                                                      hash + form_is_required(f, member)));
    }
    return XXH3_64bits_withSeed("end", 3, hash);
}
