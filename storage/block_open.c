#include "storage/block_open.h"

#include <inttypes.h>

#include "base/varint.h"
#include "storage/log_keys.h"

static int refuse(const struct bus_log *log, uint64_t offset, struct error *error) {
    return error_set(error, EBADMSG,
                     "%s is damaged: the block with offset %" PRIu64 " is malformed", log->path,
                     offset);
}

/* Leaves the command's bodies in `bodies`, for the records after this one. */
static int unveil(struct bus_log *log, struct record *record, struct buffer *bodies,
                  struct error *error) {
    struct slice veil = record->body;
    struct slice sealed;
    uint64_t start, size;
    if (!varint_parse_slice(&veil, &sealed) || !varint_parse(&veil, &start) ||
        !varint_parse(&veil, &size))
        return refuse(log, record->offset, error);
    if (sealed.size > 0) {
        bodies->size = 0;
        int r = bus_log_open_sealed(log, (struct seal_place){SEALED_BODIES, log->bus, 0}, sealed,
                                    bodies, error);
        if (r < 0)
            return r;
    }
    if (start > bodies->size || size > bodies->size - start)
        return refuse(log, record->offset, error);
    record->body = slice_make(buffer_slice(bodies).data + start, size);
    return 0;
}

/* Makes a block of those records that are `wanted`. */
static int transcribe(struct bus_log *log, struct slice records, uint64_t first_offset,
                      bool is_veiled, const struct block_bounds *wanted, struct block **ret,
                      struct error *error) {
    AUTO_BUFFER bodies = {0};
    AUTO_BUFFER copy = {0};
    struct block_pen pen = {0};
    for (struct record record = {.offset = first_offset};
         records.size > 0 && record.offset < wanted->end_offset; record.offset++) {
        record_read(&records, &record);
        int r = is_veiled ? unveil(log, &record, &bodies, error) : 0;
        if (r < 0)
            return r;
        if (record.offset >= wanted->first_offset)
            record_add(&copy, &pen, &record);
    }
    struct block *block = *ret = block_new(copy.size);
    block->bounds = pen.bounds;
    block->size = copy.size;
    memcpy(block->bytes, buffer_slice(&copy).data, copy.size);
    return 0;
}

int block_open_veiled(struct bus_log *log, struct slice records, uint64_t first_offset,
                      struct block **ret, struct error *error) {
    return transcribe(log, records, first_offset, true,
                      &(struct block_bounds){.end_offset = UINT64_MAX}, ret, error);
}

/* The seal covers neither the header nor the span's end. */
static bool fits(const struct block *whole, const struct segment_parts *parts) {
    return parts->span.first_offset <= parts->bounds.first_offset &&
           parts->bounds.first_offset < parts->bounds.end_offset &&
           parts->bounds.end_offset <= parts->span.end_offset &&
           block_has_records(whole, parts->span.end_offset - parts->span.first_offset);
}

int block_open_stored(struct bus_log *log, struct slice stored, struct block **ret,
                      struct error *error) {
    struct segment_parts parts = segment_parts_of(stored);
    AUTO_BUFFER frame = {0};
    int r = bus_log_open_sealed(log, parts.place, parts.sealed, &frame, error);
    if (r < 0)
        return r;
    struct block *whole = segment_decompress(buffer_slice(&frame));
    if (!whole || !fits(whole, &parts)) {
        g_clear_pointer(&whole, block_unref);
        return refuse(log, parts.bounds.first_offset, error);
    }
    whole->bounds = parts.bounds;
    bool is_veiled = sealed_key_id(parts.sealed) == VAULT_KEY_ID;
    if (!is_veiled && parts.span.first_offset == parts.bounds.first_offset &&
        parts.span.end_offset == parts.bounds.end_offset) {
        *ret = whole;
        return 0;
    }
    r = transcribe(log, slice_make(whole->bytes, whole->size), parts.span.first_offset, is_veiled,
                   &parts.bounds, ret, error);
    block_unref(whole);
    return r;
}
