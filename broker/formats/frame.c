#include "broker/formats/frame.h"

#include <zlib.h>

#include "base/limits.h"

#define CONFLUENT_MAGIC 0
#define CONFLUENT_HEAD_BYTES 5
#define GLUE_MAGIC 3
#define GLUE_HEAD_BYTES 18
#define GLUE_ZLIB 5

const char *schema_format_name(enum schema_format format) {
    return format == FORMAT_AVRO ? "Avro" : "Protobuf";
}

static const char *registry_type_name(enum registry_type type) {
    return type == REGISTRY_GLUE ? "Glue" : "Confluent";
}

/* Not text_write_uuid(), which sets the version's bits. */
static void spell_uuid(char *out, struct slice bytes) {
    static const size_t groups[] = {4, 2, 2, 2, 6};
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
        text_write_hex(out, slice_take(&bytes, groups[i]));
        out += 2 * groups[i];
        *out++ = bytes.size > 0 ? '-' : '\0';
    }
}

int frame_read(enum registry_type registry, struct slice data, struct frame *ret,
               struct error *error) {
    bool is_glue = registry == REGISTRY_GLUE;
    size_t head_bytes = is_glue ? GLUE_HEAD_BYTES : CONFLUENT_HEAD_BYTES;
    int magic = is_glue ? GLUE_MAGIC : CONFLUENT_MAGIC;
    if (data.size < head_bytes || data.data[0] != magic)
        return error_set(error, EBADMSG,
                         "Data must start with %s's header: %zu bytes, of which the first is %d",
                         registry_type_name(registry), head_bytes, magic);
    const char *head = slice_take(&data, head_bytes).data;
    if (is_glue && head[1] != 0 && head[1] != GLUE_ZLIB)
        return error_set(error, EBADMSG, "Data's compression byte is %u, and must be 0 or %d",
                         (uint8_t)head[1], GLUE_ZLIB);

    *ret = (struct frame){registry, .is_compressed = is_glue && head[1], .body = data};
    if (is_glue) {
        spell_uuid(ret->schema_id, slice_make(head + 2, GLUE_HEAD_BYTES - 2));
    } else {
        uint32_t id;
        memcpy(&id, head + 1, sizeof id);
        g_snprintf(ret->schema_id, sizeof ret->schema_id, "%u", GUINT32_FROM_BE(id));
    }
    return 0;
}

int frame_open(const struct frame *frame, struct decoder *d, struct buffer *room,
               struct slice *ret) {
    if (!frame->is_compressed) {
        *ret = frame->body;
        return 0;
    }
    /* Deflate shrinks nothing further than this. */
    const size_t ratio_max = 1032;
    uLong taken = frame->body.size;
    uLongf size = MIN(PUBLISH_BYTES_MAX, (taken + 1) * ratio_max);
    Bytef *start = (Bytef *)buffer_reserve(room, size);
    int r = uncompress2(start, &size, (const Bytef *)frame->body.data, &taken);
    d->work += size;
    if (r == Z_BUF_ERROR)
        return decoder_refuse(d, "it inflates to more than %zu bytes", PUBLISH_BYTES_MAX);
    if (r != Z_OK || taken != frame->body.size)
        return decoder_refuse(d, "its body is not one whole zlib stream");
    *ret = slice_make(start, size);
    return 0;
}
