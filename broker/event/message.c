#include "broker/event/message.h"

#include <openssl/md5.h>

#include "base/text.h"
#include "base/varint.h"

enum {
    TRANSPORT_TEXT = 1,
    TRANSPORT_BYTES = 2
};

void message_write(struct buffer *out, const struct message *m) {
    buffer_add(out, slice_make(m->body_md5, MD5_BYTES));
    varint_add(out, m->delay_s);
    varint_add_slice(out, m->group_id);
    varint_add_slice(out, m->deduplication_id);
    varint_add_slice(out, m->attributes);
    varint_add_slice(out, m->trace_header);
    bool has_past = m->publisher.size > 0;
    varint_add(out, has_past);
    if (has_past) {
        varint_add(out, m->has_id ? m->id + 1 : 0);
        varint_add(out, m->origin_queue);
        varint_add(out, m->origin_id);
        varint_add(out, m->sent_ms);
        varint_add(out, m->receive_count);
        varint_add(out, m->first_received_ms);
        varint_add_slice(out, m->publisher);
        varint_add_slice(out, m->source_arn);
    }
    buffer_add(out, m->body);
}

void message_read(const struct record *record, uint64_t queue, struct message *ret) {
    struct slice in = record->body;
    *ret = (struct message){.has_id = true, .id = record->offset, .publisher = record->publisher};
    memcpy(ret->body_md5, slice_take(&in, MD5_BYTES).data, MD5_BYTES);
    ret->delay_s = (int64_t)varint_take(&in);
    ret->group_id = varint_take_slice(&in);
    ret->deduplication_id = varint_take_slice(&in);
    ret->attributes = varint_take_slice(&in);
    ret->trace_header = varint_take_slice(&in);
    if (varint_take(&in)) {
        ret->id = (varint_take(&in) ?: record->offset + 1) - 1;
        ret->origin_queue = varint_take(&in);
        ret->origin_id = varint_take(&in);
        ret->sent_ms = (int64_t)varint_take(&in);
        ret->receive_count = varint_take(&in);
        ret->first_received_ms = (int64_t)varint_take(&in);
        ret->publisher = varint_take_slice(&in);
        ret->source_arn = varint_take_slice(&in);
    }
    if (!ret->origin_queue) {
        ret->origin_queue = queue;
        ret->origin_id = ret->id;
    }
    ret->sent_ms = ret->sent_ms ?: record->time_ms;
    ret->body = in;
}

void md5_of(struct slice bytes, uint8_t ret[MD5_BYTES]) {
    MD5((const uint8_t *)bytes.data, bytes.size, ret);
}

struct slice md5_text(const uint8_t md5[MD5_BYTES], struct arena *arena) {
    char *text = arena_alloc(arena, MD5_CHARS);
    text_write_hex(text, slice_make(md5, MD5_BYTES));
    return slice_make(text, MD5_CHARS);
}

struct slice attributes_md5_text(struct slice attributes, struct arena *arena) {
    if (attributes.size == 0)
        return (struct slice){0};
    uint8_t md5[MD5_BYTES];
    md5_of(attributes, md5);
    return md5_text(md5, arena);
}

static void add_counted(struct buffer *out, struct slice bytes) {
    buffer_add(out, slice_make(&(uint32_t){GUINT32_TO_BE(bytes.size)}, sizeof(uint32_t)));
    buffer_add(out, bytes);
}

static struct slice take_counted(struct slice *in) {
    uint32_t size;
    memcpy(&size, slice_take(in, sizeof size).data, sizeof size);
    return slice_take(in, GUINT32_FROM_BE(size));
}

void attribute_write(struct buffer *out, const struct message_attribute *attribute) {
    const struct attribute_value *value = &attribute->value;
    bool is_binary = slice_starts_with(value->type, SLICE("Binary"));
    add_counted(out, attribute->name);
    add_counted(out, value->type);
    buffer_add_byte(out, is_binary ? TRANSPORT_BYTES : TRANSPORT_TEXT);
    add_counted(out, is_binary ? value->bytes : value->text);
}

struct slice attribute_take(struct slice *attributes, struct message_attribute *ret) {
    const char *start = attributes->data;
    *ret = (struct message_attribute){take_counted(attributes), {.set = true}};
    ret->value.type = take_counted(attributes);
    bool is_binary = *slice_take(attributes, 1).data == TRANSPORT_BYTES;
    *(is_binary ? &ret->value.bytes : &ret->value.text) = take_counted(attributes);
    return slice_make(start, attributes->data - start);
}
