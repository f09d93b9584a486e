#include "bench/stencil.h"

void stencil_init(struct stencil *s, const struct events *events, struct slice text) {
    *s = (struct stencil){0};
    buffer_add(&s->text, text);
    const char *end = text.data + text.size;
    for (enum event_part part = 0; part < PART_COUNT; part++) {
        struct slice blank = events->blanks[part];
        for (const char *at = text.data; (at = memmem(at, end - at, blank.data, blank.size));
             at += blank.size) {
            ASSERT(s->hole_count < STENCIL_HOLES_MAX);
            s->holes[s->hole_count].part = part;
            s->holes[s->hole_count].at = at - text.data;
            s->holes[s->hole_count++].size = blank.size;
        }
    }
}

void stencil_free(struct stencil *s) {
    buffer_free(&s->text);
}

void stencil_add(const struct stencil *s, const struct event *event, struct buffer *out) {
    const char *parts[PART_COUNT] = {
        [PART_ID] = event->id, [PART_GROUP] = event->group, [PART_PADDING] = event->padding};
    char *copy = memcpy(buffer_extend(out, s->text.size), s->text.data, s->text.size);
    for (size_t i = 0; i < s->hole_count; i++)
        memcpy(copy + s->holes[i].at, parts[s->holes[i].part], s->holes[i].size);
}
