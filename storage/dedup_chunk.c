#include "storage/dedup_chunk.h"

#include "base/varint.h"

enum run_flag {
    RUN_IS_LONG = 1,
    RUN_SKIPS = 2,
};
#define RUN_FLAG_BITS 2

void dedup_chunk_write(struct buffer *out, const struct dedup_entry *entries, size_t count) {
    char *at = buffer_extend(out, 1 + count * sizeof entries->key);
    *at++ = (char)count;
    for (size_t i = 0; i < count; i++)
        at = mempcpy(at, &entries[i].key, sizeof entries->key);

    uint64_t end_offset = 0;
    int64_t time_ms = 0;
    for (size_t i = 0, length; i < count; i += length) {
        const struct dedup_entry *run = &entries[i];
        for (length = 1; i + length < count && run[length].time_ms == run->time_ms &&
                         run[length].offset == run->offset + length;)
            length++;
        uint64_t skipped = run->offset - end_offset;
        varint_add(out, (uint64_t)(run->time_ms - time_ms) << RUN_FLAG_BITS |
                            (skipped ? RUN_SKIPS : 0) | (length > 1 ? RUN_IS_LONG : 0));
        if (skipped)
            varint_add(out, skipped);
        if (length > 1)
            varint_add(out, length);
        end_offset = run->offset + length;
        time_ms = run->time_ms;
    }
}

struct dedup_entry dedup_chunk_entry(struct slice chunk, size_t index) {
    struct dedup_entry entry = {.key = dedup_chunk_key(chunk, index)};
    slice_take(&chunk, 1 + dedup_chunk_count(chunk) * sizeof entry.key);
    for (;;) {
        uint64_t head = varint_take(&chunk);
        entry.time_ms += (int64_t)(head >> RUN_FLAG_BITS);
        entry.offset += head & RUN_SKIPS ? varint_take(&chunk) : 0;
        uint64_t length = head & RUN_IS_LONG ? varint_take(&chunk) : 1;
        entry.offset += MIN(index, length);
        if (index < length)
            return entry;
        index -= length;
    }
}
