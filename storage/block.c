#include "storage/block.h"

#include "base/budget.h"
#include "base/varint.h"

struct block *block_new(size_t capacity) {
    struct block *b = g_atomic_rc_box_alloc(sizeof *b + capacity);
    *b = (struct block){.capacity = capacity};
    budget_take(BUDGET_BLOCKS, capacity);
    return b;
}

struct block *block_ref(struct block *b) {
    return g_atomic_rc_box_acquire(b);
}

static void destroy(void *block) {
    budget_give_back(BUDGET_BLOCKS, ((const struct block *)block)->capacity);
}

void block_unref(struct block *b) {
    g_atomic_rc_box_release_full(b, destroy);
}

size_t record_size_max(const struct record *record) {
    return 5 * VARINT_BYTES_MAX + record->publisher.size + record->body.size;
}

void record_write(char *bytes, struct block_pen *pen, const struct record *record) {
    bool stamped =
        pen->size == 0 || record->time_ms != pen->bounds.last_ms ||
        !slice_equal(record->publisher, slice_make(bytes + pen->publisher_at, pen->publisher_size));
    char *out = varint_write(bytes + pen->size, record->body.size * 2 + stamped);
    if (stamped) {
        out = varint_write(out, record->time_ms);
        out = varint_write(out, record->publisher.size);
        pen->publisher_at = out - bytes;
        pen->publisher_size = record->publisher.size;
        out = mempcpy(out, record->publisher.data, record->publisher.size);
    }
    out = varint_write(out, record->group_sequence);
    if (record->group_sequence > 1)
        out = varint_write(out, record->offset - record->previous_offset);
    if (pen->size == 0) {
        pen->bounds.first_offset = record->offset;
        pen->bounds.first_ms = record->time_ms;
    }
    pen->bounds.end_offset = record->offset + 1;
    pen->bounds.last_ms = record->time_ms;
    pen->size = (char *)mempcpy(out, record->body.data, record->body.size) - bytes;
}

void record_add(struct buffer *bytes, struct block_pen *pen, const struct record *record) {
    buffer_reserve(bytes, record_size_max(record));
    record_write(bytes->data, pen, record);
    bytes->size = pen->size;
}

static inline bool record_parse(struct slice *in, struct record *record) {
    uint64_t head, time_ms = record->time_ms, link = record->offset;
    if (!varint_parse(in, &head) ||
        (head % 2 && !(varint_parse(in, &time_ms) && varint_parse_slice(in, &record->publisher))) ||
        !varint_parse(in, &record->group_sequence) ||
        (record->group_sequence > 1 && !varint_parse(in, &link)) || head / 2 > in->size)
        return false;
    record->time_ms = (int64_t)time_ms;
    record->previous_offset = record->offset - link;
    record->body = slice_take(in, head / 2);
    return true;
}

void record_read(struct slice *in, struct record *record) {
    bool is_whole = record_parse(in, record);
    ASSERT(is_whole);
}

bool block_has_records(const struct block *b, uint64_t count) {
    struct slice rest = slice_make(b->bytes, b->size);
    for (struct record record = {0}; count > 0; count--) {
        if (!record_parse(&rest, &record) || !record.publisher.data)
            return false;
    }
    return rest.size == 0;
}
