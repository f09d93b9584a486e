#include "bench/stencil.h"

struct hole {
    enum event_part part;
    uint32_t at;   /* In the form's text. */
    uint32_t from; /* In the part. */
    uint32_t size;
};

struct stencil_cut {
    size_t text_at;
    size_t first_hole;
};

static void find_holes(struct slice text, GArray *holes) {
    uint32_t padding_used = 0;
    for (uint32_t at = 0, size; at < text.size; at += size) {
        unsigned part = (uint8_t)text.data[at] - BLANK_BYTE(0);
        for (size = 1; at + size < text.size && text.data[at + size] == text.data[at];)
            size++;
        if (part >= PART_COUNT || size < BLANK_CHARS_MIN)
            continue;
        struct hole hole = {part, at, part == PART_PADDING ? padding_used : 0, size};
        g_array_append_val(holes, hole);
        padding_used += part == PART_PADDING ? size : 0;
    }
}

void stencil_init(struct stencil *s, const struct events *events, stencil_encoder *encode,
                  const void *context) {
    *s = (struct stencil){.holes = g_array_new(false, false, sizeof(struct hole)),
                          .cuts = g_new0(struct stencil_cut, events->form_count + 1)};
    for (uint32_t i = 0; i < events->form_count; i++) {
        size_t start = s->text.size;
        if (encode)
            encode(context, events->forms[i], &s->text);
        else
            buffer_add(&s->text, events->forms[i]);
        find_holes(slice_make(s->text.data + start, s->text.size - start), s->holes);
        s->cuts[i + 1] = (struct stencil_cut){s->text.size, s->holes->len};
    }
}

void stencil_free(struct stencil *s) {
    buffer_free(&s->text);
    g_clear_pointer(&s->holes, g_array_unref);
    g_free(s->cuts);
}

void stencil_add(const struct stencil *s, const struct event *event, struct buffer *out) {
    const char *parts[PART_COUNT] = {[PART_ID] = event->id,
                                     [PART_GROUP] = event->group,
                                     [PART_TIME] = event->time,
                                     [PART_PADDING] = event->padding};
    const struct stencil_cut *cut = &s->cuts[event->form];
    size_t size = cut[1].text_at - cut->text_at;
    char *copy = memcpy(buffer_extend(out, size), s->text.data + cut->text_at, size);
    for (size_t i = cut->first_hole; i < cut[1].first_hole; i++) {
        const struct hole *hole = &g_array_index(s->holes, struct hole, i);
        memcpy(copy + hole->at, parts[hole->part] + hole->from, hole->size);
    }
}
