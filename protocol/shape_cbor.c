#include <math.h>
#include <stdlib.h>

#include "base/limits.h"
#include "base/text.h"
#include "protocol/cbor.h"
#include "protocol/shape.h"
#include "protocol/shape_decode.h"

#define TAG_EPOCH_SECONDS 1

/* Where a value stands: its member's name, for messages, and its depth. */
struct place {
    struct slice name;
    unsigned depth;
};

static int decode(struct cbor_reader *r, const struct shape *shape, const struct place *place,
                  void *ret);

static int mismatch(struct cbor_reader *r, const struct place *place, const char *expected) {
    return decoder_refuse(&(struct decoder){r->arena, r->error}, place->name, expected);
}

static int decode_integer(struct cbor_reader *r, const struct token *token,
                          const struct place *place, int64_t *ret) {
    if ((token->kind != TOKEN_UNSIGNED && token->kind != TOKEN_NEGATIVE) ||
        token->number > INT64_MAX)
        return mismatch(r, place, "an integer of at most 64 bits");
    *ret = token->kind == TOKEN_UNSIGNED ? (int64_t)token->number : -1 - (int64_t)token->number;
    return 0;
}

static int decode_timestamp(struct cbor_reader *r, struct token *token, const struct place *place,
                            struct number *ret) {
    if (token->kind == TOKEN_TAG && token->number == TAG_EPOCH_SECONDS) {
        int result = cbor_read(r, token);
        if (result < 0)
            return result;
    }
    double seconds = token->kind == TOKEN_FLOAT      ? token->real
                     : token->kind == TOKEN_UNSIGNED ? (double)token->number
                     : token->kind == TOKEN_NEGATIVE ? -1 - (double)token->number
                                                     : NAN;
    double ms = round(seconds * 1000);
    if (!(ms >= TIME_MS_MIN && ms <= TIME_MS_MAX))
        return mismatch(r, place, "a timestamp in epoch seconds, in the years 1 to 9999");
    *ret = NUMBER((int64_t)ms);
    return 0;
}

static int decode_structure(struct cbor_reader *r, const struct shape *shape, struct token *map,
                            const struct place *place, char *ret) {
    if (map->kind != TOKEN_MAP)
        return mismatch(r, place, "a map");
    *(bool *)ret = true;
    while (cbor_more(r, map)) {
        struct token key;
        int result = cbor_read(r, &key);
        if (result < 0)
            return result;
        if (key.kind != TOKEN_TEXT)
            return mismatch(r, place, "a map with text keys");

        const struct field *f = shape_find_field(shape, key.string);
        if (!f) {
            result = cbor_skip(r, place->depth + 1);
        } else {
            struct place inner = {f->name, place->depth + 1};
            if (f->shape->kind != SHAPE_COUNTER && shape_is_set(f->shape, ret + f->offset))
                return mismatch(r, &inner, "given only once");
            result = decode(r, f->shape, &inner, ret + f->offset);
        }
        if (result < 0)
            return result;
    }
    return 0;
}

static int decode_item(struct cbor_reader *r, const struct shape *shape, const struct place *place,
                       struct item item) {
    struct place inner = {place->name, place->depth + 1};
    if (shape->key) {
        int result = decode(r, shape->key, &inner, item.key);
        if (result < 0)
            return result;
        if (!item.key->data)
            return mismatch(r, place, "a map with text keys");
    }
    return decode(r, shape->element, &inner, item.value);
}

/* Keeps at most one item more than the shape allows, which is enough for validation to refuse it.
 * A byte of input could otherwise claim a whole structure's worth of memory. */
static int decode_collection(struct cbor_reader *r, const struct shape *shape, struct token *head,
                             const struct place *place, struct list *ret) {
    if (head->kind != (shape->key ? TOKEN_MAP : TOKEN_LIST))
        return mismatch(r, place, shape->key ? "a map" : "a list");
    size_t kept_max = (size_t)(shape->max ? shape->max : COLLECTION_ITEMS_MAX) + 1;
    size_t item_size = shape_item_size(shape);
    size_t capacity = head->indefinite ? 4 : MIN(MIN(head->number, kept_max), r->rest.size + 1);
    *ret = LIST(arena_alloc(r->arena, capacity * item_size), 0);

    int result = 0;
    while (result == 0 && cbor_more(r, head)) {
        if (ret->count == kept_max) {
            result = cbor_skip(r, place->depth + 1);
            if (result == 0 && shape->key)
                result = cbor_skip(r, place->depth + 1);
            continue;
        }
        if (ret->count == capacity) {
            capacity *= 2;
            ret->items = memcpy(arena_alloc(r->arena, capacity * item_size), ret->items,
                                ret->count * item_size);
        }
        result = decode_item(r, shape, place, shape_item(shape, ret, ret->count++));
    }
    return result
               ?: decoder_end_items(&(struct decoder){r->arena, r->error}, place->name, shape, ret);
}

