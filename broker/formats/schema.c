#include "broker/formats/schema.h"

#include "broker/formats/avro.h"
#include "broker/formats/protobuf.h"

int schema_compile(enum schema_format format, const struct schema_text *texts, size_t count,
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
