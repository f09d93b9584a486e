#include "storage/log_reader.h"

void log_reader_release(struct log_reader *r) {
    g_clear_pointer(&r->block, block_unref);
    r->rest_offset = r->rest_end = 0;
}

static int find_block(const struct log_reader *r, struct block_place *ret, struct error *error) {
    struct bus_log *log = r->log;
    struct block *block =
        r->uses_cache ? block_cache_find(log->home->cache, log->bus, r->offset) : NULL;
    if (!block) {
        int result = bus_log_locate(log, r->offset, ret, error);
        if (result < 0 || ret->block)
            return result;
        AUTO_BUFFER stored = {0};
        result = bus_log_load(log, &ret->extent, r->offset, &stored, error);
        if (result < 0)
            return result;
        block = segment_decode(buffer_slice(&stored));
        if (r->uses_cache)
            block_cache_add(log->home->cache, log->bus, block);
    }
    *ret = (struct block_place){block, block->size, {.bounds = block->bounds}};
    return 0;
}

static int load_block(struct log_reader *r, struct error *error) {
    struct block_place place;
    int result = find_block(r, &place, error);
    if (result < 0)
        return result;
    if (place.block == r->block && r->offset >= r->rest_offset) {
        r->rest.size = place.size - (r->rest.data - r->block->bytes); /* The open block grew. */
        block_unref(place.block);
    } else {
        log_reader_release(r);
        r->block = place.block;
        r->rest = slice_make(place.block->bytes, place.size);
        r->rest_offset = place.extent.bounds.first_offset;
    }
    r->rest_end = place.extent.bounds.end_offset;
    return 0;
}

int log_reader_next(struct log_reader *r, struct error *error) {
    if (r->offset < r->rest_offset || r->offset >= r->rest_end) {
        if (r->offset >= r->log->end_offset)
            return 0;
        int result = load_block(r, error);
        if (result < 0)
            return result;
    }
    while (r->rest_offset <= r->offset) {
        r->record.offset = r->rest_offset++;
        record_read(&r->rest, &r->record);
    }
    r->offset++;
    return 1;
}

/* Narrows it down to a block by the index, and reads that block only if the time falls inside. */
static int search(struct bus_log *log, int64_t time_ms, uint64_t *ret, struct error *error) {
    uint64_t high = log->end_offset;
    uint64_t low = MIN(log->kept_offset, high);
    bool inside = false;
    while (low < high && !inside) {
        struct block_place place;
        int result = bus_log_locate(log, low + (high - low) / 2, &place, error);
        if (result < 0)
            return result;
        g_clear_pointer(&place.block, block_unref);
        const struct block_bounds *bounds = &place.extent.bounds;
        inside = bounds->first_ms < time_ms && time_ms <= bounds->last_ms;
        if (inside)
            low = MAX(low, bounds->first_offset);
        else if (bounds->last_ms < time_ms)
            low = bounds->end_offset;
        else
            high = bounds->first_offset;
    }
    AUTO_READER reader = log_reader_at(log, low);
    while (inside) {
        int result = log_reader_next(&reader, error);
        if (result < 0)
            return result;
        inside = result > 0 && reader.record.time_ms < time_ms;
        low += inside;
    }
    *ret = low;
    return 0;
}

int log_offset_at(struct bus_log *log, int64_t time_ms, uint64_t *ret, struct error *error) {
    int result;
    do
        result = search(log, time_ms, ret, error);
    while (result == -ERANGE); /* Retention overtook the search. */
    return result;
}
