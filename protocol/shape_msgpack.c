/* A structure is stored as a map by member name, so a later release can add members. */
#include <msgpack.h>

#include "protocol/shape.h"

static int add_bytes(void *out, const char *data, size_t size) {
    buffer_add(out, slice_make(data, size));
    return 0;
}

static void pack_text(msgpack_packer *packer, struct slice text) {
    msgpack_pack_str_with_body(packer, text.data, text.size);
}

static void pack(msgpack_packer *packer, const struct shape *shape, const void *value) {
    const struct slice *slice = value;
    const struct list *list = value;
    switch (shape->kind) {
    case SHAPE_STRING:
        pack_text(packer, *slice);
        break;
    case SHAPE_BLOB:
        msgpack_pack_bin_with_body(packer, slice->data, slice->size);
        break;
    case SHAPE_INTEGER:
    case SHAPE_BOOLEAN:
    case SHAPE_TIMESTAMP:
        msgpack_pack_int64(packer, ((const struct number *)value)->value);
        break;
    case SHAPE_COUNTER:
        msgpack_pack_int64(packer, *(const int64_t *)value);
        break;
    case SHAPE_LIST:
    case SHAPE_MAP:
        (shape->key ? msgpack_pack_map : msgpack_pack_array)(packer, list->count);
        for (size_t i = 0; i < list->count; i++) {
            struct item item = shape_item(shape, list, i);
            if (shape->key)
                pack_text(packer, *item.key);
            pack(packer, shape->element, item.value);
        }
        break;
    case SHAPE_STRUCTURE:
        msgpack_pack_map(packer, shape_count_set(shape, value));
        for (const struct field *f = shape->fields; f->shape; f++) {
            const void *member = (const char *)value + f->offset;
            if (shape_is_set(f->shape, member)) {
                pack_text(packer, f->name);
                pack(packer, f->shape, member);
            }
        }
        break;
    }
}

void shape_to_msgpack(const struct shape *shape, const void *value, struct buffer *out) {
    msgpack_packer packer;
    msgpack_packer_init(&packer, out, add_bytes);
    pack(&packer, shape, value);
}

static bool unpack(const msgpack_object *object, const struct shape *shape, struct arena *arena,
                   void *ret);

static bool unpack_integer(const msgpack_object *object, int64_t *ret) {
    *ret = object->via.i64;
    return object->type == MSGPACK_OBJECT_POSITIVE_INTEGER ||
           object->type == MSGPACK_OBJECT_NEGATIVE_INTEGER;
}

static bool unpack_collection(const msgpack_object *object, const struct shape *shape,
                              struct arena *arena, struct list *ret) {
    if (object->type != (shape->key ? MSGPACK_OBJECT_MAP : MSGPACK_OBJECT_ARRAY))
        return false;
    size_t count = shape->key ? object->via.map.size : object->via.array.size;
    *ret = LIST(arena_alloc(arena, count * shape_item_size(shape)), count);
    for (size_t i = 0; i < count; i++) {
        struct item item = shape_item(shape, ret, i);
        if (shape->key && !unpack(&object->via.map.ptr[i].key, shape->key, arena, item.key))
            return false;
        if (!unpack(shape->key ? &object->via.map.ptr[i].val : &object->via.array.ptr[i],
                    shape->element, arena, item.value))
            return false;
    }
    return true;
}

static bool unpack_structure(const msgpack_object *object, const struct shape *shape,
                             struct arena *arena, char *ret) {
    if (object->type != MSGPACK_OBJECT_MAP)
        return false;
    *(bool *)ret = true;
    for (size_t i = 0; i < object->via.map.size; i++) {
        const msgpack_object_kv *member = &object->via.map.ptr[i];
        struct slice name = {0};
        if (!unpack(&member->key, &shape_string, arena, &name))
            return false;
        const struct field *f = shape_find_field(shape, name);
        if (f && !unpack(&member->val, f->shape, arena, ret + f->offset))
            return false;
    }
    return true;
}

static bool unpack(const msgpack_object *object, const struct shape *shape, struct arena *arena,
                   void *ret) {
    struct number *number = ret;
    switch (shape->kind) {
    case SHAPE_STRING:
        *(struct slice *)ret = slice_make(object->via.str.ptr, object->via.str.size);
        return object->type == MSGPACK_OBJECT_STR;
    case SHAPE_BLOB:
        *(struct slice *)ret = slice_make(object->via.bin.ptr, object->via.bin.size);
        return object->type == MSGPACK_OBJECT_BIN;
    case SHAPE_INTEGER:
    case SHAPE_BOOLEAN:
    case SHAPE_TIMESTAMP:
        number->set = true;
        return unpack_integer(object, &number->value);
    case SHAPE_COUNTER:
        return unpack_integer(object, ret);
    case SHAPE_LIST:
    case SHAPE_MAP:
        return unpack_collection(object, shape, arena, ret);
    case SHAPE_STRUCTURE:
        return unpack_structure(object, shape, arena, ret);
    }
    g_assert_not_reached();
}

int shape_from_msgpack(const struct shape *shape, struct slice input, struct arena *arena,
                       void *ret) {
    msgpack_unpacked unpacked;
    msgpack_unpacked_init(&unpacked);
    size_t used = 0;
    bool ok =
        msgpack_unpack_next(&unpacked, input.data, input.size, &used) == MSGPACK_UNPACK_SUCCESS &&
        used == input.size && unpack(&unpacked.data, shape, arena, ret);
    msgpack_unpacked_destroy(&unpacked);
    return ok ? 0 : -EBADMSG;
}