static int decode(struct cbor_reader *r, const struct shape *shape, const struct place *place,
                  void *ret) {
    struct token token;
    int result = cbor_read(r, &token);
    if (result < 0 || token.kind == TOKEN_NULL)
        return result;

    struct number *number = ret;
    switch (shape->kind) {
    case SHAPE_STRING:
        if (token.kind != TOKEN_TEXT || !text_is_utf8(token.string))
            return mismatch(r, place, "UTF-8 text");
        *(struct slice *)ret = token.string;
        return 0;
    case SHAPE_BLOB:
        if (token.kind != TOKEN_BYTES)
            return mismatch(r, place, "a byte string");
        *(struct slice *)ret = token.string;
        return 0;
    case SHAPE_INTEGER:
        number->set = true;
        return decode_integer(r, &token, place, &number->value);
    case SHAPE_COUNTER:
        return decode_integer(r, &token, place, ret);
    case SHAPE_BOOLEAN:
        if (token.kind != TOKEN_BOOLEAN)
            return mismatch(r, place, "a boolean");
        *number = NUMBER(token.number != 0);
        return 0;
    case SHAPE_TIMESTAMP:
        return decode_timestamp(r, &token, place, number);
    case SHAPE_LIST:
    case SHAPE_MAP:
        return decode_collection(r, shape, &token, place, ret);
    case SHAPE_STRUCTURE:
        return decode_structure(r, shape, &token, place, ret);
    }
    g_assert_not_reached();
}

int shape_from_cbor(const struct shape *shape, struct slice input, struct arena *arena, void *ret,
                    struct error *error) {
    if (input.size == 0)
        return 0;
    struct cbor_reader reader = {.rest = input, .arena = arena, .error = error};
    int result = decode(&reader, shape, &(struct place){SLICE("The body"), 1}, ret);
    if (result == 0 && reader.rest.size > 0)
        return error_set(error, FAULT_SERIALIZATION,
                         "The body is not valid CBOR: %zu bytes follow its end", reader.rest.size);
    return result;
}

void shape_to_cbor(const struct shape *shape, const void *value, struct buffer *out) {
    const struct number *number = value;
    const struct list *list = value;
    switch (shape->kind) {
    case SHAPE_STRING:
        cbor_add_text(out, *(const struct slice *)value);
        break;
    case SHAPE_BLOB:
        cbor_add_bytes(out, *(const struct slice *)value);
        break;
    case SHAPE_INTEGER:
        cbor_add_integer(out, number->value);
        break;
    case SHAPE_COUNTER:
        cbor_add_integer(out, *(const int64_t *)value);
        break;
    case SHAPE_BOOLEAN:
        cbor_add_boolean(out, number->value);
        break;
    case SHAPE_TIMESTAMP:
        cbor_add_tag(out, TAG_EPOCH_SECONDS);
        cbor_add_float(out, (double)number->value / 1000);
        break;
    case SHAPE_LIST:
    case SHAPE_MAP:
        (shape->key ? cbor_add_map : cbor_add_list)(out, list->count);
        for (size_t i = 0; i < list->count; i++) {
            struct item item = shape_item(shape, list, i);
            if (shape->key)
                cbor_add_text(out, *item.key);
            shape_to_cbor(shape->element, item.value, out);
        }
        break;
    case SHAPE_STRUCTURE:
        cbor_add_map(out, shape_count_set(shape, value));
        for (const struct field *f = shape->fields; f->shape; f++) {
            const void *member = (const char *)value + f->offset;
            if (!shape_is_set(f->shape, member))
                continue;
            cbor_add_text(out, f->name);
            if (f->shape->kind == SHAPE_STRING) /* Most are, and this saves a call. */
                cbor_add_text(out, *(const struct slice *)member);
            else
                shape_to_cbor(f->shape, member, out);
        }
        break;
    }
}
